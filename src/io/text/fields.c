/* Most columns become cells straight from the scan. The others first have their bounds narrowed, in one short
 * loop for each thing that the scan saw. */
#include "io/text/fields.h"

#include "base/read_ahead.h"
#include "io/text/row.h"
#include "simd/decode_kernels.h"

#define EIGHT_SPACES 0x2020202020202020U

enum { QUOTING = SEEN_QUOTE | SEEN_ESCAPE, SAMPLED_ROWS = 16 };

typedef struct {
    uint32_t start, end;
} Span;

static uint64_t other_than_spaces(const char *text) {
    uint64_t word;
    memcpy(&word, text, sizeof word);
    return word ^ EIGHT_SPACES;
}

/* Up to seven spaces go without a branch, so aligned columns cost no mispredictions. Neither loop needs a
 * bound: a value or a separator stops it. */
static void trim_leading(const Fields *fields, Span *spans) {
    const char *text = fields->text;
    for (size_t i = 0; i < fields->rows; i++) {
        uint32_t start = spans[i].start;
        start += (uint32_t)__builtin_ctzll(other_than_spaces(text + start) | (uint64_t)1 << 63) / 8;
        while (UNLIKELY(syntax_is_blank(fields->syntax, text[start])))
            start++;
        spans[i].start = start;
    }
}

static void trim_trailing(const Fields *fields, Span *spans) {
    const char *text = fields->text;
    for (size_t i = 0; i < fields->rows; i++) {
        uint32_t start = spans[i].start, end = spans[i].end;
        uint32_t spaces = (uint32_t)__builtin_clzll(other_than_spaces(text + end - 8) | 1) / 8;
        end -= spaces < end - start ? spaces : end - start;
        while (UNLIKELY(syntax_is_blank(fields->syntax, *(text + end - 1))) && end > start)
            end--;
        spans[i].end = end;
    }
}

/* The CR of a CRLF, and any empty lines that follow. */
static void trim_line_ends(const Fields *fields, Span *spans) {
    for (size_t i = 0; i < fields->rows; i++)
        spans[i].end = spans[i].start + (uint32_t)row_size(fields->text, spans[i].start, spans[i].end);
}

/* Lists the rows whose value was quoted, and returns how many. */
static size_t strip_quotes(const Fields *fields, Span *spans, uint16_t *quoted) {
    size_t count = 0;
    for (size_t i = 0; i < fields->rows; i++) {
        uint32_t is_quoted = fields->text[spans[i].start] == '"';
        spans[i].start += is_quoted;
        spans[i].end -= is_quoted;
        quoted[count] = (uint16_t)i;
        count += is_quoted;
    }
    return count;
}

static bool has_quotes_at_top(const Fields *fields, size_t column) {
    const uint32_t *start = fields->starts + column;
    for (size_t i = 0; i < min_size(fields->rows, SAMPLED_ROWS); i++, start += fields->stride)
        if (fields->text[*start] == '"') return true;
    return false;
}

static unsigned work_for(const Fields *fields, size_t column) {
    unsigned work = fields->seen & ~(unsigned)SEEN_HOLLOW;
    if (column + 1 < fields->width) work &= ~(unsigned)SEEN_CR;
    if (column && fields->syntax.delimiter == MPJOIN_BLANKS) work &= ~(unsigned)SEEN_LEADING;
    if (!fields->syntax.quotes || !(work & SEEN_QUOTE)) work &= ~(unsigned)QUOTING;
    bool whole_lines = fields->syntax.delimiter == '\n' && !fields->syntax.string_size;
    return whole_lines ? work & SEEN_CR : work;
}

static bool load_one_by_one(Env *env, Arena *arena, const Fields *fields, size_t column, Cell *cells) {
    RowText text = {.syntax = fields->syntax, .text = fields->text};
    for (size_t i = 0; i < fields->rows; i++)
        TRY(row_value(env, arena, &text, fields->starts + i * fields->stride + column, &cells[i]));
    return true;
}

static uint32_t gap_after(const Fields *fields, size_t column) {
    return column + 1 < fields->width ? syntax_gap(fields->syntax) : 1;
}

/* Blanks and quotes are no digits, so the kernel refuses them. */
bool fields_load_wholes(Env *env, const Fields *fields, size_t column, bool as_keys, Column *out) {
    TRY(!fields->padded);
    CellBounds bounds = {fields->text, fields->starts + column,   fields->stride,
                         fields->rows, gap_after(fields, column), read_ahead_take(env)};
    int bits = whole_kernels(env)->field_wholes(&bounds, as_keys, out->ints);
    if (bits == NOT_DECODED) {
        if (bounds.ahead) read_ahead_note(env, bounds.ahead);
        return false;
    }
    column_set_ints(out, 0, (unsigned)bits, false);
    out->is_number = !as_keys;
    return true;
}

bool fields_load(Env *env, Arena *arena, const Fields *fields, size_t column, Cell *cells) {
    /* The loops below need a separator after each field, and one that is no blank. */
    if (fields->padded ||
        (fields->seen & SEEN_LEADING && syntax_is_blank(fields->syntax, fields->syntax.string[0])))
        return load_one_by_one(env, arena, fields, column, cells);
    uint32_t gap = gap_after(fields, column);
    const uint32_t *starts = fields->starts + column;
    CellBounds bounds = {fields->text, starts, fields->stride, fields->rows, gap, read_ahead_take(env)};
    unsigned work = work_for(fields, column);
    /* Often the quotes are all in one column of free text. Making the cells shows whether this is another. */
    if (work && !(work & ~(unsigned)QUOTING) && !has_quotes_at_top(fields, column) &&
        scan_kernels(env)->unquoted_cells(&bounds, cells))
        return true;
    if (!work) {
        scan_kernels(env)->cells(&bounds, cells);
        return true;
    }

    Span spans[BATCH_ROWS + 1];
    uint16_t quoted[BATCH_ROWS] = {};
    for (size_t i = 0; i < fields->rows; i++, starts += fields->stride)
        spans[i] = (Span){starts[0], starts[1] - gap};
    if (work & SEEN_CR) trim_line_ends(fields, spans);
    if (work & SEEN_LEADING) trim_leading(fields, spans);
    if (work & SEEN_TRAILING) trim_trailing(fields, spans);
    size_t quoted_count = 0;
    if (work & SEEN_QUOTE) quoted_count = strip_quotes(fields, spans, quoted);
    bounds = (CellBounds){fields->text, (const uint32_t *)spans, 2, fields->rows, 0, bounds.ahead};
    scan_kernels(env)->cells(&bounds, cells);
    for (size_t i = 0; work & SEEN_ESCAPE && i < quoted_count; i++)
        TRY(unescape(env, arena, &fields->syntax, &cells[quoted[i]]));
    return true;
}
