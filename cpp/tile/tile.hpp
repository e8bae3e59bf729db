// A few rows, with a pack for each class: what every statistic is a function of.
#pragma once

#include "../simd/pack.hpp"
#ifndef ORDMAP_CUDA
#include "lookahead.hpp"
#endif

namespace ordmap::ORDMAP_ISA {

#ifndef ORDMAP_CUDA
ORDMAP_INLINE bool is_named(const char* given, const char* name) {
    return __builtin_strcmp(given, name) == 0;
}
#endif

template <class P>
struct Tile {
    static constexpr int spare_arrays = 6;

    const Plan& plan;
    const Index classes;
    P* const mass;  // the class probabilities, times `total`
    Lookahead<P> ahead;
    P total;
    P label;                          // the true class
    P log_label_mass = not_a_number;  // where the kind knows it better than the mass does
    Mask<P> signs;                    // the sign bits of the input, merged
    Mask<P> missing, valid;

    Tile(const Plan& plan_, P* memory)
        : plan(plan_), classes(plan_.classes), mass(memory), label(0) {}

    // Each array has room for two entries past the last class.
    static constexpr Index packs_needed(Index count) { return (2 + spare_arrays) * (count + 2); }
    P* spare(int which) const { return mass + (1 + which) * (classes + 2); }

#ifndef ORDMAP_CUDA
    void look_ahead(const Source& source, Index first) {
        if (!needs_staging(source))
            ahead = {source, plan, first, reinterpret_cast<const char**>(spare(spare_arrays))};
    }
#endif

    // For the first pass of a statistic that is quick enough to wait for memory.
    ORDMAP_INLINE void fetch_ahead(Index j) const { ahead.ask(1, j); }

    // The total as the tie rule defines it: added from left to right in float64.
    Wide<P> exact_total() const {
        Wide<P> sum = 0;
        for (Index j = 0; j < classes; ++j) sum += widen(mass[j]);
        return sum;
    }

    // A bound on the relative error of a running sum of the masses.
    double rounding() const { return is_single<P> ? double(classes + 2) * 0x1p-24 : 0; }

    P at_label(const P* values) const {
        P found = values[0];
        for (Index j = 1; j < classes; ++j) {
            fetch_ahead(j);
            found = select(label == j, values[j], found);
        }
        return found;
    }
};

}  // namespace ordmap::ORDMAP_ISA
