// Every figure that a report needs, in the order of python/ordmap_fast/_engine/summary.py.
#pragma once

#include "decisions.hpp"
#include "scores.hpp"
#include "unimodality.hpp"

namespace ordmap::ORDMAP_ISA {

template <class P>
void shape_summary(const Tile<P>& tile, P* out) {
    const auto bent = is_bent(tile);
    out[0] = quantile_at(tile, 0.5);
    mode(tile, out + 1);
    out[2] = indicator<P>(~bent);
    out[3] = deviation_where(bent, tile);
}

template <class P>
void summary(const Tile<P>& tile, P* out) {
    shape_summary(tile, out);
    out[4] = tile.label;
    out[5] = weighted_crps(tile, tile.plan.parameters + 1);
    brier(tile, out + 6);
    log_loss(tile, out + 7);
}

}  // namespace ordmap::ORDMAP_ISA
