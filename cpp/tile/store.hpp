// From a tile's results into the caller's memory, in any type and layout.
#pragma once

#include "../simd/pack.hpp"
#include "../simd/transpose.hpp"
#include "lookahead.hpp"

namespace ordmap::ORDMAP_ISA {

template <class Out, class T>
ORDMAP_INLINE Out cast_result(T x) {
    // Every instruction set converts to int32, which holds any class.
    if constexpr (std::is_integral_v<Out>) return Out(std::int32_t(x));
    else return Out(x);
}

// The last piece of a row overlaps the one before. Later rows are asked for meanwhile, in order.
template <class Out, int Size, class P>
[[gnu::noinline]] void store_rows(char* to, Index stride, const P* results, Index count) {
    constexpr int lanes = lanes_of<Vector<Out>>;
    using Stored = Pack<Out, lanes, P::rows / lanes>;
    for (Index next = 0; next < count; next += Size) {
        const Index c = next < count - Size ? next : count - Size;
        for (Index byte = 0; byte < Size * Index(sizeof(Stored)); byte += cache_line)
            prefetch(to, P::rows * stride + 2048 + c * Index(sizeof(Stored)) + byte);
        Stored packs[Size];
#pragma GCC unroll 8
        for (int k = 0; k < Size; ++k) packs[k] = convert<Stored>(results[c + k]);
#pragma GCC unroll 8
        for (int i = 0; i < Stored::vectors; ++i) {
            Vector<Out> columns[Size];
            for (int k = 0; k < Size; ++k) columns[k] = packs[k].v[i];
            write_transposed(to + i * lanes * stride + c * Index(sizeof(Out)), stride, columns);
        }
    }
}

template <class Out, class P>
[[gnu::noinline]] void store_strided(char* to, const Output& output, Index rows, const P* results,
                                     Index count) {
    const Index stride = output.row_stride, column_stride = output.column_stride;
    for (Index c = 0; c < count; ++c)
#pragma GCC unroll 4
        for (Index row = 0; row < rows; ++row)
            write(to + c * column_stride + row * stride, cast_result<Out>(results[c][row]));
}

template <class Out, class P>
[[gnu::noinline]] void store_as(const Output& output, Index first, Index rows,
                                const P* __restrict results, Index count) {
    const Index stride = output.row_stride, column_stride = output.column_stride;
    char* to = output.data + first * stride;
    if (rows == P::rows && stride == sizeof(Out)) {
        for (Index c = 0; c < count; ++c, to += column_stride)
            for (int row = 0; row < P::rows; ++row)
                write(to + row * stride, cast_result<Out>(results[c][row]));
        return;
    }
    if (rows == P::rows && count == 2 && column_stride == sizeof(Out) &&
        stride == 2 * sizeof(Out)) {
        Out pairs[P::rows][2];  // the ends of an interval
        for (int row = 0; row < P::rows; ++row)
            for (int c = 0; c < 2; ++c) pairs[row][c] = cast_result<Out>(results[c][row]);
        return void(__builtin_memcpy(to, pairs, sizeof pairs));
    }
    if constexpr (std::is_floating_point_v<Out> && P::rows * sizeof(Out) >= cache_line) {
        constexpr int full = long_piece<Out>, half = short_piece<Out>;
        if (rows == P::rows && column_stride == sizeof(Out)) {
            if (count >= full) return store_rows<Out, full>(to, stride, results, count);
            if (count >= half) return store_rows<Out, half>(to, stride, results, count);
        }
    }
    store_strided<Out>(to, output, rows, results, count);
}

template <class P>
ORDMAP_INLINE void store(const Output& output, Index first, Index rows, const P* results,
                         Index count) {
    switch (output.is_float ? -output.item_size : output.item_size) {
        case -8: return store_as<double>(output, first, rows, results, count);
        case -4: return store_as<float>(output, first, rows, results, count);
        case 1: return store_as<std::int8_t>(output, first, rows, results, count);
        case 2: return store_as<std::int16_t>(output, first, rows, results, count);
        case 4: return store_as<std::int32_t>(output, first, rows, results, count);
        case 8: return store_as<std::int64_t>(output, first, rows, results, count);
    }
}

}  // namespace ordmap::ORDMAP_ISA
