#include "simd/convert.h"

#include <assert.h>
#include <float.h>
#include <strings.h>

#include "base/text.h"
#include "base/timestamp.h"
#include "simd/compute.h"
#include "simd/format.h"
#include "simd/long_decimals.h"
#include "simd/stored.h"

/* ---- Between numbers and floats ---- */

void numbers_to_floats(const Env *env, const Column *in, size_t count, Column *out) {
    assert(!in->is_float && in != out);
    if (in->narrow && in->bits <= DBL_MANT_DIG - 2) {
        compute_kernels(env)->divide_small(in->ints, (double)powers_of_ten[in->scale], count, out->reals);
        for (size_t row = 0; in->has_missing && row < count; row++)
            if (in->ints[row] == MISSING_INT) out->reals[row] = NAN;
    } else {
        long_decimal_kernels(env)->to_reals(in, count, out->reals);
        for (size_t row = 0; row < count; row++)
            if (UNLIKELY(isnan(out->reals[row]))) out->reals[row] = real_from_decimal(column_number(in, row));
    }
    column_set_floats(out);
}

bool floats_to_decimals(Env *env, Arena *arena, const Real *values, size_t count, RealDigits digits,
                        Cell *out) {
    long_decimal_kernels(env)->from_reals(values, count, digits, out);
    for (size_t row = 0; row < count; row++)
        if (UNLIKELY(cell_is_empty(out[row])))
            TRY(real_to_decimal(env, arena, values[row], digits, &out[row]));
    return true;
}

/* ---- Parsing ---- */

static void note_unread(Cell text, size_t row, Undecoded *bad) {
    if (!cell_is_missing_word(text)) bad->rows[bad->count++] = (uint32_t)row;
}

