/* Numbers: columns against decimal_parse(), and that against printing, sorting and the C library.
 * Input: a byte for the decimal mark; a number in each line. */
#include "support.h"

#include <stdlib.h>

static const char *as_string(Cell cell) {
    char *text = arena_alloc(&env, &arena, cell_size(cell) + 1);
    CHECK(text);
    *(char *)mempcpy(text, cell_data(&cell), cell_size(cell)) = '\0';
    return text;
}

static void check_printing(Cell text, DecimalMark mark, Cell number) {
    Cell printed, again;
    CHECK(decimal_to_text(&env, &arena, number, DECIMAL_SHORTEST, &printed));
    CHECK(decimal_parse(&env, &arena, printed, MARK_POINT, &again) == NUMBER_OK);
    CHECK(decimal_compare(number, again) == 0);
    bool is_plain = strspn(as_string(text), "0123456789+-.eE") == cell_size(text) &&
                    as_string(text)[cell_size(text) - 1] != '-';
    CHECK(mark == MARK_COMMA || !is_plain ||
          strtold(as_string(text), nullptr) == strtold(as_string(printed), nullptr));
}

static void check_order(Cell a, Cell b) {
    Cell keys[2];
    CHECK(decimal_sort_key(&env, &arena, a, false, &keys[0]) &&
          decimal_sort_key(&env, &arena, b, false, &keys[1]));
    int by_value = decimal_compare(a, b), by_key = cell_compare(&keys[0], &keys[1]);
    CHECK((by_value < 0) == (by_key < 0) && (by_value > 0) == (by_key > 0));
}

static int64_t whole_key(Cell cell) {
    const char *text = as_string(cell);
    size_t size = cell_size(cell);
    bool is_whole = size && size <= 15 && strspn(text, "0123456789") == size && (size == 1 || *text != '0');
    return is_whole ? strtoll(text, nullptr, 10) : -1;
}

void fuzz(Input input) {
    static ColumnRoom texts_room, decoded_room;
    static Column texts = COLUMN_IN(texts_room), decoded = COLUMN_IN(decoded_room);
    static Undecoded bad;
    static Cell wanted[BATCH_ROWS];
    static bool is_bad[BATCH_ROWS];
    DecimalMark mark = (DecimalMark)input_choose(&input, 4);
    size_t count = input_lines(&input, &texts);
    for (size_t row = 0; row < count; row++) {
        is_bad[row] = decimal_parse(&env, &arena, texts.cells[row], mark, &wanted[row]) != NUMBER_OK;
        CHECK(cell_is_empty(wanted[row]) == (is_bad[row] || cell_is_missing_word(texts.cells[row])));
        if (cell_is_empty(wanted[row])) continue;
        check_printing(texts.cells[row], mark, wanted[row]);
        if (row && !cell_is_empty(wanted[row - 1])) check_order(wanted[row - 1], wanted[row]);
    }
    do {
        CHECK(decode_numbers(&env, &arena, texts.cells, count, mark, &decoded, &bad));
        check_decoded(&decoded, &bad, wanted, is_bad, count);
        decode_whole_keys(&env, texts.cells, count, decoded.ints);
        for (size_t row = 0; row < count; row++)
            CHECK(decoded.ints[row] == whole_key(texts.cells[row]));
    } while (next_kernel_set());
}
