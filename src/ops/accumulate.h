/* One aggregate's state for every group of a table.
 *
 * The state is an int64 in the group's entry, on a scale common to the table. What does not fit there goes to
 * the group's excess, an exact number of any size, and the two are merged when the state is read.
 */
#pragma once

#include "ops/keytable.h"
#include "plan/program.h"

typedef struct {
    KeyTable *table;
    size_t slot; /* in the payload */
    Accumulation kind;
    unsigned scale;
    size_t begun;   /* entries that have a state */
    bool has_gaps;  /* some state may be missing */
    uint64_t bound; /* on any sum's magnitude; saturates */
    Buffer excess;  /* of Cell, by id, as far as any is needed */
    Arena limbs;
} Tally;

/* A NULL `input` counts the rows. The table's new entries must be among the `ids`. If `counter` is given, it
 * is the tally in the slot before, and counts the rows too: in the same pass, where that is possible. */
bool tally_add(Tally *tally, Tally *counter, Arena *arena, const Column *input, const uint32_t *ids,
               size_t count);
bool tally_read(const Tally *tally, Arena *arena, size_t first, size_t count, Column *out);
size_t tally_extra_bytes(const Tally *tally);
void tally_clear(Tally *tally);

/* Merges another state into `state`. Either may be missing. */
bool accumulation_merge(Env *env, Arena *arena, Accumulation kind, Cell *state, Cell other);
