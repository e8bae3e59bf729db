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
    bool flawless = true, odd_addends = false, marked = false, in_lanes = false;
    LaneSums<P>* lane_sums = nullptr;
    Wide<P> weight;
    P weight_sign = 1;  // -1 for a number that is no weight
    std::int32_t groups[P::rows] = {};

  public:
    Tile<P>& tile;
    P* const results;

    // `results_` has room for packs_needed.
    Delivery(const Sweep& sweep_, Tile<P>& tile_, P* results_)
        : sweep(sweep_), tile(tile_), results(results_) {
        if (!sweep.tables) return;
        const Tally& tally = sweep.plan.tallies[0];
        mark(~Mask<P>(0));
        in_lanes = !sweep.groups.item_size && !tally.axis_count && sweep.tables[0].sums;
        lane_sums = reinterpret_cast<LaneSums<P>*>(results + sweep.plan.outputs + mark_count);
        for (Index t = 0; in_lanes && t < tally.term_count; ++t) lane_sums[t] = 0;
    }

    ~Delivery() {
        for (Index t = 0; in_lanes && t < sweep.plan.tallies[0].term_count; ++t)
            sweep.tables[0].sums[t] += sum_of_lanes(lane_sums[t].v[0]);
    }

    static Index packs_needed(const Plan& plan) {
        return plan.outputs + (plan.tally_count ? mark_count + plan.tallies[0].term_count : 0);
    }

    // Reads all that rows have besides their numbers.
    ORDMAP_INLINE void load(Index first, Index rows) {
        load_codes<P::rows>(sweep.labels, first, rows, &tile.label[0]);
        if (sweep.groups.item_size || sweep.weights.data) load_addends(first, rows);
    }

    // Whether any row is out of the ordinary, where `flawed` says so of their numbers and labels.
    ORDMAP_INLINE bool notices(bool flawed) {
        flawless = !flawed && !odd_addends;
        return !flawless;
    }

    // The first bad row of such a tile, or no_bad_row.
    [[gnu::noinline]] Index first_bad(Index rows) {
        Mask<P> bad = ~(tile.valid | tile.missing) | (tile.label == unknown_label);
        if (!sweep.plan.propagate) bad |= without_label();
        if (sweep.weights.data) bad |= (weight_sign < 0) & ~without_label();
        bad &= tile.label != ignored_label;
        for (int row = 0; odd_addends && row < P::rows; ++row) bad[row] |= -(groups[row] < 0);
        tile.missing |= ~tile.valid;
        for (Index row = 0; any(bad) && row < rows; ++row)
            if (bad[row]) return row;
        return no_bad_row;
    }

    // The rows before `fresh` were delivered with the tile before.
    ORDMAP_INLINE void deliver(Index first, Index fresh, Index rows) {
        if (sweep.tables) return add_all(first, fresh, rows);
        if (flawless && sweep.plan.step_count == 1)
            return store(*sweep.outputs, first, rows, results, sweep.plan.outputs);
        store_all(first, rows);
    }

  private:
    ORDMAP_INLINE Mask<P> without_label() const { return tile.missing | (tile.label < 0); }

    static void blank(const Mask<P>& where, P* values, Index count, double value) {
        for (Index i = 0; i < count; ++i) values[i] = select(where, P(value), values[i]);
    }

    [[gnu::noinline]] void load_addends(Index first, Index rows) {
        load_codes<P::rows>(sweep.groups, first, rows, groups);
        std::int32_t signs = 0;
        for (const std::int32_t group : groups) signs |= group;
        odd_addends = signs < 0;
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
        odd_addends |= any(weight_sign <= 0);
    }

    void mark(const Mask<P>& present, const Mask<P>& left_out = 0) {
        P* const marks = results + sweep.plan.outputs;
        const Mask<P> kept = present & ~left_out,
                      ignored = left_out & (tile.label == ignored_label);
        marks[kept_mark] = marks[weighed_mark] = indicator<P>(kept);
        marks[dropped_mark] = indicator<P>(present & left_out & ~ignored);
        marks[ignored_mark] = indicator<P>(present & ignored);
    }

    [[gnu::noinline]] void store_all(Index first, Index rows) {
        P* own = results;
        for (Index s = 0; s < sweep.plan.step_count; own += sweep.plan.steps[s++].outputs) {
            const Step& step = sweep.plan.steps[s];
            const Output& output = sweep.outputs[s];
            if (!flawless)
                blank(step.labelled ? without_label() : tile.missing, own, step.outputs,
                      output.missing);
            store(output, first, rows, own, step.outputs);
        }
    }

    [[gnu::noinline]] void add_all(Index first, Index fresh, Index rows) {
        const Plan& plan = sweep.plan;
        if (!flawless || fresh || rows < P::rows) {
            P lane;
            for (int row = 0; row < P::rows; ++row) lane[row] = typename P::Scalar(row);
            mark((lane >= fresh) & (lane < rows), flawless ? Mask<P>(0) : without_label());
            // An infinite loss of no weight must not give NaN.
            const Mask<P> idle = (results[plan.outputs + kept_mark] == 0) | (weight_sign <= 0);
            blank(idle, results, plan.outputs + weighed_mark + 1, 0);
            marked = true;
        } else if (marked) {
            mark(~Mask<P>(0)), marked = false;
        }
        const Addends<P> addends{results, sweep.weights.data ? &weight : nullptr,
                                 sweep.groups.item_size ? groups : nullptr, plan.outputs,
                                 !marked && !sweep.weights.data};
        if (in_lanes) add_to_lanes(plan.tallies[0], addends, lane_sums);
        for (Index t = in_lanes; t < plan.tally_count; ++t)
            add(plan.tallies[t], sweep.tables[t], addends, first, fresh, rows);
    }
};

}  // namespace ordmap::ORDMAP_ISA
