/* A repartitioned join in which the left rows stay where they are, and so keep their order.
 *
 * The right side is shuffled once, and each rank holds its part in a table. In each round a rank asks the
 * owners for the rows of its distinct left keys, builds a small table of the answers, and probes that as it
 * would a broadcast one. A hot key is asked for once a round, so it needs no care.
 *
 * That bounds the small table only if a key needs one right row. Other joins shuffle both sides.
 */
#include "exchange/shuffle.h"
#include "local/kept_rows.h"
#include "operators/join.h"
#include "spill/partitions.h"
#include "spill/tape.h"

enum { MOST_KEYS = 1 << 17 };      /* of a turn, so that its tables stay near the cache */
enum { INDEX_BYTES_PER_KEY = 64 }; /* in both of those, at most */

struct Fetch {
    Join *join;
    Cluster *cluster;
    JoinTable owned;
    uint64_t most_long_bytes; /* in a right row */
    size_t most_keys;

    /* A round has as many turns as the room for keys demands. These two spools are tagged by turn. */
    KeptRows left;
    Spool waiting; /* of requests: keys, and the rank that asks */
    KeyTable wanted;

    Spool requests, answers; /* the latter have the table's values, and that rank */
    Mailboxes boxes;
    Batch *left_rows, *key_rows, *right_rows;
    Column **keys;
    const Cell **fields;
    Cell askers[BATCH_ROWS];
    uint32_t ids[BATCH_ROWS];
};

static size_t key_count(const Fetch *fetch) {
    return fetch->join->plan->left_keys.count;
}

/* A row whose first key is NULL matches nothing, so it may stay. */
static size_t route_to_owner(void *context, const char *record) {
    const Fetch *fetch = context;
    const Comm *comm = &fetch->cluster->comm;
    if (fields_skip(record, 1) == record + 1) return (size_t)comm->rank;
    return hash_part(record_hash(record, key_count(fetch)), RANK_LEVEL, (size_t)comm->size);
}

static size_t route_to_asker(void *context, const char *record) {
    const Fetch *fetch = context;
    Cell asker;
    field_read(fields_skip(record, fetch->owned.values.count), &asker);
    return (size_t)count_of(asker);
}

/* ---- The owners' tables ---- */

typedef struct {
    Spool rows;
    uint64_t longest;
} Arrivals;

static bool receive_own_rows(void *context, Page page) {
    Arrivals *arrivals = context;
    FOR_RECORDS (record, page)
        arrivals->longest = max_size(arrivals->longest, record_size(record));
    return records_respool(&arrivals->rows, page);
}

/* Half of the room is for the owned table, and half for the tables of a turn. */
static bool build_owned_table(Fetch *fetch, uint64_t *bytes, bool *fits) {
    Join *join = fetch->join;
    Arrivals own = {.rows.store = &fetch->cluster->store};
    TRY(shuffle(fetch->cluster,
                (Shuffle){&join->right->rows, SPOOL_KEEP, route_to_owner, fetch, receive_own_rows, &own}));
    TableSize size = {.rows = own.rows.pieces, .long_bytes = join->size.long_bytes ? own.rows.bytes : 0};
    uint64_t most[] = {jointable_bytes(&fetch->owned, size), join->size.long_bytes ? own.longest : 0};
    TRY(comm_reduce(&fetch->cluster->comm, REDUCE_MAX, most, COUNT_OF(most)));
    *bytes = most[0];
    fetch->most_long_bytes = most[1];
    uint64_t room = join_table_room(join) / 2;
    size_t cells = key_count(fetch) + fetch->owned.values.count;
    fetch->most_keys =
        min_size(room / (cells * sizeof(Cell) + fetch->most_long_bytes + INDEX_BYTES_PER_KEY), MOST_KEYS);
    *fits = *bytes <= room && fetch->most_keys >= BATCH_ROWS;
    if (*fits) {
        TRY(jointable_place(&fetch->owned, nullptr, size) &&
            spool_visit(&own.rows, SPOOL_CONSUME, jointable_add, &fetch->owned));
        jointable_build(&fetch->owned);
    }
    spool_clear(&own.rows);
    return true;
}

static bool needs_all_partners(const JoinPlan *plan) {
    return join_multiplies(plan) || plan->residual || plan->how == MPJOIN_LOOKUP;
}

