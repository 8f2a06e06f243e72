/* Parquet tables as input. From the bottom up:
 *
 *   thrift.h                  bounds-checked reading
 *   schema.h, file.h          the footer: columns, their types, and row groups
 *   page_buffer.h             memory within the budget
 *   codec.h, page.h           a page's bytes
 *   hybrid.h, expand.h        its encodings
 *   dictionary.h              its values, decoded by io/columnar/values.h
 *   chunk.h                   a column of a row group
 *   statistics.h              row groups that need not be read
 *   describe.c, reader.c      the table
 */
#pragma once

#include "io/files/team.h"

extern const Format parquet_format;
extern const FileTask footer_task;

/* On rank 0. Completes a table whose `files` are listed, and that so many ranks will read. */
bool parquet_describe(Env *env, Table *table, size_t ranks);

/* Local. Sets the table's `first_row` from a file that has rows. */
bool parquet_read_first_row(Env *env, Table *table, size_t file);
