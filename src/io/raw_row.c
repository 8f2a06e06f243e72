#include "io/raw_row.h"

static bool append_field(RawRow row, size_t column, Buffer *text) {
    if (row.row == NO_ROW) return true;
    ColumnRoom room;
    Column fields = COLUMN_IN(room);
    Arena arena = {};
    TRY(row.table->format->load(row.reader, column, TYPE_FIELD, &fields));
    const Cell *cells = column_cells(row.env, &arena, &fields, row.row + 1);
    TRY(cells && buffer_append(row.env, text, cell_data(&cells[row.row]), cell_size(cells[row.row])));
    arena_free(row.env, &arena);
    return true;
}

bool raw_row_join(RawRow row, Buffer *line, Cell *text) {
    line->size = 0;
    for (size_t column = 0; column < row.table->columns.count; column++)
        TRY(buffer_append(row.env, line, "\t", column > 0) && append_field(row, column, line));
    *text = cell_of(line->data, line->size);
    return true;
}

bool raw_row_keep_field(RawRow row, size_t column, Names *fields) {
    Buffer text = {};
    return append_field(row, column, &text) && buffer_append(row.env, &text, "", 1) &&
           names_add(row.env, fields, text.data);
}
