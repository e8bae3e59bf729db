// Adds a tile's results to a table, in row order and in float64.
#pragma once

#include "../simd/pack.hpp"
#include "../simd/transpose.hpp"

namespace ordmap::ORDMAP_ISA {

// The rows to add. One that is left out has results of 0.
template <class P>
struct Addends {
    const P* results;
    const Wide<P>* weight;       // or null
    const std::int32_t* groups;  // or null

    ORDMAP_INLINE Wide<P> of(const Term& term) const {
        Wide<P> product = widen(results[term.result]);
        if (term.other >= 0) product *= widen(results[term.other]);
        if (weight)
            for (int i = 0; i < term.power; ++i) product *= *weight;
        return product;
    }
};

template <class W>
ORDMAP_INLINE double sum_of_rows(const W& x) {
    auto merged = x.v[0];
    for (int i = 1; i < W::vectors; ++i) merged += x.v[i];
    return sum_of_lanes(merged);
}

// Each row's cell, counted through all groups. A result goes to the bin that ends at or above it.
template <class P>
ORDMAP_INLINE void find_cells(const Tally& tally, const Addends<P>& rows, std::int64_t* cells) {
    std::int32_t within[P::rows] = {};
    Index count = 1;
    for (Index a = 0; a < tally.axis_count; ++a) {
        const Axis axis = tally.axes[a];
        const P place =
            minimum(maximum(rows.results[axis.result] * axis.scale, P(0)), P(axis.size - 1));
        for (int row = 0; row < P::rows; ++row) {
            const auto bin = std::int32_t(place[row]);
            within[row] = within[row] * std::int32_t(axis.size) + bin +
                          (typename P::Scalar(bin) < place[row]);
        }
        count *= axis.size;
    }
    if (rows.groups)
        for (int row = 0; row < P::rows; ++row) cells[row] = rows.groups[row] * count + within[row];
    else
        for (int row = 0; row < P::rows; ++row) cells[row] = within[row];
}

// Adds a few neighbouring terms to each row's cell at once.
template <int Size, class W>
ORDMAP_INLINE void add_pieces(const W (&terms)[Size], const std::int64_t* places, double* sums) {
    using Piece = Vector<double, Size>;
    for (int i = 0; i < W::vectors; ++i) {
        Vector<double> columns[Size];
        for (int k = 0; k < Size; ++k) columns[k] = terms[k].v[i];
        Piece pieces[W::lanes];
        write_transposed(reinterpret_cast<char*>(pieces), sizeof(Piece), columns);
        for (int lane = 0; lane < W::lanes; ++lane) {
            double* const to = sums + places[i * W::lanes + lane];
            write(to, read<Piece>(to) + pieces[lane]);
        }
    }
}

// The tile starts at row `first`, and its rows `begin` to `end` have not been added before.
template <class P>
[[gnu::noinline]] void add(const Tally& tally, const Table& table, const Addends<P>& rows,
                           Index first, Index begin, Index end) {
    using W = Wide<P>;
    const Index count = tally.term_count;
    double* const sums = table.sums;
    if (sums && !rows.groups && !tally.axis_count) {
        for (Index t = 0; t < count; ++t) sums[t] += sum_of_rows(rows.of(tally.terms[t]));
        return;
    }
    std::int64_t places[P::rows];
    find_cells(tally, rows, places);
    if (!sums) {
        const P& weighed = rows.results[tally.terms[0].result];
        for (Index row = begin; row < end; ++row)
            table.list[first + row] = weighed[row] > 0 ? places[row] : -1;
        return;
    }
    if (count > 1)
        for (std::int64_t& place : places) place *= count;
    Index t = 0;
    if constexpr (sizeof(typename W::V) == vector_bytes) {
        constexpr int size = long_piece<double>;
        for (; t + size <= count; t += size) {
            W terms[size];
            for (int k = 0; k < size; ++k) terms[k] = rows.of(tally.terms[t + k]);
            add_pieces(terms, places, sums + t);
        }
    }
    for (; t < count; ++t) {
        const W term = rows.of(tally.terms[t]);
#pragma GCC unroll 8
        for (int row = 0; row < P::rows; ++row) sums[places[row] + t] += term[row];
    }
}

}  // namespace ordmap::ORDMAP_ISA
