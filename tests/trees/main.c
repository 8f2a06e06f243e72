/* run_tree STRATEGY BLOCK MEMORY PAUSE TABLES STEP...: runs a tree over the tables 0.csv, 1.csv, ... and
 * writes out.txt. With PAUSE, it first stops a few times, each after so many reports of progress, and resumes
 * with the next strategy.
 *
 * Every node has a text k and a number v. The steps work on a stack, and tests/test_trees.py says what each
 * means.
 */
#include "../collective.h"
#include "engine/run.h"
#include "plan/lower.h"
#include "plan/sources.h"

enum { MOST_TABLES = 16, MOST_PAUSES = 4 };

static char **steps;
static mpjoin_outcome outcome;

void describe_case(void) {
    fprintf(stderr, "%s\n%s", outcome.message, outcome.plan);
}

typedef struct {
    Node *node;
    const Expr *k, *v;
} Rows;

static Exprs list(Plan *plan, const Expr *first, const Expr *second) {
    Exprs both = {};
    CHECK(exprs_add(plan->pool.env, &both, first) && (!second || exprs_add(plan->pool.env, &both, second)));
    return both;
}

static const Expr *number(Plan *plan, int64_t value) {
    return expr_constant(&plan->pool, TYPE_NUMBER, decimal_small(value, 0));
}

static Rows scan(Plan *plan, size_t table) {
    return (Rows){plan_scan(plan, table), expr_stored(&plan->pool, table, 0, TYPE_FIELD),
                  expr_stored(&plan->pool, table, 1, TYPE_NUMBER)};
}

static Rows total(Plan *plan, Rows in) {
    Grouping grouping = {.keys = list(plan, in.k, nullptr)};
    const Expr *k = expr_derived_from(&plan->pool, in.k);
    const Expr *v = aggregate_result(&plan->pool, &grouping, aggregate_find("sum", in.v), in.v);
    return (Rows){plan_aggregate(plan, in.node, grouping, list(plan, k, nullptr)), k, v};
}

static Rows top(Plan *plan, Rows in, uint64_t count, bool per_key) {
    TopPlan rules = {
        .count = count, .groups = per_key ? list(plan, in.k, nullptr) : (Exprs){}, .order = in.v};
    return (Rows){plan_top(plan, in.node, rules, list(plan, in.k, in.v)), in.k, in.v};
}

static Rows words(Plan *plan, Rows in) {
    static const mpjoin_words rules = {.split = MPJOIN_SPLIT_SPACE};
    const Expr *word = expr_derived(&plan->pool, TYPE_FIELD);
    return (Rows){plan_explode(plan, in.node, in.k, word, &rules), word, in.v};
}

static int emit_pair(void *, const mpjoin_row *row, mpjoin_emitter *out) {
    return mpjoin_emit(out, row->fields[0].data, row->fields[0].size, row->fields[1].data,
                       row->fields[1].size);
}

static int emit_last(void *, mpjoin_bytes key, mpjoin_values *values, mpjoin_emitter *out) {
    char last[256];
    size_t size = 0;
    for (mpjoin_bytes value; mpjoin_next_value(values, &value); size = value.size) {
        CHECK(value.size <= sizeof last);
        memcpy(last, value.data, value.size);
    }
    return mpjoin_emit_row(out, (mpjoin_bytes[]){key, {last, size}}, 2);
}

static Results results_of(Plan *plan, Rows in) {
    Result *both = env_alloc(plan->pool.env, 2 * sizeof *both);
    CHECK(both);
    both[0] = (Result){"k", in.k, .places = DECIMAL_SHORTEST};
    both[1] = (Result){"v", in.v, .places = DECIMAL_SHORTEST};
    return (Results){both, 2};
}

static Rows last(Plan *plan, Rows in) {
    static const mpjoin_steps functions = {.map = emit_pair, .reduce = emit_last};
    const Expr *k = expr_derived(&plan->pool, TYPE_FIELD), *text = expr_derived(&plan->pool, TYPE_FIELD);
    Expr parse = {EXPR_CALL, TYPE_NUMBER, .function = function_next(nullptr, "try cast"), .operands = {text}};
    Node *node =
        plan_steps(plan, in.node, (MapPlan){&functions, .fields = results_of(plan, in)}, list(plan, k, text));
    return (Rows){node, k, expr_intern(&plan->pool, parse)};
}

static Rows new_columns(Plan *plan, Rows in) {
    return (Rows){.k = expr_derived(&plan->pool, in.k->type), .v = expr_derived(&plan->pool, in.v->type)};
}

static Rows project(Plan *plan, Rows in, bool hides_input) {
    Rows out = new_columns(plan, in);
    out.node = plan_project(plan, in.node, list(plan, in.k, in.v), list(plan, out.k, out.v), hides_input);
    return out;
}

/* The rows keep their order, for whatever follows. */
static Rows join(Plan *plan, Rows left, Rows right, mpjoin_how how) {
    ExprPool *pool = &plan->pool;
    Exprs left_keys = list(plan, left.k, nullptr), right_keys = list(plan, right.k, nullptr);
    JoinPlan keys = {how,      MPJOIN_UNMATCHED_SKIP,  left_keys, right_keys, left_keys, right_keys,
                     NO_TABLE, .right_table = NO_TABLE};
    Rows out = {plan_join(plan, left.node, right.node, keys), left.k, left.v};
    CHECK(out.node);
    if (how != MPJOIN_SEMI && how != MPJOIN_ANTI) {
        out.k = EXPR_CALL_OF(pool, "first filled", left.k, right.k);
        out.v = EXPR_CALL_OF(pool, "-", EXPR_CALL_OF(pool, "coalesce", left.v, number(plan, 1)),
                             EXPR_CALL_OF(pool, "coalesce", right.v, number(plan, 2)));
    }
    if (plan->nodes.count % 2)
        return project(plan, (Rows){plan_restore_order(plan, out.node), out.k, out.v}, false);
    out.node = plan_reorder(plan, out.node, list(plan, out.k, out.v));
    return out;
}

