// From the kinds that are logits to class masses, as in kinds.hpp. A mass may underflow where its
// logarithm does not, so the label's is worked out from the logits themselves.
#pragma once

#include "kinds.hpp"

namespace ordmap::ORDMAP_ISA::kinds {

template <class P>
void softmax(Tile<P>& tile, const P& peak) {
    P* const x = tile.mass;
    const Index classes = tile.classes;
    if (tile.plan.wants_log_mass) tile.log_label_mass = tile.at_label(x) - peak;
    // Only the largest logits get mass 1, however near the next ones are.
    const P below_one = 1 - FloatFormat<P>::epsilon / 2;
    Masses<P> masses(tile);
    for (Index j = 0; j < classes; ++j) {
        tile.fetch_ahead(j);
        const P gap = x[j] - peak;
        masses.set(j, select(gap < 0, minimum(exp_nonpositive(gap), below_one), P(1)));
    }
    masses.finish(tile);
}

template <class P>
void logits(Tile<P>& tile) {
    const P peak = highest(tile.mass, tile.classes);
    tile.missing = find_nan(tile, tile.classes) | (peak == -infinity);
    tile.valid = abs(peak) < infinity;
    softmax(tile, peak);
}

// sigmoid(x) and sigmoid(-x), each with all its digits.
template <class P>
struct Sigmoids {
    P above, below;

    ORDMAP_INLINE explicit Sigmoids(const P& x) {
        const P odds = exp_nonpositive(0 - abs(x));
        const P large = 1 / (1 + odds), small = odds * large;
        above = select(x > 0, large, small);
        below = select(x > 0, small, large);
    }
};

template <class P>
P log_sigmoid(const P& x) {
    return minimum(x, P(0)) - log_normal(1 + exp_nonpositive(0 - abs(x)));
}

// sigmoid(a) - sigmoid(b) = sigmoid(a) sigmoid(-b) (1 - exp(b - a)), in which nothing cancels.
template <class P>
P coral_log_label_mass(const Tile<P>& tile) {
    P a = infinity, b = -infinity;
    for (Index j = 0; j < tile.classes - 1; ++j) {
        a = select(tile.label == j + 1, tile.mass[j], a);
        b = select(tile.label == j, tile.mass[j], b);
    }
    const P log_mass = log_sigmoid(a) + log_sigmoid(0 - b) + log(0 - expm1_nonpositive(b - a));
    return select(a > b, log_mass, P(-infinity));
}

template <class P>
void coral(Tile<P>& tile) {
    P* const x = tile.mass;
    const Index last = tile.classes - 1;
    tile.missing = find_nan(tile, last);
    if (tile.plan.wants_log_mass) tile.log_label_mass = coral_log_label_mass(tile);
    Masses<P> masses(tile);
    P above = 1, below = 0;
    for (Index j = 0; j < last; ++j) {
        tile.fetch_ahead(j);
        const Sigmoids<P> next(x[j]);
        // Subtracting in the tail that is small keeps the digits of a small probability.
        masses.set(j, select(x[j] > 0, next.below - below, above - next.above));
        above = next.above, below = next.below;
    }
    masses.set(last, above);
    check_differences(masses, tile);
}

// The label passes every threshold below it, and stops at its own.
template <class P>
P corn_log_label_mass(const Tile<P>& tile) {
    P sum = 0;
    for (Index j = 0; j < tile.classes - 1; ++j) {
        const P step = log_sigmoid(select(j < tile.label, tile.mass[j], 0 - tile.mass[j]));
        sum += select(j <= tile.label, step, P(0));
    }
    return sum;
}

template <class P>
void corn(Tile<P>& tile) {
    P* const x = tile.mass;
    const Index last = tile.classes - 1;
    tile.missing = find_nan(tile, last);
    if (tile.plan.wants_log_mass) tile.log_label_mass = corn_log_label_mass(tile);
    Masses<P> masses(tile);
    P reached = 1;
    for (Index j = 0; j < last; ++j) {
        tile.fetch_ahead(j);
        const Sigmoids<P> step(x[j]);
        masses.set(j, reached * step.below);
        reached *= step.above;
    }
    masses.set(last, reached);
    masses.finish(tile);
    tile.valid = ~tile.missing;
}

}  // namespace ordmap::ORDMAP_ISA::kinds
