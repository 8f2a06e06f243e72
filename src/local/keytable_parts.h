/* What the files of the hash table share. */
#pragma once

#include "local/keytable.h"

typedef struct KeyScratch {
    Column some; /* the keys that the shortcut did not know, or pairs */
    int64_t numbers[BATCH_ROWS + BATCH_PADDING];
    uint32_t rows[BATCH_ROWS], ids[BATCH_ROWS];
    Probe probe;
    const Cell *columns[];
} KeyScratch;

/* keytable_index.c */

/* Of an entry with its keys, which those of a dense table lack. */
size_t keytable_full_stride(const KeyTable *table);
void keytable_set_key_count(KeyTable *table, size_t count);
/* These two make room for `count` more keys. */
bool keytable_reserve_entries(KeyTable *table, size_t count);
bool keytable_reserve_slots(KeyTable *table, size_t count);
/* Makes room for all keys in each entry, and lays the index out so. The caller moves the entries from `old`,
 * the last first. */
bool keytable_widen_entries(KeyTable *table, KeyIndex *old);
bool keytable_rebuild_index(KeyTable *table, unsigned bits);
void keytable_read_cells(const KeyTable *table, size_t key, size_t first, size_t count, Cell *cells);
/* The first sets the scratch's columns, which the second looks up. */
bool keytable_take_keys(KeyTable *table, Arena *arena, Column *const *keys, size_t count);
bool keytable_probe(KeyTable *table, size_t count, bool add, uint32_t *ids);

/* As keytable_insert() if `add`, else as keytable_find(). */
static inline bool keytable_use_index(KeyTable *table, Arena *arena, Column *const *keys, size_t count,
                                      bool add, uint32_t *ids) {
    return keytable_take_keys(table, arena, keys, count) && keytable_probe(table, count, add, ids);
}

/* keytable_pairs.c */

static inline bool keytable_is_paired(const KeyTable *table) {
    return table->keys.count == 2 && table->index.key_count == 1;
}

/* As keytable_use_index(). After adding keys that do not fit, the table is paired no more. */
bool pair_use_index(KeyTable *table, Arena *arena, Column *const *keys, size_t count, bool add,
                    uint32_t *ids);
Cell pair_key(const KeyTable *table, uint32_t id, size_t key);
void pair_read_cells(const KeyTable *table, size_t first, size_t count, Cell *firsts, Cell *seconds);

/* keytable_wholes.c */

/* As keytable_use_index(), for a table with a shortcut and for an ascending one. */
bool wholes_use_shortcut(KeyTable *table, Arena *arena, Column *key, size_t count, bool add, uint32_t *ids);
bool wholes_use_order(KeyTable *table, Arena *arena, Column *key, size_t count, bool add, uint32_t *ids);
/* Chooses the form for the keys so far. The table is not dense before. */
bool wholes_review(KeyTable *table);
void wholes_drop_shortcut(KeyTable *table);
/* These two are for dense tables. */
Cell wholes_key(const KeyTable *table, uint32_t id);
void wholes_read(const KeyTable *table, size_t first, size_t count, Column *key);
