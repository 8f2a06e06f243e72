#include "plan/flow.h"

/* Whether a missing `field` makes the value missing. coalesce() is the user's own answer to that. */
static bool depends_on(const Value *value, const Value *field) {
    if (!value || value == field) return value != nullptr;
    if (value->op == VALUE_COALESCE) return false;
    return depends_on(value->a, field) || depends_on(value->b, field);
}

static bool is_totalled(const Grouping *grouping, const Value *field) {
    for (size_t i = 0; i < grouping->count; i++)
        if (depends_on(grouping->accumulators[i].input, field)) return true;
    return false;
}

bool flow_find_required(Program *program) {
    Env *env = program->pool.env;
    for (size_t i = 0; i < program->pool.all.count; i++) {
        const Value *field = program->pool.all.items[i];
        if (field->op != VALUE_FIELD || field->type != OLD_NUMBER) continue;
        bool required;
        TRY(schema_requires(env, &program->schemas[field->table], field->detail, &required));
        if (!required || (field->table && !is_totalled(&program->grouping, field))) continue;
        TRY(values_add(env, field->table ? &program->joins[field->table - 1].required : &program->required,
                       field));
    }
    return true;
}

static const Value *program_position(Program *program, size_t table) {
    return value_intern(&program->pool, (Value){.op = VALUE_POSITION, .type = OLD_TEXT, .table = table});
}

/* A lookup adds no rows, so only another kind of join needs the right table's order too. Rows that only the
 * right table has come last. */
static bool order_rows(Program *program) {
    ValuePool *pool = &program->pool;
    const Value *left = program_position(program, 0);
    mpjoin_how how = program->join_count ? program->joins[0].how : MPJOIN_LOOKUP;
    if (how == MPJOIN_RIGHT || how == MPJOIN_FULL)
        left = value_binary(pool, VALUE_FIRST_FILLED, OLD_TEXT, 0, left,
                            value_constant(pool, OLD_TEXT, cell_of("\xff", 1)));
    TRY(values_add(pool->env, &program->ties, left));
    bool multiplies = how != MPJOIN_LOOKUP && how != MPJOIN_SEMI && how != MPJOIN_ANTI;
    return !multiplies || values_add(pool->env, &program->ties, program_position(program, 1));
}

/* All that is evaluated after the last join. */
static bool list_uses(const Program *program, Values *uses) {
    Env *env = program->pool.env;
    const Value *optional[] = {program->where, program->text, program->weight, program->weight_kept,
                               program->totals ? nullptr : program->top.order};
    for (size_t i = 0; i < COUNT_OF(optional); i++)
        TRY(!optional[i] || values_add(env, uses, optional[i]));
    for (size_t i = 0; i < program->grouping.count; i++)
        TRY(!program->grouping.accumulators[i].input ||
            values_add(env, uses, program->grouping.accumulators[i].input));
    TRY(values_add_all(env, uses, &program->grouping.keys) && results_values(env, &program->fields, uses));
    return program->totals ||
           (results_values(env, &program->results, uses) && values_add_all(env, uses, &program->top.groups));
}

typedef struct {
    Env *env;
    uint32_t tables;
    enum { UNSEEN, GIVEN, SEEN } * states; /* by Value.index */
    Values *found;
} Collection;

/* Adds what `value` is computed from, once each: the leaves, or a given value where the walk meets one. */
static bool collect(Collection *collection, const Value *value) {
    if (!value || !(value->tables & collection->tables) || collection->states[value->index] == SEEN)
        return true;
    bool is_source = !value->a || collection->states[value->index] == GIVEN;
    collection->states[value->index] = SEEN;
    if (is_source) return values_add(collection->env, collection->found, value);
    return collect(collection, value->a) && collect(collection, value->b);
}

/* What `uses` needs of the tables in `mask`, but for the join's keys, which always come along. */
static bool collect_besides(const Program *program, const Values *uses, uint32_t mask, const Values *keys,
                            Values *found) {
    Collection collection = {.env = program->pool.env, .tables = mask, .found = found};
    TRY(collection.states = env_alloc(collection.env, program->pool.all.count * sizeof *collection.states));
    for (size_t i = 0; i < program->partial.keys.count; i++)
        collection.states[program->partial.keys.items[i]->index] = GIVEN;
    for (size_t i = 0; i < keys->count; i++)
        collection.states[keys->items[i]->index] = SEEN;
    if (program->word) collection.states[program->word->index] = SEEN;
    for (size_t i = 0; i < uses->count; i++)
        TRY(collect(&collection, uses->items[i]));
    env_free(collection.env, collection.states);
    return true;
}

bool flow_trace(Program *program) {
    Env *env = program->pool.env;
    Values uses = {};
    TRY(program->grouping.count || order_rows(program));
    TRY(list_uses(program, &uses));
    for (size_t j = program->join_count; j-- > 0;) {
        JoinPlan *join = &program->joins[j];
        uint32_t own = 1u << join->table;
        TRY(join->position = program_position(program, join->table));
        TRY(collect_besides(program, &uses, own, &join->right_keys, &join->payload));
        TRY(values_add_all(env, &uses, &program->ties));
        TRY(collect_besides(program, &uses, own - 1, &join->left_keys, &join->carried));
        TRY(values_add_all(env, &uses, &join->left_keys));
    }
    return !program->totals || (program->serial = value_supplied(&program->pool, OLD_TEXT));
}
