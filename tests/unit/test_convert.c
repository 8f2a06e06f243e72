/* Floats and timestamps to and from text, against the C library. CONVERT_ROUNDS sets the number of draws. */
#include <float.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include <cmocka.h>

#include "base/text.h"
#include "base/timestamp.h"
#include "simd/convert.h"
#include "simd/isa.h"

static Env env;
static Arena arena;
static ColumnRoom in_room, out_room;
static Column in = COLUMN_IN(in_room), out = COLUMN_IN(out_room);
static uint64_t rounds = 200000;

static uint64_t draw_bits(void) {
    return (uint64_t)mrand48() << 32 ^ (uint32_t)mrand48();
}

static int below(int bound) {
    return (int)(lrand48() % bound);
}

/* Any bits, few bits, few digits or an everyday size, and their neighbours. */
static double draw_double(void) {
    char text[40];
    double value;
    switch (below(5)) {
    case 0: value = ldexp((double)(draw_bits() >> (11 + below(53))), below(2100) - 1130); break;
    case 1: value = ldexp((double)(draw_bits() >> (11 + below(53))), below(80) - 60); break;
    case 2:
        snprintf(text, sizeof text, "%de%d", below(1000), below(2) ? below(640) - 330 : below(50) - 25);
        value = strtod(text, nullptr);
        break;
    case 3: value = drand48() / 3 * 1000; break;
    default: value = real_from_bits(draw_bits());
    }
    if (!below(4)) value = nextafter(value, below(2) ? INFINITY : -INFINITY);
    return isfinite(value) ? value : DBL_MAX;
}

static const char *string_of(Cell cell) {
    static char string[1024];
    snprintf(string, sizeof string, "%.*s", (int)cell_size(cell), cell_data(&cell));
    return string;
}

static Cell number_of(const char *text) {
    Cell number;
    assert_int_equal(decimal_parse(&env, &arena, cell_of(text, strlen(text)), MARK_POINT, &number),
                     NUMBER_OK);
    return number;
}

static const char *printed(double value, RealDigits digits) {
    static char text[REAL_TEXT_ROOM + 1];
    text[real_print(value, digits, text)] = '\0';
    return text;
}

static bool gives_back(const char *text, double value, bool single) {
    return (single ? strtof(text, nullptr) : strtod(text, nullptr)) == value;
}

static int significant_digits(const char *text) {
    int count = 0, zeros = 0;
    for (; *text && *text != 'e'; text++) {
        if (*text == '0') zeros += count > 0;
        if (*text <= '0') continue;
        count += zeros + 1;
        zeros = 0;
    }
    return count;
}

static void check_shortest(double value, bool single) {
    RealDigits digits = single ? DIGITS_OF_SINGLE : DIGITS_OF_DOUBLE;
    const char *text = printed(value, digits);
    if (!gives_back(text, value, single)) fail_msg("%a printed as %s", value, text);
    Cell number;
    assert_true(real_to_decimal(&env, &arena, value, digits, &number));
    assert_int_equal(decimal_compare(number, number_of(text)), 0);
    int count = significant_digits(text);
    char other[400];
    snprintf(other, sizeof other, "%.*e", count > 1 ? count - 2 : 0, value);
    if (count > 1 && gives_back(other, value, single)) fail_msg("%s is shorter than %s", other, text);
    snprintf(other, sizeof other, "%.*e", count ? count - 1 : 0, value);
    if (gives_back(other, value, single) && decimal_compare(number, number_of(other)))
        fail_msg("%s is nearer than %s", other, text);
}

static void floats_print_as_in_the_c_library(void **state) {
    (void)state;
    for (int exponent = -1074; exponent < 1024; exponent++) {
        check_shortest(ldexp(1, exponent), false);
        if (exponent >= -149 && exponent < 128) check_shortest(ldexp(1, exponent), true);
    }
    for (uint64_t round = 0; round < rounds; round++) {
        double value = draw_double();
        check_shortest(value, false);
        float single = (float)(below(2) ? value : ldexp(drand48(), below(280) - 150));
        if (isfinite(single)) check_shortest(single, true);
        char want[40];
        snprintf(want, sizeof want, "%.14e", value);
        if (decimal_compare(number_of(want), number_of(printed(value, DIGITS_FIFTEEN))))
            fail_msg("%s printed as %s", want, printed(value, DIGITS_FIFTEEN));
        arena_reset(&env, &arena);
    }
}

