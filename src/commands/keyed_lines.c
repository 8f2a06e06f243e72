#include "commands/keyed_lines.h"

#include "expr/keys.h"
#include "io/table.h"

#define PIECE_BYTES (128 * KIB)

enum { FIELD_OVERHEAD = RECORD_HEADER + 2 * LONG_FIELD_HEADER + 1 + sizeof(uint64_t) };

size_t fields_size(const char *text, size_t size, size_t fields) {
    for (const char *at = text; (at = memchr(at, '\t', size - (size_t)(at - text))); at++)
        if (!--fields) return (size_t)(at - text);
    return size;
}

uint64_t keyed_line_block(const char *record) {
    Cell order;
    field_read(fields_skip(record, 1), &order);
    return ordinal_of(order) >> KEYED_LINE_BITS;
}

/* ---- From lines ---- */

static inline char *write_bytes(char *at, const char *bytes, size_t size) {
    Cell cell;
    cell_store(&cell, bytes, size);
    return field_write(at, &cell);
}

static bool refuse_long_line(const KeyedLines *keyed) {
    return env_fail(keyed->records.store->env, "the %s printed a line that is longer than the limit of 8 MiB",
                    keyed->role);
}

/* `size` includes the line's end. */
static inline bool add_line(KeyedLines *keyed, const char *line, size_t size) {
    size_t key_size = fields_size(line, size - 1, keyed->key_fields);
    char *begin = spool_reserve(&keyed->records, size + FIELD_OVERHEAD);
    TRY(begin);
    Cell order = ordinal_cell(keyed->next_order++);
    char *at = field_write_short(write_bytes(begin + RECORD_HEADER, line, key_size), &order);
    spool_commit(&keyed->records, record_close(begin, write_bytes(at, line + key_size, size - key_size)));
    return true;
}

static bool extend_open_line(KeyedLines *keyed, const char *bytes, size_t size) {
    if (keyed->open_line.size + size > MAX_ROW_BYTES + 1) return refuse_long_line(keyed);
    return buffer_append(keyed->records.store->env, &keyed->open_line, bytes, size);
}

static bool end_open_line(KeyedLines *keyed, const char *bytes, size_t size) {
    TRY(extend_open_line(keyed, bytes, size) &&
        add_line(keyed, keyed->open_line.data, keyed->open_line.size));
    keyed->open_line.size = 0;
    return true;
}

bool keyed_lines_add_text(KeyedLines *keyed, uint64_t block, Page text) {
    if (block >> (64 - KEYED_LINE_BITS))
        return env_fail(keyed->records.store->env, "the input has more than the limit of 16,777,216 splits");
    keyed->next_order = max_size(keyed->next_order, block << KEYED_LINE_BITS);
    const char *at = text.data, *end = at + text.size;
    for (const char *newline; (newline = memchr(at, '\n', (size_t)(end - at))); at = newline + 1) {
        size_t size = (size_t)(newline + 1 - at);
        TRY(UNLIKELY(keyed->open_line.size) ? end_open_line(keyed, at, size) : add_line(keyed, at, size));
    }
    return extend_open_line(keyed, at, (size_t)(end - at));
}

/* ---- To lines ---- */

/* Returns the next field. May read and write SLACK bytes too many. */
static inline const char *copy_field(const char *field, char **to) {
    size_t size;
    const char *bytes = field_open(field, &size);
    if (size <= SLACK)
        memcpy(*to, bytes, SLACK);
    else
        memcpy(*to, bytes, size);
    *to += size;
    return bytes + size;
}

bool line_writer_add(LineWriter *writer, const char *const *records, size_t count) {
    Buffer *text = &writer->text;
    for (size_t i = 0; i < count; i++) {
        TRY(buffer_reserve(writer->env, text, record_size(records[i])));
        char *to = text->data + text->size;
        copy_field(fields_skip(copy_field(records[i], &to), 1), &to);
        text->size = (size_t)(to - text->data);
        if (text->size >= PIECE_BYTES) TRY(line_writer_flush(writer));
    }
    return true;
}

bool line_writer_flush(LineWriter *writer) {
    Page text = {.data = writer->text.data, .size = writer->text.size};
    writer->text.size = 0;
    if (text.size) TRY(writer->deliver(writer->context, text));
    return true;
}

bool line_writer_drain(LineWriter *writer, Sorter *sorter) {
    Records records;
    do
        TRY(sorter_read(sorter, &records) && line_writer_add(writer, records.items, records.count));
    while (records.count);
    TRY(line_writer_flush(writer));
    buffer_free(writer->env, &writer->text);
    return true;
}

/* In steps of a fixed size whose count fits a byte, which compilers make vector code of. */
size_t count_lines(Page text) {
    enum { STEP = 240 };
    size_t lines = 0, at = 0;
    for (; at + STEP <= text.size; at += STEP) {
        uint8_t found = 0;
        for (size_t i = 0; i < STEP; i++)
            found = (uint8_t)(found + (text.data[at + i] == '\n'));
        lines += found;
    }
    for (; at < text.size; at++)
        lines += text.data[at] == '\n';
    return lines;
}
