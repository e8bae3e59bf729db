// A short way for the commonest job: plain probabilities or weights of a few classes.
//
// The statistics are the general ones, and give the same bits. Here the compiler knows the number
// of classes, so it unrolls their loops and keeps a tile in registers.
#pragma once

#include "statistics/summary.hpp"
#include "tile/kinds.hpp"
#include "tile/labels.hpp"
#include "tile/load.hpp"
#include "tile/store.hpp"

namespace ordmap::ORDMAP_ISA {

constexpr int most_short_classes = 16;

template <class T>
using ShortPack = Pack<T, lanes_of<Vector<T>>, cache_line / vector_bytes>;

// Returns the row at which it stopped: near the end, or near a row that needs a closer look.
using ShortSweep = Index (*)(const Sweep&, Index begin, Index end);

template <class T, int Classes, bool ByRows,
          void (*compute)(const Tile<ShortPack<T>>&, ShortPack<T>*), int Outputs = 1>
[[gnu::flatten]] Index sweep_short_rows(const Sweep& sweep, Index begin, Index end) {
    using P = ShortPack<T>;
    using Batch = Pack<T, P::lanes, longest_tile / P::lanes>;  // labels and results move together
    static constexpr std::int32_t slots[most_short_classes] = {0, 1, 2,  3,  4,  5,  6,  7,
                                                               8, 9, 10, 11, 12, 13, 14, 15};
    constexpr Index size = sizeof(T);

    // Copies that nothing else can change, with what is known in place.
    double parameters[Classes];
    for (int j = 0; j < Classes; ++j)
        parameters[j] = j < sweep.plan.parameter_count ? sweep.plan.parameters[j] : 0;
    Plan plan = sweep.plan;
    plan.classes = plan.width = Classes, plan.outputs = Outputs, plan.slack = 0;
    plan.slots = slots, plan.parameters = parameters;
    Column columns[Classes];
    for (int c = 0; c < Classes; ++c) columns[c] = {column_of(sweep.source, c).data, size};
    const Source source{sweep.source.rows,       size, sweep.source.data,
                        sweep.source.row_stride, size, ByRows ? nullptr : columns};
    // Totals that need no closer look, and no rescaling.
    const bool weights = __builtin_strcmp(plan.kind, "weights") == 0;
    const double margin = plan.tolerance - 2 * (Classes + 2) * FloatFormat<P>::epsilon;
    const P least_total = weights ? kinds::least_plain_total : 1 - margin;
    const P most_total = weights ? kinds::most_plain_total : 1 + margin;
    const P missing_result = sweep.output.missing, missing_leeway = plan.propagate ? 0 : -1;

    Batch labels = 0, results[Outputs];
    for (; begin + longest_tile <= end; begin += longest_tile) {
        if (ByRows && !pieces_fit<T>(source, Classes, begin, longest_tile)) break;
        if (sweep.labels.item_size) load_labels(sweep.labels, begin, longest_tile, labels);
#pragma GCC unroll 1
        for (int part = 0; part < longest_tile / P::rows; ++part) {
            const Index first = begin + part * P::rows;
            P memory[Tile<P>::packs_needed(Classes)], out[Outputs];
            Tile<P> tile(plan, memory);
            if constexpr (ByRows) {
                const Index ahead = (first + 8192 / (Classes * size)) * source.row_stride;
                for (int c = 0; c < Classes; ++c) prefetch(source.data, ahead + c * cache_line);
                load_rows<T>(source, first, tile);
            } else {
                // The processor follows a few columns by itself, and needs only the last step.
                constexpr Index lead = Classes <= 10 ? 320 : 1024;
                for (const Column& column : columns) prefetch(column.data, first * size + lead);
                load_columns<T, P, true>(source, first, tile);
            }
            tile.label = reinterpret_cast<const P*>(&labels)[part];
            const auto missing = tile.total != tile.total;
            const P leeway = select(missing, missing_leeway,
                                    minimum(tile.total - least_total, most_total - tile.total));
            if (rarely_any(signs_of(leeway) | tile.signs | signs_of(tile.label))) return begin;
            compute(tile, out);
            for (int i = 0; i < Outputs; ++i)
                reinterpret_cast<P*>(results + i)[part] = select(missing, missing_result, out[i]);
        }
        store(sweep.output, begin, longest_tile, results, Outputs);
    }
    return begin;
}

template <class T, bool ByRows, int Classes = most_short_classes>
ShortSweep find_short_statistic(const Plan& plan) {
    using P = ShortPack<T>;
    if constexpr (Classes > 2)
        if (plan.classes < Classes) return find_short_statistic<T, ByRows, Classes - 1>(plan);
    const auto is = [&](const char* name) { return __builtin_strcmp(plan.statistic, name) == 0; };
    if (is("quantile") && plan.outputs == 1)
        return sweep_short_rows<T, Classes, ByRows, quantile<P>>;
    if (is("crps")) return sweep_short_rows<T, Classes, ByRows, crps<P>>;
    if (is("mode")) return sweep_short_rows<T, Classes, ByRows, mode<P>>;
    if (is("brier")) return sweep_short_rows<T, Classes, ByRows, brier<P>>;
    if constexpr (Classes <= 10) {  // beyond that the fits outweigh what unrolling saves
        if (is("unimodality_deviation"))
            return sweep_short_rows<T, Classes, ByRows, unimodality_deviation<P>>;
        if (is("summary")) return sweep_short_rows<T, Classes, ByRows, summary<P>, 8>;
    }
    return nullptr;
}

// The short way for this sweep, or null. Narrow registers are too few for it to pay.
template <class T>
ShortSweep find_short_sweep([[maybe_unused]] const Sweep& sweep) {
    if constexpr (vector_bytes > 16) {
        const Plan& plan = sweep.plan;
        const Source& source = sweep.source;
        if (plan.classes > most_short_classes || plan.width != plan.classes || !plan.in_order ||
            plan.tolerance > 0.5)
            return nullptr;
        if (__builtin_strcmp(plan.kind, "proba") != 0 &&
            __builtin_strcmp(plan.kind, "weights") != 0)
            return nullptr;
        if (lies_by_rows(source)) return find_short_statistic<T, true>(plan);
        if (source.row_stride == source.item_size) return find_short_statistic<T, false>(plan);
    }
    return nullptr;
}

}  // namespace ordmap::ORDMAP_ISA
