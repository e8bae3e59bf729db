// The nearest unimodal distribution (Yamasaki, 2025).
//
// Split s fits the first s classes rising and the rest falling. An isotonic fit keeps totals and
// signs, so the best split's fit is already a distribution. A peak at class m belongs to splits m
// and m + 1, so the odd splits are enough.
#pragma once

#include "../tile/tile.hpp"
#include "isotonic.hpp"
#include "moments.hpp"

namespace ordmap::ORDMAP_ISA {

// Whether a row falls and later rises, by more than `raise` adds to a mass.
template <class P, class Raise>
ORDMAP_INLINE Mask<P> is_bent(const Tile<P>& tile, Raise raise) {
    P peak = 0, valley = infinity, bent = 0;
    for (Index j = 0; j < tile.classes; ++j) {
        tile.fetch_ahead(j);
        const P mass = tile.mass[j], raised = raise(mass);
        bent = select(mass > valley, P(1), bent);
        valley = select(raised < peak, minimum(raised, valley), valley);
        peak = maximum(mass, peak);
    }
    return bent > 0;
}

// Adding a slack of 0 would flush a tiny mass.
template <class P>
ORDMAP_INLINE Mask<P> is_bent(const Tile<P>& tile) {
    const double slack = tile.plan.slack;
    if (slack == 0) return is_bent(tile, [](const P& mass) { return mass; });
    return is_bent(tile, [=](const P& mass) { return mass + slack; });
}

template <class P>
struct Splits {
    P* rise;   // rise[j] ends the rising fit of classes 0..j
    P* fall;   // fall[j] starts the falling fit of classes j..
    P* error;  // error[s] is the squared distance of split s
};

#ifdef ORDMAP_CUDA
// NVRTC 13.0 turns a function's static table into zeros. Unrolled, the divisions are constants.
#define ORDMAP_RECIPROCAL(n) (1.0 / (n))
#define ORDMAP_UNROLLED _Pragma("unroll")
#else
#define ORDMAP_RECIPROCAL(n) reciprocal.of[n]
#define ORDMAP_UNROLLED
#endif

constexpr Index most_classes_by_means = 128;

struct Reciprocals {
    double of[most_classes_by_means + 1] = {};
    constexpr Reciprocals() {
        for (int n = 1; n <= most_classes_by_means; ++n) of[n] = 1.0 / n;
    }
};

// Quadratic, but with nothing but vector arithmetic. A fit ends on the largest mean of a suffix,
// and each earlier value is the lowest such end from there on.
template <class P>
ORDMAP_INLINE void splits_by_means(const Tile<P>& tile, const Splits<P>& splits) {
#ifndef ORDMAP_CUDA
    static constexpr Reciprocals reciprocal;
#endif
    const P* const mass = tile.mass;
    const Index classes = tile.classes;
    const auto [rise, fall, errors] = splits;
    ORDMAP_UNROLLED
    for (Index i = classes - 1; i >= 0; --i) {
        P sum = rise[i] = mass[i], start = sum;
        for (Index j = i + 1; j < classes; ++j) {
            sum += mass[j];
            const P mean = sum * ORDMAP_RECIPROCAL(j - i + 1);
            rise[j] = maximum(rise[j], mean);
            start = maximum(start, mean);
        }
        fall[i] = start;
    }
    ORDMAP_UNROLLED
    for (Index s = 1; s <= classes; s += 2) {
        P error = 0, fit = infinity;
        for (Index j = s - 1; j >= 0; --j) {
            fit = minimum(fit, rise[j]);
            error = fma(mass[j] - fit, mass[j] - fit, error);
        }
        fit = infinity;
        for (Index j = s; j < classes; ++j) {
            fit = minimum(fit, fall[j]);
            error = fma(mass[j] - fit, mass[j] - fit, error);
        }
        errors[s] = error;
    }
}

// Linear. `rise` and `fall` are filled only on request.
template <class P>
ORDMAP_INLINE void splits_by_pooling(const Tile<P>& tile, const Splits<P>& splits,
                                     bool with_levels) {
    const Index classes = tile.classes;
    const Prefixes<P> up{tile.spare(3), tile.spare(4), splits.error};
    up.pool(tile.mass, classes);
    if (with_levels)
        for (Index j = 0; j < classes; ++j) splits.rise[j] = up.level(j + 1);

    P* const reversed = splits.fall;
    for (Index j = 0; j < classes; ++j) reversed[j] = tile.mass[classes - 1 - j];
    const Prefixes<P> down{up.sums, up.sizes, tile.spare(5)};
    down.pool(reversed, classes);
    if (with_levels)
        for (Index j = 0; j < classes; ++j) splits.fall[j] = down.level(classes - j);
    for (Index s = 1; s <= classes; s += 2) splits.error[s] += down.errors[classes - s];
}

template <class P>
ORDMAP_INLINE Splits<P> fit_splits(const Tile<P>& tile, bool with_levels) {
#ifndef ORDMAP_CUDA
    // Where the two forms were measured to cost the same.
    constexpr Index crossover = 48 + 5 * lanes_of<Vector<typename P::Scalar>>;
#else
    constexpr Index crossover = 16;  // as long as the arrays fit a thread's registers
#endif
    static_assert(crossover <= most_classes_by_means);
    const Splits<P> splits{tile.spare(0), tile.spare(1), tile.spare(2)};
    if (tile.classes <= crossover) splits_by_means(tile, splits);
    else splits_by_pooling(tile, splits, with_levels);
    return splits;
}

template <class P>
ORDMAP_INLINE P least_distance(const Splits<P>& splits, Index classes) {
    P least = infinity;
    for (Index s = 1; s <= classes; s += 2) least = minimum(splits.error[s], least);
    return sqrt(least);
}

template <class P>
void is_unimodal(const Tile<P>& tile, const Step&, P* out) {
    *out = indicator<P>(~is_bent(tile));
}

template <class P>
void unimodality_deviation(const Tile<P>& tile, const Step&, P* out) {
    const auto bent = is_bent(tile);
    *out = 0;
    if (any(bent))
        *out =
            select(bent, least_distance(fit_splits(tile, false), tile.classes) / tile.total, P(0));
}

template <class P>
void project_unimodal(const Tile<P>& tile, const Step& step, P* out) {
    const Index classes = tile.classes;
    const auto bent = is_bent(tile);
    if (!any(bent)) return probabilities(tile, step, out);

    const Splits<P> splits = fit_splits(tile, true);
    const P near = least_distance(splits, classes) + tile.total * split_tie;
    P split = 1;
    for (Index s = (classes - 1) | 1; s > 0; s -= 2)
        split = select(splits.error[s] <= near * near, P(s), split);

    P fit = infinity;
    for (Index j = classes - 1; j >= 0; --j)
        out[j] = fit = select(j < split, minimum(fit, splits.rise[j]), fit);
    fit = infinity;
    for (Index j = 0; j < classes; ++j) {
        fit = select(j < split, fit, minimum(fit, splits.fall[j]));
        out[j] = select(bent, minimum(out[j], fit), tile.mass[j]) / tile.total;
    }
}

}  // namespace ordmap::ORDMAP_ISA
