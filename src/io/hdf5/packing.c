#include "io/hdf5/packing.h"

#include <stdckdint.h>
#include <stdlib.h>

#include "simd/stored.h"

/* Sets `mantissa` to that of a small number at a scale no less than its own; false if it does not fit. */
static bool rescale(Cell number, unsigned scale, int64_t *mantissa) {
    int64_t power = powers_of_ten[scale - decimal_small_scale(number)];
    return !ckd_mul(mantissa, (int64_t)number.low, power) && *mantissa != INT64_MIN;
}

/* Scaling as one multiplication and one addition of 64 bits, which give numbers with `scale` places. */
typedef struct {
    unsigned scale;
    int64_t factor, offset;
} NarrowScaling;

/* For values of so many places and bits. False if a result might not fit. */
static bool find_narrow_scaling(const Packing *packing, unsigned scale, unsigned bits, NarrowScaling *out) {
    TRY(decimal_is_small(packing->scale) && decimal_is_small(packing->offset));
    out->scale =
        (unsigned)max_size(scale + decimal_small_scale(packing->scale), decimal_small_scale(packing->offset));
    TRY(out->scale <= DECIMAL_INT_DIGITS && rescale(packing->scale, out->scale - scale, &out->factor) &&
        rescale(packing->offset, out->scale, &out->offset));
    return bits + bit_length((uint64_t)llabs(out->factor)) < NARROW_BITS &&
           bit_length((uint64_t)llabs(out->offset)) < NARROW_BITS;
}

bool packing_stays_narrow(const Packing *packing, unsigned bits) {
    return find_narrow_scaling(packing, 0, bits, &(NarrowScaling){});
}

/* False, with the column unchanged, if a result might not fit 64 bits. */
static bool scale_narrow(const Env *env, const Packing *packing, size_t count, Column *numbers) {
    NarrowScaling by;
    TRY(numbers->narrow && find_narrow_scaling(packing, numbers->scale, numbers->bits, &by));
    stored_kernels(env)->scale_integers(numbers->ints, count, by.factor, by.offset);
    uint64_t most =
        ((UINT64_C(1) << numbers->bits) - 1) * (uint64_t)llabs(by.factor) + (uint64_t)llabs(by.offset);
    column_set_ints(numbers, by.scale, bit_length(most), numbers->has_missing);
    return true;
}

bool packing_scale(Env *env, Arena *arena, const Packing *packing, size_t count, Column *numbers) {
    if (!packing->is_scaled || scale_narrow(env, packing, count, numbers)) return true;
    for (size_t row = 0; row < count; row++) {
        Cell product;
        TRY(decimal_apply(env, arena, DECIMAL_MULTIPLY, column_number(numbers, row), packing->scale,
                          &product));
        TRY(decimal_apply(env, arena, DECIMAL_ADD, product, packing->offset, &numbers->cells[row]));
    }
    column_narrow(numbers, count);
    return true;
}
