/* The functions of text, and the operator ||. Positions count characters from 1. A result that is a part of
 * its operand borrows those bytes. */
#include <utf8proc.h>

#include "expr/kernels.h"
#include "expr/operands.h"

typedef unsigned __int128 CellBytes;

static CellBytes short_bytes(Cell text) {
    return (CellBytes)(text.high << 8 >> 8) << 64 | text.low;
}

/* The first `size` of the bytes. */
static Cell short_cell(CellBytes bytes, size_t size) {
    const CellShape *shape = &cell_shapes[size];
    return (Cell){(uint64_t)bytes & shape->keep[0],
                  ((uint64_t)(bytes >> 64) & shape->keep[1]) | shape->tag[1]};
}

/* ---- Lengths, searches and letter case ---- */

static int64_t length_of(const Cell *text) {
    return (int64_t)(is_short_ascii(*text) ? cell_size(*text) : utf8_length(text_utf8(text)));
}

static int64_t length_row(Operands *in, size_t row) {
    return length_of(&in->texts[0][row]);
}

static bool count_characters(const Call *call) {
    return compute_wholes(call, nullptr, length_row);
}

enum { AT_START = 1, AT_END = 2, ANYWHERE = 4, POSITION = 8 };

static int64_t search_row(Operands *in, size_t row) {
    Utf8 text = text_at(in, 0, row), wanted = text_at(in, 1, row);
    if (in->variant == AT_START) return utf8_starts_with(text, wanted);
    if (in->variant == AT_END) return utf8_ends_with(text, wanted);
    size_t offset = utf8_find(text, wanted);
    if (offset == NOT_FOUND) return 0;
    return in->variant == ANYWHERE ? 1 : (int64_t)utf8_length(utf8_until(text, offset)) + 1;
}

static bool search(const Call *call) {
    return compute_wholes(call, nullptr, search_row);
}

static bool case_row(Operands *in, size_t row, Cell *out) {
    return text_in_case(&in->builder, &in->texts[0][row], in->variant, out);
}

static bool change_case(const Call *call) {
    return compute_texts(call, nullptr, case_row);
}

/* ---- Parts ---- */

/* The characters from `first` up to `end`, counted from 0. Either may lie outside the text. */
ALWAYS_INLINE bool set_slice(const Call *call, const Cell *text, int64_t first, int64_t end, Cell *out) {
    size_t skipped = first > 0 ? (size_t)first : 0,
           taken = end > (int64_t)skipped ? (size_t)end - skipped : 0;
    if (is_short_ascii(*text) && skipped < cell_size(*text)) {
        *out = short_cell(short_bytes(*text) >> 8 * skipped, min_size(taken, cell_size(*text) - skipped));
        return LIKELY(out->low) || text_from_bytes(call->env, call->arena, out);
    }
    Utf8 rest = text_utf8(text);
    rest = utf8_from(rest, utf8_skip(rest, skipped));
    return set_text(call, utf8_until(rest, utf8_skip(rest, taken)), out);
}

/* A negative start counts from the end, and a negative length goes back from the start. */
static bool substring_row(Operands *in, size_t row, Cell *out) {
    const Cell *text = &in->texts[0][row];
    int64_t start = in->wholes[1][row], length = in->arity > 2 ? in->wholes[2][row] : 2 * HUGE_WHOLE;
    int64_t first = start < 0 ? length_of(text) + start : start - 1;
    return set_slice(in->call, text, length < 0 ? first + length : first, length < 0 ? first : first + length,
                     out);
}

static bool take_substring(const Call *call) {
    return compute_texts(call, nullptr, substring_row);
}

/* A negative count leaves out so many at the other end. */
static bool end_row(Operands *in, size_t row, Cell *out) {
    const Cell *text = &in->texts[0][row];
    int64_t count = in->wholes[1][row];
    if (in->variant == AT_START)
        return set_slice(in->call, text, 0, count < 0 ? length_of(text) + count : count, out);
    return set_slice(in->call, text, count < 0 ? -count : length_of(text) - count, HUGE_WHOLE, out);
}

static bool take_end(const Call *call) {
    return compute_texts(call, nullptr, end_row);
}

/* Without a second operand, Unicode's spaces are trimmed, and a tab is none of them. */
static bool is_trimmed(const Operands *in, size_t row, Character character) {
    if (in->arity == 1)
        return character.code < 0x80 ? character.code == ' '
                                     : utf8proc_category(character.code) == UTF8PROC_CATEGORY_ZS;
    for (Utf8 set = text_at(in, 1, row); set.size;) {
        Character member = utf8_first(set);
        if (member.code == character.code) return true;
        set = utf8_from(set, member.size);
    }
    return false;
}

