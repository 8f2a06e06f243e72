/* Opening text files, and the bookkeeping of a block. */
#include "io/text/cursor.h"

Cursor cursor_new(Env *env, Table *table) {
    return (Cursor){.env = env, .table = table, .details = table->details};
}

/* Excel takes its separator from a first line such as sep=; */
static bool begins_with_sep_line(const Cursor *cursor) {
    const Window *window = &cursor->window;
    if (table_is_plain_text(cursor->table) || window->size < 6) return false;
    return !memcmp(window->text, "sep=", 4) && strchr(",;|\t", window->text[4]) &&
           is_line_end(window->text[5]);
}

static bool skip_top(Cursor *cursor) {
    Window *window = &cursor->window;
    TRY(window_need(window, SLACK));
    if (window->size >= 3 && !memcmp(window->text, "\xef\xbb\xbf", 3)) window_skip(window, 3);

    cursor->lines_above = 0;
    uint64_t skip = max_size(cursor->table->spec->dialect.skip, begins_with_sep_line(cursor));
    for (bool found = true; found && cursor->lines_above < skip;) {
        TRY(window_pass(window, AFTER_LINE_END, UINT64_MAX, &found));
        cursor->lines_above += found;
    }
    cursor->data_start = window->offset;
    return true;
}

bool cursor_open(Cursor *cursor, size_t file, uint64_t goal) {
    TableFile *entry = &cursor->table->files[file];
    if (entry->opened) {
        window_close(&cursor->window);
        const Cursor *parked = entry->opened;
        cursor->window = parked->window;
        cursor->data_start = parked->data_start;
        cursor->lines_above = parked->lines_above;
        entry->opened = nullptr;
        if (parked->fault) cursor->env->error = *parked->fault;
        return !parked->fault;
    }
    TRY(window_open(&cursor->window, cursor->env, entry));
    cursor->window.goal = entry->is_stream ? UINT64_MAX : goal;
    cursor->window.may_view = !cursor->table->in_pieces; /* a write to a pipe would hide a view's fault */
    return skip_top(cursor);
}

void cursor_skip_top(Cursor *cursor, size_t size) {
    cursor->lines_above = cursor_line_at(cursor, size) - 1;
    window_skip(&cursor->window, size);
    cursor->data_start = cursor->window.offset;
}

uint64_t cursor_line_at(const Cursor *cursor, size_t at) {
    return cursor->lines_above + scan_kernels(cursor->env)->line_ends(cursor->window.text, at) + 1;
}

const char *cursor_place(const Cursor *cursor, size_t at) {
    return env_print(cursor->env, "%s:%llu", cursor->window.file->path,
                     (unsigned long long)cursor_line_at(cursor, at));
}

bool refuse_width(const Cursor *cursor, size_t width) {
    return env_fail(cursor->env, "%s has %zu columns, more than the limit of 4,096",
                    cursor->window.file->path, width);
}

bool cursor_park(Cursor *cursor, size_t file) {
    Cursor *parked = env_alloc(cursor->env, sizeof *parked);
    TRY(parked);
    *parked = *cursor;
    if (env_failed(cursor->env)) {
        TRY(parked->fault = env_alloc(cursor->env, sizeof(Error)));
        *parked->fault = cursor->env->error;
    }
    cursor->table->files[file].opened = parked;
    cursor->window = (Window){};
    return true;
}

bool cursor_needs_file(const Cursor *cursor, Block block) {
    const TableFile *file = &cursor->table->files[block.file];
    return cursor->window.file != file || file->is_stream;
}

bool cursor_enter(Cursor *cursor, Block block, Boundary boundary) {
    Window *window = &cursor->window;
    window->goal = block.end;
    cursor->finished = false;
    if (block.begin <= cursor->data_start || window->file->is_stream)
        return window_seek(window, max_size(block.begin, cursor->data_start));
    bool found;
    TRY(window_seek(window, block.begin - 1) && window_pass(window, boundary, block.end - 1, &found));
    cursor->finished = !found;
    return true;
}

static uint64_t bytes_passed(const Cursor *cursor) {
    const Window *window = &cursor->window;
    const TableFile *file = window->file;
    if (file->is_stream) return source_consumed(window->source);
    uint64_t offset = min_size(window->offset, file->extent);
    return file->seek_table ? (uint64_t)((unsigned __int128)offset * file->bytes / file->extent) : offset;
}

void cursor_begin(Cursor *cursor, Block block) {
    cursor->end = block.end;
    cursor->line = block.begin ? 0 : cursor->lines_above;
    cursor->bytes_from = block.begin ? bytes_passed(cursor) : 0;
}

void cursor_report(const Cursor *cursor, bool can_resume, RowBatch *batch) {
    const TableFile *file = cursor->window.file;
    batch->lines_read = cursor->line;
    batch->bytes_read = bytes_passed(cursor) - cursor->bytes_from;
    batch->resume_at = can_resume && file->is_stream && !file->is_pipe ? cursor->window.offset : 0;
}

bool cursor_row(Cursor *cursor, uint32_t *starts, size_t room, Row *row) {
    for (;;) {
        RowText text = cursor_text(cursor);
        *row = row_parse(&text, 0, starts, room);
        if (row->kind != ROW_CUT || cursor->window.ended || row_is_too_long(text.text, 0, *row)) return true;
        TRY(window_extend(&cursor->window));
    }
}
