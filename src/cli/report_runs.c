/* Reading --stats files, and finding the scaling series among them. */
#include "cli/report_runs.h"

#include <errno.h>
#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/buffer.h"

enum { STATS_VERSION = 1 };

typedef struct {
    Env *env;
    const char *path;
} Source;

static bool refuse_field(Source source, const char *key) {
    return env_fail(source.env, "%s: \"%.100s\" is missing or is not what --stats writes", source.path, key);
}

static bool read_text(Source source, const json_t *object, const char *key, const char **text) {
    const json_t *value = json_object_get(object, key);
    *text = json_is_null(value) ? "" : json_string_value(value);
    if (!*text) return refuse_field(source, key);
    return true;
}

static bool read_amount(Source source, const json_t *value, const char *key, double *amount) {
    *amount = json_number_value(value);
    if (json_is_number(value) && *amount >= 0 && *amount <= 0x1p63) return true;
    return refuse_field(source, key);
}

static bool read_count(Source source, const json_t *object, const char *key, json_int_t least,
                       uint64_t *count) {
    const json_t *value = json_object_get(object, key);
    *count = (uint64_t)json_integer_value(value);
    if (json_is_integer(value) && json_integer_value(value) >= least) return true;
    return refuse_field(source, key);
}

static bool read_phases(Source source, json_t *phases, RunStats *run) {
    if (!json_is_object(phases)) return refuse_field(source, "phases");
    TRY(run->phases = env_alloc(source.env, (json_object_size(phases) + 1) * sizeof *run->phases));
    for (void *at = json_object_iter(phases); at; at = json_object_iter_next(phases, at)) {
        const json_t *times = json_object_iter_value(at);
        RunPhase *phase = &run->phases[run->phase_count++];
        phase->name = json_object_iter_key(at);
        TRY(read_amount(source, json_object_get(times, "min"), phase->name, &phase->min));
        TRY(read_amount(source, json_object_get(times, "mean"), phase->name, &phase->mean));
        TRY(read_amount(source, json_object_get(times, "max"), phase->name, &phase->max));
    }
    return true;
}

static bool read_shares(Source source, const json_t *per_rank, RunStats *run) {
    static const char *const keys[SHARE_COUNT] = {"busy_seconds", "rows_read", "bytes_received",
                                                  "peak_memory"};
    for (size_t share = 0; share < SHARE_COUNT; share++) {
        const json_t *values = json_object_get(per_rank, keys[share]);
        if (json_array_size(values) != run->ranks) return refuse_field(source, "per_rank");
        TRY(run->shares[share] = env_alloc(source.env, run->ranks * sizeof(double)));
        for (size_t rank = 0; rank < run->ranks; rank++)
            TRY(read_amount(source, json_array_get(values, rank), keys[share], &run->shares[share][rank]));
    }
    return true;
}

static bool read_run(Source source, const json_t *stats, RunStats *run) {
    uint64_t version;
    TRY(read_count(source, stats, "format_version", 1, &version));
    if (version != STATS_VERSION)
        return env_fail(source.env, "%s: its format is version %ju, and this mpjoin reads version %d",
                        source.path, (uintmax_t)version, STATS_VERSION);
    run->path = source.path;
    return read_text(source, stats, "job", &run->job) && read_text(source, stats, "command", &run->command) &&
           read_text(source, stats, "isa", &run->isa) &&
           read_text(source, stats, "strategy", &run->strategy) &&
           read_count(source, stats, "ranks", 1, &run->ranks) &&
           read_count(source, stats, "nodes", 1, &run->nodes) &&
           read_count(source, stats, "cores", 1, &run->cores) &&
           read_count(source, stats, "rows_read", 0, &run->rows_read) &&
           read_count(source, stats, "bytes_read", 0, &run->bytes_read) &&
           read_count(source, stats, "bytes_shuffled", 0, &run->bytes_shuffled) &&
           read_count(source, stats, "bytes_spilled", 0, &run->bytes_spilled) &&
           read_count(source, stats, "messages", 0, &run->messages) &&
           read_count(source, stats, "peak_memory", 0, &run->peak_memory) &&
           read_amount(source, json_object_get(stats, "seconds"), "seconds", &run->seconds) &&
           read_phases(source, json_object_get(stats, "phases"), run) &&
           read_shares(source, json_object_get(stats, "per_rank"), run);
}

