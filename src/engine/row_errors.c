#include "engine/row_errors.h"

static bool find_first(Run *run, RowError *first) {
    Comm *comm = &run->cluster.comm;
    *first = *run->context.evaluator.error;
    uint64_t has_any = *first->message != '\0';
    TRY(comm_reduce(comm, REDUCE_OR, &has_any, 1));
    if (!has_any) return true;
    RowError *all = env_alloc(comm->env, (size_t)comm->size * sizeof *all);
    TRY(all && comm_all_gather(comm, run->context.evaluator.error, sizeof *all, all));
    *first = all[0];
    for (int rank = 1; rank < comm->size; rank++)
        if (row_error_precedes(&all[rank], first)) *first = all[rank];
    env_free(comm->env, all);
    return true;
}

static bool report(Run *run, const RowError *error) {
    Env *env = &run->cluster.env;
    if (cell_is_empty(error->position)) return env_fail(env, "%s", error->message);
    const char *place =
        progress_place(&run->context.progress[error->table], env, ordinal_of(error->position));
    return place && env_fail(env, "%s: %s", place, error->message);
}

bool row_errors_check(Run *run, bool is_final, bool *has_failed) {
    RowError first;
    TRY(find_first(run, &first));
    *has_failed = *first.message;
    if (*has_failed && (is_final || row_error_is_in_source(&first))) return report(run, &first);
    return true;
}

/* Only the faulty rank knows where the fault is. */
bool row_errors_raise_before_fault(Run *run, const Scan *scan) {
    RowError first;
    TRY(find_first(run, &first));
    const Fault *fault = &scan->intake->fault;
    if (run->cluster.comm.rank != scan->faulty_rank || !row_error_is_in_source(&first)) return true;
    if (!fault->has_position || ordinal_of(first.position) >= fault->position) return true;
    return report(run, &first);
}