static bool trim_row(Operands *in, size_t row, Cell *out) {
    Utf8 text = text_at(in, 0, row);
    while (in->variant & AT_START && text.size && is_trimmed(in, row, utf8_first(text)))
        text = utf8_from(text, utf8_first(text).size);
    while (in->variant & AT_END && text.size && is_trimmed(in, row, utf8_last(text)))
        text.size -= utf8_last(text).size;
    return set_text(in->call, text, out);
}

static bool trim(const Call *call) {
    return compute_texts(call, nullptr, trim_row);
}

/* Takes the first part off `rest`, and returns whether another follows. An empty separator stands between all
 * characters. */
static bool take_part(Utf8 *rest, Utf8 separator, Utf8 *part) {
    size_t size = separator.size ? utf8_find(*rest, separator) : utf8_skip(*rest, 1);
    bool is_last = size >= rest->size;
    *part = is_last ? *rest : utf8_until(*rest, size);
    *rest = utf8_from(*rest, is_last ? rest->size : size + separator.size);
    return !is_last;
}

static int64_t count_parts(Utf8 text, Utf8 separator) {
    int64_t count = 1;
    for (Utf8 part; take_part(&text, separator, &part);)
        count++;
    return count;
}

static bool split_row(Operands *in, size_t row, Cell *out) {
    Utf8 rest = text_at(in, 0, row), separator = text_at(in, 1, row), part = {};
    int64_t number = in->wholes[2][row];
    if (number < 0) number += count_parts(rest, separator) + 1;
    for (bool has_more = true; number > 0 && has_more; number--)
        has_more = take_part(&rest, separator, &part);
    return set_text(in->call, number ? (Utf8){} : part, out);
}

static bool split(const Call *call) {
    return compute_texts(call, nullptr, split_row);
}

/* ---- New texts ---- */

/* NULL counts as the empty text. */
ALWAYS_INLINE bool join_row(Operands *in, size_t row, Cell *out) {
    Cell a = in->texts[0][row], b = in->texts[1][row];
    size_t size = cell_size(a) + cell_size(b);
    if (size <= CELL_INLINE && a.low && b.low) {
        *out = short_cell(short_bytes(a) | short_bytes(b) << 8 * cell_size(a), size);
        return true;
    }
    return builder_add(&in->builder, text_at(in, 0, row)) && builder_add(&in->builder, text_at(in, 1, row)) &&
           builder_finish(&in->builder, out);
}

static bool join(const Call *call) {
    return compute_texts(call, nullptr, join_row);
}

static bool join_skipping_nulls(const Call *call) {
    Operands in;
    TRY(operands_open(&in, call, nullptr));
    for (size_t row = 0; row < call->count; row++)
        TRY(join_row(&in, row, &call->out->cells[row]));
    column_set_cells(call->out, false);
    return true;
}

static bool replace_row(Operands *in, size_t row, Cell *out) {
    Utf8 rest = text_at(in, 0, row), old = text_at(in, 1, row), new = text_at(in, 2, row);
    size_t offset = old.size ? utf8_find(rest, old) : NOT_FOUND;
    *out = in->texts[0][row];
    if (offset == NOT_FOUND) return true;
    for (; offset != NOT_FOUND; offset = utf8_find(rest, old)) {
        TRY(builder_add(&in->builder, utf8_until(rest, offset)) && builder_add(&in->builder, new));
        rest = utf8_from(rest, offset + old.size);
    }
    return builder_add(&in->builder, rest) && builder_finish(&in->builder, out);
}

static bool replace(const Call *call) {
    return compute_texts(call, nullptr, replace_row);
}

static size_t padding_size(Utf8 fill, size_t characters) {
    size_t length = utf8_length(fill);
    return characters / length * fill.size + utf8_skip(fill, characters % length);
}

/* The builder has the room. Each copy doubles what is there. */
static void add_padding(TextBuilder *builder, Utf8 fill, size_t size) {
    char *out = builder->data + builder->size;
    size_t filled = min_size(fill.size, size);
    memcpy(out, fill.data, filled);
    for (; filled < size; filled *= 2)
        memcpy(out + filled, out, min_size(filled, size - filled));
    builder->size += size;
}

static bool pad_row(Operands *in, size_t row, Cell *out) {
    enum { MAX_WIDTH = MAX_TEXT_SIZE / 4 };
    const Cell *text = &in->texts[0][row];
    int64_t width = in->wholes[1][row], lacking = width - length_of(text);
    if (lacking <= 0) return set_slice(in->call, text, 0, width, out);
    Utf8 fill = text_at(in, 2, row);
    if (!fill.size) {
        call_fail(in->call, row, "there is nothing to pad with");
        return true;
    }
    if (width > MAX_WIDTH) {
        call_fail(in->call, row, "the width is more than %d", MAX_WIDTH);
        return true;
    }
    size_t size = padding_size(fill, (size_t)lacking);
    TRY(builder_reserve(&in->builder, size + text_utf8(text).size));
    if (in->variant == AT_START) add_padding(&in->builder, fill, size);
    TRY(builder_add(&in->builder, text_utf8(text)));
    if (in->variant == AT_END) add_padding(&in->builder, fill, size);
    return builder_finish(&in->builder, out);
}

