/* Builds a program from a request, part by part in the order that rows flow. */
#include "base/hash.h"
#include "plan/bind.h"
#include "plan/flow.h"
#include "plan/rules.h"

const Value *grouping_accumulate(ValuePool *pool, Grouping *grouping, Accumulation kind, const Value *input) {
    uint64_t hash = hash_cell(0, (Cell){.low = (uintptr_t)input});
    for (HashSearch search = hash_search(&grouping->by_input, hash); hash_search_next(&search);) {
        const Accumulator *known = &grouping->accumulators[search.item];
        if (known->kind == kind && known->input == input) return known->state;
    }
    bool keeps_type = kind >= ACCUMULATE_MIN && input->type != OLD_TRUTH;
    const Value *state = value_supplied(pool, keeps_type ? input->type : OLD_NUMBER);
    Accumulator *all =
        state ? env_grow_list(pool->env, grouping->accumulators, grouping->count, sizeof *all) : nullptr;
    if (!all || !hash_index_add(pool->env, &grouping->by_input, hash)) return nullptr;
    grouping->accumulators = all;
    all[grouping->count++] = (Accumulator){kind, input, state};
    return state;
}

bool results_values(Env *env, const Results *results, Values *values) {
    for (size_t i = 0; i < results->count; i++)
        TRY(values_add(env, values, results->items[i].value));
    return true;
}

/* The first result with this name, or NULL. */
static Result *result_named(const Results *results, const char *name) {
    for (HashSearch search = hash_search(&results->by_name, names_hash(name)); hash_search_next(&search);) {
        Result *result = &results->items[results->named[search.item]];
        if (names_match(result->name, name)) return result;
    }
    return nullptr;
}

static bool name_result(Env *env, Results *results, size_t index, const char *name) {
    size_t *named = env_grow_list(env, results->named, results->by_name.count, sizeof *named);
    TRY(named);
    results->named = named;
    named[results->by_name.count] = index;
    results->items[index].name = name;
    return hash_index_add(env, &results->by_name, names_hash(name));
}

/* A joined table's column whose name is taken gets the table's name behind it. */
static bool avoid_clash(const Program *program, const Results *results, const Value *value,
                        const char **name) {
    while (value->op == VALUE_FIELD && value->table && result_named(results, *name))
        TRY(*name = env_print(program->pool.env, "%s_%s", *name, program->schemas[value->table].name));
    return true;
}

static bool add_result(Program *program, Results *results, const char *name, const Value *value) {
    Env *env = program->pool.env;
    TRY(value && avoid_clash(program, results, value, &name));
    const Result *earlier = result_named(results, name);
    if (earlier) {
        const char *renamed = earlier->name;
        TRY(avoid_clash(program, results, earlier->value, &renamed));
        if (renamed != earlier->name)
            TRY(name_result(env, results, (size_t)(earlier - results->items), renamed));
    }
    TRY(value->type == OLD_NUMBER || (value = value_as_text(&program->pool, value)));
    Result *items = env_grow_list(env, results->items, results->count, sizeof *items);
    TRY(items);
    results->items = items;
    int places = program->plan->fixed_decimals ? (int)program->plan->decimals : DECIMAL_SHORTEST;
    items[results->count] = (Result){.value = value, .places = places};
    return name_result(env, results, results->count++, name);
}

static bool bind_joins(Binder *binder, const Request *request) {
    Program *program = binder->program;
    Scope *scope = &binder->scope;
    TRY(program->joins = env_alloc(scope->env, program->join_count * sizeof(JoinPlan)));
    for (size_t j = 0; j < program->join_count; j++) {
        JoinPlan *join = &program->joins[j];
        *join = (JoinPlan){.how = program->plan->joins[j].how, .table = j + 1};
        for (size_t i = 0; i < request->on[j].count; i++) {
            TRY(scope_add_pair(scope, request->on[j].items[i].expression));
            KeyPair pair = scope->pairs[scope->pair_count - 1];
            TRY(values_add(scope->env, &join->left_keys,
                           value_field(&program->pool, pair.left.table, pair.left.column, OLD_TEXT)));
            TRY(values_add(scope->env, &join->right_keys,
                           value_field(&program->pool, pair.right.table, pair.right.column, OLD_TEXT)));
        }
        scope->end += join->how != MPJOIN_SEMI && join->how != MPJOIN_ANTI;
    }
    return true;
}

