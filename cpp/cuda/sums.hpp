// Adds rows to the tallies, in float64 or as counts. Threads that add to one address wait for each
// other, so a sum gathers first in the thread, then in the block, and last in global memory.
#pragma once

#include "form.hpp"

namespace ordmap::ORDMAP_ISA {

// Where results lie in memory, a kernel need not be compiled for its tallies, which can be many.
template <class Visit>
ORDMAP_INLINE void each_tally_in_wholes(const Form& form, const Call& call, Visit visit) {
    const auto* const tallies = reinterpret_cast<const Adding*>(call.wholes + form.tallies);
    for (int t = 0; t < form.tally_count; ++t) {
        const Adding tally = tallies[t];
        visit(tally, reinterpret_cast<const Term*>(call.wholes + tally.terms));
    }
}

template <class Fixed>
class Sums {
    using P = typename Fixed::P;
    const Form& form;
    const Call& call;
    double* const held;  // The thread's own sums, for as long as its rows are of one group.
    double* const cache = reinterpret_cast<double*>(shared_memory + form.shared_bytes);
    // An odd pitch puts the copies of a sum in different banks.
    const int pitch = call.cached() | 1;
    double* const own_copy = cache + threadIdx.x % call.copies() * pitch;
    int held_group = 0;

  public:
    ORDMAP_INLINE Sums(const Form& form_, const Call& call_, double* held_)
        : form(form_), call(call_), held(held_) {
        if (!form.tally_count) return;
#pragma unroll
        for (int i = 0; i < form.held; ++i) held[i] = 0;
        for (int i = threadIdx.x; i < call.copies() * pitch; i += form.threads) cache[i] = 0;
        __syncthreads();
    }

    ORDMAP_INLINE void add(Word row, int group, double weight, const P* results) {
        if (group != held_group) release();
        held_group = group;
        Fixed::each_tally(call, [&](const Adding& tally, const Term* terms) ORDMAP_LAMBDA {
            const int within =
                bin(tally.outer, results) * tally.inner.size + bin(tally.inner, results);
            const Word cell = Word(group) * cells(tally) + within;
            if (tally.list >= 0) {
                const bool weighed = results[terms[0].result].v > 0;
                call.lists()[tally.list * call.rows() + row] = weighed ? cell : -1;
                return;
            }
#pragma unroll
            for (int t = 0; t < tally.term_count; ++t) {
                double product = results[terms[t].result].v;
                if (terms[t].other >= 0) product *= results[terms[t].other].v;
                for (int i = 0; i < terms[t].power; ++i) product *= weight;
                if (tally.held >= 0) held[tally.held + t] += product;
                else put(tally, cell, t, product);
            }
        });
    }

    ORDMAP_INLINE void finish() {
        if (!form.tally_count) return;
        release();
        __syncthreads();
        Fixed::each_tally(call, [&](const Adding& tally, const Term*) ORDMAP_LAMBDA {
            if (tally.list >= 0) return;
            const Word first = start(tally), size = cells(tally) * Word(tally.term_count);
            const Word end = lesser(first + call.group_count() * size, Word(call.cached()));
            for (Word entry = first + threadIdx.x; entry < end; entry += form.threads) {
                double sum = 0;
                for (int copy = 0; copy < call.copies(); ++copy) {
                    const double* const part = cache + copy * pitch + entry;
                    sum += tally.counts ? *reinterpret_cast<const unsigned*>(part) : *part;
                }
                if (sum != 0) atomicAdd(call.sums() + entry, sum);
            }
        });
    }

  private:
    ORDMAP_INLINE static int cells(const Adding& tally) {
        return tally.outer.size * tally.inner.size;
    }
    ORDMAP_INLINE Word start(const Adding& tally) const {
        return call.group_count() * tally.before;
    }

    // A result goes to the bin that ends at or above it.
    ORDMAP_INLINE int bin(const Bins& bins, const P* results) const {
        if (bins.size == 1) return 0;
        P place = results[bins.result];
        if (bins.scale >= 0) place *= call.numbers[bins.scale];
        return int(ceil(minimum(maximum(place, P(0)), P(bins.size - 1)).v));
    }

    // Shared memory adds integers in one step, but floats only by trying again.
    ORDMAP_INLINE void put(const Adding& tally, Word cell, int term, double value) const {
        if (value == 0) return;
        const Word entry = start(tally) + cell * tally.term_count + term;
        if (entry >= call.cached()) atomicAdd(call.sums() + entry, value);
        else if (tally.counts) atomicAdd(reinterpret_cast<unsigned*>(own_copy + entry), 1u);
        else atomicAdd(own_copy + entry, value);
    }

    ORDMAP_INLINE void release() {
        Fixed::each_tally(call, [&](const Adding& tally, const Term*) ORDMAP_LAMBDA {
            if (tally.held < 0) return;
#pragma unroll
            for (int t = 0; t < tally.term_count; ++t) {
                put(tally, held_group, t, held[tally.held + t]);
                held[tally.held + t] = 0;
            }
        });
    }
};

}  // namespace ordmap::ORDMAP_ISA
