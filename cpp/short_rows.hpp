// A short way for the commonest job: plain probabilities or weights of a few classes.
//
// The statistics are the general ones, and give the same bits. Here the compiler knows the number
// of classes, so it unrolls their loops and keeps a part of the tile in registers.
#pragma once

#include "statistics/all.hpp"
#include "tile/delivery.hpp"
#include "tile/kinds.hpp"
#include "tile/load.hpp"
#include "tile/pack_sizes.hpp"

namespace ordmap::ORDMAP_ISA {

constexpr int most_short_classes = 16;

template <class T>
constexpr int part_count = longest_tile / LeanPack<T>::rows;

template <class T>
ORDMAP_INLINE LeanPack<T>& part_of(const LongPack<T>& whole, int part) {
    return reinterpret_cast<LeanPack<T>*>(const_cast<LongPack<T>*>(&whole))[part];
}

// A copy that nothing else can change, with what is known in place.
template <int Classes>
ORDMAP_INLINE Plan plain_plan(const Plan& given) {
    static constexpr std::int32_t slots[most_short_classes] = {0, 1, 2,  3,  4,  5,  6,  7,
                                                               8, 9, 10, 11, 12, 13, 14, 15};
    Plan plan{};
    plan.classes = plan.width = Classes, plan.slots = slots, plan.tie = given.tie;
    return plan;
}

enum class Found { plain, missing, doubtful };

// Fills the tile's masses and total. Between the two bounds, a total needs no closer look.
template <class T>
using ShortLoad = Found (*)(const Source&, Index first, const T* bounds, Tile<LongPack<T>>&);

template <class T, int Classes, bool ByRows>
[[gnu::flatten]] Found load_short(const Source& given, Index first, const T* bounds,
                                  Tile<LongPack<T>>& whole) {
    using P = LeanPack<T>;
    constexpr Index size = sizeof(T);
    const Plan plan = plain_plan<Classes>(whole.plan);
    const std::int32_t* const slots = whole.plan.slots;
    const bool in_order = whole.plan.in_order;
    LongPack<T>* const mass = whole.mass;
    Column columns[Classes];
    if constexpr (!ByRows)
        for (int c = 0; c < Classes; ++c) columns[in_order ? c : slots[c]] = column_of(given, c);
    const Source source{given.rows,       size, given.data,
                        given.row_stride, size, ByRows ? nullptr : columns};
    const P least_total = bounds[0], most_total = bounds[1];
    Mask<P> doubts = 0;
    P sum = 0;
#pragma GCC unroll 1
    for (int part = 0; part < part_count<T>; ++part, first += P::rows) {
        P memory[Classes];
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
        if (!ByRows || in_order) {
            for (int j = 0; j < Classes; ++j) part_of<T>(mass[j], part) = memory[j];
        } else {
            for (int c = 0; c < Classes; ++c) part_of<T>(mass[slots[c]], part) = memory[c];
            tile.total = 0;
            for (int j = 0; j < Classes; ++j) tile.total += part_of<T>(mass[j], part);
        }
        sum += part_of<T>(whole.total, part) = tile.total;
        const P leeway = minimum(tile.total - least_total, most_total - tile.total);
        doubts |= signs_of(minimum(leeway, P(0))) | tile.signs;
    }
    return rarely_any(doubts) ? Found::doubtful : any(sum != sum) ? Found::missing : Found::plain;
}

template <class T>
using ShortStep = void (*)(const Tile<LongPack<T>>&, const Step&, LongPack<T>*);

template <class T, int Classes,
          void (*compute)(const Tile<LeanPack<T>>&, const Step&, LeanPack<T>*)>
[[gnu::flatten]] void compute_short(const Tile<LongPack<T>>& whole, const Step& given,
                                    LongPack<T>* results) {
    using P = LeanPack<T>;
    const Plan plan = plain_plan<Classes>(whole.plan);
    double parameters[Classes];  // the sweep has padded them
    for (int j = 0; j < Classes; ++j) parameters[j] = given.parameters[j];
    const Step step{nullptr, parameters, Classes, 1, false};
    const Index outputs = given.outputs;
    const LongPack<T>* const mass = whole.mass;
#pragma GCC unroll 1
    for (int part = 0; part < part_count<T>; ++part) {
        P memory[Tile<P>::packs_needed(Classes)], out[Classes + 1];
        Tile<P> tile(plan, memory);
        for (int j = 0; j < Classes; ++j) memory[j] = part_of<T>(mass[j], part);
        tile.total = part_of<T>(whole.total, part), tile.label = part_of<T>(whole.label, part);
        compute(tile, step, out);
#pragma GCC unroll 17
        for (int i = 0; i <= Classes; ++i)
            if (i == 0 || i < outputs) part_of<T>(results[i], part) = out[i];
    }
}

// How a plan takes the short way. It cannot where `load` is null.
template <class T>
struct ShortWay {
    ShortLoad<T> load = nullptr;
    ShortStep<T> compute[most_steps];
    Step steps[most_steps];
    double parameters[most_steps][most_short_classes];

