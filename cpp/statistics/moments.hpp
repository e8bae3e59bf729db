// The probabilities, and sums over them. A class's value is its parameter.
#pragma once

#include "../tile/tile.hpp"

namespace ordmap::ORDMAP_ISA {

template <class P>
void probabilities(const Tile<P>& tile, const Step&, P* out) {
    const P total = tile.total;
    for (Index j = 0; j < tile.classes; ++j) {
        tile.fetch_ahead(j);
        out[j] = tile.mass[j] / total;
    }
}

// The same with one division, where the last bit does not show.
template <class P>
void shares(const Tile<P>& tile, const Step&, P* out) {
    const P scale = 1 / tile.total;
    for (Index j = 0; j < tile.classes; ++j) out[j] = tile.mass[j] * scale;
}

template <class P>
ORDMAP_INLINE P mean_of(const Tile<P>& tile, const double* values) {
    P moment = 0;
    for (Index j = 0; j < tile.classes; ++j) {
        tile.fetch_ahead(j);
        moment = fma(tile.mass[j], P(values[j]), moment);
    }
    return moment / tile.total;
}

template <class P>
ORDMAP_INLINE P spread_around(const P& centre, const Tile<P>& tile, const double* values) {
    P spread = 0;
    for (Index j = 0; j < tile.classes; ++j) {
        const P gap = values[j] - centre;
        spread = fma(tile.mass[j] * gap, gap, spread);
    }
    return spread / tile.total;
}

template <class P>
void mean(const Tile<P>& tile, const Step& step, P* out) {
    *out = mean_of(tile, step.parameters);
}

template <class P>
void variance(const Tile<P>& tile, const Step& step, P* out) {
    *out = spread_around(mean_of(tile, step.parameters), tile, step.parameters);
}

// P(Y >= k) for each class k among the parameters. Added from the top, a small tail keeps its
// digits.
template <class P>
void exceedance(const Tile<P>& tile, const Step& step, P* out) {
    for (Index i = 0; i < step.outputs; ++i) {
        const Index least = Index(step.parameters[i]);
        P tail = 0;
        for (Index j = tile.classes - 1; j >= 0; --j) {
            tile.fetch_ahead(tile.classes - 1 - j);
            if (j >= least) tail += tile.mass[j];
        }
        out[i] = least ? minimum(tail / tile.total, P(1)) : P(1);
    }
}

}  // namespace ordmap::ORDMAP_ISA
