#include "io/output/profile.h"

#include <float.h>
#include <stdckdint.h>

#include "base/decimal_big.h"
#include "base/timestamp.h"
#include "base/utf8.h"
#include "simd/encode.h"

enum { PHONE_DIGITS = 8, DATE_SIZE = sizeof "2024-01-31" - 1 };

typedef struct {
    Env *env;
    Arena *arena;
    ColumnProfile *profile;
    size_t count;
    DecimalMark mark;
    Column *doubles; /* becomes the numbers' nearest floats, if those had to be found */
} Profiler;

/* ---- Numbers ---- */

static void note_whole_part(ColumnProfile *profile, bool is_negative, uint64_t magnitude) {
    profile->has_value = true;
    profile->above = max_size(profile->above, is_negative ? 0 : magnitude);
    profile->below = max_size(profile->below, is_negative ? magnitude : 0);
}

static void note_small(ColumnProfile *profile, int64_t mantissa, size_t scale) {
    for (; scale > profile->places && mantissa % 10 == 0; scale--)
        mantissa /= 10;
    profile->places = max_size(profile->places, scale);
    UInt128 next = (UInt128)(mantissa < 0 ? profile->below : profile->above) + 1;
    bool is_larger =
        scale <= DECIMAL_INT_DIGITS && magnitude_of(mantissa) >= next * (uint64_t)powers_of_ten[scale];
    note_whole_part(profile, mantissa < 0, is_larger ? magnitude_of(mantissa / powers_of_ten[scale]) : 0);
}

static bool note_big(const Profiler *profiler, Cell number) {
    ColumnProfile *profile = profiler->profile;
    Cell text;
    TRY(decimal_to_text(profiler->env, profiler->arena, number, DECIMAL_SHORTEST, &text));
    const char *sign = cell_data(&text), *digits = sign + (*sign == '-'), *end = sign + cell_size(text), *at;
    uint64_t whole = 0;
    bool is_long = false;
    for (at = digits; at < end && *at != '.'; at++)
        is_long = is_long || ckd_mul(&whole, whole, 10) || ckd_add(&whole, whole, *at - '0');
    note_whole_part(profile, *sign == '-', is_long ? UINT64_MAX : whole);
    if (is_long) profile->long_digits = max_size(profile->long_digits, (size_t)(at - digits));
    if (at < end) profile->places = max_size(profile->places, (size_t)(end - at - 1));
    return true;
}

static bool note_number(const Profiler *profiler, Cell number, Type type) {
    if (type == TYPE_TIMESTAMP)
        profiler->profile->not_nanoseconds |=
            decimal_compare(number, decimal_small(INT64_MAX, TIMESTAMP_PLACES)) > 0 ||
            decimal_compare(number, decimal_small(-INT64_MAX, TIMESTAMP_PLACES)) < 0;
    if (!decimal_is_small(number)) return note_big(profiler, number);
    note_small(profiler->profile, (int64_t)number.low, decimal_small_scale(number));
    return true;
}

static bool needs_more_places(const Column *numbers, size_t count, size_t places) {
    if (places >= numbers->scale) return false;
    int64_t unit = powers_of_ten[numbers->scale - places];
    for (size_t row = 0; row < count; row++)
        if (numbers->ints[row] != MISSING_INT && numbers->ints[row] % unit) return true;
    return false;
}

static bool note_digits(const Profiler *profiler, const Column *numbers, Type type) {
    if (!numbers->narrow) {
        for (size_t row = 0; row < profiler->count; row++)
            if (!cell_is_empty(numbers->cells[row])) TRY(note_number(profiler, numbers->cells[row], type));
        return true;
    }
    IntRange range = encode_kernels(profiler->env)->int_range(numbers->ints, profiler->count);
    if (range.least > range.greatest) return true;
    while (needs_more_places(numbers, profiler->count, profiler->profile->places))
        profiler->profile->places++;
    return note_number(profiler, decimal_small(range.least, numbers->scale), type) &&
           note_number(profiler, decimal_small(range.greatest, numbers->scale), type);
}

static bool has_few_digits(Cell number) {
    return decimal_is_small(number) && magnitude_of((int64_t)number.low) < (uint64_t)powers_of_ten[DBL_DIG];
}

/* Of a number and the decimal of its nearest double, neither NULL. They are so close that the low 64 bits of
 * their digits tell. */
static inline bool are_equal(Cell a, Cell b) {
    uint64_t finer = max_size(a.high, b.high), a_lacks = finer - a.high, b_lacks = finer - b.high;
    if (UNLIKELY(cell_is_long((Cell){.high = finer}) || a_lacks + b_lacks > DECIMAL_INT_DIGITS))
        return !decimal_compare(a, b);
    return a.low * (uint64_t)powers_of_ten[a_lacks] == b.low * (uint64_t)powers_of_ten[b_lacks];
}