static void check_rounding(const char *text) {
    double value = real_from_decimal(number_of(text));
    if (value != strtod(text, nullptr)) fail_msg("%s became %a", text, value);
}

static void decimals_round_as_in_the_c_library(void **state) {
    (void)state;
    char text[500];
    for (uint64_t round = 0; round < rounds; round++) {
        snprintf(text, sizeof text, "%llde%d", (long long)draw_bits() >> below(64),
                 below(2) ? -below(25) : below(700) - 370);
        check_rounding(text);
        /* Halfway between two doubles, or just beside that. */
        long double tie =
            ldexpl((long double)(draw_bits() >> 10 | 1), below(2) ? -below(8) : below(2100) - 1130);
        snprintf(text, sizeof text, "%.*Le", 16 + below(40), tie);
        check_rounding(text);
        arena_reset(&env, &arena);
    }
}

/* On one scale, or on one each. Some lie halfway between two doubles. */
static void draw_numbers(void) {
    int shift = below(64);
    bool has_ties = !below(4);
    for (size_t row = 0; row < BATCH_ROWS; row++) {
        int64_t value = has_ties ? (int64_t)(draw_bits() >> 10 | 1) * 5 : (int64_t)draw_bits() >> shift;
        int64_t unit = powers_of_ten[below(DECIMAL_INT_DIGITS)];
        in.ints[row] = !below(100) ? MISSING_INT : below(4) ? value : value / unit * unit;
    }
    column_measure(&in, BATCH_ROWS, has_ties ? 1 : (unsigned)below(DECIMAL_INT_DIGITS + 1));
    if (below(2)) return;
    for (size_t row = 0; row < BATCH_ROWS; row++) {
        in.scale = (unsigned)below(25);
        in.cells[row] = below(100) ? column_number(&in, row) : number_of("-1234567890123456789012.5");
    }
    column_set_cells(&in, true);
}

static void check_numbers(void) {
    draw_numbers();
    numbers_to_floats(&env, &in, BATCH_ROWS, &out);
    const Cell *text = print_column(&env, &arena, &in, BATCH_ROWS,
                                    (Style){.type = TYPE_NUMBER, .places = DECIMAL_SHORTEST}, out.cells);
    for (size_t row = 0; row < BATCH_ROWS; row++) {
        Cell number = column_number(&in, row), want;
        assert_true(cell_equal(column_number(&out, row), real_cell(real_from_decimal(number))));
        assert_true(decimal_to_text(&env, &arena, number, DECIMAL_SHORTEST, &want));
        if (!cell_equal(text[row], want)) fail_msg("%s is printed otherwise", string_of(want));
    }
}

static void check_floats(Style style) {
    for (size_t row = 0; row < BATCH_ROWS; row++)
        in.reals[row] =
            round_to_type(below(2) ? draw_double() : ldexp(drand48() - 0.5, below(80) - 22), style.type);
    column_set_floats(&in);
    const Cell *text = print_column(&env, &arena, &in, BATCH_ROWS, style, out.cells);
    for (size_t row = 0; row < BATCH_ROWS; row++)
        assert_string_equal(string_of(text[row]), printed(in.reals[row], style_digits(style)));
}

static void columns_convert_as_single_values(void **state) {
    (void)state;
    for (uint64_t round = 0; round < rounds / 500; round++) {
        Isa isa = (Isa)(round % ISA_COUNT);
        if (isa_is_available(isa)) env.isa = isa;
        check_numbers();
        check_floats((Style){.type = below(3) ? TYPE_FLOAT : TYPE_SINGLE,
                             .places = DECIMAL_SHORTEST,
                             .is_computed = below(2)});
        arena_reset(&env, &arena);
    }
}

static void every_day_is_as_in_the_c_library(void **state) {
    (void)state;
    for (int64_t days = FIRST_DAY; days <= LAST_DAY; days++) {
        struct tm day;
        gmtime_r(&(time_t){days * SECONDS_PER_DAY}, &day);
        int64_t date = (day.tm_year + 1900) * 10000 + (day.tm_mon + 1) * 100 + day.tm_mday;
        assert_int_equal(date_from_days(days), date);
        assert_int_equal(date_to_days(date), days);
    }
}

