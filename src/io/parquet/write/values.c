#include "io/parquet/write/values.h"

#include "base/decimal_big.h"
#include "base/timestamp.h"
#include "simd/compute.h"
#include "simd/encode.h"

/* Gives `staged`, or a column that was converted from it. */
static Column *read_column(ValueReader *reader, Column *staged, size_t *count) {
    arena_reset(reader->env, reader->arena);
    if (!strip_read(&reader->strips, staged, count)) return nullptr;
    return staged_as(reader->env, reader->arena, staged, *count, reader->result, reader->field->type,
                     reader->scratch + 1);
}

/* ---- Words. These functions return how many they gave. ---- */

static size_t take_wide(const Cell *numbers, size_t rows, unsigned scale, uint16_t *levels, int64_t *words) {
    size_t count = 0;
    for (size_t row = 0; row < rows; row++) {
        levels[row] = !cell_is_empty(numbers[row]);
        if (levels[row]) words[count++] = (int64_t)decimal_mantissa(numbers[row], scale);
    }
    return count;
}

static size_t take_present(const Env *env, const Column *column, size_t rows, uint16_t *levels,
                           int64_t *words) {
    bool is_float = column->is_float;
    if (is_float ? encode_kernels(env)->has_nan(column->reals, rows) : column->has_missing) {
        size_t count = 0;
        for (size_t row = 0; row < rows; row++) {
            int64_t word = words[count] = column->ints[row];
            bool is_present = is_float ? !isnan(real_from_bits((uint64_t)word)) : word != MISSING_INT;
            levels[row] = is_present;
            count += is_present;
        }
        return count;
    }
    for (size_t row = 0; row < rows; row++)
        levels[row] = 1;
    if (column->ints != words) memcpy(words, column->ints, rows * sizeof *words);
    return rows;
}

static void convert_narrow(const Env *env, const ColumnarField *field, unsigned scale, int64_t *words,
                           size_t count) {
    if (field->type == TYPE_DATE) {
        compute_kernels(env)->midnights(words, SECONDS_PER_DAY, count, words);
        for (size_t i = 0; i < count; i++)
            words[i] /= SECONDS_PER_DAY;
    } else if (scale < field->scale) {
        int64_t factor = powers_of_ten[field->scale - scale];
        for (size_t i = 0; i < count; i++)
            words[i] *= factor;
    } else if (scale > field->scale) {
        int64_t divisor = powers_of_ten[scale - field->scale];
        for (size_t i = 0; i < count; i++)
            words[i] /= divisor;
    }
}

bool read_words(ValueReader *reader, uint16_t *levels, int64_t *words, size_t *count) {
    *count = 0;
    for (size_t rows, taken; values_left(reader); levels += rows, words += taken, *count += taken) {
        Column in_place = {.cells = reader->scratch->cells, .ints = words};
        const Column *column = read_column(reader, &in_place, &rows);
        TRY(column);
        taken = column->narrow || column->is_float
                    ? take_present(reader->env, column, rows, levels, words)
                    : take_wide(column->cells, rows, reader->field->scale, levels, words);
        if (column->narrow) convert_narrow(reader->env, reader->field, column->scale, words, taken);
    }
    return true;
}

/* ---- Cells ---- */

/* Turns numbers into 16 bytes each, the most significant first. */
static bool spell_decimals(const ValueReader *reader, Column *numbers, size_t count) {
    uint64_t *halves = arena_alloc(reader->env, reader->arena, count * sizeof(Int128));
    TRY(halves);
    for (size_t row = 0; row < count; row++, halves += 2) {
        Cell number = numbers->cells[row] = column_number(numbers, row);
        if (cell_is_empty(number)) continue;
        Int128 mantissa = decimal_mantissa(number, reader->field->scale);
        halves[0] = __builtin_bswap64((uint64_t)(mantissa >> 64));
        halves[1] = __builtin_bswap64((uint64_t)mantissa);
        numbers->cells[row] = cell_long((const char *)halves, sizeof mantissa);
    }
    return true;
}

bool read_cells(ValueReader *reader, const Cell **cells, size_t *count) {
    Column *column = read_column(reader, reader->scratch, count);
    TRY(column);
    *cells = column->cells;
    return reader->field->type == TYPE_TEXT || spell_decimals(reader, column, *count);
}
