// The sweep of one thread: load a tile, turn it into masses, check it, compute, store.
// Compiled once for each instruction set, with ORDMAP_ISA as its name.
#include "short_rows.hpp"
#include "statistics/summary.hpp"
#include "tile/labels.hpp"
#include "tile/load.hpp"
#include "tile/logit_kinds.hpp"
#include "tile/store.hpp"

namespace ordmap::ORDMAP_ISA {

template <class P>
struct Statistic {
    const char* name;
    void (*compute)(const Tile<P>&, P* out);
    bool wants_log_mass = false;
};

template <class P>
constexpr Statistic<P> all_statistics[] = {
    {"quantile", quantile<P>},
    {"crps", crps<P>},
    {"unimodality_deviation", unimodality_deviation<P>},
    {"mode", mode<P>},
    {"brier", brier<P>},
    {"log_loss", log_loss<P>, true},
    {"entropy", entropy<P>},
    {"is_unimodal", is_unimodal<P>},
    {"project_unimodal", project_unimodal<P>},
    {"probabilities", probabilities<P>},
    {"nearest_to_mean", nearest_to_mean<P>},
    {"least_risk", least_risk<P>},
    {"risk", risk<P>},
    {"zero_one_risk", zero_one_risk<P>},
    {"absolute_risk", absolute_risk<P>},
    {"squared_risk", squared_risk<P>},
    {"shape_summary", shape_summary<P>},
    {"summary", summary<P>, true},
};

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
        if (__builtin_strcmp(entry.name, name) == 0) return &entry;
    return nullptr;
}

// S is the source's float type.
template <class S, class P>
Index sweep_tiles(const Sweep& sweep, Index begin, Index end, void* workspace) {
    if (begin == end) return no_bad_row;
    const Plan& plan = sweep.plan;
    const Kind<P>& kind = *find(all_kinds<P>, plan.kind);
    const Statistic<P>& statistic = *find(all_statistics<P>, plan.statistic);
    P* const results = static_cast<P*>(workspace);
    Tile<P> tile(plan, results + plan.outputs);
    tile.wants_log_mass = statistic.wants_log_mass;
    if constexpr (P::vectors > 1)
        tile.ahead = {sweep.source, plan, begin,
                      reinterpret_cast<const char**>(tile.spare(Tile<P>::spare_arrays))};

    for (Index first = begin; first < end; first += P::rows) {
        const Index rows = end - first < P::rows ? end - first : P::rows;
        if (sweep.labels.item_size) load_labels(sweep.labels, first, rows, tile.label);
        if (plan.width < plan.classes && !plan.by_threshold)
            for (Index j = 0; j < plan.classes; ++j) tile.mass[j] = kind.absent;
        load_values<S>(sweep.source, first, rows, tile);
        kind.to_masses(tile);

        const bool flawless = !any(tile.missing | ~tile.valid | signs_of(tile.label));
        if (!flawless) {
            Mask<P> bad = ~(tile.valid | tile.missing) | (tile.label == unknown_label);
            tile.missing |= tile.label == missing_label;
            if (!plan.propagate) bad |= tile.missing;
            if (any(bad))
                for (Index row = 0; row < rows; ++row)
                    if (bad[row]) return first + row;
        }
        statistic.compute(tile, results);
        if (!flawless)
            for (Index i = 0; i < plan.outputs; ++i)
                results[i] = select(tile.missing, P(sweep.output.missing), results[i]);
        store(sweep.output, first, rows, results, plan.outputs);
        tile.ahead.next_tile();
    }
    return no_bad_row;
}

// A row gets the same arithmetic in either pack. The slim one wastes less on a last few rows, and
// bounds the workspace of a very long scale.
template <class T>
using FullPack = Pack<T, lanes_of<Vector<T>>, vector_bytes == 64 ? 2 : 4>;
template <class T>
using SlimPack = Pack<T, short_piece<T>, 1>;
constexpr Index most_classes_in_full_packs = 8192;

template <class S, class T>
Index sweep_rows(const Sweep& sweep, Index begin, Index end, void* workspace) {
    const Index rest = (end - begin) % FullPack<T>::rows;
    Index middle = rest <= 2 * SlimPack<T>::rows ? end - rest : end;
    if (sweep.plan.classes > most_classes_in_full_packs) middle = begin;
    const Index bad = sweep_tiles<S, FullPack<T>>(sweep, begin, middle, workspace);
    return bad != no_bad_row ? bad : sweep_tiles<S, SlimPack<T>>(sweep, middle, end, workspace);
}

// Plain rows go the short way. From one that is not, a stretch goes the general way.
template <class T>
Index sweep_any(const Sweep& sweep, Index begin, Index end, void* workspace) {
    constexpr Index stretch = 32 * longest_tile;
    const ShortSweep short_sweep = find_short_sweep<T>(sweep);
    while (short_sweep && end - begin > 2 * longest_tile) {
        begin = short_sweep(sweep, begin, end);
        const Index stop = end - begin > stretch ? begin + stretch : end;
        if (const Index bad = sweep_rows<T, T>(sweep, begin, stop, workspace); bad != no_bad_row)
            return bad;
        begin = stop;
    }
    return sweep_rows<T, T>(sweep, begin, end, workspace);
}

Index run(const Sweep& sweep, Index begin, Index end, void* workspace) {
    [[maybe_unused]] const FlushTinyResults flush;
    if (sweep.source.item_size == 8) return sweep_any<double>(sweep, begin, end, workspace);
    if (sweep.plan.single_suffices) return sweep_any<float>(sweep, begin, end, workspace);
    return sweep_rows<float, double>(sweep, begin, end, workspace);
}

bool knows(const Plan& plan) {
    using P = SlimPack<double>;
    return find(all_kinds<P>, plan.kind) && find(all_statistics<P>, plan.statistic);
}

std::size_t workspace_bytes(const Plan& plan) {
    const bool slim = plan.classes > most_classes_in_full_packs;
    const Index packs = plan.outputs + Tile<FullPack<double>>::packs_needed(plan.classes);
    return std::size_t(packs) * (slim ? sizeof(SlimPack<double>) : sizeof(FullPack<double>));
}

extern const Kernel kernel{knows, workspace_bytes, run};

}  // namespace ordmap::ORDMAP_ISA
