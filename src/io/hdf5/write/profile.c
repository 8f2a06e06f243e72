#include "io/hdf5/write/profile.h"

#include "io/hdf5/write/encode.h"
#include "io/output/profile.h"
#include "simd/format.h"

static bool has_fraction(const Column *numbers, size_t count) {
    for (size_t row = 0; numbers->scale && row < count; row++)
        if (numbers->ints[row] % powers_of_ten[numbers->scale]) return true;
    return false;
}

static bool note_rounding(const Hdf5Profiler *profiler, Hdf5Profile *profile, const Column *numbers,
                          size_t count) {
    if (profile->flags & (FLOAT_ROUNDS | OTHER_SPELLING)) return true;
    if (numbers->narrow && numbers->bits <= FIFTEEN_DIGIT_BITS) return true;
    alignas(SLACK) Real doubles[BATCH_ROWS + BATCH_PADDING];
    numbers_to_floats(profiler->env, numbers, count, &(Column){.reals = doubles});
    Undecoded infinite;
    TRY(decode_doubles(profiler->env, profiler->arena, doubles, count, profiler->scratch, &infinite));
    bool rounds = infinite.count > 0;
    for (size_t row = 0; row < count && !rounds; row++) {
        Cell number = column_number(numbers, row);
        rounds =
            !cell_is_empty(number) && decimal_compare(number, column_number(profiler->scratch, row)) != 0;
    }
    if (rounds) profile->flags |= FLOAT_ROUNDS;
    return true;
}

static bool note_narrow(const Hdf5Profiler *profiler, Hdf5Profile *profile, const Column *numbers,
                        size_t count) {
    size_t missing = 0;
    for (size_t row = 0; numbers->has_missing && row < count; row++)
        missing += numbers->ints[row] == MISSING_INT;
    int64_t signs = 0;
    for (size_t row = 0; !(profile->flags & (NEEDS_FLOAT | HAS_NEGATIVE)) && row < count; row++)
        signs |= numbers->ints[row];
    if (signs < 0) profile->flags |= HAS_NEGATIVE;
    if (missing < count) profile->flags |= HAS_NUMBER;
    if (missing || (!(profile->flags & NEEDS_FLOAT) && has_fraction(numbers, count)))
        profile->flags |= NEEDS_FLOAT;
    return note_rounding(profiler, profile, numbers, count);
}

static bool note_wide(const Hdf5Profiler *profiler, Hdf5Profile *profile, const Cell *formatted,
                      size_t count) {
    for (size_t row = 0; row < count; row++) {
        int64_t value;
        if (!cell_is_empty(formatted[row])) profile->flags |= HAS_NUMBER;
        if (profile->flags & NEEDS_FLOAT) continue;
        if (!parse_stored_integer(formatted[row], &value))
            profile->flags |= NEEDS_FLOAT;
        else if (value < 0)
            profile->flags |= *cell_data(&formatted[row]) == '-' ? HAS_NEGATIVE : EXCEEDS_INT64;
    }
    return note_rounding(profiler, profile, profiler->numbers, count);
}

static bool all_equal(const Cell *a, const Cell *b, size_t count) {
    for (size_t row = 0; row < count; row++)
        if (!cell_equal(a[row], b[row])) return false;
    return true;
}

/* `is_kept` says that profiler->numbers is narrow and stands for the text. */
static bool note_text(const Hdf5Profiler *profiler, Hdf5Profile *profile, const Cell *text, size_t count,
                      DecimalMark mark, bool *is_kept) {
    Column *numbers = profiler->numbers;
    if (!(profile->flags & NEEDS_FLOAT)) {
        decode_whole_keys(profiler->env, text, count, numbers->ints);
        int64_t all = 0;
        for (size_t row = 0; row < count; row++)
            all |= numbers->ints[row];
        *is_kept = all >= 0;
        if (*is_kept) {
            column_set_ints(numbers, 0, bit_length((uint64_t)all), false);
            return note_narrow(profiler, profile, numbers, count);
        }
    }
    Undecoded bad;
    /* Among decimal commas 1.234 means 1234, so it stays text. */
    DecimalMark point = mark == MARK_COMMA ? MARK_UNSURE : MARK_POINT;
    TRY(decode_numbers(profiler->env, profiler->arena, text, count, point, numbers, &bad));
    if (bad.count || have_leading_zero(text, count)) {
        profile->flags |= HAS_TEXT;
        return true;
    }
    if (numbers->narrow && profile->flags & OTHER_SPELLING)
        return note_narrow(profiler, profile, numbers, count);
    const Cell *formatted = format_column(profiler->env, profiler->arena, numbers, count, DECIMAL_SHORTEST,
                                          profiler->scratch->cells);
    TRY(formatted);
    if (!all_equal(text, formatted, count)) profile->flags |= OTHER_SPELLING;
    *is_kept = numbers->narrow && !(profile->flags & OTHER_SPELLING);
    return numbers->narrow ? note_narrow(profiler, profile, numbers, count)
                           : note_wide(profiler, profile, formatted, count);
}

void text_size_add(TextSize *size, const Cell *text, size_t count) {
    TextSize sum = *size;
    for (size_t row = 0; row < count; row++) {
        sum.longest = max_size(sum.longest, cell_size(text[row]));
        sum.total += cell_size(text[row]);
    }
    *size = sum;
}

static void note_staged_text(Hdf5Profile *profile, const Cell *text, size_t count) {
    text_size_add(&profile->text, text, count);
    bool ends_in_zero = false;
    for (const Cell *cell = text; cell < text + count; cell++)
        ends_in_zero |= !cell_is_empty(*cell) && !cell_data(cell)[cell_size(*cell) - 1];
    if (ends_in_zero) profile->flags |= ENDS_IN_ZERO;
}

/* Floats that are rounded to some places are stored as they print. */
static bool settle_floats(const Hdf5Profiler *profiler, Style style, Column *column, size_t count) {
    if (column->is_float && style.places == DECIMAL_SHORTEST) return true;
    const Cell *text =
        print_column(profiler->env, profiler->arena, column, count, style, profiler->text->cells);
    Undecoded bad;
    TRY(text && parse_column(profiler->env, profiler->arena, text, count, TYPE_FLOAT,
                             (Notation){.mark = MARK_POINT}, profiler->numbers, &bad));
    *column = *profiler->numbers;
    return true;
}

bool hdf5_profile_add(const Hdf5Profiler *profiler, Hdf5Profile *profile, const OutputColumn *result,
                      Column *column, size_t count) {
    Style style = result->style;
    if (type_is_float(style.type)) return settle_floats(profiler, style, column, count);
    if (style.type == TYPE_BOOLEAN) style = (Style){TYPE_BOOLEAN, DECIMAL_SHORTEST, .is_computed = false};
    if (!may_be_exact(style.type)) {
        profile->flags |= HAS_TEXT;
    } else if (column->narrow && (!column->is_number || style.places == DECIMAL_SHORTEST)) {
        profile->has_number_pieces = true;
        return note_narrow(profiler, profile, column, count);
    }

    const Cell *text =
        print_column(profiler->env, profiler->arena, column, count, style, profiler->text->cells);
    TRY(text);
    bool is_kept = false;
    if (!(profile->flags & HAS_TEXT)) TRY(note_text(profiler, profile, text, count, result->mark, &is_kept));
    profile->has_number_pieces |= is_kept;
    if (!is_kept) note_staged_text(profile, text, count);
    *column = is_kept ? *profiler->numbers : (Column){.cells = (Cell *)text};
    return true;
}
