/* Cells that spill, and are read in the order in which they were written. */
#pragma once

#include "spill/record.h"

/* A whole number that is not negative, in as few bytes as it needs. */
static inline Cell count_cell(uint64_t count) {
    return (Cell){count, (uint64_t)(bit_length(count) + 7) / 8 << CELL_TAG_SHIFT};
}

static inline int64_t count_of(Cell cell) {
    return (int64_t)cell.low;
}

/* Valid when zeroed but for the spool's store. Write all cells, rewind, then read. */
typedef struct {
    Spool spool;
    size_t next_page;
    const char *at, *end;
} Tape;

static inline bool tape_write(Tape *tape, const Cell *cell) {
    char *room = spool_reserve(&tape->spool, LONG_FIELD_HEADER + cell_size(*cell));
    TRY(room);
    spool_commit(&tape->spool, (size_t)(field_write(room, cell) - room));
    return true;
}

bool tape_write_all(Tape *tape, const Cell *cells, size_t count);
bool tape_rewind(Tape *tape);
bool tape_turn_page(Tape *tape);

/* There must be another cell. It is valid until the next read. */
static inline bool tape_read(Tape *tape, Cell *cell) {
    if (UNLIKELY(tape->at == tape->end)) TRY(tape_turn_page(tape));
    tape->at = field_read(tape->at, cell);
    return true;
}
