// A short way to one quantile of cumulative values: count the thresholds below its level.
//
// It needs no masses, and so no exp for CORAL. It takes only rows that are in order and so far from
// the level that the general way's rounding could not change the answer.
#pragma once

#include "statistics/decisions.hpp"
#include "tile/kinds.hpp"
#include "tile/load.hpp"
#include "tile/store.hpp"

namespace ordmap::ORDMAP_ISA {

// Times `sign`, a kind's values rise from `least` to `most`, and `of` gives them for P(Y <= j).
struct Cumulative {
    const char* name;
    double sign, least, most;
    double (*of)(double share);
};

constexpr Cumulative cumulative_kinds[] = {
    {"cdf", 1, 0, 1, [](double share) { return share; }},
    {"survival", -1, -1, 0, [](double share) { return share - 1; }},
    {"coral", -1, -infinity, infinity,
     [](double share) { return __builtin_log(share / (1 - share)); }},
};

// Returns the row at which it stopped. The general way would work in the float type T.
template <class T, class P>
Index count_thresholds(const Sweep& sweep, const Cumulative& kind, Index begin, Index end,
                       void* workspace) {
    const Plan& plan = sweep.plan;
    const double share = share_of(plan, plan.steps[0].parameters[0]);
    const double doubt = 4 * double(plan.classes + 8) * FloatFormat<Pack<T, 4, 1>>::epsilon;
    if (share <= doubt || share >= 1 - doubt) return begin;
    const P under = kind.of(share - doubt), over = kind.of(share + doubt);
    const P low = under - abs(under) * FloatFormat<P>::epsilon;  // for their own rounding
    const P high = over + abs(over) * FloatFormat<P>::epsilon;

    Tile<P> tile(plan, static_cast<P*>(workspace));
    tile.look_ahead(sweep.source, begin);
    for (; begin + P::rows <= end; begin += P::rows) {
        load_values<typename P::Scalar>(sweep.source, begin, P::rows, tile);
        P before = kind.least;
        Mask<P> surely = 0, perhaps = 0, falls = 0;
        for (Index j = 0; j < plan.width; ++j) {
            tile.fetch_ahead(j);
            const P value = tile.mass[j] * kind.sign;
            falls |= value < before;
            surely -= value < low, perhaps -= value <= high;
            before = value;
        }
        const Mask<P> missing = kinds::find_nan(tile, plan.width);
        const Mask<P> unsure = falls | (before > kind.most) | (surely != perhaps);
        if (rarely_any(plan.propagate ? unsure & ~missing : unsure | missing)) break;
        const P result = select(missing, P(sweep.outputs->missing), from_count<P>(surely));
        store(*sweep.outputs, begin, P::rows, &result, 1);
        tile.ahead.next_tile();
    }
    return begin;
}

}  // namespace ordmap::ORDMAP_ISA
