// What a sweep over rows is given. Plain data only: every instruction set's build shares it.
// python/ordmap_fast/_backends/plan.py says what the fields mean.
#pragma once

#ifndef __CUDACC_RTC__
#include <cstddef>
#include <cstdint>
#endif

namespace ordmap {

#ifdef ORDMAP_CUDA
using Index = int;  // It counts only within a row, and a GPU's registers have 32 bits.
#else
using Index = std::ptrdiff_t;
#endif

// A statistic with its numbers. The results of a plan's steps follow each other.
struct Step {
    const char* statistic;
    const double* parameters;
    Index parameter_count;
    Index outputs;
    bool labelled;
};
constexpr int most_steps = 32;

struct Axis {
    Index result;
    double scale;
    Index size;
};

// The weight to a power, times a result, and times another unless that is -1.
struct Term {
    std::int32_t power, result, other;
};

// After the steps' results come these, each 1 or 0 for a row.
enum Mark { weighed_mark, kept_mark, dropped_mark, ignored_mark, mark_count };

struct Tally {
    Axis axes[2];
    Index axis_count;
    const Term* terms;
    Index term_count;
};

struct Plan {
    const char* kind;
    Index classes;
    Index width;                // of the input
    const std::int32_t* slots;  // one for each input column
    double tie, slack, tolerance;
    bool in_order;      // column c has slot c
    bool by_threshold;  // the columns are thresholds, not classes
    bool repair, propagate;
    const double* map;  // or null
    const Step* steps;
    Index step_count;
    Index outputs;  // of all steps
    const Tally* tallies;
    Index tally_count;
    bool wants_log_mass;
    bool single_suffices;   // narrow input may be computed in float32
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
    bool is_bfloat16 = false;
    // Unless `run_length` is 0, the rows lie in runs, of which the first lacks `skipped` rows.
    Index run_length = 0, run_stride = 0, skipped = 0;
};

// Signed codes. The index is table[code - first], or code - first where there is no table.
struct Codes {
    Column codes;
    int item_size;  // 0 where there are none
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

// Either the sums of each group, cell and term, or a list with a place for each row's cell.
struct Table {
    double* sums;
    std::int64_t* list;
};

// It either fills an output for each step, or adds to a table for each tally.
struct Sweep {
    Plan plan;
    Source source;
    Codes labels;
    const Output* outputs;
    const Table* tables;
    Codes groups;
    Column weights;  // float64, or null
};

constexpr int missing_label = -1, unknown_label = -2, ignored_label = -3;
constexpr double negative_floor = -1e-6;
constexpr double split_tie = 1e-13;

constexpr Index no_bad_row = -1;
constexpr Index longest_tile = 64;  // every tile's row count divides it
constexpr std::size_t workspace_alignment = 64;

// One instruction set's build of kernel.cpp.
struct Kernel {
    bool (*knows)(const Plan&);
    std::size_t (*workspace_bytes)(const Plan&);
    // Works on rows begin..end, and returns the first bad row or no_bad_row.
    Index (*run)(const Sweep&, Index begin, Index end, void* workspace);
};

}  // namespace ordmap