static int64_t parse_boolean(Cell text) {
    static const char *const words[] = {"0", "1", "false", "true", "f", "t", "no", "yes"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (cell_is_word(text, words[i])) return (int64_t)(i % 2);
    return MISSING_INT;
}

bool spells_boolean(Cell text) {
    return parse_boolean(text) != MISSING_INT;
}

static void parse_booleans(const Cell *text, size_t count, Column *out, Undecoded *bad) {
    bool has_missing = false;
    for (size_t row = 0; row < count; row++) {
        out->ints[row] = parse_boolean(text[row]);
        if (out->ints[row] != MISSING_INT) continue;
        has_missing = true;
        note_unread(text[row], row, bad);
    }
    column_set_ints(out, 0, 1, has_missing);
}

/* NaN if it is none. */
static double parse_infinity(Cell text) {
    const char *bytes = cell_data(&text);
    size_t sign_size = cell_size(text) && (*bytes == '-' || *bytes == '+');
    Cell word = cell_of(bytes + sign_size, cell_size(text) - sign_size);
    if (!cell_is_word(word, "inf") && !cell_is_word(word, "infinity")) return NAN;
    return *bytes == '-' ? -INFINITY : INFINITY;
}

static bool parse_floats(Env *env, Arena *arena, const Cell *text, size_t count, DecimalMark mark,
                         Column *out, Undecoded *bad) {
    ColumnRoom room;
    Column numbers = COLUMN_IN(room);
    TRY(decode_numbers(env, arena, text, count, mark, &numbers, bad));
    numbers_to_floats(env, &numbers, count, out);
    for (size_t row = 0; row < count; row++) /* an exact zero has lost its sign */
        if (UNLIKELY(out->reals[row] == 0) && *cell_data(&text[row]) == '-') out->reals[row] = -0.0;
    size_t kept = 0;
    for (size_t i = 0; i < bad->count; i++) {
        uint32_t row = bad->rows[i];
        out->reals[row] = parse_infinity(text[row]);
        if (isnan(out->reals[row])) bad->rows[kept++] = row;
    }
    bad->count = kept;
    return true;
}

/* Each of these scales has a loop of its own, in which the division is by a constant. False on overflow. */
ALWAYS_INLINE bool join_narrow(const DayAndTime *parts, size_t count, unsigned scale, int64_t per_second,
                               Column *out) {
    bool overflows = false;
    for (size_t row = 0; row < count; row++) {
        int64_t value = MISSING_INT, time = parts[row].nanoseconds / (NANOSECONDS_PER_SECOND / per_second);
        if (parts[row].days != MISSING_INT) {
            overflows |= __builtin_mul_overflow(parts[row].days, SECONDS_PER_DAY * per_second, &value);
            overflows |= __builtin_add_overflow(value, time, &value);
        }
        out->ints[row] = value;
    }
    column_measure(out, count, scale);
    return !overflows;
}

/* On the least of the scales 0, 3, 6 and 9 that loses nothing. A missing row has MISSING_INT days. */
static bool join_timestamps(Env *env, Arena *arena, const DayAndTime *parts, size_t count, Column *out) {
    bool has_fraction = false, has_microseconds = false, has_nanoseconds = false;
    for (size_t row = 0; row < count; row++) {
        uint32_t fraction = (uint32_t)(parts[row].nanoseconds % NANOSECONDS_PER_SECOND);
        has_fraction |= fraction != 0;
        has_microseconds |= fraction % 1000000 != 0;
        has_nanoseconds |= fraction % 1000 != 0;
    }
    bool fits = has_nanoseconds    ? join_narrow(parts, count, 9, NANOSECONDS_PER_SECOND, out)
                : has_microseconds ? join_narrow(parts, count, 6, 1000000, out)
                : has_fraction     ? join_narrow(parts, count, 3, 1000, out)
                                   : join_narrow(parts, count, 0, 1, out);
    if (fits) return true;
    for (size_t row = 0; row < count; row++)
        TRY(timestamp_join(env, arena, parts[row], &out->cells[row]));
    column_set_cells(out, true);
    return true;
}

bool have_leading_zero(const Cell *text, size_t count) {
    bool found = false;
    for (size_t row = 0; row < count; row++) {
        const char *bytes = cell_data(&text[row]); /* has room for three bytes, padded with zeros */
        bytes += bytes[0] == '-' || bytes[0] == '+';
        found |= (bytes[0] == '0') & ((uint8_t)(bytes[1] - '0') <= 9);
    }
    return found;
}

/* A cell's size is its top byte, so the largest word has the largest size. */
bool have_no_room_for_times(const Cell *text, size_t count) {
    uint64_t largest = 0;
    for (size_t row = 0; row < count; row++)
        largest = max_size(largest, text[row].high);
    return largest >> CELL_TAG_SHIFT <= strlen("2024-01-31");
}

static bool parse_timestamps(Env *env, Arena *arena, const Cell *text, size_t count, mpjoin_date_order order,
                             Column *out, Undecoded *bad) {
    if (have_no_room_for_times(text, count)) {
        decode_dates(env, text, count, order, out, bad);
        compute_kernels(env)->midnights(out->ints, SECONDS_PER_DAY, count, out->ints);
        out->bits = SECOND_COUNT_BITS;
        return true;
    }
    DayAndTime parts[BATCH_ROWS];
    for (size_t row = 0; row < count; row++) {
        if (LIKELY(timestamp_parse(text[row], order, &parts[row]) == DATE_OK)) continue;
        parts[row] = (DayAndTime){MISSING_INT, 0};
        note_unread(text[row], row, bad);
    }
    return join_timestamps(env, arena, parts, count, out);
}

bool parse_column(Env *env, Arena *arena, const Cell *text, size_t count, Type type, Notation notation,
                  Column *out, Undecoded *bad) {
    assert(count <= BATCH_ROWS);
    bad->count = 0;
    switch (type) {
    case TYPE_BOOLEAN: parse_booleans(text, count, out, bad); return true;
    case TYPE_DATE: decode_dates(env, text, count, notation.dates, out, bad); return true;
    case TYPE_TIMESTAMP: return parse_timestamps(env, arena, text, count, notation.dates, out, bad);
    case TYPE_FLOAT: return parse_floats(env, arena, text, count, notation.mark, out, bad);
    case TYPE_SINGLE:
    case TYPE_HALF:
        TRY(parse_floats(env, arena, text, count, notation.mark, out, bad));
        for (size_t row = 0; row < count; row++)
            out->reals[row] = round_to_type(out->reals[row], type);
        return true;
    default:
        assert(type == TYPE_NUMBER);
        return decode_numbers(env, arena, text, count, notation.mark, out, bad);
    }
}

bool parse_value(Env *env, Arena *arena, Cell text, Type type, Cell *value, bool *is_bad) {
    Cell padded[1 + BATCH_PADDING] = {text};
    ColumnRoom room;
    Column column = COLUMN_IN(room);
    Undecoded bad;
    TRY(cell_keep(env, arena, padded)); /* for the slack behind a long text */
    TRY(parse_column(env, arena, padded, 1, type, (Notation){}, &column, &bad));
    *value = column_number(&column, 0);
    *is_bad = bad.count;
    return true;
}

/* ---- Printing ---- */

/* Values are printed first and made cells afterwards, since reading bytes that were just stored stalls. */
static void keep_texts(const char *at, const uint8_t *sizes, size_t count, Cell *text) {
    for (size_t row = 0; row < count; at += sizes[row++])
        cell_store(&text[row], at, sizes[row]);
}

RealDigits style_digits(Style style) {
    if (style.type == TYPE_SINGLE) return DIGITS_OF_SINGLE;
    if (style.type == TYPE_HALF) return DIGITS_OF_HALF;
    return style.is_computed ? DIGITS_FIFTEEN : DIGITS_OF_DOUBLE;
}

static bool print_float(Env *env, Arena *arena, double value, Style style, Cell *text) {
    if (style.places != DECIMAL_SHORTEST && !isinf(value)) {
        Cell number;
        return real_to_decimal(env, arena, value, style_digits(style), &number) &&
               decimal_to_text(env, arena, number, style.places, text);
    }
    char *bytes = arena_alloc(env, arena, REAL_TEXT_ROOM);
    TRY(bytes);
    cell_store(text, bytes, real_print(value, style_digits(style), bytes));
    return true;
}

static bool print_floats(Env *env, Arena *arena, const Real *values, size_t count, Style style, Cell *text) {
    Real rounded[BATCH_ROWS + BATCH_PADDING];
    if (style.type != TYPE_FLOAT) {
        for (size_t row = 0; row < count; row++)
            rounded[row] = round_to_type(values[row], style.type);
        values = rounded;
    }
    if (style.places == DECIMAL_SHORTEST) {
        Cell numbers[BATCH_ROWS + BATCH_PADDING];
        char *room = arena_alloc(env, arena, count * SPELLED_BYTES);
        TRY(room);
        long_decimal_kernels(env)->from_reals(values, count, style_digits(style), numbers);
        long_decimal_kernels(env)->spell(&(Column){.cells = numbers, .is_number = true}, count, room, text);
    } else {
        memset(text, 0, count * sizeof *text);
    }
    for (size_t row = 0; row < count; row++)
        if (cell_is_empty(text[row]) && !isnan(values[row]))
            TRY(print_float(env, arena, values[row], style, &text[row]));
    return true;
}

/* Prices and measurements are mostly short decimals, which the vector kernels find and print. A decimal of up
 * to 15 digits that gives a double back is both its shortest and its nearest of 15 digits. */
static bool print_short_floats(const Env *env, const Real *values, size_t count, Style style, Cell *text) {
    enum { MOST_PLACES = 6 }; /* smaller values print with an exponent */
    const StoredKernels *kernels = stored_kernels(env);
    int64_t mantissas[BATCH_ROWS + BATCH_PADDING];
    TRY(style.type == TYPE_FLOAT && style.places == DECIMAL_SHORTEST);
    for (unsigned scale = 0; scale <= MOST_PLACES; scale++)
        if (kernels->doubles_to_decimals(values, min_size(count, BATCH_PADDING), scale, mantissas) &&
            kernels->doubles_to_decimals(values, count, scale, mantissas))
            return format_kernels(env)->numbers(mantissas, count, scale, text);
    return false;
}

static void print_booleans(const Column *column, size_t count, bool as_words, Cell *text) {
    Cell no = as_words ? cell_of("false", 5) : cell_of("0", 1);
    Cell yes = as_words ? cell_of("true", 4) : cell_of("1", 1);
    for (size_t row = 0; row < count; row++)
        text[row] = column->ints[row] == MISSING_INT ? (Cell){} : column->ints[row] ? yes : no;
}

static size_t print_time(Cell value, Type type, char *out) {
    if (type == TYPE_TIMESTAMP) return timestamp_print(timestamp_split(value), out);
    return seconds_print(value, out);
}

static bool print_times(Env *env, Arena *arena, const Column *column, size_t count, Type type, Cell *text) {
    uint8_t sizes[BATCH_ROWS] = {};
    char *bytes = arena_alloc(env, arena, count * TIME_TEXT_ROOM), *at = bytes;
    TRY(bytes);
    for (size_t row = 0; row < count; at += sizes[row++]) {
        Cell value = column_number(column, row);
        sizes[row] = cell_is_empty(value) ? 0 : (uint8_t)print_time(value, type, at);
    }
    keep_texts(bytes, sizes, count, text);
    return true;
}

const Cell *print_column(Env *env, Arena *arena, Column *column, size_t count, Style style, Cell *text) {
    assert(count <= BATCH_ROWS);
    if (column->is_float && print_short_floats(env, column->reals, count, style, text)) return text;
    if (column->is_float) return print_floats(env, arena, column->reals, count, style, text) ? text : nullptr;
    if (style.type == TYPE_TEXT && !column->narrow) {
        for (size_t row = 0; row < count; row++)
            text[row] = text_bytes(column->cells[row]);
        return text;
    }
    if (!column->is_number) return format_column(env, arena, column, count, DECIMAL_SHORTEST, text);
    switch (style.type) {
    case TYPE_BOOLEAN:
        assert(column->narrow);
        print_booleans(column, count, style.is_computed, text);
        return text;
    case TYPE_DATE:
    case TYPE_MONTH:
        assert(column->narrow);
        compute_kernels(env)->date_text(column->ints, style.type == TYPE_MONTH, count, text);
        return text;
    case TYPE_TIMESTAMP:
    case TYPE_INTERVAL: return print_times(env, arena, column, count, style.type, text) ? text : nullptr;
    default: return format_column(env, arena, column, count, style.places, text);
    }
}
