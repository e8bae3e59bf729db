// Rules that choose a class.
#pragma once

#include "risks.hpp"

namespace ordmap::ORDMAP_ISA {

template <bool FromTop, class P>
ORDMAP_INLINE const P& mass_in_turn(const Tile<P>& tile, Index j) {
    return tile.mass[FromTop ? tile.classes - 1 - j : j];
}

// How many classes come before the running sum reaches `share` of the total, added in float64.
template <bool FromTop, class P>
ORDMAP_INLINE P exactly_before(const Tile<P>& tile, double share) {
    using W = Wide<P>;
    const W threshold = (is_single<P> ? tile.exact_total() : widen(tile.total)) * share;
    W cumulative = -0.0;
    Mask<W> below = 0;
    for (Index j = 0; j < tile.classes - 1; ++j) {
        tile.fetch_ahead(j);
        cumulative += widen(mass_in_turn<FromTop>(tile, j));
        below -= cumulative < threshold;
    }
    return convert<P>(from_count<W>(below));
}

// The share of the total that counts as reaching `level`.
ORDMAP_INLINE double share_of(const Plan& plan, double level) {
    return level - plan.tie > level / 2 ? level - plan.tie : level / 2;
}

// From the bottom, this is the quantile.
template <bool FromTop, class P>
ORDMAP_INLINE P classes_before(const Tile<P>& tile, double level) {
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
            excess += mass_in_turn<FromTop>(tile, j);
            const Bits bits = excess.template bits_as<Bits>();
            below += bits >> 31;
            nearest = minimum(bits, nearest);
        }
        if (!rarely_any(signs_of(abs(nearest.template bits_as<P>()) - (doubt + doubt))))
            return from_count<P>(below);
    }
    return exactly_before<FromTop>(tile, share);
}

template <class P>
void quantile(const Tile<P>& tile, const Step& step, P* out) {
    for (Index i = 0; i < step.outputs; ++i)
        out[i] = classes_before<false>(tile, step.parameters[i]);
}

template <class P>
void mode(const Tile<P>& tile, const Step&, P* out) {
    P peak = 0, first = 0;
    for (Index j = 0; j < tile.classes; ++j) {
        tile.fetch_ahead(j);
        peak = maximum(tile.mass[j], peak);
    }
    peak -= tile.plan.slack;
    for (Index j = tile.classes - 1; j >= 0; --j) first = select(tile.mass[j] >= peak, P(j), first);
    *out = first;
}

// The median, the mode, and whether they differ.
template <class P>
void rules(const Tile<P>& tile, const Step& step, P* out) {
    out[0] = classes_before<false>(tile, 0.5);
    mode(tile, step, out + 1);
    out[2] = indicator<P>(out[0] != out[1]);
}

// The absolute error that the median saves over the mode: as the row expects, and at the label.
template <class P>
void median_gain(const Tile<P>& tile, const Step& step, P* out) {
    P decided[3], expected = 0;
    rules(tile, step, decided);
    const auto gain = [&](const P& truth) {
        return abs(decided[1] - truth) - abs(decided[0] - truth);
    };
    for (Index j = 0; j < tile.classes; ++j) expected = fma(tile.mass[j], gain(j), expected);
    out[0] = expected / tile.total, out[1] = gain(tile.label);
}

// The parameters are the classes' values, from 0.
template <class P>
void nearest_to_mean(const Tile<P>& tile, const Step& step, P* out) {
    const double* const values = step.parameters;
    const P lowered = mean_of(tile, values) * (1 - tile.plan.tie);
    Mask<P> passed = 0;
    for (Index k = 1; k < tile.classes; ++k) passed -= lowered > (values[k - 1] + values[k]) / 2;
    *out = from_count<P>(passed);
}

template <class P>
void least_risk(const Tile<P>& tile, const Step& step, P* out) {
    P* const risks = tile.spare(0);
    risk(tile, step, risks);
    P least = infinity, first = 0;
    for (Index k = 0; k < tile.classes; ++k) least = minimum(risks[k], least);
    least *= 1 + tile.plan.tie;
    for (Index k = tile.classes - 1; k >= 0; --k) first = select(risks[k] <= least, P(k), first);
    *out = first;
}

}  // namespace ordmap::ORDMAP_ISA
