/* Parsing one row at a time. This defines what a table's text means; the kernels only do it faster. */
#pragma once

#include "simd/scan.h"

typedef enum {
    ROW_FINE,
    ROW_BLANK, /* nothing but blanks and separators */
    ROW_COMMENT,
    ROW_STRAY_TEXT, /* after a closing quote; it counts as unquoted, up to the next separator */
    ROW_CUT,        /* the text ends first: at the end of a file, a quote is left open */
} RowKind;

typedef struct {
    RowKind kind;
    size_t fields;
    size_t filled; /* fields with more than blanks in them */
    size_t end;    /* where the next row starts */
    size_t lines;  /* that end in it */
} Row;

typedef struct {
    RowSyntax syntax;
    const char *text;
    size_t size;
} RowText;

/* A field without its blanks and its enclosing quotes. It borrows from the text, and keeps its escapes. */
typedef struct {
    Cell text;
    bool quoted;
} Field;

/* Parses the row at text[at]. Writes the first `room` of its fields + 1 starts, as in a FieldScan. */
Row row_parse(const RowText *text, size_t at, uint32_t *starts, size_t room);

/* The same, for the rest of a row of which text[0] is inside quotes. */
Row row_parse_rest(const RowText *text);

static inline bool row_has_content(Row row) {
    return row.kind != ROW_BLANK && row.kind != ROW_COMMENT;
}

/* The size of a row or a last field that goes up to `next`, less the line end and any empty lines. */
static inline size_t row_size(const char *text, size_t start, size_t next) {
    while (next > start && is_line_end(text[next - 1]))
        next--;
    return next - start;
}

/* The field from starts[0] to starts[1]; empty if they are the same. */
Field row_field(const RowText *text, const uint32_t *starts);

/* Its value. One that had escapes borrows from the arena. */
bool row_value(Env *env, Arena *arena, const RowText *text, const uint32_t *starts, Cell *value);

/* Replaces the text of a quoted field with its value. */
bool unescape(Env *env, Arena *arena, const RowSyntax *syntax, Cell *text);

/* "commas", "blanks" and so on. */
typedef struct {
    char text[MAX_SEPARATOR + sizeof "''"];
} SeparatorName;
SeparatorName separator_name(RowSyntax syntax);
