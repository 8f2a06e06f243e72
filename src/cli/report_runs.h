/* The runs that a report is about, as their --stats files describe them. */
#pragma once

#include "base/env.h"

typedef struct {
    const char *name;
    double min, mean, max; /* seconds, over the ranks */
} RunPhase;

/* What is known of each rank. */
typedef enum { SHARE_BUSY, SHARE_ROWS, SHARE_RECEIVED, SHARE_MEMORY, SHARE_COUNT } RankMeasure;

typedef struct {
    const char *path, *job, *command, *isa, *strategy;
    uint64_t ranks, nodes, cores;
    uint64_t rows_read, bytes_read, bytes_shuffled, bytes_spilled, messages, peak_memory;
    double seconds;
    RunPhase *phases;
    size_t phase_count;
    double *shares[SHARE_COUNT]; /* by rank */
} RunStats;

/* Sorts them by job, rows, ranks and time. */
bool runs_load(Env *env, const char *const *paths, size_t count, RunStats **runs);

static inline bool run_is_oversubscribed(const RunStats *run) {
    return run->ranks > run->cores;
}

double run_largest_share(const RunStats *run, RankMeasure share);
/* The largest share over the mean; 1 if all are zero. */
double run_imbalance(const RunStats *run, RankMeasure share);

/* Runs of one job on ever more ranks, with the same rows in all (strong) or on each rank (weak). */
typedef struct {
    bool weak;
    const RunStats **runs; /* the fastest for each number of ranks; at least two */
    size_t count;
} Series;

/* The runs must be sorted as by runs_load(). */
bool series_find(Env *env, const RunStats *runs, size_t run_count, Series **series, size_t *count);

/* All are relative to the series' first run. In a weak series, speed-up is the gain in rows per second. */
double series_ideal(const Series *series, size_t index);
double series_speedup(const Series *series, size_t index);
double series_efficiency(const Series *series, size_t index);
