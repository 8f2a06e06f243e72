/* A row as text, for the formats that store no lines. All local. */
#pragma once

#include "io/table.h"

/* One row of a reader's current batch. */
typedef struct {
    Env *env;
    const Table *table;
    void *reader;
    size_t row; /* or NO_ROW, for a row of empty fields */
} RawRow;

/* Gives what Format.raw_row must: the fields with tabs between them. The text borrows from `line`. */
bool raw_row_join(RawRow row, Buffer *line, Cell *text);
/* Adds one field to `fields`. */
bool raw_row_keep_field(RawRow row, size_t column, Names *fields);