static Rows reread(Plan *plan, Rows kept) {
    return project(plan, (Rows){plan_reread(plan, kept.node), kept.k, kept.v}, true);
}

static Rows unite(Plan *plan, Rows first, Rows second) {
    Rows out = new_columns(plan, first);
    out.node = plan_union(plan, first.node, list(plan, first.k, first.v), second.node,
                          list(plan, second.k, second.v), list(plan, out.k, out.v));
    return out;
}

static Rows values(Plan *plan, int count) {
    ExprPool *pool = &plan->pool;
    ValuesPlan rows = {.rows = (size_t)count};
    for (int i = 0; i < count; i++) {
        CHECK(exprs_add(pool->env, &rows.cells, EXPR_CALL_OF(pool, "key text", number(plan, i))));
        CHECK(exprs_add(pool->env, &rows.cells, number(plan, i % 9)));
    }
    Rows out = {.k = expr_derived(pool, TYPE_FIELD), .v = expr_derived(pool, TYPE_NUMBER)};
    out.node = plan_values(plan, rows, list(plan, out.k, out.v));
    return out;
}

static Rows change(Plan *plan, Rows in, const char *name, int argument) {
    if (!strcmp(name, "above"))
        return (Rows){
            plan_filter(plan, in.node, EXPR_CALL_OF(&plan->pool, ">", in.v, number(plan, argument))), in.k,
            in.v};
    if (!strcmp(name, "rekey")) return (Rows){in.node, EXPR_CALL_OF(&plan->pool, "key text", in.v), in.v};
    if (!strcmp(name, "project")) return project(plan, in, argument % 2);
    if (!strcmp(name, "total")) return total(plan, in);
    if (!strcmp(name, "words")) return words(plan, in);
    if (!strcmp(name, "last")) return last(plan, in);
    return top(plan, in, (uint64_t)argument, !strcmp(name, "each"));
}

static bool plan_steps_given(Env *env, const ParsedJob *job, Schema *schemas, Plan *plan) {
    *plan = (Plan){.pool = {.env = env}, .schemas = schemas, .table_count = job->table_count};
    Rows stack[MOST_TABLES], *end = stack;
    for (char **step = steps; *step; step += 2) {
        int argument = atoi(step[1]);
        if (!strcmp(*step, "scan")) {
            *end++ = scan(plan, (size_t)argument);
        } else if (!strcmp(*step, "values")) {
            *end++ = values(plan, argument);
        } else if (!strcmp(*step, "twice")) {
            Rows kept = {plan_keep(plan, end[-1].node), end[-1].k, end[-1].v};
            end[-1] = reread(plan, kept);
            *end++ = reread(plan, kept);
        } else if (!strcmp(*step, "union")) {
            end--;
            end[-1] = unite(plan, end[-1], end[0]);
        } else if (!strcmp(*step, "join")) {
            end--;
            end[-1] = join(plan, end[-1], end[0], (mpjoin_how)argument);
        } else {
            end[-1] = change(plan, end[-1], *step, argument);
        }
        CHECK(end[-1].node);
        end[-1].node->label = *step;
    }
    CHECK(end == stack + 1);
    return plan_output(plan, NODE_WRITE, stack->node,
                       (WritePlan){OUTPUT_RESULT, results_of(plan, *stack), NO_COLUMN});
}

static volatile sig_atomic_t must_pause;

static void count_down(void *reports, const mpjoin_progress *) {
    if (!--*(long *)reports) must_pause = 1;
}

int main(int count, char **arguments) {
    MPI_Init(&count, &arguments);
    CHECK(count > 6);
    long pause = atol(arguments[4]), reports;
    size_t tables = (size_t)atoi(arguments[5]);
    CHECK(tables <= MOST_TABLES);
    steps = arguments + 6;

    static char names[MOST_TABLES][16];
    static const char *paths[MOST_TABLES][2];
    mpjoin_join all[MOST_TABLES];
    for (size_t i = 0; i < tables; i++) {
        snprintf(names[i], sizeof *names, "%zu.csv", i);
        paths[i][0] = names[i];
        all[i] = (mpjoin_join){{.paths = paths[i], .dialect.header = MPJOIN_YES}, "k", MPJOIN_LOOKUP};
    }
    /* Only its tables and its settings count. */
    mpjoin_plan spec = {
        .input = all[0].table,
        .joins = all + 1,
        .join_count = tables - 1,
        .by = "k, v",
        .output.path = "out.txt",
        .overwrite = true,
        .strategy = (mpjoin_strategy)atoi(arguments[1]),
        .checkpoint = {pause ? "saved" : nullptr, .pause = &must_pause},
        .progress = count_down,
        .progress_context = &reports,
        .testing = {strtoull(arguments[2], nullptr, 10), strtoull(arguments[3], nullptr, 10)}};
    for (int pauses = 0; !pauses || outcome.status == MPJOIN_PAUSED; pauses++) {
        must_pause = 0;
        reports = pauses < MOST_PAUSES ? pause : 0;
        run_planned(&spec, MPI_COMM_WORLD, &outcome, plan_steps_given);
        spec.strategy = spec.strategy == MPJOIN_REPARTITION ? MPJOIN_BROADCAST : MPJOIN_REPARTITION;
    }
    CHECK(outcome.status == MPJOIN_OK);
    MPI_Finalize();
    return 0;
}
