// A Pack holds one number for each row of a tile, and behaves like a single number.
#pragma once

#ifdef ORDMAP_CUDA
#include "../cuda/pack.hpp"
#else
#include "vector.hpp"
#endif

namespace ordmap::ORDMAP_ISA {

#ifndef ORDMAP_CUDA
#define ORDMAP_EACH(Result, expression)                                           \
    Result result;                                                                \
    _Pragma("GCC unroll 8") for (int i = 0; i < N; ++i) result.v[i] = expression; \
    return result

// Several registers, so that a running sum has independent chains that hide each other's latency.
template <class T, int Lanes, int N>
struct Pack {
    using Scalar = T;
    using V = Vector<T, Lanes>;
    using Integer = std::conditional_t<sizeof(T) == 4, std::int32_t, std::int64_t>;
    using Mask = Pack<Integer, Lanes, N>;  // all bits set where true
    using Bits = Pack<std::make_unsigned_t<Integer>, Lanes, N>;
    static constexpr int lanes = Lanes, vectors = N, rows = Lanes * N;

    V v[N];

    Pack() = default;
    template <class Number, class = std::enable_if_t<std::is_arithmetic_v<Number>>>
    ORDMAP_INLINE Pack(Number x) {
#pragma GCC unroll 16  // as a loop, zeros become a slow memset
        for (int i = 0; i < N; ++i) v[i] = broadcast(T(x), indices<Lanes>);
    }
    // Spelt out because GCC copies a large struct through memory, in narrow pieces.
    ORDMAP_INLINE Pack(const Pack& other) { *this = other; }
    ORDMAP_INLINE Pack& operator=(const Pack& other) {
#pragma GCC unroll 16  // as a loop, it becomes a slow memcpy
        for (int i = 0; i < N; ++i) v[i] = other.v[i];
        return *this;
    }

    ORDMAP_INLINE T operator[](Index row) const { return reinterpret_cast<const T*>(v)[row]; }
    ORDMAP_INLINE T& operator[](Index row) { return reinterpret_cast<T*>(v)[row]; }

#define ORDMAP_ARITHMETIC(op)                                             \
    ORDMAP_INLINE friend Pack operator op(const Pack& a, const Pack& b) { \
        ORDMAP_EACH(Pack, a.v[i] op b.v[i]);                              \
    }                                                                     \
    ORDMAP_INLINE Pack& operator op## = (const Pack& b) { return *this = *this op b; }
    ORDMAP_ARITHMETIC(+)
    ORDMAP_ARITHMETIC(-)
    ORDMAP_ARITHMETIC(*)
    ORDMAP_ARITHMETIC(/)
    ORDMAP_ARITHMETIC(&)
    ORDMAP_ARITHMETIC(|)

#define ORDMAP_COMPARISON(op)                                             \
    ORDMAP_INLINE friend Mask operator op(const Pack& a, const Pack& b) { \
        ORDMAP_EACH(Mask, typename Mask::V(a.v[i] op b.v[i]));            \
    }
    ORDMAP_COMPARISON(<)
    ORDMAP_COMPARISON(<=)
    ORDMAP_COMPARISON(>)
    ORDMAP_COMPARISON(>=)
    ORDMAP_COMPARISON(==)
    ORDMAP_COMPARISON(!=)

    ORDMAP_INLINE Pack operator~() const { ORDMAP_EACH(Pack, ~v[i]); }
    ORDMAP_INLINE Pack operator<<(int bits) const { ORDMAP_EACH(Pack, v[i] << bits); }
    ORDMAP_INLINE Pack operator>>(int bits) const { ORDMAP_EACH(Pack, v[i] >> bits); }

    template <class Other>
    ORDMAP_INLINE Other bits_as() const {
        ORDMAP_EACH(Other, typename Other::V(v[i]));
    }

    ORDMAP_INLINE friend Pack select(const Mask& mask, const Pack& yes, const Pack& no) {
        ORDMAP_EACH(Pack, mask.v[i] ? yes.v[i] : no.v[i]);
    }
    // These two give b where either is NaN.
    ORDMAP_INLINE friend Pack minimum(const Pack& a, const Pack& b) {
        ORDMAP_EACH(Pack, native::minimum(a.v[i], b.v[i]));
    }
    ORDMAP_INLINE friend Pack maximum(const Pack& a, const Pack& b) {
        ORDMAP_EACH(Pack, native::maximum(a.v[i], b.v[i]));
    }
    ORDMAP_INLINE friend Pack sqrt(const Pack& a) { ORDMAP_EACH(Pack, native::sqrt(a.v[i])); }
    ORDMAP_INLINE friend Pack fma(const Pack& a, const Pack& b, const Pack& c) {
        ORDMAP_EACH(Pack, native::fma(a.v[i], b.v[i], c.v[i]));
    }
    ORDMAP_INLINE friend Pack abs(const Pack& a) {
        return ((a.bits_as<Bits>() << 1) >> 1).template bits_as<Pack>();
    }

