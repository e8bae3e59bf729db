// exp and log of a pack, to about one unit in the last place.
#pragma once

#include "pack.hpp"

namespace ordmap::ORDMAP_ISA {

constexpr double ln2 = 0.6931471805599453;

template <class P>
struct FloatFormat {
    static constexpr int fraction_bits = is_single<P> ? 23 : 52;
    static constexpr int bias = is_single<P> ? 127 : 1023;
    static constexpr double smallest_normal = is_single<P> ? 0x1p-126 : 0x1p-1022;
    static constexpr double epsilon = is_single<P> ? 0x1p-23 : 0x1p-52;
    // Adding this rounds a number to an integer, and leaves that in the lowest bits.
    static constexpr double rounder = 1.5 / epsilon;
};

// 2^n, given n + rounder.
template <class P>
ORDMAP_INLINE P power_of_two(const P& shifted) {
    using Format = FloatFormat<P>;
    const auto bits = shifted.template bits_as<typename P::Bits>();
    return ((bits + Format::bias) << Format::fraction_bits).template bits_as<P>();
}

// A small non-negative integer as a float, on instruction sets that cannot convert int64 too.
template <class P, class Count>
ORDMAP_INLINE P from_count(const Count& count) {
    const P rounder = FloatFormat<P>::rounder;
    return (count | rounder.template bits_as<Count>()).template bits_as<P>() - rounder;
}

// floor(log2 x) of a positive normal number.
template <class P>
ORDMAP_INLINE P exponent(const P& x) {
    using Format = FloatFormat<P>;
    return from_count<P>(x.template bits_as<typename P::Bits>() >> Format::fraction_bits) -
           Format::bias;
}

constexpr double exp_term(int n) { return n < 2 ? 1 : exp_term(n - 1) / n; }
constexpr double atanh_term(int n) { return 1.0 / (2 * n + 1); }

// The sum of term(n) x^(n - First) for n from First to Last.
template <double (*term)(int), int Last, int First = 0, class P>
ORDMAP_INLINE P series(const P& x) {
    constexpr double coefficient = term(First);
    if constexpr (First == Last) return coefficient;
    else return fma(series<term, Last, First + 1>(x), x, P(coefficient));
}

// exp(x) for x <= 0, as 2^n exp(r) with |r| <= ln(2) / 2. It is 0 where it would not be normal.
template <class P>
ORDMAP_INLINE P exp_nonpositive(const P& x) {
    using Format = FloatFormat<P>;
    // ln 2 in two parts, the first short enough for n times it to be exact.
    constexpr double high = 0.693359375, low = -2.1219444005469058e-4;
    const P shifted = fma(x, P(1 / ln2), P(Format::rounder));
    const P n = shifted - Format::rounder;
    const P r = fma(n, P(-low), fma(n, P(-high), x));
    const P value = series<exp_term, is_single<P> ? 7 : 12>(r) * power_of_two(shifted);
    return select(x > (1 - Format::bias) * ln2, value, P(0));
}

// exp(x) - 1 for x <= 0.
template <class P>
ORDMAP_INLINE P expm1_nonpositive(const P& x) {
    return select(x > -ln2 / 2, x * series<exp_term, 13, 1>(x), exp_nonpositive(x) - 1);
}

// ln(x / 2^shift) for a normal x, as n ln 2 + 2 atanh((m - 1) / (m + 1)) with x = 2^n m and m
// near 1.
// Each term of that series gives 1.6 decimal digits.
template <int Digits = 16, class P>
ORDMAP_INLINE P log_normal(const P& x, int shift = 0) {
    const P n = exponent(x * 1.4142135623730951);
    const P m = x * power_of_two(FloatFormat<P>::rounder - n);
    const P s = (m - 1) / (m + 1);
    return fma(shift ? n - shift : n, P(ln2),
               (s + s) * series<atanh_term, is_single<P> ? 4 : Digits * 5 / 8 - 1>(s * s));
}

// ln(x) for 0 <= x < 2^64.
template <class P>
ORDMAP_INLINE P log(const P& x) {
    using Format = FloatFormat<P>;
    const auto tiny = x < Format::smallest_normal;
    const P value = log_normal(select(tiny, x * (1 / Format::epsilon), x));
    return select(x == 0, P(-infinity), value - select(tiny, P(Format::fraction_bits * ln2), P(0)));
}

}  // namespace ordmap::ORDMAP_ISA
