#include "io/text/screen.h"

#include "io/text/complaint.h"
#include "io/text/footer.h"
#include "io/text/labels.h"

static void expect_header(Screen *screen) {
    const Layout *layout = screen->layout;
    RowSyntax syntax = screen->cursor->details->syntax;
    char separator = syntax.string_size ? syntax.string[0] : syntax.delimiter;
    char first = cell_is_empty(layout->header[0]) ? separator : *cell_data(&layout->header[0]);
    const char beginnings[] = {first, '"', ' ', '\t'};
    for (size_t i = 0; i < sizeof beginnings; i++)
        screen->first_in_row[(uint8_t)beginnings[i]] |= MAY_BE_HEADER;
    screen->first_in_row[(uint8_t)BYTE_ORDER_MARK[0]] |= MAY_BE_SPECIAL;
    if (layout->header_mark) screen->first_in_row[(uint8_t)layout->header_mark] |= MAY_BE_SPECIAL;
}

void screen_open(Screen *screen, Cursor *cursor, Layout *layout) {
    int footer = cursor->table->spec->dialect.footer;
    *screen = (Screen){.cursor = cursor,
                       .layout = layout,
                       .footer = footer > 0 ? (size_t)footer : 0,
                       .doubts_totals = !footer && cursor->details->has_header};
    if (layout->header_width > 1) expect_header(screen);
    char comment = cursor->details->syntax.comment;
    if (comment) screen->first_in_row[(uint8_t)comment] |= MAY_BE_SPECIAL;
    for (size_t first = 0; first < sizeof screen->first_in_row; first++) {
        uint8_t *by_before = screen->across_start + (first << 8);
        memset(by_before, screen->first_in_row[first] | NO_LINE_END, 256);
        by_before['\n'] = by_before['\r'] = screen->first_in_row[first];
    }
}

static bool has_doubtful_quotes(const Screen *screen, const RowText *text, size_t start, size_t end) {
    size_t size = row_size(text->text, start, end);
    return (memchr(text->text + start, '\n', size) || memchr(text->text + start, '\r', size)) &&
           lines_fit_as_rows(text, start, end, screen->layout->width);
}

/* ---- Batches ---- */

static const uint32_t *starts_of(const Fields *fields, size_t row) {
    return fields->starts + row * fields->stride;
}

static bool cut_at_header(const Screen *screen, Arena *arena, Fields *fields) {
    Env *env = screen->cursor->env;
    RowText text = cursor_text(screen->cursor);
    Cell firsts[BATCH_ROWS + 1], name = screen->layout->header[0];
    TRY(fields_load(env, arena, fields, 0, firsts));
    for (size_t row = 0; row < fields->rows; row++) {
        if (LIKELY(!cell_equal(firsts[row], name))) continue;
        bool repeats;
        TRY(layout_is_header(screen->layout, env, &text, *starts_of(fields, row), &repeats));
        if (repeats) fields->rows = row;
    }
    return true;
}

static void cut_at_special(const Screen *screen, Fields *fields) {
    for (size_t row = 0; row < fields->rows; row++)
        if (screen->first_in_row[(uint8_t)fields->text[*starts_of(fields, row)]] & MAY_BE_SPECIAL)
            fields->rows = row;
}

static void cut_at_doubtful_quotes(const Screen *screen, const RowText *text, Fields *fields) {
    for (size_t row = 0; row < fields->rows; row++)
        if (has_doubtful_quotes(screen, text, *starts_of(fields, row), *starts_of(fields, row + 1)))
            fields->rows = row;
}

/* More text follows the batch than a total's notes may have: see cursor_count_rows(). */
static bool is_far_from_end(const Window *window, const Fields *fields) {
    uint64_t end = window->offset + *starts_of(fields, fields->rows);
    return !window->file->is_stream && end + 2 * MAX_ROW_BYTES < window->file->extent;
}

/* Only notes may follow a total, so the search ends at the last row that is neither. */
static void cut_at_total(const RowText *text, Fields *fields) {
    for (size_t row = fields->rows, least = row - min_size(row, MAX_NOTES + 1); row-- > least;) {
        if (is_labelled_total(text, starts_of(fields, row), fields->width))
            fields->rows = row;
        else if (!is_note(text, starts_of(fields, row), fields->width, fields->width))
            return;
    }
}

