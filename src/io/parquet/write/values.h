/* A staged column of a row group, as the values of its Parquet type. A value of up to 8 bytes is a word: an
 * int64, or a double for any kind of float. Longer ones are cells. */
#pragma once

#include "base/text.h"
#include "io/columnar/field.h"
#include "io/parquet/write/groups.h"

typedef struct {
    Env *env;
    Arena *arena;
    Column *scratch; /* two of them */
    const ColumnarField *field;
    const OutputColumn *result;
    StripReader strips;
} ValueReader;

static inline bool field_has_words(const ColumnarField *field) {
    return field->type != TYPE_TEXT && field->size <= sizeof(int64_t);
}

static inline size_t values_left(const ValueReader *reader) {
    return reader->strips.end_row - reader->strips.row;
}

/* Reads all rows. Each gets a level, which is 1 for a value and 0 for NULL, and each value a word. The
 * words need BATCH_PADDING. */
bool read_words(ValueReader *reader, uint16_t *levels, int64_t *words, size_t *count);

/* Reads some more rows, valid until the next call. NULL is the empty cell. */
bool read_cells(ValueReader *reader, const Cell **cells, size_t *count);

/* The bytes that such a cell stands for: itself, or else `room`. Reading a fresh copy would stall on its
 * stores. */
static inline const Cell *value_bytes(const ValueReader *reader, const Cell *cell, Cell *room) {
    if (LIKELY(*cell_data(cell)) || reader->result->style.type != TYPE_TEXT) return cell;
    *room = text_bytes(*cell);
    return room;
}
