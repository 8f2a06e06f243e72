/* The two operators of a join, and the map-side join. */
#include "operators/join.h"

#include "io/relay.h"

enum { ROUND_PER_RIGHT_BYTE = 2, MOST_ROWS_FOR_PAUSES = 100, MOST_BUILDERS = 8 };

/* ---- The right side ---- */

static bool begin_build(Operator *self, Flow *flow) {
    Build *build = (Build *)self;
    build->rows =
        spooler_new(&self->context->cluster->store, &self->node->reads, self->node->join->right_keys.count);
    build->is_ordered = flow->is_ordered;
    build->with_flushes = flow->with_flushes;
    TRY(build->profiles = env_alloc(operator_env(self), self->node->reads.count * sizeof(ValueProfile)));
    TRY(build->rows);
    build->rows->packs = true;
    return demands_add_tagged(operator_env(self), flow->demands, &build->rows->rows);
}

/* The counts up to the current tag. NULL on failure. */
static uint64_t *counts_by_tag(Build *build) {
    while (build->counts.size <= build->rows->rows.tag * sizeof(uint64_t))
        if (!buffer_append(operator_env(&build->base), &build->counts, &(uint64_t){}, sizeof(uint64_t)))
            return nullptr;
    return (uint64_t *)build->counts.data;
}

static bool push_build(Consumer *self, Frame *frame) {
    Build *build = (Build *)self;
    Spooler *rows = build->rows;
    uint64_t *counts = counts_by_tag(build);
    TRY(counts && consumer_push(&rows->base, frame));
    counts[rows->rows.tag] += frame->count;
    for (size_t i = 0; i < rows->values.count; i++) {
        const Expr *value = rows->values.items[i];
        if (i < rows->keys)
            profile_add_keys(frame->evaluator->env, &build->profiles[i], value->type, rows->columns[i],
                             frame->count);
        else if (type_is_text(value->type))
            profile_add_texts(&build->profiles[i], rows->columns[i], frame->count);
        else /* the frame has it by now, so this cannot fail */
            profile_add_values(&build->profiles[i], frame_get(frame, value));
    }
    return true;
}

static bool flush_build(Operator *self, bool) {
    Build *build = (Build *)self;
    if (build->with_flushes) TRY(spool_next_tag(&build->rows->rows));
    return true;
}

static bool finish_build(Operator *self) {
    Build *build = (Build *)self;
    build->is_intact = true;
    return comm_reduce(&self->context->cluster->comm, REDUCE_MAX, (uint64_t *)build->profiles,
                       self->node->reads.count * sizeof(ValueProfile) / sizeof(uint64_t));
}

bool print_key(const Operator *self, const Expr *key, Buffer *line) {
    const Expr *column = expr_original(key);
    if (!expr_is_field(column)) return buffer_print(operator_env(self), line, "a computed key");
    const Schema *schema = &self->context->schemas[column->table];
    return buffer_print(operator_env(self), line, "%s.%s", schema->name,
                        schema->columns.items[column->column]);
}

static bool print_columns(const Operator *self, const Exprs *columns, Buffer *line) {
    for (size_t i = 0; i < columns->count; i++)
        TRY(buffer_print(operator_env(self), line, "%s", i ? ", " : "") &&
            print_key(self, columns->items[i], line));
    return true;
}

static bool explain_build(const Operator *self, bool, Buffer *line) {
    const JoinPlan *plan = self->node->join;
    Env *env = operator_env(self);
    if (plan->right_keys.count)
        TRY(buffer_print(env, line, "%s it by ",
                         plan->expects_repartition ? "repartition" : "broadcast and index") &&
            print_columns(self, &plan->right_columns, line));
    else
        TRY(buffer_print(env, line, "broadcast it"));
    if (plan->bound_count) TRY(buffer_print(env, line, ", sorted for a binary search"));
    return buffer_print(env, line, ", %s", plan->reason);
}

const OperatorClass build_class = {sizeof(Build),        .push = push_build,   .explain = explain_build,
                                   .begin = begin_build, .flush = flush_build, .finish = finish_build};

/* ---- Choosing, and broadcasting ---- */

static bool measure_right(Join *join) {
    const Spool *rows = &join->right->rows;
    uint64_t totals[] = {rows->pieces, rows->long_bytes, rows->bytes};
    TRY(comm_reduce(&join_cluster(join)->comm, REDUCE_SUM, totals, COUNT_OF(totals)));
    join->size = (TableSize){totals[0], totals[1]};
    join->bytes = totals[2];
    return true;
}

