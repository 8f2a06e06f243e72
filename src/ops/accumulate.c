#include "ops/accumulate.h"

#include <stdckdint.h>

#include "simd/compute.h"

/* Finer values are rare, and would leave the others too few whole digits. */
enum { FINEST_SCALE = 9 };

bool accumulation_merge(Env *env, Arena *arena, Accumulation kind, Cell *state, Cell other) {
    if (cell_is_empty(other)) return true;
    bool adds = kind <= ACCUMULATE_SUM;
    int64_t sum;
    if (adds && state->high == other.high && decimal_is_small(other) &&
        !ckd_add(&sum, (int64_t)state->low, (int64_t)other.low) && sum != MISSING_INT) {
        state->low = (uint64_t)sum;
        return true;
    }
    if (adds && !cell_is_empty(*state)) return decimal_apply(env, arena, DECIMAL_ADD, *state, other, state);
    if (cell_is_empty(*state) || (decimal_compare(other, *state) < 0) == (kind == ACCUMULATE_MIN))
        *state = other;
    return true;
}

/* Lets the loops below keep the layout in registers. */
typedef struct {
    char *first;
    size_t stride;
} States;

static States states_of(const Tally *tally) {
    return (States){(char *)((int64_t *)keytable_payload(tally->table, 0) + tally->slot),
                    tally->table->index.stride};
}

static inline int64_t *state_at(States states, size_t id) {
    return (int64_t *)(states.first + id * states.stride);
}

/* A new group's sum can start at 0 if it is about to get a value. */
static void begin_states(Tally *tally, bool gets_value) {
    States states = states_of(tally);
    bool from_zero = tally->kind <= ACCUMULATE_COUNTS || (tally->kind == ACCUMULATE_SUM && gets_value);
    size_t end = tally->table->index.count;
    for (size_t id = tally->begun; id < end; id++)
        *state_at(states, id) = from_zero ? 0 : MISSING_INT;
    tally->has_gaps |= !from_zero && tally->begun < end;
    tally->begun = end;
}

static bool add_to_excess(Tally *tally, Arena *arena, size_t id, Cell number) {
    Env *env = tally->table->env;
    Buffer *all = &tally->excess;
    size_t needed = (id + 1) * sizeof(Cell);
    if (all->size < needed) {
        TRY(buffer_reserve(env, all, needed - all->size));
        memset(all->data + all->size, 0, needed - all->size);
        all->size = needed;
    }
    Cell *kept = (Cell *)all->data + id, merged = *kept;
    TRY(accumulation_merge(env, arena, tally->kind, &merged, number));
    if (cell_is_long(merged) && merged.high == kept->high) {
        memmove((char *)cell_data(kept), cell_data(&merged), cell_size(merged));
        return true;
    }
    *kept = merged;
    return cell_keep(env, &tally->limbs, kept);
}

static bool refine_scale(Tally *tally, Arena *arena, unsigned scale) {
    States states = states_of(tally);
    int64_t factor = powers_of_ten[scale - tally->scale];
    for (size_t id = 0; id < tally->table->index.count; id++) {
        int64_t *state = state_at(states, id), old = *state;
        if (old == MISSING_INT || !ckd_mul(state, old, factor)) continue;
        *state = tally->kind > ACCUMULATE_SUM ? MISSING_INT : 0;
        TRY(add_to_excess(tally, arena, id, decimal_small(old, tally->scale)));
    }
    if (ckd_mul(&tally->bound, tally->bound, factor)) tally->bound = UINT64_MAX;
    tally->scale = scale;
    return true;
}

static bool add_with_care(Tally *tally, Arena *arena, const int64_t *values, const uint32_t *ids,
                          size_t count) {
    States states = states_of(tally);
    for (size_t i = 0; i < count; i++) {
        int64_t *state = state_at(states, ids[i]), old = *state, sum;
        /* Masks and not branches, since neither a missing value nor a new group can be predicted. */
        int64_t absent = -(int64_t)(values[i] == MISSING_INT), fresh = -(int64_t)(old == MISSING_INT);
        if (UNLIKELY(ckd_add(&sum, old & ~fresh, values[i] & ~absent) || sum == MISSING_INT))
            TRY(add_to_excess(tally, arena, ids[i], decimal_small(values[i], tally->scale)));
        else
            *state = sum | (absent & fresh & MISSING_INT);
    }
    return true;
}

