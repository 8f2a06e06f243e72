/* Decoding whole columns, with each kernel set, against the parsers that take one value at a time. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

#include "base/date.h"
#include "simd/decode.h"
#include "simd/decode_kernels.h"

enum { ROUNDS = 1500, ROOM = BATCH_ROWS + BATCH_PADDING, LONGEST = 32 };

static Env env;
static Arena arena;
static ColumnRoom texts_room, decoded_room;
static Column texts = COLUMN_IN(texts_room), decoded = COLUMN_IN(decoded_room);
static char storage[ROOM][LONGEST];
static Undecoded bad;
static size_t count;

static size_t below(size_t bound) {
    return (size_t)lrand48() % bound;
}

/* In a pattern, '#' is any digit. Rows past `count` are filled too: kernels must ignore them. */
static void draw_texts(const char *const *patterns, size_t pattern_count) {
    static const char strays[] = "0-+.,/: eE\x80\xb5";
    size_t usual = below(pattern_count), odd_share = below(3) * below(200);
    count = 1 + below(below(2) ? 20 : BATCH_ROWS);
    for (size_t row = 0; row < ROOM; row++) {
        bool odd = row >= count || below(1000) < odd_share;
        const char *pattern = patterns[odd && below(2) ? below(pattern_count) : usual];
        size_t size = strlen(pattern);
        for (size_t i = 0; i < size; i++)
            storage[row][i] = (char)(pattern[i] == '#' ? '0' + (int)below(10) : pattern[i]);
        if (odd && size && below(2)) storage[row][below(size)] = strays[below(sizeof strays)];
        texts.cells[row] = cell_of(storage[row], size);
    }
}

static void draw_numbers(void) {
    static const char *const patterns[] = {"#",
                                           "###",
                                           "########",
                                           "#########",
                                           "-##",
                                           "##.##",
                                           "#.###",
                                           "#,###",
                                           "##,#",
                                           ".#",
                                           "#.",
                                           "-#.#############",
                                           "",
                                           "NA",
                                           "###############",
                                           "################",
                                           "-",
                                           "#e#",
                                           "#######.#######",
                                           "-##.######",
                                           "########.######",
                                           "#.#####",
                                           "###################",
                                           "###.##############",
                                           "-0.00################",
                                           "#.################",
                                           "-##############.###",
                                           "########.###########",
                                           "#######.############",
                                           "000#####################",
                                           "#.######e+0#",
                                           "-#.################E-##",
                                           "#.###e+##",
                                           "#,###e-###",
                                           "##################e+01"};
    draw_texts(patterns, COUNT_OF(patterns));
}

/* Checks the row against `want`, and against the promises that a narrow column makes. */
static void assert_row(size_t row, Cell want, bool is_bad, size_t *bad_seen) {
    Cell got = column_number(&decoded, row);
    bool listed = *bad_seen < bad.count && bad.rows[*bad_seen] == row;
    *bad_seen += listed;
    if (listed != is_bad || cell_is_empty(got) != cell_is_empty(want) ||
        (!cell_is_empty(want) && decimal_compare(got, want) != 0))
        fail_msg("%s decodes %s wrongly", isa_name(env.isa), cell_quote(texts.cells[row]).text);
    if (!decoded.narrow) return;
    if (decoded.ints[row] == MISSING_INT)
        assert_true(decoded.has_missing);
    else
        assert_true(bit_length((uint64_t)llabs(decoded.ints[row])) <= decoded.bits);
}

static void check_numbers(void) {
    draw_numbers();
    DecimalMark mark = (DecimalMark)below(4);
    assert_true(decode_numbers(&env, &arena, texts.cells, count, mark, &decoded, &bad));
    size_t bad_seen = 0;
    for (size_t row = 0; row < count; row++) {
        Cell want;
        NumberSyntax syntax = decimal_parse(&env, &arena, texts.cells[row], mark, &want);
        assert_row(row, want, syntax != NUMBER_OK, &bad_seen);
    }
    assert_int_equal(bad_seen, bad.count);
}

static void check_dates(void) {
    static const char *const patterns[] = {"####101#",   "####0#3#",        "####-11-1#", "####-0#-2#",
                                           "####-1#-0#", "##000229",        "####/#/#",   "####-02-29",
                                           "NA",         "####-01-1# 10:00"};
    draw_texts(patterns, COUNT_OF(patterns));
    decode_dates(&env, texts.cells, count, MPJOIN_DATES_DETECT, &decoded, &bad);
    size_t bad_seen = 0;
    for (size_t row = 0; row < count; row++) {
        int64_t date;
        bool valid = date_parse(texts.cells[row], MPJOIN_DATES_DETECT, &date) == DATE_OK;
        assert_row(row, valid ? decimal_small(date, 0) : (Cell){},
                   !valid && !cell_is_missing_word(texts.cells[row]), &bad_seen);
    }
    assert_int_equal(bad_seen, bad.count);
}

