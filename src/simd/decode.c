#include "simd/decode.h"

#include <assert.h>
#include <float.h>
#include <math.h>

#include "base/timestamp.h"
#include "simd/decode_kernels.h"
#include "simd/format.h"
#include "simd/stored.h"

enum { THOUSAND_PLACES = 3, SAMPLED_ROWS = 4 };

static bool parse_row(Env *env, Arena *arena, Cell text, DecimalMark mark, size_t row, Column *numbers,
                      Undecoded *bad) {
    NumberSyntax syntax = decimal_parse(env, arena, text, mark, &numbers->cells[row]);
    if (syntax != NUMBER_OK) bad->rows[bad->count++] = (uint32_t)row;
    return syntax != NUMBER_NO_MEMORY;
}

static char point_of(DecimalMark mark) {
    return mark == MARK_COMMA ? ',' : '.';
}

static int doubtful_scale(DecimalMark mark) {
    return mark == MARK_UNSURE ? THOUSAND_PLACES : NOT_DECODED;
}

/* Parses the rows that the kernel for short cells could not. A big number stays in its cell, with the scale
 * NOT_DECODED. */
static bool parse_rest(Env *env, Arena *arena, const Cell *text, size_t count, DecimalMark mark,
                       int64_t *scales, Column *numbers, Undecoded *bad) {
    uint32_t rows[BATCH_ROWS + BATCH_PADDING];
    const DecimalKernels *kernels = decimal_kernels(env);
    int doubtful = doubtful_scale(mark);
    kernels->long_decimals(text, count, point_of(mark), doubtful, numbers->ints, scales);
    size_t left = kernels->pick_undecoded(scales, doubtful, count, rows);
    for (const uint32_t *row = rows; row < rows + left; row++) {
        TRY(parse_row(env, arena, text[*row], mark, *row, numbers, bad));
        Cell number = numbers->cells[*row];
        numbers->ints[*row] = cell_is_empty(number) ? MISSING_INT : (int64_t)number.low;
        scales[*row] = cell_is_long(number) ? NOT_DECODED : (int64_t)decimal_small_scale(number);
    }
    return true;
}

static int count_places(const Cell *text, char point) {
    const char *bytes = cell_data(text);
    int size = (int)cell_size(*text), places = 0;
    while (places < size && bytes[size - 1 - places] != point)
        places++;
    return places < size ? places : 0;
}

/* Prices and measurements seldom have more places in any row than in their first few. */
static bool decode_fixed_point(const Env *env, const Cell *text, size_t count, DecimalMark mark,
                               Column *numbers) {
    int places = 0;
    for (size_t row = 0; row < min_size(count, SAMPLED_ROWS); row++) {
        int own = count_places(&text[row], point_of(mark));
        if (own > places) places = own;
    }
    if (!places || places > MOST_FIXED_PLACES || (mark == MARK_UNSURE && places >= THOUSAND_PLACES))
        return false;
    return decimal_kernels(env)->fixed_point(text, count, point_of(mark), (unsigned)places, numbers);
}

bool decode_numbers(Env *env, Arena *arena, const Cell *text, size_t count, DecimalMark mark, Column *numbers,
                    Undecoded *bad) {
    assert(count <= BATCH_ROWS);
    const DecimalKernels *kernels = decimal_kernels(env);
    bad->count = 0;
    int bits = whole_kernels(env)->wholes(text, count, numbers->ints);
    if (bits != NOT_DECODED) {
        column_set_ints(numbers, 0, (unsigned)bits, false);
        return true;
    }
    if (decode_fixed_point(env, text, count, mark, numbers)) return true;

    int64_t scales[BATCH_ROWS + BATCH_PADDING];
    int scale = kernels->decimals(text, count, point_of(mark), numbers->ints, scales);
    if (scale == NOT_DECODED || scale == doubtful_scale(mark)) {
        TRY(parse_rest(env, arena, text, count, mark, scales, numbers, bad));
        scale = kernels->unify_scales(numbers->ints, scales, count);
    }
    if (scale != NOT_DECODED) {
        stored_kernels(env)->take(numbers, numbers->ints, count, (unsigned)scale);
        return true;
    }
    for (size_t i = 0; i < count; i++)
        if (scales[i] != NOT_DECODED)
            numbers->cells[i] = numbers->ints[i] == MISSING_INT
                                    ? (Cell){}
                                    : decimal_small(numbers->ints[i], (unsigned)scales[i]);
    column_narrow(numbers, count);
    return true;
}

