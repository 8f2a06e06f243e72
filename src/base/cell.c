#include "base/cell.h"

#include <stdio.h>
#include <utf8proc.h>

#include "base/digits.h"

#define LOW_BYTES(n) ((n) >= 8 ? UINT64_MAX : ((uint64_t)1 << 8 * ((n) & 7)) - 1)
#define SHAPE(n)                                                                                             \
    {                                                                                                        \
        {LOW_BYTES(n), (n) > 8 ? LOW_BYTES((n) & 7) : 0}, {                                                  \
            0, (uint64_t)(n) << CELL_TAG_SHIFT                                                               \
        }                                                                                                    \
    }

const CellShape cell_shapes[CELL_INLINE + 1] = {
    SHAPE(0), SHAPE(1), SHAPE(2),  SHAPE(3),  SHAPE(4),  SHAPE(5),  SHAPE(6),  SHAPE(7),
    SHAPE(8), SHAPE(9), SHAPE(10), SHAPE(11), SHAPE(12), SHAPE(13), SHAPE(14), SHAPE(15),
};

bool cell_keep(Env *env, Arena *arena, Cell *cell) {
    if (!cell_is_long(*cell)) return true;
    size_t size = cell_size(*cell);
    char *copy = arena_alloc(env, arena, size);
    TRY(copy);
    *cell = cell_long(memcpy(copy, cell_data(cell), size), size);
    return true;
}

#define WORD(a, b, c, d) ((uint64_t)(a) | (uint64_t)(b) << 8 | (uint64_t)(c) << 16 | (uint64_t)(d) << 24)

static bool is_word(Cell cell, uint64_t upper_case, uint64_t letters) {
    return (cell.low & ~(letters << 5)) == upper_case;
}

bool cell_is_missing_word(Cell cell) {
    if (is_digit((char)cell.low)) return false; /* the sizes of numbers cannot be predicted */
    switch (cell.high >> CELL_TAG_SHIFT) {
    case 0: return true;
    case 2:
        return is_word(cell, WORD('N', 'A', 0, 0), WORD(1, 1, 0, 0)) ||
               is_word(cell, WORD('\\', 'N', 0, 0), WORD(0, 1, 0, 0));
    case 3:
        return is_word(cell, WORD('N', '/', 'A', 0), WORD(1, 0, 1, 0)) ||
               is_word(cell, WORD('N', 'A', 'N', 0), WORD(1, 1, 1, 0));
    case 4:
        return is_word(cell, WORD('N', 'U', 'L', 'L'), WORD(1, 1, 1, 1)) ||
               is_word(cell, WORD('#', 'N', '/', 'A'), WORD(0, 1, 0, 1));
    default: return false;
    }
}

Cell cell_fold_width(Cell text, char *out, size_t room) {
    enum { FIRST_WIDE = 0xff01, LAST_WIDE = 0xff5e, LEAD_BYTE = 0xef };
    const uint8_t *bytes = (const uint8_t *)cell_data(&text);
    size_t size = cell_size(text), length = 0;
    if (size > room || bytes[bytes[0] == '-'] != LEAD_BYTE) return text;
    for (size_t at = 0; at < size;) {
        int32_t code;
        ssize_t width = utf8proc_iterate(bytes + at, (ssize_t)(size - at), &code);
        bool is_wide = width > 0 && code >= FIRST_WIDE && code <= LAST_WIDE;
        out[length++] = (char)(is_wide ? code - FIRST_WIDE + '!' : bytes[at]);
        at += is_wide ? (size_t)width : 1;
    }
    return cell_of(out, length);
}

Quoted cell_quote(Cell cell) {
    char inner[sizeof(Quoted) - sizeof "\"...\"" + 1];
    size_t length = escape_for_terminal(inner, sizeof inner, cell_data(&cell), cell_size(cell));
    char longer[sizeof inner + 8];
    bool cut = escape_for_terminal(longer, sizeof longer, cell_data(&cell), cell_size(cell)) > length;
    Quoted quoted;
    snprintf(quoted.text, sizeof quoted.text, "\"%s%s\"", inner, cut ? "..." : "");
    return quoted;
}