static bool bind_filter_and_words(Binder *binder, const Request *request) {
    Program *program = binder->program;
    binder->option = request->where.option;
    TRY(!request->where.count ||
        (program->where = bind_condition(binder, request->where.items[0].expression)));
    if (!request->text.count) return true;
    const char *name;
    binder->option = request->text.option;
    TRY(program->text = bind_item(binder, &request->text.items[0], WANT_ANY, &name));
    if (program->text->op != VALUE_FIELD || program->text->table)
        return env_refuse(program->pool.env, "--text: %s is not a column of the input", name);
    return (program->word = value_supplied(&program->pool, OLD_TEXT)) != nullptr;
}

static bool select_all(Binder *binder, Results *results) {
    Program *program = binder->program;
    ColumnRef *columns;
    size_t count;
    TRY(scope_columns(&binder->scope, &columns, &count));
    for (size_t i = 0; i < count; i++)
        TRY(add_result(program, results, program->schemas[columns[i].table].columns.items[columns[i].column],
                       bind_column(binder, columns[i], OLD_TEXT)));
    return !program->word || add_result(program, results, "word", program->word);
}

static bool bind_selection(Binder *binder, const ItemList *select, Results *results) {
    binder->option = select->option;
    for (size_t i = 0; i < select->count; i++) {
        const char *name = nullptr;
        const Value *value = bind_item(binder, &select->items[i], WANT_ANY, &name);
        TRY(add_result(binder->program, results, name, value));
    }
    return select->count || select_all(binder, results);
}

static bool bind_keys(Binder *binder, const ItemList *by) {
    Program *program = binder->program;
    binder->option = by->option;
    for (size_t i = 0; i < by->count; i++) {
        const char *name;
        const Value *value = bind_item(binder, &by->items[i], WANT_ANY, &name);
        const Value *key = value_as_text(&program->pool, value);
        TRY(values_add(program->pool.env, &program->grouping.keys, key));
        TRY(add_result(program, &program->results, name,
                       value->type == OLD_NUMBER ? bind_text_as_number(binder, key, name) : key));
    }
    return true;
}

static bool bind_aggregates(Binder *binder, const ItemList *aggregates) {
    Program *program = binder->program;
    Binder on_totals = *binder;
    on_totals.on_totals = true;
    on_totals.option = aggregates->option;
    for (size_t i = 0; i < aggregates->count; i++) {
        const Item *item = &aggregates->items[i];
        if (!item->expression->has_aggregate)
            return env_refuse(program->pool.env, "--agg: %s needs sum, count, avg, min or max", item->text);
        const char *name = nullptr;
        const Value *value = bind_item(&on_totals, item, WANT_ANY, &name);
        TRY(add_result(program, &program->results, name, value));
        if (item->expression->kind == SYNTAX_COUNT)
            program->results.items[program->results.count - 1].places = 0;
    }
    return true;
}

static bool bind_steps(Binder *binder, const Request *request) {
    Program *program = binder->program;
    const char *columns = program->plan->steps.columns;
    Names names;
    TRY(bind_selection(binder, &request->select, &program->fields));
    TRY(names_split(program->pool.env, columns ? columns : "key,value", &names));
    for (size_t i = 0; i < names.count; i++)
        TRY(add_result(program, &program->results, names.items[i], value_supplied(&program->pool, OLD_TEXT)));
    return true;
}

/* ---- Top rows ---- */

static bool find_result(const Program *program, const char *option, const Item *item, size_t *found) {
    const Results *results = &program->results;
    const Syntax *syntax = item->expression;
    const char *name = syntax->kind == SYNTAX_COLUMN ? syntax->word : item->text;
    if (syntax->table) { /* the dot may be part of the name, or the name may have clashed */
        const char *renamed = env_print(program->pool.env, "%s_%s", name, syntax->table);
        TRY(renamed);
        name = result_named(results, item->text) ? item->text
               : result_named(results, renamed)  ? renamed
                                                 : name;
    }
    const Result *named = result_named(results, name);
    size_t position = syntax->kind == SYNTAX_COLUMN ? name_position(name) : syntax_position(syntax);
    *found = named ? (size_t)(named - results->items) : position - 1;
    if (*found < results->count) return true;
    Buffer list = {};
    for (size_t i = 0; i < results->count; i++)
        TRY(buffer_print(program->pool.env, &list, "%s%s", i ? ", " : "", results->items[i].name));
    return env_refuse(program->pool.env, "%s: the result has no column %s; its columns are %s", option,
                      item->text, list.data);
}

static bool rank_by_result(Binder *binder, size_t index, Ranking *ranking) {
    const Result *result = &binder->program->results.items[index];
    const Value *value = result->value;
    bool total_as_text = value->op == VALUE_TO_TEXT && index >= binder->program->grouping.keys.count;
    ranking->ranked = index;
    if (value->op == VALUE_TO_TEXT && !total_as_text && value->a->type >= OLD_YEAR) {
        /* A date among the keys is ranked as its group's latest, which is itself. */
        Program *program = binder->program;
        ranking->order = grouping_accumulate(&program->pool, &program->grouping, ACCUMULATE_MAX, value->a);
        return ranking->order != nullptr;
    }
    ranking->order = value->type != OLD_TEXT ? value
                     : total_as_text         ? value->a
                                             : bind_text_as_number(binder, value, result->name);
    return ranking->order != nullptr;
}

