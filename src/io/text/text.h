/* Text as a table's format: delimited rows, whole lines, or words. */
#pragma once

#include "io/table.h"
#include "simd/scan.h"

/* Table.details for text. */
typedef struct {
    Syntax syntax;
    bool has_header;
    uint64_t header_hash; /* of its values */
    size_t header_filled; /* how many of them are not empty */
    size_t first_file;    /* the one that set the format */
} TextDetails;

extern const Format text_table_format, text_words_format;

/* Local. Describes a table whose files are listed. */
bool text_describe(Env *env, Table *table, const Mentions *mentions);

/* "commas", "blanks" and so on. */
typedef struct {
    char text[16];
} SeparatorName;
SeparatorName separator_name(char delimiter);
