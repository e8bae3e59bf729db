// What becomes of a tile's rows: each is refused, left out, or has its results stored or added.
#pragma once

#include "codes.hpp"
#include "store.hpp"
#include "tally.hpp"
#include "tile.hpp"

namespace ordmap::ORDMAP_ISA {

template <class P>
class Delivery {
    const Sweep& sweep;
    Tile<P>& tile;
    P* const results;
    bool flawless = true, stray_group = false;
    Wide<P> weight;
    P weight_sign = 1;  // -1 for a number that is no weight
    std::int32_t groups[P::rows] = {};

  public:
    Delivery(const Sweep& sweep_, Tile<P>& tile_, P* results_)
        : sweep(sweep_), tile(tile_), results(results_) {
        for (int mark = 0; sweep.tables && mark < mark_count; ++mark)
            results[sweep.plan.outputs + mark] = mark <= kept_mark;
    }

    // Reads all that rows have besides their numbers.
    ORDMAP_INLINE void load(Index first, Index rows) {
        load_codes<P::rows>(sweep.labels, first, rows, &tile.label[0]);
        if (sweep.tables) load_addends(first, rows);
    }

    // Returns the first bad row of the tile, or no_bad_row. `doubt` marks where one could be.
    ORDMAP_INLINE Index check(bool doubt, Index rows) {
        const bool was_flawless = flawless;
        flawless = !doubt && !any(signs_of(tile.label));
        if (sweep.tables && sweep.weights.data) flawless &= !any(weight_sign <= 0);
        if (sweep.tables && !was_flawless) mark(~Mask<P>(0));
        flawless &= !stray_group;
        return flawless ? no_bad_row : first_bad(rows);
    }

    // The rows before `fresh` were delivered with the tile before.
    ORDMAP_INLINE void deliver(Index first, Index fresh, Index rows) {
        if (sweep.tables) return add_all(first, fresh, rows);
        P* own = results;
        for (Index s = 0; s < sweep.plan.step_count; own += sweep.plan.steps[s++].outputs) {
            const Step& step = sweep.plan.steps[s];
            if (!flawless)
                blank(step.labelled ? without_label() : tile.missing, own, step.outputs,
                      sweep.outputs[s].missing);
            store(sweep.outputs[s], first, rows, own, step.outputs);
        }
    }

  private:
    ORDMAP_INLINE Mask<P> without_label() const { return tile.missing | (tile.label < 0); }

    static void blank(const Mask<P>& where, P* values, Index count, double value) {
        for (Index i = 0; i < count; ++i) values[i] = select(where, P(value), values[i]);
    }

    [[gnu::noinline]] Index first_bad(Index rows) {
        Mask<P> bad = ~(tile.valid | tile.missing) | (tile.label == unknown_label);
        if (!sweep.plan.propagate) bad |= without_label();
        if (sweep.weights.data) bad |= (weight_sign < 0) & ~without_label();
        bad &= tile.label != ignored_label;
        for (int row = 0; stray_group && row < P::rows; ++row) bad[row] |= -(groups[row] < 0);
        tile.missing |= ~tile.valid;
        for (Index row = 0; any(bad) && row < rows; ++row)
            if (bad[row]) return row;
        return no_bad_row;
    }

    [[gnu::noinline]] void load_addends(Index first, Index rows) {
        load_codes<P::rows>(sweep.groups, first, rows, groups);
        std::int32_t signs = 0;
        for (const std::int32_t group : groups) signs |= group;
        stray_group = signs < 0;
        const auto [data, stride] = sweep.weights;
        if (!data) return;
        using W = Wide<P>;
        if (rows == P::rows && stride == sizeof(double))
            for (int i = 0; i < W::vectors; ++i)
                weight.v[i] = read<typename W::V>(data + (first + i * W::lanes) * stride);
        else
            for (int row = 0; row < P::rows; ++row)
                weight[row] = read<double>(data + (first + (row < rows ? row : 0)) * stride);
        const auto usable = (weight >= 0) & (weight < infinity);
        weight_sign = convert<P>(select(usable, indicator<W>(weight > 0), W(-1)));
        weight = select(usable, weight, W(0));
    }

    void mark(const Mask<P>& present, const Mask<P>& left_out = 0) {
        P* const marks = results + sweep.plan.outputs;
        const Mask<P> kept = present & ~left_out,
                      ignored = left_out & (tile.label == ignored_label);
        marks[kept_mark] = marks[weighed_mark] = indicator<P>(kept);
        marks[dropped_mark] = indicator<P>(present & left_out & ~ignored);
        marks[ignored_mark] = indicator<P>(present & ignored);
    }

    [[gnu::noinline]] void add_all(Index first, Index fresh, Index rows) {
        const Plan& plan = sweep.plan;
        if (!flawless || fresh || rows < P::rows) {
            P lane;
            for (int row = 0; row < P::rows; ++row) lane[row] = typename P::Scalar(row);
            mark((lane >= fresh) & (lane < rows), without_label());
            // An infinite loss of no weight must not give NaN.
            const Mask<P> idle = (results[plan.outputs + kept_mark] == 0) | (weight_sign <= 0);
            blank(idle, results, plan.outputs + weighed_mark + 1, 0);
            flawless = false;
        }
        const Addends<P> addends{results, sweep.weights.data ? &weight : nullptr,
                                 sweep.groups.item_size ? groups : nullptr};
        for (Index t = 0; t < plan.tally_count; ++t)
            add(plan.tallies[t], sweep.tables[t], addends, first, fresh, rows);
    }
};

}  // namespace ordmap::ORDMAP_ISA
