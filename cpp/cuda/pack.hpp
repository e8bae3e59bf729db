// The Pack of simd/pack.hpp with one row, so that a GPU's thread is a lane.
#pragma once

#include "machine.hpp"
// After the types that it needs.
#include "../sweep.hpp"

namespace ordmap::ORDMAP_ISA {

constexpr double infinity = __INFINITY__, not_a_number = __NAN__;
constexpr int vector_bytes = 16;

template <int Bytes>
struct Integers {
    using Signed = int;
    using Unsigned = unsigned;
};
template <>
struct Integers<8> {
    using Signed = long long;
    using Unsigned = unsigned long long;
};

template <class T>
struct Pack {
    using Scalar = T;
    using Mask = Pack<typename Integers<sizeof(T)>::Signed>;
    using Bits = Pack<typename Integers<sizeof(T)>::Unsigned>;
    static constexpr int vectors = 1;

    T v;

    Pack() = default;
    template <class Number, class = decltype(T(Number()))>
    ORDMAP_INLINE Pack(Number x) : v(T(x)) {}

#define ORDMAP_ARITHMETIC(op)                                                    \
    ORDMAP_INLINE friend Pack operator op(Pack a, Pack b) { return a.v op b.v; } \
    ORDMAP_INLINE Pack& operator op## = (Pack b) { return *this = *this op b; }
    ORDMAP_ARITHMETIC(+)
    ORDMAP_ARITHMETIC(-)
    ORDMAP_ARITHMETIC(*)
    ORDMAP_ARITHMETIC(/)
    ORDMAP_ARITHMETIC(&)
    ORDMAP_ARITHMETIC(|)

#define ORDMAP_COMPARISON(op) \
    ORDMAP_INLINE friend Mask operator op(Pack a, Pack b) { return a.v op b.v ? -1 : 0; }
    ORDMAP_COMPARISON(<)
    ORDMAP_COMPARISON(<=)
    ORDMAP_COMPARISON(>)
    ORDMAP_COMPARISON(>=)
    ORDMAP_COMPARISON(==)
    ORDMAP_COMPARISON(!=)

    ORDMAP_INLINE Pack operator~() const { return ~v; }
    ORDMAP_INLINE Pack operator<<(int bits) const { return v << bits; }
    ORDMAP_INLINE Pack operator>>(int bits) const { return v >> bits; }

    template <class Other>
    ORDMAP_INLINE Other bits_as() const {
        return bit_cast<typename Other::Scalar>(v);
    }

    ORDMAP_INLINE friend Pack select(Mask mask, Pack yes, Pack no) { return mask.v ? yes.v : no.v; }
    // These two keep NaN in b. With NaN in a, they give either.
    ORDMAP_INLINE friend Pack minimum(Pack a, Pack b) { return lesser(a.v, b.v); }
    ORDMAP_INLINE friend Pack maximum(Pack a, Pack b) { return greater(a.v, b.v); }
    ORDMAP_INLINE friend Pack sqrt(Pack a) { return ::sqrt(a.v); }
    ORDMAP_INLINE friend Pack fma(Pack a, Pack b, Pack c) { return ::fma(a.v, b.v, c.v); }
    ORDMAP_INLINE friend Pack abs(Pack a) { return ::fabs(a.v); }
    ORDMAP_INLINE friend Mask signs_of(Pack a) { return a.template bits_as<Mask>(); }
    ORDMAP_INLINE friend bool any(Pack mask) { return mask.v < 0; }
    ORDMAP_INLINE friend bool rarely_any(Pack mask) { return __builtin_expect(mask.v < 0, 0); }
};

template <class P>
using Wide = Pack<double>;

template <class T>
ORDMAP_INLINE Pack<double> widen(Pack<T> x) {
    return x.v;
}

template <class To, class From>
ORDMAP_INLINE To convert(From x) {
    return x.v;
}

template <class P>
class Places {
    int offset;

  public:
    ORDMAP_INLINE explicit Places(P position) : offset(int(position.v)) {}
    ORDMAP_INLINE P gather(const P* array) const { return array[offset]; }
    ORDMAP_INLINE void scatter(P* array, P x) const { array[offset] = x; }
};

// The sweep itself reads ahead.
template <class P>
struct Lookahead {
    ORDMAP_INLINE void ask(int, Index) const {}
};

}  // namespace ordmap::ORDMAP_ISA