static void check_whole_keys(void) {
    draw_numbers();
    decode_whole_keys(&env, texts.cells, count, decoded.ints);
    for (size_t row = 0; row < count; row++) {
        char *text = storage[row];
        size_t size = cell_size(texts.cells[row]);
        text[size] = '\0';
        bool whole = size && size <= 15 && strspn(text, "0123456789") == size && (size == 1 || *text != '0');
        assert_int_equal(decoded.ints[row], whole ? strtoll(text, nullptr, 10) : -1);
    }
}

/* A decimal of at most 6 digits is the shortest form of its float, and of its double. */
static void check_floats(void) {
    static double doubles[ROOM];
    static float floats[ROOM];
    size_t most_places = below(2) ? below(4) : 30, bad_seen = 0;
    count = 1 + below(BATCH_ROWS);
    for (size_t row = 0; row < count; row++) {
        char *text = storage[row];
        snprintf(text, LONGEST, "%de-%zu", (int)below(1999999) - 999999, below(most_places + 1));
        if (below(500) == 0) snprintf(text, LONGEST, "%s", below(4) ? "nan" : "inf");
        texts.cells[row] = cell_of(text, strlen(text));
        doubles[row] = strtod(text, nullptr);
        floats[row] = strtof(text, nullptr);
    }
    assert_true(below(2) ? decode_doubles(&env, &arena, doubles, count, &decoded, &bad)
                         : decode_floats(&env, &arena, floats, count, &decoded, &bad));
    for (size_t row = 0; row < count; row++) {
        Cell want;
        decimal_parse(&env, &arena, texts.cells[row], MARK_POINT, &want);
        assert_row(row, want, isinf(doubles[row]), &bad_seen);
    }
}

static void with_each_kernel_set(void (*check)(void)) {
    for (int isa = 0; isa < ISA_COUNT; isa++) {
        for (int round = 0; round < ROUNDS && isa_is_available((Isa)isa); round++) {
            env = (Env){.isa = (Isa)isa, .memory_limit = 64 * MIB};
            arena = (Arena){};
            check();
            env_close(&env);
        }
    }
}

static void numbers(void **state) {
    (void)state;
    with_each_kernel_set(check_numbers);
}

static void dates(void **state) {
    (void)state;
    with_each_kernel_set(check_dates);
}

static void whole_keys(void **state) {
    (void)state;
    with_each_kernel_set(check_whole_keys);
}

static bool is_whole(const char *text, size_t size, bool as_key) {
    return size && size <= (as_key ? 8 : 16) && strspn(text, "0123456789") == size &&
           !(as_key && size > 1 && *text == '0');
}

static void check_field_wholes(void) {
    static const char *const patterns[] = {
        "#", "1##", "7#######", "##", "#########", "################", "#################", "", "-#"};
    static char text[SLACK + BATCH_ROWS * (LONGEST + 1) + SLACK];
    static uint32_t bounds[BATCH_ROWS + 1] = {SLACK};
    draw_texts(patterns, COUNT_OF(patterns));
    bool as_keys = below(2), are_wholes = true;
    for (size_t row = 0; row < count; row++) {
        size_t size = cell_size(texts.cells[row]);
        memcpy(text + bounds[row], storage[row], size);
        text[bounds[row] + size] = ',';
        bounds[row + 1] = bounds[row] + (uint32_t)size + 1;
        are_wholes &= is_whole(text + bounds[row], size, as_keys);
    }
    CellBounds fields = {.text = text, .bounds = bounds, .stride = 1, .count = count, .gap = 1};
    int bits = whole_kernels(&env)->field_wholes(&fields, as_keys, decoded.ints);
    if (count >= BATCH_PADDING || !are_wholes) assert_int_equal(bits != NOT_DECODED, are_wholes);
    for (size_t row = 0; bits != NOT_DECODED && row < count; row++) {
        assert_int_equal(decoded.ints[row], strtoll(text + bounds[row], nullptr, 10));
        assert_true((int)bit_length((uint64_t)decoded.ints[row]) <= bits);
    }
}

static void field_wholes(void **state) {
    (void)state;
    with_each_kernel_set(check_field_wholes);
}

static void floats(void **state) {
    (void)state;
    with_each_kernel_set(check_floats);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(numbers), cmocka_unit_test(dates),
                                       cmocka_unit_test(whole_keys), cmocka_unit_test(field_wholes),
                                       cmocka_unit_test(floats)};
    srand48(1);
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
