#include "io/text/footer.h"

#include <utf8proc.h>

enum { LABEL_FIELDS = 16 }; /* a label stands among the first fields */

size_t count_rows(const RowText *text, size_t at, size_t most) {
    size_t count = 0;
    while (count < most && at < text->size) {
        Row row = row_parse(text, at, NULL, 0);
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

/* The rest of the text after the word, which is in lower case; NULL if it does not begin so. */
static const char *after_word(const char *text, const char *end, const char *word) {
    while (*word) {
        int32_t wanted, got;
        word += utf8proc_iterate((const uint8_t *)word, -1, &wanted);
        ssize_t size = utf8proc_iterate((const uint8_t *)text, end - text, &got);
        if (size <= 0 || utf8proc_tolower(got) != wanted) return NULL;
        text += size;
    }
    return text;
}

static bool is_total_label(Cell label) {
    /* Those that end in a blank may also go on, as in "Total sales". */
    static const char *const labels[] = {
        "total ",   "totals ", "grand total ", "sum ",        "subtotal ",      "all",
        "overall",  "summe ",  "gesamt",       "gesamtsumme", "gesamtergebnis", "insgesamt",
        "totale ",  "totaal ", "eindtotaal",   "totalt",      "totaux",         "somme",
        "suma",     "soma",    "summa",        "razem",       "celkem",         "i alt",
        "yhteensä", "toplam",  "итого ",       "всего ",      "общий итог",     "合计",
        "总计",     "小计",    "总和",         "合計",        "總計",           "総計",
        "小計",     "합계",    "총계"};
    const char *text = cell_data(&label), *end = text + cell_size(label);
    while (text < end && *text && strchr("*=- ", *text))
        text++;
    while (end > text && end[-1] && strchr("*=-:. ", end[-1]))
        end--;
    if (end - text > 3 && !memcmp(end - 3, "：", 3)) end -= 3;
    char first = text < end ? *text | 0x20 : '\0';
    for (size_t i = 0; (first < 0 || first >= 'a') && i < COUNT_OF(labels); i++) {
        char word[32];
        size_t size = strlen(labels[i]);
        bool goes_on = labels[i][size - 1] == ' ';
        if (first > 0 && first != labels[i][0]) continue;
        *(char *)mempcpy(word, labels[i], size - goes_on) = '\0';
        const char *rest = after_word(text, end, word);
        if (rest && (rest == end || (goes_on && (*rest == ' ' || *rest == ':')))) return true;
    }
    return false;
}

bool is_labelled_total(const RowText *text, const uint32_t *starts, size_t fields) {
    for (size_t i = 0; i < min_size(fields, LABEL_FIELDS); i++) {
        Cell value = row_field(text, starts + i).text;
        if (!cell_is_empty(value)) return is_total_label(value);
    }
    return false;
}

bool is_note(const RowText *text, const uint32_t *starts, size_t fields, size_t width) {
    size_t filled = 0;
    for (size_t i = 0; i < min_size(fields, LABEL_FIELDS) && filled < 2; i++)
        filled += !cell_is_empty(row_field(text, starts + i).text);
    return width > 1 && filled < 2;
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
