#include "io/text/footer.h"

#include "io/text/labels.h"

size_t count_rows(const RowText *text, size_t at, size_t most) {
    size_t count = 0;
    while (count < most && at < text->size) {
        Row row = row_parse(text, at, nullptr, 0);
        if (row.kind == ROW_CUT) break;
        count += row_has_content(row);
        at = row.end;
    }
    return count;
}

bool cursor_count_rows(Cursor *cursor, size_t at, size_t most, size_t *count) {
    for (;;) {
        RowText text = cursor_text(cursor);
        bool is_far = text.size - at > MAX_ROW_BYTES;
        *count = is_far ? most : count_rows(&text, at, most);
        if (*count == most || cursor->window.ended) return true;
        TRY(window_extend(&cursor->window));
    }
}

bool cursor_count_notes(Cursor *cursor, size_t at, size_t width, size_t *rows) {
    size_t count;
    TRY(cursor_count_rows(cursor, at, MAX_NOTES + 1, &count));
    *rows = count > MAX_NOTES ? SIZE_MAX : count;
    RowText text = cursor_text(cursor);
    for (size_t seen = 0; *rows != SIZE_MAX && seen < count;) {
        uint32_t starts[LABEL_FIELDS + 1];
        Row row = row_parse(&text, at, starts, COUNT_OF(starts));
        at = row.end;
        if (!row_has_content(row)) continue;
        seen++;
        if (row.fields == width && !is_note(&text, starts, row.fields, width) &&
            !is_labelled_total(&text, starts, row.fields))
            *rows = SIZE_MAX;
    }
    return true;
}
