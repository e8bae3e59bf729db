// Reading and writing the caller's memory, in any type and layout.
#pragma once

#include "form.hpp"

namespace ordmap::ORDMAP_ISA {

template <class Stored>
ORDMAP_INLINE Stored read(const char* from) {
    return *reinterpret_cast<const Stored*>(from);
}

template <class T>
ORDMAP_INLINE T read_as(Type type, const char* from) {
    switch (type) {
        case Type::bool_: return T(read<unsigned char>(from) != 0);
        case Type::int8: return T(read<signed char>(from));
        case Type::int16: return T(read<short>(from));
        case Type::int32: return T(read<int>(from));
        case Type::int64: return T(read<long long>(from));
        case Type::uint8: return T(read<unsigned char>(from));
        case Type::uint16: return T(read<unsigned short>(from));
        case Type::uint32: return T(read<unsigned>(from));
        case Type::uint64: return T(read<unsigned long long>(from));
        case Type::float16: return T(from_float16(read<unsigned short>(from)));
        case Type::bfloat16: return T(bit_cast<float>(unsigned(read<unsigned short>(from)) << 16));
        case Type::float32: return T(read<float>(from));
        default: return T(read<double>(from));
    }
}

template <class Stored>
ORDMAP_INLINE void write(char* to, Stored value) {
    *reinterpret_cast<Stored*>(to) = value;
}

// As many of the lowest bits as the type has.
ORDMAP_INLINE void write_bits(Type type, char* to, Word bits) {
    switch (type) {
        case Type::bool_:
        case Type::int8:
        case Type::uint8: return write(to, char(bits));
        case Type::float16:
        case Type::int16:
        case Type::uint16: return write(to, short(bits));
        case Type::int32:
        case Type::uint32:
        case Type::float32: return write(to, int(bits));
        default: return write(to, bits);
    }
}

// An array of a launch.
class View {
    enum { address, row_stride, column_stride, table, table_size, first_code, skipped, inner_axes };
    const Array array;
    const Word* const words;

  public:
    ORDMAP_INLINE View(const Array& array_, const Call& call)
        : array(array_), words(call.words + array_.word) {}

    ORDMAP_INLINE explicit operator bool() const { return array.type != Type::none; }
    ORDMAP_INLINE char* start() const { return global_memory(words[address]); }
    ORDMAP_INLINE bool is_aligned() const { return words[address] % 16 == 0; }
    ORDMAP_INLINE Word column_step() const { return words[column_stride]; }

    // Each inner axis has a length and a stride, and the innermost comes first.
    ORDMAP_INLINE char* at(Word row) const {
        unsigned long long rest = row + (array.axes > 1 ? words[skipped] : 0);
        Word offset = 0;
#pragma unroll
        for (int axis = 0; axis < array.axes - 1; ++axis) {
            const Word length = words[inner_axes + 2 * axis];
            offset += Word(rest % length) * words[inner_axes + 2 * axis + 1];
            rest /= length;
        }
        return start() + (offset + Word(rest) * words[row_stride]);
    }

    template <class T>
    ORDMAP_INLINE T get(Word row) const {
        return read_as<T>(array.type, at(row));
    }

    // The class or group that a code stands for, or what stands for none.
    ORDMAP_INLINE int index(Word code) const {
        using Unsigned = unsigned long long;
        const Unsigned offset = Unsigned(code) - Unsigned(words[first_code]);
        if (offset >= Unsigned(words[table_size])) return unknown_label;
        return array.has_table ? read<int>(global_memory(words[table]) + 4 * offset) : int(offset);
    }

    // A table has the bits of what a missing row gives, and then those of each class.
    template <class T>
    ORDMAP_INLINE void set(char* to, T value, bool missing) const {
        const Type type = array.type;
        if (array.has_table) {
            const int place = missing ? 0 : int(value) + 1;
            return write_bits(type, to, read<Word>(global_memory(words[table]) + 8 * place));
        }
        if (type == Type::float32) return write(to, missing ? float(not_a_number) : float(value));
        if (type == Type::float64) return write(to, missing ? not_a_number : double(value));
        write_bits(type, to,
                   missing ? -int(Type::int8 <= type && type <= Type::int64) : int(value));
    }
};

}  // namespace ordmap::ORDMAP_ISA
