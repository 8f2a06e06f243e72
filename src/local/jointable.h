/* The right side of a join, in one block of memory with no pointers, which ranks may share.
 *
 * It is built from records that begin with join_right_values() and the order payload. A row's id is its place
 * among them. Its entry has each value in the fewest bytes that the value's profile allows, since fresh
 * memory and cache misses are most of what a large table costs.
 */
#pragma once

#include "expr/frame.h"
#include "local/direct_index.h"
#include "local/keytable.h"
#include "local/ranges.h"
#include "local/value_profile.h"
#include "spill/record.h"

typedef struct {
    uint64_t rows, long_bytes;
} TableSize;

/* What is known once it is built. Builders combine theirs by OR, as words. */
typedef struct {
    uint64_t rows;
    uint64_t has_duplicates;
    uint64_t is_in_place;    /* see direct_index.h */
    uint64_t lacks_required; /* in some row */
} TableFacts;

/* What a table will be built from. */
typedef struct {
    const JoinPlan *plan;
    const ValueProfile *profiles; /* by value */
    size_t expected_rows;         /* 0 if it is too uncertain for a direct index */
    bool with_order;              /* and so with the order payload */
} TableContents;

typedef struct {
    Origin origin;
    const JoinPlan *plan;
    Exprs values;                   /* of an entry */
    struct EntryField *fields;      /* by value; hashed keys and bounded values are the entry's first cells */
    KeyTable keys;                  /* holds the entries, and the hash index unless there is a direct one */
    const ValueProfile *direct_key; /* NULL for no direct index */
    DirectIndex direct;
    TableFacts facts;
    uint32_t *next; /* the next row with the same key, or NO_ROW */
    Ranges ranges;  /* if the join has bounds */
    TableSize size;
    Buffer own_memory;
} JoinTable;

bool jointable_open(JoinTable *table, Evaluator *evaluator, TableContents contents);
/* UINT64_MAX if no table can hold so many rows. */
uint64_t jointable_bytes(const JoinTable *table, TableSize size);

/* Empties the table, and lays it out for at most `size` in `memory`, or in memory of its own if NULL. */
bool jointable_place(JoinTable *table, void *memory, TableSize size);
/* A PageFn. */
bool jointable_add(void *context, Page page);
/* Goes on as if so much had been added, which other processes do in the same memory. */
void jointable_seek(JoinTable *table, TableSize added);
void jointable_build(JoinTable *table);

/* The steps of that, for processes that share the memory. None may begin a step until all have ended the
 * last. */

/* By one of them. */
void jointable_prepare(JoinTable *table);
/* By each builder. */
TableFacts jointable_index(JoinTable *table, Builder builder);
/* By all, with the builders' facts combined. One of them `sorts` the rows of each key, if there are bounds.
 */
void jointable_complete(JoinTable *table, TableFacts facts, bool sorts);

/* The first row with each row's keys, or NO_ROW. */
bool jointable_find(JoinTable *table, Arena *arena, Column *const *keys, size_t count, uint32_t *ids);

/* One of the table's `values`, of these rows. */
bool jointable_load(const JoinTable *table, Arena *arena, size_t slot, const uint32_t *rows, size_t count,
                    Column *out);

/* Whether one of the table's records can match nothing. */
bool jointable_has_null_key(const JoinTable *table, const char *record);
bool jointable_lacks_required(const JoinTable *table, uint32_t id);
