/* Each condition is taken apart at `and` and `or`. The parts that read only path columns are bound, in a plan
 * of their own, and evaluated on one row for each file. All other parts count as true. */
#include "engine/partition_pruning.h"

#include "engine/path_conditions.h"
#include "engine/path_values.h"
#include "io/files/folders.h"
#include "local/batch.h"
#include "plan/binder.h"

/* A condition, or else both or either of two tests. NULL is the test that every file passes. */
typedef struct Test {
    const Expr *condition;
    const struct Test *first, *second;
    bool needs_both;
} Test;

typedef struct {
    FileFilter base;
    ConditionSink sink;
    Run *run;
    Env *env;
    const ParsedJob *job;
    size_t index;
    const Query *query;
    const From *from;

    Schema schema; /* of the path columns alone */
    Plan plan;
    const Test *use, *all; /* of the use that is being searched, and of those before it */
    size_t use_count;

    Evaluator evaluator;
    Batch *batch;
    const char *path;
    bool is_whole;
    bool is_in_doubt; /* about the condition that was last evaluated */
    bool was_needed;  /* the file before */
    Undecoded undecoded;
} Pruning;

static Pruning *pruning_of(ConditionSink *sink) {
    return (Pruning *)((char *)sink - offsetof(Pruning, sink));
}

/* ---- Binding ---- */

/* Stands in for a binder's clause. */
typedef struct {
    const NameBindings *bindings;
    bool reads_column, reads_filename;
} PathClause;

static const Expr *bind_path_column(Binder *binder, const Syntax *syntax, bool *is_taken) {
    PathClause *clause = (PathClause *)binder->clause;
    *is_taken = syntax->kind == SYNTAX_COLUMN || syntax->query;
    if (!*is_taken) return nullptr;
    const NameBinding *binding = binding_of(clause->bindings, syntax);
    if (!binding) return refuse_syntax(binder, syntax, "does not come from the path");
    const Schema *schema = binder->scope.schemas;
    clause->reads_column = true;
    clause->reads_filename |= schema->path_columns.items[binding->column].is_filename;
    return schema_column(pool_of(binder), schema, (ColumnRef){0, binding->column});
}

/* Whether it cannot be true if all columns are NULL. */
static bool rejects_null(const Syntax *condition) {
    static const char *const comparisons[] = {"=", "<>", "<", "<=", ">", ">="};
    static const char *const others[] = {"between", "in", "like", "ilike"};
    if (syntax_calls(condition, "not")) condition = condition->arguments.items[0];
    const Syntax *const *operands = condition->arguments.items;
    for (size_t i = 0; i < COUNT_OF(comparisons); i++)
        if (syntax_calls(condition, comparisons[i]))
            return operands[0]->kind == SYNTAX_COLUMN || operands[1]->kind == SYNTAX_COLUMN;
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (syntax_calls(condition, others[i])) return operands[0]->kind == SYNTAX_COLUMN;
    return false;
}

static bool keep_test(Pruning *pruning, Test test, const Test **kept) {
    Test *copy = arena_alloc(pruning->env, &pruning->plan.pool.constants, sizeof test);
    TRY(copy);
    *copy = test;
    *kept = copy;
    return true;
}

static bool combine(Pruning *pruning, const Test *first, const Test *second, bool needs_both,
                    const Test **test) {
    if (first && second)
        return keep_test(pruning, (Test){.first = first, .second = second, .needs_both = needs_both}, test);
    *test = !needs_both ? nullptr : first ? first : second;
    return true;
}

/* What the binder refuses here is left to the plan's own binding, which has all columns. */
static bool bind_test(Pruning *pruning, const Syntax *syntax, const NameBindings *bindings,
                      const Test **test) {
    PathClause clause = {.bindings = bindings};
    Binder binder = {.plan = &pruning->plan,
                     .scope = {.env = pruning->env, .schemas = &pruning->schema},
                     .option = pruning->job ? pruning->job->where.option : nullptr,
                     .query = pruning->run->spec->query,
                     .bind_in_clause = bind_path_column,
                     .clause = (struct Clause *)&clause};
    const Expr *condition = bind_condition(&binder, syntax);
    if (!condition)
        return pruning->env->error.status == MPJOIN_BAD_USAGE && env_forget_input_error(pruning->env);
    pruning->base.reads_filename |= clause.reads_filename;
    return !clause.reads_column || keep_test(pruning, (Test){.condition = condition}, test);
}

static bool make_test(Pruning *pruning, const Syntax *syntax, const NameBindings *bindings,
                      bool must_reject_null, const Test **test) {
    *test = nullptr;
    if (!syntax_calls(syntax, "and") && !syntax_calls(syntax, "or"))
        return (must_reject_null && !rejects_null(syntax)) || bind_test(pruning, syntax, bindings, test);
    const Test *first, *second;
    return make_test(pruning, syntax->arguments.items[0], bindings, must_reject_null, &first) &&
           make_test(pruning, syntax->arguments.items[1], bindings, must_reject_null, &second) &&
           combine(pruning, first, second, syntax_calls(syntax, "and"), test);
}

static bool add_condition(ConditionSink *sink, const Syntax *condition, const NameBindings *bindings,
                          bool must_reject_null) {
    Pruning *pruning = pruning_of(sink);
    const Test *test;
    return make_test(pruning, condition, bindings, must_reject_null, &test) &&
           combine(pruning, pruning->use, test, true, &pruning->use);
}

