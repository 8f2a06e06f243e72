/* Where the partitions of a window's sorted rows begin and end, and the groups of peers within them.
 *
 * Both are runs of rows. A row's position counts the rows of all ranks. Each rank notes its runs as its
 * sorted rows pass. Its first and its last run may go on in other ranks, so the ranks then compare their
 * edges.
 */
#pragma once

#include "local/sliding.h"
#include "spill/tape.h"

typedef enum { RUN_PARTITION, RUN_PEERS, RUN_KINDS } RunKind;

typedef struct {
    int64_t begin, end;
} RowRange;

/* One rank's rows among those of all. The rest is set only if it has some. */
typedef struct {
    RowRange rows;
    RowRange first[RUN_KINDS], last[RUN_KINDS]; /* the runs of its first and of its last row */
    int64_t first_dense_rank;
} RankShare;

typedef struct {
    HeldCell first_key, last_key;
    int64_t first_size; /* 0 while the first run lasts */
    int64_t last_begin; /* among this rank's rows */
    Tape inner_sizes;   /* of the runs between the first and the last */
    RowRange current;   /* while they are read */
} RunList;

typedef struct {
    Env *env;
    size_t kinds; /* that are tracked, from the first on */
    RunList lists[RUN_KINDS];
    int64_t rows, last_dense_rank; /* as if no other rank had rows */

    RankShare own;
    int64_t position, dense_rank; /* while they are read */
} Runs;

/* The runs of some rows that follow one another. */
typedef struct {
    int64_t first; /* the position of the first */
    size_t count;
    RowRange runs[RUN_KINDS][BATCH_ROWS];
    int64_t dense_ranks[BATCH_ROWS];
} RowPlaces;

void runs_open(Runs *runs, Store *store, bool tracks_peers);
void runs_free(Runs *runs);

/* Takes the next rows' keys: by kind, cells that are equal within a run. */
bool runs_add(Runs *runs, const Cell *const keys[RUN_KINDS], size_t count);

/* Appends what the other ranks must know of this one. */
bool runs_describe_edges(const Runs *runs, Buffer *bytes);
/* Fills in each rank's share from the edges of all, and prepares for reading. */
bool runs_join_edges(Runs *runs, const Buffer *bytes, RankShare *shares, size_t ranks, size_t own_rank);

bool runs_read(Runs *runs, size_t count, RowPlaces *places);
