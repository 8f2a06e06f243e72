#include "local/group.h"

#include "local/key_cache.h"
#include "local/packed_totals.h"
#include "spill/partitions.h"

#define LARGE_TABLE (16 * MIB)

enum { CACHED_ENTRIES = 1 << 18, PASSED_PER_ENTRY = 16 };

struct Group {
    Consumer base;
    Consumer absorber; /* takes states, where `base` takes rows */
    Consumer evictor;  /* moves what it is pushed to the overflow */
    const Grouping *grouping;
    Store *store;
    KeyTable table;
    KeyCache *cache;
    PackedTotals *packed; /* NULL if they do not suit the grouping */
    States *states;
    const AggregateFunction **combiners;
    Batch *contents; /* entries on their way out, or records on their way back in */
    Partitions overflow;
    bool must_fit; /* more partitions would not make the table smaller */
    Bypass bypass;
    uint64_t rows;         /* that have gone into the table */
    size_t trial_size;     /* the fewest entries at which the bypass is considered */
    uint64_t rows_to_pass; /* before the table is used again */
    size_t state_size;     /* of all aggregates */
    bool has_given_memory; /* once is enough: the store keeps the pages */
    Column **keys;
    const Cell **cells;
    uint32_t ids[BATCH_ROWS];
};

#define GROUP_OF(pointer, member) ((Group *)((char *)(pointer) - offsetof(Group, member)))

/* Completes the frame of `contents`, which has its keys. */
static bool push_states(Group *group, size_t first, Consumer *next) {
    Frame *frame = &group->contents->frame;
    Column *states = group->contents->columns + group->grouping->keys.count;
    for (size_t i = 0; i < group->grouping->count; i++)
        TRY(group->states[i].function->read(&group->states[i], frame->arena, first, frame->count,
                                            &states[i]));
    return consumer_push(next, frame) && env_proceed(group->table.env);
}

static bool push_entries(Group *group, size_t first, size_t count, Consumer *next) {
    batch_begin(group->contents, count);
    keytable_read(&group->table, first, count, group->contents->columns);
    return push_states(group, first, next);
}

/* The last entries go first. If `memory` holds them, the store gets it piece by piece as they leave. */
static bool push_all(Group *group, Buffer *memory, Consumer *next) {
    for (size_t left = group->table.index.count, count; left; left -= count) {
        count = min_size(left, batch_capacity(group->contents));
        TRY(push_entries(group, left - count, count, next));
        if (!memory) continue;
        size_t used =
            (size_t)((char *)index_entry(&group->table.index, (uint32_t)(left - count)) - memory->data);
        if (used < memory->size)
            memory->size = used + store_adopt(group->store, memory->data + used, memory->size - used);
    }
    return true;
}

static void forget_states(Group *group) {
    for (size_t i = 0; i < group->grouping->count; i++)
        states_clear(&group->states[i]);
}

static void forget_table(Group *group) {
    keytable_clear(&group->table);
    key_cache_forget(group->cache);
    forget_states(group);
    group->rows = 0;
}

static bool empty_table(Group *group, Consumer *next) {
    TRY(push_all(group, nullptr, next));
    forget_table(group);
    return true;
}

/* The rows are bound for a spool, which gets the table's own memory. Fresh pages would cost more than the
 * move. */
static bool drain_in_place(Group *group, Consumer *next) {
    Buffer index = keytable_take_index(&group->table), entries = keytable_take_entries(&group->table);
    store_adopt(group->store, index.data, index.size);
    entries.size -= entries.size % SLACK;
    TRY(push_all(group, &entries, next));
    store_trim(group->store);
    forget_table(group);
    return true;
}

static bool evict(Consumer *self, Frame *frame) {
    Group *group = GROUP_OF(self, evictor);
    const Exprs *values = &group->contents->values;
    if (!group->overflow.parts) TRY(partitions_open(&group->overflow, group->store));
    return frame_get_fields(frame, values, group->grouping->keys.count, group->cells) &&
           partitions_add_rows(&group->overflow, group->cells, values->count, frame->count);
}

static void place_states(Group *group, char *first, size_t stride, size_t count) {
    for (States *states = group->states; states < group->states + group->grouping->count; states++) {
        states->first = first;
        states->stride = stride;
        states->count = count;
        first += states->function->state_size;
    }
}

/* Finds each row's group, and shows the states where the table now lies. */
static bool find_groups(Group *group, Arena *arena, size_t count, uint32_t *ids) {
    KeyTable *table = &group->table;
    TRY(keytable_insert(table, arena, group->keys, count, ids));
    place_states(group, keytable_payload(table, 0), table->index.stride, table->index.count);
    return true;
}

static bool find_groups_of_frame(void *context, Frame *frame, uint32_t *ids) {
    Group *group = context;
    return frame_get_all(frame, &group->grouping->keys, group->keys) &&
           find_groups(group, frame->arena, frame->count, ids);
}

