/* The kernels of simd/sort_keys.h. */
#include "simd/sort_keys.h"

#include "simd/lanes.h"

/* A value's bytes, the first in the lowest, and how many they are. */
typedef struct {
    Lanes bytes, size;
} KeyPart;

ALWAYS_INLINE Lanes swap_bytes(Lanes words) {
#define REVERSED(i)                                                                                          \
    8 * (i) + 7, 8 * (i) + 6, 8 * (i) + 5, 8 * (i) + 4, 8 * (i) + 3, 8 * (i) + 2, 8 * (i) + 1, 8 * (i)
    return (Lanes)__builtin_shufflevector((LaneBytes)words, (LaneBytes)words, EVERY_LANE(REVERSED));
}

ALWAYS_INLINE KeyPart whole_part(Lanes values, KeyColumn key, size_t most_size) {
    Lanes is_null = (Lanes)(values == MISSING_LANES), is_negative = lanes_less(values, (Lanes){});
    Lanes doubled = ((values ^ is_negative) - is_negative) << 1, size = {};
    for (size_t bytes = 0; bytes + 1 < most_size; bytes++)
        size -= (Lanes)(doubled >> 8 * bytes != 0);
    Lanes word =
        ((lanes_of(SIZE_BASE) + size) << 8 * size | doubled) ^ is_negative ^ -(uint64_t)key.descending;
    word = lanes_select(is_null, lanes_of(key.nulls_first ? NULL_FIRST : NULL_LAST), word);
    return (KeyPart){swap_bytes(word << (56 - 8 * size)), size + 1};
}

ALWAYS_INLINE KeyPart float_part(RealLanes values, KeyColumn key) {
    Lanes bits = (Lanes)(values + 0.0), is_number = (Lanes)(values <= (double)INFINITY);
    Lanes rank = bits ^ (lanes_less(bits, (Lanes){}) | (uint64_t)INT64_MIN) ^ -(uint64_t)key.descending;
    return (KeyPart){swap_bytes(lanes_select(is_number, rank, lanes_of(-(uint64_t)!key.nulls_first))),
                     lanes_of(sizeof(double))};
}

static void append(KeyColumn key, bool is_first, size_t count, Cell *cells) {
    const Column column = *key.values;
    const size_t most_size = short_key_size(&column);
    FOR_VECTORS (i, count) {
        KeyPart part = column.is_float ? float_part(reals_at(column.reals, i), key)
                                       : whole_part(lanes_load(column.ints + i), key, most_size);
        CellLanes cell = is_first ? (CellLanes){} : lanes_load_cells(cells + i);
        Lanes used = cell.high >> CELL_TAG_SHIFT, in_low = lanes_less(used, lanes_of(8)),
              shift = 8 * used & 63;
        Lanes first = part.bytes << shift, rest = part.bytes >> 1 >> (63 - shift);
        cell.low |= first & in_low;
        cell.high += lanes_select(in_low, rest, first) + (part.size << CELL_TAG_SHIFT);
        lanes_store_cells(cells + i, cell);
    }
}

const SortKeyKernels KERNEL_TABLE(sort_key_kernels) = {append};
