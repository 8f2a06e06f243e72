/* Rows as bytes, for spools, the shuffle and checkpoints. Checkpoints store this format.
 *
 * A record is its fields in order. A field is one byte of size and the bytes or, above CELL_INLINE bytes,
 * the byte CELL_LONG, a uint32 size and the bytes. The reader must know the number of fields.
 */
#pragma once

#include "base/cell.h"
#include "spill/spool.h"

enum { LONG_FIELD_HEADER = 5 };

/* May write up to 16 bytes past the field. */
static inline char *field_write(char *at, const Cell *cell) {
    if (LIKELY(!cell_is_long(*cell))) {
        size_t size = cell->high >> CELL_TAG_SHIFT;
        *at = (char)size;
        memcpy(at + 1, cell, sizeof *cell);
        return at + 1 + size;
    }
    uint32_t size = (uint32_t)cell->high;
    *at = (char)CELL_LONG;
    memcpy(at + 1, &size, sizeof size);
    memcpy(at + LONG_FIELD_HEADER, cell_data(cell), size);
    return at + LONG_FIELD_HEADER + size;
}

/* Returns the field's bytes; the next field follows them. */
static inline const char *field_open(const char *at, size_t *size) {
    *size = (uint8_t)*at;
    if (LIKELY(*size != CELL_LONG)) return at + 1;
    uint32_t long_size;
    memcpy(&long_size, at + 1, sizeof long_size);
    *size = long_size;
    return at + LONG_FIELD_HEADER;
}

static inline const char *field_read(const char *at, Cell *cell) {
    size_t size;
    at = field_open(at, &size);
    cell_store(cell, at, size);
    return at + size;
}

static inline const char *fields_skip(const char *at, size_t count) {
    for (size_t size; count; count--) {
        at = field_open(at, &size);
        at += size;
    }
    return at;
}

/* Compares the first `keys` fields, each as bytes. */
int records_compare(const char *a, const char *b, size_t keys);

/* Appends one row of `width` arrays of cells. */
static inline bool record_append(Spool *spool, const Cell *const *columns, size_t width, size_t row) {
    size_t most = width * sizeof(Cell);
    for (size_t field = 0; field < width; field++)
        if (UNLIKELY(cell_is_long(columns[field][row]))) most += cell_size(columns[field][row]);
    char *begin = spool_reserve(spool, most), *at = begin;
    TRY(begin);
    for (size_t field = 0; field < width; field++)
        at = field_write(at, &columns[field][row]);
    spool_commit(spool, (size_t)(at - begin));
    return true;
}

/* Appends `count` rows, given as `width` arrays of cells. */
bool records_append(Spool *spool, const Cell *const *columns, size_t width, size_t count);

/* Reads up to `limit` records from the front of `page` into `width` arrays; returns how many. */
size_t records_read(Page *page, Cell *const *columns, size_t width, size_t limit);
