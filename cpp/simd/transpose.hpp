// Between rows that lie contiguous in memory and vectors with a lane for each row.
//
// Memory is touched in pieces of a vector, one from each row: loads and stores then do the long
// moves, and leave only cheap shuffles within a piece.
#pragma once

#include "vector.hpp"

namespace ordmap::ORDMAP_ISA {

// How many numbers a piece of 16 bytes holds, and the longest piece worth using.
template <class T>
constexpr int short_piece = 16 / sizeof(T);
template <class T>
constexpr int long_piece = vector_bytes == 64 ? 2 * short_piece<T> : short_piece<T>;

// Returns `at` and moves it on. Left to itself, GCC keeps every row's address, and spills them.
ORDMAP_INLINE const char* next_row(const char*& at, Index stride) {
    const char* const row = at;
    at = reinterpret_cast<const char*>(std::uintptr_t(row) + std::uintptr_t(stride));
    if (!__builtin_constant_p(stride)) asm("" : "+r"(at));
    return row;
}

template <int Bytes>
ORDMAP_INLINE Vector<float> read_pieces(const char* from, [[maybe_unused]] Index step) {
    const auto piece = [=](int k) { return read<Vector<float, Bytes / 4>>(from + k * step); };
#if defined(__AVX512F__)
    if constexpr (Bytes == 32) {
        return _mm512_insertf32x8(_mm512_castps256_ps512(piece(0)), piece(1), 1);
    } else {
        const __m512 half = _mm512_insertf32x4(_mm512_castps128_ps512(piece(0)), piece(1), 1);
        return _mm512_insertf32x4(_mm512_insertf32x4(half, piece(2), 2), piece(3), 3);
    }
#elif defined(__AVX2__)
    return _mm256_insertf128_ps(_mm256_castps128_ps256(piece(0)), piece(1), 1);
#else
    return piece(0);
#endif
}

template <int Bytes, class V>
ORDMAP_INLINE void write_pieces(char* to, Index step, V v) {
    for (int k = 0; k < vector_bytes / Bytes; ++k)
        write(to + k * step,
              read<Vector<float, Bytes / 4>>(reinterpret_cast<char*>(&v) + k * Bytes));
}

// In each span of lanes, alternates runs from one half of a's span and the same half of b's.
template <int Half, int Run, int Span, class V, int... I>
ORDMAP_INLINE V interleave(V a, V b, Indices<I...>) {
    constexpr int from_b = sizeof...(I);
    return shuffle<(I / Span * Span + Half * Span / 2 + I % Span / (2 * Run) * Run + I % Run +
                    I / Run % 2 * from_b)...>(a, b);
}

template <int Run, int Span, class V>
ORDMAP_INLINE void interleave(V a, V b, V& low, V& high) {
    low = interleave<0, Run, Span>(a, b, indices<lanes_of<V>>);
    high = interleave<1, Run, Span>(a, b, indices<lanes_of<V>>);
}

// Transposes the square that each piece of Size vectors forms.
template <int Size, class V>
ORDMAP_INLINE void transpose_pieces(V* v) {
    if constexpr (Size * sizeof(v[0][0]) > 16) {
        constexpr int half = Size / 2;
        transpose_pieces<half>(v), transpose_pieces<half>(v + half);
        for (int k = 0; k < half; ++k) interleave<half, Size>(v[k], v[k + half], v[k], v[k + half]);
    } else if constexpr (Size == 2) {
        interleave<1, 2>(v[0], v[1], v[0], v[1]);
    } else {
        V a, b, c, d;
        interleave<1, 4>(v[0], v[1], a, b), interleave<1, 4>(v[2], v[3], c, d);
        interleave<2, 4>(a, c, v[0], v[1]), interleave<2, 4>(b, d, v[2], v[3]);
    }
}

// Reads one piece of each of a vector's worth of rows, as a vector for each column.
template <class V, int Size>
ORDMAP_INLINE void read_transposed(const char* from, Index row_stride, V (&columns)[Size]) {
    constexpr int bytes = Size * sizeof(columns[0][0]);
    for (V& column : columns)
        column = V(read_pieces<bytes>(next_row(from, row_stride), Size * row_stride));
    transpose_pieces<Size>(columns);
}

template <class V, int Size>
ORDMAP_INLINE void write_transposed(char* to, Index row_stride, V (&columns)[Size]) {
    constexpr int bytes = Size * sizeof(columns[0][0]);
    transpose_pieces<Size>(columns);
    for (int k = 0; k < Size; ++k)
        write_pieces<bytes>(to + k * row_stride, Size * row_stride, columns[k]);
}

}  // namespace ordmap::ORDMAP_ISA
