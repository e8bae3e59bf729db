// The sweep of one thread: load a tile, turn it into masses, check it, map it, compute, deliver.
// Compiled once for each instruction set, with ORDMAP_ISA as its name.
#include "short_rows.hpp"
#include "statistics/all.hpp"
#include "threshold_count.hpp"
#include "tile/calibration.hpp"
#include "tile/delivery.hpp"
#include "tile/load.hpp"
#include "tile/logit_kinds.hpp"
#include "tile/pack_sizes.hpp"

namespace ordmap::ORDMAP_ISA {

template <class P>
struct Statistic {
    const char* name;
    void (*compute)(const Tile<P>&, const Step&, P* out);
};

#define ORDMAP_ENTRY(name) {#name, name<P>},
template <class P>
constexpr Statistic<P> all_statistics[] = {ORDMAP_STATISTICS(ORDMAP_ENTRY)};

template <class P>
struct Kind {
    const char* name;
    void (*to_masses)(Tile<P>&);
    double absent;  // what stands for a class without a column
};

template <class P>
constexpr Kind<P> all_kinds[] = {
    {"proba", kinds::proba<P>, 0},
    {"weights", kinds::weights<P>, 0},
    {"logits", kinds::logits<P>, -infinity},
    {"cdf", kinds::cdf<P>, 0},
    {"survival", kinds::survival<P>, 0},
    {"coral", kinds::coral<P>, 0},
    {"corn", kinds::corn<P>, 0},
};

template <class Entry, std::size_t Size>
const Entry* find(const Entry (&table)[Size], const char* name) {
    for (const Entry& entry : table)
        if (is_named(entry.name, name)) return &entry;
    return nullptr;
}

// S is the source's float type.
template <class S, class P>
Index sweep_tiles(const Sweep& sweep, Index begin, Index end, void* workspace) {
    if (begin == end) return no_bad_row;
    const Plan& plan = sweep.plan;
    const Kind<P>& kind = *find(all_kinds<P>, plan.kind);
    const Statistic<P>* statistics[most_steps];
    for (Index s = 0; s < plan.step_count; ++s)
        statistics[s] = find(all_statistics<P>, plan.steps[s].statistic);
    P* const results = static_cast<P*>(workspace);
    Tile<P> tile(plan, results + Delivery<P>::packs_needed(plan));
    Delivery<P> delivery(sweep, tile, results);
    if (end - begin > 4 * P::rows) tile.look_ahead(sweep.source, begin);

    const Index rows = end - begin < P::rows ? end - begin : P::rows;
    for (Index next = begin; next < end; next += P::rows) {
        const Index first = next < end - rows ? next : end - rows;  // the last tile overlaps
        delivery.load(first, rows);
        if (plan.width < plan.classes && !plan.by_threshold)
            for (Index j = 0; j < plan.classes; ++j) tile.mass[j] = kind.absent;
        load_values<S>(sweep.source, first, rows, tile);
        kind.to_masses(tile);
        if (delivery.notices(any(tile.missing | ~tile.valid | signs_of(tile.label))))
            if (const Index bad = delivery.first_bad(rows); bad != no_bad_row) return first + bad;
        if (plan.map) calibrate(tile, plan.map);
        P* own = results;
        for (Index s = 0; s < plan.step_count; own += plan.steps[s++].outputs)
            statistics[s]->compute(tile, plan.steps[s], own);
        delivery.deliver(first, next - first, rows);
        tile.ahead.next_tile();
    }
    return no_bad_row;
}

template <class S, class T>
Index sweep_rows(const Sweep& sweep, Index begin, Index end, void* workspace) {
    const Index rows = end - begin, classes = sweep.plan.classes;
    if (rows <= 2 * SlimPack<T>::rows || classes > most_classes_in_full_packs)
        return sweep_tiles<S, SlimPack<T>>(sweep, begin, end, workspace);
    const bool crowded = std::is_same_v<S, T> && crowds_the_cache(sweep);
    if (rows < FullPack<T>::rows || crowded)
        return sweep_tiles<S, LeanPack<T>>(sweep, begin, end, workspace);
    if (rows >= BroadPack<T>::rows && classes <= most_classes_in_broad_packs)
        return sweep_tiles<S, BroadPack<T>>(sweep, begin, end, workspace);
    return sweep_tiles<S, FullPack<T>>(sweep, begin, end, workspace);
}

// Takes plain rows a short way if there is one, and returns the row at which it stopped.
template <class S, class T>
Index sweep_plain_rows(const Sweep& sweep, Index begin, Index end, void* workspace) {
    const Plan& plan = sweep.plan;
    const Cumulative* const kind = find(cumulative_kinds, plan.kind);
    const bool lone_quantile = plan.outputs == 1 && is_named(plan.steps[0].statistic, "quantile") &&
                               !plan.map && !sweep.tables && !sweep.labels.item_size;
    if (kind && lone_quantile && plan.width < plan.classes &&
        plan.classes <= most_classes_in_full_packs)
        return count_thresholds<T, FullPack<S>>(sweep, *kind, begin, end, workspace);
    if constexpr (std::is_same_v<S, T> && vector_bytes > 16)  // narrow registers are too few
        if (const ShortWay<T> way(sweep); way.compute) return way.run(sweep, begin, end, workspace);
    return begin;
}

// From a row that is not plain, a stretch goes the general way. It is longer if none was plain.
template <class S, class T>
Index sweep_any(const Sweep& sweep, Index begin, Index end, void* workspace) {
    constexpr Index shortest_stretch = 32 * longest_tile;
    for (Index stretch = shortest_stretch; end - begin > 2 * longest_tile;) {
        const Index first = sweep_plain_rows<S, T>(sweep, begin, end, workspace);
        stretch = first == begin ? 2 * stretch : shortest_stretch;
        begin = end - first > stretch ? first + stretch : end;
        if (const Index bad = sweep_rows<S, T>(sweep, first, begin, workspace); bad != no_bad_row)
            return bad;
    }
    return sweep_rows<S, T>(sweep, begin, end, workspace);
}

Index run(const Sweep& sweep, Index begin, Index end, void* workspace) {
    [[maybe_unused]] const FlushTinyResults flush;
    if (sweep.source.item_size == 8) return sweep_any<double, double>(sweep, begin, end, workspace);
    if (sweep.plan.single_suffices) return sweep_any<float, float>(sweep, begin, end, workspace);
    return sweep_any<float, double>(sweep, begin, end, workspace);
}

bool knows(const Plan& plan) {
    using P = SlimPack<double>;
    for (Index s = 0; s < plan.step_count; ++s)
        if (!find(all_statistics<P>, plan.steps[s].statistic)) return false;
    return find(all_kinds<P>, plan.kind);
}

std::size_t workspace_bytes(const Plan& plan) {
    using P = SlimPack<double>;
    const Index packs = Delivery<P>::packs_needed(plan) + Tile<P>::packs_needed(plan.classes);
    return std::size_t(packs) * largest_pack_bytes(plan.classes);
}

extern const Kernel kernel{knows, workspace_bytes, run};

}  // namespace ordmap::ORDMAP_ISA
