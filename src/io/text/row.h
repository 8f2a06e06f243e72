/* Parsing one row at a time. This defines what a table's text means; the kernels only do it faster. */
#pragma once

#include "simd/scan.h"

typedef enum {
    ROW_FINE,
    ROW_BLANK,      /* nothing but blanks and separators */
    ROW_STRAY_TEXT, /* after a closing quote; it counts as unquoted, up to the next separator */
    ROW_CUT,        /* the text ends first: at the end of a file, a quote is left open */
} RowKind;

typedef struct {
    RowKind kind;
    size_t fields;
    size_t end;   /* where the next row starts */
    size_t lines; /* that end in it */
} Row;

typedef struct {
    Syntax syntax;
    const char *text;
    size_t size;
} RowText;

/* Parses the row at text[at]. Writes the first `room` of its fields + 1 starts, as in a FieldScan. */
Row row_parse(const RowText *text, size_t at, uint32_t *starts, size_t room);

/* The same, for the rest of a row of which text[0] is inside quotes. */
Row row_parse_rest(const RowText *text);

/* The size of a row or a last field that goes up to `next`, less the line end. */
static inline size_t row_size(const char *text, size_t start, size_t next) {
    if (next > start && text[next - 1] == '\n') next--;
    return next - start - (next > start && text[next - 1] == '\r');
}

/* The value of the field from starts[0] to starts[1]. A long one borrows from the arena. */
bool row_value(Env *env, Arena *arena, const RowText *text, const uint32_t *starts, Cell *value);

/* Copies quoted text, each doubled quote as one. Returns the new size. */
size_t unescape_quotes(char *out, const char *text, size_t size);
