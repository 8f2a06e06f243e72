/* Reading the rows of a text table.
 *
 * A kernel finds the fields of a whole batch, and the rows are taken up to the first that is not regular: a
 * blank one, one of another width, one with an odd quote, or one that may be no data. From there the row
 * parser takes over. The sooner the kernel was stopped, the more rows the parser handles before the kernel is
 * tried again. Both give the same field starts.
 */
#include "base/read_ahead.h"
#include "io/text/boundary.h"
#include "io/text/complaint.h"
#include "io/text/screen.h"

enum {
    BATCH_FIELDS = 8192,     /* keeps a wide table's batch in the cache */
    SCAN_BYTES = 512 * 1024, /* far below the limit of a row, which only the row parser checks */
    WORTHWHILE_ROWS = 16,    /* for a scan */
};

typedef struct {
    Cursor cursor;
    const bool *used;
    Layout layout;
    Screen screen;
    size_t width, batch_rows;     /* in the current file */
    size_t slow_rows, slow_stint; /* for the row parser: the rows left in its turn, and in its last one */
    uint64_t known_from, known;   /* the first row at or after one offset starts at the other */
    Fields fields;
    Cell bad_row;
    Arena arena;
    Buffer complaint, scratch;
    uint64_t lines[BATCH_ROWS];
    FieldScan scan;
} Reader;

static void *reader_open(Env *env, Table *table, const bool *used) {
    Reader *reader = env_alloc(env, sizeof *reader);
    if (!reader) return nullptr;
    reader->cursor = cursor_new(env, table);
    reader->used = used;
    reader->scan.syntax = reader->cursor.details->syntax;
    return layout_open(&reader->layout, &reader->cursor) ? reader : nullptr;
}

static void reader_close(void *opaque) {
    Reader *reader = opaque;
    Env *env = reader->cursor.env;
    window_close(&reader->cursor.window);
    layout_free(&reader->layout, env);
    arena_free(env, &reader->arena);
    buffer_free(env, &reader->complaint);
    buffer_free(env, &reader->scratch);
    env_free(env, reader->scan.starts);
    env_free(env, reader);
}

static bool set_width(Reader *reader, size_t width) {
    if (width == reader->width) return true;
    Env *env = reader->cursor.env;
    size_t widest = max_size(width, reader->cursor.table->columns.count);
    reader->width = width;
    reader->batch_rows = min_size(BATCH_ROWS, max_size(BATCH_FIELDS / widest, WORTHWHILE_ROWS * 2));
    reader->scan.limit = reader->batch_rows * width;
    env_free(env, reader->scan.starts);
    reader->scan.starts = env_alloc(env, (reader->scan.limit + BATCH_ROWS + SCAN_OVERRUN) * sizeof(uint32_t));
    return reader->scan.starts != nullptr;
}

/* An unnamed column comes only from a separator at the end of each row, so a file may lack it. */
static bool check_columns(const Reader *reader) {
    const Layout *layout = &reader->layout;
    const Table *table = reader->cursor.table;
    if (table->spec->dialect.missing_columns || !layout->has_rows) return true;
    for (size_t column = 0; column < layout->names.count; column++) {
        if (layout->fields[column] != NO_FIELD || !reader->used[column] || !*layout->names.items[column])
            continue;
        return env_fail(
            reader->cursor.env,
            "%s has no column %.200s (to read it as missing there, pass --missing-columns %s=null)",
            reader->cursor.window.file->path, layout->names.items[column], table->name);
    }
    return true;
}

