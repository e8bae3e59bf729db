// Rules that choose a class.
#pragma once

#include "risks.hpp"

namespace ordmap::ORDMAP_ISA {

// The first class whose cumulative mass reaches `share` of the total, added in float64.
template <class P>
ORDMAP_INLINE P first_reaching(const Tile<P>& tile, double share) {
    using W = Wide<P>;
    const W threshold = (is_single<P> ? tile.exact_total() : widen(tile.total)) * share;
    W cumulative = 0;
    Mask<W> below = 0;
    for (Index j = 0; j < tile.classes - 1; ++j) {
        tile.fetch_ahead(j);
        cumulative += widen(tile.mass[j]);
        below -= cumulative < threshold;
    }
    return convert<P>(from_count<W>(below));
}

// The share of the total that counts as reaching `level`.
ORDMAP_INLINE double share_of(const Plan& plan, double level) {
    return level - plan.tie > level / 2 ? level - plan.tie : level / 2;
}

template <class P>
ORDMAP_INLINE P quantile_at(const Tile<P>& tile, double level) {
    const double share = share_of(tile.plan, level);
    if constexpr (is_single<P>) {
        // float32 gives the same answer unless a sum comes within its rounding of the threshold.
        // Read as unsigned, a negative excess is above all others.
        using Bits = typename P::Bits;
        const P threshold = tile.total * share;
        const P doubt = fma(threshold, P(2 * tile.rounding()), P(0x1p-100));
        P excess = doubt - threshold;
        Bits below = 0, nearest = ~Bits(0);
        for (Index j = 0; j < tile.classes - 1; ++j) {
            tile.fetch_ahead(j);
            excess += tile.mass[j];
            const Bits bits = excess.template bits_as<Bits>();
            below += bits >> 31;
            nearest = minimum(bits, nearest);
        }
        if (!rarely_any(signs_of(abs(nearest.template bits_as<P>()) - (doubt + doubt))))
            return from_count<P>(below);
    }
    return first_reaching(tile, share);
}

template <class P>
void quantile(const Tile<P>& tile, P* out) {
    for (Index i = 0; i < tile.plan.outputs; ++i)
        out[i] = quantile_at(tile, tile.plan.parameters[i]);
}

template <class P>
void mode(const Tile<P>& tile, P* out) {
    P peak = 0, first = 0;
    for (Index j = 0; j < tile.classes; ++j) {
        tile.fetch_ahead(j);
        peak = maximum(tile.mass[j], peak);
    }
    peak -= tile.plan.slack;
    for (Index j = tile.classes - 1; j >= 0; --j) first = select(tile.mass[j] >= peak, P(j), first);
    *out = first;
}

template <class P>
void nearest_to_mean(const Tile<P>& tile, P* out) {
    constexpr double rounder = FloatFormat<P>::rounder;
    const P lowered = mean_class(tile) * (1 - tile.plan.tie) - 0.5;
    const P nearest = (lowered + rounder) - rounder;
    *out = nearest + indicator<P>(nearest < lowered);
}

template <class P>
void least_risk(const Tile<P>& tile, P* out) {
    P* const risks = tile.spare(0);
    risk(tile, risks);
    P least = infinity, first = 0;
    for (Index k = 0; k < tile.classes; ++k) least = minimum(risks[k], least);
    least *= 1 + tile.plan.tie;
    for (Index k = tile.classes - 1; k >= 0; --k) first = select(risks[k] <= least, P(k), first);
    *out = first;
}

}  // namespace ordmap::ORDMAP_ISA
