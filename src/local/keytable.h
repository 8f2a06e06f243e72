/* The one hash table: keys of one or more values to dense ids, with a payload beside each key. It holds them
 * as column_keys() gives them, so a number is hashed as a number.
 *
 * Where a single key is mostly whole numbers that lie close together, an array from number to id, the
 * shortcut, stands in front of the index. While that has all the keys, the table is dense: it has no index,
 * and its keys are numbers apart from the entries. While they come in order, a dense table needs no shortcut
 * either.
 *
 * Two keys share one cell while each has at most seven bytes.
 */
#pragma once

#include "expr/expr.h"
#include "simd/probe.h"

enum { KEYTABLE_MAX_ENTRIES = 1 << 27 };

typedef struct {
    int64_t low;
    uint64_t span; /* 0: there is no shortcut */
} KeyRange;

typedef struct {
    Env *env;
    Exprs keys; /* for their types */
    size_t payload_size;
    KeyIndex index;
    uint32_t *shortcut; /* id + 1, or 0; one more than the range's span */
    KeyRange range;
    size_t reviewed; /* the count when the range was last reviewed */
    Buffer entries, heap;
    Buffer numbers; /* see keytable_numbers() */
    struct KeyScratch *scratch;
} KeyTable;

/* The payload's size is a multiple of 8. Without keys, all rows have the id 0. */
bool keytable_open(KeyTable *table, Env *env, const Exprs *keys, size_t payload_size);

/* The id of each row's key. New keys get the next ids, and an undefined payload. */
bool keytable_insert(KeyTable *table, Arena *arena, Column *const *keys, size_t count, uint32_t *ids);
/* NO_ROW for an absent key. */
bool keytable_find(KeyTable *table, Arena *arena, Column *const *keys, size_t count, uint32_t *ids);

static inline void *keytable_payload(const KeyTable *table, uint32_t id) {
    return index_entry(&table->index, id) + table->index.key_count;
}

/* One of an entry's keys, as column_keys() gave it. */
Cell keytable_key(const KeyTable *table, uint32_t id, size_t key);
/* The keys of `count` entries from `first`, in the form of their types, valid until the table changes. */
void keytable_read(const KeyTable *table, size_t first, size_t count, Column *keys);

static inline bool keytable_is_dense(const KeyTable *table) {
    return table->keys.count && !table->index.key_count;
}

/* The keys of a dense table, by id. None is negative. */
static inline const int64_t *keytable_numbers(const KeyTable *table) {
    return (const int64_t *)table->numbers.data;
}

static inline bool keytable_is_ascending(const KeyTable *table) {
    return keytable_is_dense(table) && !table->range.span;
}

/* Grows the index at once for so many keys, as far as the budget allows. */
bool keytable_expect(KeyTable *table, size_t count);

/* Whether it has outgrown a share of the budget, along with `extra` bytes of its owner's. */
bool keytable_is_full(const KeyTable *table, size_t extra);

/* These hand memory over to the caller. The entries that it leaves alone can still be read, and then the
 * table must be shrunk. */
Buffer keytable_take_index(KeyTable *table);
Buffer keytable_take_entries(KeyTable *table);

void keytable_clear(KeyTable *table);
/* Clears it, and gives its memory back. */
void keytable_shrink(KeyTable *table);

/* For a table of fixed size in the caller's memory, which is filled with index_store(): */

unsigned keytable_slot_bits(size_t entries);
/* The bytes that stand before entry 0. */
size_t keytable_lead(const KeyTable *table);
void keytable_set_lead(KeyTable *table);
