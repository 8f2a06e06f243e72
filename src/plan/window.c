#include "plan/window.h"

#include "base/hash.h"
#include "base/list.h"
#include "plan/sort.h"

static bool same_call(const WindowCall *a, const WindowCall *b) {
    return a->function == b->function && a->input == b->input && a->fallback == b->fallback &&
           a->counts_rows == b->counts_rows && a->first == b->first && a->last == b->last &&
           a->tiles == b->tiles;
}

const AggregateFunction *window_call_aggregate(const WindowCall *call) {
    switch (call->function) {
    case WINDOW_COUNT: return aggregate_find("count", call->input);
    case WINDOW_SUM: return aggregate_find("sum", call->input);
    case WINDOW_MIN: return aggregate_find("min", call->input);
    case WINDOW_MAX: return aggregate_find("max", call->input);
    default: return nullptr;
    }
}

static const Expr *new_column(ExprPool *pool, const WindowCall *call) {
    switch (call->function) {
    case WINDOW_SUM: return expr_derived(pool, call->input->type == TYPE_FLOAT ? TYPE_FLOAT : TYPE_NUMBER);
    case WINDOW_MIN:
    case WINDOW_MAX:
    case WINDOW_FIRST_VALUE:
    case WINDOW_LAST_VALUE: return expr_derived_from(pool, call->input);
    default: return expr_derived(pool, TYPE_NUMBER);
    }
}

const Expr *window_add(ExprPool *pool, WindowPlan *window, WindowCall call) {
    if (window_function_ranks(call.function)) call = (WindowCall){call.function, .tiles = call.tiles};
    for (size_t i = 0; i < window->count; i++)
        if (same_call(&window->calls[i], &call)) return window->calls[i].column;
    call.column = new_column(pool, &call);
    return LIST_APPEND(pool->env, window->calls, window->count, call) ? call.column : nullptr;
}

static bool list_expressions(Env *env, const WindowPlan *window, Node *node) {
    TRY(exprs_add_all(env, &node->reads, &window->partition) &&
        sort_keys_list(env, &window->order, &node->reads) && exprs_add_all(env, &node->reads, &window->ties));
    for (const WindowCall *call = window->calls; call < window->calls + window->count; call++) {
        if (call->input) TRY(exprs_add(env, &node->reads, call->input));
        if (call->fallback) TRY(exprs_add(env, &node->reads, call->fallback));
        TRY(exprs_add(env, &node->columns, call->column));
    }
    return true;
}

static uint64_t sign_window(const WindowPlan *window, uint64_t hash) {
    HASH_STEP(hash, window->partition.count, window->most_rank);
    for (const WindowCall *call = window->calls; call < window->calls + window->count; call++) {
        HASH_STEP(hash, call->function, 2 * (uint64_t)call->tiles + call->counts_rows);
        HASH_STEP(hash, (uint64_t)call->first, (uint64_t)call->last);
    }
    return sort_keys_sign(&window->order, hash);
}

/* Whether it gives rows of its input, each at most once, and has no order of its own to put them in. */
static bool only_passes_rows(const Node *node) {
    switch (node->kind) {
    case NODE_FILTER:
    case NODE_NUMBER:
    case NODE_KEEP:
    case NODE_REREAD: return true;
    case NODE_PROJECT: return node->passes_input;
    case NODE_JOIN: return !node->join->filters_right && !join_multiplies(node->join);
    default: return false;
    }
}

/* The window whose sort has put the rows in their present order, or NULL. */
static const WindowPlan *earlier_window(const Node *node) {
    while (node && only_passes_rows(node))
        node = node->input;
    return node && node->kind == NODE_WINDOW ? node->window : nullptr;
}

Node *plan_sorted_window(Plan *plan, Node *input, WindowPlan window) {
    Env *env = plan->pool.env;
    WindowPlan *kept = env_alloc(env, sizeof *kept);
    const WindowPlan *earlier = earlier_window(input);
    if (!earlier) input = plan_with_order(plan, input);
    if (!kept || !input) return nullptr;
    *kept = window;
    kept->follows_window = earlier != nullptr;
    kept->ties = earlier ? earlier->ties : input->order;
    Node node = {NODE_WINDOW,          .input = input,       .label = window.label,
                 .passes_input = true, .stores_input = true, .window = kept};
    Node *added = list_expressions(env, kept, &node) ? plan_add_node(plan, node) : nullptr;
    if (added) added->signature = sign_window(kept, added->signature);
    return added;
}