static bool open_rounds(Fetch *fetch, const ValueProfile *profiles) {
    Join *join = fetch->join;
    Env *env = &fetch->cluster->env;
    Evaluator *evaluator = &join->base.context->evaluator;
    Exprs left = {};
    TRY(join_left_values(env, join->plan, &left));
    left.count -= join->plan->carried_for_order;
    TRY(kept_rows_open(&fetch->left, &fetch->cluster->store, &left));
    fetch->left_rows = batch_new(evaluator, &left, &join->prober->base);
    fetch->key_rows = batch_new(evaluator, &join->plan->left_keys, nullptr);
    fetch->right_rows = batch_new(evaluator, &fetch->owned.values, nullptr);
    fetch->keys = env_alloc(env, key_count(fetch) * sizeof(Column *));
    fetch->fields = env_alloc(env, (fetch->owned.values.count + 1) * sizeof(Cell *));
    TRY(fetch->left_rows && fetch->key_rows && fetch->right_rows && fetch->keys && fetch->fields);
    TableContents answers = {
        .plan = join->plan, .profiles = profiles, .expected_rows = fetch->most_keys / 16};
    return keytable_open(&fetch->wanted, env, &join->plan->left_keys, 0) &&
           jointable_open(&join->table, evaluator, answers);
}

bool fetch_open(Join *join, const ValueProfile *profiles) {
    OperatorContext *context = join->base.context;
    Cluster *cluster = context->cluster;
    size_t ranks = (size_t)cluster->comm.size;
    TableSize share = {.rows = join->size.rows / ranks, .long_bytes = join->size.long_bytes / ranks};
    Fetch *fetch = env_alloc(&cluster->env, sizeof *fetch);
    TRY(fetch);
    fetch->join = join;
    fetch->cluster = cluster;
    fetch->waiting = fetch->requests = fetch->answers = (Spool){.store = &cluster->store};
    TRY(jointable_open(
        &fetch->owned, &context->evaluator,
        (TableContents){.plan = join->plan, .profiles = profiles, .expected_rows = share.rows}));
    uint64_t bytes = jointable_bytes(&fetch->owned, share);
    bool fits = bytes <= join_table_room(join) / 2;
    if (fits) TRY(build_owned_table(fetch, &bytes, &fits));
    uint64_t is_unfit = !fits || (fetch->owned.facts.has_duplicates && needs_all_partners(join->plan));
    TRY(comm_reduce(&cluster->comm, REDUCE_OR, &is_unfit, 1));
    if (is_unfit) {
        buffer_free(&cluster->env, &fetch->owned.own_memory);
        return true;
    }
    join->fetch = fetch;
    join->is_unique = true;
    join->strategy.cost = min_size(bytes, context->join_budget.room);
    context->join_budget.room -= join->strategy.cost;
    spool_clear(&join->right->rows);
    return open_rounds(fetch, profiles);
}

void fetch_close(Fetch *fetch) {
    buffer_free(&fetch->cluster->env, &fetch->owned.own_memory);
    keytable_shrink(&fetch->wanted);
    mailboxes_free(fetch->cluster, &fetch->boxes);
    batch_free(fetch->left_rows);
    batch_free(fetch->key_rows);
    batch_free(fetch->right_rows);
}

/* ---- Asking ---- */

/* Appends the batch's rows, each with its asker. */
static bool append_rows(Fetch *fetch, Batch *batch, Spool *spool) {
    Env *env = &fetch->cluster->env;
    size_t count = batch->frame.count, width = batch->values.count;
    for (size_t i = 0; i < width; i++) {
        Column *column = &batch->columns[i];
        fetch->fields[i] = i < key_count(fetch) ? column_keys(env, &batch->arena, column, count)
                                                : column_packed(env, &batch->arena, column, count);
        TRY(fetch->fields[i]);
    }
    fetch->fields[width] = fetch->askers;
    return records_append(spool, fetch->fields, width + 1, count);
}

static bool end_turn(Fetch *fetch) {
    Batch *keys = fetch->key_rows;
    for (size_t i = 0; i < BATCH_ROWS; i++)
        fetch->askers[i] = count_cell((uint64_t)fetch->cluster->comm.rank);
    for (size_t first = 0, count; first < fetch->wanted.index.count; first += count) {
        count = min_size(fetch->wanted.index.count - first, batch_capacity(keys));
        batch_begin(keys, count);
        keytable_read(&fetch->wanted, first, count, keys->columns);
        TRY(append_rows(fetch, keys, &fetch->waiting));
    }
    keytable_clear(&fetch->wanted);
    fetch->wanted.reviewed = KEYTABLE_MAX_ENTRIES; /* a new shortcut in each turn would not pay */
    return spool_next_tag(&fetch->waiting) && spool_next_tag(&fetch->left.spooler->rows);
}