bool screen_batch(const Screen *screen, Arena *arena, unsigned seen, bool has_breaks, Fields *fields) {
    RowText text = cursor_text(screen->cursor);
    if (seen & MAY_BE_SPECIAL) cut_at_special(screen, fields);
    if (seen & MAY_BE_HEADER) TRY(cut_at_header(screen, arena, fields));
    if (has_breaks && screen->cursor->details->doubts_quotes) cut_at_doubtful_quotes(screen, &text, fields);
    if (screen->doubts_totals && !is_far_from_end(&screen->cursor->window, fields))
        cut_at_total(&text, fields);
    if (!screen->footer) return true;
    size_t following = count_rows(&text, *starts_of(fields, fields->rows), screen->footer);
    fields->rows -= min_size(fields->rows, screen->footer - following);
    return true;
}

/* ---- Single rows ---- */

static bool repeats_header(const Screen *screen, const RowText *text, size_t start, bool *repeats) {
    *repeats = false;
    if (!screen->first_in_row[(uint8_t)text->text[start]]) return true;
    return layout_is_header(screen->layout, screen->cursor->env, text, start, repeats);
}

static bool looks_like_total(const Screen *screen, const RowText *text, Row row, const uint32_t *starts) {
    return screen->doubts_totals &&
           is_labelled_total(text, starts, min_size(row.fields, screen->layout->width));
}

static bool may_hide_rows(const Screen *screen, const RowText *text, Row row, size_t start) {
    return screen->cursor->details->doubts_quotes && row.kind == ROW_FINE && row.lines > 1 &&
           has_doubtful_quotes(screen, text, start, row.end);
}

bool screen_row(const Screen *screen, Row row, const uint32_t *starts, bool *needs_look) {
    RowText text = cursor_text(screen->cursor);
    TRY(repeats_header(screen, &text, *starts, needs_look));
    *needs_look = *needs_look || looks_like_total(screen, &text, row, starts) ||
                  may_hide_rows(screen, &text, row, *starts) ||
                  count_rows(&text, row.end, screen->footer) < screen->footer;
    return true;
}

static bool doubt_total(const Screen *screen, Row row, Buffer *question, Screening *found) {
    const char *name = screen->cursor->table->name;
    size_t notes;
    TRY(cursor_count_notes(screen->cursor, row.end, screen->layout->width, &notes));
    if (notes == SIZE_MAX) return true;
    *found = IS_DOUBTFUL;
    return buffer_print(
        screen->cursor->env, question,
        "cannot tell whether this row is data: it is labelled as a total (pass --footer %s=%zu), but it "
        "may be a row like the others (pass --footer %s=0)%s",
        name, notes + 1, name,
        screen->cursor->table->file_count > 1 ? "; rows are dropped from every file, with a total or without"
                                              : "");
}

bool screen_decide(const Screen *screen, Row row, const uint32_t *starts, Buffer *question,
                   Screening *found) {
    Cursor *cursor = screen->cursor;
    size_t following;
    TRY(cursor_count_rows(cursor, row.end, screen->footer, &following));
    RowText text = cursor_text(cursor);
    bool repeats;
    TRY(repeats_header(screen, &text, 0, &repeats));
    *found = following < screen->footer ? IS_FOOTER : repeats ? IS_REPEATED_HEADER : IS_ROW;
    if (*found != IS_ROW) return true;
    if (looks_like_total(screen, &text, row, starts)) TRY(doubt_total(screen, row, question, found));
    text = cursor_text(cursor);
    if (*found != IS_ROW || !may_hide_rows(screen, &text, row, 0)) return true;
    *found = IS_DOUBTFUL;
    const char *name = cursor->table->name;
    return buffer_print(
        cursor->env, question,
        "cannot tell whether quotes enclose fields: one seems to span %zu lines (pass --quote %s=yes), but "
        "each of them fits as a row (pass --quote %s=no)",
        row.lines, name, name);
}
