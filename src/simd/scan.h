/* Kernels that find the fields, words and lines of text. All may read SLACK bytes past the text's end,
 * and MAX_SEPARATOR more to find a separator of several bytes. */
#pragma once

#include "base/cell.h"
#include "simd/isa.h"

enum { MAX_SEPARATOR = 15 };

/* A delimiter of MPJOIN_BLANKS means runs of blanks, and one of '\n' that no single byte separates: then
 * `string` does, if there is one. */
typedef struct {
    char delimiter;
    bool quotes;
    bool backslash; /* escapes a quote or a backslash inside quotes */
    char comment;   /* begins a line that is no row, or 0; the kernels leave such lines to their caller */
    uint8_t string_size;
    char string[MAX_SEPARATOR + 1];
} RowSyntax;

/* What may stand between a field's bounds besides its value. A flag that is clear is a promise. */
enum {
    SEEN_LEADING = 1,  /* blanks before a value */
    SEEN_TRAILING = 2, /* blanks after one */
    SEEN_CR = 4,       /* the CR of a CRLF, or empty lines, after a row's last value */
    SEEN_QUOTE = 8,
    SEEN_ESCAPE = 16, /* a doubled quote, or a backslash that escapes */
    SEEN_HOLLOW = 32, /* a row that starts as a blank one would */
    SEEN_ALL = 63,
};

enum { SCAN_OVERRUN = 2 * 64, SCAN_MAX_BREAKS = 4096 };

typedef struct {
    RowSyntax syntax;
    size_t limit;               /* stop soon after so many fields */
    uint32_t *starts;           /* has room for limit + SCAN_OVERRUN */
    unsigned pause, last_pause; /* scans to go before the kernel for plain text is tried again */

    /* Field i is the bytes from starts[i] up to the separator that ends at starts[i + 1]. */
    size_t fields;
    size_t rows; /* the fields that a line end follows */
    unsigned seen;
    size_t break_count; /* line ends inside quotes; may go on past the last field */
    uint32_t breaks[SCAN_MAX_BREAKS + 64];
} FieldScan;

/* Value i is the bytes from bounds[i * stride] to `gap` before the next bound. */
typedef struct {
    const char *text;
    const uint32_t *bounds;
    size_t stride, count;
    uint32_t gap;
    const void *ahead; /* optional: see read_ahead.h */
} CellBounds;

typedef struct {
    /* `text` begins a row. Stops before a quote that neither opens nor closes a field properly. */
    void (*fields)(const char *text, size_t size, FieldScan *scan);
    /* Writes the start and the end of each word, in `bounds` with SCAN_OVERRUN to spare. Returns how many
     * words there are. */
    size_t (*words)(const char *text, size_t size, uint32_t *bounds);
    /* Counts LFs, and CRs that no LF follows; text[size] is looked at for that. */
    size_t (*line_ends)(const char *text, size_t size);
    /* May write cells[count]. */
    void (*cells)(const CellBounds *bounds, Cell *cells);
    /* The same, if no value begins with a quote. Returns whether that is so. */
    bool (*unquoted_cells)(const CellBounds *bounds, Cell *cells);
} ScanKernels;

DECLARE_KERNELS(ScanKernels, scan_kernels)

static inline bool is_line_end(char c) {
    return c == '\n' || c == '\r';
}

static inline bool is_white_space(char c) {
    return c == ' ' || (c >= '\t' && c <= '\r');
}

/* The bytes between two fields of a row. */
static inline uint32_t syntax_gap(RowSyntax syntax) {
    return syntax.string_size ? syntax.string_size : 1;
}

/* The blank besides the space: a tab, unless tabs separate. */
static inline char syntax_other_blank(RowSyntax syntax) {
    return syntax.delimiter == '\t' ? ' ' : '\t';
}

static inline bool syntax_is_blank(RowSyntax syntax, char c) {
    return c == ' ' || c == syntax_other_blank(syntax);
}
