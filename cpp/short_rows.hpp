// A short way for the commonest job: plain probabilities of a few classes.
//
// The statistics are the general ones, and give the same bits. Here the compiler knows the number
// of classes, so it unrolls their loops and keeps a tile in registers.
#pragma once

#include "statistics/summary.hpp"
#include "tile/labels.hpp"
#include "tile/load.hpp"
#include "tile/store.hpp"

namespace ordmap::ORDMAP_ISA {

constexpr int most_short_classes = 16;

template <class T>
using ShortPack = Pack<T, lanes_of<Vector<T>>, cache_line / vector_bytes>;

// Returns the row at which it stopped: near the end, or near a row that needs a closer look.
using ShortSweep = Index (*)(const Sweep&, Index begin, Index end);

template <class T, int Classes, void (*compute)(const Tile<ShortPack<T>>&, ShortPack<T>*)>
[[gnu::flatten]] Index sweep_short_rows(const Sweep& sweep, Index begin, Index end) {
    using P = ShortPack<T>;
    using Batch = Pack<T, P::lanes, longest_tile / P::lanes>;  // labels and results move together
    static constexpr std::int32_t slots[most_short_classes] = {0, 1, 2,  3,  4,  5,  6,  7,
                                                               8, 9, 10, 11, 12, 13, 14, 15};
    constexpr Index size = sizeof(T);

    double parameters[Classes];
    for (int j = 0; j < Classes; ++j)
        parameters[j] = j < sweep.plan.parameter_count ? sweep.plan.parameters[j] : 0;
    Plan plan = sweep.plan;
    plan.classes = plan.width = Classes, plan.outputs = 1, plan.slack = 0;
    plan.slots = slots, plan.parameters = parameters;
    const bool by_rows = lies_by_rows(sweep.source);
    const Source matrix{0, size, sweep.source.data, Classes * size, size, nullptr};
    Column columns[Classes];
    for (int c = 0; c < Classes; ++c) columns[c] = {column_of(sweep.source, c).data, size};
    const Source separate{0, size, nullptr, size, 0, columns};

    Batch labels = 0, results;
    for (; begin + longest_tile + long_piece<T> <= end; begin += longest_tile) {
        if (sweep.labels.item_size) load_labels(sweep.labels, begin, longest_tile, labels);
#pragma GCC unroll 1
        for (int part = 0; part < longest_tile / P::rows; ++part) {
            const Index first = begin + part * P::rows;
            P memory[Tile<P>::packs_needed(Classes)];
            Tile<P> tile(plan, memory);
            if (by_rows) {
                for (int c = 0; c < Classes; ++c)
                    prefetch(matrix.data, first * Classes * size + 8192 + c * cache_line);
                load_rows<T>(matrix, first, tile);
            } else {
                for (int c = 0; c < Classes; ++c) prefetch(columns[c].data, first * size + 512);
                load_columns<T, P, true>(separate, first, tile);
            }
            tile.label = reinterpret_cast<const P*>(&labels)[part];
            if (any(~tile.surely_totals_one() | (tile.signs < 0) | (tile.label < 0))) return begin;
            compute(tile, reinterpret_cast<P*>(&results) + part);
        }
        store(sweep.output, begin, longest_tile, &results, 1);
    }
    return begin;
}

template <class T, int Classes = most_short_classes>
ShortSweep find_short_statistic(const Plan& plan) {
    using P = ShortPack<T>;
    if constexpr (Classes > 2)
        if (plan.classes < Classes) return find_short_statistic<T, Classes - 1>(plan);
    const auto is = [&](const char* name) { return __builtin_strcmp(plan.statistic, name) == 0; };
    if (is("quantile")) return sweep_short_rows<T, Classes, quantile<P>>;
    if (is("crps")) return sweep_short_rows<T, Classes, crps<P>>;
    if (is("mode")) return sweep_short_rows<T, Classes, mode<P>>;
    if (is("brier")) return sweep_short_rows<T, Classes, brier<P>>;
    if (is("unimodality_deviation")) return sweep_short_rows<T, Classes, unimodality_deviation<P>>;
    return nullptr;
}

// The short way for this sweep, or null. Narrow registers are too few for it to pay.
template <class T>
ShortSweep find_short_sweep([[maybe_unused]] const Sweep& sweep) {
    if constexpr (vector_bytes > 16) {
        const Plan& plan = sweep.plan;
        const Source& source = sweep.source;
        if (plan.classes > most_short_classes || plan.width != plan.classes || !plan.in_order ||
            plan.outputs != 1 || plan.tolerance > 0.5 || __builtin_strcmp(plan.kind, "proba") != 0)
            return nullptr;
        if (source.row_stride != (lies_by_rows(source) ? plan.width : 1) * source.item_size)
            return nullptr;
        return find_short_statistic<T>(plan);
    }
    return nullptr;
}

}  // namespace ordmap::ORDMAP_ISA
