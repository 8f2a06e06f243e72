/* Measures and prints the `table` format. */
#include "io/output/aligned.h"

#include <float.h>
#include <math.h>
#include <utf8proc.h>

enum {
    MAX_PADDED_WIDTH = 60, /* a wider value sticks out, rather than widen every row */
    BAR_WIDTH = 24,
    GAP = 2,
};

/* How the next character is shown. A byte that cannot be shown is a character of its own. */
typedef struct {
    size_t taken, width, size;
    char bytes[4];
} Glyph;

static Glyph next_glyph(const char *text, size_t size) {
    utf8proc_int32_t code;
    utf8proc_ssize_t taken = utf8proc_iterate((const uint8_t *)text, (utf8proc_ssize_t)size, &code);
    if (taken > 0 && !upsets_terminal(code)) {
        Glyph glyph = {(size_t)taken, (size_t)utf8proc_charwidth(code), (size_t)taken, {0}};
        memcpy(glyph.bytes, text, glyph.size);
        return glyph;
    }
    static const char digits[] = "0123456789abcdef";
    uint8_t byte = (uint8_t)*text;
    if (byte == '\t') return (Glyph){1, 2, 2, "\\t"};
    if (byte == '\n') return (Glyph){1, 2, 2, "\\n"};
    if (byte == '\r') return (Glyph){1, 2, 2, "\\r"};
    return (Glyph){1, 4, 4, {'\\', 'x', digits[byte >> 4], digits[byte & 15]}};
}

static size_t padded_width(Cell cell) {
    size_t width = 0, size = cell_size(cell);
    for (size_t at = 0; at < size && width < MAX_PADDED_WIDTH;) {
        Glyph glyph = next_glyph(cell_data(&cell) + at, size - at);
        at += glyph.taken;
        width += glyph.width;
    }
    return min_size(width, MAX_PADDED_WIDTH);
}

static Cell name_of(const AlignedTable *table, size_t column) {
    return cell_of(table->columns[column].name, strlen(table->columns[column].name));
}

/* The value is 0 for what is missing or no number. */
static bool read_number(AlignedTable *table, Cell text, bool *is_number, double *value) {
    Cell number;
    NumberSyntax syntax = decimal_parse(table->env, &table->arena, text, MARK_POINT, &number);
    if (syntax != NUMBER_OK && syntax != NUMBER_NO_MEMORY)
        syntax = decimal_parse(table->env, &table->arena, text, MARK_COMMA, &number);
    *is_number = syntax == NUMBER_OK;
    *value = cell_is_empty(number) ? 0 : fmax(-DBL_MAX, fmin(decimal_approximate(number), DBL_MAX));
    arena_reset(table->env, &table->arena);
    return syntax != NUMBER_NO_MEMORY;
}

bool aligned_open(AlignedTable *table, Env *env, const OutputColumn *columns, size_t width) {
    *table = (AlignedTable){.env = env, .columns = columns, .width = width};
    TRY(table->extents = env_alloc(env, width * sizeof(Extent)));
    for (size_t column = 0; column < width; column++)
        table->extents[column].width = padded_width(name_of(table, column));
    return true;
}

/* Fields count as numbers only if all of them are. */
static bool is_numeric(const AlignedTable *table, size_t column) {
    Type type = table->columns[column].style.type;
    return type == TYPE_FIELD ? !table->extents[column].has_text : type_is_numeric(type);
}

/* A ranked text, boolean or time has no bars, even if it prints as digits. */
static bool may_have_bars(const OutputColumn *column) {
    return column->ranked && (column->style.type == TYPE_FIELD || type_is_numeric(column->style.type));
}

static bool measure_cell(AlignedTable *table, size_t column, Cell cell) {
    Extent *extent = &table->extents[column];
    extent->width = max_size(extent->width, padded_width(cell));
    bool is_undecided = table->columns[column].style.type == TYPE_FIELD && !extent->has_text;
    if (!may_have_bars(&table->columns[column]) && !is_undecided) return true;
    bool is_number;
    double value;
    TRY(read_number(table, cell, &is_number, &value));
    extent->has_text |= !is_number;
    uint64_t bits;
    memcpy(&bits, &(double){fabs(value)}, sizeof bits);
    extent->largest = max_size(extent->largest, bits);
    return true;
}

