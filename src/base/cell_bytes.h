/* Copying the bytes of cells, one after another. */
#pragma once

#include "base/cell.h"

/* Most cells are short, and then their tags are their sizes. */
static inline size_t cells_size(const Cell *cells, size_t count) {
    CellBits tags = {}, all = {};
    for (size_t row = 0; row < count; row++) {
        CellBits bits;
        memcpy(&bits, &cells[row], sizeof bits);
        tags += bits >> CELL_TAG_SHIFT;
        all |= bits;
    }
    if (!cell_is_long((Cell){.high = all[1]})) return tags[1];
    size_t size = 0;
    for (size_t row = 0; row < count; row++)
        size += cell_size(cells[row]);
    return size;
}

/* Copies a cell's bytes, and returns their end. May touch 16 bytes. */
static inline char *cell_put(char *at, const Cell *cell) {
    if (cell_is_long(*cell)) return mempcpy(at, cell_data(cell), cell_size(*cell));
    size_t size = cell_size(*cell);
    memcpy(at, cell, sizeof *cell);
    return at + size;
}