    explicit ShortWay(const Sweep& sweep) {
        const Plan& plan = sweep.plan;
        const bool plain = is_named(plan.kind, "proba") || is_named(plan.kind, "weights");
        if (plain && !plan.map && plan.width == plan.classes && plan.tolerance <= 0.5 &&
            plan.classes <= most_short_classes)
            find<most_short_classes>(sweep);
    }

    // Returns the row at which it stopped: near the end, or near a row that needs a closer look.
    Index run(const Sweep& sweep, Index begin, Index end, void* workspace) const {
        using P = LongPack<T>;
        const Plan& plan = sweep.plan;
        const bool weights = is_named(plan.kind, "weights");
        const double margin =
            plan.tolerance - double(2 * plan.classes + 4) * FloatFormat<P>::epsilon;
        const T bounds[] = {T(weights ? kinds::least_plain_total : 1 - margin),
                            T(weights ? kinds::most_plain_total : 1 + margin)};
        P* const results = static_cast<P*>(workspace);
        Tile<P> tile(plan, results + plan.outputs + mark_count);
        tile.valid = ~Mask<P>(0);
        Delivery<P> delivery(sweep, tile, results);
        T* const copy = &(*tile.spare(0))[0];
        const bool copies = needs_staging(sweep.source);
        const Source source =
            copies ? staged(sweep.source, plan.width, P::rows, copy) : sweep.source;
        for (; begin + P::rows <= end; begin += P::rows) {
            const Index first = copies ? 0 : begin;
            if (lies_by_rows(source) && !pieces_fit<T>(source, plan.width, first, P::rows)) break;
            if (copies) stage(sweep.source, plan.width, begin, P::rows, P::rows, copy);
            delivery.load(begin, P::rows);
            const Found found = load(source, first, bounds, tile);
            if (found == Found::doubtful) break;
            if (found == Found::missing || any(signs_of(tile.label)) || sweep.tables)
                tile.missing = tile.total != tile.total;
            if (delivery.check(found == Found::missing, P::rows) != no_bad_row) break;
            P* own = results;
            for (Index s = 0; s < plan.step_count; own += steps[s++].outputs)
                compute[s](tile, steps[s], own);
            delivery.deliver(begin, 0, P::rows);
        }
        return begin;
    }

  private:
    template <int Classes>
    void find(const Sweep& sweep) {
        const Plan& plan = sweep.plan;
        if constexpr (Classes > 2)
            if (plan.classes < Classes) return find<Classes - 1>(sweep);
        for (Index s = 0; s < plan.step_count; ++s) {
            const Step& step = plan.steps[s];
            compute[s] = nullptr;
#define ORDMAP_FIND(name, most_classes)                     \
    if constexpr (Classes <= most_classes)                  \
        if (!compute[s] && is_named(step.statistic, #name)) \
            compute[s] = compute_short<T, Classes, name<LeanPack<T>>>;
            ORDMAP_STATISTICS(ORDMAP_FIND)
#undef ORDMAP_FIND
            // Several levels or classes, with a result for each, go the general way.
            if (!compute[s] || (step.outputs > 1 && step.outputs == step.parameter_count)) return;
            for (int j = 0; j < Classes; ++j)
                parameters[s][j] = j < step.parameter_count ? step.parameters[j] : 0;
            steps[s] = step, steps[s].parameters = parameters[s];
        }
        const Source& source = sweep.source;
        if (lies_by_rows(source)) load = load_short<T, Classes, true>;
        else if (source.row_stride == source.item_size) load = load_short<T, Classes, false>;
    }
};

}  // namespace ordmap::ORDMAP_ISA