static bool peek_at_groups(void *context, Frame *frame, uint32_t *ids) {
    Group *group = context;
    return frame_get_all(frame, &group->grouping->keys, group->keys) &&
           keytable_find(&group->table, frame->arena, group->keys, frame->count, ids);
}

/* Without keys there is one group, even of no rows. */
static bool ensure_one_group(Group *group) {
    TRY(find_groups(group, nullptr, 0, group->ids));
    Update nothing = {batch_begin(group->contents, 0)->arena, group->contents->columns, .groups = group->ids,
                      .addends = &(Addends){}};
    column_set_cells(nothing.input, false);
    for (States *states = group->states; states < group->states + group->grouping->count; states++)
        TRY(states->function->update(states, &nothing));
    return true;
}

static bool outgrows_cache(const Group *group) {
    const KeyIndex *index = &group->table.index;
    size_t key_bytes = index->count * index->key_count * sizeof(Cell) + index->heap_size;
    if (index->key_count > 1 && key_bytes >= CACHED_ENTRIES * sizeof(Cell)) return true;
    return index->count >= min_size(CACHED_ENTRIES, env_share(group->table.env) / 64);
}

static bool stay_in_bounds(Group *group) {
    if (group->must_fit) return true;
    if (group->bypass.is_always_taken && outgrows_cache(group))
        return empty_table(group, group->bypass.target);
    size_t extra = group->packed ? packed_totals_bytes(group->packed) : 0;
    for (size_t i = 0; i < group->grouping->count; i++)
        extra += states_overflow_bytes(&group->states[i]);
    if (keytable_is_full(&group->table, extra)) TRY(empty_table(group, &group->evictor));
    return true;
}

static bool update_states(Group *group, Frame *frame) {
    const Grouping *grouping = group->grouping;
    Update update = {frame->arena, .groups = group->ids, .count = frame->count, .addends = &(Addends){}};
    for (size_t i = 0; i < grouping->count; i++) {
        const Aggregate *aggregate = &grouping->aggregates[i];
        if (!aggregate->input && i + 1 < grouping->count && aggregate[1].function->traits & COUNTS_ALONG) {
            update.row_counts = &group->states[i];
            continue;
        }
        update.input = nullptr;
        if (aggregate->input) TRY(update.input = frame_get(frame, aggregate->input));
        TRY(aggregate->function->update(&group->states[i], &update));
        update.row_counts = nullptr;
    }
    update_finish(group->table.env, &update);
    return true;
}

/* Makes each row a group of its own, without the table. */
static bool pass_rows(Group *group, Frame *frame) {
    assert(!group->table.index.count); /* the states are free */
    Env *env = group->table.env;
    const Exprs *keys = &group->grouping->keys;
    size_t count = frame->count;
    char *room = arena_alloc(env, frame->arena, count * group->state_size);
    TRY(room && frame_get_fields(frame, keys, keys->count, group->cells));
    batch_begin(group->contents, count);
    for (size_t k = 0; k < keys->count; k++) {
        Column *key = &group->contents->columns[k];
        memcpy(key->cells, group->cells[k], count * sizeof(Cell));
        column_adopt_cells(env, key, keys->items[k]->type, count);
    }
    for (size_t i = 0; i < count; i++)
        group->ids[i] = (uint32_t)i;
    place_states(group, room, group->state_size, count);
    TRY(update_states(group, frame) && push_states(group, 0, group->bypass.target));
    forget_states(group);
    group->rows_to_pass -= min_size(group->rows_to_pass, count);
    return true;
}

/* Of k equally likely keys, n rows repeat about n^2 / 2k. Keys may also come in long cycles, or the rows be
 * more than expected, so after a while a table of twice the size gets another try. */
static bool consider_bypass(Group *group) {
    size_t count = group->table.index.count;
    double rows = (double)group->rows, keys = rows * rows / (2 * (rows - (double)count) + 1);
    /* To turn back costs the memory of both ways, so a narrow margin is not enough for that. */
    double most_keys = group->bypass.expected_rows / (group->trial_size ? 2 : 1);
    if (keys < most_keys || keytable_is_ascending(&group->table)) {
        group->trial_size = SIZE_MAX;
        return keytable_expect(&group->table, (size_t)fmin(keys, group->bypass.expected_rows));
    }
    group->trial_size = 2 * count;
    group->rows_to_pass = (uint64_t)fmin(keys, (double)(PASSED_PER_ENTRY * count));
    return empty_table(group, group->bypass.target);
}

static bool add_rows(Consumer *self, Frame *frame) {
    Group *group = (Group *)self;
    if (group->rows_to_pass) return pass_rows(group, frame);
    bool is_taken = false;
    if (group->packed) TRY(packed_totals_add(group->packed, frame, &is_taken));
    if (is_taken) {
        group->trial_size = SIZE_MAX; /* the table no longer shows how often keys repeat */
        return true;
    }
    TRY(key_cache_find(group->cache, frame, group->ids) && update_states(group, frame));
    group->rows += frame->count;
    if (group->table.index.count >= group->trial_size && outgrows_cache(group)) TRY(consider_bypass(group));
    return stay_in_bounds(group);
}

