#include "exchange/order.h"

#include "exchange/sample.h"

bool order_records(Cluster *cluster, Spool *rows, size_t together, Sorter *sorter) {
    KeyList splitters;
    Phase before = cluster_enter(cluster, PHASE_SHUFFLE);
    TRY(sample_splitters(cluster, rows, together, &splitters));
    cluster_enter(cluster, before);
    TRY(shuffle_by_range(cluster, rows, &splitters, sorter));
    key_list_free(&cluster->env, &splitters);
    return true;
}
