/* Writing output: each kernel set's marks and digits, and the one writer to a page on several nodes. */
#include <limits.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <cmocka.h>

#include "base/column.h"
#include "base/file.h"
#include "io/output/draft.h"
#include "simd/format.h"
#include "simd/plain.h"

enum { PAGE = 4096, FILE_BYTES = 100 * PAGE + 17 };

static size_t below(size_t bound) {
    static uint64_t seed = 1;
    seed = seed * 6364136223846793005U + 1442695040888963407U;
    return (seed >> 33) % bound;
}

static Plainness survey_with(Isa isa, size_t count, size_t row, Cell odd) {
    static ColumnRoom column_room;
    static Column column = COLUMN_IN(column_room);
    for (size_t i = 0; i < COUNT_OF(column_room.cells); i++) /* past the last row, anything may stand */
        column.cells[i] = i < count ? cell_of("abcdefghijklmno", 1 + i % CELL_INLINE) : cell_of(",", i % 2);
    column.cells[row] = odd;
    return plain_kernels(&(Env){.isa = isa})->survey(column.cells, count, (Marks){{'"', ',', ';', '|'}, ' '});
}

static void check_marks(Isa isa, size_t count, size_t row) {
    for (size_t size = 1; size <= CELL_INLINE; size++) {
        for (size_t at = 0; at < size; at++) {
            for (const char *mark = "\t\n\r\",;| x\xff"; *mark; mark++) {
                char text[] = "xxxxxxxxxxxxxxx";
                text[at] = *mark;
                bool is_plain = *mark == ' ' ? at > 0 && at + 1 < size : strchr("x\xff", *mark) != nullptr;
                Plainness found = survey_with(isa, count, row, cell_of(text, size));
                assert_true(found.plain == is_plain && !found.has_empty);
            }
        }
    }
    assert_false(survey_with(isa, count, row, cell_of("sixteen or more bytes", 16)).plain);
    assert_true(survey_with(isa, count, row, (Cell){}).has_empty);
}

static void marks_are_found_in_any_place(void **state) {
    (void)state;
    for (Isa isa = 0; isa < ISA_COUNT; isa++)
        for (size_t count = 1; count <= 9 && isa_is_available(isa); count++)
            for (size_t row = 0; row < count; row++)
                check_marks(isa, count, row);
}

static void check_formatting(Isa isa, int64_t largest) {
    static ColumnRoom column_room;
    static Column column = COLUMN_IN(column_room);
    size_t count = 1 + below(BATCH_ROWS);
    for (size_t row = 0; row < count; row++)
        column.ints[row] =
            row ? (int64_t)(below(1U << 31) * 2 + below(2)) % (largest + 1) >> below(2) * below(32) : largest;
    bool is_formatted = format_kernels(&(Env){.isa = isa})->numbers(column.ints, count, 0, column.cells);
    assert_true(is_formatted == (largest < INT64_C(1) << 43 && (isa == ISA_AVX2 || isa == ISA_AVX512)));
    for (size_t row = 0; is_formatted && row < count; row++) {
        char text[24];
        size_t size = (size_t)snprintf(text, sizeof text, "%lld", (long long)column.ints[row]);
        assert_true(cell_equal(column.cells[row], cell_of(text, size)));
    }
}

static void whole_numbers_are_formatted_as_printf_does(void **state) {
    (void)state;
    for (Isa isa = 0; isa < ISA_COUNT; isa++) {
        for (int64_t step = -1; step <= 0 && isa_is_available(isa); step++) {
            for (int digits = 0; digits <= 14; digits++)
                check_formatting(isa, powers_of_ten[digits] + step);
            for (int bits = 0; bits <= 44; bits++)
                check_formatting(isa, (INT64_C(1) << bits) + step);
        }
    }
}

static void decimals_are_formatted_as_one_at_a_time(void **state) {
    (void)state;
    static ColumnRoom column_room;
    static Column column = COLUMN_IN(column_room);
    for (int round = 0; round < 20000; round++) {
        Env env = {.isa = (Isa)below(ISA_COUNT)};
        Arena arena = {};
        if (!isa_is_available(env.isa)) continue;
        size_t count = 1 + below(40), bits = below(below(2) ? 29 : 46);
        bool is_mixed = below(2);
        for (size_t row = 0; row < count; row++) {
            int64_t value = (int64_t)below((size_t)1 << bits);
            column.ints[row] = value - value % powers_of_ten[below(2) * below(8)];
            if (is_mixed && below(2)) column.ints[row] = below(4) ? -column.ints[row] : MISSING_INT;
        }
        column_measure(&column, count, (unsigned)below(15));
        const Cell *text = format_column(&env, &arena, &column, count, DECIMAL_SHORTEST, column.cells);
        for (size_t row = 0; row < count; row++) {
            Cell want;
            assert_true(decimal_to_text(&env, &arena, column_number(&column, row), DECIMAL_SHORTEST, &want));
            assert_true(cell_equal(text[row], want));
        }
        env_close(&env);
    }
}

/* Writes [begin, end) in steps of any size, and notes the pages that it fills. */
static void write_segment(Draft *draft, const char *bytes, size_t begin, size_t end, bool *is_filled) {
    WriteCursor cursor = {};
    assert_true(draft_seek(draft, &cursor, 0, begin));
    for (size_t at = begin, step; at < end; at += step) {
        step = min_size(end - at, below(below(2) ? 100 : 3 * PAGE));
        assert_true(draft_write(draft, &cursor, bytes + at, step));
    }
    assert_true(draft_flush(draft, &cursor));
    for (size_t page = (begin + PAGE - 1) / PAGE; page < end / PAGE; page++)
        is_filled[page] = true;
}

static void shared_pages_are_written_last(void **state) {
    (void)state;
    static char bytes[FILE_BYTES], found[FILE_BYTES + 1];
    bool is_filled[FILE_BYTES / PAGE + 1] = {};
    for (size_t i = 0; i < FILE_BYTES; i++)
        bytes[i] = (char)(1 + below(100));
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/draft-XXXXXX", scratch_directory(nullptr));
    int file = mkstemp(path);
    Env env = {.memory_limit = 64 * MIB};
    Comm comm;
    Store store;
    Draft draft;
    assert_true(file >= 0 && comm_open(&comm, &env, MPI_COMM_SELF) &&
                store_open(&store, &env, scratch_directory(nullptr)));
    assert_true(draft_open(&draft, &comm, &store, "out", path, nullptr));
    draft.page_size = PAGE;

    for (size_t end = FILE_BYTES, begin; end; end = begin) {
        begin = end - min_size(end, below(below(2) ? 500 : 6 * PAGE));
        draft.held_pages = 0; /* as on another rank */
        write_segment(&draft, bytes, begin, end, is_filled);
    }
    assert_true(pread(file, found, sizeof found, 0) > 0);
    for (size_t i = 0; i < FILE_BYTES; i++)
        assert_int_equal(found[i], is_filled[i / PAGE] ? bytes[i] : 0);

    assert_true(draft_finish(&draft));
    assert_int_equal(pread(file, found, sizeof found, 0), FILE_BYTES);
    assert_memory_equal(found, bytes, FILE_BYTES);
    close(file);
    unlink(path);
    comm_close(&comm);
    env_close(&env);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(marks_are_found_in_any_place),
                                       cmocka_unit_test(whole_numbers_are_formatted_as_printf_does),
                                       cmocka_unit_test(decimals_are_formatted_as_one_at_a_time),
                                       cmocka_unit_test(shared_pages_are_written_last)};
    int failures = cmocka_run_group_tests(tests, nullptr, nullptr);
    return failures;
}
