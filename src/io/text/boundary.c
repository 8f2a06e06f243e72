/* Whether a line starts inside quotes follows exactly from the lines before it, nearest first. Each is parsed
 * twice: as if it started outside quotes, and as if inside.
 *
 * If it ends in the same state both ways, that settles the matter, and nearly every line with a quoted field
 * does. Any other line keeps the state or flips it. A stretch without a flip that is longer than any row is
 * outside quotes. No rank needs to guess, or to ask another.
 */
#include "io/text/boundary.h"

enum { FIRST_STEP = 4096, USUAL_STEP = 128 * 1024, LARGEST_STEP = MAX_ROW_BYTES + KIB };

typedef struct {
    const RowSyntax *syntax;
    bool inside;  /* the answer, if the lines seen so far start outside quotes */
    bool settled; /* however they start */
    uint64_t last_flip;
} Search;

/* The end of the last run of quotes in [from, to) that may open or close a field, or 0. An even run cannot.
 */
static size_t last_odd_quotes(const RowSyntax *syntax, const char *text, size_t from, size_t to) {
    for (const char *quote; (quote = memrchr(text + from, '"', to - from));) {
        size_t end = (size_t)(quote - text) + 1;
        for (to = end; to > from && text[to - 1] == '"';)
            to--;
        if ((end - to) % 2 || (syntax->backslash && to > from && text[to - 1] == '\\')) return end;
    }
    return 0;
}

/* Goes backward through the whole lines in [from, to) of a text that stands at `offset` in the file. */
static void search_lines(Search *search, const char *text, size_t from, size_t to, uint64_t offset) {
    for (size_t end; !search->settled && (end = last_odd_quotes(search->syntax, text, from, to));) {
        for (to = end; to > from && !is_line_end(text[to - 1]);)
            to--;
        while (!is_line_end(text[end]))
            end++;
        RowText line = {*search->syntax, text + to, end + 1 - to};
        bool opens = row_parse(&line, 0, nullptr, 0).kind == ROW_CUT;
        bool stays_open = row_parse_rest(&line).kind == ROW_CUT;
        search->inside ^= opens;
        search->settled = opens == stays_open;
        if (opens) search->last_flip = offset + to;
    }
}

static bool is_inside_quotes(Cursor *cursor, uint64_t floor, Buffer *scratch, bool *inside) {
    uint64_t at = cursor->window.offset;
    Search search = {.syntax = &cursor->details->syntax, .last_flip = at};
    for (size_t step = FIRST_STEP; at > floor && !search.settled && search.last_flip - at <= MAX_ROW_BYTES;) {
        size_t size = min_size(step, at - floor), got;
        uint64_t offset = at - size;
        TRY(buffer_reserve(cursor->env, scratch, size + 1));
        TRY(source_read(cursor->window.source, offset, scratch->data, size, &got));
        scratch->data[size] = '\n';
        size_t first_line = offset == floor ? 0 : first_boundary(AFTER_LINE_END, scratch->data, 0, size - 1);
        bool has_line = offset == floor || first_line;
        if (!has_line && size > MAX_ROW_BYTES + 2) break; /* the block where that row begins reports it */
        if (!has_line || step < USUAL_STEP) step = min_size(step * 2, LARGEST_STEP);
        if (cursor->window.file->seek_table) step = LARGEST_STEP; /* each step decodes a frame again */
        if (!has_line) continue;
        search_lines(&search, scratch->data, first_line, size, offset);
        at = offset + first_line;
    }
    *inside = search.inside;
    return true;
}

bool leave_quotes(Cursor *cursor, uint64_t floor, uint64_t end, Buffer *scratch) {
    Window *window = &cursor->window;
    bool inside;
    TRY(is_inside_quotes(cursor, floor, scratch, &inside));
    while (inside) {
        RowText text = cursor_text(cursor);
        Row row = row_parse_rest(&text);
        if (row.kind != ROW_CUT) {
            window_skip(window, row.end);
            break;
        }
        /* If the row is bad or too long, the block where it begins reports that. */
        cursor->finished =
            window->ended || window->offset + window->size >= end || window->size > MAX_ROW_BYTES;
        if (cursor->finished) break;
        TRY(window_extend(window));
    }
    return true;
}