static bool open_file(Reader *reader, Block block) {
    Cursor *cursor = &reader->cursor;
    TRY(cursor_open(cursor, block.file, block.begin ? 0 : block.end));
    if (block.file >= cursor->details->first_file) {
        size_t top;
        TRY(layout_find(&reader->layout, cursor, &top) && check_columns(reader) &&
            set_width(reader, reader->layout.width));
        cursor_skip_top(cursor, top);
        screen_open(&reader->screen, cursor, &reader->layout);
    }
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

static bool row_is_blank(const Reader *reader, size_t row) {
    RowText text = cursor_text(&reader->cursor);
    const uint32_t *starts = reader->scan.starts + row * reader->width;
    for (size_t i = 0; i < reader->width; i++) {
        Field field = row_field(&text, starts + i);
        if (field.quoted || !cell_is_empty(field.text)) return false;
    }
    return true;
}

/* What stands before and at the start of each row, if the rows have the right width. One load gives both. */
static unsigned survey_rows(const Reader *reader, const char *text, size_t rows) {
    const Screen *screen = &reader->screen;
    const uint32_t *next = reader->scan.starts + reader->width;
    unsigned seen = screen->first_in_row[(uint8_t)*text];
#pragma GCC unroll 8
    for (size_t row = 0; row < rows; row++, next += reader->width) {
        uint16_t pair;
        memcpy(&pair, text + *next - 1, sizeof pair);
        seen |= screen->across_start[pair];
    }
    return seen;
}

/* If the scan has so many line ends, and one follows each row's worth of fields, there is none elsewhere. */
static size_t count_fitting_rows(const Reader *reader, const char *text, unsigned *seen) {
    const FieldScan *scan = &reader->scan;
    size_t width = reader->width, rows = 0;
    if (scan->rows * width <= scan->fields && scan->fields - scan->rows * width < width) {
        *seen = survey_rows(reader, text, scan->rows);
        if (!(*seen & NO_LINE_END)) return scan->rows;
    }
    for (size_t field = 1; field <= scan->fields; field++) {
        bool ends_row = field == (rows + 1) * width;
        if (is_line_end(text[scan->starts[field] - 1]) != ends_row) break;
        rows += ends_row;
    }
    *seen = survey_rows(reader, text, rows);
    return rows;
}

static size_t count_regular_rows(const Reader *reader, const char *text, unsigned *seen) {
    size_t rows = min_size(count_fitting_rows(reader, text, seen), reader->batch_rows);
    bool blank_rows_fit = reader->width == 1 || reader->scan.syntax.delimiter != MPJOIN_BLANKS;
    if (!blank_rows_fit || !(reader->scan.seen & SEEN_HOLLOW)) return rows;
    char separator =
        reader->scan.syntax.string_size ? reader->scan.syntax.string[0] : reader->scan.syntax.delimiter;
    for (size_t row = 0; row < rows; row++) {
        char first = text[reader->scan.starts[row * reader->width]];
        if ((first == separator || is_white_space(first)) && row_is_blank(reader, row)) return row;
    }
    return rows;
}

/* Makes each empty line of the block a part of the row above it, like a line end inside quotes. So the kernel
 * can read a file that is double-spaced, as Python's csv module may write it on Windows. */
static void absorb_empty_lines(FieldScan *scan, const char *text, uint64_t block_end) {
    size_t kept = 1, breaks = 0;
    for (size_t field = 1; field < scan->fields; field++) {
        uint32_t start = scan->starts[field];
        bool is_empty = is_line_end(text[start]) && is_line_end(text[start - 1]) && start < block_end &&
                        breaks < SCAN_MAX_BREAKS;
        scan->starts[kept] = scan->breaks[breaks] = start;
        kept += !is_empty;
        breaks += is_empty;
    }
    if (!breaks) return;
    scan->starts[kept] = scan->starts[scan->fields];
    scan->fields = kept;
    scan->rows -= breaks;
    scan->break_count = breaks;
    scan->seen |= SEEN_CR;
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
static bool scan_rows(Reader *reader, RowBatch *batch) {
    Cursor *cursor = &reader->cursor;
    Window *window = &cursor->window;
    FieldScan *scan = &reader->scan;
    scan_kernels(cursor->env)->fields(window->text, min_size(window->size, SCAN_BYTES), scan);
    bool has_quoted_breaks = scan->break_count;
    if (scan->seen & SEEN_HOLLOW && !has_quoted_breaks && !cursor->table->spec->lines)
        absorb_empty_lines(scan, window->text, cursor->end - window->offset);
    unsigned seen;
    size_t regular = count_regular_rows(reader, window->text, &seen), rows = regular;
    while (rows && scan->starts[(rows - 1) * reader->width] >= cursor->end - window->offset)
        rows--;
    reader->fields = (Fields){scan->syntax,  window->text,  scan->starts, rows,
                              reader->width, reader->width, scan->seen,   false};
    TRY(screen_batch(&reader->screen, &reader->arena, seen, has_quoted_breaks, &reader->fields));
    bool stopped =
        !regular || regular < min_size(scan->rows, reader->batch_rows) || reader->fields.rows < rows;
    rows = reader->fields.rows;
    if (rows >= WORTHWHILE_ROWS) reader->slow_stint = 0;
    if (stopped) reader->slow_rows = reader->slow_stint = min_size(reader->slow_stint * 2 + 1, BATCH_ROWS);

    batch->count = rows;
    batch->lines = rows && scan->break_count ? reader->lines : nullptr;
    cursor->line = scan->break_count ? number_lines(reader, rows) : cursor->line + rows;
    window_skip(window, scan->starts[rows * reader->width]);
    if (window->is_view) read_ahead_stretch(cursor->env, window->text, scan->starts[rows * reader->width]);
    return true;
}

/* ---- A batch by the row parser ---- */

static bool row_is_usable(const Reader *reader, size_t start, Row row) {
    bool may_be_short = reader->cursor.table->spec->dialect.short_rows == MPJOIN_SHORT_ROWS_PAD;
    bool fits =
        row.kind == ROW_FINE && (may_be_short ? row.fields <= reader->width : row.fields == reader->width);
    return (fits || !row_has_content(row)) && !row_is_too_long(reader->cursor.window.text, start, row);
}

/* Deals with the row at the window, if it is no good data: then it is a batch of its own. */
static bool take_odd_row(Reader *reader, Row row, RowBatch *batch, bool *taken) {
    Cursor *cursor = &reader->cursor;
    bool too_long = row_is_too_long(cursor->window.text, 0, row);
    Screening found = IS_ROW;
    reader->complaint.size = 0;
    if (row_has_content(row) && !too_long)
        TRY(screen_decide(&reader->screen, row, reader->scan.starts, &reader->complaint, &found));
    *taken = found != IS_ROW || !row_is_usable(reader, 0, row);
    if (!*taken) return true;
    if (found == IS_ROW) TRY(explain_bad_row(cursor, row, reader->width, &reader->complaint));
    batch->headers = found == IS_REPEATED_HEADER;
    batch->dropped = found == IS_FOOTER;
    batch->fatal = cursor->finished = too_long || found == IS_DOUBTFUL;
    batch->complaint = reader->complaint.size ? reader->complaint.data : nullptr;
    const char *text = cursor->window.text;
    reader->bad_row = cell_of(text, min_size(row_size(text, 0, row.end), MAX_ROW_BYTES));
    reader->slow_rows--;
    cursor->line += row.lines;
    window_skip(&cursor->window, row.end);
    return true;
}

static void add_row(Reader *reader, Row row, uint32_t *starts, RowBatch *batch) {
    Fields *fields = &reader->fields;
    reader->lines[fields->rows] = reader->cursor.line;
    reader->cursor.line += row.lines;
    batch->dropped += row.kind == ROW_COMMENT;
    if (!row_has_content(row)) return;
    fields->rows++;
    fields->padded |= row.fields < reader->width;
    for (size_t field = row.fields + 1; field <= reader->width; field++)
        starts[field] = (uint32_t)row.end;
}

/* Only the first row may move the window, as the batch borrows from it. */
static bool parse_rows(Reader *reader, RowBatch *batch) {
    Cursor *cursor = &reader->cursor;
    Fields *fields = &reader->fields;
    uint32_t *starts = reader->scan.starts;
    size_t stride = reader->width + 1, at = 0;
    Row row;
    bool is_odd;
    TRY(cursor_row(cursor, starts, stride, &row) && take_odd_row(reader, row, batch, &is_odd));
    if (is_odd) return true;
    RowText text = cursor_text(cursor);
    *fields = (Fields){text.syntax, text.text, starts, 0, reader->width, stride, SEEN_ALL, false};
    while (!is_odd) {
        add_row(reader, row, starts + fields->rows * stride, batch);
        at = row.end;
        if (!--reader->slow_rows || fields->rows == reader->batch_rows ||
            at >= cursor->end - cursor->window.offset)
            break;
        row = row_parse(&text, at, starts + fields->rows * stride, stride);
        is_odd = !row_is_usable(reader, at, row);
        if (!is_odd && row_has_content(row))
            TRY(screen_row(&reader->screen, row, starts + fields->rows * stride, &is_odd));
    }
    batch->count = fields->rows;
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
    /* The window is refilled while a few rows remain, which avoids a scan that finds no whole row. */
    if (window->offset < cursor->end) TRY(window_need(window, min_size(cursor->end - window->offset, KIB)));
    if (window->offset >= cursor->end || !window->size) {
        reader->known_from = min_size(cursor->end, window->offset);
        reader->known = window->offset;
        return batch->done = true;
    }
    if (!reader->slow_rows) TRY(scan_rows(reader, batch));
    if (batch->count) return true;
    return parse_rows(reader, batch);
}

static bool reader_next(void *opaque, RowBatch *batch) {
    Reader *reader = opaque;
    *batch = (RowBatch){.first_line = reader->cursor.line};
    if (reader->arena.size) arena_reset(reader->cursor.env, &reader->arena);
    TRY(take_rows(reader, batch));
    cursor_report(&reader->cursor, true, batch);
    if (!batch->complaint) reader->bad_row = (Cell){};
    return true;
}

static bool load_wholes(Reader *reader, size_t column, bool as_keys, Column *out) {
    uint32_t field = reader->layout.fields[column];
    return field != NO_FIELD && fields_load_wholes(reader->cursor.env, &reader->fields, field, as_keys, out);
}

static bool reader_load(void *opaque, size_t column, Type type, Column *out) {
    Reader *reader = opaque;
    if (type == TYPE_NUMBER && load_wholes(reader, column, false, out)) return true;
    column_set_cells(out, false);
    uint32_t field = reader->layout.fields[column];
    if (field != NO_FIELD)
        return fields_load(reader->cursor.env, &reader->arena, &reader->fields, field, out->cells);
    memset(out->cells, 0, reader->fields.rows * sizeof(Cell));
    return true;
}

static bool reader_load_key(void *opaque, size_t column, Column *out) {
    return load_wholes(opaque, column, true, out) || reader_load(opaque, column, TYPE_FIELD, out);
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
                                  .load_key = reader_load_key,
                                  .raw_row = reader_raw_row,
                                  .close = reader_close};
