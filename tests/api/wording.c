/* Messages name the fields of mpjoin.h, and leave the user's own text alone. */
#include <unistd.h>

#include "api.h"

static char directory[] = "wording-XXXXXX";
static char path[256];
static const char *const paths[] = {path, nullptr};

static void remove_input(void) {
    MPI_Barrier(comm);
    if (rank == 0 && *path) CHECK(!unlink(path));
    *path = '\0';
}

/* A plan that reads a new file, in place of the last one. */
static mpjoin_plan reading(const char *name, const char *content) {
    remove_input();
    snprintf(path, sizeof path, "%s/%s", directory, name);
    if (rank == 0) {
        FILE *file = fopen(path, "w");
        CHECK(file && fputs(content, file) >= 0 && !fclose(file));
    }
    MPI_Barrier(comm);
    return (mpjoin_plan){.input.paths = paths};
}

static void expect_text_in(const char *text, const char *part) {
    if (!strstr(text, part)) fprintf(stderr, "wanted: %s\ngot: %s\n", part, text);
    CHECK(strstr(text, part));
}

static void check_fields(void) {
    mpjoin_plan plan = {.input = counting_table(3), .where = "n >"};
    expect_failure(plan, MPJOIN_BAD_USAGE, "plan.where \"n >\": ");
    plan.name_options = true;
    expect_failure(plan, MPJOIN_BAD_USAGE, "--where \"n >\": ");
    plan = (mpjoin_plan){.input = counting_table(3), .memory = 1};
    expect_failure(plan, MPJOIN_BAD_USAGE, "plan.memory must be 64M");
    plan = (mpjoin_plan){.input = counting_table(3), .checkpoint.every = 1};
    expect_failure(plan, MPJOIN_BAD_USAGE, "plan.checkpoint.every needs plan.checkpoint.directory");

    mpjoin_join join = {.table = counting_table(2), .on = "n"};
    join.table.name = "few";
    plan = (mpjoin_plan){.input = counting_table(3), .joins = &join, .join_count = 1};
    expect_failure(plan, MPJOIN_FAILED,
                   "(set plan.unmatched = MPJOIN_UNMATCHED_SKIP or plan.unmatched = MPJOIN_UNMATCHED_KEEP)");
    plan.strategy = MPJOIN_REPARTITION;
    plan.explain = true;
    CHECK(mpjoin_run(&plan, comm, &outcome) == MPJOIN_OK);
    expect_text_in(outcome.plan, "plan.strategy");
}

static void check_values(void) {
    mpjoin_plan plan = reading("a.csv", "country,2022,2023\nfr,1,2\nde,3,4\n");
    plan.aggregates = "count(*)";
    expect_failure(plan, MPJOIN_BAD_USAGE, "(set dialect.header = MPJOIN_YES for input)");
    plan.input.dialect.header = MPJOIN_YES;
    expect_rows(plan, "2\n");

    plan = reading("a.csv", "item,amount\na,1\nb,2\nTotal,3\n");
    plan.input.name = "my sales";
    expect_failure(plan, MPJOIN_FAILED, "(set dialect.footer = 1 for my sales)");
    expect_text_in(outcome.message, "(set dialect.footer = MPJOIN_NO_FOOTER for my sales)");

    plan = reading("a.csv", "item,amount\na,1\n");
    plan.input.dialect.columns = "x,y,z";
    expect_failure(plan, MPJOIN_BAD_USAGE, "dialect.columns names 3 columns");
    expect_text_in(outcome.hint, "set dialect.columns = \"a,b,c\" for TABLE");

    plan = reading("a.dat", "a::b,c\nd::e,f\ng::h,i\n");
    expect_failure(plan, MPJOIN_BAD_USAGE, "(set dialect.separator = \"::\" for input)");
    expect_text_in(outcome.message, "(set dialect.delimiter = ',' for input)");

    plan = reading("a.csv", "{\"a\": 1}\n");
    expect_failure(plan, MPJOIN_FAILED, "JSON");
    expect_text_in(outcome.hint, "set dialect.delimiter = CHAR.");
}

static int fail_with_option(void *context, uint64_t row, mpjoin_emitter *out) {
    (void)context, (void)row;
    return mpjoin_fail(out, "pass --header yes to my program");
}

static void check_users_text(void) {
    mpjoin_plan plan = reading("a --header no.csv", "item,amount\na,1\nb,2\nc,3\nd,5\" --by x\n");
    plan.aggregates = "sum(amount)";
    expect_failure(plan, MPJOIN_FAILED, "/a --header no.csv:5: amount: \"5\" --by x\" is not");
    expect_text_in(outcome.hint, "set plan.rejects = PATH.");
    plan.input.paths = (const char *const[]){directory, nullptr};
    expect_failure(plan, MPJOIN_FAILED, "/a --header no.csv:5: ");

    plan = (mpjoin_plan){.input = counting_table(3), .where = "n --top 3 >"};
    expect_failure(plan, MPJOIN_BAD_USAGE, "plan.where \"n --top 3 >\": ");
    plan = (mpjoin_plan){.input = {.generate = fail_with_option, .rows = 1, .dialect.columns = "n"}};
    expect_failure(plan, MPJOIN_FAILED, "pass --header yes to my program");
}

static void check_query_text(void) {
    mpjoin_plan plan = {.query = "select 1\nfrom x --top 3 --header yes"};
    expect_failure(plan, MPJOIN_BAD_USAGE, "no table is named \"x\"");
    CHECK(!strcmp(outcome.hint,
                  "line 2: from x --top 3 --header yes\n"
                  "             ^\n"
                  "Name it with plan.tables or plan.table_directory = DIR, or write a path in single "
                  "quotes."));
    plan.query = "select * from 'no --header yes.csv'";
    expect_failure(plan, MPJOIN_FAILED, "cannot read no --header yes.csv: ");

    reading("years.csv", "country,2022,2023\nfr,1,2\nde,3,4\n");
    plan = (mpjoin_plan){.query = "select count(*) from years -- not --header", .table_directory = directory};
    expect_failure(plan, MPJOIN_BAD_USAGE, "(set dialect.header = MPJOIN_YES for years)");
    plan.input.dialect.header = MPJOIN_NO;
    expect_rows(plan, "3\n");
    plan.tables = &(mpjoin_table){.name = "years", .dialect.header = MPJOIN_YES};
    plan.table_count = 1;
    expect_rows(plan, "2\n");
}

void check_wording(void) {
    strcpy(directory, "wording-XXXXXX");
    if (rank == 0) CHECK(mkdtemp(directory));
    MPI_Bcast(directory, sizeof directory, MPI_CHAR, 0, comm);
    check_fields();
    check_values();
    check_users_text();
    check_query_text();
    remove_input();
    if (rank == 0) CHECK(!rmdir(directory));
}
