// Adds a tile's results to a table, in row order and in float64.
#pragma once

#include "../simd/exp_log.hpp"
#include "../simd/transpose.hpp"

namespace ordmap::ORDMAP_ISA {

// The rows to add. One that is left out has results of 0.
template <class P>
struct Addends {
    const P* results;
    const Wide<P>* weight;       // or null
    const std::int32_t* groups;  // or null
    Index first_mark;
    bool all_count;  // every row is kept, and has the weight 1

    ORDMAP_INLINE Wide<P> of(const Term& term) const {
        Wide<P> product = widen(results[term.result]);
        if (term.other >= 0) product *= widen(results[term.other]);
        if (weight)
            for (int i = 0; i < term.power; ++i) product *= *weight;
        return product;
    }

    // The same without a copy, where the term is a result as it stands. Any other goes to `room`.
    ORDMAP_INLINE const Wide<P>& of(const Term& term, Wide<P>& room) const {
        if constexpr (std::is_same_v<P, Wide<P>>)
            if (term.other < 0 && !weight) return results[term.result];
        return room = of(term);
    }
};

template <class P>
ORDMAP_INLINE Pack<typename P::Scalar, P::lanes, 1> folded(const P& x) {
    Pack<typename P::Scalar, P::lanes, 1> sum;
    sum.v[0] = x.v[0];
    for (int i = 1; i < P::vectors; ++i) sum.v[0] += x.v[i];
    return sum;
}

// Where all rows meet in one cell, each lane keeps a sum of its own until the end.
template <class P>
using LaneSums = Pack<double, Wide<P>::lanes, 1>;

template <class P>
[[gnu::noinline]] void add_to_lanes(const Tally& tally, const Addends<P> rows, LaneSums<P>* sums) {
    const Term* const terms = tally.terms;
    for (Index t = 0, count = tally.term_count; t < count; ++t) {
        const Term term = terms[t];
        if (!rows.weight && term.other < 0)
            sums[t] += folded(widen(folded(rows.results[term.result])));
        else sums[t] += folded(rows.of(term));
    }
}

// Each row's cell within its group, and how many a group has. A result goes to the bin that ends
// at or above it.
template <class P>
ORDMAP_INLINE Index find_cells(const Tally& tally, const P* results, std::int32_t* cells) {
    P cell = 0;
    Index count = 1;
    for (Index a = 0; a < tally.axis_count; ++a) {
        const Axis axis = tally.axes[a];
        P bin = results[axis.result];
        if (axis.scale != 1) {
            const P place = minimum(bin * axis.scale, P(axis.size - 1));
            bin = (place + FloatFormat<P>::rounder) - FloatFormat<P>::rounder;
            bin += indicator<P>(bin < place);
        }
        cell = fma(cell, P(axis.size), bin);
        count *= axis.size;
    }
    for (int row = 0; row < P::rows; ++row) cells[row] = std::int32_t(cell[row]);
    return count;
}

// Adds a few neighbouring terms to each row's cell at once.
template <int Size, class W>
ORDMAP_INLINE void add_pieces(const W* (&terms)[Size], const std::int64_t* places, double* sums) {
    using Piece = Vector<double, Size>;
    for (int i = 0; i < W::vectors; ++i) {
        Vector<double> columns[Size];
        for (int k = 0; k < Size; ++k) columns[k] = terms[k]->v[i];
        Piece pieces[W::lanes];
        write_transposed(reinterpret_cast<char*>(pieces), sizeof(Piece), columns);
        for (int lane = 0; lane < W::lanes; ++lane) {
            double* const to = sums + places[i * W::lanes + lane];
            write(to, read<Piece>(to) + pieces[lane]);
        }
    }
}

// Counting the rows in each of a few cells takes less than adding each row to its own.
constexpr Index most_counted_cells = vector_bytes == 64 ? 64 : 0;

ORDMAP_INLINE void count_cells(const std::int32_t* cells, Index size, double* sums) {
    Vector<std::int8_t, longest_tile> bytes;
    for (int row = 0; row < longest_tile; ++row) bytes[row] = std::int8_t(cells[row]);
    std::int32_t counts[longest_tile];
    for (Index cell = 0; cell < size; ++cell)
        counts[cell] = native::count_of(std::int8_t(cell), bytes);
    for (Index cell = 0; cell < size; ++cell) sums[cell] += counts[cell];
}

// The tile starts at row `first`, and its rows `begin` to `end` have not been added before.
template <class P>
[[gnu::noinline]] void add(const Tally& tally, const Table& table, const Addends<P> rows,
                           Index first, Index begin, Index end) {
    using W = Wide<P>;
    const Index count = tally.term_count;
    double* const sums = table.sums;
    std::int32_t cells[P::rows];
    const Index size = find_cells(tally, rows.results, cells);
    const bool ones =
        rows.all_count && count == 1 && tally.terms[0].result == rows.first_mark + kept_mark;
    if (ones && sums && !rows.groups && size <= most_counted_cells && P::rows == longest_tile)
        return count_cells(cells, size, sums);
    std::int64_t places[P::rows];
    if (rows.groups)
        for (int row = 0; row < P::rows; ++row) places[row] = rows.groups[row] * size + cells[row];
    else
        for (int row = 0; row < P::rows; ++row) places[row] = cells[row];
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
        constexpr int piece = long_piece<double>;
        for (; t + piece <= count; t += piece) {
            W room[piece];
            const W* terms[piece];
            for (int k = 0; k < piece; ++k) terms[k] = &rows.of(tally.terms[t + k], room[k]);
            add_pieces(terms, places, sums + t);
        }
    }
    for (; t < count; ++t) {
        W room;
        const W& term = rows.of(tally.terms[t], room);
#pragma GCC unroll 8
        for (int row = 0; row < P::rows; ++row) sums[places[row] + t] += term[row];
    }
}

}  // namespace ordmap::ORDMAP_ISA
