/* The caller's combine function as an aggregate. A group's state is its first value, with the others combined
 * into it. */
#include "base/emitter.h"
#include "expr/aggregate.h"

enum { VALUE_ALIGNMENT = 8 };

typedef struct {
    AggregateFunction function;
    mpjoin_steps steps;
} Combiner;

static bool combine_values(States *states, const Update *update) {
    const mpjoin_steps steps = ((const Combiner *)states->function)->steps;
    const Cell *values = update->input->cells;
    void *aligned = arena_alloc(states->env, update->arena, steps.value_size);
    TRY(aligned);
    for (size_t i = 0; i < update->count; i++) {
        const void *value = cell_data(&values[i]);
        void *total = state_at(states, update->groups[i]);
        if (UNLIKELY(cell_size(values[i]) != steps.value_size))
            return env_refuse(states->env, "a value of %zu bytes was emitted, but value_size is %zu",
                              cell_size(values[i]), steps.value_size);
        if (UNLIKELY(update->groups[i] == states->begun)) {
            memcpy(total, value, steps.value_size);
            states->begun++;
            continue;
        }
        if (UNLIKELY((uintptr_t)value % VALUE_ALIGNMENT)) value = memcpy(aligned, value, steps.value_size);
        TRY(callback_succeeded(states->env, "combine", steps.combine(steps.context, total, value)));
    }
    return true;
}

static bool read_values(const States *states, Arena *, size_t first, size_t count, Column *out) {
    size_t size = ((const Combiner *)states->function)->steps.value_size;
    for (size_t i = 0; i < count; i++)
        cell_store(&out->cells[i], state_at(states, first + i), size);
    column_set_cells(out, false);
    return true;
}

const AggregateFunction *aggregate_of_combiner(Env *env, const mpjoin_steps *steps) {
    Combiner *combiner = env_alloc(env, sizeof *combiner);
    if (!combiner) return nullptr;
    size_t size = (steps->value_size + VALUE_ALIGNMENT - 1) / VALUE_ALIGNMENT * VALUE_ALIGNMENT;
    *combiner = (Combiner){
        {"combine", 1, TYPE_FIELD, TYPE_FIELD, size, .update = combine_values, .read = read_values}, *steps};
    return &combiner->function;
}
