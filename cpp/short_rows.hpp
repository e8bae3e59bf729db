// A short way for the commonest job: plain probabilities or weights of a few classes.
//
// The statistics are the general ones, and give the same bits. Here the compiler knows them and the
// number of classes, so it unrolls their loops and keeps a part of the tile in registers.
#pragma once

#include "statistics/all.hpp"
#include "tile/delivery.hpp"
#include "tile/kinds.hpp"
#include "tile/load.hpp"
#include "tile/pack_sizes.hpp"

namespace ordmap::ORDMAP_ISA {

constexpr int most_short_classes = 16;

// A statistic that has so many results, or with 0 one for each class.
#define ORDMAP_NAMED(statistic)                                                           \
    template <int Outputs = 1>                                                            \
    struct statistic##_step {                                                             \
        static constexpr const char* name = #statistic;                                   \
        static constexpr int outputs(int classes) { return Outputs ? Outputs : classes; } \
        template <class P>                                                                \
        static constexpr auto compute = statistic<P>;                                     \
    };
ORDMAP_STATISTICS(ORDMAP_NAMED)

template <int MostClasses, class... Steps>
struct Unrolled {};

template <class... Plans>
struct List {};

// Beyond 10 classes, the unimodal fits outweigh what unrolling saves.
using UnrolledPlans =
    List<Unrolled<16, quantile_step<>>, Unrolled<16, crps_step<>>, Unrolled<16, mode_step<>>,
         Unrolled<16, brier_step<>>, Unrolled<16, mean_step<>>, Unrolled<16, variance_step<>>,
         Unrolled<16, exceedance_step<>>, Unrolled<10, interval_step<2>>,
         Unrolled<10, unimodality_deviation_step<>>,
         Unrolled<10, quantile_step<>, unimodality_deviation_step<>>,
         Unrolled<10, quantile_step<>, unimodality_deviation_step<>, crps_step<>>,
         Unrolled<10, log_loss_step<>, unimodality_deviation_step<>, shares_step<0>, crps_step<>,
                  brier_step<>, is_unimodal_step<>, rules_step<3>, label_step<>>>;
constexpr int most_short_steps = 8;

template <class T>
ORDMAP_INLINE LeanPack<T>& part_of(LongPack<T>& whole, int part) {
    return reinterpret_cast<LeanPack<T>*>(&whole)[part];
}

// What stays the same from tile to tile.
template <class T>
struct ShortPlan {
    Source source;
    Column columns[most_short_classes];  // in scale order
    T least_total, most_total;           // between these, a total needs no closer look
    double parameters[most_short_steps][most_short_classes];
};

// Registers have no index, so the masses go through memory.
template <int Classes, class P>
ORDMAP_INLINE void reorder(const std::int32_t* slots, Tile<P>& tile) {
    P moved[Classes];
    for (int c = 0; c < Classes; ++c) moved[slots[c]] = tile.mass[c];
    kinds::Masses<P> masses(tile);
    for (int j = 0; j < Classes; ++j) masses.set(j, moved[j]);
    masses.finish(tile);
}

template <class Named, int Classes, class T>
ORDMAP_INLINE void compute_part(const Tile<LeanPack<T>>& tile, const double* parameters, int part,
                                LongPack<T>*& results) {
    constexpr int outputs = Named::outputs(Classes);
    LeanPack<T> out[outputs];
    Named::template compute<LeanPack<T>>(tile, {nullptr, parameters, Classes, outputs, false}, out);
    for (int i = 0; i < outputs; ++i) part_of<T>(*results++, part) = out[i];
}

template <class P>
[[gnu::noinline]] bool is_deliverable(Delivery<P>& delivery) {
    delivery.tile.missing = delivery.tile.total != delivery.tile.total;
    return delivery.first_bad(P::rows) == no_bad_row;
}

// Delivers whole tiles from row `begin`, which is row `first` of the source. Returns the row at
// which it stopped: near the end, or near a row that needs a closer look.
template <class T, int Classes, bool ByRows, class... Steps>
[[gnu::flatten]] Index sweep_short(const ShortPlan<T>& given, Index first, Index begin, Index end,
                                   Delivery<LongPack<T>>& delivery) {
    Tile<LongPack<T>>& whole = delivery.tile;
    LongPack<T>* const results = delivery.results;
    using P = LeanPack<T>;
    static constexpr std::int32_t slots[most_short_classes] = {0, 1, 2,  3,  4,  5,  6,  7,
                                                               8, 9, 10, 11, 12, 13, 14, 15};
    constexpr Index size = sizeof(T);

    // Copies that nothing else can change, with what is known in place.
    Plan plan{};
    plan.classes = plan.width = Classes, plan.slots = slots, plan.tie = whole.plan.tie;
    const std::int32_t* const moves = whole.plan.in_order ? nullptr : whole.plan.slots;
    double parameters[sizeof...(Steps)][Classes];
    for (std::size_t s = 0; s < sizeof...(Steps); ++s)
        for (int j = 0; j < Classes; ++j) parameters[s][j] = given.parameters[s][j];
    Column columns[Classes];
    for (int c = 0; c < Classes; ++c) columns[c] = {given.columns[c].data, size};
    const Source source{given.source.rows,       size, given.source.data,
                        given.source.row_stride, size, ByRows ? nullptr : columns};
    const P least_total = given.least_total, most_total = given.most_total;

    for (; begin + longest_tile <= end; begin += longest_tile) {
        if (ByRows && !pieces_fit<T>(source, Classes, first, longest_tile)) break;
        delivery.load(begin, longest_tile);
        P odd = 0;  // NaN where a total is, and negative where a label is
#pragma GCC unroll 1
        for (int part = 0; part < longest_tile / P::rows; ++part, first += P::rows) {
            P memory[Tile<P>::packs_needed(Classes)];
            Tile<P> tile(plan, memory);
            if constexpr (ByRows) {
                const Index ahead = (first + 8192 / (Classes * size)) * source.row_stride;
                for (int c = 0; c < Classes; ++c) prefetch(source.data, ahead + c * cache_line);
                load_rows<T>(source, first, tile);
                if (__builtin_expect(moves != nullptr, false)) reorder<Classes>(moves, tile);
            } else {
                // The processor follows a few columns by itself, and needs only the last step.
                constexpr Index lead = Classes <= 10 ? 320 : 1024;
                for (const Column& column : columns) prefetch(column.data, first * size + lead);
                load_columns<T, P, true>(source, first, tile);
            }
            tile.label = part_of<T>(whole.label, part);
            part_of<T>(whole.total, part) = tile.total;
            const P leeway =
                minimum(minimum(tile.total - least_total, most_total - tile.total), P(0));
            if (rarely_any(signs_of(leeway) | tile.signs)) return begin;
            odd = fma(tile.total, P(0), minimum(tile.label, odd));
            LongPack<T>* next = results;
            const auto* own = parameters;
            (compute_part<Steps, Classes, T>(tile, *own++, part, next), ...);
        }
        if (delivery.notices(any(~(odd >= 0))) && !is_deliverable(delivery)) break;
        delivery.deliver(begin, 0, longest_tile);
    }
    return begin;
}

