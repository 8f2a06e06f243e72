/* Tables from the caller's arrays and generate functions. */
#include <math.h>

#include "api.h"

enum { MANY = 3000 };

static const int64_t ids[] = {7, -1, INT64_MAX, 7, INT64_MIN, 0};
static const double masses[] = {0.1, NAN, 1e22, 0.2, -19.99, -0.0};
static const char *const kinds[] = {"a", nullptr, "a kind of more than 15 bytes", "a", "", "NA"};

/* Of several ranks, the first has no rows, and no arrays either. */
static mpjoin_table share_out(mpjoin_array *arrays, size_t rows) {
    size_t holders = ranks > 1 ? (size_t)ranks - 1 : 1, holder = ranks > 1 ? (size_t)rank - 1 : 0;
    bool holds = ranks == 1 || rank;
    size_t first = holds ? rows * holder / holders : 0, end = holds ? rows * (holder + 1) / holders : 0;
    for (mpjoin_array *array = arrays; array->name; array++) {
        size_t size = array->type == MPJOIN_STRING ? sizeof(char *) : sizeof(int64_t);
        array->values = holds ? (const char *)array->values + first * size : nullptr;
    }
    return (mpjoin_table){.arrays = arrays, .rows = end - first};
}

static void check_values(mpjoin_table particles) {
    expect_rows((mpjoin_plan){.input = particles}, "7|0.1|a\n"
                                                   "-1||\n"
                                                   "9223372036854775807|1e+22|"
                                                   "a kind of more than 15 bytes\n"
                                                   "7|0.2|a\n"
                                                   "-9223372036854775808|-19.99|\n"
                                                   "0|0|NA\n");
    CHECK(outcome.rows_read == LENGTH(ids) && outcome.rows_written == LENGTH(ids));
    expect_rows(
        (mpjoin_plan){.input = particles, .by = "kind", .aggregates = "sum(mass), count(mass), sum(id)"},
        "|-19.99|1|-9223372036854775809\n"
        "NA|0|1|0\n"
        "a|0.3|2|14\n"
        "a kind of more than 15 bytes|1e+22|1|9223372036854775807\n");
    CHECK(outcome.values_missing == 1);
    expect_rows((mpjoin_plan){.input = particles, .by = "id"},
                "-1|1\n-9223372036854775808|1\n0|1\n7|2\n9223372036854775807|1\n");
    expect_rows((mpjoin_plan){.input = particles, .where = "kind is null", .select = "id"},
                "-1\n-9223372036854775808\n0\n");
    expect_rows((mpjoin_plan){.input = particles, .top = {2, "mass", .ascending = true}, .select = "mass"},
                "-19.99\n0\n");
    CHECK(outcome.rows_unranked == 1);
    expect_failure((mpjoin_plan){.input = particles, .aggregates = "sum(kind)"}, MPJOIN_FAILED,
                   "row 1: kind: \"a\" is not a number");
}

/* The integer 7 joins with the text 7. */
static void check_joins(mpjoin_table particles, mpjoin_strategy strategy) {
    mpjoin_join join = {counting_table(MANY), "id = n", MPJOIN_LOOKUP};
    mpjoin_plan plan = {.input = particles, .joins = &join, .join_count = 1, .strategy = strategy};
    plan.unmatched = MPJOIN_UNMATCHED_SKIP;
    plan.by = "digit";
    plan.aggregates = "sum(mass * n)";
    expect_rows(plan, "0|0\n7|2.1\n");
    CHECK(outcome.rows_unmatched == 3);

    join = (mpjoin_join){particles, "n = id", MPJOIN_INNER};
    plan =
        (mpjoin_plan){.input = counting_table(MANY), .joins = &join, .join_count = 1, .strategy = strategy};
    expect_rows(plan, "0|0|0|NA\n7|7|0.1|a\n7|7|0.2|a\n");
}

/* A lookup's row that lacks either of two required numbers matches nothing. */
static void check_required_roles(void) {
    mpjoin_array arrays[] = {{"n", MPJOIN_INT64, (int64_t[]){0, 1, 2}},
                             {"price", MPJOIN_DOUBLE, (double[]){NAN, 2, 3}},
                             {"rate", MPJOIN_DOUBLE, (double[]){5, NAN, 7}},
                             {0}};
    mpjoin_join join = {share_out(arrays, 3), "n", MPJOIN_LOOKUP};
    join.table.roles =
        (mpjoin_role[]){{"price", "price", true, nullptr}, {"rate", "rate", true, nullptr}, {0}};
    mpjoin_plan plan = {
        .input = counting_table(3), .joins = &join, .join_count = 1, .aggregates = "sum(price), sum(rate)"};
    expect_failure(plan, MPJOIN_FAILED, "or has no price or rate there");
    plan.unmatched = MPJOIN_UNMATCHED_SKIP;
    expect_rows(plan, "3|7\n");
    CHECK(outcome.rows_unmatched == 2);
}

static void check_many_rows(void) {
    static int64_t numbers[MANY];
    static double halves[MANY];
    Text from_arrays, generated;
    text_open(&from_arrays);
    text_open(&generated);
    for (int row = 0; row < MANY; row++) {
        halves[row] = (double)(numbers[row] = row) + 0.5;
        fprintf(from_arrays.stream, "%d|%d.5\n", row, row);
        fprintf(generated.stream, "%d|%d\n", row, row % 10);
    }
    mpjoin_array arrays[] = {{"n", MPJOIN_INT64, numbers}, {"half", MPJOIN_DOUBLE, halves}, {0}};
    expect_text((mpjoin_plan){.input = share_out(arrays, MANY)}, &from_arrays);
    expect_text((mpjoin_plan){.input = counting_table(MANY)}, &generated);
}

static void check_no_rows(void) {
    mpjoin_table nothing = {.arrays = (mpjoin_array[]){{"n", MPJOIN_INT64, nullptr}, {0}}};
    expect_rows((mpjoin_plan){.input = nothing}, "");
    expect_rows((mpjoin_plan){.input = counting_table(0), .aggregates = "count(*), sum(n)"}, "0|\n");
}

static void check_floats(void) {
    mpjoin_array arrays[] = {{"x", MPJOIN_DOUBLE, (double[]){100.1, -100, -INFINITY}}, {0}};
    mpjoin_plan plan = {.input = share_out(arrays, 3), .aggregates = "sum(x), max(x)"};
    expect_rows(plan, "-inf|100.1\n");
    plan.exact_floats = true;
    expect_failure(plan, MPJOIN_FAILED, "is not a number");
    arrays[0].values = (double[]){100.1, -100};
    plan.input = share_out(arrays, 2);
    expect_rows(plan, "0.1|100.1\n");
    plan.exact_floats = false;
    expect_rows(plan, "0.0999999999999943|100.1\n");
}

void check_tables(void) {
    mpjoin_array arrays[] = {
        {"id", MPJOIN_INT64, ids}, {"mass", MPJOIN_DOUBLE, masses}, {"kind", MPJOIN_STRING, kinds}, {0}};
    mpjoin_table particles = share_out(arrays, LENGTH(ids));
    check_values(particles);
    check_joins(particles, MPJOIN_BROADCAST);
    check_joins(particles, MPJOIN_REPARTITION);
    check_required_roles();
    check_many_rows();
    check_no_rows();
    check_floats();
}
