/* Values of TYPE_TEXT.
 *
 * The empty cell is NULL, so the empty text needs another form: a text that consists only of NUL bytes is
 * held with one more. That keeps equality and byte order, so keys, spools and sorts need no special case.
 */
#pragma once

#include <strings.h>

#include "base/cell.h"

static inline bool cell_is_all_nul(const Cell *cell) {
    const char *bytes = cell_data(cell);
    for (size_t i = 0; i < cell_size(*cell); i++)
        if (LIKELY(bytes[i])) return false;
    return true;
}

/* The bytes of a text. Those of NULL are empty. */
static inline Cell text_bytes(Cell text) {
    if (cell_is_empty(text) || !cell_is_all_nul(&text)) return text;
    size_t size = cell_size(text) - 1;
    if (size <= CELL_INLINE) return (Cell){0, (uint64_t)size << CELL_TAG_SHIFT};
    return (Cell){text.low, text.high - 1}; /* the same bytes, less one */
}

/* Turns bytes into a text, in place. */
static inline bool text_from_bytes(Env *env, Arena *arena, Cell *cell) {
    if (LIKELY(!cell_is_all_nul(cell))) return true;
    size_t size = cell_size(*cell) + 1;
    if (size <= CELL_INLINE) {
        *cell = (Cell){0, (uint64_t)size << CELL_TAG_SHIFT};
        return true;
    }
    char *bytes = arena_alloc(env, arena, size);
    TRY(bytes);
    *cell = cell_long(memset(bytes, 0, size), size);
    return true;
}

/* In any letter case. */
static inline bool cell_is_word(Cell value, const char *word) {
    return cell_size(value) == strlen(word) && !strncasecmp(cell_data(&value), word, strlen(word));
}
