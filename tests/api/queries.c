/* Queries over the caller's own tables, and the fields that cannot stand beside one. */
#include "api.h"

static void check_own_tables(void) {
    static const int64_t digits[] = {3, 7, 3};
    static const char *const names[] = {"three", "seven", "drei"};
    static const mpjoin_array arrays[] = {
        {"digit", MPJOIN_INT64, digits}, {"name", MPJOIN_STRING, names}, {0}};
    mpjoin_table tables[] = {
        counting_table(1000),
        {.name = "names", .arrays = arrays, .rows = rank == ranks - 1 ? LENGTH(digits) : 0},
        {.name = "unused", .paths = (const char *const[]){"no such file", nullptr}}};
    tables[0].name = "numbers";
    mpjoin_plan plan = {.tables = tables, .table_count = LENGTH(tables)};

    plan.query =
        "select name, count(*), max(n) from numbers join names using (digit) group by name order by name";
    expect_rows(plan, "drei|100|993\nseven|100|997\nthree|100|993\n");
    CHECK(outcome.rows_written == 3);
    plan.query = "select a.name, b.name from names a, names b where a.digit = b.digit and a.name < b.name";
    expect_rows(plan, "drei|three\n");
    CHECK(!strcmp(outcome.tables, "names: arrays in memory\n"));
    plan.query = "select n from numbers where n > (select max(n) - 2 from numbers) order by n desc";
    expect_rows(plan, "999\n998\n");
    plan.query = "select * from nubmers";
    expect_failure(plan, MPJOIN_BAD_USAGE, "did you mean \"numbers\"?");
}

static void expect_refusal(mpjoin_plan plan, const char *message) {
    plan.query = "select 1";
    expect_failure(plan, MPJOIN_BAD_USAGE, message);
}

static void check_refusals(void) {
    expect_rows((mpjoin_plan){.query = "select 1"}, "1\n");
    expect_refusal((mpjoin_plan){.input = counting_table(1)}, "plan.input cannot be used with plan.query");
    expect_refusal((mpjoin_plan){.where = "1 = 1"}, "plan.where cannot");
    expect_refusal((mpjoin_plan){.top.count = 1}, "plan.top cannot");
    expect_refusal((mpjoin_plan){.memory = 1}, "plan.memory must be 64M");
    expect_refusal((mpjoin_plan){.table_count = 1}, "needs plan.tables");

    mpjoin_table tables[] = {counting_table(1), counting_table(1)};
    mpjoin_plan plan = {.tables = tables, .table_count = LENGTH(tables)};
    expect_refusal(plan, "needs a name");
    tables[0].name = "t";
    tables[1].name = "T";
    expect_refusal(plan, "two tables are named \"T\"");
    tables[1] = (mpjoin_table){.name = "typo", .dialect.delimiter = ';'};
    expect_refusal(plan, "no table is named \"typo\"");
    plan.input = counting_table(1);
    expect_failure(plan, MPJOIN_BAD_USAGE, "plan.tables and plan.table_directory are for a query");
}

void check_queries(void) {
    check_own_tables();
    check_refusals();
}