/* Parses one value and prints it again; "bad" if it is none. */
static const char *convert(const char *text, Type type, Style style) {
    Cell cells[1 + BATCH_PADDING] = {cell_of(text, strlen(text))};
    Undecoded bad;
    assert_true(parse_column(&env, &arena, cells, 1, type,
                             (Notation){.mark = MARK_POINT, .dates = MPJOIN_DATES_DMY}, &out, &bad));
    return bad.count ? "bad" : string_of(*print_column(&env, &arena, &out, 1, style, cells));
}

static void timestamps_go_there_and_back(void **state) {
    (void)state;
    static char texts[BATCH_ROWS][80];
    Cell printed_room[BATCH_ROWS + BATCH_PADDING];
    for (uint64_t round = 0; round < rounds / BATCH_ROWS; round++) {
        int places = below(10), span = below(2) ? 30000 : LAST_DAY - FIRST_DAY;
        time_t seconds[BATCH_ROWS];
        for (size_t row = 0; row < BATCH_ROWS; row++) {
            seconds[row] = (time_t)(below(span) + (span > 30000 ? FIRST_DAY : -9000)) * SECONDS_PER_DAY +
                           below(SECONDS_PER_DAY);
            struct tm t;
            gmtime_r(&seconds[row], &t);
            int size = snprintf(texts[row], sizeof texts[row], "%04d-%02d-%02d %02d:%02d:%02d.%09d",
                                t.tm_year + 1900, t.tm_mon + 1, t.tm_mday, t.tm_hour, t.tm_min, t.tm_sec,
                                below(NANOSECONDS_PER_SECOND)) -
                       9 + places;
            while (texts[row][size - 1] == '0')
                size--;
            in.cells[row] =
                below(50) ? cell_of(texts[row], (size_t)size - (texts[row][size - 1] == '.')) : (Cell){};
        }
        Undecoded bad;
        assert_true(
            parse_column(&env, &arena, in.cells, BATCH_ROWS, TYPE_TIMESTAMP, (Notation){}, &out, &bad));
        assert_int_equal(bad.count, 0);
        const Cell *text =
            print_column(&env, &arena, &out, BATCH_ROWS, (Style){TYPE_TIMESTAMP, -1, false}, printed_room);
        for (size_t row = 0; row < BATCH_ROWS; row++) {
            assert_true(cell_equal(text[row], in.cells[row]));
            if (cell_is_empty(text[row])) continue;
            DayAndTime parts = timestamp_split(column_number(&out, row));
            assert_int_equal(parts.days * SECONDS_PER_DAY + parts.nanoseconds / NANOSECONDS_PER_SECOND,
                             seconds[row]);
        }
        arena_reset(&env, &arena);
    }
}

