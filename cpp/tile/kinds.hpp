// From probabilities, weights and cumulative values to non-negative class masses, in place.
// Each function also sets the tile's `total`, and says which rows are `missing` and `valid`.
#pragma once

#include "../simd/exp_log.hpp"
#include "../statistics/isotonic.hpp"
#include "tile.hpp"

namespace ordmap::ORDMAP_ISA::kinds {

// Takes masses in scale order, and adds them up while they are in registers.
template <class P>
struct Masses {
    P* const mass;
    RunningSum<P> total;
    P lowest = 0;

    ORDMAP_INLINE explicit Masses(const Tile<P>& tile) : mass(tile.mass) {}

    ORDMAP_INLINE void set(Index j, const P& value) {
        total.add(j, mass[j] = value);
        lowest = minimum(value, lowest);
    }

    // Sets the total, and returns the lowest mass or 0.
    ORDMAP_INLINE P finish(Tile<P>& tile) const {
        tile.total = total.value();
        return lowest;
    }
};

// Sets the total, with negative masses counted as 0, and returns the lowest mass as it was.
// Clearing negatives keeps NaN, so the total is NaN exactly where a mass is.
template <class P>
P add_up(Tile<P>& tile) {
    P* const mass = tile.mass;
    const Index classes = tile.classes;
    RunningSum<P> total;
    P lowest = 0;
    for (Index j = 0; j < classes; ++j) {
        lowest = minimum(mass[j], lowest);
        total.add(j, mass[j] = maximum(P(0), mass[j]));
    }
    tile.total = total.value();
    return lowest;
}

// The same for masses that are the input itself, which loading has added up in its own order.
template <class P>
ORDMAP_INLINE P add_up_input(Tile<P>& tile) {
    if (any(tile.signs)) return add_up(tile);
    if (!tile.plan.in_order) {
        RunningSum<P> total;
        for (Index j = 0; j < tile.classes; ++j) total.add(j, tile.mass[j]);
        tile.total = total.value();
    }
    return 0;
}

template <class P>
P highest(const P* values, Index count) {
    P peak = -infinity;
    for (Index j = 0; j < count; ++j) peak = maximum(values[j], peak);
    return peak;
}

constexpr double least_plain_total = 0x1p-16, most_plain_total = 0x1p32;

// Brings extreme rows near 1 by a power of two, which changes no decision and keeps sums and
// squares in range.
template <class P>
void rescale(Tile<P>& tile) {
    const auto extreme = (tile.total < least_plain_total) | (tile.total > most_plain_total);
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
    // Not negative where the total is surely within tolerance.
    const P leeway = (tile.plan.tolerance - 2 * tile.rounding()) - abs(tile.total - 1);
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

// Which rows have NaN, or no mass at all.
template <class P>
ORDMAP_INLINE Mask<P> is_absent(const Tile<P>& tile, const Mask<P>& not_negative) {
    return (tile.total != tile.total) | ((tile.total == 0) & not_negative);
}

template <class P>
void proba(Tile<P>& tile) {
    const P lowest = add_up_input(tile);
    tile.valid = (lowest >= negative_floor) & totals_one(tile);
    if (tile.plan.tolerance > 0.5) {
        tile.valid &= has_mass(tile);
        rescale(tile);
    }
    tile.missing = is_absent(tile, lowest >= negative_floor);
}

template <class P>
void weights(Tile<P>& tile) {
    const P lowest = add_up_input(tile);
    rescale(tile);
    tile.missing = is_absent(tile, lowest >= 0);
    tile.valid = (lowest >= 0) & has_mass(tile);
}

// Gives rows whose cumulative values cross, yet stay in range, their isotonic fit. A class whose
// two thresholds stay where they are keeps its mass, with all its digits.
template <class P>
void repair(Tile<P>& tile) {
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
    if (!any(crossed)) return;
    const Prefixes<P> fits{tile.spare(1), tile.spare(2), tile.spare(3)};
    fits.pool(cumulative, thresholds);
    P above = total, fit = infinity;
    Mask<P> moved_above = 0;
    for (Index j = thresholds; j >= 0; --j) {
        fit = j ? minimum(fit, fits.level(j)) : P(0);
        const Mask<P> moved = j ? crossed & (fit != cumulative[j - 1]) : Mask<P>(0);
        mass[j] = select(moved | moved_above, above - fit, mass[j]);
        tile.log_label_mass =
            select((moved | moved_above) & (tile.label == j), P(not_a_number), tile.log_label_mass);
        above = fit, moved_above = moved;
    }
}

template <class P>
ORDMAP_INLINE void check_differences(const Masses<P>& masses, Tile<P>& tile) {
    P lowest = masses.finish(tile);
    if (any(lowest < 0)) {
        if (tile.plan.repair) repair(tile);
        lowest = add_up(tile);
    }
    tile.valid = (lowest >= negative_floor) & has_mass(tile);
}

template <class P>
void cdf(Tile<P>& tile) {
    P* const x = tile.mass;
    const Index classes = tile.classes;
    const bool has_total = tile.plan.width == classes;
    tile.missing = find_nan(tile, tile.plan.width);
    if (!has_total) x[classes - 1] = 1;
    Masses<P> masses(tile);
    P below = 0;
    for (Index j = 0; j < classes; ++j) {
        const P next = x[j];
        masses.set(j, next - below);
        below = next;
    }
    check_differences(masses, tile);
    if (has_total) {
        tile.valid &= totals_one(tile);
        rescale(tile);
    }
}

template <class P>
void survival(Tile<P>& tile) {
    const Index last = tile.classes - 1;
    tile.missing = find_nan(tile, last);
    Masses<P> masses(tile);
    P above = 1;
    for (Index j = 0; j < last; ++j) {
        const P next = tile.mass[j];
        masses.set(j, above - next);
        above = next;
    }
    masses.set(last, above);
    check_differences(masses, tile);
}

}  // namespace ordmap::ORDMAP_ISA::kinds
