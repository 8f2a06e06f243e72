/* Table text: sniffing, then the reader in blocks of any size against the row parser on the whole file.
 * Input: a byte for each of the dialect's parts, the name, the blocks, the readers and stretching; the text.
 */
#include "support.h"

#include "io/text/header.h"

static void note_line(Buffer *notes, uint64_t line, bool is_bad) {
    CHECK(buffer_append(&env, notes, &line, sizeof line) &&
          buffer_append(&env, notes, is_bad ? "!" : ":", 1));
}

static bool note_row_by_row(Table *table, Buffer *notes) {
    Cursor cursor = cursor_new(&env, table);
    size_t width = table->columns.count;
    uint32_t *starts = env_alloc(&env, (width + 1) * sizeof *starts);
    TRY(starts && cursor_open(&cursor, 0, UINT64_MAX) && header_skip(&cursor, starts));
    for (uint64_t line = cursor.lines_above; window_need(&cursor.window, 1) && cursor.window.size;) {
        Row row;
        TRY(cursor_row(&cursor, starts, width + 1, &row));
        RowText text = cursor_text(&cursor);
        bool is_good = row.kind == ROW_FINE && row.fields == width;
        Cell raw = cell_of(text.text, row_size(text.text, 0, row.end));
        if (row.kind != ROW_BLANK) {
            note_line(notes, line, !is_good);
            note_cell(notes, raw);
        }
        for (size_t column = 0; is_good && column < width; column++) {
            Cell value = raw;
            TRY(table->spec->lines || row_value(&env, &arena, &text, starts + column, &value));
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
        CHECK(table->format->load(reader, i, AS_TEXT, &column));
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
    mpjoin_table spec = {0};
    size_t delimiter = input_choose(&input, 8);
    spec.dialect.delimiter = "\0,\t; |:"[delimiter];
    spec.lines = delimiter == 7;
    spec.dialect.quote = (mpjoin_choice)input_choose(&input, 3);
    spec.dialect.header = (mpjoin_choice)input_choose(&input, 3);
    spec.dialect.skip = input_choose(&input, 3);
    bool named_csv = input_choose(&input, 2);
    size_t block_size = input_choose(&input, 256), readers = 1 + input_choose(&input, 3);
    input_stretch(&input);

    Table table = {.spec = &spec};
    Buffer wanted = {0};
    if (!describe_text(&table, input, named_csv)) {
        note_error(&wanted);
        return;
    }
    if (table.columns.count && !note_row_by_row(&table, &wanted)) note_error(&wanted);
    do {
        Buffer got = {0};
        if (!read_blocks(&table, block_size ? block_size : input.size, readers, note_batch, &got))
            note_error(&got);
        check_same(&wanted, &got);
    } while (next_kernel_set());
}
