#include "ops/group.h"

#include "ops/accumulate.h"
#include "spill/partitions.h"

#define LARGE_TABLE (16 * MIB)

enum { CACHED_ENTRIES = 1 << 18 };

typedef struct {
    Operator base;
    Operator absorber; /* takes states, where `base` takes rows */
    Operator evictor;  /* moves what it is pushed to the overflow */
    const Grouping *grouping;
    Store *store;
    KeyTable table;
    Tally *tallies;
    Batch *contents; /* entries on their way out, or records on their way back in */
    Partitions overflow;
    Operator *outlet;   /* for a full table */
    Operator *bypass;   /* optional: for a table that outgrows the cache */
    bool has_dissolved; /* once is enough: the store keeps the pages */
    Column **keys;
    const Cell **cells;
    uint32_t ids[BATCH_ROWS];
} Group;

#define GROUP_OF(pointer, member) ((Group *)((char *)(pointer) - offsetof(Group, member)))

bool grouping_values(Env *env, const Grouping *grouping, Values *values) {
    TRY(values_add_all(env, values, &grouping->keys));
    for (size_t i = 0; i < grouping->count; i++)
        TRY(values_add(env, values, grouping->accumulators[i].state));
    return true;
}

static bool push_entries(Group *group, size_t first, size_t count, Operator *next) {
    Column *columns = group->contents->columns, *states = columns + group->grouping->keys.count;
    Frame *frame = batch_begin(group->contents, count);
    keytable_read(&group->table, first, count, columns);
    for (size_t i = 0; i < group->grouping->count; i++)
        TRY(tally_read(&group->tallies[i], frame->arena, first, count, &states[i]));
    return operator_push(next, frame) && env_proceed(group->table.env);
}

/* The last entries go first. If `memory` holds them, the store gets it piece by piece as they leave. */
static bool push_all(Group *group, Buffer *memory, Operator *next) {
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

static void forget_table(Group *group) {
    keytable_clear(&group->table);
    for (size_t i = 0; i < group->grouping->count; i++)
        tally_clear(&group->tallies[i]);
}

static bool empty_table(Group *group, Operator *next) {
    TRY(push_all(group, nullptr, next));
    forget_table(group);
    return true;
}

/* The rows are bound for a spool, and fresh memory for it would cost more than moving them. */
static bool dissolve_table(Group *group, Operator *next) {
    Buffer index = keytable_take_index(&group->table), entries = keytable_take_entries(&group->table);
    store_adopt(group->store, index.data, index.size);
    entries.size -= entries.size % SLACK;
    TRY(push_all(group, &entries, next));
    store_trim(group->store);
    forget_table(group);
    return true;
}

static bool evict(Operator *self, Frame *frame) {
    Group *group = GROUP_OF(self, evictor);
    TRY(group->overflow.parts || partitions_open(&group->overflow, group->store));
    return frame_get_cells(frame, &group->contents->values, group->cells) &&
           partitions_add_rows(&group->overflow, group->cells, group->contents->values.count, frame->count);
}

/* Without keys there is one group, even of no rows. */
static bool ensure_one_group(Group *group) {
    TRY(keytable_insert(&group->table, nullptr, group->keys, 0, group->ids));
    for (size_t i = 0; i < group->grouping->count; i++)
        TRY(tally_add(&group->tallies[i], nullptr, nullptr, nullptr, group->ids, 0));
    return true;
}

static bool outgrows_cache(const Group *group) {
    return group->table.index.count >= min_size(CACHED_ENTRIES, env_share(group->table.env) / 64);
}

static bool add_frame(Group *group, Frame *frame, bool of_states) {
    TRY(frame_get_all(frame, &group->grouping->keys, group->keys) &&
        keytable_insert(&group->table, frame->arena, group->keys, frame->count, group->ids));
    size_t extra = 0;
    Tally *counter = nullptr;
    for (size_t i = 0; i < group->grouping->count; i++) {
        const Accumulator *accumulator = &group->grouping->accumulators[i];
        const Value *value = of_states ? accumulator->state : accumulator->input;
        const Column *input = nullptr;
        TRY(!value || (input = frame_get(frame, value)));
        if (!input && i + 1 < group->grouping->count) {
            counter = &group->tallies[i]; /* a grouping has one such at most */
            continue;
        }
        TRY(tally_add(&group->tallies[i], counter, frame->arena, input, group->ids, frame->count));
        counter = nullptr;
        extra += tally_extra_bytes(&group->tallies[i]);
    }
    if (group->bypass && outgrows_cache(group)) return empty_table(group, group->bypass);
    return !keytable_is_full(&group->table, extra) || empty_table(group, group->outlet);
}

static bool add_rows(Operator *self, Frame *frame) {
    return add_frame((Group *)self, frame, false);
}

static bool add_states(Operator *self, Frame *frame) {
    return add_frame(GROUP_OF(self, absorber), frame, true);
}

bool group_absorb(void *group, Page page) {
    return batch_push_page(((Group *)group)->contents, page);
}

static bool drain_overflow(Group *group, Operator *next) {
    TRY(empty_table(group, &group->evictor) && partitions_seal(&group->overflow));
    group->outlet = next;
    keytable_shrink(&group->table);
    for (size_t i = 0; i < group->overflow.count; i++)
        TRY(spool_visit(&group->overflow.parts[i].rows, SPOOL_CONSUME, group_absorb, group) &&
            empty_table(group, next));
    partitions_free(&group->overflow);
    return true;
}

bool group_drain(Operator *self, Operator *next) {
    Group *group = (Group *)self;
    TRY(group->grouping->keys.count || ensure_one_group(group));
    TRY(!group->overflow.parts || drain_overflow(group, next));
    bool is_large = group->table.index.count * group->table.index.stride > LARGE_TABLE;
    TRY(is_large && !group->has_dissolved ? dissolve_table(group, next) : empty_table(group, next));
    group->has_dissolved |= is_large;
    group->outlet = &group->evictor;
    keytable_shrink(&group->table);
    return true;
}

static bool open_group(Group *group, Evaluator *evaluator) {
    Env *env = evaluator->env;
    const Grouping *grouping = group->grouping;
    Values values = {};
    TRY(grouping_values(env, grouping, &values));
    TRY(keytable_open(&group->table, env, grouping->keys.count, grouping->count * sizeof(int64_t)));
    TRY(group->tallies = env_alloc(env, grouping->count * sizeof(Tally)));
    for (size_t i = 0; i < grouping->count; i++)
        group->tallies[i] =
            (Tally){.table = &group->table, .slot = i, .kind = grouping->accumulators[i].kind};
    group->overflow = (Partitions){
        .count = partitions_limit(group->store), .keys = grouping->keys.count, .level = GROUP_LEVEL};
    group->outlet = &group->evictor;
    return (group->contents = batch_new(evaluator, &values, &group->absorber)) &&
           (group->keys = env_alloc(env, grouping->keys.count * sizeof(Column *))) &&
           (group->cells = env_alloc(env, values.count * sizeof(Cell *)));
}

Operator *group_new(Evaluator *evaluator, Store *store, const Grouping *grouping, Operator *bypass) {
    Group *group = env_alloc(evaluator->env, sizeof *group);
    if (!group) return nullptr;
    *group = (Group){.base = {add_rows},
                     .absorber = {add_states},
                     .evictor = {evict},
                     .bypass = bypass,
                     .grouping = grouping,
                     .store = store};
    return open_group(group, evaluator) ? &group->base : nullptr;
}
