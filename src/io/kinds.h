/* What a table's first rows show of its columns of fields, in any format: each one's notation, and its kind,
 * which is what it holds where its use does not say. */
#pragma once

#include "io/table.h"

enum { FIRST_ROWS = 100 };

/* Valid when zeroed. Ranks add theirs up as plain numbers. */
typedef struct {
    uint64_t values; /* that are not missing */
    uint64_t numbers, dates;
    uint64_t marked;     /* numbers that have a point or a comma */
    uint64_t times;      /* among the dates */
    uint64_t bare_dates; /* values that are a date and no more */
    /* Signs, which are values that can be read in one way only, such as 1,25 or 31/1/2024: */
    uint64_t points, commas, days_first, months_first;
} KindCounts;

void kind_count(KindCounts *counts, Cell field);
/* Whether the column may hold numbers or dates whose notation only the other columns can show. */
bool kind_lacks_signs(KindCounts counts);

/* Local, for a format that is measured in rows. Counts the wanted columns in those of the table's first 100
 * rows that fall to this rank: the files that it owns and, on rank 0, those that any rank can read. */
bool kinds_count_first_rows(Env *env, Table *table, int rank, const bool *wanted, KindCounts *counts);
/* Sets the table's kinds and notations from its types, if it has any, and each column's counts. `delimiter`
 * is that of a text table, or 0. */
bool kinds_set(Env *env, Table *table, const KindCounts *counts, char delimiter);