static bool pad(const Call *call) {
    return compute_texts(call, nullptr, pad_row);
}

/* clang-format off */
static const Function functions[] = {
    {"length", 1, {TYPE_TEXT}, TYPE_NUMBER, count_characters, 0, IS_PUBLIC},
    {"lower", 1, {TYPE_TEXT}, TYPE_TEXT, change_case, LOWER_CASE, IS_PUBLIC},
    {"upper", 1, {TYPE_TEXT}, TYPE_TEXT, change_case, UPPER_CASE, IS_PUBLIC},
    {"starts_with", 2, {TYPE_TEXT, TYPE_TEXT}, TYPE_BOOLEAN, search, AT_START, IS_PUBLIC},
    {"ends_with", 2, {TYPE_TEXT, TYPE_TEXT}, TYPE_BOOLEAN, search, AT_END, IS_PUBLIC},
    {"contains", 2, {TYPE_TEXT, TYPE_TEXT}, TYPE_BOOLEAN, search, ANYWHERE, IS_PUBLIC},
    {"strpos", 2, {TYPE_TEXT, TYPE_TEXT}, TYPE_NUMBER, search, POSITION, IS_PUBLIC},

    {"substr", 2, {TYPE_TEXT, TYPE_NUMBER}, TYPE_TEXT, take_substring, 0, IS_PUBLIC},
    {"substr", 3, {TYPE_TEXT, TYPE_NUMBER, TYPE_NUMBER}, TYPE_TEXT, take_substring, 0, IS_PUBLIC},
    {"substring", 2, {TYPE_TEXT, TYPE_NUMBER}, TYPE_TEXT, take_substring, 0, IS_PUBLIC},
    {"substring", 3, {TYPE_TEXT, TYPE_NUMBER, TYPE_NUMBER}, TYPE_TEXT, take_substring, 0, IS_PUBLIC},
    {"left", 2, {TYPE_TEXT, TYPE_NUMBER}, TYPE_TEXT, take_end, AT_START, IS_PUBLIC},
    {"right", 2, {TYPE_TEXT, TYPE_NUMBER}, TYPE_TEXT, take_end, AT_END, IS_PUBLIC},
    {"trim", 1, {TYPE_TEXT}, TYPE_TEXT, trim, AT_START | AT_END, IS_PUBLIC},
    {"trim", 2, {TYPE_TEXT, TYPE_TEXT}, TYPE_TEXT, trim, AT_START | AT_END, IS_PUBLIC},
    {"ltrim", 1, {TYPE_TEXT}, TYPE_TEXT, trim, AT_START, IS_PUBLIC},
    {"ltrim", 2, {TYPE_TEXT, TYPE_TEXT}, TYPE_TEXT, trim, AT_START, IS_PUBLIC},
    {"rtrim", 1, {TYPE_TEXT}, TYPE_TEXT, trim, AT_END, IS_PUBLIC},
    {"rtrim", 2, {TYPE_TEXT, TYPE_TEXT}, TYPE_TEXT, trim, AT_END, IS_PUBLIC},
    {"split_part", 3, {TYPE_TEXT, TYPE_TEXT, TYPE_NUMBER}, TYPE_TEXT, split, 0, IS_PUBLIC},

    {"||", 2, {TYPE_TEXT, TYPE_TEXT}, TYPE_TEXT, join, 0, 0},
    {"concat", 2, {TYPE_TEXT, TYPE_TEXT}, TYPE_TEXT, join_skipping_nulls, 0, IS_PUBLIC},
    {"replace", 3, {TYPE_TEXT, TYPE_TEXT, TYPE_TEXT}, TYPE_TEXT, replace, 0, IS_PUBLIC},
    {"lpad", 3, {TYPE_TEXT, TYPE_NUMBER, TYPE_TEXT}, TYPE_TEXT, pad, AT_START, IS_PUBLIC | CAN_FAIL},
    {"rpad", 3, {TYPE_TEXT, TYPE_NUMBER, TYPE_TEXT}, TYPE_TEXT, pad, AT_END, IS_PUBLIC | CAN_FAIL},
};
/* clang-format on */

const FunctionTable text_functions = {functions, COUNT_OF(functions)};