// How a sweep takes the short way. It cannot where `compute` is null.
template <class T>
struct ShortWay {
    Index (*compute)(const ShortPlan<T>&, Index, Index, Index, Delivery<LongPack<T>>&) = nullptr;

    explicit ShortWay(const Sweep& sweep) {
        const Plan& plan = sweep.plan;
        const bool plain = is_named(plan.kind, "proba") || is_named(plan.kind, "weights");
        const Source& source = sweep.source;
        if (plain && !plan.map && plan.width == plan.classes && plan.tolerance <= 0.5 &&
            (lies_by_rows(source) || source.row_stride == source.item_size))
            find(sweep, UnrolledPlans{});
    }

    Index run(const Sweep& sweep, Index begin, Index end, void* workspace) const {
        using P = LongPack<T>;
        const Plan& plan = sweep.plan;
        P* const results = static_cast<P*>(workspace);
        Tile<P> tile(plan, results + Delivery<P>::packs_needed(plan));
        tile.valid = ~Mask<P>(0);
        Delivery<P> delivery(sweep, tile, results);
        const Source& source = sweep.source;
        const ShortPlan<T> in_place = short_plan(plan, source);
        if (!needs_staging(source)) return compute(in_place, begin, begin, end, delivery);
        T* const copy = &(*tile.spare(0))[0];
        const ShortPlan<T> copied = short_plan(plan, staged(source, plan.width, P::rows, copy));
        for (; begin + P::rows <= end; begin += P::rows) {
            Index first = begin;
            const bool copies = stage(source, plan.width, first, P::rows, P::rows, copy);
            if (compute(copies ? copied : in_place, first, begin, begin + P::rows, delivery) ==
                begin)
                break;
        }
        return begin;
    }

  private:
    static ShortPlan<T> short_plan(const Plan& plan, const Source& source) {
        const bool weights = is_named(plan.kind, "weights");
        const double margin =
            plan.tolerance - double(2 * plan.classes + 4) * FloatFormat<LeanPack<T>>::epsilon;
        ShortPlan<T> own{source,
                         {},
                         T(weights ? kinds::least_plain_total : 1 - margin),
                         T(weights ? kinds::most_plain_total : 1 + margin),
                         {}};
        for (Index c = 0; c < plan.classes; ++c) own.columns[plan.slots[c]] = column_of(source, c);
        for (Index s = 0; s < plan.step_count; ++s)
            for (Index j = 0; j < plan.steps[s].parameter_count; ++j)
                own.parameters[s][j] = plan.steps[s].parameters[j];
        return own;
    }

    template <class... Plans>
    void find(const Sweep& sweep, List<Plans...>) {
        (match(sweep, Plans{}) || ...);
    }

    template <int Most, class... Steps>
    bool match(const Sweep& sweep, Unrolled<Most, Steps...>) {
        static_assert(Most <= most_short_classes && sizeof...(Steps) <= most_short_steps);
        const Plan& plan = sweep.plan;
        const Step* step = plan.steps;
        const auto is = [&](const char* name, int outputs) {
            return step->outputs == outputs && is_named(step++->statistic, name);
        };
        if (plan.classes > Most || plan.step_count != sizeof...(Steps) ||
            !(is(Steps::name, Steps::outputs(int(plan.classes))) && ...))
            return false;
        choose<Most, Steps...>(plan.classes, lies_by_rows(sweep.source));
        return true;
    }

    template <int Classes, class... Steps>
    void choose(Index classes, bool by_rows) {
        if constexpr (Classes > 2)
            if (classes < Classes) return choose<Classes - 1, Steps...>(classes, by_rows);
        compute = by_rows ? sweep_short<T, Classes, true, Steps...>
                          : sweep_short<T, Classes, false, Steps...>;
    }
};

}  // namespace ordmap::ORDMAP_ISA
