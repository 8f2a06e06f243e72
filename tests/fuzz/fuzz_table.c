/* Table text: sniffing, then the reader in blocks of any size against the row parser on the whole file.
 * Input: a byte for each of the dialect's parts, the name, the blocks, the readers and stretching; the text.
 */
#include "support.h"

#include "io/text/layout.h"

static void note_line(Buffer *notes, uint64_t line, bool is_bad) {
    CHECK(buffer_append(&env, notes, &line, sizeof line) &&
          buffer_append(&env, notes, is_bad ? "!" : ":", 1));
}

static bool note_row_by_row(Table *table, Buffer *notes) {
    Cursor cursor = cursor_new(&env, table);
    size_t width = table->columns.count, top;
    uint32_t *starts = env_alloc(&env, (width + 1) * sizeof *starts);
    Layout *layout = env_alloc(&env, sizeof *layout);
    TRY(starts && layout && layout_open(layout, &cursor));
    TRY(cursor_open(&cursor, 0, UINT64_MAX) && layout_find(layout, &cursor, &top));
    cursor_skip_top(&cursor, top);
    for (uint64_t line = cursor.lines_above; window_need(&cursor.window, 1) && cursor.window.size;) {
        Row row;
        bool repeats;
        TRY(cursor_row(&cursor, starts, width + 1, &row));
        RowText text = cursor_text(&cursor);
        TRY(layout_is_header(layout, &env, &text, 0, &repeats));
        bool is_short = table->spec->dialect.short_rows && row.fields < width;
        bool is_good = row.kind == ROW_FINE && (row.fields == width || is_short) && !repeats;
        Cell raw = cell_of(text.text, row_size(text.text, 0, row.end));
        if (row_has_content(row) && !repeats) {
            note_line(notes, line, !is_good);
            note_cell(notes, raw);
        }
        for (size_t column = 0; is_good && column < width; column++) {
            Cell value = column < row.fields ? raw : (Cell){};
            if (!table->spec->lines && column < row.fields)
                TRY(row_value(&env, &arena, &text, starts + column, &value));
            note_cell(notes, value);
        }
        line += row.lines;
        window_skip(&cursor.window, row.end);
    }
    return !env_failed(&env);
}

static bool note_batch(Buffer *notes, const Table *table, void *reader, const RowBatch *batch,
                       uint64_t lines_above) {
    static ColumnRoom column_room;
    static Column column = COLUMN_IN(column_room);
    size_t width = table->columns.count;
    Cell *values = arena_alloc(&env, &arena, batch->count * width * sizeof(Cell) + 1);
    CHECK(values && !batch->fatal);
    for (size_t i = 0; batch->count && i < width; i++) {
        CHECK(table->format->load(reader, i, TYPE_FIELD, &column));
        for (size_t row = 0; row < batch->count; row++)
            values[row * width + i] = column.cells[row];
    }
    for (size_t row = 0; row < batch->count || (!row && batch->complaint); row++) {
        Cell raw;
        CHECK(table->format->raw_row(reader, row, &raw));
        uint64_t line = batch->lines && !batch->complaint ? batch->lines[row] : batch->first_line + row;
        note_line(notes, lines_above + line, batch->complaint);
        note_cell(notes, raw);
        for (size_t i = 0; !batch->complaint && i < width; i++)
            note_cell(notes, values[row * width + i]);
    }
    return true;
}

void fuzz(Input input) {
    mpjoin_table spec = {};
    static const char *const separators[] = {nullptr, ",", "\t", ";", " ", "|", "::", " | ", "aba", nullptr};
    size_t separator = input_choose(&input, COUNT_OF(separators)), extras = input_choose(&input, 12);
    spec.dialect.separator = separators[separator];
    spec.lines = separator + 1 == COUNT_OF(separators);
    spec.dialect.escape = (mpjoin_escape)(extras % 3);
    spec.dialect.comment = extras / 3 % 2 ? '#' : '\0';
    spec.dialect.short_rows = (mpjoin_short_rows)(extras / 6);
    spec.dialect.footer = MPJOIN_NO_FOOTER;
    spec.dialect.quote = (mpjoin_choice)input_choose(&input, 3);
    spec.dialect.header = (mpjoin_choice)input_choose(&input, 3);
    spec.dialect.skip = input_choose(&input, 3);
    bool named_csv = input_choose(&input, 2);
    size_t block_size = input_choose(&input, 256), readers = 1 + input_choose(&input, 3);
    input_stretch(&input);

    Table table = {.spec = &spec};
    Buffer wanted = {};
    if (!describe_text(&table, input, named_csv)) {
        note_error(&wanted);
        return;
    }
    ((TextDetails *)table.details)->doubts_quotes = false;
    if (table.columns.count && !note_row_by_row(&table, &wanted)) note_error(&wanted);
    do {
        Buffer got = {};
        if (!read_blocks(&table, block_size ? block_size : input.size, readers, note_batch, &got))
            note_error(&got);
        check_same(&wanted, &got);
    } while (next_kernel_set());
}
