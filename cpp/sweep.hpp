// What a sweep over rows is given. Plain data only: every instruction set's build shares it.
#pragma once

#include <cstddef>
#include <cstdint>

namespace ordmap {

using Index = std::ptrdiff_t;

// What to compute. python/ordmap_fast/_backends/plan.py says what the fields mean.
struct Plan {
    const char* statistic;
    const char* kind;
    const double* parameters;
    Index parameter_count;
    Index outputs;
    Index classes;
    Index width;                // of the input
    const std::int32_t* slots;  // one for each input column
    double tie, slack, tolerance;
    bool in_order;      // column c has slot c
    bool by_threshold;  // the columns are thresholds, not classes
    bool repair, propagate;
    bool single_suffices;   // float32 input may be computed in float32
    bool waits_for_memory;  // the arithmetic takes less time than reading the input
};

// Strides are in bytes, and nothing need be aligned.
struct Column {
    const char* data;
    Index stride;
};

// A matrix, or separate columns if `columns` is set.
struct Source {
    Index rows;
    int item_size;
    const char* data;
    Index row_stride;  // of separate columns: their stride if they all share it, else 0
    Index column_stride;
    const Column* columns;
};

// Signed codes. The class is table[code - first], or code - first where there is no table.
struct Labels {
    Column codes;
    int item_size;
    const std::int32_t* table;
    Index size;
    std::int64_t first;
};

struct Output {
    char* data;
    Index row_stride, column_stride;
    int item_size;
    bool is_float;
    double missing;  // what a missing row gives
};

struct Sweep {
    Plan plan;
    Source source;
    Labels labels;
    Output output;
};

// As in plan.py.
constexpr int missing_label = -1, unknown_label = -2;
constexpr double negative_floor = -1e-6;
constexpr double split_tie = 1e-13;

constexpr Index no_bad_row = -1;
constexpr Index longest_tile = 64;  // every tile's row count divides it
constexpr std::size_t workspace_alignment = 64;

// One instruction set's build of kernel.cpp.
struct Kernel {
    bool (*knows)(const Plan&);
    std::size_t (*workspace_bytes)(const Plan&);
    // Fills rows begin..end of the output, and returns the first bad row or no_bad_row.
    Index (*run)(const Sweep&, Index begin, Index end, void* workspace);
};

}  // namespace ordmap