/* Replaces this rank's count for each tag by the sum of those before it, which go by tag and then by rank. */
static bool sum_earlier(Comm *comm, uint64_t *counts, size_t tags) {
    uint64_t *all = env_alloc(comm->env, (size_t)comm->size * tags * sizeof *all), before = 0;
    TRY(all && comm_all_gather(comm, counts, tags * sizeof *all, all));
    for (size_t tag = 0; tag < tags; tag++)
        for (int rank = 0; rank < comm->size; rank++) {
            if (rank == comm->rank) counts[tag] = before;
            before += all[(size_t)rank * tags + tag];
        }
    env_free(comm->env, all);
    return true;
}

typedef struct {
    JoinTable *table;
    uint64_t *next_ids; /* by tag */
    uint64_t next_byte; /* of the heap */
} Filling;

static bool add_in_place(void *context, Page page) {
    Filling *filling = context;
    jointable_seek(filling->table, (TableSize){filling->next_ids[page.tag], filling->next_byte});
    TRY(jointable_add(filling->table, page));
    filling->next_ids[page.tag] = filling->table->keys.index.count;
    filling->next_byte = filling->table->keys.index.heap_size;
    return true;
}

/* Where all ranks share the table, no rows need to be sent: each adds its own. */
static bool fill_together(Join *join, Build *build) {
    Comm *comm = &join_cluster(join)->comm;
    Spool *rows = &join->right->rows;
    Filling filling = {
        .table = &join->table, .next_ids = counts_by_tag(build), .next_byte = rows->long_bytes};
    TRY(filling.next_ids && sum_earlier(comm, filling.next_ids, rows->tag + 1) &&
        sum_earlier(comm, &filling.next_byte, 1));
    TRY(spool_visit(rows, SPOOL_KEEP, add_in_place, &filling));
    jointable_seek(&join->table, join->size);
    return comm_agree(comm);
}

/* Each builder reads all keys to find its own, so more of them would gain little. */
static bool build_together(Join *join) {
    Comm *comm = &join_cluster(join)->comm;
    JoinTable *table = &join->table;
    Builder builder = {.number = (size_t)comm->node_rank,
                       .count = min_size((size_t)comm->node_size, MOST_BUILDERS)};
    jointable_seek(table, join->size);
    if (!builder.number) jointable_prepare(table);
    TRY(comm_agree(comm));
    TableFacts facts = builder.number < builder.count ? jointable_index(table, builder) : (TableFacts){};
    TRY(comm_reduce(comm, REDUCE_OR, (uint64_t *)&facts, sizeof facts / sizeof(uint64_t)));
    jointable_complete(table, facts, !builder.number);
    return true;
}

static bool broadcast(Join *join, Build *build) {
    Comm *comm = &join_cluster(join)->comm;
    Audience fillers = join->shared.data ? TO_NODE_LEADERS : TO_ALL;
    TRY(jointable_place(&join->table, join->shared.data, join->size));
    if (comm->nodes == 1 && (join->shared.data || comm->size == 1))
        TRY(fill_together(join, build));
    else
        TRY(relay_pages(comm, &join->right->rows, fillers, jointable_add, &join->table));
    if (join->shared.data)
        TRY(build_together(join));
    else
        jointable_build(&join->table);
    TRY(comm_agree(comm));
    join->is_unique = !join->table.facts.has_duplicates;
    if (join->is_unique || join->plan->how != MPJOIN_LOOKUP) spool_clear(&join->right->rows);
    return true;
}

/* Rows that stay in order need nothing to sort them by. */
static bool place_table(Join *join, Build *build, bool is_ordered) {
    OperatorContext *context = join->base.context;
    TableContents whole = {join->plan, build->profiles, join->size.rows, .with_order = !is_ordered};
    TRY(jointable_open(&join->table, &context->evaluator, whole));
    uint64_t bytes = jointable_bytes(&join->table, join->size);
    join->strategy = choose_strategy(&context->join_budget, join->plan, join->size.rows, bytes, true);
    if (join->strategy.placement == PLACE_ON_EACH_NODE) {
        TRY(comm_share(&context->cluster->comm, bytes, &join->shared));
        if (!join->shared.data)
            join->strategy =
                choose_strategy(&context->join_budget, join->plan, join->size.rows, bytes, false);
    }
    context->join_budget.room -= join->strategy.cost;
    if (join->strategy.placement != PLACE_IN_PARTITIONS) return broadcast(join, build);
    return jointable_open(&join->table, &context->evaluator,
                          (TableContents){join->plan, build->profiles, .with_order = true});
}