static bool add_states(Consumer *self, Frame *frame) {
    Group *group = GROUP_OF(self, absorber);
    const Grouping *grouping = group->grouping;
    TRY(find_groups_of_frame(group, frame, group->ids));
    Update update = {frame->arena, .groups = group->ids, .count = frame->count, .addends = &(Addends){}};
    for (size_t i = 0; i < grouping->count; i++) {
        TRY(update.input = frame_get(frame, grouping->aggregates[i].state));
        TRY(group->combiners[i]->update(&group->states[i], &update));
    }
    update_finish(group->table.env, &update);
    group->rows += frame->count;
    group->rows_to_pass = 0;
    return stay_in_bounds(group);
}

Consumer *group_rows(Group *group) {
    return &group->base;
}

Consumer *group_states(Group *group) {
    return &group->absorber;
}

bool group_settle(Group *group) {
    return !group->packed || packed_totals_drain(group->packed);
}

const KeyTable *group_table(const Group *group) {
    return group->overflow.parts ? nullptr : &group->table;
}

bool group_add_page(void *context, Page page) {
    Group *group = context;
    if (group->overflow.parts) return partitions_add(&group->overflow, page);
    TRY(batch_push_page(group->contents, page));
    if (group->overflow.parts || outgrows_cache(group)) TRY(empty_table(group, &group->evictor));
    return true;
}

/* A partition that outgrows the table is divided again. */
static bool drain_overflow(Group *group, Consumer *next) {
    TRY(empty_table(group, &group->evictor) && partitions_seal(&group->overflow));
    keytable_shrink(&group->table);
    Partitions full = group->overflow;
    group->overflow.parts = nullptr;
    group->overflow.level++;
    for (Partition *part = full.parts; part < full.parts + full.count; part++) {
        group->must_fit = !part->divisible || part->rows.bytes <= group->store->page_size;
        TRY(spool_visit(&part->rows, SPOOL_CONSUME, batch_push_page, group->contents));
        TRY(group->overflow.parts ? drain_overflow(group, next) : empty_table(group, next));
    }
    group->must_fit = false;
    group->overflow.level--;
    partitions_free(&full);
    return true;
}

bool group_drain(Group *group, Consumer *next) {
    TRY(group_settle(group));
    if (group->overflow.parts) TRY(drain_overflow(group, next));
    if (!group->grouping->keys.count) TRY(ensure_one_group(group));
    bool is_large = group->table.index.count * group->table.index.stride > LARGE_TABLE;
    TRY(is_large && !group->has_given_memory ? drain_in_place(group, next) : empty_table(group, next));
    group->has_given_memory |= is_large;
    keytable_shrink(&group->table);
    return true;
}

static bool open_states(Group *group, Env *env) {
    const Grouping *grouping = group->grouping;
    group->states = env_alloc(env, grouping->count * sizeof(States));
    group->combiners = env_alloc(env, grouping->count * sizeof(AggregateFunction *));
    TRY(group->states && group->combiners);
    for (size_t i = 0; i < grouping->count; i++) {
        const AggregateFunction *function = grouping->aggregates[i].function;
        group->states[i] = (States){.env = env, .function = function};
        group->combiners[i] =
            function->combiner ? aggregate_find(function->combiner, grouping->aggregates[i].state) : function;
        group->state_size += function->state_size;
    }
    return keytable_open(&group->table, env, &grouping->keys, group->state_size);
}

static bool open_group(Group *group, Evaluator *evaluator) {
    Env *env = evaluator->env;
    const Grouping *grouping = group->grouping;
    Exprs values = {};
    TRY(exprs_add_all(env, &values, &grouping->keys) && grouping_list_states(env, grouping, &values));
    group->overflow = (Partitions){
        .count = partitions_limit(group->store), .keys = grouping->keys.count, .level = GROUP_LEVEL};
    if (!group->bypass.target) group->bypass.target = &group->evictor;
    group->contents = batch_new(evaluator, &values, &group->absorber);
    if (!group->bypass.is_always_taken && packed_totals_suit(grouping))
        TRY(group->packed = packed_totals_new(evaluator, grouping, &values, &group->table, &group->absorber));
    group->keys = env_alloc(env, grouping->keys.count * sizeof(Column *));
    group->cells = env_alloc(env, values.count * sizeof(Cell *));
    group->cache = key_cache_new(env, &grouping->keys, find_groups_of_frame, peek_at_groups, group);
    return group->cache && group->contents && group->keys && group->cells && open_states(group, env);
}

Group *group_new(Evaluator *evaluator, Store *store, const Grouping *grouping, Bypass bypass) {
    Group *group = env_alloc(evaluator->env, sizeof *group);
    if (!group) return nullptr;
    *group = (Group){.base = {add_rows},
                     .absorber = {add_states},
                     .evictor = {evict},
                     .bypass = bypass,
                     .trial_size = bypass.expected_rows > 0 ? 0 : SIZE_MAX,
                     .grouping = grouping,
                     .store = store};
    return open_group(group, evaluator) ? group : nullptr;
}
