/* Ranks that help rank 0 to look at many files while it opens a table.
 *
 * Rank 0 runs ordinary local code, and the others wait in team_serve(). For each long list, it sends them a
 * slice each, and takes their findings in the list's order. A file on which a helper fails is examined again
 * by rank 0, so the first error is the same on any number of ranks. Only ranks on its node help: another node
 * may have its own copies of the files, or none.
 */
#pragma once

#include "io/table.h"

typedef struct {
    uint64_t amount;
    Buffer bytes; /* they take no room if they are those of the file before */
} Finding;

/* One kind of look at a file. It must give the same on any rank. */
typedef struct {
    /* Optional: makes the state, which is otherwise the `setting`. On a helper, the table has only what was
     * set before table_open(). */
    void *(*open)(Env *env, const Table *table, const Buffer *setting);
    /* Fills in the finding, which is empty, and may change the file's numbers and flags. */
    bool (*examine)(Env *env, void *state, TableFile *file, Finding *finding);
    void (*close)(Env *env, void *state); /* optional */
} FileTask;

typedef struct Team {
    Comm *comm;
    const FileTask *const *tasks; /* a task travels as its index here */
    size_t size;                  /* the ranks below this one take part */
} Team;

/* A task, and what rank 0 does with each finding. */
typedef struct {
    const FileTask *task;
    Buffer setting;
    bool (*merge)(void *context, TableFile *file, const Finding *finding); /* optional */
    void *context;
} TaskRequest;

/* For all ranks but 0. Returns when that one calls team_dismiss(). */
bool team_serve(const Team *team, const Table *table);
bool team_dismiss(const Team *team);

/* For rank 0. It works alone if the table has no team; otherwise a failure must end the run. */
bool team_examine(Env *env, const Table *table, const TaskRequest *request, TableFile *files, size_t count);
