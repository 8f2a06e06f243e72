/* Columns of text to columns of numbers. Vector kernels take the usual spellings; the rest go one by one
 * through decimal_parse() and date_parse(), which define what is valid. */
#pragma once

#include "base/column.h"

/* The rows that did not decode, ascending. Their values are missing. */
typedef struct {
    size_t count;
    uint32_t rows[BATCH_ROWS];
} Undecoded;

/* The result is narrow whenever the numbers fit one scale. `text` may be numbers->cells. */
bool decode_numbers(Env *env, Arena *arena, const Cell *text, size_t count, DecimalMark mark, Column *numbers,
                    Undecoded *bad);

void decode_dates(const Env *env, const Cell *text, size_t count, mpjoin_date_order order, Column *dates,
                  Undecoded *bad);

/* The value of each cell that is 1 to 15 digits with no leading zero ("0" counts), else -1. So equal values
 * are equal texts. `cells` and `values` are padded like a Column's. */
void decode_whole_keys(const Env *env, const Cell *cells, size_t count, int64_t *values);

/* Each float as the shortest decimal that gives it back. NaN is missing; an infinity is undecoded. */
bool decode_doubles(Env *env, Arena *arena, const double *values, size_t count, Column *numbers,
                    Undecoded *bad);
bool decode_floats(Env *env, Arena *arena, const float *values, size_t count, Column *numbers,
                   Undecoded *bad);
/* Turns what those two gave into text. Only the signs of the infinite `values` are read. */
bool format_reals(Env *env, Arena *arena, const double *values, size_t count, const Undecoded *infinite,
                  Column *out);
