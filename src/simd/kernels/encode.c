/* Ranges, narrower integers, differences and bit packing. */
#include "simd/encode.h"

#include "simd/lanes.h"

/* ---- Ranges ---- */

ALWAYS_INLINE int64_t least_lane(Lanes lanes) {
    int64_t least = INT64_MAX;
    for (int i = 0; i < LANES; i++)
        least = (int64_t)lanes[i] < least ? (int64_t)lanes[i] : least;
    return least;
}

/* Less one, MISSING_INT wraps around to the top, where it cannot be the least. */
static IntRange int_range(const int64_t *values, size_t count) {
    Lanes below_least = lanes_of(INT64_MAX), greatest = MISSING_LANES;
    FOR_VECTORS (i, count) {
        Lanes lanes = lanes_load(values + i);
        if (count - i < LANES) lanes = lanes_select(lanes_live(count - i), lanes, MISSING_LANES);
        below_least = lanes_min(below_least, lanes - 1);
        greatest = lanes_max(greatest, lanes);
    }
    int64_t below = least_lane(below_least);
    return (IntRange){below + (below < INT64_MAX), ~least_lane(~greatest)};
}

/* The lanes past the last value repeat the first. */
ALWAYS_INLINE RealLanes live_reals(const Real *values, size_t i, size_t count) {
    if (count - i >= LANES) return reals_at(values, i);
    return reals_select(lanes_live(count - i), reals_at(values, i), reals_of(*values));
}

static RealRange real_range(const Real *values, size_t count) {
    RealLanes least = reals_of(INFINITY), least_negated = least;
    FOR_VECTORS (i, count) {
        RealLanes lanes = live_reals(values, i, count);
        least = reals_min(lanes, least);
        least_negated = reals_min(-lanes, least_negated);
    }
    RealRange range = {least[0], -least_negated[0]};
    for (int i = 1; i < LANES; i++)
        range = (RealRange){fmin(range.least, least[i]), fmax(range.greatest, -least_negated[i])};
    return range;
}

static size_t total_size(const Cell *cells, size_t count) {
    Lanes sizes = {};
    FOR_VECTORS (i, count) {
        Lanes high = lanes_load_cells(cells + i).high;
        sizes += lanes_select(lanes_less(high, (Lanes){}), high & UINT32_MAX, high >> CELL_TAG_SHIFT) &
                 lanes_live(count - i);
    }
    return lanes_sum(sizes);
}

static bool has_nan(const Real *values, size_t count) {
    Lanes found = {};
    FOR_VECTORS (i, count)
        found |= lanes_less(lanes_of(real_bits(INFINITY)), (Lanes)live_reals(values, i, count) & INT64_MAX);
    return lanes_or(found);
}

/* ---- Narrower integers ---- */

/* NOLINTBEGIN(bugprone-macro-parentheses): `Small` is a type */
#define DEFINE_RESIZING(Small, least)                                                                        \
    typedef Small Small##_lanes __attribute__((vector_size(sizeof(Small) * LANES)));                         \
    static void shrink_to_##Small(const int64_t *values, size_t count, char *out) {                          \
        FOR_VECTORS (i, count) {                                                                             \
            SignedLanes lanes = (SignedLanes)lanes_max(lanes_load(values + i), lanes_of((uint64_t)(least))); \
            Small##_lanes small = __builtin_convertvector(lanes, Small##_lanes);                             \
            memcpy(out + i * sizeof(Small), &small, sizeof small);                                           \
        }                                                                                                    \
    }                                                                                                        \
    static void widen_##Small(const char *bytes, size_t count, int64_t *values) {                            \
        FOR_VECTORS (i, count) {                                                                             \
            Small##_lanes small;                                                                             \
            memcpy(&small, bytes + i * sizeof(Small), sizeof small);                                         \
            SignedLanes lanes = __builtin_convertvector(small, SignedLanes);                                 \
            store_unless((Lanes)(lanes == (least)), values + i, (Lanes)lanes);                               \
        }                                                                                                    \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

DEFINE_RESIZING(int8_t, INT8_MIN)
DEFINE_RESIZING(int16_t, INT16_MIN)
DEFINE_RESIZING(int32_t, INT32_MIN)

static void shrink(const int64_t *values, size_t count, size_t size, char *out) {
    (size == 1 ? shrink_to_int8_t : size == 2 ? shrink_to_int16_t : shrink_to_int32_t)(values, count, out);
}

static void widen(const char *bytes, size_t count, size_t size, int64_t *values) {
    (size == 1 ? widen_int8_t : size == 2 ? widen_int16_t : widen_int32_t)(bytes, count, values);
}

/* ---- Doubles that are short decimals ---- */

