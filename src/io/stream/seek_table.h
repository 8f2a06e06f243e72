/* Where decoding can begin in a compressed file. frames.h finds these points. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Where a frame begins. */
typedef struct {
    uint64_t in_file, in_text;
} SeekPoint;

typedef struct SeekTable {
    size_t count;
    SeekPoint items[];
} SeekTable;

/* The last point at or before an offset in the text. */
static inline SeekPoint seek_point_before(const SeekTable *seek_table, uint64_t offset) {
    const SeekPoint *first = seek_table->items;
    for (size_t count = seek_table->count; count > 1; count -= count / 2)
        if (first[count / 2].in_text <= offset) first += count / 2;
    return *first;
}
