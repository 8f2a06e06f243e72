/* Finding fields, words and lines, 64 bytes at a time.
 *
 * Each class of byte becomes a bit mask, and the grammar becomes arithmetic on masks. Every rule looks only
 * backward, so one carry bit for each takes it across chunks. That is why the positions are those where
 * fields start: whether a CR or a blank separates is known only at the byte after it.
 */
#include "simd/scan.h"

#include <assert.h>
#include <stdckdint.h>

#include "simd/kernels/cells.h"
#include "simd/kernels/scan_plain.h"

enum { LONGEST_PAUSE = 63 };

ALWAYS_INLINE uint64_t first_bits(size_t count) {
    return count < CHUNK ? ((uint64_t)1 << count) - 1 : UINT64_MAX;
}

/* The bytes that follow those of the mask. */
ALWAYS_INLINE uint64_t following(uint64_t mask, uint64_t *carry) {
    uint64_t result = mask << 1 | *carry;
    *carry = mask >> 63;
    return result;
}

/* The bytes that stand `distance` after those of the mask, which is from 1 to 63. */
ALWAYS_INLINE uint64_t further(uint64_t mask, unsigned distance, uint64_t *carry) {
    assert(distance >= 1 && distance < CHUNK);
    uint64_t result = mask << distance | *carry;
    *carry = mask >> (CHUNK - distance);
    return result;
}

/* Moves each bit of `from` forward to the first byte that is not a blank. Adding a bit to a run of ones
 * carries it to the end of the run, so one addition skips all runs in the chunk. */
ALWAYS_INLINE uint64_t past_blanks(uint64_t from, uint64_t blanks, uint64_t *carry) {
    uint64_t sum;
    *carry = ckd_add(&sum, from | *carry, blanks);
    return sum & ~blanks;
}

/* The bytes from each opening quote up to the closing one. They are those that follow an odd number of
 * quotes, which a prefix XOR counts for the whole chunk. */
ALWAYS_INLINE uint64_t inside_quotes(uint64_t quotes, uint64_t *carry) {
    uint64_t inside = mask_prefix_xor(quotes) ^ *carry;
    *carry = 0 - (inside >> 63);
    return inside;
}

/* The bytes of a chunk that have a meaning. Those inside quotes have none. */
typedef struct {
    uint64_t lf, cr, blank, delimiter;
    uint64_t opening, closing; /* quotes; a doubled one closes and opens */
} Marks;

typedef struct {
    uint64_t lf, cr, blank, delimiter, white, closing, inside, to_value, to_separator; /* carries */
    uint64_t escaped, string;                                                          /* likewise */
    uint64_t any_leading, any_trailing, any_cr, any_quote, any_escape, any_hollow;
} Grammar;

static void note_breaks(const char *text, size_t at, uint64_t breaks, FieldScan *scan) {
    for (; breaks; breaks &= breaks - 1) {
        size_t position = at + mask_lowest(breaks); /* not 0: a quote comes first */
        scan->breaks[scan->break_count] = (uint32_t)position;
        scan->break_count += text[position] == '\r' || text[position - 1] != '\r';
    }
}

/* The bytes that a backslash escapes. Backslashes are few, so they are taken one by one. */
ALWAYS_INLINE uint64_t find_escaped(uint64_t backslashes, Grammar *grammar) {
    uint64_t escaping = 0;
    for (uint64_t left = backslashes & ~grammar->escaped; left;) {
        uint64_t first = left & -left;
        escaping |= first;
        left &= ~(first | first << 1);
    }
    grammar->any_escape |= escaping;
    return following(escaping, &grammar->escaped);
}

/* Where a separator of several bytes begins. */
ALWAYS_INLINE uint64_t find_string(const char *text, const RowSyntax *syntax) {
    uint64_t found = UINT64_MAX;
    for (size_t i = 0; i < syntax->string_size; i++)
        found &= chunk_equal(chunk_load(text + i), syntax->string[i]);
    return found;
}

/* Removes the blanks that are part of such separators from marks->blank. Returns the separators that overlap
 * the one before them. */
ALWAYS_INLINE uint64_t cover_string(Marks *marks, unsigned size, Grammar *grammar) {
    uint64_t covered = grammar->string;
    grammar->string = 0;
    for (unsigned distance = 1; distance < size; distance++) {
        covered |= marks->delimiter << distance;
        grammar->string |= marks->delimiter >> (CHUNK - distance);
    }
    marks->blank &= ~(covered | marks->delimiter);
    return covered & marks->delimiter;
}

