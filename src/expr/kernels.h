/* The kernels of the table in functions.c, by the file that has them. */
#pragma once

#include "expr/function.h"
#include "simd/compute.h"

/* arithmetic.c */
Kernel calculate_exactly, calculate_floats, compare_values, tell_apart, compare_keys;
/* logic.c */
Kernel connect_conditions, negate_condition, test_for_null, coalesce_values, first_filled, keep_only_if,
    choose_values;
/* dates.c */
Kernel extract_from_date, add_days, subtract_dates, shift_timestamp, add_months, calculate_interval,
    date_of_timestamp, midnight_of_date;
/* casts.c */
Kernel copy_operand, number_to_float, float_to_number, field_to_text, print_value, parse_fields;
Kernel round_to_single, round_to_even, check_bounds;
/* float_sum.c */
Kernel round_float_sum;

/* The named functions have their kernels and their table in one file each. */
extern const FunctionTable number_functions, text_functions, like_functions, regex_functions, time_functions,
    time_format_functions, key_functions, set_functions, subquery_functions;

/* Two narrow columns on one scale. */
typedef struct {
    Scaled a, b;
    unsigned scale, bits;
} Alignment;

/* Whether the first two operands are narrow, and fit one scale with a bit to spare. */
bool align_operands(const Call *call, Alignment *both);
/* Fails the rows of the result, an exact number, that are below `least`, or are not below `bound`. */
bool keep_between(const Call *call, Cell least, Cell bound, const char *complaint);
/* Gives the first two operands their cells. */
bool fill_operand_cells(const Call *call);

static inline bool either_has_missing(const Call *call) {
    return call->in[0]->has_missing || call->in[1]->has_missing;
}

static inline void set_booleans(Column *column, bool has_missing) {
    column_set_ints(column, 0, 1, has_missing);
}
