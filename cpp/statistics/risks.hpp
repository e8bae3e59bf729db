// The probabilities, and the expected loss of deciding each class.
#pragma once

#include "../simd/exp_log.hpp"
#include "../tile/tile.hpp"

namespace ordmap::ORDMAP_ISA {

template <class P>
void probabilities(const Tile<P>& tile, P* out) {
    const P total = tile.total;
    for (Index j = 0; j < tile.classes; ++j) {
        tile.fetch_ahead(j);
        out[j] = tile.mass[j] / total;
    }
}

// The risks from decision `first` on. Count of them share each load of a probability.
template <int Count, class P>
ORDMAP_INLINE void risks_from(Index first, const P* p, Index classes, const double* loss, P* out) {
    for (; first + Count <= classes; first += Count) {
        P sums[Count];
        for (P& sum : sums) sum = 0;
        for (Index j = 0; j < classes; ++j)
#pragma GCC unroll 16
            for (int k = 0; k < Count; ++k)
                sums[k] = fma(p[j], P(loss[j * classes + first + k]), sums[k]);
        for (int k = 0; k < Count; ++k) out[first + k] = sums[k];
    }
    if constexpr (Count > 1) risks_from<Count / 2>(first, p, classes, loss, out);
}

template <class P>
void risk(const Tile<P>& tile, P* out) {
    constexpr int spare_registers = vector_bytes == 64 ? 16 : 8;
    P* const p = tile.spare(1);
    probabilities(tile, p);
    risks_from<spare_registers / P::vectors>(0, p, tile.classes, tile.plan.parameters, out);
}

template <class P>
void zero_one_risk(const Tile<P>& tile, P* out) {
    probabilities(tile, out);
    for (Index k = 0; k < tile.classes; ++k) out[k] = 1 - out[k];
}

// A step away from the mass on one side adds all of that mass to the loss.
template <class P>
void absolute_risk(const Tile<P>& tile, P* out) {
    const P scale = 1 / tile.total;
    P passed = 0, loss = 0;
    for (Index k = 0; k < tile.classes; ++k) {
        tile.fetch_ahead(k);
        out[k] = loss;
        loss += passed += tile.mass[k];
    }
    passed = loss = 0;
    for (Index k = tile.classes - 1; k >= 0; --k) {
        out[k] = (out[k] + loss) * scale;
        loss += passed += tile.mass[k];
    }
}

template <class P>
ORDMAP_INLINE P mean_class(const Tile<P>& tile) {
    P moment = 0;
    for (Index j = 0; j < tile.classes; ++j) {
        tile.fetch_ahead(j);
        moment += tile.mass[j] * j;
    }
    return moment / tile.total;
}

template <class P>
void squared_risk(const Tile<P>& tile, P* out) {
    const P mean = mean_class(tile);
    P spread = 0;
    for (Index k = 0; k < tile.classes; ++k) {
        out[k] = (k - mean) * (k - mean);
        spread = fma(tile.mass[k], out[k], spread);
    }
    const P variance = spread / tile.total;
    for (Index k = 0; k < tile.classes; ++k) out[k] += variance;
}

}  // namespace ordmap::ORDMAP_ISA
