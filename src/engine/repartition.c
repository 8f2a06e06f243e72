/* The reduce-side join. Both sides are shuffled by the hash of their keys, and each rank joins its share in
 * partitions small enough for the cache. The left rows of a hot key are dealt to all ranks instead, and its
 * right rows are copied to all. */
#include "engine/joiner.h"
#include "engine/sample.h"
#include "engine/shuffle.h"
#include "spill/partitions.h"

#define PARTITION_BYTES MIB

typedef struct {
    uint64_t hash;
    const char *key;
} HotSlot;

typedef struct {
    Run *run;
    Joiner *joiner;
    size_t keys, ranks;
    KeyList hot;
    HotSlot *hot_slots;
    size_t hot_mask, dealt;
    Batch *left;
    bool is_last; /* lap, which uses the right rows up */
    bool suspect; /* a lookup's key may stand twice */
} Repartition;

/* ---- Routing ---- */

static bool index_hot_keys(Repartition *work) {
    work->hot_mask = ((size_t)16 << bit_length(work->hot.count)) - 1;
    TRY(work->hot_slots = env_alloc(&work->run->env, (work->hot_mask + 1) * sizeof(HotSlot)));
    for (size_t i = 0; i < work->hot.count; i++) {
        uint64_t hash = record_hash(work->hot.records[i], work->keys), slot = hash >> 32;
        while (work->hot_slots[slot & work->hot_mask].key)
            slot++;
        work->hot_slots[slot & work->hot_mask] = (HotSlot){hash, work->hot.records[i]};
    }
    return true;
}

static inline size_t route_or_hot(const Repartition *work, const char *record) {
    uint64_t hash = record_hash(record, work->keys);
    const HotSlot *hot;
    for (uint64_t slot = hash >> 32; (hot = &work->hot_slots[slot & work->hot_mask])->key; slot++)
        if (hot->hash == hash && !records_compare(hot->key, record, work->keys)) return EVERY_RANK;
    return hash_part(hash, RANK_LEVEL, work->ranks);
}

static size_t route_left(void *context, const char *record) {
    Repartition *work = context;
    size_t rank = route_or_hot(work, record);
    return rank != EVERY_RANK ? rank : work->dealt++ % work->ranks;
}

/* A null key matches nothing, so its rows need no copies, and each may be a right-only row. */
static size_t route_right(void *context, const char *record) {
    size_t rank = route_or_hot(context, record);
    return rank == EVERY_RANK && record_has_null_key(record, ((Repartition *)context)->keys) ? 0 : rank;
}

/* ---- Joining one partition ---- */

static TableSize size_of(const Repartition *work, const Spool *right) {
    return (TableSize){right->pieces, work->joiner->size.long_bytes ? right->bytes : 0};
}

/* A hot key has left rows somewhere, so its right rows are not right-only, even if none came here. */
static bool mark_hot_rows(Repartition *work) {
    Join *join = work->joiner->join;
    for (size_t i = 0; i < work->hot.count; i++) {
        uint32_t id;
        Frame *frame = batch_begin(work->left, 1);
        batch_read_row(work->left->columns, work->keys, 0, work->hot.records[i]);
        for (size_t k = 0; k < work->keys; k++)
            column_set_cells(join->keys[k] = &work->left->columns[k], false);
        TRY(keytable_find(&join->table->keys, frame->arena, join->keys, 1, &id));
        join_mark_matched(join, id);
    }
    return true;
}

/* The joiner needs these rows to say where a key stands twice. */
static bool note_duplicates(Repartition *work, Spool *right) {
    Joiner *joiner = work->joiner;
    if (joiner->plan->how != MPJOIN_LOOKUP || joiner->is_unique) return true;
    work->suspect = true;
    return !work->is_last || spool_visit(right, SPOOL_KEEP, records_respool, &joiner->right->rows);
}

static bool probe_table(Repartition *work, Spool *left, Retention retention) {
    Joiner *joiner = work->joiner;
    TRY(join_begin(joiner->join) && spool_visit(left, retention, batch_push_page, work->left));
    Unpaired *unpaired = &joiner->join->unpaired;
    if (unpaired->is_watching && work->is_last)
        TRY(unpaired_add_right(unpaired, 0, joiner->table.facts->rows));
    return !join_keeps_right(joiner->plan) ||
           (mark_hot_rows(work) && join_push_right_only(joiner->join, 0, joiner->table.facts->rows));
}

