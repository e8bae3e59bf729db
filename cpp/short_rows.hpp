// A short way for the commonest job: plain probabilities or weights of a few classes.
//
// The statistics are the general ones, and give the same bits. Here the compiler knows the number
// of classes, so it unrolls their loops and keeps a tile in registers.
#pragma once

#include "statistics/summary.hpp"
#include "tile/kinds.hpp"
#include "tile/labels.hpp"
#include "tile/load.hpp"
#include "tile/pack_sizes.hpp"
#include "tile/store.hpp"

namespace ordmap::ORDMAP_ISA {

constexpr int most_short_classes = 16;
constexpr int most_shuffled_classes = 8;  // beyond that the general way is as fast

enum class Layout { rows, shuffled_rows, columns };

// Registers have no index, so the masses go through memory.
template <int Classes, class P>
ORDMAP_INLINE void reorder(const std::int32_t* slots, Tile<P>& tile) {
    P moved[Classes];
    for (int c = 0; c < Classes; ++c) moved[slots[c]] = tile.mass[c];
    kinds::Masses<P> masses(tile);
    for (int j = 0; j < Classes; ++j) masses.set(j, moved[j]);
    masses.finish(tile);
}

// Returns the row at which it stopped: near the end, or near a row that needs a closer look.
using ShortSweep = Index (*)(const Sweep&, Index begin, Index end);

template <class T, int Classes, Layout layout,
          void (*compute)(const Tile<LeanPack<T>>&, LeanPack<T>*), int Outputs = 1>
[[gnu::flatten]] Index sweep_short_rows(const Sweep& sweep, Index begin, Index end) {
    using P = LeanPack<T>;
    using Batch = Pack<T, P::lanes, longest_tile / P::lanes>;  // labels and results move together
    static constexpr std::int32_t slots[most_short_classes] = {0, 1, 2,  3,  4,  5,  6,  7,
                                                               8, 9, 10, 11, 12, 13, 14, 15};
    constexpr Index size = sizeof(T);
    constexpr bool by_rows = layout != Layout::columns;

    // Copies that nothing else can change, with what is known in place.
    double parameters[Classes];
    for (int j = 0; j < Classes; ++j)
        parameters[j] = j < sweep.plan.parameter_count ? sweep.plan.parameters[j] : 0;
    Plan plan = sweep.plan;
    plan.classes = plan.width = Classes, plan.outputs = Outputs, plan.slack = 0;
    plan.slots = slots, plan.parameters = parameters;
    Column columns[Classes];
    std::int32_t given_slots[Classes];
    for (int c = 0; c < Classes; ++c) {
        given_slots[c] = sweep.plan.slots[c];
        columns[given_slots[c]] = {column_of(sweep.source, c).data, size};
    }
    const Source source{sweep.source.rows,       size, sweep.source.data,
                        sweep.source.row_stride, size, by_rows ? nullptr : columns};
    // Totals that need no closer look, and no rescaling.
    const bool weights = is_named(plan.kind, "weights");
    const double margin = plan.tolerance - 2 * (Classes + 2) * FloatFormat<P>::epsilon;
    const P least_total = weights ? kinds::least_plain_total : 1 - margin;
    const P most_total = weights ? kinds::most_plain_total : 1 + margin;
    const P missing_result = sweep.output.missing, missing_leeway = plan.propagate ? 0 : -1;

    Batch labels = 0, results[Outputs];
    for (; begin + longest_tile <= end; begin += longest_tile) {
        if (by_rows && !pieces_fit<T>(source, Classes, begin, longest_tile)) break;
        if (sweep.labels.item_size) load_labels(sweep.labels, begin, longest_tile, labels);
#pragma GCC unroll 1
        for (int part = 0; part < longest_tile / P::rows; ++part) {
            const Index first = begin + part * P::rows;
            P memory[Tile<P>::packs_needed(Classes)], out[Outputs];
            Tile<P> tile(plan, memory);
            if constexpr (by_rows) {
                const Index ahead = (first + 8192 / (Classes * size)) * source.row_stride;
                for (int c = 0; c < Classes; ++c) prefetch(source.data, ahead + c * cache_line);
                load_rows<T>(source, first, tile);
                if constexpr (layout == Layout::shuffled_rows) reorder<Classes>(given_slots, tile);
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

template <class T, Layout layout, int Classes = most_short_classes>
ShortSweep find_short_statistic(const Plan& plan) {
    using P = LeanPack<T>;
    if constexpr (Classes > 2)
        if (plan.classes < Classes) return find_short_statistic<T, layout, Classes - 1>(plan);
    const auto is = [&](const char* name) { return is_named(plan.statistic, name); };
    if (is("quantile") && plan.outputs == 1)
        return sweep_short_rows<T, Classes, layout, quantile<P>>;
    if (is("crps")) return sweep_short_rows<T, Classes, layout, crps<P>>;
    if (is("mode")) return sweep_short_rows<T, Classes, layout, mode<P>>;
    if (is("brier")) return sweep_short_rows<T, Classes, layout, brier<P>>;
    if constexpr (Classes <= 10) {  // beyond that the fits outweigh what unrolling saves
        if (is("unimodality_deviation"))
            return sweep_short_rows<T, Classes, layout, unimodality_deviation<P>>;
        if (is("summary")) return sweep_short_rows<T, Classes, layout, summary<P>, 8>;
    }
    return nullptr;
}

// The short way for this sweep, or null. Narrow registers are too few for it to pay.
template <class T>
ShortSweep find_short_sweep([[maybe_unused]] const Sweep& sweep) {
    if constexpr (vector_bytes > 16) {
        const Plan& plan = sweep.plan;
        const Source& source = sweep.source;
        if (plan.classes > most_short_classes || plan.width != plan.classes || plan.tolerance > 0.5)
            return nullptr;
        if (!is_named(plan.kind, "proba") && !is_named(plan.kind, "weights")) return nullptr;
        if (lies_by_rows(source)) {
            if (plan.in_order) return find_short_statistic<T, Layout::rows>(plan);
            if (plan.classes <= most_shuffled_classes)
                return find_short_statistic<T, Layout::shuffled_rows, most_shuffled_classes>(plan);
        } else if (source.row_stride == source.item_size) {
            return find_short_statistic<T, Layout::columns>(plan);
        }
    }
    return nullptr;
}

}  // namespace ordmap::ORDMAP_ISA
