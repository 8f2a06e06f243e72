/* Columns of every type, to an HDF5 file and back. KEEP_HDF5 names a file to keep the result in, which is how
 * tests/data/format-2.h5 was made. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <cmocka.h>

#include "io/open.h"
#include "io/output/output.h"

enum { ROWS = 4, SHORTEST = DECIMAL_SHORTEST };

static const struct {
    const char *name;
    Type type;
    int places;
    const char *text[ROWS];
    Type read_type, read_kind;
    const char *read_text[ROWS]; /* if it differs */
} cases[] = {
    {"whole", TYPE_NUMBER, SHORTEST, {"1", "-2", "9007199254740993", "0"}, TYPE_NUMBER, TYPE_NUMBER, {}},
    {"price", TYPE_NUMBER, SHORTEST, {"0.1", "0.2", "", "0.0000001"}, TYPE_NUMBER, TYPE_NUMBER, {}},
    {"twin", TYPE_FIELD, SHORTEST, {"19.90", "NA", "1", "2"}, TYPE_FIELD, TYPE_NUMBER, {}},
    {"double",
     TYPE_FLOAT,
     SHORTEST,
     {"0.30000000000000004", "", "-inf", "5e-324"},
     TYPE_FLOAT,
     TYPE_FLOAT,
     {}},
    {"single", TYPE_SINGLE, SHORTEST, {"0.1", "", "inf", "3.4028235e+38"}, TYPE_SINGLE, TYPE_SINGLE, {}},
    {"half", TYPE_HALF, SHORTEST, {"0.1", "", "-65500", "6e-8"}, TYPE_HALF, TYPE_HALF, {}},
    {"rounded", TYPE_FLOAT, 2, {"2.675", "", "inf", "1"}, TYPE_FLOAT, TYPE_FLOAT, {"2.68", "", "inf", "1"}},
    {"flag", TYPE_BOOLEAN, 2, {"1", "0", "0", "1"}, TYPE_BOOLEAN, TYPE_BOOLEAN, {}},
    {"day", TYPE_DATE, SHORTEST, {"2024-02-29", "", "1999-12-31", "2000-01-01"}, TYPE_DATE, TYPE_DATE, {}},
    {"time",
     TYPE_TIMESTAMP,
     SHORTEST,
     {"2024-02-29 10:00:00.5", "", "", ""},
     TYPE_TIMESTAMP,
     TYPE_TIMESTAMP,
     {}},
    {"ctime", TYPE_FIELD, SHORTEST, {"Mon Jan 5 10:00:00 2024", "", "", ""}, TYPE_FIELD, TYPE_TIMESTAMP, {}},
    {"word", TYPE_TEXT, SHORTEST, {"pen", "", "ink", "7"}, TYPE_FIELD, TYPE_TEXT, {}},
};

enum { WIDTH = COUNT_OF(cases) };

static Env env = {.memory_limit = 64 * MIB};
static Arena arena;
static Comm comm;
static Store store;
static OutputSite site = {&comm, &store, .overwrite = true};
static OutputColumn heads[WIDTH];

static void fill(Column *column, size_t index) {
    static ColumnRoom room;
    Cell *text = type_is_text(cases[index].type) ? column->cells : room.cells;
    for (size_t row = 0; row < ROWS; row++) {
        text[row] = cell_of(cases[index].text[row], strlen(cases[index].text[row]));
        assert_true(cell_keep(&env, &arena, &text[row]));
    }
    column_set_cells(column, false);
    if (type_is_text(cases[index].type)) return;
    Undecoded bad;
    assert_true(parse_column(&env, &arena, text, ROWS, cases[index].type, (Notation){}, column, &bad));
    assert_int_equal(bad.count, 0);
}

static void write_file(const char *path, Column *written, size_t rows) {
    Column *columns[WIDTH];
    for (size_t i = 0; i < WIDTH; i++) {
        heads[i] = (OutputColumn){cases[i].name, {cases[i].type, cases[i].places, true}, .declared = {}};
        fill(columns[i] = &written[i], i);
    }
    Output *output = nullptr;
    uint64_t size = 0;
    assert_true(output_open(&site, &(mpjoin_output){.path = path}, &output));
    assert_true(output_begin(output, heads, WIDTH, 1) && output_write(output, columns, rows));
    assert_true(output_seal(output, &size) && output_place(output, &size));
    assert_true(output_finish(output) && output_publish(&site, &output, 1));
}

static void check_text(Column *column, Type type, size_t index) {
    Cell room[ROWS + 2 * BATCH_PADDING];
    const Cell *text = print_column(&env, &arena, column, ROWS, (Style){type, SHORTEST, false}, room);
    const char *const *want = cases[index].read_text[0] ? cases[index].read_text : cases[index].text;
    for (size_t row = 0; row < ROWS; row++)
        assert_string_equal(env_print(&env, "%.*s", (int)cell_size(text[row]), cell_data(&text[row])),
                            want[row]);
}

static void check_rows(Table *table, const Column *written) {
    bool used[WIDTH];
    memset(used, true, sizeof used);
    Column *column = columns_new(&env, 1);
    void *reader = table->format->open(&env, table, used);
    RowBatch batch = {};
    assert_true(reader && table->format->seek(reader, (Block){0, 0, ROWS}) &&
                table->format->next(reader, &batch));
    assert_int_equal(batch.count, ROWS);
    for (size_t i = 0; i < WIDTH; i++) {
        Type type = table->types[i];
        assert_int_equal(type, cases[i].read_type);
        assert_int_equal(table->kinds[i], cases[i].read_kind);
        assert_true(table->format->load(reader, i, TYPE_FIELD, column) && !column->is_number);
        check_text(column, TYPE_FIELD, i);
        if (type_is_time(type)) continue; /* stored as text, which the engine parses */
        assert_true(table->format->load(reader, i, type, column));
        assert_true(column->is_float == type_is_float(type) && column->is_number == (type != TYPE_FIELD));
        check_text(column, type, i);
        for (size_t row = 0; column->is_float && cases[i].places == SHORTEST && row < ROWS; row++)
            assert_true(cell_equal(column_number(column, row), column_number(&written[i], row)));
    }
    table->format->close(reader);
}

static void types_go_there_and_back(void **state) {
    (void)state;
    const char *kept = getenv("KEEP_HDF5");
    const char *full = kept ? kept : env_print(&env, "types-%d.h5", getpid());
    const char *empty = env_print(&env, "no-rows-%d.h5", getpid());
    Column *written = columns_new(&env, WIDTH);
    write_file(empty, written, 0);
    write_file(full, written, ROWS);

    /* The file without rows has other types, which must not count. */
    mpjoin_table spec = {.paths = (const char *[]){full, empty, nullptr}};
    Table table = {.spec = &spec, .name = "input"};
    assert_true(table_open(&comm, &table, &(Mentions){.every_column = true}));
    check_rows(&table, written);
    unlink(empty);
    if (!kept) unlink(full);
}

int main(void) {
    if (!comm_open(&comm, &env, MPI_COMM_SELF) || !store_open(&store, &env, ".")) return 1;
    const struct CMUnitTest tests[] = {cmocka_unit_test(types_go_there_and_back)};
    int failures = cmocka_run_group_tests(tests, nullptr, nullptr);
    comm_close(&comm);
    env_close(&env);
    return failures;
}
