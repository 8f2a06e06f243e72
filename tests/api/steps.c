/* The caller's map, combine and reduce. test_api.py also runs these under a tiny budget. */
#include "api.h"

enum { ROWS = 20000, KEYS = 5000, WIDE = 5, LONG_VALUE = 100000 };

/* A value is `width` copies of the row's number. Keys are long enough to lie outside their cells. */
static int map_number(void *width, const mpjoin_row *row, mpjoin_emitter *out) {
    CHECK(row->count == 2 && !*row->path);
    int64_t value[WIDE], number = number_in(row->fields[0]);
    for (size_t i = 0; i < WIDE; i++)
        value[i] = number;
    char key[32];
    size_t size = (size_t)snprintf(key, sizeof key, "%04d%s", (int)(number % KEYS),
                                   number % 2 ? "" : " is an even key");
    return mpjoin_emit(out, key, size, value, *(size_t *)width * sizeof *value);
}

static int add(void *width, void *total, const void *value) {
    CHECK((uintptr_t)total % 8 == 0 && (uintptr_t)value % 8 == 0);
    for (size_t i = 0; i < *(size_t *)width; i++)
        ((int64_t *)total)[i] += ((const int64_t *)value)[i];
    return 0;
}

static int reduce_sum(void *width, mpjoin_bytes key, mpjoin_values *values, mpjoin_emitter *out) {
    int64_t sum = 0, last;
    for (mpjoin_bytes value; mpjoin_next_value(values, &value); sum += last) {
        CHECK(value.size == *(size_t *)width * sizeof last);
        memcpy(&last, value.data + value.size - sizeof last, sizeof last);
    }
    return emit_number(out, key, sum);
}

static void check_sums(size_t width, bool combines) {
    Text rows;
    text_open(&rows);
    for (int key = 0; key < KEYS; key++)
        fprintf(rows.stream, "%04d%s|%d\n", key, key % 2 ? "" : " is an even key", 4 * key + 6 * KEYS);
    mpjoin_steps steps = {map_number, combines ? add : nullptr, reduce_sum, width * 8, "key,sum", &width};
    mpjoin_plan plan = {.input = counting_table(ROWS), .steps = steps};
    expect_text(plan, &rows);
    plan.top = (mpjoin_top){.count = 2, .order = "sum"};
    expect_rows(plan, "4999|49996\n4998 is an even key|49992\n");
}

/* Two values a row, all under the empty key. */
static int map_to_one_key(void *context, const mpjoin_row *row, mpjoin_emitter *out) {
    (void)context;
    int64_t first = 2 * number_in(row->fields[0]), second = first + 1;
    return mpjoin_emit(out, nullptr, 0, &first, sizeof first) ||
           mpjoin_emit(out, nullptr, 0, &second, sizeof second);
}

static int reduce_in_order(void *context, mpjoin_bytes key, mpjoin_values *values, mpjoin_emitter *out) {
    (void)context;
    int64_t count = 0;
    mpjoin_bytes value;
    for (; mpjoin_next_value(values, &value); count++)
        CHECK(value.size == sizeof count && !memcmp(value.data, &count, sizeof count));
    CHECK(!mpjoin_next_value(values, &value));
    return emit_number(out, key, count);
}

static void check_input_order(void) {
    mpjoin_plan plan = {.input = counting_table(ROWS), .steps = {map_to_one_key, .reduce = reduce_in_order}};
    expect_rows(plan, "|40000\n");
    CHECK(outcome.bytes_spilled || !getenv("MPJOIN_TEST_BUDGET"));

    mpjoin_join join = {counting_table(ROWS), "n", MPJOIN_LOOKUP};
    plan.joins = &join;
    plan.join_count = 1;
    plan.strategy = MPJOIN_REPARTITION; /* which takes the rows out of their order */
    expect_rows(plan, "|40000\n");
}

static int map_fields(void *context, const mpjoin_row *row, mpjoin_emitter *out) {
    (void)context;
    const mpjoin_bytes *fields = row->fields;
    return mpjoin_emit(out, fields[0].data, fields[0].size, fields[1].data, fields[1].size);
}

/* Leaves the other values unread, and emits no row for most keys. */
static int reduce_to_first(void *context, mpjoin_bytes key, mpjoin_values *values, mpjoin_emitter *out) {
    (void)context;
    mpjoin_bytes value;
    if (*key.data > '1') return 0;
    CHECK(mpjoin_next_value(values, &value));
    return mpjoin_emit_row(out, (mpjoin_bytes[]){value, key, value}, 3);
}

static void check_select_and_defaults(void) {
    mpjoin_plan plan = {.input = counting_table(13), .where = "digit < 3", .select = "digit, n / 4"};
    plan.steps.map = map_fields;
    expect_rows(plan, "0|0\n0|2.5\n1|0.25\n1|2.75\n2|0.5\n2|3\n");
    plan.input.rows = ROWS;
    plan.steps = (mpjoin_steps){map_fields, .reduce = reduce_to_first, .columns = "a,b,c"};
    expect_rows(plan, "0|0|0\n0.25|1|0.25\n");
    plan.input.rows = 0;
    expect_rows(plan, "");
}

/* Keys are bytes: they may hold zeros, and sort without a sign. */
static int map_long_value(void *context, const mpjoin_row *row, mpjoin_emitter *out) {
    static char value[LONG_VALUE];
    (void)context;
    memset(value, *row->fields[1].data, sizeof value);
    return mpjoin_emit(out, *value < '3' ? "\0\xff" : "\0\x01", 2, value, sizeof value);
}

static int reduce_long_values(void *context, mpjoin_bytes key, mpjoin_values *values, mpjoin_emitter *out) {
    (void)context;
    int64_t sum = 0;
    for (mpjoin_bytes value; mpjoin_next_value(values, &value); sum += *value.data - '0')
        CHECK(value.size == LONG_VALUE && !memcmp(value.data, value.data + 1, LONG_VALUE - 1));
    CHECK(key.size == 2 && !key.data[0]);
    return emit_number(out, (mpjoin_bytes){key.data[1] == 1 ? "l" : "h", 1}, sum);
}

void check_steps(void) {
    check_sums(1, false);
    check_sums(1, true);
    check_sums(WIDE, true);
    check_input_order();
    check_select_and_defaults();
    expect_rows(
        (mpjoin_plan){.input = counting_table(50), .steps = {map_long_value, .reduce = reduce_long_values}},
        "l|210\nh|15\n");
}