/* Returns the line ends inside the quotes. */
ALWAYS_INLINE uint64_t hide_quoted(Marks *marks, uint64_t quotes, Grammar *grammar) {
    uint64_t inside = inside_quotes(quotes, &grammar->inside);
    uint64_t breaks = (marks->lf | marks->cr) & inside;
    grammar->any_quote |= quotes;
    marks->opening = quotes & inside;
    marks->closing = quotes & ~inside;
    marks->lf &= ~inside;
    marks->cr &= ~inside;
    marks->blank &= ~inside;
    marks->delimiter &= ~inside;
    return breaks;
}

/* Where the fields start, and in `values` where they do after their blanks. */
ALWAYS_INLINE uint64_t split_at_blanks(Marks marks, uint64_t rows, Grammar *grammar, uint64_t *values) {
    uint64_t white = marks.blank | marks.lf | marks.cr;
    *values = ~white & following(white, &grammar->white);
    grammar->any_leading |= rows & marks.blank;
    grammar->any_trailing |= following(marks.blank, &grammar->blank) & white;
    return rows | (*values & ~past_blanks(rows, marks.blank, &grammar->to_value));
}

ALWAYS_INLINE uint64_t split_at_delimiter(Marks marks, uint64_t rows, unsigned gap, Grammar *grammar,
                                          uint64_t *values) {
    uint64_t starts = rows | further(marks.delimiter, gap, &grammar->delimiter);
    *values = past_blanks(starts, marks.blank, &grammar->to_value);
    grammar->any_leading |= starts & marks.blank;
    grammar->any_trailing |=
        following(marks.blank, &grammar->blank) & (marks.delimiter | marks.lf | marks.cr);
    return starts;
}

/* Quotes that open in the middle of a value, and text after a closing one. */
ALWAYS_INLINE uint64_t find_strays(Marks marks, uint64_t values, bool blanks, Grammar *grammar) {
    uint64_t next = following(marks.closing, &grammar->closing);
    uint64_t escapes = next & marks.opening;
    grammar->any_escape |= escapes;
    next &= ~escapes;
    next = blanks ? next & ~marks.blank : past_blanks(next, marks.blank, &grammar->to_separator);
    return (marks.opening & ~(values | escapes)) | (next & ~(marks.delimiter | marks.lf | marks.cr));
}

ALWAYS_INLINE unsigned grammar_flags(const Grammar *grammar) {
    return (grammar->any_leading ? SEEN_LEADING : 0U) | (grammar->any_trailing ? SEEN_TRAILING : 0U) |
           (grammar->any_cr ? SEEN_CR : 0U) | (grammar->any_quote ? SEEN_QUOTE : 0U) |
           (grammar->any_escape ? SEEN_ESCAPE : 0U) | (grammar->any_hollow ? SEEN_HOLLOW : 0U);
}

/* The flags are constants, so each caller gets a loop with only the rules that it needs. The `rare` rules are
 * those for backslashes and for separators of several bytes. */
ALWAYS_INLINE void scan_any(const char *text, size_t size, bool blanks, bool quotes, bool rare,
                            FieldScan *scan) {
    const RowSyntax syntax = scan->syntax;
    const char delimiter = syntax.delimiter, other_blank = syntax_other_blank(syntax);
    const unsigned gap = rare ? syntax_gap(syntax) : 1;
    uint32_t *out = scan->starts;
    const uint32_t *full = out + scan->limit;
    Grammar grammar = {.lf = 1, .white = 1};
    size_t row_count = 0;
    for (size_t at = 0; at <= size && out <= full; at += CHUNK) {
        prefetch_at(text, at + FETCH_AHEAD);
        Chunk chunk = chunk_load(text + at);
        Marks marks = {.lf = chunk_equal(chunk, '\n'),
                       .cr = chunk_equal(chunk, '\r'),
                       .blank = chunk_equal(chunk, ' ') | chunk_equal(chunk, other_blank),
                       .delimiter = blanks ? 0 : chunk_equal(chunk, delimiter)};
        uint64_t quote = chunk_equal(chunk, '"');
        if (rare && syntax.backslash) quote &= ~find_escaped(chunk_equal(chunk, '\\'), &grammar);
        if (gap > 1) marks.delimiter = find_string(text + at, &syntax);
        uint64_t breaks = quotes ? hide_quoted(&marks, quote, &grammar) : 0;
        uint64_t strays = gap > 1 ? cover_string(&marks, gap, &grammar) : 0;
        if (UNLIKELY(breaks)) {
            if (scan->break_count >= SCAN_MAX_BREAKS) break;
            note_breaks(text, at, breaks, scan);
        }
        uint64_t rows = following(marks.lf, &grammar.lf) | (following(marks.cr, &grammar.cr) & ~marks.lf);
        uint64_t values;
        uint64_t starts = blanks ? split_at_blanks(marks, rows, &grammar, &values)
                                 : split_at_delimiter(marks, rows, gap, &grammar, &values);
        grammar.any_cr |= marks.cr;
        grammar.any_hollow |= rows & (marks.blank | marks.delimiter | marks.lf | marks.cr);
        if (quotes) strays |= find_strays(marks, values, blanks, &grammar);
        mask_positions(starts, (uint32_t)at, 16, out);
        out += count_bits(starts);
        row_count += count_bits(rows & starts);
        if (LIKELY(!strays)) continue;
        starts &= ~(strays ^ (strays - 1)); /* take back those after the first */
        out -= count_bits(starts);
        row_count -= count_bits(rows & starts);
        break;
    }
    scan->fields = (size_t)(out - scan->starts) - 1;
    scan->rows = row_count - 1;
    scan->seen = grammar_flags(&grammar);
}

