// From label codes to each row's class index, missing_label or unknown_label.
#pragma once

#include "../simd/pack.hpp"
#include "lookahead.hpp"

namespace ordmap::ORDMAP_ISA {

template <class Code, class P>
[[gnu::noinline]] void load_labels_of(const Labels& labels, Index first, Index rows, P& label) {
    const auto [data, stride] = labels.codes;
    const char* const from = data + first * stride;
    const auto lowest = std::uint64_t(labels.first), size = std::uint64_t(labels.size);
    const auto place = [=](Code code) {
        const std::uint64_t offset = std::uint64_t(code) - lowest;
        return offset < size ? std::int32_t(offset) : unknown_label;
    };
    std::int32_t index[P::rows];
    if (rows == P::rows && stride == sizeof(Code)) {
        for (Index line = 0; line < P::rows * stride; line += cache_line)
            prefetch(from, 2048 + line);
#pragma GCC unroll 1
        for (int row = 0; row < P::rows; ++row)
            index[row] = place(read<Code>(from + row * Index(sizeof(Code))));
    } else {
#pragma GCC unroll 1
        for (int row = 0; row < P::rows; ++row)
            index[row] = place(read<Code>(from + (row < rows ? row : 0) * stride));
    }
    if (const std::int32_t* const table = labels.table)
        for (std::int32_t& each : index) each = each < 0 ? each : table[each];
    for (int row = 0; row < P::rows; ++row) label[row] = typename P::Scalar(index[row]);
}

template <class P>
ORDMAP_INLINE void load_labels(const Labels& labels, Index first, Index rows, P& label) {
    switch (labels.item_size) {
        case 1: return load_labels_of<std::int8_t>(labels, first, rows, label);
        case 2: return load_labels_of<std::int16_t>(labels, first, rows, label);
        case 4: return load_labels_of<std::int32_t>(labels, first, rows, label);
        case 8: return load_labels_of<std::int64_t>(labels, first, rows, label);
    }
}

}  // namespace ordmap::ORDMAP_ISA
