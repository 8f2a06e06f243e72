/* Reading the rows of a text table.
 *
 * A kernel finds the fields of a whole batch, and the rows are taken up to the first that is not regular: a
 * blank one, one of another width, or one with an odd quote. From there the row parser takes over for a
 * while: the longer, the sooner the kernel was stopped. Both give the same field starts.
 */
#include "io/text/boundary.h"
#include "io/text/fields.h"
#include "io/text/header.h"

enum {
    BATCH_FIELDS = 8192,     /* keeps a wide table's batch in the cache */
    SCAN_BYTES = 512 * 1024, /* far below the limit of a row, which only the row parser checks */
    WORTHWHILE_ROWS = 16,    /* for a scan */
};

typedef struct {
    Cursor cursor;
    size_t width, batch_rows;
    size_t slow_rows, slow_stint; /* left for the row parser now, and given to it last time */
    uint64_t known_from, known;   /* the first row at or after one offset starts at the other */
    Fields fields;
    Cell bad_row;
    Arena arena;
    Buffer complaint, scratch;
    uint64_t lines[BATCH_ROWS];
    FieldScan scan;
} Reader;

static void *reader_open(Env *env, Table *table, const bool *used) {
    (void)used;
    Reader *reader = env_alloc(env, sizeof *reader);
    if (!reader) return NULL;
    reader->cursor = cursor_new(env, table);
    reader->width = max_size(table->columns.count, 1);
    reader->batch_rows = min_size(BATCH_ROWS, max_size(BATCH_FIELDS / reader->width, WORTHWHILE_ROWS * 2));
    reader->scan.syntax = reader->cursor.details->syntax;
    reader->scan.limit = reader->batch_rows * reader->width;
    reader->scan.starts = env_alloc(env, (reader->scan.limit + BATCH_ROWS + SCAN_OVERRUN) * sizeof(uint32_t));
    return reader->scan.starts ? reader : NULL;
}

static void reader_close(void *opaque) {
    Reader *reader = opaque;
    Env *env = reader->cursor.env;
    window_close(&reader->cursor.window);
    arena_free(env, &reader->arena);
    buffer_free(env, &reader->complaint);
    buffer_free(env, &reader->scratch);
    env_free(env, reader->scan.starts);
    env_free(env, reader);
}

static bool open_file(Reader *reader, Block block) {
    Cursor *cursor = &reader->cursor;
    TRY(cursor_open(cursor, block.file, block.begin ? 0 : block.end));
    if (block.file >= cursor->details->first_file) TRY(header_skip(cursor, reader->scan.starts));
    reader->known_from = 0;
    reader->known = cursor->data_start;
    return true;
}

static bool find_first_row(Reader *reader, Block block) {
    Cursor *cursor = &reader->cursor;
    Window *window = &cursor->window;
    if (reader->known_from <= block.begin && block.begin <= reader->known) {
        cursor->finished = false;
        window->goal = block.end;
        return window_seek(window, reader->known);
    }
    TRY(cursor_enter(cursor, block, AFTER_LINE_END));
    if (cursor->finished || !cursor->details->syntax.quotes || window->file->is_stream) return true;
    uint64_t floor = reader->known <= window->offset ? reader->known : cursor->data_start;
    return leave_quotes(cursor, floor, block.end, &reader->scratch);
}

static bool reader_seek(void *opaque, Block block) {
    Reader *reader = opaque;
    Cursor *cursor = &reader->cursor;
    if (cursor_needs_file(cursor, block)) TRY(open_file(reader, block));
    TRY(find_first_row(reader, block));
    cursor_begin(cursor, block);
    if (block.file < cursor->details->first_file) cursor->finished = true; /* found to have no content */
    return true;
}

/* ---- A batch by the kernel ---- */

static bool row_is_blank(const Reader *reader, const char *text, size_t row) {
    Syntax syntax = reader->scan.syntax;
    const char *at = text + reader->scan.starts[row * reader->width];
    while (!is_line_end(*at) && (*at == syntax.delimiter || syntax_is_blank(syntax, *at)))
        at++;
    return is_line_end(*at);
}

/* If the scan has so many line ends, and one follows each row's worth of fields, there is none elsewhere. */
static bool all_rows_fit(const FieldScan *scan, const char *text, size_t width) {
    static const uint8_t ends_line[256] = {['\n'] = 1, ['\r'] = 1};
    if (scan->rows * width > scan->fields || scan->fields - scan->rows * width >= width) return false;
    const uint8_t *before = (const uint8_t *)text - 1;
    const uint32_t *next = scan->starts + width;
    uint8_t all = 1;
#pragma GCC unroll 4
    for (size_t row = 0; row < scan->rows; row++, next += width)
        all &= ends_line[before[*next]];
    return all;
}

