/* Unshuffles, widens, blanks, scales and measures stored numbers, one value a lane. */
#include "simd/stored.h"

#include <math.h>

#include "base/digits.h"
#include "simd/lanes.h"

/* Converts a run of `Stored` to `Wide`. Values that are apart are gathered, and the last few go one by one,
 * as a vector of them would reach past the slack. */
#define WIDEN(Stored, Wide, run, out)                                                                        \
    do {                                                                                                     \
        typedef Stored Narrow __attribute__((vector_size(sizeof(Stored) * LANES)));                          \
        typedef Wide Widened __attribute__((vector_size(sizeof(Wide) * LANES)));                             \
        typedef Stored Unaligned __attribute__((aligned(1), may_alias));                                     \
        Narrow values;                                                                                       \
        size_t row = 0;                                                                                      \
        for (; (run).stride == sizeof(Stored) && row < (run).count; row += LANES) {                          \
            memcpy(&values, (run).first + row * sizeof(Stored), sizeof values);                              \
            lanes_store((out) + row, (Lanes) __builtin_convertvector(values, Widened));                      \
        }                                                                                                    \
        for (; row + LANES <= (run).count; row += LANES) {                                                   \
            values = (Narrow){EVERY_LANE(VALUE_OF_LANE)};                                                    \
            lanes_store((out) + row, (Lanes) __builtin_convertvector(values, Widened));                      \
        }                                                                                                    \
        for (; row < (run).count; row++)                                                                     \
            (out)[row] = (Wide)VALUE_OF_LANE(0);                                                             \
    } while (0)
#define VALUE_OF_LANE(lane) (*(const Unaligned *)(run.first + (row + (lane)) * run.stride))

static void widen_signed(StoredRun run, int64_t *out) {
    if (run.size == sizeof(int8_t))
        WIDEN(int8_t, int64_t, run, out);
    else if (run.size == sizeof(int16_t))
        WIDEN(int16_t, int64_t, run, out);
    else if (run.size == sizeof(int32_t))
        WIDEN(int32_t, int64_t, run, out);
    else
        WIDEN(int64_t, int64_t, run, out);
}

static void widen_integers(StoredRun run, bool is_signed, int64_t *out) {
    widen_signed(run, out);
    if (is_signed || run.size == sizeof(int64_t)) return;
    FOR_VECTORS (i, run.count)
        lanes_store(out + i, lanes_load(out + i) & ((UINT64_C(1) << 8 * run.size) - 1));
}

static void widen_floats(StoredRun run, Real *out) {
    if (run.size == sizeof(float))
        WIDEN(float, double, run, out);
    else
        WIDEN(double, double, run, out);
}

static void blank_integers(int64_t *values, size_t count, int64_t fill) {
    FOR_VECTORS (i, count) {
        Lanes stored = lanes_load(values + i);
        lanes_store(values + i, lanes_select((Lanes)(stored == (uint64_t)fill), MISSING_LANES, stored));
    }
}

static void blank_floats(Real *values, size_t count, double fill) {
    FOR_VECTORS (i, count) {
        Lanes stored = lanes_load(values + i);
        lanes_store(values + i,
                    lanes_select((Lanes)((RealLanes)stored == fill), lanes_of(real_bits(NAN)), stored));
    }
}

/* Joins the bytes of as many values as fill whole vectors, and sets `done` to their number. */
#define JOIN_BYTES(Word, bytes, count, out, done)                                                            \
    do {                                                                                                     \
        typedef Word Words __attribute__((vector_size(sizeof(Lanes))));                                      \
        typedef uint8_t Plane                                                                                \
            __attribute__((vector_size(sizeof(Lanes) / sizeof(Word)), aligned(1), may_alias));               \
        for (; (done) + sizeof(Plane) <= (count); (done) += sizeof(Plane)) {                                 \
            Words words = {};                                                                                \
            _Pragma("GCC unroll 8") for (size_t i = 0; i < sizeof(Word); i++) words |=                       \
                __builtin_convertvector(*(const Plane *)((bytes) + i * (count) + (done)), Words)             \
                << (Word)(8 * i);                                                                            \
            lanes_store((out) + (done) * sizeof(Word), (Lanes)words);                                        \
        }                                                                                                    \
    } while (0)

