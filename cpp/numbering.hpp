// Numbers the distinct values of a column in the order in which they come, by a hash table.
#pragma once

#include <cstring>
#include <limits>
#include <stdexcept>
#include <vector>

#include "sweep.hpp"

namespace ordmap {

// For up to eight bytes, no two values share a hash.
inline std::uint64_t hash_of(const char* value, Index size) {
    std::uint64_t hash = 0;
    const auto mix = [&](std::uint64_t word) {
        hash = (hash ^ word) * 0x9e3779b97f4a7c15;
        hash = (hash ^ hash >> 32) * 0xd6e8feb86659fd93;
    };
    std::uint64_t word = 0;
    for (; size >= 8; value += 8, size -= 8) std::memcpy(&word, value, 8), mix(word);
    for (word = 0; size > 0; --size) word = word << 8 | std::uint8_t(value[size - 1]);
    return word ? (mix(word), hash) : hash;
}

// Fills `codes`, and returns the first row of each code. Values are equal where their bytes are.
inline std::vector<Index> number_distinct(Column column, Index rows, Index size,
                                          std::int32_t* codes) {
    struct Slot {
        std::uint64_t hash;
        std::int32_t code = -1;
    };
    constexpr Index batch = 64;  // its slots are asked for together
    const auto value = [&](Index row) { return column.data + row * column.stride; };
    int shift = 64 - 10;
    std::vector<Slot> slots(1 << 10);
    std::vector<Index> firsts;
    const auto find = [&](std::uint64_t hash, auto is_it) -> Slot& {
        std::size_t at = std::size_t(hash >> shift);
        while (slots[at].code >= 0 && !is_it(slots[at])) at = (at + 1) & (slots.size() - 1);
        return slots[at];
    };
    for (Index first = 0; first < rows; first += batch) {
        // A small table stays nearly empty, so that a search seldom takes a second step.
        if ((firsts.size() + batch) * (slots.size() < 1 << 16 ? 8 : 2) > slots.size()) {
            if (firsts.size() >= 1 << 30) throw std::length_error("there are too many groups");
            std::vector<Slot> earlier(2 * slots.size());
            earlier.swap(slots), --shift;
            for (const Slot& slot : earlier)
                if (slot.code >= 0) find(slot.hash, [](const Slot&) { return false; }) = slot;
        }
        const Index count = rows - first < batch ? rows - first : batch;
        std::uint64_t hashes[batch];
        for (Index i = 0; i < count; ++i)
            __builtin_prefetch(&slots[(hashes[i] = hash_of(value(first + i), size)) >> shift]);
        for (Index i = 0; i < count; ++i) {
            Slot& slot = find(hashes[i], [&](const Slot& other) {
                return other.hash == hashes[i] &&
                       (size <= 8 ||
                        !std::memcmp(value(firsts[other.code]), value(first + i), size));
            });
            if (slot.code < 0) {
                slot = {hashes[i], std::int32_t(firsts.size())};
                firsts.push_back(first + i);
            }
            codes[first + i] = slot.code;
        }
    }
    return firsts;
}

}  // namespace ordmap
