/* The aggregates whose state is one int64: counts, exact sums, and the least or greatest of numbers or
 * floats. All groups share one decimal scale, and MISSING_INT is NULL. */
#include <stdckdint.h>

#include "base/cell_set.h"
#include "base/read_ahead.h"
#include "expr/aggregate_kernels.h"
#include "expr/keys.h"
#include "simd/encode.h"
#include "simd/select.h"
#include "simd/totals.h"

/* A few finer values would leave the others too few whole digits, so they set the scale only if they keep
 * coming, as squares do. */
enum { FINEST_SCALE = 9, LASTING_ROWS = 4 * BATCH_ROWS };

/* A copy of the layout, which the loops below can keep in registers. */
typedef struct {
    char *first;
    size_t stride;
} Words;

static Words words_of(const States *states) {
    return (Words){states->first, states->stride};
}

static inline int64_t *word_at(Words words, size_t group) {
    return (int64_t *)(words.first + group * words.stride);
}

static void begin_states(States *states, int64_t initial) {
    Words words = words_of(states);
    for (size_t group = states->begun, end = states->count; group < end; group++)
        *word_at(words, group) = initial;
    if (initial == MISSING_INT) states->nulls += states->count - states->begun;
    states->begun = states->count;
}

bool read_numbers(const States *states, Arena *arena, size_t first, size_t count, Column *out) {
    Words words = words_of(states);
    for (size_t i = 0; i < count; i++)
        out->ints[i] = *word_at(words, first + i);
    column_measure(out, count, (unsigned)states->scale);
    if (first >= states->overflow.size / sizeof(Cell)) return true;
    TRY(column_cells(states->env, arena, out, count));
    TRY(states_merge_overflow(states, arena, first, count, out->cells));
    column_narrow(out, count);
    return true;
}

void update_finish(Env *env, const Update *update) {
    if (!update->addends->width) return;
    total_kernels(env)->add_to_groups(update->addends, update->groups, update->count, read_ahead_take(env));
    update->addends->width = 0;
}

/* The values must last until update_finish(). */
static void add_unchecked(const States *states, const Update *update, const int64_t *values) {
    if (states->count == 1) { /* each addition in memory would wait for the last */
        *word_at(words_of(states), 0) += total_kernels(states->env)->sum_ints(values, update->count);
        return;
    }
    Addends *addends = update->addends;
    if (addends->width &&
        (addends->width == MOST_ADDENDS || states->first != addends->first + addends->width * sizeof *values))
        update_finish(states->env, update);
    if (!addends->width) *addends = (Addends){.first = states->first, .stride = states->stride};
    addends->columns[addends->width++] = values;
}

/* ---- Counts ---- */

void begin_counts(States *states) {
    begin_states(states, 0);
}

bool count_all_rows(States *states, const Update *update) {
    begin_counts(states);
    static const int64_t ones[BATCH_ROWS + BATCH_PADDING] = {[0 ... BATCH_ROWS - 1] = 1};
    if (states->count == 1)
        *word_at(words_of(states), 0) += (int64_t)update->count;
    else
        add_unchecked(states, update, ones);
    return true;
}

/* The binder has turned a field's missing words into NULL. */
bool count_values(States *states, const Update *update) {
    const Column *input = update->input;
    if (input->narrow && !input->has_missing) return count_all_rows(states, update);
    if (input->is_float && !compute_kernels(states->env)->count_nans(input->reals, update->count))
        return count_all_rows(states, update);
    begin_states(states, 0);
    Words words = words_of(states);
    const uint32_t *groups = update->groups;
    size_t count = update->count;
    if (states->count == 1)
        *word_at(words, 0) += (int64_t)(count - column_count_missing(states->env, input, count));
    else if (input->narrow)
        for (size_t i = 0; i < count; i++)
            *word_at(words, groups[i]) += input->ints[i] != MISSING_INT;
    else if (input->is_float)
        for (size_t i = 0; i < count; i++)
            *word_at(words, groups[i]) += !isnan(input->reals[i]);
    else
        for (size_t i = 0; i < count; i++)
            *word_at(words, groups[i]) += !cell_is_empty(input->cells[i]);
    return true;
}

/* ---- The common scale ---- */

/* A state that no longer fits moves to the overflow, and starts again from `initial`. */
static bool refine_scale(States *states, Arena *arena, unsigned scale, int64_t initial) {
    Words words = words_of(states);
    int64_t factor = powers_of_ten[scale - (unsigned)states->scale];
    for (size_t group = 0; group < states->count; group++) {
        int64_t *state = word_at(words, group), old = *state;
        if (old == MISSING_INT || !ckd_mul(state, old, factor)) continue;
        *state = initial;
        TRY(states_overflow(states, arena, group, decimal_small(old, (unsigned)states->scale)));
    }
    states->bound *= (double)factor;
    states->scale = (int)scale;
    return true;
}

