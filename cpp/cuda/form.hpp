// What a kernel is compiled for, and what each launch brings.
// python/ordmap_fast/_backends/cuda/form.py says what the fields mean.
#pragma once

#include "../simd/pack.hpp"

namespace ordmap::ORDMAP_ISA {

using Word = long long;

enum class Type {
    none,
    bool_,
    int8,
    int16,
    int32,
    int64,
    uint8,
    uint16,
    uint32,
    uint64,
    float16,
    bfloat16,
    float32,
    float64
};

enum class Memory { registers, shared, global };

struct Array {
    Type type;
    int axes;
    bool has_table;
    int word;
};

struct Stage {
    int parameters, first, outputs;
    bool labelled;
    Array out;
};

struct Bins {
    int result, scale, size;
};

struct Adding {
    Bins outer, inner;
    int terms, term_count, before, list, held, counts;
};

struct Form {
    int classes, width, filled, outputs;
    double tie, slack, tolerance;
    bool permuted, repair, propagate, wants_log_mass;
    int map;
    Array source, labels, groups, weights;
    int packed_size, staged_pitch;
    Memory memory;
    int threads, tile_packs, pitch, shared_bytes;
    int tally_count, tallies, held;
};

struct Call {
    const double* numbers;
    const int* wholes;
    const Word* words;

    ORDMAP_INLINE Word rows() const { return words[0]; }
    ORDMAP_INLINE char* workspace() const { return global_memory(words[1]); }
    // How many rows there are from the first bad one on, or 0.
    ORDMAP_INLINE unsigned long long* verdict() const {
        return reinterpret_cast<unsigned long long*>(global_memory(words[2]));
    }
    ORDMAP_INLINE double* sums() const { return reinterpret_cast<double*>(verdict() + 1); }
    ORDMAP_INLINE Word* lists() const { return reinterpret_cast<Word*>(global_memory(words[3])); }
    ORDMAP_INLINE Word group_count() const { return words[4]; }
    // A block has so many copies of the first so many sums in shared memory.
    ORDMAP_INLINE int copies() const { return int(words[5]); }
    ORDMAP_INLINE int cached() const { return int(words[6]); }
};

}  // namespace ordmap::ORDMAP_ISA