static void unshuffle(const char *bytes, size_t size, size_t count, char *out) {
    size_t done = 0;
    if (size == sizeof(uint16_t)) JOIN_BYTES(uint16_t, bytes, count, out, done);
    if (size == sizeof(uint32_t)) JOIN_BYTES(uint32_t, bytes, count, out, done);
    if (size == sizeof(uint64_t)) JOIN_BYTES(uint64_t, bytes, count, out, done);
    for (size_t i = 0; i < size; i++)
        for (size_t row = done; row < count; row++)
            out[row * size + i] = bytes[i * count + row];
}

static void scale_integers(int64_t *values, size_t count, int64_t factor, int64_t offset) {
    FOR_VECTORS (i, count) {
        Lanes stored = lanes_load(values + i);
        store_unless((Lanes)(stored == MISSING_LANES), values + i,
                     (factor == 1 ? stored : stored * (uint64_t)factor) + (uint64_t)offset);
    }
}

static void scale_floats(Real *values, size_t count, double scale, double offset) {
    FOR_VECTORS (i, count)
        lanes_store(values + i, (Lanes)((RealLanes)lanes_load(values + i) * scale + offset));
}

/* Doubles near this value are 1 apart, so adding it rounds a small value to an integer in the low bits. AVX2
 * has no conversion from double to int64. */
#define ROUNDER 0x1.8p52

/* Guesses the mantissa by multiplying, and checks the guess by dividing, which rounds correctly. At most one
 * decimal of DBL_DIG digits rounds to a given double, so a guess that passes is the shortest decimal. */
ALWAYS_INLINE bool scale_one(double value, double factor, bool single, int64_t *mantissa) {
    double shifted = value * factor + ROUNDER, whole = shifted - ROUNDER, rounder = ROUNDER;
    uint64_t bits, rounder_bits;
    memcpy(&bits, &shifted, sizeof bits);
    memcpy(&rounder_bits, &rounder, sizeof rounder_bits);
    bool missing = value != value;
    *mantissa = missing ? MISSING_INT : (int64_t)(bits - rounder_bits);
    double back = single ? (double)(float)(whole / factor) : whole / factor;
    return missing | ((back == value) & (fabs(whole) < (single ? 1e6 : 1e15)));
}

static bool doubles_to_decimals(const double *values, size_t count, unsigned scale, int64_t *mantissas) {
    double factor = (double)powers_of_ten[scale];
    uint64_t fitting = 0;
    for (size_t i = 0; i < count; i++)
        fitting += scale_one(values[i], factor, false, &mantissas[i]);
    return fitting == count;
}

static bool floats_to_decimals(const float *values, size_t count, unsigned scale, int64_t *mantissas) {
    double factor = (double)powers_of_ten[scale];
    uint64_t fitting = 0;
    for (size_t i = 0; i < count; i++)
        fitting += scale_one(values[i], factor, true, &mantissas[i]);
    return fitting == count;
}

static void take(Column *column, const void *values, size_t count, unsigned scale) {
    column_take(column, values, count, scale);
}

const StoredKernels KERNEL_TABLE(stored_kernels) = {.widen_integers = widen_integers,
                                                    .widen_floats = widen_floats,
                                                    .blank_integers = blank_integers,
                                                    .blank_floats = blank_floats,
                                                    .unshuffle = unshuffle,
                                                    .scale_integers = scale_integers,
                                                    .scale_floats = scale_floats,
                                                    .doubles_to_decimals = doubles_to_decimals,
                                                    .floats_to_decimals = floats_to_decimals,
                                                    .take = take};
