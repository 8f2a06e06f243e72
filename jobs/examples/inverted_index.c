/* An inverted index, as a map and a reduce function: for each word, the files that hold it.
 *
 *     mpirun -np 4 inverted_index FILE...
 *
 * prints a row of word, file and count for each pair, sorted by word.
 */
#include <mpjoin/mpjoin.h>
#include <stdio.h>
#include <string.h>

static int map(void *context, const mpjoin_row *row, mpjoin_emitter *out) {
    (void)context;
    const char *at = row->fields[0].data, *end = at + row->fields[0].size;
    for (; at < end; at++) {
        const char *word = at;
        while (at < end && *at != ' ' && *at != '\t')
            at++;
        int status =
            at > word ? mpjoin_emit(out, word, (size_t)(at - word), row->path, strlen(row->path)) : 0;
        if (status || at == end) return status;
    }
    return 0;
}

static int emit_entry(mpjoin_emitter *out, mpjoin_bytes word, mpjoin_bytes file, size_t count) {
    char digits[24];
    size_t size = (size_t)snprintf(digits, sizeof digits, "%zu", count);
    return count ? mpjoin_emit_row(out, (mpjoin_bytes[]){word, file, {digits, size}}, 3) : 0;
}

/* Values come in input order, so those of one file are adjacent. */
static int reduce(void *context, mpjoin_bytes word, mpjoin_values *values, mpjoin_emitter *out) {
    (void)context;
    char path[4096];
    mpjoin_bytes file = {path, 0};
    size_t count = 0;
    for (mpjoin_bytes next; mpjoin_next_value(values, &next); count++) {
        if (next.size == file.size && memcmp(next.data, path, next.size) == 0) continue;
        int status = emit_entry(out, word, file, count);
        if (status) return status;
        if (next.size > sizeof path) return mpjoin_fail(out, "a path is longer than %zu bytes", sizeof path);
        memcpy(path, next.data, next.size);
        file.size = next.size;
        count = 0;
    }
    return emit_entry(out, word, file, count);
}

int main(int argc, char **argv) {
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);

    mpjoin_plan plan = {
        .input = {.paths = (const char *const *)argv + 1, .lines = true},
        .steps = {.map = map, .reduce = reduce, .columns = "word,file,count"},
    };
    mpjoin_outcome outcome;
    if (mpjoin_run(&plan, MPI_COMM_WORLD, &outcome) != MPJOIN_OK && rank == 0)
        (void)fprintf(stderr, "inverted_index: %s\n", outcome.message);

    MPI_Finalize();
    return (int)outcome.status;
}