static bool rank_totals(Binder *binder, const Request *request) {
    Program *program = binder->program;
    size_t index = program->grouping.keys.count;
    if (program->plan->preview && program->grouping.count) {
        program->preview.count = program->plan->preview;
        TRY(rank_by_result(binder, index, &program->preview));
        if (program->results.items[index].value->type == OLD_NUMBER)
            TRY(grouping_accumulate(&program->pool, &program->grand_total, ACCUMULATE_SUM,
                                    program->preview.order));
    }
    if (!program->top.count) return true;
    TRY(!request->order.count || find_result(program, "--order", &request->order.items[0], &index));
    TRY(rank_by_result(binder, index, &program->top));
    for (size_t i = 0; i < request->per.count; i++) {
        TRY(find_result(program, "--per", &request->per.items[i], &index));
        TRY(values_add(program->pool.env, &program->top.groups,
                       value_as_text(&program->pool, program->results.items[index].value)));
    }
    return true;
}

static bool rank_rows(Binder *binder, const Request *request) {
    Program *program = binder->program;
    const char *name;
    binder->option = request->order.option;
    TRY(program->top.order = bind_item(binder, &request->order.items[0], WANT_NUMBER, &name));
    for (size_t i = 0; i < program->results.count; i++)
        if (names_match(program->results.items[i].name, name)) program->top.ranked = i;
    binder->option = request->per.option;
    for (size_t i = 0; i < request->per.count; i++)
        TRY(values_add(
            program->pool.env, &program->top.groups,
            value_as_text(&program->pool, bind_item(binder, &request->per.items[i], WANT_ANY, &name))));
    return true;
}

static bool bind_result(Binder *binder, const Request *request) {
    Program *program = binder->program;
    const mpjoin_top *top = &program->plan->top;
    program->top = (Ranking){.count = top->count, .ascending = top->ascending, .ranked = NO_COLUMN};
    if (program->plan->steps.map) return bind_steps(binder, request) && rank_totals(binder, request);
    if (program->totals)
        return bind_keys(binder, &request->by) && bind_aggregates(binder, &request->aggregates) &&
               rank_totals(binder, request);
    return bind_selection(binder, &request->select, &program->results) &&
           (!top->count || rank_rows(binder, request));
}

/* A field that is decoded anyway tells more quickly whether it is missing. */
static const Value *decoded_twin(const ValuePool *pool, const Value *field) {
    static const ValueType decoded[] = {OLD_NUMBER, OLD_DAY};
    if (field->op != VALUE_FIELD || field->type != OLD_TEXT) return field;
    for (size_t i = 0; i < COUNT_OF(decoded); i++) {
        Value wanted = *field;
        wanted.type = decoded[i];
        const Value *twin = value_find(pool, wanted);
        if (twin) return twin;
    }
    return field;
}

/* Leaves the engine only counts of rows. */
static bool lower_counts(ValuePool *pool, Grouping *grouping) {
    for (size_t i = 0; i < grouping->count; i++) {
        Accumulator *total = &grouping->accumulators[i];
        if (total->kind != ACCUMULATE_COUNT || !total->input) continue;
        total->kind = ACCUMULATE_COUNTS;
        TRY(total->input = value_is_present(pool, decoded_twin(pool, total->input)));
    }
    return true;
}

bool program_build(Env *env, const Request *request, Schema *schemas, Capacity capacity, Program *program) {
    *program = (Program){.plan = request->plan,
                         .pool = {.env = env},
                         .schemas = schemas,
                         .table_count = request->table_count,
                         .join_count = request->table_count - 1,
                         .totals = request->totals};
    for (size_t i = 0; i < program->table_count; i++)
        TRY(schema_prepare(env, &schemas[i]));
    Binder binder = {
        .program = program,
        .coalesces = &(Buffer){},
        .scope = {.env = env, .schemas = schemas, .end = 1, .has_joins = program->join_count != 0}};
    TRY(scope_index(&binder.scope, program->table_count));
    return bind_joins(&binder, request) && bind_filter_and_words(&binder, request) &&
           bind_result(&binder, request) && flow_find_required(program) &&
           choose_strategies(program, capacity) && combine_before_joins(program) &&
           lower_counts(&program->pool, &program->partial) &&
           lower_counts(&program->pool, &program->grouping) && flow_trace(program);
}