void decode_dates(const Env *env, const Cell *text, size_t count, mpjoin_date_order order, Column *dates,
                  Undecoded *bad) {
    assert(count <= BATCH_ROWS);
    bad->count = 0;
    bool has_missing = false;
    bool some_left = whole_kernels(env)->dates(text, count, dates->ints);
    for (size_t i = 0; some_left && i < count; i++) {
        if (dates->ints[i] != MISSING_INT || date_parse(text[i], order, &dates->ints[i]) == DATE_OK) continue;
        dates->ints[i] = MISSING_INT;
        has_missing = true;
        if (!cell_is_missing_word(text[i])) bad->rows[bad->count++] = (uint32_t)i;
    }
    column_set_ints(dates, 0, DATE_BITS, has_missing);
}

void decode_whole_keys(const Env *env, const Cell *cells, size_t count, int64_t *values) {
    whole_kernels(env)->whole_keys(cells, count, values);
}

static bool scale_all(const Env *env, const void *values, bool single, size_t first, size_t count,
                      unsigned scale, Column *numbers) {
    const StoredKernels *kernels = stored_kernels(env);
    int64_t *mantissas = numbers->ints + first;
    return single ? kernels->floats_to_decimals((const float *)values + first, count, scale, mantissas)
                  : kernels->doubles_to_decimals((const double *)values + first, count, scale, mantissas);
}

/* The least scale from `scale` on that suits these rows, or DBL_DIG. */
static unsigned find_scale(const Env *env, const void *values, bool single, size_t first, size_t count,
                           unsigned scale, Column *numbers) {
    while (scale < DBL_DIG && !scale_all(env, values, single, first, count, scale, numbers))
        scale++;
    return scale;
}

static bool decode_reals(Env *env, Arena *arena, const void *values, bool single, size_t count,
                         Column *numbers, Undecoded *bad) {
    assert(count <= BATCH_ROWS);
    bad->count = 0;
    unsigned guess = find_scale(env, values, single, 0, min_size(count, BATCH_PADDING), 0, numbers);
    unsigned scale = find_scale(env, values, single, 0, count, guess, numbers);
    if (scale < DBL_DIG) {
        stored_kernels(env)->take(numbers, numbers->ints, count, scale);
        return true;
    }
    for (size_t i = 0; i < count; i++) {
        double value = single ? ((const float *)values)[i] : ((const double *)values)[i];
        if (isinf(value)) bad->rows[bad->count++] = (uint32_t)i;
        TRY(real_to_decimal(env, arena, value, single ? DIGITS_OF_SINGLE : DIGITS_OF_DOUBLE,
                            &numbers->cells[i]));
    }
    column_narrow(numbers, count);
    return true;
}

bool decode_doubles(Env *env, Arena *arena, const double *values, size_t count, Column *numbers,
                    Undecoded *bad) {
    return decode_reals(env, arena, values, false, count, numbers, bad);
}

bool decode_floats(Env *env, Arena *arena, const float *values, size_t count, Column *numbers,
                   Undecoded *bad) {
    return decode_reals(env, arena, values, true, count, numbers, bad);
}

bool format_reals(Env *env, Arena *arena, const double *values, size_t count, const Undecoded *infinite,
                  Column *out) {
    assert(out->is_number && !out->is_float);
    if (out->narrow && !out->scale && !out->has_missing && !infinite->count) {
        out->is_number = false;
        return true;
    }
    Cell formatted[BATCH_ROWS + BATCH_PADDING];
    const Cell *text = format_column(env, arena, out, count, DECIMAL_SHORTEST, formatted);
    TRY(text);
    memmove(out->cells, text, count * sizeof(Cell));
    for (size_t i = 0; i < infinite->count; i++)
        out->cells[infinite->rows[i]] =
            values[infinite->rows[i]] < 0 ? cell_of("-inf", 4) : cell_of("inf", 3);
    column_set_cells(out, false);
    return true;
}
