/* A command's lines as records that can be sorted, and back. All local.
 *
 * A record is the key, its order, and the rest of the line with its tab and its end. The order is the number
 * of the mapper's block and of the line in its output, so one key's lines sort as the input did. Checkpoints
 * store these records.
 */
#pragma once

#include "spill/sorter.h"

/* The fields that records are sorted by, and the bits of an order that count lines. */
enum { KEYED_LINE_KEYS = 2, KEYED_LINE_BITS = 40 };

/* Valid when zeroed but for `records.store` and the next two fields. */
typedef struct {
    Spool records;
    size_t key_fields;
    const char *role; /* of the command that prints the lines, for messages */

    uint64_t next_order;
    Buffer open_line; /* whose end has yet to come */
} KeyedLines;

/* Adds a part of the output that belongs to a block. The blocks' numbers must not descend. */
bool keyed_lines_add_text(KeyedLines *keyed, uint64_t block, Page text);

/* The size of the first `fields` fields of some text, without the tab after them. */
size_t fields_size(const char *text, size_t size, size_t fields);

uint64_t keyed_line_block(const char *record);

/* Joins records' lines, and passes them on in large pieces. Valid when zeroed but for the first three. */
typedef struct {
    Env *env;
    PageFn *deliver;
    void *context;
    Buffer text;
} LineWriter;

bool line_writer_add(LineWriter *writer, const char *const *records, size_t count);
bool line_writer_flush(LineWriter *writer);
/* Writes all that the sorter has, flushes, and gives the memory back. */
bool line_writer_drain(LineWriter *writer, Sorter *sorter);

/* Of LFs. */
size_t count_lines(Page text);
