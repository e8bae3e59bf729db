// The least-squares rising fit of every prefix, in linear time (Stout, 2008).
#pragma once

#include "../simd/pack.hpp"

namespace ordmap::ORDMAP_ISA {

// Entry s of each array belongs to the fit of the first s values: the sum and size of its last
// block, and its squared error.
template <class P>
struct Prefixes {
    P *sums, *sizes, *errors;

    // The last value of the fit of the first s values.
    ORDMAP_INLINE P level(Index s) const { return sums[s] / sizes[s]; }

    // Pools adjacent violators without a branch: each row goes at its own pace. In one step its
    // last block joins the one before; or else the next value joins it or starts a new block.
    // Every array, `values` too, needs count + 2 entries.
    [[gnu::noinline]] void pool(P* values, Index count) const {
        values[count] = values[count + 1] = infinity;  // rows that are done idle here
        sums[0] = sizes[0] = errors[0] = 0;            // nothing pools with this empty block
        P seen = 1, sum = values[0], size = 1, error = 0;
        do {
            const Places<P> here(seen), before(seen - size);
            const P sum_before = before.gather(sums), size_before = before.gather(sizes);
            const P value = here.gather(values);
            here.scatter(sums, sum), here.scatter(sizes, size), here.scatter(errors, error);

            // A gap is the fall from one mean to the next, times both sizes.
            const P gap_before = sum_before * size - sum * size_before;
            const auto backwards = gap_before > 0;
            const P gap = select(backwards, gap_before, sum - value * size);
            const P other = select(backwards, size_before, P(1));
            const auto joins = gap > 0;
            error += select(joins, gap * gap / (size * other * (size + other)), P(0));
            sum = select(joins, sum + select(backwards, sum_before, value), value);
            size = select(joins, size + other, P(1));
            seen = select(backwards, seen, minimum(seen + 1, P(count + 1)));
        } while (any(seen <= count));
    }
};

}  // namespace ordmap::ORDMAP_ISA
