// Shares a sweep's rows among threads that live for one call, which keeps a later fork safe.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <exception>
#include <memory>
#include <thread>
#include <vector>

#include "sweep.hpp"

namespace ordmap {

class Workspace {
    std::unique_ptr<char[]> memory;

  public:
    explicit Workspace(std::size_t bytes) : memory(new char[bytes + workspace_alignment]) {}
    void* get() const { return memory.get() + -std::uintptr_t(memory.get()) % workspace_alignment; }
};

// Starting and joining a thread takes some tens of microseconds.
constexpr double least_nanoseconds_per_thread = 100e3;
// Long blocks keep threads off each other's fresh pages; short ones end together and see signals.
constexpr double most_nanoseconds_per_block = 2e6;
constexpr std::chrono::milliseconds poll_interval{100};

// Returns the first bad row or no_bad_row. `row_nanoseconds` is a rough cost of one row.
// The calling thread asks `interrupted()` now and then, and the sweep ends early if it says so.
template <class Poll>
Index run_in_threads(const Kernel& kernel, const Sweep& sweep, int most_threads,
                     double row_nanoseconds, Poll interrupted) {
    const Index rows = sweep.source.rows;
    const double worthwhile = double(rows) * row_nanoseconds / least_nanoseconds_per_thread;
    const Index tiles = (rows + longest_tile - 1) / longest_tile;
    const Index threads =
        std::max<Index>(1, std::min({Index(worthwhile), Index(most_threads), tiles}));
    const Index longest_block = Index(most_nanoseconds_per_block / row_nanoseconds);

    // Rows before `limit` are all done in the end, so the bad row found is the first.
    std::atomic<Index> next{0}, limit{rows};
    const auto run_block = [&](const Workspace& workspace) {
        Index begin = next, end;
        do {
            if (begin >= limit) return false;
            const Index share = threads == 1 ? rows : (rows - begin) / (2 * threads);
            const Index length = (std::min(share, longest_block) / longest_tile + 1) * longest_tile;
            end = std::min(rows, begin + length);
        } while (!next.compare_exchange_weak(begin, end));
        const Index bad = kernel.run(sweep, begin, end, workspace.get());
        for (Index known = limit; bad != no_bad_row && bad < known;)
            limit.compare_exchange_weak(known, bad);
        return end < rows;
    };

    // All memory is taken before a thread starts, so that nothing throws while one runs.
    const std::size_t bytes = kernel.workspace_bytes(sweep.plan);
    const Workspace own(bytes);
    std::vector<Workspace> workspaces;
    for (Index t = 1; t < threads; ++t) workspaces.emplace_back(bytes);
    std::vector<std::thread> workers;
    workers.reserve(workspaces.size());
    try {
        for (const Workspace& workspace : workspaces)
            workers.emplace_back([&run_block, &workspace] {
                while (run_block(workspace)) {
                }
            });
    } catch (const std::exception&) {
        // The system has no more threads to give: those that started do the work.
    }

    std::chrono::steady_clock::time_point due{};
    while (run_block(own)) {
        const auto now = std::chrono::steady_clock::now();
        if (now < due) continue;
        if (due != decltype(due){} && interrupted()) limit = 0;
        due = now + poll_interval;
    }
    for (std::thread& worker : workers) worker.join();
    return limit < rows ? Index(limit) : no_bad_row;
}

}  // namespace ordmap
