/* Formats batches as delimited lines.
 *
 * A batch whose cells are all plain costs one 16-byte store per cell, or two if some have up to 32 bytes. In
 * any other, the cells of the doubtful columns are searched for marks as they are copied, and the few that
 * have one are redone.
 */
#include "io/output/delimited.h"

#define STEP_BYTES (16 * KIB) /* reserved at a time, so that a spool's pages fill well */
#define LINE_BREAKS "\r\n"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum { UNROLLED_WIDTH = 8 };

typedef uint8_t Bytes __attribute__((vector_size(sizeof(Cell))));

bool delimited_open(Delimited *lines, Sink *sink, mpjoin_format format, size_t width) {
    uint8_t separator = format == MPJOIN_FORMAT_CSV ? ',' : '\t';
    *lines =
        (Delimited){sink, width, (char)separator, format != MPJOIN_FORMAT_TEXT, nullptr, {{0}, 0}, nullptr};
    if (!lines->quotes) {
        lines->marks = (Marks){{'\t', '\t', '\t', '\t'}, '\t'};
    } else if (width == 1) {
        /* A single column has no separator, so a reader would take any of these for one. */
        lines->quoted = "\"\t;,|" LINE_BREAKS;
        lines->marks = (Marks){{'"', ';', ',', '|'}, ' '};
    } else {
        lines->quoted = separator == ',' ? "\"," LINE_BREAKS : "\"\t" LINE_BREAKS;
        lines->marks = (Marks){{'"', separator, separator, separator}, ' '};
    }
    return (lines->plain = env_alloc(sink->comm->env, width * sizeof(bool)));
}

/* ---- Any cell ---- */

static bool is_blank(char byte) {
    return byte == ' ' || byte == '\t';
}

static bool needs_quotes(const char *quoted, const char *bytes, size_t size) {
    if (size && (is_blank(bytes[0]) || is_blank(bytes[size - 1]))) return true;
    for (; *quoted; quoted++)
        if (memchr(bytes, *quoted, size)) return true;
    return false;
}

/* These write at most twice `size` bytes. */
static char *double_quotes(char *at, const char *bytes, size_t size) {
    for (size_t i = 0; i < size; i++) {
        at[0] = at[1] = bytes[i];
        at += bytes[i] == '"' ? 2 : 1;
    }
    return at;
}

static char *escape(char *at, const char *bytes, size_t size) {
    static const char letters[UINT8_MAX + 1] = {['\t'] = 't', ['\n'] = 'n', ['\r'] = 'r'};
    for (size_t i = 0; i < size; i++) {
        char letter = letters[(uint8_t)bytes[i]];
        at[0] = (char)(letter ? '\\' : bytes[i]);
        at[1] = letter;
        at += letter ? 2 : 1;
    }
    return at;
}

static char *encode(const Delimited *lines, char *at, const char *bytes, size_t size) {
    return lines->quotes ? double_quotes(at, bytes, size) : escape(at, bytes, size);
}

static char *put_marked(const Delimited *lines, char *at, const char *bytes, size_t size) {
    bool in_quotes = lines->quotes && needs_quotes(lines->quoted, bytes, size);
    if (in_quotes) *at++ = '"';
    at = encode(lines, at, bytes, size);
    if (in_quotes) *at++ = '"';
    return at;
}

/* In steps, so that a huge field needs no huge buffer. */
static bool write_field(const Delimited *lines, size_t column, const char *bytes, size_t size,
                        bool in_quotes) {
    TRY(sink_append(lines->sink, "\"", in_quotes));
    for (size_t done = 0; done < size; done += STEP_BYTES / 2) {
        size_t step = min_size(size - done, STEP_BYTES / 2);
        char *room = sink_reserve(lines->sink, 2 * step);
        TRY(room);
        sink_commit(lines->sink, (size_t)(encode(lines, room, bytes + done, step) - room));
    }
    TRY(sink_append(lines->sink, "\"", in_quotes));
    return sink_append(lines->sink, column + 1 < lines->width ? &lines->separator : "\n", 1);
}

static bool write_large_row(const Delimited *lines, const Cell *const *cells, size_t row, bool is_empty) {
    for (size_t column = 0; column < lines->width; column++) {
        const char *bytes = cell_data(&cells[column][row]);
        size_t size = cell_size(cells[column][row]);
        bool in_quotes = lines->quotes && ((is_empty && !column) || needs_quotes(lines->quoted, bytes, size));
        TRY(write_field(lines, column, bytes, size, in_quotes));
    }
    return true;
}