static void release_json(void *json) {
    json_decref(json);
}

static bool load_run(Source source, RunStats *run) {
    json_error_t error;
    json_t *stats = json_load_file(source.path, 0, &error);
    if (!stats && json_error_code(&error) == json_error_cannot_open_file)
        return env_fail(source.env, "%s: %s", source.path, strerror(errno));
    if (!stats) return env_fail(source.env, "%s:%d: not JSON: %s", source.path, error.line, error.text);
    TRY(env_defer(source.env, release_json, stats) && read_run(source, stats, run));
    run->seconds = fmax(run->seconds, 1e-6); /* it is used as a divisor */
    return true;
}

static int compare_runs(const void *left, const void *right) {
    const RunStats *a = left, *b = right;
    int by_job = strcmp(a->job, b->job);
    if (by_job) return by_job;
    if (a->rows_read != b->rows_read) return a->rows_read < b->rows_read ? -1 : 1;
    if (a->ranks != b->ranks) return a->ranks < b->ranks ? -1 : 1;
    if (a->seconds != b->seconds) return a->seconds < b->seconds ? -1 : 1;
    return strcmp(a->path, b->path);
}

bool runs_load(Env *env, const char *const *paths, size_t count, RunStats **runs) {
    TRY(*runs = env_alloc(env, count * sizeof **runs));
    for (size_t i = 0; i < count; i++)
        TRY(load_run((Source){env, paths[i]}, &(*runs)[i]));
    qsort(*runs, count, sizeof **runs, compare_runs);
    return true;
}

double run_largest_share(const RunStats *run, RankMeasure share) {
    double largest = 0;
    for (size_t rank = 0; rank < run->ranks; rank++)
        largest = fmax(largest, run->shares[share][rank]);
    return largest;
}

double run_imbalance(const RunStats *run, RankMeasure share) {
    double sum = 0;
    for (size_t rank = 0; rank < run->ranks; rank++)
        sum += run->shares[share][rank];
    return sum > 0 ? run_largest_share(run, share) * (double)run->ranks / sum : 1;
}

static bool same_workload(const RunStats *a, const RunStats *b, bool weak) {
    if (strcmp(a->job, b->job) != 0 || a->rows_read == 0) return false;
    if (!weak) return a->rows_read == b->rows_read;
    return (unsigned __int128)a->rows_read * b->ranks == (unsigned __int128)b->rows_read * a->ranks;
}

/* Gathers the series that begins with runs[first], unless an earlier run began it. */
static bool gather_series(Env *env, const RunStats *runs, size_t run_count, size_t first, Series *series) {
    for (size_t i = 0; i < first; i++)
        if (same_workload(&runs[i], &runs[first], series->weak)) return true;
    Buffer members = {};
    const RunStats *last = nullptr;
    for (const RunStats *run = &runs[first]; run < runs + run_count; run++) {
        if (!same_workload(&runs[first], run, series->weak) || (last && last->ranks == run->ranks)) continue;
        last = run;
        TRY(buffer_append(env, &members, (const void *)&last, sizeof(const RunStats *)));
        series->count++;
    }
    series->runs = (const RunStats **)members.data;
    return true;
}

bool series_find(Env *env, const RunStats *runs, size_t run_count, Series **series, size_t *count) {
    TRY(*series = env_alloc(env, 2 * run_count * sizeof **series));
    *count = 0;
    for (int weak = 0; weak <= 1; weak++) {
        for (size_t first = 0; first < run_count; first++) {
            Series found = {.weak = weak};
            TRY(gather_series(env, runs, run_count, first, &found));
            if (found.count >= 2) (*series)[(*count)++] = found;
        }
    }
    return true;
}

double series_ideal(const Series *series, size_t index) {
    return (double)series->runs[index]->ranks / (double)series->runs[0]->ranks;
}

double series_speedup(const Series *series, size_t index) {
    double work = series->weak ? series_ideal(series, index) : 1;
    return work * series->runs[0]->seconds / series->runs[index]->seconds;
}

double series_efficiency(const Series *series, size_t index) {
    return series_speedup(series, index) / series_ideal(series, index);
}
