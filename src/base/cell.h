/* A cell is one value in 16 bytes: a byte string, held inline if it is short.
 *
 *   short:  15 bytes padded with zeros, then the size
 *   long:   a pointer, then the size under a top byte of CELL_LONG
 *
 * So two short cells are equal when their words are, and most keys are copied, hashed and compared without
 * a loop or a pointer. A long cell borrows its bytes. Numbers are byte strings too (see decimal.h), so
 * tables, spools and the shuffle need no types. The empty cell is the missing value.
 */
#pragma once

#include <assert.h>
#include <string.h>

#include "base/buffer.h"

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "cells and records are little-endian");

enum { CELL_INLINE = 15, CELL_LONG = 0xff, CELL_TAG_SHIFT = 56 };

typedef struct {
    uint64_t low, high;
} Cell;

typedef uint64_t CellBits __attribute__((vector_size(16)));

/* For each size: the bytes to keep, and the tag to add. */
typedef struct {
    CellBits keep, tag;
} CellShape;
extern const CellShape cell_shapes[CELL_INLINE + 1];

static inline bool cell_is_long(Cell cell) {
    return (int64_t)cell.high < 0;
}

static inline bool cell_is_empty(Cell cell) {
    return cell.high == 0;
}

static inline size_t cell_size(Cell cell) {
    return cell_is_long(cell) ? (uint32_t)cell.high : cell.high >> CELL_TAG_SHIFT;
}

static inline const char *cell_data(const Cell *cell) {
    return cell_is_long(*cell) ? (const char *)(uintptr_t)cell->low : (const char *)cell;
}

static inline Cell cell_long(const char *bytes, size_t size) {
    return (Cell){(uintptr_t)bytes, size | (uint64_t)CELL_LONG << CELL_TAG_SHIFT};
}

/* Needs size <= CELL_INLINE, and 16 readable bytes. */
static inline void cell_store_short(Cell *cell, const char *bytes, size_t size) {
    assert(size <= CELL_INLINE);
    CellBits bits;
    memcpy(&bits, bytes, sizeof bits);
    bits = (bits & cell_shapes[size].keep) | cell_shapes[size].tag;
    memcpy(cell, &bits, sizeof bits);
}

/* Needs 16 readable bytes, as anywhere in an Env's memory. */
static inline void cell_store(Cell *cell, const char *bytes, size_t size) {
    if (LIKELY(size <= CELL_INLINE))
        cell_store_short(cell, bytes, size);
    else
        *cell = cell_long(bytes, size);
}

/* Reads only `size` bytes. */
static inline Cell cell_of(const char *bytes, size_t size) {
    if (size > CELL_INLINE) return cell_long(bytes, size);
    Cell cell = {0, (uint64_t)size << CELL_TAG_SHIFT};
    if (size) memcpy(&cell, bytes, size);
    return cell;
}

static inline bool cell_equal(Cell a, Cell b) {
    if (a.high != b.high) return false;
    return a.low == b.low || (cell_is_long(a) && !memcmp(cell_data(&a), cell_data(&b), cell_size(a)));
}

static inline int bytes_compare(const char *a, size_t a_size, const char *b, size_t b_size) {
    int order = memcmp(a, b, min_size(a_size, b_size));
    return order ? order : (a_size > b_size) - (a_size < b_size);
}

static inline int cell_compare(const Cell *a, const Cell *b) {
    return bytes_compare(cell_data(a), cell_size(*a), cell_data(b), cell_size(*b));
}

/* As a join's key it matches nothing: it is empty, or Hive's \N. */
static inline bool cell_is_null_key(Cell cell) {
    /* Spelled out, since cell_of() would stall on a store. */
    const Cell hive_null = {'\\' | 'N' << 8, (uint64_t)2 << CELL_TAG_SHIFT};
    return cell_is_empty(cell) || (cell.low == hive_null.low && cell.high == hive_null.high);
}

/* Makes a long cell borrow from the arena instead. */
bool cell_keep(Env *env, Arena *arena, Cell *cell);

/* Empty, NA, N/A, #N/A, NULL, NaN or \N, in any case. */
bool cell_is_missing_word(Cell cell);

/* The text with the full-width forms of East Asian input, such as １２．５, as ASCII. A text that begins
 * otherwise, or is longer than `room`, stays as it is. */
Cell cell_fold_width(Cell text, char *out, size_t room);

/* For messages: the text in double quotes, escaped, and cut short if it is long. */
typedef struct {
    char text[128];
} Quoted;
Quoted cell_quote(Cell cell);
