#include "io/hdf5/twin.h"

#include <math.h>
#include <stdckdint.h>

#include "simd/convert.h"

/* Float64 values are compared as such, since the text may have more digits than they hold. */
static size_t count_agreeing_doubles(const Env *env, const Column *numbers, StoredValues stored) {
    Real rounded[BATCH_ROWS + BATCH_PADDING] = {};
    numbers_to_floats(env, numbers, stored.count, &(Column){.reals = rounded});
    if (stored.stride == sizeof(double) && !memcmp(rounded, stored.first, stored.count * sizeof(double)))
        return stored.count;
    for (size_t row = 0; row < stored.count; row++) {
        double value;
        memcpy(&value, stored.first + row * stored.stride, sizeof value);
        if (value != rounded[row] && !(isnan(value) && isnan(rounded[row]))) return row;
    }
    return stored.count;
}

static bool same_number(Cell a, Cell b) {
    if (cell_equal(a, b)) return true;
    return !cell_is_empty(a) && !cell_is_empty(b) && !decimal_compare(a, b);
}

static bool compare_decimals(Env *env, Arena *arena, const Column *numbers, StoredValues stored,
                             size_t *agreeing) {
    ColumnRoom room;
    Column own = COLUMN_IN(room);
    Undecoded infinite = {.count = 0};
    TRY(values_load(env, arena, stored, TYPE_NUMBER, &own));
    if (!own.is_number) TRY(decode_numbers(env, arena, own.cells, stored.count, MARK_POINT, &own, &infinite));
    size_t count = infinite.count ? infinite.rows[0] : stored.count, row = 0;
    if (own.narrow && numbers->narrow && numbers->scale >= own.scale) {
        int64_t power = powers_of_ten[numbers->scale - own.scale], scaled;
        while (row < count && !ckd_mul(&scaled, own.ints[row], power) && scaled == numbers->ints[row])
            row++;
    }
    while (row < count && same_number(column_number(&own, row), column_number(numbers, row)))
        row++;
    *agreeing = row;
    return true;
}

bool twin_compare(Env *env, Arena *arena, Column *text, StoredValues stored, Column *numbers,
                  size_t *agreeing) {
    Undecoded bad;
    /* The text has a decimal point, whatever mark the table's other text has. */
    TRY(decode_numbers(env, arena, text->cells, stored.count, MARK_POINT, numbers, &bad));
    if (bad.count) stored.count = bad.rows[0];
    if (!field_is_float(stored.field) || field_float_type(stored.field) != TYPE_FLOAT)
        return compare_decimals(env, arena, numbers, stored, agreeing);
    *agreeing = count_agreeing_doubles(env, numbers, stored);
    return true;
}

const char *twin_complaint(Env *env, const Hdf5Field *field) {
    return env_print(env,
                     "%s no longer agrees with its exact text in %s (if the column was edited, delete that "
                     "text in h5py: del file[\"%s\"])",
                     field->path, field->twin->path, field->twin->path);
}