    // True where the sign bit is set, which is all that `any` looks at. It is cheaper than a
    // comparison.
    ORDMAP_INLINE friend Mask signs_of(const Pack& a) { return a.bits_as<Mask>(); }

    ORDMAP_INLINE friend bool any(const Pack& mask) {
        V merged = mask.v[0];
        for (int i = 1; i < N; ++i) merged |= mask.v[i];
        return native::any_sign(merged);
    }
    // The same where the answer is seldom yes, so that the usual way gets the registers.
    ORDMAP_INLINE friend bool rarely_any(const Pack& mask) {
        return __builtin_expect_with_probability(any(mask), false, 0.999);
    }
};

constexpr double infinity = __builtin_inf(), not_a_number = __builtin_nan("");
#endif

template <class P>
using Mask = typename P::Mask;

template <class P>
constexpr bool is_single = sizeof(typename P::Scalar) == 4;

// 1 where the mask is true, else 0.
template <class P>
ORDMAP_INLINE P indicator(const Mask<P>& mask) {
    return select(mask, P(1), P(0));
}

// Adds terms 0, 1, 2 and so on. In float32 it adds them in runs, or a large first term could
// swallow a hundred small ones.
template <class P>
class RunningSum {
    static constexpr Index run = 16;
    P earlier = -0.0, recent = -0.0;  // unlike 0, adding these costs nothing

  public:
    ORDMAP_INLINE void add(Index j, const P& term) {
        if (is_single<P> && j % run == 0 && j) earlier += recent, recent = -0.0;
        recent += term;
    }
    ORDMAP_INLINE P value() const { return is_single<P> ? earlier + recent : recent; }
};

#ifndef ORDMAP_CUDA
// The same rows in float64.
template <int Lanes, int N>
ORDMAP_INLINE Pack<double, Lanes / 2, 2 * N> widen(const Pack<float, Lanes, N>& x) {
    Pack<double, Lanes / 2, 2 * N> wide;
#pragma GCC unroll 8
    for (int i = 0; i < N; ++i) native::widen(x.v[i], wide.v + 2 * i);
    return wide;
}

template <int Lanes, int N>
ORDMAP_INLINE const Pack<double, Lanes, N>& widen(const Pack<double, Lanes, N>& x) {
    return x;
}

template <class P>
using Wide = std::decay_t<decltype(widen(P()))>;

// The same rows in another float type.
template <class To, class From>
ORDMAP_INLINE To convert(const From& x) {
    static_assert(To::rows == From::rows);
    if constexpr (std::is_same_v<To, From>) {
        return x;
    } else if constexpr (is_single<From>) {
        return widen(x);
    } else {
        To narrow;
        for (int row = 0; row < To::rows; ++row) narrow[row] = float(x[row]);
        return narrow;
    }
}

// Each row's own place in an array of packs.
template <class P>
class Places {
    using T = typename P::Scalar;
    std::int32_t offset[P::rows];

    template <int... I>
    ORDMAP_INLINE typename P::V fetch(const T* from, int first, Indices<I...>) const {
        return typename P::V{from[offset[first + I]]...};
    }

  public:
    ORDMAP_INLINE explicit Places(const P& position) {
        for (int row = 0; row < P::rows; ++row)
            offset[row] = std::int32_t(position[row]) * P::rows + row;
    }
    ORDMAP_INLINE P gather(const P* array) const {
        constexpr int N = P::vectors;
        ORDMAP_EACH(P, fetch(reinterpret_cast<const T*>(array), i * P::lanes, indices<P::lanes>));
    }
    ORDMAP_INLINE void scatter(P* array, const P& x) const {
#pragma GCC unroll 64
        for (int row = 0; row < P::rows; ++row) reinterpret_cast<T*>(array)[offset[row]] = x[row];
    }
};
#endif

}  // namespace ordmap::ORDMAP_ISA
