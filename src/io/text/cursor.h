/* A reader's place in a table's text files: what the readers of rows and of words have in common. */
#pragma once

#include "io/text/row.h"
#include "io/text/text.h"
#include "io/text/window.h"

#define ROW_TOO_LONG "the row is longer than the limit of 8 MiB"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

typedef struct {
    Env *env;
    Table *table;
    const TextDetails *details;
    Window window;

    /* Of the file in the window: */
    uint64_t data_start;  /* the offset past a byte order mark, --skip, titles and the header */
    uint64_t lines_above; /* that offset */

    /* Of the block: */
    uint64_t end;
    uint64_t line;       /* at the window */
    uint64_t bytes_from; /* where its count of bytes starts */
    bool finished;       /* whatever the window holds is no part of it */

    Error *fault; /* of a parked pipe: what the first look at it met */
} Cursor;

Cursor cursor_new(Env *env, Table *table);

static inline bool may_have_content(const TableFile *file) {
    return file->bytes || file->is_pipe;
}

/* Opens a file, and moves past its byte order mark and the lines of --skip. */
bool cursor_open(Cursor *cursor, size_t file, uint64_t goal);

/* Moves the start of the data past so many more bytes of whole lines. */
void cursor_skip_top(Cursor *cursor, size_t size);

/* While the window is at the start of the data: the line of a place in it, and "path:12" or NULL. */
uint64_t cursor_line_at(const Cursor *cursor, size_t at);
const char *cursor_place(const Cursor *cursor, size_t at);

/* Fails, as the file has too many columns. */
bool refuse_width(const Cursor *cursor, size_t width);

/* Leaves an open pipe with its file, for the next cursor_open() of that file. If an error has been
 * recorded, that call fails with it. */
bool cursor_park(Cursor *cursor, size_t file);

/* Whether the block needs a cursor_open(). */
bool cursor_needs_file(const Cursor *cursor, Block block);

/* Moves to the first boundary in the block, or to the start of the data if that comes later. Sets `finished`
 * if there is none. */
bool cursor_enter(Cursor *cursor, Block block, Boundary boundary);

/* Starts the counts of a block at the window. */
void cursor_begin(Cursor *cursor, Block block);

/* Fills in what a batch says about the block so far. */
void cursor_report(const Cursor *cursor, bool can_resume, RowBatch *batch);

static inline RowText cursor_text(const Cursor *cursor) {
    return (RowText){cursor->details->syntax, cursor->window.text, cursor->window.size};
}

/* Parses the row at the window, reading as much as that takes. It is cut only at the end of the file, or if
 * it is too long. */
bool cursor_row(Cursor *cursor, uint32_t *starts, size_t room, Row *row);

static inline bool row_is_too_long(const char *text, size_t start, Row row) {
    return row_size(text, start, row.end) > MAX_ROW_BYTES;
}