typedef struct {
    const int64_t *values; /* NULL if they do not fit an int64 on that scale */
    unsigned bits;
    int64_t room[BATCH_ROWS + BATCH_PADDING];
} Rescaled;

static bool bring_to_scale(States *states, const Update *update, int64_t initial, Rescaled *out) {
    const Column *input = update->input;
    out->values = nullptr;
    if (!input->narrow) return true;
    bool is_finer = (int)input->scale > states->scale;
    states->slow_rows = is_finer ? states->slow_rows + update->count : 0;
    if (is_finer && (input->scale <= FINEST_SCALE || states->slow_rows > LASTING_ROWS))
        TRY(refine_scale(states, update->arena, input->scale, initial));
    if ((int)input->scale > states->scale) return true;
    Scaled scaled = {input->ints, powers_of_ten[(unsigned)states->scale - input->scale]};
    out->bits = input->bits + bit_length((uint64_t)scaled.factor - 1);
    if (out->bits > NARROW_BITS) return true;
    out->values = input->ints;
    if (scaled.factor == 1) return true;
    compute_kernels(states->env)->rescale(scaled, update->count, out->room);
    out->values = out->room;
    return true;
}

static bool overflow_all(States *states, const Update *update) {
    for (size_t i = 0; i < update->count; i++)
        TRY(states_overflow(states, update->arena, update->groups[i], column_number(update->input, i)));
    return true;
}

/* ---- Sums ---- */

bool merge_sums(Env *env, Arena *arena, Cell *state, Cell other) {
    int64_t sum;
    if (cell_is_empty(other)) return true;
    if (cell_is_empty(*state)) {
        *state = other;
    } else if (state->high == other.high && decimal_is_small(other) &&
               !ckd_add(&sum, (int64_t)state->low, (int64_t)other.low) && sum != MISSING_INT) {
        cell_set(state, (Cell){(uint64_t)sum, other.high});
    } else {
        TRY(decimal_apply(env, arena, DECIMAL_ADD, *state, other, state));
    }
    return true;
}

/* For numbers that share no int64 scale, such as floats that were printed with all their digits. */
static bool add_to_overflow(States *states, const Update *update) {
    for (size_t i = 0; i < update->count; i++) {
        size_t group = update->groups[i];
        Cell value = column_number(update->input, i);
        bool has_sum = group < states->overflow.size / sizeof(Cell);
        if (has_sum && decimal_add_in_place(((const Cell *)states->overflow.data)[group], value)) continue;
        TRY(states_overflow(states, update->arena, group, value));
    }
    return true;
}

/* Whether no sum can overflow, even if all values of so many bits go to one group. The spare bit covers the
 * rounding of the bound. */
static bool has_headroom(States *states, unsigned bits, size_t count) {
    states->bound += (double)count * (double)((uint64_t)1 << bits);
    return states->bound < 0x1p62;
}

/* A sum that would overflow moves out of the way, and starts again from the value. */
static bool add_checked(States *states, const Update *update, const int64_t *values) {
    Words words = words_of(states);
    const uint32_t *groups = update->groups;
    for (size_t i = 0, count = update->count; i < count; i++) {
        int64_t *state = word_at(words, groups[i]), old = *state, sum;
        /* Masks and not branches, since neither a missing value nor a new group can be predicted. */
        int64_t absent = -(int64_t)(values[i] == MISSING_INT), fresh = -(int64_t)(old == MISSING_INT);
        if (UNLIKELY(ckd_add(&sum, old & ~fresh, values[i] & ~absent) || sum == MISSING_INT)) {
            TRY(states_overflow(states, update->arena, groups[i],
                                decimal_small(old, (unsigned)states->scale)));
            sum = values[i];
        }
        *state = sum | (absent & fresh & MISSING_INT);
    }
    return true;
}

bool sum_numbers(States *states, const Update *update) {
    const Column *input = update->input;
    /* A new group's sum can start at 0 if it is about to get a value. */
    begin_states(states, update->count && input->narrow && !input->has_missing ? 0 : MISSING_INT);
    Rescaled scaled;
    TRY(bring_to_scale(states, update, 0, &scaled));
    bool is_safe = scaled.values && has_headroom(states, scaled.bits, update->count) && !states->nulls &&
                   !input->has_missing;
    if (!is_safe)
        return scaled.values ? add_checked(states, update, scaled.values) : add_to_overflow(states, update);
    add_unchecked(states, update, scaled.values);
    if (scaled.values == scaled.room) update_finish(states->env, update);
    /* NOLINTNEXTLINE(clang-analyzer-core.StackAddressEscape): the line above has used up the room */
    return true;
}