/* The pages at the front of `right` that make the next table, and a bound on its size. */
static size_t measure_part(const Repartition *work, const Spool *right, TableSize *size) {
    const JoinTable *table = &work->joiner->table;
    size_t pages = 0;
    for (uint64_t bytes = 0; pages < spool_page_count(right); pages++) {
        bytes += spool_page_size(right, pages);
        TableSize bound = {bytes / (RECORD_HEADER + table->record_width + sizeof(uint64_t)),
                           bytes}; /* a position has 8 bytes */
        if (pages && jointable_bytes(table, bound) > env_share(&work->run->env)) break;
        *size = bound;
    }
    return pages;
}

/* One key has more right rows than fit, so the left rows pass each part of them. */
static bool join_in_parts(Repartition *work, Spool *right, Spool *left) {
    Join *join = work->joiner->join;
    join->in_parts = true;
    join->seen.size = 0;
    TRY(note_duplicates(work, right));
    while (spool_page_count(right)) {
        TableSize size = {};
        size_t pages = measure_part(work, right, &size);
        TRY(jointable_place(join->table, nullptr, size));
        for (Page page; pages; pages--)
            TRY(spool_take(right, &page) && jointable_add(join->table, page));
        jointable_build(join->table);
        join->last_part = !spool_page_count(right);
        TRY(probe_table(work, left, SPOOL_KEEP));
    }
    join->in_parts = false;
    return true;
}

static bool join_whole(Repartition *work, Spool *right, Spool *left) {
    JoinTable *table = &work->joiner->table;
    TRY(jointable_place(table, nullptr, size_of(work, right)) &&
        spool_visit(right, SPOOL_KEEP, jointable_add, table));
    jointable_build(table);
    TRY(!table->facts->has_duplicates || note_duplicates(work, right));
    spool_clear(right);
    return probe_table(work, left, SPOOL_CONSUME);
}

static bool open_sides(Repartition *work, uint64_t table_bytes, unsigned level, Partitions *right,
                       Partitions *left) {
    Store *store = &work->run->store;
    size_t count = min_size(table_bytes / min_size(PARTITION_BYTES, env_share(store->env) / 2 + 1) + 1,
                            partitions_limit(store));
    *right = (Partitions){.count = count, .keys = work->keys, .level = level};
    *left = *right;
    return partitions_open(right, store) && partitions_open(left, store);
}

static bool join_sides(Repartition *work, Partitions *right, Partitions *left);

static bool join_partition(Repartition *work, Partition *right, Spool *left, unsigned level) {
    JoinTable *table = &work->joiner->table;
    TableSize size = size_of(work, &right->rows);
    uint64_t bytes = jointable_bytes(table, size);
    if (bytes <= env_share(&work->run->env) || size.rows <= 1) return join_whole(work, &right->rows, left);
    if (!right->divisible) return join_in_parts(work, &right->rows, left);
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

static bool shuffle_and_join(Repartition *work) {
    Run *run = work->run;
    Joiner *joiner = work->joiner;
    Retention retention = work->is_last ? SPOOL_CONSUME : SPOOL_KEEP;
    TableSize share = {joiner->size.rows / work->ranks, joiner->size.long_bytes / work->ranks};
    Partitions right, left;
    return open_sides(work, jointable_bytes(&joiner->table, share), FIRST_JOIN_LEVEL, &right, &left) &&
           shuffle(run,
                   (Shuffle){&joiner->right->rows, retention, route_right, work, partitions_add, &right}) &&
           partitions_seal(&right) &&
           shuffle(run,
                   (Shuffle){&joiner->left->rows, SPOOL_CONSUME, route_left, work, partitions_add, &left}) &&
           join_sides(work, &right, &left);
}

bool repartition_join(Run *run, Joiner *joiners, Joiner *joiner, bool is_last) {
    Repartition work = {.run = run,
                        .joiner = joiner,
                        .keys = joiner->plan->left_keys.count,
                        .ranks = (size_t)run->comm.size,
                        .dealt = (size_t)run->comm.rank,
                        .is_last = is_last};
    Phase before = run_enter(run, PHASE_JOIN);
    TRY(work.left = batch_new(&run->evaluator, &joiner->left->values, &joiner->join->base));
    TRY(sample_hot_keys(run, &joiner->left->rows, work.keys, &work.hot));
    TRY(index_hot_keys(&work) && shuffle_and_join(&work));
    key_list_free(&run->env, &work.hot);
    env_free(&run->env, work.hot_slots);
    buffer_free(&run->env, &joiner->table.own_memory);
    batch_free(work.left);

    uint64_t suspect = work.suspect;
    TRY(comm_reduce(&run->comm, REDUCE_OR, &suspect, 1) && (!suspect || joiners_check_keys(run, joiners)));
    joiner->is_unique = true;
    if (is_last) spool_clear(&joiner->right->rows);
    run_enter(run, before);
    return true;
}