/* Fetching spares the sort back into order. For that each flush must bring the rows of one wave. */
static bool may_fetch(const JoinPlan *plan, const Flow *flow) {
    const Demands *demands = flow->demands;
    if (!join_suits_fetching(plan) || !flow->is_ordered || (flow->with_waves && flow->with_flushes))
        return false;
    bool can_flush_each_wave = demands->wave_bytes && !demands->round_bytes && !demands->needs_one_round;
    return flow->with_flushes || demands->waves <= 1 || can_flush_each_wave;
}

/* The right side is shuffled anew in each round. That is a small price for not holding all left rows at once,
 * if rounds are larger than it. */
static bool hold_left_rows(Join *join, Demands *demands) {
    OperatorContext *context = join->base.context;
    Exprs values = {};
    TRY(join_left_values(&context->cluster->env, join->plan, &values));
    TRY(join->left = spooler_new(&context->cluster->store, &values, join->plan->left_keys.count));
    join->left->packs = true;
    uint64_t share = join->bytes * ROUND_PER_RIGHT_BYTE / (uint64_t)context->cluster->comm.size;
    demands->round_bytes = max_size(demands->round_bytes + share, context->least_round);
    return true;
}

static bool wait_for_shuffle(Join *join, const Build *build, Flow *flow) {
    Demands *demands = flow->demands;
    join->base.context->repartitioned_joins++;
    if (may_fetch(join->plan, flow)) TRY(fetch_open(join, build->profiles));
    *flow = (Flow){.demands = demands,
                   .is_ordered = join->fetch != nullptr,
                   .with_flushes = true,
                   .is_combined = flow->is_combined};
    if (!join->fetch) return hold_left_rows(join, demands);
    demands->round_bytes = max_size(demands->round_bytes, 1);
    return true;
}

/* Whether a broadcast table gives rows in the plan's order. A range gives a left row's partners by value. */
static bool keeps_order(const JoinPlan *plan, const Build *build, const Flow *flow, bool has_duplicates) {
    if (plan->filters_right) return build->is_ordered;
    /* Right-only rows would share their wave with the rows that other ranks get in the same flush. */
    if (join_keeps_right(plan) && (!build->is_ordered || flow->with_flushes)) return false;
    bool has_many_partners = join_multiplies(plan) && has_duplicates;
    return flow->is_ordered && (!has_many_partners || (build->is_ordered && !plan->bound_count));
}

static bool begin(Operator *self, Flow *flow) {
    Join *join = (Join *)self;
    OperatorContext *context = self->context;
    join->plan = self->node->join;
    Build *build = (Build *)context->operators[self->node->build->index];
    join->right = build->rows;
    build->is_intact = false;
    Phase before = cluster_enter(context->cluster, PHASE_LOOKUPS);
    TRY(measure_right(join) && place_table(join, build, keeps_order(join->plan, build, flow, true)));
    cluster_enter(context->cluster, before);
    context->joins++;

    bool is_broadcast = join->strategy.placement != PLACE_IN_PARTITIONS;
    join->prober = prober_new(&context->evaluator, &join->table, self->next);
    TRY(join->prober);
    if (join_should_pair(join->plan))
        TRY(unpaired_open(&join->prober->unpaired, &context->cluster->store, context->schemas, &join->table,
                          is_broadcast));
    if (is_broadcast) flow->is_ordered = keeps_order(join->plan, build, flow, !join->is_unique);
    if (join_marks_right(join->plan)) { /* which right rows go on is known only after all left rows */
        flow->demands->needs_one_round = flow->demands->saves_only_at_end = true;
        flow->with_flushes = true;
        flow->with_waves &= !join->plan->filters_right;
    }
    /* Where each left row meets all right rows, a block takes too long for a pause to wait for its end. */
    if (!join->plan->left_keys.count && !join->plan->bound_count && join->size.rows > MOST_ROWS_FOR_PAUSES)
        flow->demands->saves_only_at_end = true;
    if (!is_broadcast) return wait_for_shuffle(join, build, flow);
    flow->demands->needs_verifying |= !join->is_unique;
    return prober_begin(join->prober);
}

/* ---- Joining ---- */

static bool push(Consumer *self, Frame *frame) {
    Join *join = (Join *)self;
    if (join->fetch) return fetch_add(join->fetch, frame);
    return consumer_push(join->left ? &join->left->base : &join->prober->base, frame);
}

static bool verify(Operator *self) {
    return join_check_keys((Join *)self);
}

