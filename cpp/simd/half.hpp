// From float16 and bfloat16 to float32, exactly.
#pragma once

#include "vector.hpp"

namespace ordmap::ORDMAP_ISA {

struct Float16 {
    std::uint16_t bits;
};
struct BFloat16 {
    std::uint16_t bits;
};

// Reads Lanes neighbouring numbers of the type Stored, as float32 or float64.
template <class Stored, int Lanes>
ORDMAP_INLINE auto read_numbers(const char* from) {
    using Floats = Vector<float, Lanes>;
    using Bits = Vector<std::uint32_t, Lanes>;
    if constexpr (std::is_floating_point_v<Stored>) return read<Vector<Stored, Lanes>>(from);
#if defined(__AVX512F__)
    else if constexpr (std::is_same_v<Stored, Float16> && Lanes == 16)
        return Floats(_mm512_cvtph_ps(read<__m256i>(from)));
    else if constexpr (Lanes == 16)
        return Floats(Bits(_mm512_cvtepu16_epi32(read<__m256i>(from))) << 16);
#endif
#if defined(__F16C__)
    else if constexpr (std::is_same_v<Stored, Float16> && Lanes == 8)
        return Floats(_mm256_cvtph_ps(read<__m128i>(from)));
#endif
    else {
        const Bits bits = __builtin_convertvector(read<Vector<std::uint16_t, Lanes>>(from), Bits);
        if constexpr (std::is_same_v<Stored, BFloat16>) return Floats(bits << 16);
        // Moved into place, a finite number is too small by the difference of the two biases.
        const Bits size = (bits & 0x7fff) << 13, beyond = Bits(size >= 0x0f800000) & 0x7f800000;
        return Floats(Bits(Floats(size) * 0x1p112f) | beyond | (bits & 0x8000) << 16);
    }
}

}  // namespace ordmap::ORDMAP_ISA