/* MISSING_INT is the least value, and one less than it is the greatest. */
static void keep_extremes(const Tally *tally, const int64_t *values, const uint32_t *ids, size_t count) {
    States states = states_of(tally);
    bool least = tally->kind == ACCUMULATE_MIN;
    for (size_t i = 0; i < count; i++) {
        int64_t *state = state_at(states, ids[i]);
        bool better =
            least ? (int64_t)((uint64_t)values[i] - 1) < (int64_t)((uint64_t)*state - 1) : values[i] > *state;
        *state = better ? values[i] : *state;
    }
}

/* Whether no sum can overflow, even if all values of so many bits go to one group. */
static bool has_headroom(Tally *tally, unsigned bits, size_t count) {
    unsigned __int128 bound = tally->bound + ((unsigned __int128)count << bits);
    tally->bound = bound < UINT64_MAX ? (uint64_t)bound : UINT64_MAX;
    return bound <= INT64_MAX;
}

static void count_rows(const Tally *counter, const uint32_t *ids, size_t count) {
    States states = states_of(counter);
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        ++*state_at(states, ids[i]);
}

ALWAYS_INLINE void add_plainly(const Tally *tally, bool and_count, const int64_t *values, const uint32_t *ids,
                               size_t count) {
    States states = states_of(tally);
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        int64_t *state = state_at(states, ids[i]);
        if (and_count) {
            CellBits pair;
            memcpy(&pair, state - 1, sizeof pair);
            pair += (CellBits){1, (uint64_t)values[i]};
            memcpy(state - 1, &pair, sizeof pair);
        } else {
            *state += values[i];
        }
    }
}

/* The input's values on the tally's scale, in `spare` if need be; NULL if they do not fit an int64 there. */
static const int64_t *on_scale(const Tally *tally, const Column *input, size_t count, int64_t *spare,
                               unsigned *bits) {
    if (!input->narrow || input->scale > tally->scale) return nullptr;
    Scaled scaled = {input->ints, powers_of_ten[tally->scale - input->scale]};
    *bits = input->bits + bit_length((uint64_t)scaled.factor - 1);
    if (*bits > NARROW_BITS) return nullptr;
    if (scaled.factor == 1) return input->ints;
    compute_kernels(tally->table->env)->rescale(scaled, count, spare);
    return spare;
}

static bool add_values(Tally *tally, const Tally *counter, Arena *arena, const Column *input,
                       const uint32_t *ids, size_t count) {
    if (input->narrow && input->scale > tally->scale && input->scale <= FINEST_SCALE)
        TRY(refine_scale(tally, arena, input->scale));
    int64_t spare[BATCH_ROWS + BATCH_PADDING];
    unsigned bits = 0;
    const int64_t *values = on_scale(tally, input, count, spare, &bits);
    bool adds = values && tally->kind <= ACCUMULATE_SUM;
    if (adds && has_headroom(tally, bits, count) && !tally->has_gaps && !input->has_missing) {
        if (counter)
            add_plainly(tally, true, values, ids, count);
        else
            add_plainly(tally, false, values, ids, count);
        return true;
    }
    if (counter) count_rows(counter, ids, count);
    if (adds) return add_with_care(tally, arena, values, ids, count);
    if (values) keep_extremes(tally, values, ids, count);
    for (size_t i = 0; !values && i < count; i++)
        TRY(add_to_excess(tally, arena, ids[i], column_number(input, i)));
    return true;
}

bool tally_add(Tally *tally, Tally *counter, Arena *arena, const Column *input, const uint32_t *ids,
               size_t count) {
    begin_states(tally, count && input && input->narrow && !input->has_missing);
    if (counter) begin_states(counter, true);
    if (input) return add_values(tally, counter, arena, input, ids, count);
    count_rows(tally, ids, count);
    return true;
}

bool tally_read(const Tally *tally, Arena *arena, size_t first, size_t count, Column *out) {
    States states = states_of(tally);
    for (size_t i = 0; i < count; i++)
        out->ints[i] = *state_at(states, first + i);
    column_measure(out, count, tally->scale);
    size_t with_excess = tally->excess.size / sizeof(Cell);
    if (first >= with_excess) return true;
    TRY(column_cells(tally->table->env, arena, out, count));
    for (size_t i = 0; i < count && first + i < with_excess; i++)
        TRY(accumulation_merge(tally->table->env, arena, tally->kind, &out->cells[i],
                               ((const Cell *)tally->excess.data)[first + i]));
    column_narrow(out, count);
    return true;
}

size_t tally_extra_bytes(const Tally *tally) {
    return tally->excess.size + tally->limbs.size;
}

void tally_clear(Tally *tally) {
    tally->begun = tally->bound = 0;
    tally->has_gaps = false;
    buffer_free(tally->table->env, &tally->excess);
    arena_free(tally->table->env, &tally->limbs);
}
