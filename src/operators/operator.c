/* What operators share: counts of rows, saving a spool, and the waves that they demand of a source. */
#include "operators/operator.h"

#include "base/list.h"

void row_counts_add(RowCounts *total, const RowCounts *more) {
    total->read += more->read;
    total->filtered += more->filtered;
    total->rejected += more->rejected;
    total->unranked += more->unranked;
    total->values_missing += more->values_missing;
    total->headers += more->headers;
    total->dropped += more->dropped;
    total->unmatched += more->unmatched;
}

typedef struct {
    Saver *saver;
    unsigned part;
} SpoolSaver;

static bool save_page(void *context, Page page) {
    const SpoolSaver *to = context;
    return to->saver->put(to->saver, to->part, page.data, page.size);
}

bool save_spool(Saver *saver, unsigned part, Spool *spool) {
    return spool_visit(spool, SPOOL_KEEP, save_page, &(SpoolSaver){saver, part});
}

bool demands_next_tag(const Demands *demands) {
    for (size_t i = 0; i < demands->tagged_count; i++)
        TRY(spool_next_tag(demands->tagged[i]));
    return true;
}

bool demands_add_tagged(Env *env, Demands *demands, Spool *spool) {
    return LIST_APPEND(env, demands->tagged, demands->tagged_count, spool);
}

bool end_wave(Cluster *cluster, Output *output) {
    uint64_t size, *sizes = env_alloc(&cluster->env, (size_t)cluster->comm.size * sizeof *sizes);
    Phase before = cluster_enter(cluster, PHASE_WRITE);
    TRY(sizes && output_seal(output, &size) && comm_all_gather(&cluster->comm, &size, sizeof size, sizes) &&
        output_place(output, sizes));
    env_free(&cluster->env, sizes);
    cluster_enter(cluster, before);
    return true;
}

bool demands_end_wave(Cluster *cluster, const Demands *demands) {
    TRY(demands_next_tag(demands));
    if (demands->output) TRY(end_wave(cluster, demands->output));
    return true;
}

uint64_t demands_round_waves(const Demands *demands) {
    if (demands->needs_one_round || !demands->wave_bytes) return 0;
    return (demands->round_bytes + demands->wave_bytes - 1) / demands->wave_bytes;
}

uint64_t demands_count_flushes(const Demands *demands) {
    uint64_t round = demands_round_waves(demands);
    return 1 + (demands->waves && round ? (demands->waves - 1) / round : 0);
}

/* Only a query's nodes have estimates. */
double operator_expected_rows(const Operator *self) {
    const Node *input = self->node->input;
    double rows = input->kind == NODE_SCAN ? (double)self->context->schemas[input->scan.table].estimated_rows
                                           : input->estimated_rows;
    return rows / self->context->cluster->comm.size;
}
