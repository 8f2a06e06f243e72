/* The left rows without a match, and their first few keys in byte order. Checkpoints store it. */
#pragma once

#include "base/column.h"
#include "expr/expr.h"

enum { KEYS_SHOWN = 5, KEY_CELLS_SHOWN = 8, SHOWN_BYTES = 127 };

typedef struct {
    uint8_t size;
    char bytes[SHOWN_BYTES];
} ShownKey;

typedef struct {
    uint64_t rows, key_count;
    ShownKey keys[KEYS_SHOWN + 1]; /* one more, to know whether there are more */
} Misses;

/* The first values of `keys` as they print, with commas between them, and cut short if need be. */
bool show_key(Env *env, Arena *arena, const Exprs *keys, const Cell *cells, ShownKey *shown);
/* The same for the first fields of a record. */
bool show_record_key(Env *env, const Exprs *keys, const char *record, ShownKey *shown);
Quoted quote_key(const ShownKey *key);

void misses_add_key(Misses *misses, const ShownKey *key);
void misses_merge(Misses *misses, const Misses *other);
