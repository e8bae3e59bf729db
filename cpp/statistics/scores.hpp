// Scores of a row's distribution.
#pragma once

#include "../simd/exp_log.hpp"
#include "../tile/tile.hpp"

namespace ordmap::ORDMAP_ISA {

template <class P>
void label(const Tile<P>& tile, const Step&, P* out) {
    *out = tile.label;
}

// The sum over thresholds of w_j (F_j - 1{y <= j})^2.
template <class P>
void crps(const Tile<P>& tile, const Step& step, P* out) {
    const double* const weights = step.parameters;
    const P total = tile.total;
    RunningSum<P> masses;
    P sum = 0;
    for (Index j = 0; j < tile.classes - 1; ++j) {
        tile.fetch_ahead(j);
        masses.add(j, tile.mass[j]);
        const P cumulative = masses.value();
        const P error = select(tile.label <= j, cumulative - total, cumulative);
        sum = fma(error * weights[j], error, sum);
    }
    *out = sum / (total * total);
}

// The sum over classes of (p_j - 1{y = j})^2.
template <class P>
void brier(const Tile<P>& tile, const Step&, P* out) {
    const P total = tile.total;
    P sum = 0;
    for (Index j = 0; j < tile.classes; ++j) {
        tile.fetch_ahead(j);
        const P error = select(tile.label == j, tile.mass[j] - total, tile.mass[j]);
        sum = fma(error, error, sum);
    }
    *out = sum / (total * total);
}

template <class P>
void log_loss(const Tile<P>& tile, const Step& step, P* out) {
    const auto unknown = tile.log_label_mass != tile.log_label_mass;
    P loss = 0;
    if (any(~unknown)) loss = log_normal(tile.total) - tile.log_label_mass;
    if (any(unknown)) {
        // Raised so far, the least mass is a normal share of any total.
        constexpr int shift = is_single<P> ? 60 : 90;
        const P share = tile.at_label(tile.mass) * (is_single<P> ? 0x1p60 : 0x1p90) / tile.total;
        loss = select(unknown, select(share > 0, 0 - log_normal(share, shift), P(infinity)), loss);
    }
    *out = minimum(maximum(loss, P(0)), P(step.parameters[0]));
}

template <class P>
void entropy(const Tile<P>& tile, const Step& step, P* out) {
    const P scale = 1 / tile.total;
    P sum = 0;
    for (Index j = 0; j < tile.classes; ++j) {
        tile.fetch_ahead(j);
        const P p = tile.mass[j] * scale;
        sum = fma(p, log_normal(maximum(p, P(FloatFormat<P>::smallest_normal))), sum);
    }
    *out = maximum(0 - sum, P(0)) * step.parameters[0];
}

}  // namespace ordmap::ORDMAP_ISA
