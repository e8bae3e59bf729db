// A calibration's map from masses to masses: the softmax of a weighted sum of features.
// python/ordmap_fast/_backends/numpy/calibration.py defines them.
#pragma once

#include "logit_kinds.hpp"

namespace ordmap::ORDMAP_ISA {

template <class P>
void calibrate(Tile<P>& tile, const double* map) {
    constexpr int digits = 14;
    const double floor = map[0], *const weights = map + 1, *const offsets = map + 6;
    const Index classes = tile.classes;
    P* const p = tile.mass;
    P* const at_least = tile.spare(0);
    const P scale = 1 / tile.total;
    P tail = 0, mean = 0;
    for (Index k = classes - 1; k >= 0; --k) {
        at_least[k] = tail += p[k] *= scale;
        mean = fma(p[k], P(k), mean);
    }
    // The softmax does not feel what all classes share, so the CRPS is that less class 0's.
    const P log_of_all = floor < 1e-5 ? P(floor - floor * floor / 2) : log_normal(P(1 + floor));
    P at_most = 0, crps = 0;
    for (Index k = 0; k < classes; ++k) {
        at_most += p[k];
        const P log_p = log_normal<digits>(p[k] + floor);
        P logit = fma(log_p, P(weights[0]), fma(crps, P(-weights[2]), P(offsets[k])));
        if (weights[1] != 0) logit = fma(log_normal<digits>(p[k] + 0.01), P(weights[1]), logit);
        if (weights[3] != 0) {
            // At an end of the scale, one tail is the class and the other is everything.
            const P tails = k == 0 || k == classes - 1
                                ? log_p + log_of_all
                                : log_normal<digits>((at_most + floor) * (at_least[k] + floor));
            logit = fma(tails, P(weights[3]), logit);
        }
        p[k] = fma((k - mean) * (k - mean), P(-weights[4] / double(classes - 1)), logit);
        crps += at_most + at_most - 1;
    }
    kinds::softmax(tile, kinds::highest(p, classes));
}

}  // namespace ordmap::ORDMAP_ISA