static size_t count_fitting_rows(const FieldScan *scan, const char *text, size_t width) {
    if (all_rows_fit(scan, text, width)) return scan->rows;
    size_t rows = 0;
    for (size_t field = 1; field <= scan->fields; field++) {
        bool ends_row = field == (rows + 1) * width;
        if (is_line_end(text[scan->starts[field] - 1]) != ends_row) break;
        rows += ends_row;
    }
    return rows;
}

static size_t count_regular_rows(const Reader *reader, const char *text) {
    size_t rows = min_size(count_fitting_rows(&reader->scan, text, reader->width), reader->batch_rows);
    bool blank_rows_fit = reader->width == 1 || reader->scan.syntax.delimiter != MPJOIN_BLANKS;
    if (!blank_rows_fit || !(reader->scan.seen & SEEN_HOLLOW)) return rows;
    for (size_t row = 0; row < rows; row++)
        if (row_is_blank(reader, text, row)) return row;
    return rows;
}

/* Returns the line after the last row. */
static uint64_t number_lines(Reader *reader, size_t rows) {
    const FieldScan *scan = &reader->scan;
    size_t breaks = 0;
    for (size_t row = 0; row < rows; row++) {
        reader->lines[row] = reader->cursor.line + row + breaks;
        while (breaks < scan->break_count && scan->breaks[breaks] < scan->starts[(row + 1) * reader->width])
            breaks++;
    }
    return reader->cursor.line + rows + breaks;
}

/* Takes no rows if the first is irregular, or is not all in the window. */
static void scan_rows(Reader *reader, RowBatch *batch) {
    Cursor *cursor = &reader->cursor;
    Window *window = &cursor->window;
    FieldScan *scan = &reader->scan;
    scan_kernels(cursor->env)->fields(window->text, min_size(window->size, SCAN_BYTES), scan);
    size_t rows = count_regular_rows(reader, window->text);
    if (rows >= WORTHWHILE_ROWS) reader->slow_stint = 0;
    if (!rows || rows < min_size(scan->rows, reader->batch_rows))
        reader->slow_rows = reader->slow_stint = min_size(reader->slow_stint * 2 + 1, BATCH_ROWS);
    while (rows && scan->starts[(rows - 1) * reader->width] >= cursor->end - window->offset)
        rows--;

    reader->fields =
        (Fields){scan->syntax, window->text, scan->starts, rows, reader->width, reader->width, scan->seen};
    batch->count = rows;
    batch->lines = rows && scan->break_count ? reader->lines : NULL;
    cursor->line = scan->break_count ? number_lines(reader, rows) : cursor->line + rows;
    window_skip(window, scan->starts[rows * reader->width]);
}

/* ---- A batch by the row parser ---- */

static bool explain_width(Reader *reader, Row row) {
    const Cursor *cursor = &reader->cursor;
    Env *env = cursor->env;
    Buffer *out = &reader->complaint;
    const char *name = cursor->table->name;
    Syntax syntax = reader->scan.syntax;
    TRY(buffer_print(env, out, "%zu field%s, but the table has %zu column%s", row.fields,
                     row.fields == 1 ? "" : "s", reader->width, reader->width == 1 ? "" : "s"));
    if (!syntax.quotes && memchr(cursor->window.text, '"', row.end))
        return buffer_print(env, out, " (if quotes enclose fields, pass --quote %s=yes)", name);
    if (cursor->window.offset == cursor->data_start && !cursor->details->has_header)
        return buffer_print(env, out, " (to drop lines above the table, pass --skip %s=LINES)", name);
    return buffer_print(env, out, " (split at %s; for another separator, pass --delimiter %s=CHAR)",
                        separator_name(syntax.delimiter).text, name);
}

