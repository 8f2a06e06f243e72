/* The keys of a join that has found no pair yet, kept to tell whether 7.0 has failed to meet 7.
 *
 * The first pair ends it, so an ordinary join keeps nothing. The left table may be a pipe, so its keys cannot
 * wait to be read again. A record is the key with its numbers in their shortest form, the side, and the key
 * as it is spelled.
 */
#pragma once

#include "local/bloom.h"
#include "local/jointable.h"

typedef enum { SIDE_LEFT, SIDE_RIGHT } Side;

/* Zeroed, it does not watch. */
typedef struct {
    bool is_watching;
    bool has_whole_table; /* and not one partition after another */
    const Schema *schemas;
    const JoinTable *table;
    Spool records;
    bool has_other_spelling; /* some record's key is not in its shortest form */
    Cell *record;
    const Cell **fields; /* point into `record` */
    Arena arena;

    /* Once many left keys are kept, only those that may be in the table are: */
    Bloom filter;           /* of the table's keys */
    bool table_is_shortest; /* so a left key that is in its shortest form too cannot be there */
} Unpaired;

/* It watches only keys that are all fields of files: typed keys match as numbers anyway. */
bool unpaired_open(Unpaired *unpaired, Store *store, const Schema *schemas, const JoinTable *table,
                   bool has_whole_table);
/* Takes a frame's keys and their matches in the table. */
bool unpaired_add_left(Unpaired *unpaired, Frame *frame, Column *const *keys, const uint32_t *ids);
/* Takes the table's rows in [first, end). */
bool unpaired_add_right(Unpaired *unpaired, size_t first, size_t end);
/* Takes back records that were saved. */
bool unpaired_restore(Unpaired *unpaired, Page page);
void unpaired_close(Unpaired *unpaired);
