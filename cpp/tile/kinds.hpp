// From probabilities, weights and cumulative values to non-negative class masses, in place.
// Each function also sets the tile's `total`, and says which rows are `missing` and `valid`.
#pragma once

#include "../simd/exp_log.hpp"
#include "../statistics/isotonic.hpp"
#include "tile.hpp"

namespace ordmap::ORDMAP_ISA::kinds {

// Sets the total, with negative masses counted as 0, and returns the lowest mass as it was.
// Clearing negatives keeps NaN, so the total is NaN exactly where a mass is.
template <class P>
ORDMAP_INLINE P add_up(Tile<P>& tile) {
    P* const mass = tile.mass;
    const Index classes = tile.classes;
    RunningSum<P> total;
    P lowest = 0;
    for (Index j = 0; j < classes; ++j) {
        total.add(j, mass[j]);
        lowest = minimum(mass[j], lowest);
    }
    if (any(lowest < 0)) {
        total = {};
        for (Index j = 0; j < classes; ++j) total.add(j, mass[j] = maximum(P(0), mass[j]));
    }
    tile.total = total.value();
    return lowest;
}

// The same for masses that are the input itself, which loading has added up already.
template <class P>
ORDMAP_INLINE P add_up_input(Tile<P>& tile) {
    return any(tile.signs) || !tile.plan.in_order ? add_up(tile) : P(0);
}

template <class P>
P highest(const P* values, Index count) {
    P peak = -infinity;
    for (Index j = 0; j < count; ++j) peak = maximum(values[j], peak);
    return peak;
}

// Brings extreme rows near 1 by a power of two, which changes no decision and keeps sums and
// squares in range.
template <class P>
void rescale(Tile<P>& tile) {
    const auto extreme = (tile.total < 0x1p-16) | (tile.total > 0x1p32);
    if (!any(extreme)) return;
    using Format = FloatFormat<P>;
    const P power = minimum(exponent(abs(highest(tile.mass, tile.classes))), P(Format::bias - 1));
    const P factor = power_of_two(Format::rounder - power);
    for (Index j = 0; j < tile.classes; ++j)
        tile.mass[j] = select(extreme, tile.mass[j] * factor, tile.mass[j]);
    add_up(tile);
}

template <class P>
ORDMAP_INLINE Mask<P> has_mass(const Tile<P>& tile) {
    return (tile.total > 0) & (tile.total < infinity);
}

template <class P>
ORDMAP_INLINE Mask<P> totals_one(const Tile<P>& tile) {
    const P leeway = tile.leeway();
    if constexpr (is_single<P>) {
        if (rarely_any(leeway < 0))
            return convert<P>(
                       indicator<Wide<P>>(abs(tile.exact_total() - 1) <= tile.plan.tolerance)) > 0;
    }
    return leeway >= 0;
}

// Which rows have NaN in the first `count` inputs. It would have spoilt the sum of the input.
template <class P>
ORDMAP_INLINE Mask<P> find_nan(const Tile<P>& tile, Index count) {
    Mask<P> found = 0;
    if (any(tile.total != tile.total))
        for (Index j = 0; j < count; ++j) found |= tile.mass[j] != tile.mass[j];
    return found;
}

template <class P>
void proba(Tile<P>& tile) {
    const P lowest = add_up_input(tile);
    tile.missing = tile.total != tile.total;
    tile.valid = (lowest >= negative_floor) & totals_one(tile);
    if (tile.plan.tolerance > 0.5) {
        tile.valid &= has_mass(tile);
        rescale(tile);
    }
}

template <class P>
void weights(Tile<P>& tile) {
    const P lowest = add_up_input(tile);
    rescale(tile);
    tile.missing = tile.total != tile.total;
    tile.valid = (lowest >= 0) & has_mass(tile);
}

// Gives rows whose cumulative values cross, yet stay in range, their isotonic fit, and says which.
template <class P>
Mask<P> repair(Tile<P>& tile) {
    P* const mass = tile.mass;
    P* const cumulative = tile.spare(0);
    const Index thresholds = tile.classes - 1;
    P total = 0, lowest = 0, least = 0, most = 0;
    for (Index j = 0; j <= thresholds; ++j) {
        cumulative[j] = total += mass[j];
        lowest = minimum(mass[j], lowest);
        least = minimum(total, least), most = maximum(total, most);
    }
    const auto crossed =
        (lowest < negative_floor) & (least >= negative_floor) & (most <= total - negative_floor);
    if (!any(crossed)) return crossed;
    const Prefixes<P> fits{tile.spare(1), tile.spare(2), tile.spare(3)};
    fits.pool(cumulative, thresholds);
    P above = total, fit = infinity;
    for (Index j = thresholds; j > 0; --j) {
        fit = minimum(fit, fits.level(j));
        mass[j] = select(crossed, above - fit, mass[j]);
        above = fit;
    }
    mass[0] = select(crossed, above, mass[0]);
    return crossed;
}

// Returns which rows were repaired.
template <class P>
Mask<P> check_differences(Tile<P>& tile) {
    const Mask<P> repaired = tile.plan.repair ? repair(tile) : Mask<P>(0);
    const P lowest = add_up(tile);
    tile.valid = (lowest >= negative_floor) & has_mass(tile);
    return repaired;
}

template <class P>
void cdf(Tile<P>& tile) {
    P* const x = tile.mass;
    const Index classes = tile.classes;
    const bool has_total = tile.plan.width == classes;
    tile.missing = find_nan(tile, tile.plan.width);
    if (!has_total) x[classes - 1] = 1;
    for (Index j = classes - 1; j > 0; --j) x[j] -= x[j - 1];
    check_differences(tile);
    if (has_total) {
        tile.valid &= totals_one(tile);
        rescale(tile);
    }
}

template <class P>
void survival(Tile<P>& tile) {
    P* const x = tile.mass;
    const Index last = tile.classes - 1;
    tile.missing = find_nan(tile, last);
    x[last] = 0;
    for (Index j = last; j > 0; --j) x[j] = x[j - 1] - x[j];
    x[0] = 1 - x[0];
    check_differences(tile);
}

}  // namespace ordmap::ORDMAP_ISA::kinds
