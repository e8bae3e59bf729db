// From the codes of labels or groups to each row's index, or to what stands for none.
#pragma once

#include "../simd/pack.hpp"
#include "lookahead.hpp"

namespace ordmap::ORDMAP_ISA {

template <class Code, class Out, int Rows>
[[gnu::noinline]] void load_codes_of(const Codes& given, Index first, Index rows, Out* out) {
    const auto [data, stride] = given.codes;
    const char* const from = data + first * stride;
    const auto lowest = std::uint64_t(given.first), size = std::uint64_t(given.size);
    const auto place = [=](Code code) {
        const std::uint64_t offset = std::uint64_t(code) - lowest;
        return offset < size ? std::int32_t(offset) : unknown_label;
    };
    std::int32_t index[Rows];
    if (rows == Rows && stride == sizeof(Code)) {
        for (Index line = 0; line < Rows * stride; line += cache_line) prefetch(from, 2048 + line);
#pragma GCC unroll 1
        for (int row = 0; row < Rows; ++row)
            index[row] = place(read<Code>(from + row * Index(sizeof(Code))));
    } else {
#pragma GCC unroll 1
        for (int row = 0; row < Rows; ++row)
            index[row] = place(read<Code>(from + (row < rows ? row : 0) * stride));
    }
    if (const std::int32_t* const table = given.table)
        for (std::int32_t& each : index) each = each < 0 ? each : table[each];
    for (int row = 0; row < Rows; ++row) out[row] = Out(index[row]);
}

// Fills Rows entries of `out`. Those beyond `rows` repeat the first.
template <int Rows, class Out>
ORDMAP_INLINE void load_codes(const Codes& given, Index first, Index rows, Out* out) {
    switch (given.item_size) {
        case 1: return load_codes_of<std::int8_t, Out, Rows>(given, first, rows, out);
        case 2: return load_codes_of<std::int16_t, Out, Rows>(given, first, rows, out);
        case 4: return load_codes_of<std::int32_t, Out, Rows>(given, first, rows, out);
        case 8: return load_codes_of<std::int64_t, Out, Rows>(given, first, rows, out);
    }
}

}  // namespace ordmap::ORDMAP_ISA
