// Input that the loaders cannot read, 16-bit floats and rows in short runs, is first copied a tile
// at a time into cache.
#pragma once

#include "../simd/half.hpp"
#include "../simd/transpose.hpp"
#include "lookahead.hpp"

namespace ordmap::ORDMAP_ISA {

// Copies neighbours in the widest vectors that fit. The last overlaps the one before.
template <class Stored, class S, int Lanes = lanes_of<Vector<S>>>
ORDMAP_INLINE void copy_neighbours(const char* from, Index count, S* to, Index lead) {
    constexpr Index size = sizeof(Stored);
    if constexpr (Lanes > 1)
        if (count < Lanes) return copy_neighbours<Stored, S, Lanes / 2>(from, count, to, lead);
    for (Index i = 0; i < count - Lanes; i += Lanes) {
        prefetch(from, i * size + lead);
        write(to + i, read_numbers<Stored, Lanes>(from + i * size));
    }
    prefetch(from, (count - 1) * size + lead);
    write(to + count - Lanes, read_numbers<Stored, Lanes>(from + (count - Lanes) * size));
}

// `to` is laid out by rows if the source is, else by columns `pitch` apart.
template <class Stored, class S>
[[gnu::noinline]] void stage_as(const Source source, Index width, Index first, Index rows,
                                Index pitch, S* to) {
    constexpr Index size = sizeof(Stored), far = 8192;
    const bool by_rows = lies_by_rows(source);
    Index run = 0, row = first, length = rows, lead = by_rows ? far : far / width + cache_line;
    if (source.run_length) {
        run = (first + source.skipped) / source.run_length;
        row = (first + source.skipped) % source.run_length;
        lead = source.run_stride * (source.run_stride > far / 4 ? 2 : 16);
    }
    for (Index done = 0; done < rows; done += length, row = 0, ++run) {
        if (source.run_length)
            length = source.run_length - row < rows - done ? source.run_length - row : rows - done;
        const Index skip = run * source.run_stride;
        if (by_rows) {
            const char* const from = source.data + skip + row * source.row_stride;
            const Index together = source.row_stride == width * size ? length : 1;
            for (Index r = 0; r < length; r += together)
                copy_neighbours<Stored>(from + r * source.row_stride, together * width,
                                        to + (done + r) * width, lead);
            continue;
        }
        for (Index c = 0; c < width; ++c) {
            const auto [data, stride] = column_of(source, c);
            const char* const from = data + skip + row * stride;
            S* const column = to + c * pitch + done;
            if (stride == size) copy_neighbours<Stored>(from, length, column, lead);
            else
                for (Index r = 0; r < length; ++r)
                    column[r] = read_numbers<Stored, 1>(from + r * stride)[0];
        }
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

template <class S>
ORDMAP_INLINE void stage(const Source& source, Index width, Index first, Index rows, Index pitch,
                         S* to) {
    if constexpr (sizeof(S) == 4) {
        if (source.is_bfloat16) return stage_as<BFloat16>(source, width, first, rows, pitch, to);
        if (source.item_size == 2) return stage_as<Float16>(source, width, first, rows, pitch, to);
    }
    stage_as<S>(source, width, first, rows, pitch, to);
}

}  // namespace ordmap::ORDMAP_ISA