static bool flush(Operator *self, bool is_last) {
    Join *join = (Join *)self;
    if (join_marks_right(join->plan)) {
        /* A restored checkpoint may say so, on the ranks that have read a part of it. */
        uint64_t is_done = join->has_pushed_right;
        TRY(comm_reduce(&join_cluster(join)->comm, REDUCE_OR, &is_done, 1));
        join->has_pushed_right = true;
        if (is_done) return true;
    }
    if (join->fetch) return fetch_join(join->fetch, is_last);
    if (join->left) return repartition_join(join, is_last);
    if (join_marks_right(join->plan)) TRY(join_push_right_rows(join));
    return true;
}

static bool finish(Operator *self) {
    return join_check_spelling((Join *)self) && join_check_misses((Join *)self);
}

static void close_join(Operator *self) {
    Join *join = (Join *)self;
    prober_close(join->prober);
    if (join->fetch) fetch_close(join->fetch);
    buffer_free(operator_env(self), &join->table.own_memory);
    spool_clear(&join->right->rows);
    comm_unshare(&join->shared);
    self->context->join_budget.room += join->strategy.cost;
}

/* ---- Checkpoints. The right side is not saved, but read again. ---- */

/* Stored: never renumber. The last two have no bytes. */
enum { PART_MISSES = 0, PART_UNPAIRED_KEYS = 1, PART_HAS_PAIR = 2, PART_HAS_PUSHED_RIGHT = 3 };

static bool save(Operator *self, Saver *saver) {
    Join *join = (Join *)self;
    Unpaired *unpaired = &join->prober->unpaired;
    TRY(saver->put(saver, PART_MISSES, &join->prober->misses, sizeof(Misses)));
    if (join->has_pushed_right) TRY(saver->put(saver, PART_HAS_PUSHED_RIGHT, "", 0));
    if (unpaired->is_watching) return save_spool(saver, PART_UNPAIRED_KEYS, &unpaired->records);
    return saver->put(saver, PART_HAS_PAIR, "", 0);
}

static bool restore(Operator *self, unsigned part, Page page) {
    Join *join = (Join *)self;
    Unpaired *unpaired = &join->prober->unpaired;
    switch (part) {
    case PART_MISSES:
        if (page.size == sizeof(Misses)) misses_merge(&join->prober->misses, (const Misses *)page.data);
        return page.size == sizeof(Misses);
    case PART_UNPAIRED_KEYS: return unpaired_restore(unpaired, page);
    case PART_HAS_PAIR: unpaired_close(unpaired); return true;
    case PART_HAS_PUSHED_RIGHT: join->has_pushed_right = true; return true;
    default: return false;
    }
}

static const char *kind_of(const JoinPlan *plan) {
    static const char *const kinds[] = {[MPJOIN_LOOKUP] = "look up", [MPJOIN_INNER] = "inner join",
                                        [MPJOIN_LEFT] = "left join", [MPJOIN_RIGHT] = "right join",
                                        [MPJOIN_FULL] = "full join", [MPJOIN_SEMI] = "semi join",
                                        [MPJOIN_ANTI] = "anti join"};
    if (plan->takes_one_partner) return "mark join";
    if (plan->filters_right) return plan->how == MPJOIN_SEMI ? "right semi join" : "right anti join";
    if (plan->how == MPJOIN_INNER && !plan->left_keys.count && !plan->residual) return "cross join";
    return kinds[plan->how];
}

static const char *movement_of(const JoinPlan *plan) {
    if (!plan->left_keys.count) return "deal the rows out";
    return join_suits_fetching(plan) ? "shuffle by key (only the keys, if each needs one row and those fit)"
                                     : "shuffle by key";
}

static bool explain(const Operator *self, bool, Buffer *line) {
    const JoinPlan *plan = self->node->join;
    Env *env = operator_env(self);
    if (plan->expects_repartition) TRY(buffer_print(env, line, "%s, and ", movement_of(plan)));
    TRY(buffer_print(env, line, "%s", kind_of(plan)));
    if (self->node->label) return buffer_print(env, line, " on %s", self->node->label);
    if (plan->left_keys.count)
        TRY(buffer_print(env, line, " ") && print_columns(self, &plan->left_columns, line) &&
            buffer_print(env, line, " = ") && print_columns(self, &plan->right_columns, line));
    if (plan->residual) TRY(buffer_print(env, line, ", testing each pair"));
    return true;
}

const OperatorClass join_class = {
    sizeof(Join),        .push = push,   .explain = explain, .save = save,   .restore = restore,
    .close = close_join, .begin = begin, .verify = verify,   .flush = flush, .finish = finish};
