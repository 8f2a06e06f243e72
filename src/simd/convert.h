/* Columns between text and the other types. `in` and `out` are different columns. */
#pragma once

#include "base/notation.h"
#include "base/type.h"
#include "simd/decode.h"

/* Reads bytes as a boolean, a number, a float, a date or a timestamp. Missing words give NULL. So do the rows
 * that hold no such value, which are listed in `bad`. */
bool parse_column(Env *env, Arena *arena, const Cell *text, size_t count, Type type, Notation notation,
                  Column *out, Undecoded *bad);

/* The same for one text, in the usual notation. `is_bad` says whether it spells no such value. */
bool parse_value(Env *env, Arena *arena, Cell text, Type type, Cell *value, bool *is_bad);

bool spells_boolean(Cell text);

/* How values are printed. */
typedef struct {
    Type type;
    int places;       /* of numbers and floats: see decimal_to_text() */
    bool is_computed; /* a float then has 15 digits, and a boolean is true or false; else 1 or 0 */
} Style;

/* The digits with which a float is printed. */
RealDigits style_digits(Style style);

/* The bytes of each value, which are empty for NULL: in `text`, or in the column itself. `text` is padded
 * like a Column's cells. NULL on failure. */
const Cell *print_column(Env *env, Arena *arena, Column *column, size_t count, Style style, Cell *text);

/* The nearest value that a type of floats holds. */
static inline double round_to_type(double value, Type type) {
    if (type == TYPE_HALF) return real_round_to_half(value);
    return type == TYPE_SINGLE ? (float)value : value;
}

/* Each exact number as the nearest double. */
void numbers_to_floats(const Env *env, const Column *in, size_t count, Column *out);

/* As real_to_decimal() for each, but the numbers may end in zeros. Both arrays are padded. */
bool floats_to_decimals(Env *env, Arena *arena, const Real *values, size_t count, RealDigits digits,
                        Cell *out);

/* Whether all texts are too short for a date with a time of day. */
bool have_no_room_for_times(const Cell *text, size_t count);

/* Whether any text begins as 007 does, which is an id rather than a number. */
bool have_leading_zero(const Cell *text, size_t count);
