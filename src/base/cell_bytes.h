/* Copying the bytes of cells, one after another. */
#pragma once

#include "base/cell.h"

/* Copies a cell's bytes, and returns their end. May touch 16 bytes. */
static inline char *cell_put(char *at, const Cell *cell) {
    if (cell_is_long(*cell)) return mempcpy(at, cell_data(cell), cell_size(*cell));
    size_t size = cell_size(*cell);
    memcpy(at, cell, sizeof *cell);
    return at + size;
}
