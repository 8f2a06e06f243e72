#include "plan/sort.h"

#include "base/hash.h"

bool sort_keys_list(Env *env, const SortKeys *keys, Exprs *values) {
    for (size_t i = 0; i < keys->count; i++)
        TRY(exprs_add(env, values, keys->items[i].value));
    return true;
}

uint64_t sort_keys_sign(const SortKeys *keys, uint64_t hash) {
    for (size_t i = 0; i < keys->count; i++)
        HASH_STEP(hash, keys->items[i].descending, keys->items[i].nulls_first);
    return hash;
}

Node *plan_sort(Plan *plan, Node *input, SortPlan sort, const char *label) {
    Env *env = plan->pool.env;
    SortPlan *kept = env_alloc(env, sizeof *kept);
    input = plan_with_order(plan, input);
    if (!kept || !input) return nullptr;
    *kept = sort;
    Node node = {NODE_SORT,   .input = input, .label = label, .passes_input = true, .stores_input = true,
                 .sort = kept};
    if (!sort_keys_list(env, &sort.keys, &node.reads) || !exprs_add_all(env, &node.reads, &input->order))
        return nullptr;
    Node *added = plan_add_node(plan, node);
    if (!added) return nullptr;
    added->signature = sort_keys_sign(&sort.keys, added->signature);
    HASH_STEP(added->signature, sort.offset, sort.limit);
    return added;
}