bool delimited_write_header(const Delimited *lines, const OutputColumn *columns) {
    for (size_t column = 0; lines->quotes && column < lines->width; column++) {
        const char *name = columns[column].name;
        size_t size = strlen(name);
        /* A separator that splits the header as well as every row would win over the comma. */
        bool in_quotes = needs_quotes(lines->quoted, name, size) ||
                         (lines->separator == ',' && strpbrk(name, "\t;")) ||
                         (!column && (!size || !strncmp(name, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK))));
        TRY(write_field(lines, column, name, size, in_quotes));
    }
    return true;
}

/* ---- Batches with doubtful columns ---- */

ALWAYS_INLINE Bytes copy_and_search(char *to, const char *from, Marks marks) {
    Bytes bytes;
    memcpy(&bytes, from, sizeof bytes);
    memcpy(to, &bytes, sizeof bytes);
    return (Bytes)FIND_MARKS(bytes, marks);
}

ALWAYS_INLINE char *put_doubtful(const Delimited *lines, Marks marks, char *at, const Cell *cell) {
    const char *bytes = cell_data(cell);
    size_t size = cell_size(*cell);
    if (!size) return at;
    Bytes found;
    if (cell_is_long(*cell)) {
        size_t last = size - sizeof found;
        found = copy_and_search(at + last, bytes + last, marks);
        for (size_t i = 0; i < last; i += sizeof found)
            found |= copy_and_search(at + i, bytes + i, marks);
    } else {
        found = copy_and_search(at, bytes, marks) & (Bytes)cell_shapes[CELL_INLINE].keep;
    }
    bool is_marked = (((CellBits)found)[0] | ((CellBits)found)[1]) || (uint8_t)bytes[0] == marks.at_ends ||
                     (uint8_t)bytes[size - 1] == marks.at_ends;
    return UNLIKELY(is_marked) ? put_marked(lines, at, bytes, size) : at + size;
}

ALWAYS_INLINE char *put_plain(char *at, const Cell *cell) {
    size_t size = cell->high >> CELL_TAG_SHIFT;
    memcpy(at, cell, sizeof *cell);
    return at + size;
}

static bool write_doubtful_rows(const Delimited *lines, const Cell *const *cells, size_t count) {
    const size_t width = lines->width;
    const Marks marks = lines->marks;
    const char separator = lines->separator;
    const bool *plain = lines->plain;
    for (size_t row = 0; row < count; row++) {
        size_t size = 0;
        for (size_t column = 0; column < width; column++)
            size += cell_size(cells[column][row]);
        size_t bound = 2 * size + 3 * width;
        if (UNLIKELY(!size || bound > 4 * STEP_BYTES)) {
            TRY(write_large_row(lines, cells, row, !size));
            continue;
        }
        char *room = sink_reserve(lines->sink, bound), *at = room;
        TRY(room);
        for (size_t column = 0; column < width; column++) {
            const Cell *cell = &cells[column][row];
            at = plain[column] ? put_plain(at, cell) : put_doubtful(lines, marks, at, cell);
            *at++ = separator;
        }
        at[-1] = '\n';
        sink_commit(lines->sink, (size_t)(at - room));
    }
    return true;
}

/* ---- Plain batches ---- */

/* A medium cell is taken as its first and its last 16 bytes, which for a short one are the same. */
enum { MEDIUM_BYTES = 2 * sizeof(Cell) };

ALWAYS_INLINE const char *open_medium(const Cell *cell, size_t *size, size_t *last) {
    /* In masks, since a column often has both kinds, and compilers would branch. */
    uint64_t is_long = -(uint64_t)cell_is_long(*cell);
    *size = ((uint32_t)cell->high & is_long) | (cell->high >> CELL_TAG_SHIFT & ~is_long);
    *last = (*size - sizeof(Cell)) & is_long;
    return (const char *)((cell->low & is_long) | ((uintptr_t)cell & ~is_long));
}

/* That is enough for printed numbers, which have no marks. */
static bool are_medium(const Cell *cells, size_t count) {
    bool is_longer = false;
    for (size_t row = 0; row < count; row++)
        is_longer |= cells[row].high > cell_long(nullptr, MEDIUM_BYTES).high;
    return !is_longer;
}

