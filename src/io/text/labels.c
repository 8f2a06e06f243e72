#include "io/text/labels.h"

#include <utf8proc.h>

#include "base/digits.h"

/* clang-format off */
/* These count even after other values. */
static const char *const plain_labels[] = {
    "total", "totals", "subtotal", "grand total", "summe", "итого", "合计", "合計", nullptr,
};
static const char *const total_labels[] = {
    "total ", "totals ", "grand total ", "sum ", "subtotal ", "all", "overall", "summe ",
    "gesamt ", "gesamtsumme", "gesamtbetrag", "gesamtergebnis", "zwischensumme", "insgesamt",
    "totale ", "totaal ", "eindtotaal", "totalt", "totaux", "somme", "suma", "soma", "summa",
    "razem", "celkem", "ukupno", "összesen", "i alt", "yhteensä", "toplam", "genel toplam",
    "jumlah", "tổng cộng", "σ", "∑", "σύνολο", "итого ", "всего ", "общий итог", "разом",
    "المجموع", "รวม", "合计 ", "总计 ", "小计", "总和", "合計 ", "總計 ", "総計", "小計", "합계", "총계", nullptr,
};
/* The most common ones in GBK, Shift JIS, Big5, EUC-KR and Windows-1251, which are read as bytes. */
static const char *const encoded_labels[] = {
    "\xba\xcf\xbc\xc6", "\xd7\xdc\xbc\xc6", "\x8d\x87\x8c\x76", "\xa6\x58\xad\x70",
    "\xc7\xd5\xb0\xe8", "\xc8\xf2\xee\xe3\xee",
};
/* clang-format on */

/* The rest of the text after the word, which is in lower case; NULL if it does not begin so. Blanks may space
 * out the characters of a word that is not ASCII, as in 合 计. */
static const char *after_word(const char *text, const char *end, const char *word, size_t size) {
    for (const char *first = word, *last = word + size; word < last;) {
        while (word > first && (uint8_t)*first >= 0xe0 && text < end && *text == ' ')
            text++;
        int32_t wanted, got;
        word += utf8proc_iterate((const uint8_t *)word, -1, &wanted);
        ssize_t taken = utf8proc_iterate((const uint8_t *)text, end - text, &got);
        if (taken <= 0 || utf8proc_tolower(got) != wanted) return nullptr;
        text += taken;
    }
    return text;
}

/* Labels that end in a blank may go on with other words, as in "Total sales" or "Total(3)". */
static bool has_label(const char *text, const char *end, const char *const *labels) {
    for (; text < end && *labels; labels++) {
        if ((uint8_t)*text < 0x80 && (*text | 0x20) != **labels) continue;
        size_t size = strlen(*labels);
        bool goes_on = (*labels)[size - 1] == ' ';
        const char *rest = after_word(text, end, *labels, size - goes_on);
        if (rest == end) return true;
        int32_t next;
        if (!rest || !goes_on || utf8proc_iterate((const uint8_t *)rest, end - rest, &next) <= 0) continue;
        if (next == ':' || utf8proc_category(next) == UTF8PROC_CATEGORY_ZS ||
            utf8proc_category(next) == UTF8PROC_CATEGORY_PS)
            return true;
    }
    return false;
}

/* The analyzer takes the bytes of a short cell for uninitialized. */
/* NOLINTBEGIN(clang-analyzer-core.uninitialized.Branch,clang-analyzer-core.CallAndMessage) */

/* The text without the stars, dashes and colons around it. */
static Cell bare_label(const Cell *label) {
    const char *text = cell_data(label), *end = text + cell_size(*label);
    while (text < end && *text && strchr("*=- ", *text))
        text++;
    while (end > text && end[-1] && strchr("*=-:. ", end[-1]))
        end--;
    if (end - text > 3 && !memcmp(end - 3, "：", 3)) end -= 3;
    return cell_of(text, (size_t)(end - text));
}

/* A label that follows other values counts only in its plain form. */
static bool is_total_label(Cell value, bool is_first) {
    Cell label = bare_label(&value);
    const char *text = cell_data(&label), *end = text + cell_size(label), *last_word = end;
    if (!is_first) return has_label(text, end, plain_labels);
    for (size_t i = 0; text < end && (uint8_t)*text >= 0x80 && i < COUNT_OF(encoded_labels); i++)
        if (cell_equal(label, cell_of(encoded_labels[i], strlen(encoded_labels[i])))) return true;
    if (end - text > 2 && *text == '(' && is_digit(text[1])) /* psql's (2 rows) */
        return memmem(text, cell_size(label), " row", 4) != nullptr;
    while (last_word > text && last_word[-1] != ' ' && last_word[-1] != '-')
        last_word--;
    return has_label(text, end, total_labels) ||
           (last_word > text && has_label(last_word, end, plain_labels));
}

/* The label is the first value that is no number, as a total may have a row number or a year before it. */
bool is_labelled_total(const RowText *text, const uint32_t *starts, size_t fields) {
    bool is_first = true;
    for (size_t i = 0; i < min_size(fields, LABEL_FIELDS); i++) {
        Cell value = row_field(text, starts + i).text;
        if (cell_is_empty(value)) continue;
        if (!is_digit(*cell_data(&value))) return is_total_label(value, is_first);
        is_first = false;
    }
    return false;
}

/* NOLINTEND(clang-analyzer-core.uninitialized.Branch,clang-analyzer-core.CallAndMessage) */

bool is_note(const RowText *text, const uint32_t *starts, size_t fields, size_t width) {
    static const char *const labels[] = {"average", "mean",    "median", "min",    "max",
                                         "count",   "source ", "note ",  "notes ", nullptr};
    size_t filled = 0;
    for (size_t i = 0; i < min_size(fields, LABEL_FIELDS) && filled < 2; i++) {
        Cell value = row_field(text, starts + i).text, label = bare_label(&value);
        if (!filled && has_label(cell_data(&label), cell_data(&label) + cell_size(label), labels))
            return true;
        filled += !cell_is_empty(value);
    }
    return width > 1 && filled < 2;
}
