/* Whether a place is inside quotes follows exactly from the runs of quotes before it, nearest first:
 *
 *   an even run                     changes nothing: an empty field, doubled quotes, or plain characters
 *   an odd run at a field's start   opens a field if outside, and closes one if inside
 *   any other odd run               closes a field, or is part of an unquoted one: outside either way
 *
 * The last kind settles the matter, and ends nearly every quoted field. So does a stretch without an odd run
 * that is longer than any row. No rank needs to guess, or to ask another.
 */
#include "io/text/boundary.h"

enum { FIRST_STEP = 4096, LAST_STEP = 128 * 1024 };

/* A file, read backward in growing steps. */
typedef struct {
    Cursor *cursor;
    Buffer *bytes;
    uint64_t floor, offset;
    size_t step;
} Rearview;

/* Loads some bytes before `at`, which is above the floor. */
static bool look_before(Rearview *view, uint64_t at) {
    if (at > view->offset && at <= view->offset + view->bytes->size) return true;
    size_t size = min_size(view->step, at - view->floor);
    view->step = min_size(view->step * 2, LAST_STEP);
    view->offset = at - size;
    view->bytes->size = 0;
    TRY(buffer_reserve(view->cursor->env, view->bytes, size));
    return source_read(view->cursor->window.source, view->offset, view->bytes->data, size,
                       &view->bytes->size);
}

/* Moves `at` back over the bytes `a` and `b`, and gives the byte before them: a line end at the floor. */
static bool back_over(Rearview *view, uint64_t *at, char a, char b, char *before) {
    for (; *at > view->floor; --*at) {
        TRY(look_before(view, *at));
        *before = view->bytes->data[*at - 1 - view->offset];
        if (*before != a && *before != b) return true;
    }
    *before = '\n';
    return true;
}

static bool starts_field(Rearview *view, uint64_t at, bool *starts) {
    Syntax syntax = view->cursor->details->syntax;
    uint64_t start = at;
    char before;
    TRY(back_over(view, &start, ' ', syntax_other_blank(syntax), &before));
    *starts =
        is_line_end(before) || (syntax.delimiter == MPJOIN_BLANKS ? start < at : before == syntax.delimiter);
    return true;
}

static bool is_inside_quotes(Rearview *view, uint64_t at, bool *inside) {
    *inside = false;
    for (uint64_t last_odd = at; at > view->floor && last_odd - at <= MAX_ROW_BYTES;) {
        TRY(look_before(view, at));
        const char *quote = memrchr(view->bytes->data, '"', at - view->offset);
        at = view->offset + (quote ? (size_t)(quote - view->bytes->data) + 1 : 0);
        if (!quote) continue;
        uint64_t run_end = at;
        char before;
        TRY(back_over(view, &at, '"', '"', &before));
        if ((run_end - at) % 2 == 0) continue;
        bool toggles;
        TRY(starts_field(view, at, &toggles));
        if (!toggles) break;
        *inside = !*inside;
        last_odd = at;
    }
    return true;
}

bool leave_quotes(Cursor *cursor, uint64_t floor, uint64_t end, Buffer *scratch) {
    Window *window = &cursor->window;
    scratch->size = 0;
    Rearview view = {.cursor = cursor, .bytes = scratch, .floor = floor, .step = FIRST_STEP};
    bool inside;
    TRY(is_inside_quotes(&view, window->offset, &inside));
    while (inside) {
        RowText text = cursor_text(cursor);
        Row row = row_parse_rest(&text);
        if (row.kind != ROW_CUT) {
            window_skip(window, row.end);
            break;
        }
        /* If the row is bad or too long, the block where it begins says so. */
        cursor->finished =
            window->ended || window->offset + window->size >= end || window->size > MAX_ROW_BYTES;
        if (cursor->finished) break;
        TRY(window_extend(window));
    }
    return true;
}
