// How many rows a tile has. A row gets the same arithmetic in every pack.
#pragma once

#include "../simd/transpose.hpp"
#include "tile.hpp"

namespace ordmap::ORDMAP_ISA {

template <class T, int Lines>
using PackOfLines = Pack<T, lanes_of<Vector<T>>, Lines * cache_line / vector_bytes>;

// The usual one has enough registers to hide the latency of a running sum.
template <class T>
using FullPack = PackOfLines<T, vector_bytes == 16 ? 1 : 2>;
constexpr Index most_classes_in_full_packs = 8192;  // bounds the workspace

// Short rows have little work to spread the cost of a tile's calls over. Only AVX-512 has the
// registers for more of them, and only float64 gains.
template <class T>
using BroadPack =
    std::conditional_t<vector_bytes == 64 && sizeof(T) == 8, PackOfLines<T, 4>, FullPack<T>>;
constexpr Index most_classes_in_broad_packs = 16;

// For long rows, for too few to fill a full pack, and for unrolled ones, which stay in registers.
template <class T>
using LeanPack = PackOfLines<T, 1>;

// Unrolled rows move together, and are computed a lean pack at a time.
template <class T>
using LongPack = PackOfLines<T, longest_tile * sizeof(T) / cache_line>;

// For a row or two, and for the longest scales.
template <class T>
using SlimPack = Pack<T, short_piece<T>, 1>;

// Where memory sets the pace, prefetched input must fit the first cache beside the tile. Other
// statistics lose more by a lean pack than the quantile does, and so change later.
inline bool crowds_the_cache(const Sweep& sweep) {
    const Index most = !is_named(sweep.plan.steps[0].statistic, "quantile") ? 110
                       : lies_by_rows(sweep.source)                         ? 75
                                                                            : 40;
    return sweep.plan.waits_for_memory && sweep.plan.classes > most;
}

inline std::size_t largest_pack_bytes(Index classes) {
    if (classes > most_classes_in_full_packs) return sizeof(SlimPack<double>);
    if (classes > most_classes_in_broad_packs) return sizeof(FullPack<double>);
    return sizeof(LongPack<double>);
}

}  // namespace ordmap::ORDMAP_ISA