static void spellings(void **state) {
    (void)state;
    static const struct {
        Type type;
        const char *text, *want;
    } cases[] = {
        {TYPE_FLOAT, "1.5e-24", "1.5e-24"},
        {TYPE_FLOAT, "2e21", "2e+21"},
        {TYPE_FLOAT, "1e20", "100000000000000000000"},
        {TYPE_FLOAT, "-0.000001", "-0.000001"},
        {TYPE_FLOAT, "0.0000001", "1e-7"},
        {TYPE_FLOAT, "-Infinity", "-inf"},
        {TYPE_FLOAT, "NaN", ""},
        {TYPE_FLOAT, "infinite", "bad"},
        {TYPE_FLOAT, "5e-324", "5e-324"},
        {TYPE_FLOAT, "0.30000000000000004", "0.30000000000000004"},
        {TYPE_SINGLE, "0.100000001", "0.1"},
        {TYPE_HALF, "0.09999", "0.1"},
        {TYPE_HALF, "65519", "65500"},
        {TYPE_HALF, "-65520", "-inf"},
        {TYPE_HALF, "1e-9", "0"},
        {TYPE_BOOLEAN, "YES", "1"},
        {TYPE_BOOLEAN, "False", "0"},
        {TYPE_BOOLEAN, "NA", ""},
        {TYPE_BOOLEAN, "2", "bad"},
        {TYPE_DATE, "29 Feb 2024 10:00", "2024-02-29"},
        {TYPE_TIMESTAMP, "2024-02-29", "2024-02-29 00:00:00"},
        {TYPE_TIMESTAMP, "2024-02-29T10:00:00.500Z", "2024-02-29 10:00:00.5"},
        {TYPE_TIMESTAMP, "2024-03-01T01:00:00+02:00", "2024-02-29 23:00:00"},
        {TYPE_TIMESTAMP, "10/Oct/2000:13:55:36 -0700", "2000-10-10 20:55:36"},
        {TYPE_TIMESTAMP, "Mon, 1 Jan 2024 9:05 GMT", "2024-01-01 09:05:00"},
        {TYPE_TIMESTAMP, "Mon Jan 5 10:00:00 2024", "2024-01-05 10:00:00"},
        {TYPE_TIMESTAMP, "Fri Jan  5 9:08:07 UTC 2024", "2024-01-05 09:08:07"},
        {TYPE_TIMESTAMP, "January 31, 2024, 12:30 AM", "2024-01-31 00:30:00"},
        {TYPE_TIMESTAMP, "1/2/2024 1:02:03 pm", "2024-02-01 13:02:03"},
        {TYPE_TIMESTAMP, "20240229T101500Z", "2024-02-29 10:15:00"},
        {TYPE_TIMESTAMP, "2024-01-01 10:00:00,1234567891", "2024-01-01 10:00:00.123456789"},
        {TYPE_TIMESTAMP, "2023-12-31 24:00:00", "2024-01-01 00:00:00"},
        {TYPE_TIMESTAMP, "2023-02-29 10:00:00", "bad"},
        {TYPE_TIMESTAMP, "2024-00-01 10:00:00", "bad"},
        {TYPE_TIMESTAMP, "2024-01-01 25:00:00", "bad"},
        {TYPE_TIMESTAMP, "2024-01-01 10:60:00", "bad"},
        {TYPE_TIMESTAMP, "2024-01-01 13:00 PM", "bad"},
        {TYPE_TIMESTAMP, "2024-01-01 10:00 PT", "bad"},
        {TYPE_TIMESTAMP, "2024-01-01 10:00:00.", "bad"},
        {TYPE_TIMESTAMP, "9999-12-31 23:00:00-02", "bad"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(convert(cases[i].text, cases[i].type, (Style){cases[i].type, -1, false}),
                            cases[i].want);
}

static void styles(void **state) {
    (void)state;
    assert_string_equal(convert("0.30000000000000004", TYPE_FLOAT, (Style){TYPE_FLOAT, -1, true}), "0.3");
    assert_string_equal(convert("2.675", TYPE_FLOAT, (Style){TYPE_FLOAT, 2, false}), "2.68");
    assert_string_equal(convert("inf", TYPE_FLOAT, (Style){TYPE_FLOAT, 2, false}), "inf");
    assert_string_equal(convert("t", TYPE_BOOLEAN, (Style){TYPE_BOOLEAN, -1, true}), "true");
    assert_string_equal(convert("172800", TYPE_NUMBER, (Style){TYPE_INTERVAL, -1, true}), "2 days");
    assert_string_equal(convert("-90000.5", TYPE_NUMBER, (Style){TYPE_INTERVAL, -1, true}),
                        "-1 day -01:00:00.5");
    assert_string_equal(printed(0x1.998p-4, DIGITS_OF_HALF), "0.1");
    assert_string_equal(printed(65504, DIGITS_OF_HALF), "65500");

    Cell text[1 + BATCH_PADDING];
    in.cells[0] = (Cell){};
    column_set_cells(&in, false);
    assert_true(text_from_bytes(&env, &arena, in.cells));
    assert_true(cell_is_empty(*print_column(&env, &arena, &in, 1, (Style){TYPE_TEXT, -1, true}, text)));
}

int main(void) {
    if (getenv("CONVERT_ROUNDS")) rounds = strtoull(getenv("CONVERT_ROUNDS"), nullptr, 10);
    srand48(1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(floats_print_as_in_the_c_library),
        cmocka_unit_test(decimals_round_as_in_the_c_library),
        cmocka_unit_test(columns_convert_as_single_values),
        cmocka_unit_test(every_day_is_as_in_the_c_library),
        cmocka_unit_test(timestamps_go_there_and_back),
        cmocka_unit_test(spellings),
        cmocka_unit_test(styles),
    };
    int failures = cmocka_run_group_tests(tests, nullptr, nullptr);
    env_close(&env);
    return failures;
}
