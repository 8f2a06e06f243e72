/* The left rows without a match, and their first few keys in byte order. Checkpoints store it. */
#pragma once

#include "base/column.h"

enum { KEYS_SHOWN = 5, KEY_CELLS_SHOWN = 8, SHOWN_BYTES = 127 };

typedef struct {
    uint8_t size;
    char bytes[SHOWN_BYTES];
} ShownKey;

typedef struct {
    uint64_t rows, key_count;
    ShownKey keys[KEYS_SHOWN + 1]; /* one more, to know whether there are more */
} Misses;

/* The cells with commas between them, cut short if need be. */
ShownKey shown_key(const Cell *cells, size_t count);
/* The same for the first fields of a record. */
ShownKey shown_record_key(const char *record, size_t count);
Quoted quote_key(const ShownKey *key);

void misses_add_key(Misses *misses, const ShownKey *key);
void misses_merge(Misses *misses, const Misses *other);
