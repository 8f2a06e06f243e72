/* The reduce-side join. Both sides are shuffled by the hash of their keys, and each rank joins its share in
 * partitions small enough for the cache. The left rows of a hot key are dealt to all ranks instead, and its
 * right rows are copied to all. In a join without keys, all rows are hot. */
#include "exchange/sample.h"
#include "exchange/shuffle.h"
#include "io/relay.h"
#include "operators/join.h"
#include "spill/partitions.h"

#define PARTITION_BYTES MIB

typedef struct {
    uint64_t hash;
    const char *key;
} HotSlot;

typedef struct {
    Cluster *cluster;
    Join *join;
    size_t keys, ranks;
    KeyList hot;
    HotSlot *hot_slots;
    size_t hot_mask, dealt;
    Batch *left;
    bool is_last;   /* this is the last round, so the right rows need not be kept */
    bool is_copied; /* all ranks are joining with the same right rows */
    bool suspect;   /* a lookup's key may stand twice */
} Repartition;

/* ---- Routing ---- */

static bool index_hot_keys(Repartition *work) {
    work->hot_mask = ((size_t)16 << bit_length(work->hot.count)) - 1;
    TRY(work->hot_slots = env_alloc(&work->cluster->env, (work->hot_mask + 1) * sizeof(HotSlot)));
    for (size_t i = 0; i < work->hot.count; i++) {
        uint64_t hash = record_hash(work->hot.records[i], work->keys), slot = hash >> 32;
        while (work->hot_slots[slot & work->hot_mask].key)
            slot++;
        work->hot_slots[slot & work->hot_mask] = (HotSlot){hash, work->hot.records[i]};
    }
    return true;
}

static inline bool is_hot(const Repartition *work, const char *record, uint64_t hash) {
    const HotSlot *hot;
    for (uint64_t slot = hash >> 32; (hot = &work->hot_slots[slot & work->hot_mask])->key; slot++)
        if (hot->hash == hash && !records_compare(hot->key, record, work->keys)) return true;
    return !work->keys;
}

/* A row whose first key is NULL matches nothing, so it too may go to any rank. */
static size_t route(void *context, const char *record) {
    Repartition *work = context;
    uint64_t hash = record_hash(record, work->keys);
    if (is_hot(work, record, hash) || fields_skip(record, 1) == record + 1)
        return work->dealt++ % work->ranks;
    return hash_part(hash, RANK_LEVEL, work->ranks);
}

/* What a rank has received of one side. */
typedef struct {
    const Repartition *work;
    bool is_right;
    Partitions cold;
    Spool hot;
} Arrivals;

/* A right row with a null key matches nothing, so no other rank needs it. */
static bool receive(void *context, Page page) {
    Arrivals *side = context;
    const Repartition *work = side->work;
    if (work->keys && !work->hot.count) return partitions_add(&side->cold, page);
    FOR_RECORDS (record, page) {
        uint64_t hash = record_hash(record, work->keys);
        if (is_hot(work, record, hash) &&
            !(side->is_right && jointable_has_null_key(&work->join->table, record)))
            TRY(record_spool(&side->hot, record));
        else
            TRY(partitions_add_hashed(&side->cold, record, hash));
    }
    return true;
}

/* ---- Joining one partition ---- */

static TableSize size_of(const Repartition *work, const Spool *right) {
    return (TableSize){right->pieces, work->join->size.long_bytes ? right->bytes : 0};
}

/* The check needs these rows to say where a key stands twice. */
static bool note_duplicates(Repartition *work, Spool *right) {
    Join *join = work->join;
    if (join->plan->how != MPJOIN_LOOKUP || join->is_unique) return true;
    work->suspect = true;
    if (work->is_last) TRY(spool_visit(right, SPOOL_KEEP, records_respool, &join->right->rows));
    return true;
}

static bool probe_table(Repartition *work, Spool *left, Retention retention) {
    Join *join = work->join;
    TRY(prober_begin(join->prober) && spool_visit(left, retention, batch_push_page, work->left));
    Unpaired *unpaired = &join->prober->unpaired;
    if (unpaired->is_watching && work->is_last) TRY(unpaired_add_right(unpaired, 0, join->table.facts.rows));
    if (!join_marks_right(join->plan)) return true;
    if (work->is_copied) return join_push_right_rows(join);
    return prober_push_right_rows(join->prober, 0, join->table.facts.rows);
}

/* Counts the pages at the front of `right` that make the next table, and bounds its size. */
static bool measure_part(const Repartition *work, Spool *right, size_t *pages, TableSize *size) {
    TableSize larger = {};
    for (*pages = 0; *pages < spool_page_count(right); ++*pages) {
        Page page;
        TRY(spool_peek(right, *pages, &page));
        FOR_RECORDS (record, page)
            larger.rows++;
        if (work->join->size.long_bytes) larger.long_bytes += page.size;
        if (*pages && jointable_bytes(&work->join->table, larger) > join_table_room(work->join)) break;
        *size = larger;
    }
    return true;
}

/* One key has more right rows than fit, so the left rows pass each part of them. */
static bool join_in_parts(Repartition *work, Spool *right, Spool *left) {
    Prober *prober = work->join->prober;
    prober->in_parts = true;
    prober->seen.size = 0;
    TRY(note_duplicates(work, right));
    while (spool_page_count(right)) {
        TableSize size = {};
        size_t pages;
        TRY(measure_part(work, right, &pages, &size) && jointable_place(prober->table, nullptr, size));
        for (Page page; pages; pages--)
            TRY(spool_take(right, &page) && jointable_add(prober->table, page));
        jointable_build(prober->table);
        prober->last_part = !spool_page_count(right);
        TRY(probe_table(work, left, SPOOL_KEEP));
    }
    prober->in_parts = false;
    return true;
}

