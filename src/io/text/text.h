/* Text as a table's format: delimited rows, whole lines, or words. */
#pragma once

#include "io/files/team.h"
#include "simd/scan.h"

enum { MAX_FOOTER = 1000 };

/* Table.details for text. */
typedef struct {
    RowSyntax syntax;
    bool doubts_quotes; /* only the file's name speaks for them */
    size_t first_file;  /* the one that set the format */
    bool has_header;
    size_t header_below; /* the first row under that file's header, in its sample; 0 if a comment is the
                            header */
    char names[];        /* with a header: each column's name there, and a NUL */
} TextDetails;

extern const Format text_table_format, text_words_format, text_pieces_format;

extern const FileTask header_task;

/* On rank 0. Describes a table whose files are listed. */
bool text_describe(Env *env, Table *table, const Mentions *mentions);
