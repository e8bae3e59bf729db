// Asks memory for later tiles while this one is worked on. A processor does that by itself for a
// few straight runs, but not for the many that a tile reads side by side.
#pragma once

#include "../simd/vector.hpp"

namespace ordmap::ORDMAP_ISA {

constexpr Index cache_line = 64;

// A prefetch never faults, so the address may lie outside any array.
template <int Locality = 3>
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

ORDMAP_INLINE bool needs_staging(const Source& source) {
    return source.item_size == 2 || source.run_length;
}

// Loading asks for one half of a later tile and computing for the other, a share with each class,
// so that memory is never idle. Rows are asked for strictly in the order of their addresses:
// any other order gets a fifth less of memory's speed.
template <class P>
class Lookahead {
    const char* const* starts = nullptr;
    Index offset = 0, step = 0, second_half = 0;

  public:
    Lookahead() = default;  // asks for nothing

    // `table` needs room for a pointer for each class.
    Lookahead(const Source& source, const Plan& plan, Index first, const char** table)
        : starts(table) {
        const Index stride = column_of(source, 0).stride, width = plan.width;
        step = P::rows * stride;
        second_half = step / 2;
        const Index share = second_half / width;
        for (Index j = 0; j < plan.classes; ++j) {
            const Index c = j < width ? j : 0;
            table[j] = lies_by_rows(source) ? source.data + c * share : column_of(source, c).data;
        }
        // In bytes of a column, beyond the next tile. More would crowd the cache.
        const Index lead = lies_by_rows(source) ? 8192 / width : 4096 / width + 2 * cache_line;
        offset = (first + P::rows + lead / source.item_size + 1) * stride;
    }

    ORDMAP_INLINE void next_tile() { offset += step; }

    ORDMAP_INLINE void ask(int half, Index j) const {
        if (sizeof(P) >= cache_line && starts)
            for (Index byte = 0; byte < Index(sizeof(P)) / 2; byte += cache_line)
                prefetch(starts[j], offset + half * second_half + byte);
    }
};

}  // namespace ordmap::ORDMAP_ISA