/* Of no counts, it is 0 and not NULL. */
bool sum_counts(States *states, const Update *update) {
    begin_states(states, 0);
    return sum_numbers(states, update);
}

/* ---- Extremes ---- */

/* MISSING_INT is the least value, and one less than it is the greatest, so it never wins. */
ALWAYS_INLINE void keep_extremes(Words words, bool least, const int64_t *values, const uint32_t *groups,
                                 size_t count) {
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        int64_t *state = word_at(words, groups[i]), old = *state, value = values[i];
        bool better = least ? (int64_t)((uint64_t)value - 1) < (int64_t)((uint64_t)old - 1) : value > old;
        *state = better ? value : old;
    }
}

static void keep_in_only_group(const States *states, bool least, int64_t value) {
    keep_extremes(words_of(states), least, &value, &(uint32_t){0}, 1);
}

ALWAYS_INLINE bool keep_extreme_number(States *states, const Update *update, bool least) {
    begin_states(states, MISSING_INT);
    Rescaled scaled;
    TRY(bring_to_scale(states, update, MISSING_INT, &scaled));
    if (!scaled.values) return overflow_all(states, update);
    if (states->count != 1) {
        keep_extremes(words_of(states), least, scaled.values, update->groups, update->count);
        return true;
    }
    IntRange range = encode_kernels(states->env)->int_range(scaled.values, update->count);
    if (range.least <= range.greatest)
        keep_in_only_group(states, least, least ? range.least : range.greatest);
    return true;
}

bool keep_least_number(States *states, const Update *update) {
    return keep_extreme_number(states, update, true);
}

bool keep_greatest_number(States *states, const Update *update) {
    return keep_extreme_number(states, update, false);
}

bool merge_least_number(Env *, Arena *, Cell *state, Cell other) {
    if (cell_is_empty(*state) || (!cell_is_empty(other) && decimal_compare(other, *state) < 0))
        *state = other;
    return true;
}

bool merge_greatest_number(Env *, Arena *, Cell *state, Cell other) {
    if (cell_is_empty(*state) || (!cell_is_empty(other) && decimal_compare(other, *state) > 0))
        *state = other;
    return true;
}

/* Floats compete by their ranks, in which -0 is below 0, so the winner does not depend on the order. */
ALWAYS_INLINE bool keep_extreme_float(States *states, const Update *update, bool least) {
    begin_states(states, MISSING_INT);
    size_t count = update->count;
    if (states->count == 1) {
        double sign = least ? -1 : 1;
        double best = sign * total_kernels(states->env)->greatest_real(update->input->reals, sign, count);
        if (isfinite(best) && best != 0) { /* the kernel does not tell -0 from 0, nor an infinity from none */
            keep_in_only_group(states, least, float_rank((int64_t)real_bits(best)));
            return true;
        }
    }
    int64_t ranks[BATCH_ROWS];
    for (size_t i = 0; i < count; i++)
        ranks[i] = isnan(update->input->reals[i]) ? MISSING_INT : float_rank(update->input->ints[i]);
    keep_extremes(words_of(states), least, ranks, update->groups, count);
    return true;
}

bool keep_least_float(States *states, const Update *update) {
    return keep_extreme_float(states, update, true);
}

bool keep_greatest_float(States *states, const Update *update) {
    return keep_extreme_float(states, update, false);
}

/* MISSING_INT is the rank of a NaN. */
bool read_extreme_floats(const States *states, Arena *, size_t first, size_t count, Column *out) {
    Words words = words_of(states);
    for (size_t i = 0; i < count; i++)
        out->ints[i] = float_rank(*word_at(words, first + i));
    column_set_floats(out);
    return true;
}

static bool ranks_below(Cell a, Cell b) {
    return float_rank((int64_t)a.low) < float_rank((int64_t)b.low);
}

bool merge_least_float(Env *, Arena *, Cell *state, Cell other) {
    if (cell_is_empty(*state) || (!cell_is_empty(other) && ranks_below(other, *state))) *state = other;
    return true;
}

bool merge_greatest_float(Env *, Arena *, Cell *state, Cell other) {
    if (cell_is_empty(*state) || (!cell_is_empty(other) && ranks_below(*state, other))) *state = other;
    return true;
}