bool fetch_add(Fetch *fetch, Frame *frame) {
    const KeyIndex *wanted = &fetch->wanted.index;
    if (wanted->count + wanted->heap_size / sizeof(Cell) + frame->count > fetch->most_keys)
        TRY(end_turn(fetch));
    return frame_get_all(frame, &fetch->join->plan->left_keys, fetch->keys) &&
           keytable_insert(&fetch->wanted, frame->arena, fetch->keys, frame->count, fetch->ids) &&
           kept_rows_add(&fetch->left, frame);
}

/* ---- Answering ---- */

static bool answer_records(void *context, const Records *requests) {
    Fetch *fetch = context;
    Batch *rows = fetch->right_rows;
    Frame *keys = batch_read_records(fetch->key_rows, requests->items, requests->count, 0, key_count(fetch));
    TRY(frame_get_all(keys, &fetch->key_rows->values, fetch->keys) &&
        jointable_find(&fetch->owned, keys->arena, fetch->keys, keys->count, fetch->ids));
    size_t found = 0;
    for (size_t i = 0; i < requests->count; i++) {
        field_read(fields_skip(requests->items[i], key_count(fetch)), &fetch->askers[found]);
        fetch->ids[found] = fetch->ids[i];
        found += fetch->ids[i] != NO_ROW;
    }
    if (!found) return true;
    batch_begin(rows, found);
    for (size_t slot = 0; slot < rows->values.count; slot++)
        TRY(jointable_load(&fetch->owned, &rows->arena, slot, fetch->ids, found, &rows->columns[slot]));
    return append_rows(fetch, rows, &fetch->answers);
}

static bool answer_page(void *fetch, Page page) {
    return records_visit_page(page, batch_capacity(((Fetch *)fetch)->right_rows), answer_records, fetch);
}

/* ---- A round ---- */

static bool consume_tag(Spool *spool, uint64_t tag, PageFn *visit, void *context) {
    for (Page page; spool_page_count(spool) && spool_page_tag(spool, 0) == tag;)
        TRY(spool_take(spool, &page) && visit(context, page));
    spool_release_page(spool);
    return true;
}

static bool push_left_page(void *batch, Page page) {
    return kept_rows_push_page(batch, page);
}

static bool take_turn(Fetch *fetch, uint64_t turn) {
    Join *join = fetch->join;
    Shuffle asking = {&fetch->requests, SPOOL_CONSUME, route_to_owner, fetch, answer_page, fetch};
    Shuffle answering = {&fetch->answers, SPOOL_CONSUME, route_to_asker, fetch, jointable_add, &join->table};
    TRY(consume_tag(&fetch->waiting, turn, records_respool, &fetch->requests));
    uint64_t keys = fetch->requests.pieces;
    TRY(jointable_place(&join->table, nullptr,
                        (TableSize){.rows = keys, .long_bytes = keys * fetch->most_long_bytes}));
    TRY(shuffle_through(fetch->cluster, &fetch->boxes, asking) &&
        shuffle_through(fetch->cluster, &fetch->boxes, answering));
    jointable_build(&join->table);
    TRY(prober_begin(join->prober));
    return consume_tag(&fetch->left.spooler->rows, turn, push_left_page, fetch->left_rows);
}

/* The check of spellings wants all right keys, and not only those that were asked for. */
static bool show_unpaired_keys(Fetch *fetch) {
    Unpaired *unpaired = &fetch->join->prober->unpaired;
    unpaired->table = &fetch->owned;
    return unpaired_add_right(unpaired, 0, fetch->owned.facts.rows);
}

bool fetch_join(Fetch *fetch, bool is_last) {
    Phase before = cluster_enter(fetch->cluster, PHASE_JOIN);
    TRY(end_turn(fetch));
    uint64_t turns = fetch->waiting.tag;
    TRY(comm_reduce(&fetch->cluster->comm, REDUCE_MAX, &turns, 1));
    for (uint64_t turn = 0; turn < turns; turn++)
        TRY(take_turn(fetch, turn));
    fetch->waiting.tag = fetch->left.spooler->rows.tag = 0;
    if (is_last && fetch->join->prober->unpaired.is_watching) TRY(show_unpaired_keys(fetch));
    cluster_enter(fetch->cluster, before);
    return true;
}