/* Notes it if a number does not come back from its nearest double. */
static bool note_round_trips(const Profiler *profiler, const Column *numbers, const Real *nearest,
                             RealDigits digits, uint64_t *differs) {
    Cell back[BATCH_ROWS + BATCH_PADDING];
    if (*differs) return true;
    TRY(floats_to_decimals(profiler->env, profiler->arena, nearest, profiler->count, digits, back));
    const Column all = *numbers;
    for (size_t row = 0, count = profiler->count; row < count; row++) {
        Cell number = column_number(&all, row);
        if (cell_is_empty(number) || (!cell_is_empty(back[row]) && are_equal(number, back[row]))) continue;
        if ((*differs = !has_few_digits(number))) break;
    }
    return true;
}

/* A double holds a number if that is its shortest decimal. */
static bool note_rounding(const Profiler *profiler, const Column *numbers) {
    ColumnProfile *profile = profiler->profile;
    if (profile->not_double || (numbers->narrow && numbers->bits <= FIFTEEN_DIGIT_BITS)) return true;
    const Real *nearest = profiler->doubles->reals;
    numbers_to_floats(profiler->env, numbers, profiler->count, profiler->doubles);
    TRY(note_round_trips(profiler, numbers, nearest, DIGITS_FIFTEEN, &profile->not_fifteen_digits) &&
        note_round_trips(profiler, numbers, nearest, DIGITS_OF_DOUBLE, &profile->not_double));
    profile->not_fifteen_digits |= profile->not_double;
    return true;
}

static bool note_numbers(const Profiler *profiler, const Column *numbers) {
    return note_digits(profiler, numbers, TYPE_NUMBER) && note_rounding(profiler, numbers);
}

/* ---- Text ---- */

/* A long cell has a high bit in its tag. */
static bool are_short_and_ascii(const Cell *text, size_t count) {
    uint64_t all = 0;
    for (size_t row = 0; row < count; row++)
        all |= text[row].low | text[row].high;
    return !(all & EACH_BYTE(0x80));
}

static bool is_utf8(const Cell *cell) {
    Utf8 text = {cell_data(cell), cell_size(*cell)};
    uint64_t all = cell_is_long(*cell) ? 0 : cell->low | cell->high, word;
    for (size_t done = 0; cell_is_long(*cell) && done < text.size; done += sizeof word) {
        memcpy(&word, text.data + min_size(done, text.size - sizeof word), sizeof word);
        all |= word;
    }
    return !(all & EACH_BYTE(0x80)) || utf8_is_valid(text);
}

static void note_encoding(const Profiler *profiler, const Cell *text) {
    if (are_short_and_ascii(text, profiler->count)) return;
    for (size_t row = 0; row < profiler->count && !profiler->profile->not_utf8; row++)
        profiler->profile->not_utf8 = !is_utf8(&text[row]);
}

/* Such as +4722334455. */
static bool have_phone_number(const Cell *text, size_t count) {
    for (const Cell *cell = text; cell < text + count; cell++) {
        const char *bytes = cell_data(cell);
        size_t size = cell_size(*cell), end = 1;
        if (*bytes != '+' || size <= PHONE_DIGITS) continue;
        while (end < size && is_digit(bytes[end]))
            end++;
        if (end == size) return true;
    }
    return false;
}

/* Whether a number has only digits, a point and a minus, and nothing that its shortest form lacks. */
static inline bool is_plain_decimal(const Cell *text) {
    typedef uint8_t Bytes __attribute__((vector_size(sizeof(Cell))));
    const char *bytes = cell_data(text);
    size_t size = cell_size(*text);
    if (!size || size > 2 * sizeof(Bytes)) return !size;
    Bytes head, tail;
    memcpy(&head, bytes, sizeof head);
    memcpy(&tail, bytes + (size > sizeof tail ? size - sizeof tail : 0), sizeof tail);
    CellBits others = (CellBits)((head - '-' > '9' - '-') | (tail - '-' > '9' - '-'));
    if (UNLIKELY(size < sizeof head)) others &= cell_shapes[size].keep;
    const char *first = bytes + (*bytes == '-');
    if (others[0] | others[1] | !is_digit(bytes[size - 1]) | !is_digit(*first) |
        ((*first == '0') & is_digit(first[1])))
        return false;
    return LIKELY(bytes[size - 1] != '0') || (!memchr(bytes, '.', size) && memcmp(bytes, "-0", 2) != 0);
}

/* Whether the fields can be printed again from the doubles that note_rounding() has found. */
static bool are_printed_doubles(const Profiler *profiler, const Cell *text) {
    TRY(profiler->doubles->is_float && !profiler->profile->not_double && profiler->mark != MARK_COMMA);
    for (size_t row = 0, count = profiler->count; row < count; row++)
        TRY(is_plain_decimal(&text[row]));
    return true;
}

