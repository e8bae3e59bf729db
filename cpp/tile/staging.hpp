// Input that the loaders cannot read, 16-bit floats and rows in short runs, is first copied a tile
// at a time into cache.
#pragma once

#include "../simd/half.hpp"
#include "../simd/transpose.hpp"
#include "lookahead.hpp"

namespace ordmap::ORDMAP_ISA {

// Copies `count` neighbours from each of `lines` places, in the widest vectors that fit. The last
// overlaps the one before.
template <class Stored, class S, int Lanes = lanes_of<Vector<S>>>
ORDMAP_INLINE void copy_lines(const char* from, Index count, S* to, Index lines = 1,
                              Index stride = 0, Index pitch = 0) {
    if constexpr (Lanes > 1)
        if (count < Lanes)
            return copy_lines<Stored, S, Lanes / 2>(from, count, to, lines, stride, pitch);
    const auto copy = [=](Index i) {
#pragma GCC unroll 2
        for (Index line = 0; line < lines; ++line)
            write(to + line * pitch + i,
                  read_numbers<Stored, Lanes>(from + line * stride + i * Index(sizeof(Stored))));
    };
#pragma GCC unroll 4
    for (Index i = 0; i < count - Lanes; i += Lanes) copy(i);
    copy(count - Lanes);
}

// Copies rows of one run. `to` is laid out by rows if the source is, else by columns `pitch` apart.
template <class Stored, class S>
[[gnu::noinline]] void copy_rows(const Source& source, Index width, Index offset, Index row,
                                 Index rows, Index pitch, S* to) {
    constexpr Index size = sizeof(Stored);
    const Index stride = source.row_stride;
    const char* const from = source.columns ? nullptr : source.data + offset + row * stride;
    if (lies_by_rows(source))
        return stride == width * size ? copy_lines<Stored>(from, rows * width, to)
                                      : copy_lines<Stored>(from, width, to, rows, stride, width);
    if (source.run_length && stride == size)
        return copy_lines<Stored>(from, rows, to, width, source.column_stride, pitch);
    for (Index c = 0; c < width; ++c, to += pitch) {
        const Column column = column_of(source, c);
        const char* const own = column.data + offset + row * column.stride;
        if (column.stride != size) {
            copy_lines<Stored, S, 1>(own, 1, to, rows, column.stride, 1);
            continue;
        }
        for (Index byte = 0; byte < rows * size; byte += cache_line) prefetch(own, 512 + byte);
        copy_lines<Stored>(own, rows, to);
    }
}

// Describes the copy, whose first row is row 0. Its memory has room for a piece past the end.
template <class S>
ORDMAP_INLINE Source staged(const Source& source, Index width, Index pitch, const S* copy) {
    constexpr Index size = sizeof(S);
    const bool by_rows = lies_by_rows(source);
    return {pitch + long_piece<S>,
            size,
            reinterpret_cast<const char*>(copy),
            by_rows ? width * size : size,
            by_rows ? size : pitch * size,
            nullptr};
}

// Returns false, without a copy, for rows that the loaders can read after all: `first` then counts
// in entries from the start of each column.
template <class S>
ORDMAP_INLINE bool stage(const Source& source, Index width, Index& first, Index rows, Index pitch,
                         S* to) {
    constexpr Index size = sizeof(S), far = 8192;
    const Index length = source.run_length, row_bytes = width * source.item_size;
    Index offset = 0, row = first;
    if (length) {
        offset = (first + source.skipped) / length * source.run_stride;
        row = (first + source.skipped) % length;
    }
    // Later rows are asked for in the order of their addresses, a whole run ahead.
    if (length || lies_by_rows(source)) {
        const Index ahead =
            offset + source.run_stride + row * (length ? row_bytes : source.row_stride);
        for (Index byte = 0; byte < rows * row_bytes; byte += cache_line)
            if (source.run_stride > far) prefetch<2>(source.data, ahead + byte);
            else prefetch(source.data, ahead + far + byte);
    }
    const bool by_rows = lies_by_rows(source);
    if (!by_rows && source.item_size == size && source.row_stride == size && offset % size == 0 &&
        row + rows <= length) {
        first = offset / size + row;
        return false;
    }
    auto copy = copy_rows<S, S>;
    if constexpr (size == 4)
        if (source.item_size == 2)
            copy = source.is_bfloat16 ? copy_rows<BFloat16, S> : copy_rows<Float16, S>;
    for (Index done = 0, count; done < rows; done += count, row = 0, offset += source.run_stride) {
        count = length && length - row < rows - done ? length - row : rows - done;
        copy(source, width, offset, row, count, pitch, to + done * (by_rows ? width : 1));
    }
    first = 0;
    return true;
}

}  // namespace ordmap::ORDMAP_ISA
