/* The benchmark's jobs on the C API, written as a user would write them.
 *
 *     bench_api words|lines TEXT -o OUT --stats STATS     WordCount, as a map of words or of whole lines
 *     bench_api arrays ROWS -o OUT --stats STATS          totals of arrays in memory
 */
#include <inttypes.h>
#include <mpjoin/mpjoin.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const uint64_t one = 1;

static int map_word(void *context, const mpjoin_row *row, mpjoin_emitter *out) {
    (void)context;
    return mpjoin_emit(out, row->fields[0].data, row->fields[0].size, &one, sizeof one);
}

static int map_line(void *context, const mpjoin_row *row, mpjoin_emitter *out) {
    (void)context;
    const char *line = row->fields[0].data;
    size_t size = row->fields[0].size;
    int status = 0;
    for (size_t begin = 0, end; begin < size && !status; begin = end + 1) {
        const char *space = memchr(line + begin, ' ', size - begin);
        end = space ? (size_t)(space - line) : size;
        if (end > begin) status = mpjoin_emit(out, line + begin, end - begin, &one, sizeof one);
    }
    return status;
}

static int add(void *context, void *total, const void *value) {
    (void)context;
    *(uint64_t *)total += *(const uint64_t *)value;
    return 0;
}

static int print_count(void *context, mpjoin_bytes word, mpjoin_values *values, mpjoin_emitter *out) {
    (void)context;
    uint64_t total = 0, count;
    for (mpjoin_bytes value; mpjoin_next_value(values, &value); total += count)
        memcpy(&count, value.data, sizeof count);
    char digits[24];
    size_t size = (size_t)snprintf(digits, sizeof digits, "%" PRIu64, total);
    return mpjoin_emit_row(out, (mpjoin_bytes[]){word, {digits, size}}, 2);
}

static int run(const mpjoin_plan *plan) {
    mpjoin_outcome outcome;
    if (mpjoin_run(plan, MPI_COMM_WORLD, &outcome) != MPJOIN_OK)
        (void)fprintf(stderr, "bench_api: %s\n", outcome.message);
    return (int)outcome.status;
}

static int count_words(mpjoin_plan plan, const char *path, bool lines) {
    plan.input = (mpjoin_table){.paths = (const char *[]){path, nullptr}, .lines = lines};
    plan.words.split = lines ? MPJOIN_SPLIT_NONE : MPJOIN_SPLIT_SPACE;
    plan.steps = (mpjoin_steps){
        .map = lines ? map_line : map_word, .combine = add, .reduce = print_count, .value_size = sizeof one};
    return run(&plan);
}

static int total_arrays(mpjoin_plan plan, int64_t rows) {
    int rank, ranks;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    int64_t first = rows * rank / ranks, count = rows * (rank + 1) / ranks - first;
    int64_t *keys = calloc(2 * (size_t)count + 1, sizeof *keys);
    if (!keys) return MPI_Abort(MPI_COMM_WORLD, MPJOIN_FAILED);
    int64_t *values = keys + count;
    for (int64_t i = 0; i < count; i++) {
        keys[i] = (first + i) * 40503 & 4095;
        values[i] = (first + i) & 1023;
    }
    const mpjoin_array arrays[] = {{"k", MPJOIN_INT64, keys}, {"v", MPJOIN_INT64, values}, {0}};
    plan.input = (mpjoin_table){.arrays = arrays, .rows = (uint64_t)count};
    plan.by = "k";
    plan.aggregates = "count(*), sum(v)";
    int status = run(&plan);
    free(keys);
    return status;
}

int main(int argc, char **argv) {
    if (argc != 7) {
        (void)fputs("usage: bench_api words|lines|arrays TEXT|ROWS -o OUT --stats STATS\n", stderr);
        return MPJOIN_BAD_USAGE;
    }
    MPI_Init(&argc, &argv);
    const mpjoin_plan plan = {.output.path = argv[4], .stats = argv[6]};
    int status = strcmp(argv[1], "arrays") == 0 ? total_arrays(plan, strtoll(argv[2], nullptr, 10))
                                                : count_words(plan, argv[2], strcmp(argv[1], "lines") == 0);
    MPI_Finalize();
    return status;
}