static bool try_numbers(const Profiler *profiler, const Cell *text, Column *numbers, bool *are_doubles) {
    Undecoded bad;
    TRY(parse_column(profiler->env, profiler->arena, text, profiler->count, TYPE_NUMBER,
                     (Notation){.mark = profiler->mark}, numbers, &bad));
    ColumnProfile *profile = profiler->profile;
    profile->not_number = bad.count > 0;
    if (profile->not_number) return true;
    TRY(note_numbers(profiler, numbers));
    if ((*are_doubles = are_printed_doubles(profiler, text))) return true;
    profile->not_number =
        have_leading_zero(text, profiler->count) ||
        (profile_whole_digits(profile) >= PHONE_DIGITS && have_phone_number(text, profiler->count));
    return true;
}

/* Only the form of ISO 8601 counts, which means the same everywhere and is no number. */
static bool has_iso_form(const Cell *text) {
    const char *bytes = cell_data(text);
    return cell_size(*text) >= DATE_SIZE && bytes[4] == '-' && bytes[7] == '-';
}

static bool try_times(const Profiler *profiler, const Cell *text, Column *times) {
    ColumnProfile *profile = profiler->profile;
    bool has_times = !have_no_room_for_times(text, profiler->count);
    profile->not_date |= has_times;
    for (size_t row = 0; row < profiler->count; row++) {
        if (has_iso_form(&text[row]) || cell_is_missing_word(text[row])) continue;
        profile->not_timestamp = true;
        return true;
    }
    Undecoded bad;
    TRY(parse_column(profiler->env, profiler->arena, text, profiler->count, TYPE_TIMESTAMP, (Notation){},
                     times, &bad));
    profile->not_timestamp = bad.count > 0;
    return note_digits(profiler, times, TYPE_TIMESTAMP);
}

static bool note_fields(const Profiler *profiler, Column *fields) {
    if (fields->narrow) {
        profiler->profile->not_timestamp = true;
        return note_numbers(profiler, fields);
    }
    ColumnRoom room;
    Column parsed = COLUMN_IN(room);
    bool are_doubles = false;
    if (!profiler->profile->not_number) TRY(try_numbers(profiler, fields->cells, &parsed, &are_doubles));
    if (!profiler->profile->not_timestamp) TRY(try_times(profiler, fields->cells, &parsed));
    if (are_doubles)
        *fields = *profiler->doubles;
    else
        note_encoding(profiler, fields->cells);
    return true;
}

bool profile_add(Env *env, Arena *arena, ColumnProfile *profile, const OutputColumn *result, Column *column,
                 size_t count, Real *room) {
    Profiler profiler = {env, arena, profile, count, result->mark, &(Column){.reals = room}};
    Type type = result->style.type;
    switch (type) {
    case TYPE_FIELD: return note_fields(&profiler, column);
    case TYPE_TEXT: note_encoding(&profiler, column->cells); return true;
    case TYPE_NUMBER: return note_numbers(&profiler, column);
    case TYPE_TIMESTAMP:
    case TYPE_INTERVAL: return note_digits(&profiler, column, type);
    default: return true;
    }
}

/* ---- Choosing ---- */

size_t profile_whole_digits(const ColumnProfile *profile) {
    size_t digits = 0;
    for (uint64_t rest = max_size(profile->above, profile->below); rest; rest /= 10)
        digits++;
    return max_size(digits, profile->long_digits);
}

bool profile_fits_integer(const ColumnProfile *profile, unsigned bits, bool is_unsigned) {
    uint64_t most = UINT64_MAX >> (64 - bits) >> !is_unsigned;
    return !profile->places && !profile->long_digits && profile->above <= most &&
           profile->below <= (is_unsigned ? 0 : most + 1);
}

/* Long numbers in a text file are mostly printed doubles, but exact numbers should stay exact. */
static Type type_of_numbers(const ColumnProfile *profile, bool prefers_double) {
    size_t digits = profile_whole_digits(profile) + profile->places;
    if (digits <= INT64_DIGITS || profile_fits_integer(profile, 64, false)) return TYPE_NUMBER;
    if (!profile->not_double && (prefers_double || digits > INT128_DIGITS)) return TYPE_FLOAT;
    return digits > INT128_DIGITS ? TYPE_TEXT : TYPE_NUMBER;
}

/* Fields that are all missing get the type that their table's first rows suggest, so that an empty result
 * can be read together with others. */
Type profile_type(const ColumnProfile *profile, const OutputColumn *result) {
    Type own = result->style.type;
    if (own == TYPE_NUMBER) return type_of_numbers(profile, false);
    if (own != TYPE_FIELD) return own;
    if (profile->has_value && !profile->not_number) return type_of_numbers(profile, true);
    bool is_missing = !profile->has_value && !profile->not_number;
    if (is_missing && (result->kind == TYPE_NUMBER || type_is_time(result->kind))) return result->kind;
    if (!profile->has_value || profile->not_timestamp) return TYPE_TEXT;
    return profile->not_date ? TYPE_TIMESTAMP : TYPE_DATE;
}
