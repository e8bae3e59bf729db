// A GPU made of one host thread: blocks run one after another, and a block's threads take turns
// from barrier to barrier. It stands in for what cpp/cuda/machine.hpp and CUDA itself provide.
#pragma once

#include <math.h>
#include <ucontext.h>

#include <cstdlib>
#include <cstring>
#include <functional>
#include <vector>

#define __INFINITY__ INFINITY
#define __NAN__ NAN
#define __global__
#define __launch_bounds__(threads, blocks)

struct Dimension {
    unsigned x;
};
static Dimension threadIdx, blockIdx, gridDim;
static char* shared_memory;

static char* global_memory(long long address) { return reinterpret_cast<char*>(address); }

static float from_float16(unsigned short bits) {
    const int exponent = bits >> 10 & 31, fraction = bits & 1023;
    const float size = exponent == 31 ? (fraction ? NAN : INFINITY)
                       : exponent     ? ldexpf(1024 + fraction, exponent - 25)
                                      : ldexpf(fraction, -24);
    return bits >> 15 ? -size : size;
}

// As from sm_80 on. Doubles have the other meaning, which floats have before it.
static float lesser(float a, float b) { return a != a || a < b ? a : b; }
static float greater(float a, float b) { return a != a || a > b ? a : b; }

template <class T>
void atomicAdd(T* to, T value) {
    *to += value;
}
template <class T>
void atomicMax(T* to, T value) {
    if (value > *to) *to = value;
}

namespace host {

constexpr std::size_t stack_bytes = 1 << 18;

struct Thread {
    void* resume[5];
    bool done;
    std::vector<std::pair<char*, const char*>> copies;
};

static Thread threads[256];
static unsigned started;
static void* scheduler[5];
static std::function<void()> kernel;

// swapcontext would make a system call at every barrier.
[[gnu::noipa, gnu::no_sanitize_address]] static void jump(void** to) { __builtin_longjmp(to, 1); }
[[gnu::noipa, gnu::no_sanitize_address]] static void pass(void** from, void** to) {
    if (!__builtin_setjmp(from)) jump(to);
}

static void live() {
    for (;;) {
        pass(threads[threadIdx.x].resume, scheduler);
        kernel();
        threads[threadIdx.x].done = true;
    }
}

[[gnu::noipa, gnu::no_sanitize_address]] static void start_thread() {
    static ucontext_t context;
    getcontext(&context);
    context.uc_stack = {malloc(stack_bytes), 0, stack_bytes};
    makecontext(&context, live, 0);
    if (!__builtin_setjmp(scheduler)) setcontext(&context);
}

// Returns whether all threads of each block met at the same number of barriers.
static bool run(unsigned blocks, unsigned count, std::size_t shared_bytes) {
    for (; started < count; ++started) threadIdx.x = started, start_thread();
    gridDim.x = blocks;
    for (blockIdx.x = 0; blockIdx.x < blocks; ++blockIdx.x) {
        std::vector<char> memory(shared_bytes, char(-1));
        shared_memory = memory.data();
        // A broken kernel may leave copies unfinished, whose target has gone with its block.
        for (Thread& thread : threads) thread.copies.clear();
        for (unsigned done = 0; done < count;) {
            // Both orders, so that a missing barrier shows whichever way the data flows.
            for (unsigned turn = 0; turn < count; ++turn) {
                threadIdx.x = blockIdx.x % 2 ? count - 1 - turn : turn;
                Thread& thread = threads[threadIdx.x];
                thread.done = false;
                pass(scheduler, thread.resume);
                done += thread.done;
            }
            if (done % count) return started = 0;
        }
    }
    return true;
}

}  // namespace host

static void __syncthreads() { host::pass(host::threads[threadIdx.x].resume, host::scheduler); }

// A copy spoils its target at once, and arrives as late as it may.
static void start_copy(char* to, const char* from) {
    if ((std::size_t(to) | std::size_t(from)) % 16) abort();
    memset(to, -1, 16);
    host::threads[threadIdx.x].copies.emplace_back(to, from);
}
static void finish_copies() {
    auto& copies = host::threads[threadIdx.x].copies;
    for (const auto& [to, from] : copies) memcpy(to, from, 16);
    copies.clear();
}