/* About the row at the window. */
static bool complain(Reader *reader, Row row, RowBatch *batch) {
    Cursor *cursor = &reader->cursor;
    const char *text = cursor->window.text;
    reader->complaint.size = 0;
    batch->fatal = cursor->finished = row_is_too_long(text, 0, row);
    const char *fault = batch->fatal                 ? ROW_TOO_LONG
                        : row.kind == ROW_CUT        ? "a quote is never closed"
                        : row.kind == ROW_STRAY_TEXT ? "text follows a closing quote"
                                                     : NULL;
    TRY(fault ? buffer_print(cursor->env, &reader->complaint, "%s", fault) : explain_width(reader, row));
    if (fault && reader->scan.syntax.quotes && memchr(text, '"', min_size(row.end, MAX_ROW_BYTES)))
        TRY(buffer_print(cursor->env, &reader->complaint,
                         " (if quotes are ordinary characters, pass --quote %s=no)", cursor->table->name));
    batch->complaint = reader->complaint.data;
    batch->first_line = cursor->line;
    reader->bad_row = cell_of(text, min_size(row_size(text, 0, row.end), MAX_ROW_BYTES));
    cursor->line += row.lines;
    window_skip(&cursor->window, row.end);
    return true;
}

static bool row_is_usable(const Reader *reader, size_t start, Row row) {
    bool fits = row.kind == ROW_BLANK || (row.kind == ROW_FINE && row.fields == reader->width);
    return fits && !row_is_too_long(reader->cursor.window.text, start, row);
}

/* Only the first row may move the window, as the batch borrows from it. A bad row is a batch of its own. */
static bool parse_rows(Reader *reader, RowBatch *batch) {
    Cursor *cursor = &reader->cursor;
    uint32_t *starts = reader->scan.starts;
    size_t stride = reader->width + 1, at = 0, rows = 0;
    Row row;
    TRY(cursor_row(cursor, starts, stride, &row));
    if (!row_is_usable(reader, 0, row)) {
        reader->slow_rows--;
        return complain(reader, row, batch);
    }
    RowText text = cursor_text(cursor);
    do {
        reader->lines[rows] = cursor->line;
        rows += row.kind != ROW_BLANK;
        cursor->line += row.lines;
        at = row.end;
        if (!--reader->slow_rows || rows == reader->batch_rows || at >= cursor->end - cursor->window.offset)
            break;
        row = row_parse(&text, at, starts + rows * stride, stride);
    } while (row_is_usable(reader, at, row));

    reader->fields = (Fields){text.syntax, text.text, starts, rows, reader->width, stride, SEEN_ALL};
    batch->count = rows;
    batch->first_line = reader->lines[0];
    batch->lines = reader->lines;
    window_skip(&cursor->window, at);
    return true;
}

/* ---- The format ---- */

static bool take_rows(Reader *reader, RowBatch *batch) {
    Cursor *cursor = &reader->cursor;
    Window *window = &cursor->window;
    if (cursor->finished) return batch->done = true;
    /* Refilling before the last few rows are gone spares a scan that would find none. */
    if (window->offset < cursor->end) TRY(window_need(window, min_size(cursor->end - window->offset, KIB)));
    if (window->offset >= cursor->end || !window->size) {
        reader->known_from = min_size(cursor->end, window->offset);
        reader->known = window->offset;
        return batch->done = true;
    }
    if (!reader->slow_rows) scan_rows(reader, batch);
    return batch->count || parse_rows(reader, batch);
}

static bool reader_next(void *opaque, RowBatch *batch) {
    Reader *reader = opaque;
    *batch = (RowBatch){.first_line = reader->cursor.line};
    if (reader->arena.size) arena_reset(reader->cursor.env, &reader->arena);
    TRY(take_rows(reader, batch));
    cursor_report(&reader->cursor, true, batch);
    if (!batch->complaint) reader->bad_row = (Cell){0};
    return true;
}

static bool reader_load(void *opaque, size_t column, Reading reading, Column *out) {
    Reader *reader = opaque;
    (void)reading;
    column_set_cells(out, false);
    return fields_load(reader->cursor.env, &reader->arena, &reader->fields, column, out->cells);
}

static bool reader_raw_row(void *opaque, size_t row, Cell *text) {
    const Reader *reader = opaque;
    const Fields *fields = &reader->fields;
    *text = reader->bad_row;
    if (!cell_is_empty(*text)) return true;
    const uint32_t *starts = fields->starts + row * fields->stride;
    *text = cell_of(fields->text + starts[0], row_size(fields->text, starts[0], starts[fields->width]));
    return true;
}

const Format text_table_format = {.open = reader_open,
                                  .seek = reader_seek,
                                  .next = reader_next,
                                  .load = reader_load,
                                  .raw_row = reader_raw_row,
                                  .close = reader_close};
