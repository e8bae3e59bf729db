// The classes that remain when a tail is cut off each end.
#pragma once

#include "decisions.hpp"

namespace ordmap::ORDMAP_ISA {

template <class P>
void interval(const Tile<P>& tile, const Step& step, P* out) {
    out[0] = classes_before<false>(tile, step.parameters[0]);
    out[1] = (tile.classes - 1) - classes_before<true>(tile, step.parameters[0]);
}

// Whether it holds the label, how many classes it holds, and how far outside the label is.
template <class P>
void interval_fit(const Tile<P>& tile, const Step& step, P* out) {
    P ends[2];
    interval(tile, step, ends);
    const P outside = maximum(maximum(ends[0] - tile.label, tile.label - ends[1]), P(0));
    out[0] = indicator<P>(outside == 0);
    out[1] = ends[1] - ends[0] + 1;
    out[2] = outside;
}

}  // namespace ordmap::ORDMAP_ISA
