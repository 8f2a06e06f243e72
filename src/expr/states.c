/* What the states of all aggregates have in common: each group's overflow. */
#include "expr/aggregate.h"

bool states_overflow(States *states, Arena *arena, size_t group, Cell value) {
    Buffer *all = &states->overflow;
    size_t needed = (group + 1) * sizeof(Cell);
    if (all->size < needed) {
        TRY(buffer_reserve(states->env, all, needed - all->size));
        memset(all->data + all->size, 0, needed - all->size);
        all->size = needed;
    }
    Cell *kept = (Cell *)all->data + group, merged = *kept;
    TRY(states->function->merge(states->env, arena, &merged, value));
    if (cell_is_long(merged) && merged.high == kept->high) { /* of the same size, so it can take that room */
        if (merged.low != kept->low) memmove((char *)cell_data(kept), cell_data(&merged), cell_size(merged));
        return true;
    }
    *kept = merged;
    return cell_keep(states->env, &states->long_cells, kept);
}

bool states_merge_overflow(const States *states, Arena *arena, size_t first, size_t count, Cell *cells) {
    const Cell *overflow = (const Cell *)states->overflow.data;
    for (size_t i = 0; i < count && first + i < states->overflow.size / sizeof(Cell); i++)
        TRY(states->function->merge(states->env, arena, &cells[i], overflow[first + i]));
    return true;
}

size_t states_overflow_bytes(const States *states) {
    return states->overflow.size + states->long_cells.size;
}

void states_clear(States *states) {
    states->begun = states->nulls = 0;
    states->bound = 0;
    buffer_free(states->env, &states->overflow);
    arena_free(states->env, &states->long_cells);
}
