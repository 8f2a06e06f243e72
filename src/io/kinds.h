/* What a column of fields holds where its use does not say: what most of its first rows hold. */
#pragma once

#include "io/table.h"

/* Valid when zeroed. Ranks add theirs up as plain numbers. */
typedef struct {
    uint64_t values; /* that are not missing */
    uint64_t numbers, dates;
    uint64_t times; /* among the dates */
} KindCounts;

void kind_count(KindCounts *counts, Cell field);
/* TYPE_NUMBER, TYPE_DATE, TYPE_TIMESTAMP or TYPE_TEXT. */
Type kind_choose(KindCounts counts);

/* Local, for a format that is measured in rows. Counts the wanted columns in those of the table's first 100
 * rows that fall to this rank: the files that it owns and, on rank 0, those that any rank can read. */
bool kinds_count_first_rows(Env *env, Table *table, int rank, const bool *wanted, KindCounts *counts);
/* Sets the table's kinds from its types and each column's counts. */
bool kinds_set(Env *env, Table *table, const KindCounts *counts);
