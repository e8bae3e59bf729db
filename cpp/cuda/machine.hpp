// What a kernel needs of the GPU and of NVRTC, which has no standard library.
// tests/cuda/host.hpp gives the same names a meaning on the host.
#pragma once

#define ORDMAP_INLINE __attribute__((always_inline)) inline
// A lambda must be inlined before its loops are unrolled, or their lengths are not yet constants.
#define ORDMAP_LAMBDA __attribute__((always_inline))

#ifdef __CUDACC_RTC__
namespace std {
using int32_t = int;
using int64_t = long long;
using size_t = decltype(sizeof 0);
}  // namespace std

extern __shared__ __align__(16) char shared_memory[];

// Loads and stores are quicker where the compiler knows which memory is meant.
ORDMAP_INLINE char* global_memory(long long address) {
    return static_cast<char*>(__cvta_global_to_generic(address));
}

ORDMAP_INLINE float from_float16(unsigned short bits) {
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
}

#if __CUDA_ARCH__ >= 800
// One instruction each, where a comparison and a choice are two. NaN in either gives NaN.
ORDMAP_INLINE float lesser(float a, float b) {
    asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
}
ORDMAP_INLINE float greater(float a, float b) {
    asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
}

// Copies 16 aligned bytes from global to shared memory, while the thread goes on.
ORDMAP_INLINE void start_copy(char* to, const char* from) {
    const auto place = unsigned(__cvta_generic_to_shared(to));
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;"
                 :
                 : "r"(place), "l"(__cvta_generic_to_global(from))
                 : "memory");
}
ORDMAP_INLINE void finish_copies() { asm volatile("cp.async.wait_all;" : : : "memory"); }
#else
ORDMAP_INLINE void start_copy(char* to, const char* from) {
    *reinterpret_cast<int4*>(to) = *reinterpret_cast<const int4*>(from);
}
ORDMAP_INLINE void finish_copies() {}
#endif
#endif

// NVRTC 12.1, which torch 2.4 brings, has no __builtin_bit_cast.
template <class To, class From>
ORDMAP_INLINE To bit_cast(From from) {
    static_assert(sizeof(To) == sizeof(From));
    To to;
    memcpy(&to, &from, sizeof to);
    return to;
}

template <class T>
ORDMAP_INLINE T lesser(T a, T b) {
    return a < b ? a : b;
}
template <class T>
ORDMAP_INLINE T greater(T a, T b) {
    return a > b ? a : b;
}
