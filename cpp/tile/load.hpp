// From the caller's memory, in any layout, into a tile.
#pragma once

#include "../simd/transpose.hpp"
#include "staging.hpp"
#include "tile.hpp"

namespace ordmap::ORDMAP_ISA {

// Takes the input a column at a time, and adds it up while it is in registers.
template <class P>
struct Loader {
    const std::int32_t* const slots;
    P* const mass;
    const Lookahead<P> ahead;
    RunningSum<P> total;
    Mask<P> signs = 0;

    ORDMAP_INLINE explicit Loader(const Tile<P>& tile)
        : slots(tile.plan.slots), mass(tile.mass), ahead(tile.ahead) {}

    ORDMAP_INLINE void take(Index c, const P& column) {
        ahead.ask(0, c);
        mass[slots[c]] = column;
        total.add(c, column);
        signs |= signs_of(column);
    }

    ORDMAP_INLINE void finish(Tile<P>& tile) const {
        tile.total = total.value();
        tile.signs = signs;
    }
};

// The pack of the source's type with the same rows as P.
template <class S, class P>
using SourcePack = Pack<S, lanes_of<Vector<S>>, P::rows / lanes_of<Vector<S>>>;

// Reads columns c..c + Size of contiguous rows, and takes those from `begin` to `end`.
template <class S, int Size, class P>
ORDMAP_INLINE void load_piece(const char* rows, Index stride, Index c, Index begin, Index end,
                              Loader<P>& loader) {
    using Read = SourcePack<S, P>;
    Read packs[Size];
#pragma GCC unroll 8
    for (int i = 0; i < Read::vectors; ++i) {
        Vector<S> columns[Size];
        read_transposed(rows + i * Read::lanes * stride + c * Index(sizeof(S)), stride, columns);
#pragma GCC unroll 8
        for (int k = 0; k < Size; ++k) packs[k].v[i] = columns[k];
    }
#pragma GCC unroll 8
    for (int k = 0; k < Size; ++k)
        if (begin <= c + k && c + k < end) loader.take(c + k, convert<P>(packs[k]));
}

// The last piece of a row overlaps the one before, rather than pass the end.
template <class S, class P>
void load_rows(const Source& source, Index first, Tile<P>& tile) {
    constexpr int full = long_piece<S>, half = short_piece<S>;
    const Index stride = source.row_stride, width = tile.plan.width;
    const char* const rows = source.data + first * stride;
    Loader<P> loader(tile);
    Index c = 0;
    for (; c + full <= width; c += full) load_piece<S, full>(rows, stride, c, c, c + full, loader);
    if (width - c > half) load_piece<S, full>(rows, stride, c ? width - full : 0, c, width, loader);
    else if (c < width) load_piece<S, half>(rows, stride, c ? width - half : 0, c, width, loader);
    loader.finish(tile);
}

// A piece is longer than a very short row, so other rows must then lie beyond it.
template <class S>
ORDMAP_INLINE bool pieces_fit(const Source& source, Index width, Index first, Index rows) {
    constexpr Index size = sizeof(S), piece = long_piece<S>;
    return width >= piece || (source.row_stride >= size && first + rows + piece <= source.rows) ||
           (source.row_stride <= -size && first >= piece);
}

template <class S, int... I>
ORDMAP_INLINE Vector<S> read_strided(const char* from, Index stride, Indices<I...>) {
    return Vector<S>{read<S>((void(I), next_row(from, stride)))...};
}

template <class S, class P, bool Contiguous>
void load_columns(const Source source, Index first, Tile<P>& tile) {
    using Read = SourcePack<S, P>;
    const Index width = tile.plan.width;
    Loader<P> loader(tile);
    for (Index c = 0; c < width; ++c) {
        const Column column = column_of(source, c);
        const Index stride = Contiguous ? Index(sizeof(S)) : column.stride;
        Read values;
#pragma GCC unroll 8
        for (int i = 0; i < Read::vectors; ++i) {
            const char* const from = column.data + (first + i * Read::lanes) * stride;
            values.v[i] = Contiguous ? read<Vector<S>>(from)
                                     : read_strided<S>(from, stride, indices<Read::lanes>);
        }
        loader.take(c, convert<P>(values));
    }
    loader.finish(tile);
}

// Lanes without a row repeat the last.
template <class S, class V, int... I>
ORDMAP_INLINE V read_few(const char* from, Index stride, Index first, Index last, Indices<I...>) {
    return V{read<S>(from + (first + I < last ? first + I : last) * stride)...};
}

// Any number of rows.
template <class S, class P>
void load_few(const Source source, Index first, Index rows, Tile<P>& tile) {
    const Index width = tile.plan.width, last = first + rows - 1;
    Loader<P> loader(tile);
    for (Index c = 0; c < width; ++c) {
        const auto [data, stride] = column_of(source, c);
        P column = read<S>(data + first * stride);
        if (rows > 1)
            for (int i = 0; i < P::vectors; ++i)
                column.v[i] = read_few<S, typename P::V>(data, stride, first + i * P::lanes, last,
                                                         indices<P::lanes>);
        loader.take(c, column);
    }
    loader.finish(tile);
}

template <class S, class P>
ORDMAP_INLINE void load_values(const Source& given, Index first, Index rows, Tile<P>& tile) {
    Source copy;
    S* const memory = reinterpret_cast<S*>(tile.spare(0));
    const bool copies =
        needs_staging(given) && stage(given, tile.plan.width, first, rows, P::rows, memory);
    if (copies) copy = staged(given, tile.plan.width, P::rows, memory);
    const Source& source = copies ? copy : given;
    if constexpr (P::rows * sizeof(S) >= cache_line) {
        if (rows == P::rows) {
            if (lies_by_rows(source) && pieces_fit<S>(source, tile.plan.width, first, rows))
                return load_rows<S>(source, first, tile);
            if (source.row_stride == sizeof(S))
                return load_columns<S, P, true>(source, first, tile);
            return load_columns<S, P, false>(source, first, tile);
        }
    }
    load_few<S>(source, first, rows, tile);
}

}  // namespace ordmap::ORDMAP_ISA
