/* Where a table's columns stand in one of its files. Files with headers are matched by name. */
#pragma once

#include "io/text/header.h"

#define NO_FIELD UINT32_MAX

/* Valid when zeroed, and reused from file to file. */
typedef struct {
    size_t width;     /* the fields of a row */
    uint32_t *fields; /* by column of the table: its field, or NO_FIELD */
    bool has_rows;

    /* The header as it stands, to know it when it is repeated: */
    Cell *header;
    size_t header_width;
    char header_mark; /* if it is a comment */

    Names names;  /* of the table's columns */
    Names others; /* of the fields that are no column */
    Sample sample;
    Arena arena;
} Layout;

/* The name by which a field is matched. Unnamed fields have an empty one, but for the first, which is c1. */
const char *layout_name(Env *env, Arena *arena, const Sample *sample, const Heading *heading, size_t field);

/* Takes the names from a table that has been described. */
bool layout_open(Layout *layout, const Cursor *cursor);

/* For the file that the cursor has just opened, whose window stays at the top. Sets `top` to the size of what
 * stands above the rows. */
bool layout_find(Layout *layout, Cursor *cursor, size_t *top);

/* Whether the row at text[at] repeats the header. */
bool layout_is_header(Layout *layout, Env *env, const RowText *text, size_t at, bool *repeats);

void layout_free(Layout *layout, Env *env);
