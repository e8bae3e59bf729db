// What a check of calibration adds up.
#pragma once

#include "../tile/tile.hpp"

namespace ordmap::ORDMAP_ISA {

// P(Y <= j) at each threshold.
template <class P>
void cumulative(const Tile<P>& tile, const Step&, P* out) {
    P below = 0;
    for (Index j = 0; j < tile.classes - 1; ++j) out[j] = (below += tile.mass[j]) / tile.total;
}

// A sum of ramps in P(Y <= j). The parameters are their count, then each start, slope and rise.
template <class P>
void stretched_cumulative(const Tile<P>& tile, const Step& step, P* out) {
    cumulative(tile, step, out);
    const Index ramps = Index(step.parameters[0]);
    for (Index j = 0; j < tile.classes - 1; ++j) {
        P sum = 0;
        for (Index i = 0; i < ramps; ++i) {
            const auto* ramp = step.parameters + 1 + 3 * i;
            sum += minimum(maximum((out[j] - ramp[0]) * ramp[1], P(0)), P(ramp[2]));
        }
        out[j] = sum;
    }
}

// 1{y <= j} at each threshold.
template <class P>
void label_cumulative(const Tile<P>& tile, const Step&, P* out) {
    for (Index j = 0; j < tile.classes - 1; ++j) out[j] = indicator<P>(tile.label <= j);
}

// Each bin's share of the row, spread evenly from P(Y < y) to P(Y <= y).
template <class P>
void pit(const Tile<P>& tile, const Step& step, P* out) {
    P below = 0, before = 0;
    for (Index j = 0; j < tile.classes; ++j) below += select(j < tile.label, tile.mass[j], P(0));
    const P own = tile.at_label(tile.mass), per_mass = 1 / own;
    for (Index i = 0; i < step.outputs - 1; ++i) {
        const P past = tile.total * (double(i + 1) / double(step.outputs)) - below;
        const P reached = select(past >= own, P(1), minimum(maximum(past * per_mass, P(0)), P(1)));
        out[i] = reached - before, before = reached;
    }
    out[step.outputs - 1] = 1 - before;
}

}  // namespace ordmap::ORDMAP_ISA
