// The expected loss of deciding each class.
#pragma once

#include "../simd/exp_log.hpp"
#include "moments.hpp"

namespace ordmap::ORDMAP_ISA {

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
void risk(const Tile<P>& tile, const Step& step, P* out) {
    constexpr int spare_registers = vector_bytes == 64 ? 16 : 8;
    P* const p = tile.spare(1);
    probabilities(tile, step, p);
    risks_from<spare_registers / P::vectors>(0, p, tile.classes, step.parameters, out);
}

template <class P>
void zero_one_risk(const Tile<P>& tile, const Step& step, P* out) {
    probabilities(tile, step, out);
    for (Index k = 0; k < tile.classes; ++k) out[k] = 1 - out[k];
}

// A step away from the mass on one side adds all of that mass to the loss.
template <class P>
void absolute_risk(const Tile<P>& tile, const Step& step, P* out) {
    const double* const values = step.parameters;
    const Index last = tile.classes - 1;
    const P scale = 1 / tile.total;
    P passed = 0, loss = out[0] = 0;
    for (Index k = 1; k <= last; ++k) {
        tile.fetch_ahead(k);
        out[k] = loss = fma(passed += tile.mass[k - 1], P(values[k] - values[k - 1]), loss);
    }
    passed = loss = 0;
    out[last] *= scale;
    for (Index k = last - 1; k >= 0; --k) {
        loss = fma(passed += tile.mass[k + 1], P(values[k + 1] - values[k]), loss);
        out[k] = (out[k] + loss) * scale;
    }
}

template <class P>
void squared_risk(const Tile<P>& tile, const Step& step, P* out) {
    const double* const values = step.parameters;
    const P centre = mean_of(tile, values), spread = spread_around(centre, tile, values);
    for (Index k = 0; k < tile.classes; ++k)
        out[k] = fma(values[k] - centre, values[k] - centre, spread);
}

}  // namespace ordmap::ORDMAP_ISA
