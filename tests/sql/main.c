/* run_queries QUERIES RESULTS: runs many queries in one start of MPI.
 *
 * QUERIES holds a record for each: "STRATEGY BLOCK MEMORY DIRECTORY QUERY", and a NUL. RESULTS gets a line of
 * JSON for each, with its rows, status, message and hint. A line is whole once its query has ended, so a
 * crash shows which query was running.
 */
#include "../collective.h"

static char *record;
static mpjoin_outcome outcome;
static FILE *results;
static size_t rows;

void describe_case(void) {
    fprintf(stderr, "%s\n%s\n", record ? record : "", outcome.message);
}

/* Each byte is one character, as in Latin-1. */
static void put_string(const char *before, const char *data, size_t size) {
    fprintf(results, "%s\"", before);
    for (size_t i = 0; i < size; i++) {
        unsigned char byte = (unsigned char)data[i];
        fprintf(results, byte < ' ' || byte > '~' || byte == '"' || byte == '\\' ? "\\u%04x" : "%c", byte);
    }
    fputc('"', results);
}

static int put_row(void *context, const mpjoin_bytes *fields, size_t count) {
    (void)context;
    fputs(rows++ ? ",[" : "[", results);
    for (size_t i = 0; i < count; i++)
        put_string(i ? "," : "", fields[i].data, fields[i].size);
    fputc(']', results);
    return 0;
}

static void put_outcome(void) {
    fprintf(results, "],\"status\":%d,\"spilled\":%llu", outcome.status,
            (unsigned long long)outcome.bytes_spilled);
    put_string(",\"message\":", outcome.message, strlen(outcome.message));
    put_string(",\"hint\":", outcome.hint, strlen(outcome.hint));
    put_string(",\"plan\":", outcome.plan, strlen(outcome.plan));
    fputs("}\n", results);
    CHECK(!fflush(results));
}

static void run_record(void) {
    char *at = record;
    mpjoin_plan plan = {.output.receive = put_row, .name_options = true};
    plan.strategy = (mpjoin_strategy)strtoul(at, &at, 10);
    plan.testing.block_size = strtoull(at, &at, 10);
    plan.testing.memory = strtoull(at, &at, 10);
    at++;
    plan.table_directory = strsep(&at, " ");
    plan.query = at;
    CHECK(plan.query);

    rows = 0;
    if (results) fputs("{\"rows\":[", results);
    mpjoin_run(&plan, MPI_COMM_WORLD, &outcome);
    check_outcome(&outcome, MPI_COMM_WORLD);
    if (results) put_outcome();
}

int main(int count, char **arguments) {
    MPI_Init(&count, &arguments);
    CHECK(count == 3);
    int rank;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    FILE *queries = fopen(arguments[1], "r");
    CHECK(queries);
    if (rank == 0) CHECK(results = fopen(arguments[2], "w"));
    for (size_t capacity = 0; getdelim(&record, &capacity, '\0', queries) > 0;)
        run_record();
    free(record);
    fclose(queries);
    if (results) CHECK(!fclose(results));
    MPI_Finalize();
    return 0;
}