static bool are_medium_and_plain(const Cell *cells, size_t count, Marks marks) {
    Bytes found = {};
    bool is_marked = false;
    for (size_t row = 0, size, last; row < count; row++) {
        const char *bytes = open_medium(&cells[row], &size, &last);
        if (size > MEDIUM_BYTES) return false;
        Bytes head, tail;
        memcpy(&head, bytes, sizeof head);
        memcpy(&tail, bytes + last, sizeof tail);
        /* The tag of a short cell is no text. That of a long one is 0xff. */
        Bytes wanted = (Bytes)(cell_shapes[CELL_INLINE].keep | (uint64_t)((int64_t)cells[row].high >> 63));
        found |= (Bytes)FIND_MARKS(head, marks) & wanted;
        found |= (Bytes)FIND_MARKS(tail, marks) & wanted;
        is_marked |=
            ((uint8_t)bytes[0] == marks.at_ends) | ((uint8_t)bytes[size - (size != 0)] == marks.at_ends);
    }
    return !is_marked && !(((CellBits)found)[0] | ((CellBits)found)[1]);
}

ALWAYS_INLINE char *put_medium(char *at, const Cell *cell) {
    size_t size, last;
    const char *bytes = open_medium(cell, &size, &last);
    memcpy(at, bytes, sizeof(Cell));
    memcpy(at + last, bytes + last, sizeof(Cell));
    return at + size;
}

/* Without `plain`, all columns are. */
ALWAYS_INLINE char *put_rows(char *restrict at, const Cell *const *restrict cells, const bool *restrict plain,
                             size_t width, size_t row, size_t end, char separator) {
    for (; row < end; row++) {
#pragma GCC unroll UNROLLED_WIDTH
        for (size_t column = 0; column < width; column++) {
            at = !plain || plain[column] ? put_plain(at, &cells[column][row])
                                         : put_medium(at, &cells[column][row]);
            *at++ = (char)(column + 1 < width ? separator : '\n');
        }
    }
    return at;
}

/* With a constant width, the columns' addresses stay in registers. */
static char *put_plain_rows(const Delimited *lines, char *at, const Cell *const *cells, size_t row,
                            size_t end) {
    switch (lines->width) {
    case 1: return put_rows(at, cells, nullptr, 1, row, end, lines->separator);
    case 2: return put_rows(at, cells, nullptr, 2, row, end, lines->separator);
    case 3: return put_rows(at, cells, nullptr, 3, row, end, lines->separator);
    case 4: return put_rows(at, cells, nullptr, 4, row, end, lines->separator);
    case 5: return put_rows(at, cells, nullptr, 5, row, end, lines->separator);
    case 6: return put_rows(at, cells, nullptr, 6, row, end, lines->separator);
    case 7: return put_rows(at, cells, nullptr, 7, row, end, lines->separator);
    case 8: return put_rows(at, cells, nullptr, 8, row, end, lines->separator);
    default: return put_rows(at, cells, nullptr, lines->width, row, end, lines->separator);
    }
}

static bool write_plain_rows(const Delimited *lines, const Cell *const *cells, size_t count,
                             size_t medium_columns) {
    size_t row_bound = lines->width * sizeof(Cell) + medium_columns * (sizeof(Cell) + 1);
    size_t step = max_size(1, STEP_BYTES / row_bound);
    for (size_t row = 0; row < count; row += step) {
        size_t end = min_size(row + step, count);
        char *room = sink_reserve(lines->sink, (end - row) * row_bound);
        TRY(room);
        const char *at = medium_columns
                             ? put_rows(room, cells, lines->plain, lines->width, row, end, lines->separator)
                             : put_plain_rows(lines, room, cells, row, end);
        sink_commit(lines->sink, (size_t)(at - room));
    }
    return true;
}

bool delimited_write(Delimited *lines, const OutputColumn *columns, const Cell *const *cells, size_t count) {
    if (!lines->width) return true;
    const PlainKernels *kernels = plain_kernels(lines->sink->comm->env);
    /* A reader drops a row of bare separators, so such a row needs quotes. */
    bool all_plain = true, may_be_bare = lines->quotes;
    size_t medium_columns = 0;
    for (size_t column = 0; column < lines->width; column++) {
        bool is_numeric = type_is_numeric(columns[column].style.type);
        Plainness found = is_numeric ? kernels->survey_sizes(cells[column], count)
                                     : kernels->survey(cells[column], count, lines->marks);
        lines->plain[column] = found.plain;
        medium_columns += !found.plain;
        if (all_plain && !found.plain)
            all_plain = is_numeric ? are_medium(cells[column], count)
                                   : are_medium_and_plain(cells[column], count, lines->marks);
        may_be_bare &= found.has_empty;
    }
    if (all_plain && !may_be_bare) return write_plain_rows(lines, cells, count, medium_columns);
    return write_doubtful_rows(lines, cells, count);
}
