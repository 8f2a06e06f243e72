/* The kernels of the table in aggregates.c, by the file that has them. */
#pragma once

#include "base/decimal_big.h"
#include "expr/aggregate.h"

typedef bool UpdateFn(States *states, const Update *update);
typedef bool ReadFn(const States *states, Arena *arena, size_t first, size_t count, Column *out);
typedef bool MergeFn(Env *env, Arena *arena, Cell *state, Cell other);

/* exact_aggregates.c */
void begin_counts(States *states); /* of new groups, at 0 */
UpdateFn count_all_rows, count_values, sum_counts, sum_numbers, keep_least_number, keep_greatest_number;
UpdateFn keep_least_float, keep_greatest_float;
ReadFn read_numbers, read_extreme_floats;
MergeFn merge_sums, merge_least_number, merge_greatest_number, merge_least_float, merge_greatest_float;

/* float_sum.c */
UpdateFn sum_floats, sum_terms;
ReadFn read_float_sums;
MergeFn merge_float_sums;
Kernel float_sum_to_number;

typedef struct {
    char bytes[32];
} FloatSumRoom;

/* The sum of one value, as it is read. It borrows from the room. */
Cell float_sum_of(double value, FloatSumRoom *room);

/* Makes the column the floats nearest to the sums, which may be its own cells. */
void round_float_sums(const Cell *sums, size_t count, Column *out);

enum { MOST_IN_ONE_UNIT = 2048 };

/* Gives floats, with 0 for NULL, as multiples of one unit, of which any sum fits. False if there is no such
 * unit. */
bool floats_in_one_unit(const Cell *values, size_t count, Int128 *multiples, int *unit);
/* The sum that has so many of those units, likewise. */
Cell float_sum_in_unit(Int128 multiple, int unit, FloatSumRoom *room);