bool aligned_measure(AlignedTable *table, const Cell *const *cells, size_t count) {
    for (size_t column = 0; column < table->width; column++)
        for (size_t row = 0; row < count; row++)
            TRY(measure_cell(table, column, cells[column][row]));
    return true;
}

bool aligned_agree(AlignedTable *table, Comm *comm) {
    size_t count = table->width * (sizeof(Extent) / sizeof(uint64_t));
    return comm_reduce(comm, REDUCE_MAX, (uint64_t *)table->extents, count);
}

/* Blanks are held back until something follows them, so that no line ends in padding. */
typedef struct {
    Env *env;
    Buffer *out;
    size_t blanks;
} Line;

static bool put(Line *line, const char *bytes, size_t size) {
    for (; line->blanks; line->blanks--)
        TRY(buffer_append(line->env, line->out, " ", 1));
    return buffer_append(line->env, line->out, bytes, size);
}

static bool put_cell(const AlignedTable *table, Line *line, size_t column, Cell cell) {
    const Extent *extent = &table->extents[column];
    size_t padding = extent->width - padded_width(cell), size = cell_size(cell);
    bool to_right = is_numeric(table, column);
    if (to_right) line->blanks += padding;
    for (size_t at = 0; at < size;) {
        Glyph glyph = next_glyph(cell_data(&cell) + at, size - at);
        TRY(put(line, glyph.bytes, glyph.size));
        at += glyph.taken;
    }
    line->blanks += GAP + (to_right ? 0 : padding);
    return true;
}

/* In eighths of a character; a negative number's bar is shaded, in whole characters. */
static bool put_bar(AlignedTable *table, Line *line, size_t column, Cell cell) {
    static const char *const blocks[] = {"░", "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█"};
    bool is_number;
    double value, largest;
    TRY(read_number(table, cell, &is_number, &value));
    memcpy(&largest, &table->extents[column].largest, sizeof largest);
    size_t eighths = value == 0 ? 0 : max_size(1, (size_t)lround(fabs(value) / largest * (8 * BAR_WIDTH)));
    for (size_t drawn = 0; drawn < eighths; drawn += 8) {
        const char *block = blocks[value < 0 ? 0 : min_size(eighths - drawn, 8)];
        TRY(put(line, block, strlen(block)));
    }
    line->blanks += BAR_WIDTH - (eighths + 7) / 8 + GAP;
    return true;
}

/* Without a row, the header. */
static bool print_line(AlignedTable *table, const Cell *row, Buffer *out) {
    Line line = {table->env, out, 0};
    for (size_t column = 0; column < table->width; column++) {
        TRY(put_cell(table, &line, column, row ? row[column] : name_of(table, column)));
        bool has_bars = may_have_bars(&table->columns[column]) && table->extents[column].largest;
        if (has_bars) TRY(put_bar(table, &line, column, row ? row[column] : (Cell){}));
    }
    return buffer_append(table->env, out, "\n", 1);
}

bool aligned_print_header(AlignedTable *table, Buffer *out) {
    if (table->width) return print_line(table, nullptr, out);
    return true;
}

bool aligned_print_row(AlignedTable *table, const Cell *row, Buffer *out) {
    return print_line(table, row, out);
}

bool output_render_table(Env *env, const OutputColumn *columns, size_t column_count, const Cell *const *cells,
                         size_t count, Buffer *out) {
    AlignedTable table;
    Cell *row = env_alloc(env, column_count * sizeof(Cell));
    TRY(row && aligned_open(&table, env, columns, column_count));
    TRY(aligned_measure(&table, cells, count) && aligned_print_header(&table, out));
    for (size_t i = 0; i < count; i++) {
        for (size_t column = 0; column < column_count; column++)
            row[column] = cells[column][i];
        TRY(aligned_print_row(&table, row, out));
    }
    return true;
}