/* A power of ten's reciprocal in two parts, which spares a division. An int32 times `high` is exact, so the
 * sum of both products is within 2^-20 ulp of the quotient. Up to MOST_SHRUNK_PLACES, no quotient is so near
 * a tie. So all instruction sets get the nearest double, whether or not they fuse the operations. */
typedef struct {
    double high, low;
} Reciprocal;

static Reciprocal reciprocal_of(unsigned places) {
    assert(places <= MOST_SHRUNK_PLACES);
    double power = (double)powers_of_ten[places];
    double high = real_from_bits(real_bits(1 / power) & ~(uint64_t)INT32_MAX);
    return (Reciprocal){high, (1 - high * power) / power};
}

ALWAYS_INLINE RealLanes reals_of_units(Lanes units, Reciprocal unit) {
    RealLanes whole = reals_from_whole(units);
    return whole * unit.high + whole * unit.low;
}

static bool shrink_reals(const Real *values, size_t count, unsigned places, char *out) {
    Reciprocal unit = reciprocal_of(places);
    double power = (double)powers_of_ten[places];
    FOR_VECTORS (i, count) {
        RealLanes lanes = live_reals(values, i, count);
        Lanes missing = lanes_less(lanes_of(real_bits(INFINITY)), (Lanes)lanes & INT64_MAX);
        Lanes units = reals_to_whole(lanes * power);
        Lanes fits = (Lanes)(units + INT32_MAX < UINT32_MAX) &
                     (Lanes)((Lanes)reals_of_units(units, unit) == (Lanes)lanes);
        if (lanes_any_negative(~(fits | missing))) return false;
        units = lanes_select(missing, lanes_of((uint64_t)INT32_MIN), units);
        int32_t_lanes small = __builtin_convertvector((SignedLanes)units, int32_t_lanes);
        memcpy(out + i * sizeof(int32_t), &small, sizeof small);
    }
    return true;
}

static void widen_reals(const char *bytes, size_t count, unsigned places, Real *values) {
    Reciprocal unit = reciprocal_of(places);
    FOR_VECTORS (i, count) {
        int32_t_lanes small;
        memcpy(&small, bytes + i * sizeof(int32_t), sizeof small);
        SignedLanes units = __builtin_convertvector(small, SignedLanes);
        lanes_store(values + i, (Lanes)reals_select((Lanes)(units == INT32_MIN), reals_of(NAN),
                                                    reals_of_units((Lanes)units, unit)));
    }
}

/* ---- Differences ---- */

static void deltas(const int64_t *values, size_t count, DeltaBlock *block) {
    Lanes least = lanes_of(INT64_MAX);
    FOR_VECTORS (i, count) {
        Lanes lanes = lanes_load(values + i) - lanes_load(values + i - 1);
        lanes_store(block->rests + i, lanes);
        least =
            lanes_min(least, count - i < LANES ? lanes_select(lanes_live(count - i), lanes, least) : lanes);
    }
    block->least = least_lane(least);
    for (size_t i = count; i < DELTA_BLOCK; i++)
        block->rests[i] = (uint64_t)block->least;
    least = lanes_of((uint64_t)block->least);
    for (size_t mini = 0; mini < MINIBLOCKS; mini++) {
        uint64_t *rests = block->rests + mini * MINIBLOCK;
        Lanes all = {};
        FOR_VECTORS (i, MINIBLOCK) {
            Lanes lanes = lanes_load(rests + i) - least;
            lanes_store(rests + i, lanes);
            all |= lanes;
        }
        block->widths[mini] = (uint8_t)bit_length(lanes_or(all));
    }
}

/* Each store depends on the one before, so as many values as fit are joined first. */
ALWAYS_INLINE void pack_joined(const uint64_t *values, unsigned width, unsigned joined, char *out) {
    uint64_t held = 0;
    unsigned bits = 0;
    for (size_t i = 0; i < MINIBLOCK; i += joined) {
        uint64_t word = 0;
#pragma GCC unroll 8
        for (unsigned k = joined; k > 0; k--)
            word = word << width | values[i + k - 1];
        held |= word << bits;
        bits += joined * width;
        memcpy(out, &held, sizeof held);
        out += bits / 8;
        held >>= bits / 8 * 8;
        bits %= 8;
    }
}

static void pack(const uint64_t *values, unsigned width, char *out) {
    assert(width <= MOST_PACKED_BITS);
    if (width > MOST_PACKED_BITS / 2)
        pack_joined(values, width, 1, out);
    else if (width > MOST_PACKED_BITS / 4)
        pack_joined(values, width, 2, out);
    else if (width)
        pack_joined(values, width, 4, out);
}

const EncodeKernels KERNEL_TABLE(encode_kernels) = {int_range, real_range,   total_size,  has_nan, shrink,
                                                    widen,     shrink_reals, widen_reals, deltas,  pack};
