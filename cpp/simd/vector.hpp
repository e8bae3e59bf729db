// One SIMD register, and the few operations that vector extensions do not spell well.
//
// kernel.cpp is compiled once for each instruction set, in a namespace of that name. It calls no
// standard-library function templates: the linker would keep one copy, perhaps the AVX one.
#pragma once

#include <type_traits>
#include <utility>

#include "../sweep.hpp"

#if defined(__SSE2__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

// Without optimisation, as under sanitizers, forced inlining would take minutes to compile.
#if defined(__OPTIMIZE__)
#define ORDMAP_INLINE [[gnu::always_inline]] inline
#else
#define ORDMAP_INLINE inline
#endif

namespace ordmap::ORDMAP_ISA {

#if defined(__AVX512F__)
constexpr int vector_bytes = 64;
#elif defined(__AVX2__)
constexpr int vector_bytes = 32;
#else
constexpr int vector_bytes = 16;
#endif

template <class T, int Lanes>
struct VectorOf {
    typedef T type __attribute__((vector_size(Lanes * sizeof(T))));
};
template <class T, int Lanes = vector_bytes / sizeof(T)>
using Vector = typename VectorOf<T, Lanes>::type;

template <class V>
constexpr int lanes_of = sizeof(V) / sizeof(V{}[0]);

template <int... I>
using Indices = std::integer_sequence<int, I...>;
template <int N>
constexpr auto indices = std::make_integer_sequence<int, N>{};

// With memcpy instead, GCC takes a vector through the stack as one long integer.
template <class V>
struct [[gnu::packed, gnu::may_alias]] Unaligned {
    V value;
};

template <class V>
ORDMAP_INLINE V read(const void* from) {
    return static_cast<const Unaligned<V>*>(from)->value;
}

template <class V>
ORDMAP_INLINE void write(void* to, V value) {
    static_cast<Unaligned<V>*>(to)->value = value;
}

template <class T, int... I>
ORDMAP_INLINE auto broadcast(T x, Indices<I...>) {
    return Vector<T, sizeof...(I)>{(void(I), x)...};
}

template <int... I, class V>
ORDMAP_INLINE V shuffle(V a, V b) {
#if defined(__clang__)
    return __builtin_shufflevector(a, b, I...);
#else
    return __builtin_shuffle(a, b, decltype(a < b){I...});
#endif
}

// Adds one half to the other until a number is left.
template <class V>
ORDMAP_INLINE double sum_of_lanes(V v) {
    if constexpr (lanes_of<V> == 2) {
        return v[0] + v[1];
    } else {
        const auto halves = reinterpret_cast<const Vector<double, lanes_of<V> / 2>*>(&v);
        return sum_of_lanes(halves[0] + halves[1]);
    }
}

namespace native {

// `minimum` and `maximum` give b where either is NaN. `fma` rounds once only where the
// instruction set can, so the sums of the tie rule may not use it.
template <class V>
ORDMAP_INLINE V minimum(V a, V b) {
    return a < b ? a : b;
}

template <class V>
ORDMAP_INLINE V maximum(V a, V b) {
    return a > b ? a : b;
}

#if defined(__SSE2__)

#if defined(__FMA__)
#define ORDMAP_FMA(prefix, suffix) prefix##_fmadd_##suffix(a, b, c)
#else
#define ORDMAP_FMA(prefix, suffix) a* b + c
#endif
#define ORDMAP_X86(V, prefix, suffix)                                         \
    ORDMAP_INLINE V minimum(V a, V b) { return prefix##_min_##suffix(a, b); } \
    ORDMAP_INLINE V maximum(V a, V b) { return prefix##_max_##suffix(a, b); } \
    ORDMAP_INLINE V sqrt(V a) { return prefix##_sqrt_##suffix(a); }           \
    ORDMAP_INLINE V fma(V a, V b, V c) { return ORDMAP_FMA(prefix, suffix); }

ORDMAP_X86(__m128, _mm, ps)
ORDMAP_X86(__m128d, _mm, pd)
#if defined(__AVX512F__)
ORDMAP_X86(__m512, _mm512, ps)
ORDMAP_X86(__m512d, _mm512, pd)
#elif defined(__AVX2__)
ORDMAP_X86(__m256, _mm256, ps)
ORDMAP_X86(__m256d, _mm256, pd)
#endif

ORDMAP_INLINE void widen(__m128 v, Vector<double, 2>* halves) {
    halves[0] = _mm_cvtps_pd(v), halves[1] = _mm_cvtps_pd(_mm_movehl_ps(v, v));
}
#if defined(__AVX512F__)
ORDMAP_INLINE void widen(__m512 v, Vector<double>* halves) {
    halves[0] = _mm512_cvtps_pd(_mm512_castps512_ps256(v));
    halves[1] = _mm512_cvtps_pd(_mm512_extractf32x8_ps(v, 1));
}
#elif defined(__AVX2__)
ORDMAP_INLINE void widen(__m256 v, Vector<double>* halves) {
    halves[0] = _mm256_cvtps_pd(_mm256_castps256_ps128(v));
    halves[1] = _mm256_cvtps_pd(_mm256_extractf128_ps(v, 1));
}
#endif

template <class M>
ORDMAP_INLINE bool any_sign(M v) {
    constexpr bool narrow = sizeof v[0] == 4;
    if constexpr (sizeof v == 16)
        return narrow ? _mm_movemask_ps(__m128(v)) : _mm_movemask_pd(__m128d(v));
#if defined(__AVX512F__)
    else return narrow ? _mm512_movepi32_mask(__m512i(v)) : _mm512_movepi64_mask(__m512i(v));
#elif defined(__AVX2__)
    else return narrow ? _mm256_movemask_ps(__m256(v)) : _mm256_movemask_pd(__m256d(v));
#endif
}

#else

template <class V>
ORDMAP_INLINE V sqrt(V a) {
    for (int i = 0; i < lanes_of<V>; ++i)
        a[i] = static_cast<std::decay_t<decltype(a[0])> >(__builtin_sqrt(a[i]));
    return a;
}

ORDMAP_INLINE void widen(Vector<float> v, Vector<double>* halves) {
    halves[0] = Vector<double>{v[0], v[1]}, halves[1] = Vector<double>{v[2], v[3]};
}

#if defined(__aarch64__)
ORDMAP_INLINE Vector<float> fma(Vector<float> a, Vector<float> b, Vector<float> c) {
    return vfmaq_f32(c, a, b);
}
ORDMAP_INLINE Vector<double> fma(Vector<double> a, Vector<double> b, Vector<double> c) {
    return vfmaq_f64(c, a, b);
}
#else
template <class V>
ORDMAP_INLINE V fma(V a, V b, V c) {
    return a * b + c;
}
#endif

template <class M>
ORDMAP_INLINE bool any_sign(M v) {
    const auto halves = Vector<std::int64_t, 2>(v < 0);
    return halves[0] | halves[1];
}

#endif

ORDMAP_INLINE int count_of(std::int8_t value, const Vector<std::int8_t, 64>& bytes) {
#if defined(__AVX512F__)
    return __builtin_popcountll(_mm512_cmpeq_epi8_mask(__m512i(bytes), _mm512_set1_epi8(value)));
#else
    int count = 0;
    for (int i = 0; i < 64; ++i) count += bytes[i] == value;
    return count;
#endif
}

}  // namespace native

// Results too small to be normal become 0 while this lives: on some processors each costs a
// hundred cycles, and squares of a sharp softmax are full of them. Inputs keep their value.
class FlushTinyResults {
#if defined(__SSE2__)
    const unsigned saved = _mm_getcsr();

  public:
    FlushTinyResults() { _mm_setcsr(_MM_MASK_MASK | _MM_FLUSH_ZERO_ON); }
    ~FlushTinyResults() { _mm_setcsr(saved); }
#endif
};

}  // namespace ordmap::ORDMAP_ISA
