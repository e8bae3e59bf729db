// Asks memory for later tiles while this one is worked on. A processor does that by itself for a
// few straight runs, but not for the many that a tile reads side by side.
#pragma once

#include "../simd/vector.hpp"

namespace ordmap::ORDMAP_ISA {

constexpr Index cache_line = 64;

constexpr int first_level = 3, second_level = 2;  // which cache a prefetch fills

// A prefetch never faults, so the address may lie outside any array.
template <int Locality = first_level>
ORDMAP_INLINE void prefetch(const char* near, Index offset) {
    const std::uintptr_t address = std::uintptr_t(near) + std::uintptr_t(offset);
    __builtin_prefetch(reinterpret_cast<const char*>(address), 0, Locality);
}

ORDMAP_INLINE Column column_of(const Source& source, Index c) {
    return source.columns ? source.columns[c]
                          : Column{source.data + c * source.column_stride, source.row_stride};
}

ORDMAP_INLINE bool lies_by_rows(const Source& source) {
    return !source.columns && source.column_stride == source.item_size;
}

// A tile's input is a stretch of memory for each class: a column's part, or a share of the rows.
template <class P>
class Lookahead {
    const char* const* starts = nullptr;
    Index offset = 0, step = 0;

  public:
    Lookahead() = default;

    // `table` needs room for a pointer for each class.
    Lookahead(const Source& source, const Plan& plan, Index first, const char** table)
        : starts(table) {
        const Index stride = column_of(source, 0).stride;
        step = P::rows * stride;
        const Index share = step / plan.width, tile_bytes = plan.width * Index(sizeof(P));
        for (Index j = 0; j < plan.classes; ++j) {
            const Index c = j < plan.width ? j : 0;
            table[j] = lies_by_rows(source) ? source.data + c * share : column_of(source, c).data;
        }
        offset = first * stride + step * (2 + 12288 / tile_bytes);
    }

    ORDMAP_INLINE void next_tile() { offset += step; }

    // Loading and computing each ask for half of a stretch, so that memory is never idle.
    ORDMAP_INLINE void ask(int half, Index j) const {
        if constexpr (sizeof(P) == 2 * cache_line)
            prefetch<second_level>(starts[j], offset + half * cache_line);
    }
};

}  // namespace ordmap::ORDMAP_ISA