/* All uses of a table share its files, so that they agree on its columns and their types. */
static bool end_use(ConditionSink *sink) {
    enum { MOST_USES = 1024 }; /* which bounds the depth of the test */
    Pruning *pruning = pruning_of(sink);
    const Test *use = pruning->use_count < MOST_USES ? pruning->use : nullptr;
    pruning->use = nullptr;
    if (pruning->use_count++) return combine(pruning, pruning->all, use, false, &pruning->all);
    pruning->all = use;
    return true;
}

static bool make_schema(Env *env, const Table *table, Schema *schema) {
    size_t count = table->path_columns.count;
    Type *types = env_alloc(env, count * sizeof(Type)), *kinds = env_alloc(env, count * sizeof(Type));
    Notation *notations = env_alloc(env, count * sizeof(Notation));
    *schema = (Schema){.name = table->name,
                       .spec = table->spec,
                       .path_columns = table->path_columns,
                       .notations = notations,
                       .types = types,
                       .kinds = kinds};
    TRY(kinds && notations && types);
    for (size_t i = 0; i < count; i++) {
        types[i] = table->path_columns.items[i].type;
        kinds[i] = table->path_columns.items[i].kind;
        notations[i] = table->path_columns.items[i].notation;
        TRY(names_add(env, &schema->columns, table->path_columns.items[i].name));
    }
    return true;
}

/* ---- Evaluating ---- */

static bool fill_column(void *context, size_t slot, Column *out) {
    Pruning *pruning = context;
    const Expr *value = pruning->batch->values.items[slot];
    Arena *arena = &pruning->batch->arena;
    Undecoded *bad = &pruning->undecoded;
    bad->count = 0;
    if (!expr_is_field(value))
        return repeat_field(pruning->env, arena, ordinal_cell(0), 1, TYPE_FIELD, (Notation){}, out, bad);
    const PathColumn *column = &pruning->schema.path_columns.items[value->column];
    Cell field;
    bool is_given;
    TRY(path_value(pruning->env, arena, column, pruning->path, &field, &is_given));
    TRY(repeat_field(pruning->env, arena, field, 1, value->type, column->notation, out, bad));
    pruning->is_in_doubt |= !is_given || bad->count || (column->is_filename && !pruning->is_whole);
    return true;
}

static bool open_batch(Pruning *pruning) {
    const Exprs *all = &pruning->plan.pool.all;
    Exprs stored = {};
    for (size_t i = 0; i < all->count; i++)
        if (all->items[i]->kind == EXPR_STORED) TRY(exprs_add(pruning->env, &stored, all->items[i]));
    TRY(evaluator_open(&pruning->evaluator, pruning->env, &pruning->plan.pool));
    TRY(pruning->batch = batch_new(&pruning->evaluator, &stored, nullptr));
    pruning->batch->fill = fill_column;
    pruning->batch->context = pruning;
    return true;
}

static bool may_pass(Pruning *pruning, const Test *test, bool *passes) {
    if (!test->condition) {
        TRY(may_pass(pruning, test->first, passes));
        return *passes != test->needs_both || may_pass(pruning, test->second, passes);
    }
    char *failure = pruning->evaluator.error->message;
    *failure = '\0';
    pruning->is_in_doubt = false;
    const Column *truth = frame_get(batch_begin(pruning->batch, 1), test->condition);
    TRY(truth);
    *passes = truth->ints[0] == 1 || pruning->is_in_doubt || *failure;
    return true;
}

/* ---- The filter ---- */

static bool prepare(FileFilter *self, const Table *table) {
    Pruning *pruning = (Pruning *)self;
    Env *env = pruning->env;
    pruning->sink = (ConditionSink){table, !self->ignores_filename, add_condition, end_use};
    pruning->plan = (Plan){.pool = {.env = env}, .schemas = &pruning->schema, .table_count = 1};
    pruning->all = nullptr;
    pruning->path = nullptr;
    pruning->use_count = 0;
    self->reads_filename = false;
    TRY(make_schema(env, table, &pruning->schema));
    TRY(pruning->job
            ? conditions_in_job(env, pruning->job, pruning->run->tables, pruning->index, &pruning->sink)
            : conditions_in_query(env, pruning->query, pruning->from, &pruning->sink));
    return !pruning->all || open_batch(pruning);
}

static bool needs(FileFilter *self, const char *path, bool is_whole, bool *is_needed) {
    Pruning *pruning = (Pruning *)self;
    *is_needed = true;
    if (!pruning->all) return true;
    bool is_known = pruning->path && !self->reads_filename && same_directory(pruning->path, path);
    pruning->path = path;
    pruning->is_whole = is_whole;
    if (!is_known) TRY(env_proceed(pruning->env) && may_pass(pruning, pruning->all, &pruning->was_needed));
    *is_needed = pruning->was_needed;
    return true;
}

static Pruning *pruning_new(Run *run) {
    Pruning *pruning = env_alloc(&run->cluster.env, sizeof *pruning);
    if (pruning)
        *pruning =
            (Pruning){.base = {.prepare = prepare, .needs = needs}, .run = run, .env = &run->cluster.env};
    return pruning;
}

FileFilter *pruning_for_job(Run *run, const ParsedJob *job, size_t index) {
    Pruning *pruning = pruning_new(run);
    if (!pruning) return nullptr;
    pruning->job = job;
    pruning->index = index;
    return &pruning->base;
}

FileFilter *pruning_for_query(Run *run, const Query *query, const From *from) {
    Pruning *pruning = pruning_new(run);
    if (!pruning) return nullptr;
    pruning->query = query;
    pruning->from = from;
    return &pruning->base;
}