/* After a failure the fast path is skipped for some scans, with exponential backoff, so irregular text is
 * seldom scanned twice. */
static bool try_plain(const char *text, size_t size, FieldScan *scan) {
    if (scan->syntax.delimiter == MPJOIN_BLANKS && scan->syntax.quotes) return false;
    if (scan->pause) {
        scan->pause--;
        return false;
    }
    bool plain = scan_as_before(text, size, scan);
    scan->pause = scan->last_pause = plain ? 0 : (scan->last_pause * 2 + 1) & LONGEST_PAUSE;
    return plain;
}

static void scan_fields(const char *text, size_t size, FieldScan *scan) {
    assert(size <= UINT32_MAX);
    bool blanks = scan->syntax.delimiter == MPJOIN_BLANKS, quotes = scan->syntax.quotes;
    scan->break_count = 0;
    if (scan->syntax.backslash || scan->syntax.string_size) {
        scan_any(text, size, blanks, quotes, true, scan);
    } else if (!try_plain(text, size, scan)) {
        if (blanks && quotes) scan_any(text, size, true, true, false, scan);
        if (blanks && !quotes) scan_any(text, size, true, false, false, scan);
        if (!blanks && quotes) scan_any(text, size, false, true, false, scan);
        if (!blanks && !quotes) scan_any(text, size, false, false, false, scan);
    }
    /* The last chunk may reach past the text. */
    for (; scan->starts[scan->fields] > size; scan->fields--)
        scan->rows -= is_line_end(text[scan->starts[scan->fields] - 1]);
}

ALWAYS_INLINE uint64_t word_bytes(const char *text) {
    prefetch_at(text, FETCH_AHEAD);
    Chunk chunk = chunk_load(text);
    return ~(chunk_equal(chunk, ' ') | (chunk_below(chunk, '\r' + 1) & ~chunk_below(chunk, '\t')));
}

ALWAYS_INLINE uint32_t *add_edges(uint64_t words, size_t at, uint64_t *carry, uint32_t *out) {
    uint64_t edges = words ^ following(words, carry);
    mask_positions(edges, (uint32_t)at, 32, out);
    return out + count_bits(edges);
}

/* Lists the positions where white space begins or ends. They alternate between the start and the end of a
 * word, so runs of white space need no special case. */
static size_t scan_words(const char *text, size_t size, uint32_t *bounds) {
    uint32_t *out = bounds;
    uint64_t carry = 0;
    size_t at = 0;
    for (; at + CHUNK <= size; at += CHUNK)
        out = add_edges(word_bytes(text + at), at, &carry, out);
    out = add_edges(word_bytes(text + at) & first_bits(size - at), at, &carry, out);
    return (size_t)(out - bounds) / 2;
}

ALWAYS_INLINE uint64_t line_end_bytes(const char *text) {
    Chunk chunk = chunk_load(text);
    uint64_t lf = chunk_equal(chunk, '\n'), cr = chunk_equal(chunk, '\r');
    return cr ? lf | (cr & ~chunk_equal(chunk_load(text + 1), '\n')) : lf;
}

static size_t count_line_ends(const char *text, size_t size) {
    size_t count = 0, at = 0;
    for (; at + CHUNK < size; at += CHUNK)
        count += count_bits(line_end_bytes(text + at));
    return size ? count + count_bits(line_end_bytes(text + at) & first_bits(size - at)) : 0;
}

const ScanKernels KERNEL_TABLE(scan_kernels) = {scan_fields, scan_words, count_line_ends, any_cells,
                                                unquoted_cells};