static bool join_whole(Repartition *work, Spool *right, Spool *left) {
    JoinTable *table = &work->join->table;
    TRY(jointable_place(table, nullptr, size_of(work, right)) &&
        spool_visit(right, SPOOL_KEEP, jointable_add, table));
    jointable_build(table);
    if (table->facts.has_duplicates) TRY(note_duplicates(work, right));
    spool_clear(right);
    return probe_table(work, left, SPOOL_CONSUME);
}

static bool fits(const Repartition *work, const Spool *right) {
    return right->pieces <= 1 ||
           jointable_bytes(&work->join->table, size_of(work, right)) <= join_table_room(work->join);
}

static bool open_sides(Repartition *work, uint64_t table_bytes, unsigned level, Partitions *right,
                       Partitions *left) {
    Store *store = &work->cluster->store;
    size_t count = min_size(table_bytes / min_size(PARTITION_BYTES, join_table_room(work->join) / 2 + 1) + 1,
                            partitions_limit(store));
    *right = (Partitions){.count = count, .keys = work->keys, .level = level};
    *left = *right;
    return partitions_open(right, store) && partitions_open(left, store);
}

static bool join_sides(Repartition *work, Partitions *right, Partitions *left);

static bool join_partition(Repartition *work, Partition *right, Spool *left, unsigned level) {
    if (fits(work, &right->rows)) return join_whole(work, &right->rows, left);
    if (!right->divisible) return join_in_parts(work, &right->rows, left);
    uint64_t bytes = jointable_bytes(&work->join->table, size_of(work, &right->rows));
    Partitions right_parts, left_parts;
    return open_sides(work, bytes, level + 1, &right_parts, &left_parts) &&
           spool_visit(&right->rows, SPOOL_CONSUME, partitions_add, &right_parts) &&
           partitions_seal(&right_parts) && spool_visit(left, SPOOL_CONSUME, partitions_add, &left_parts) &&
           join_sides(work, &right_parts, &left_parts);
}

static bool join_sides(Repartition *work, Partitions *right, Partitions *left) {
    TRY(partitions_seal(left));
    for (size_t i = 0; i < right->count; i++)
        TRY(join_partition(work, &right->parts[i], &left->parts[i].rows, right->level));
    partitions_free(right);
    partitions_free(left);
    return true;
}

/* ---- The whole ---- */

/* All ranks get the same pages, so they cut the same tables, and can combine what has matched in each. */
static bool join_hot_rows(Repartition *work, Spool *right, Spool *left) {
    Comm *comm = &work->cluster->comm;
    Spool copy = {.store = right->store};
    TRY(spool_close_page(right) && relay_pages(comm, right, TO_ALL, records_respool, &copy) &&
        spool_close_page(&copy));
    comm->bytes_shuffled += right->bytes * (work->ranks - 1);
    spool_clear(right);
    work->is_copied = true;
    TRY(fits(work, &copy) ? join_whole(work, &copy, left) : join_in_parts(work, &copy, left));
    spool_clear(&copy);
    spool_clear(left);
    return true;
}

static bool shuffle_and_join(Repartition *work) {
    Cluster *cluster = work->cluster;
    Join *join = work->join;
    Retention retention = work->is_last ? SPOOL_CONSUME : SPOOL_KEEP;
    TableSize share = {join->size.rows / work->ranks, join->size.long_bytes / work->ranks};
    Arrivals right = {work, .is_right = true, .hot.store = &cluster->store};
    Arrivals left = {work, .hot.store = &cluster->store};
    TRY(open_sides(work, jointable_bytes(&join->table, share), FIRST_JOIN_LEVEL, &right.cold, &left.cold));
    TRY(shuffle(cluster, (Shuffle){&join->right->rows, retention, route, work, receive, &right}));
    TRY(partitions_seal(&right.cold));
    TRY(shuffle(cluster, (Shuffle){&join->left->rows, SPOOL_CONSUME, route, work, receive, &left}));
    TRY(join_sides(work, &right.cold, &left.cold));
    if (work->hot.count || !work->keys) TRY(join_hot_rows(work, &right.hot, &left.hot));
    return true;
}

bool repartition_join(Join *join, bool is_last) {
    Cluster *cluster = join_cluster(join);
    Repartition work = {.cluster = cluster,
                        .join = join,
                        .keys = join->plan->left_keys.count,
                        .ranks = (size_t)cluster->comm.size,
                        .dealt = (size_t)cluster->comm.rank,
                        .is_last = is_last};
    Phase before = cluster_enter(cluster, PHASE_JOIN);
    TRY(work.left = batch_new(&join->base.context->evaluator, &join->left->values, &join->prober->base));
    if (work.keys) TRY(sample_hot_keys(cluster, &join->left->rows, work.keys, 0, &work.hot));
    TRY(index_hot_keys(&work) && shuffle_and_join(&work));
    key_list_free(&cluster->env, &work.hot);
    env_free(&cluster->env, work.hot_slots);
    buffer_free(&cluster->env, &join->table.own_memory);
    batch_free(work.left);

    uint64_t suspect = work.suspect;
    TRY(comm_reduce(&cluster->comm, REDUCE_OR, &suspect, 1));
    if (suspect) TRY(join_check_keys(join));
    join->is_unique = true;
    if (is_last) spool_clear(&join->right->rows);
    cluster_enter(cluster, before);
    return true;
}
