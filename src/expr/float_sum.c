/* The exact sum of floats, rounded once, so that it does not depend on the order of the rows.
 *
 * In the table a sum is an integer of 128 bits, in a unit that all groups share. The first values choose the
 * unit, and with it a window of 63 binary orders of magnitude. Adding a value in the window costs one
 * multiplication and one addition. The rare values outside it go to the group's overflow. If they
 * stop being rare, as when the values grow, all sums move there and a new unit is chosen.
 *
 * As a cell, a sum is a list of terms, each an integer of 128 bits times a power of two. Checkpoints store
 * it.
 */
#include <float.h>
#include <limits.h>
#include <stdckdint.h>

#include "base/cell_set.h"
#include "base/decimal_big.h"
#include "base/read_ahead.h"
#include "expr/aggregate_kernels.h"
#include "expr/kernels.h"
#include "simd/totals.h"

enum {
    FRACTION_BITS = DBL_MANT_DIG - 1,
    INFINITE_EXPONENT = 2047,
    UNIT_BIAS = 1075,   /* a float is its mantissa times 2^(biased exponent - UNIT_BIAS) */
    BELOW_LARGEST = 36, /* orders that the window has below the first values; the rest is headroom */
    UNIT_STEP = 8,      /* units are multiples of this, so that the terms of different ranks merge */
    HIGHEST_UNIT = INFINITE_EXPONENT - SUM_WINDOW,
    OUTLIER_STEP = 32,
    EXPONENT_OF_TWO = 1024,
    PLUS_INFINITY = INT16_MAX,
    MINUS_INFINITY = INT16_MAX - 1,
};

typedef struct __attribute__((packed, may_alias)) {
    Int128 value;
    int16_t exponent; /* biased, or one of the infinities */
} Term;

typedef Int128 Sum __attribute__((aligned(8), may_alias));

#define SAFE_BOUND 0x1p126 /* no sum below it overflows, though the bound itself is rounded */
#define NULL_SUM ((Int128)((UInt128)1 << 127))

static size_t term_count(Cell sum) {
    return cell_size(sum) / sizeof(Term);
}

static const Term *terms_of(const Cell *sum) {
    return (const Term *)cell_data(sum);
}

static Cell cell_of_terms(const Term *terms, size_t count) {
    return cell_long((const char *)terms, count * sizeof(Term));
}

/* ---- Merging ---- */

static bool absorb(Term *term, Term other) {
    Int128 sum;
    if (term->exponent != other.exponent || ckd_add(&sum, term->value, other.value)) return false;
    term->value = sum;
    return true;
}

bool merge_float_sums(Env *env, Arena *arena, Cell *state, Cell other) {
    if (cell_is_empty(other)) return true;
    size_t count = term_count(*state);
    Term *terms = arena_alloc(env, arena, cell_size(*state) + cell_size(other));
    TRY(terms);
    /* Most sums have one or two terms, which need no call. */
    if (count) terms[0] = terms_of(state)[0];
    if (count > 1) terms[1] = terms_of(state)[1];
    if (count > 2) memcpy(terms + 2, terms_of(state) + 2, (count - 2) * sizeof *terms);
    for (size_t i = 0; i < term_count(other); i++) {
        size_t place = 0;
        while (place < count && !absorb(&terms[place], terms_of(&other)[i]))
            place++;
        if (place == count) terms[count++] = terms_of(&other)[i];
    }
    cell_set(state, cell_of_terms(terms, count));
    return true;
}

/* ---- Adding rows ---- */

static int exponent_of(double value) {
    return (int)(real_bits(value) >> FRACTION_BITS & INFINITE_EXPONENT);
}

/* 0 if no value is an ordinary float. */
static int choose_unit(const Real *values, size_t count) {
    int largest = 0;
    for (size_t i = 0; i < count; i++)
        if (exponent_of(values[i]) > largest && isfinite(values[i])) largest = exponent_of(values[i]);
    if (!largest) return 0;
    int unit = (largest - BELOW_LARGEST) / UNIT_STEP * UNIT_STEP;
    return unit < 1 ? 1 : unit > HIGHEST_UNIT ? HIGHEST_UNIT : unit;
}

static Term term_of(double value) {
    if (isinf(value)) return (Term){0, value > 0 ? PLUS_INFINITY : MINUS_INFINITY};
    uint64_t hidden = (uint64_t)1 << FRACTION_BITS, mantissa = real_bits(value) % hidden;
    int exponent = exponent_of(value) ? exponent_of(value) : 1; /* a subnormal has no hidden bit */
    Int128 magnitude = (Int128)(exponent_of(value) ? mantissa + hidden : mantissa) << exponent % OUTLIER_STEP;
    return (Term){value < 0 ? -magnitude : magnitude, (int16_t)(exponent - exponent % OUTLIER_STEP)};
}

Cell float_sum_of(double value, FloatSumRoom *room) {
    static_assert(sizeof *room >= sizeof(Term));
    Term *term = (Term *)room->bytes;
    *term = value == 0 ? (Term){0, EXPONENT_OF_TWO} : term_of(value); /* a zero needs no term of its own */
    return isnan(value) ? (Cell){} : cell_of_terms(term, 1);
}

/* The unit is one that term_of() gives, so that sums of both kinds merge into few terms. */
bool floats_in_one_unit(const Cell *values, size_t count, Int128 *multiples, int *unit) {
    static_assert(MOST_IN_ONE_UNIT <= 1 << (127 - DBL_MANT_DIG - SUM_WINDOW));
    assert(count <= MOST_IN_ONE_UNIT);
    int least = INFINITE_EXPONENT, largest = 0;
    for (size_t i = 0; i < count; i++) {
        int exponent = exponent_of(real_from_bits(values[i].low));
        largest = exponent > largest ? exponent : largest;
        least = values[i].low << 1 && exponent < least ? exponent : least;
    }
    *unit = largest ? least - least % OUTLIER_STEP : EXPONENT_OF_TWO;
    TRY(least && largest < INFINITE_EXPONENT && largest - *unit < SUM_WINDOW);
    for (size_t i = 0; i < count; i++) {
        uint64_t bits = values[i].low, hidden = (uint64_t)1 << FRACTION_BITS;
        int64_t magnitude = bits << 1 ? (int64_t)(bits % hidden + hidden) : 0, sign = (int64_t)bits >> 63;
        int64_t factor = (int64_t)((uint64_t)1 << ((exponent_of(real_from_bits(bits)) - *unit) & 63));
        multiples[i] = (Int128)((magnitude ^ sign) - sign) * factor;
    }
    return true;
}

Cell float_sum_in_unit(Int128 multiple, int unit, FloatSumRoom *room) {
    Term *term = (Term *)room->bytes;
    *term = (Term){multiple, (int16_t)unit};
    return cell_of_terms(term, 1);
}

/* Most often the group's overflow has a term that can take it as it is. */
static bool add_outlier(States *states, Arena *arena, size_t group, double value) {
    Term term = term_of(value);
    states->slow_rows++;
    if (group < states->overflow.size / sizeof(Cell)) {
        const Cell *sum = (const Cell *)states->overflow.data + group;
        for (size_t i = 0; i < term_count(*sum); i++)
            if (absorb((Term *)terms_of(sum) + i, term)) return true;
    }
    return states_overflow(states, arena, group, cell_of_terms(&term, 1));
}

/* Those that have no factor, and are neither zero nor NaN. */
static bool add_outliers(States *states, const Update *update, const SplitReals *split) {
    const Real *values = update->input->reals;
    for (size_t i = 0, count = update->count; i < count; i++)
        if (UNLIKELY(!split->factors[i] & (fabs(values[i]) > 0)))
            TRY(add_outlier(states, update->arena, update->groups[i], values[i]));
    return true;
}

/* Gives a group its first value, or adds one that may not fit. */
static bool add_checked(States *states, const Update *update, const SplitReals *split) {
    for (size_t i = 0; i < update->count; i++) {
        double value = update->input->reals[i];
        Sum *state = state_at(states, update->groups[i]);
        if (UNLIKELY(*state == NULL_SUM)) {
            if (isnan(value)) continue;
            *state = 0;
            states->nulls--;
        }
        Int128 sum;
        if (LIKELY(!ckd_add(&sum, *state, (Int128)split->mantissas[i] * split->factors[i]) &&
                   sum != NULL_SUM))
            *state = sum;
        else
            TRY(add_outlier(states, update->arena, update->groups[i], value));
    }
    return true;
}

ALWAYS_INLINE void add_row(char *state, bool and_count, const SplitReals *split, size_t row) {
    *(Sum *)state += (Int128)split->mantissas[row] * split->factors[row];
    if (and_count) ((int64_t *)state)[-1]++;
}

/* It takes long enough to read ahead in two columns. */
ALWAYS_INLINE void add_unchecked(const States *states, bool and_count, const Update *update,
                                 const SplitReals *split) {
    char *first = states->first;
    const size_t stride = states->stride, count = update->count;
    const uint32_t *groups = update->groups;
    const void *ahead = read_ahead_take(states->env), *other = read_ahead_take(states->env);
    size_t i = 0;
    while (i + WORDS_PER_LINE <= count) {
        read_ahead(ahead, i);
        read_ahead(other, i);
#pragma GCC unroll 8
        for (size_t k = 0; k < WORDS_PER_LINE; k++, i++)
            add_row(first + groups[i] * stride, and_count, split, i);
    }
    for (; i < count; i++)
        add_row(first + groups[i] * stride, and_count, split, i);
}

/* In a register, since each addition in memory would wait for the last. */
static void add_to_one_group(Sum *state, size_t begin, size_t end, const SplitReals *split) {
    Int128 sum = *state;
#pragma GCC unroll 4
    for (size_t i = begin; i < end; i++)
        sum += (Int128)split->mantissas[i] * split->factors[i];
    *state = sum;
}

/* A new group's sum can start at 0 if it is about to get a value. */
static void begin_sums(States *states, bool gets_value) {
    if (!gets_value) states->nulls += states->count - states->begun;
    for (; states->begun < states->count; states->begun++)
        *(Sum *)state_at(states, states->begun) = gets_value ? 0 : NULL_SUM;
}

static bool start_again(States *states, Arena *arena, int unit) {
    for (size_t group = 0; group < states->begun; group++) {
        Sum *state = state_at(states, group);
        if (!*state || *state == NULL_SUM) continue;
        Term term = {*state, (int16_t)states->scale};
        TRY(states_overflow(states, arena, group, cell_of_terms(&term, 1)));
        *state = 0;
    }
    states->scale = unit;
    states->bound = 0;
    return true;
}

/* Starting again visits every group, so it waits for as many slow rows. */
static bool review_unit(States *states, const Update *update) {
    if (states->scale && states->slow_rows <= states->count + BATCH_ROWS) return true;
    states->slow_rows = 0;
    int unit = choose_unit(update->input->reals, update->count);
    if (unit && (unit != states->scale || states->bound >= SAFE_BOUND))
        TRY(start_again(states, update->arena, unit));
    return true;
}

static bool add_in_window(States *states, const Update *update, const SplitReals *split) {
    bool is_safe = !states->nulls && states->bound < SAFE_BOUND;
    GroupRuns runs = {.count = 1, .begins = {0, (uint32_t)update->count}};
    bool has_runs =
        states->count == 1 || total_kernels(states->env)->find_runs(update->groups, update->count, &runs);
    if (is_safe && update->row_counts && !has_runs) {
        begin_counts(update->row_counts);
        add_unchecked(states, true, update, split);
        return true;
    }
    if (update->row_counts) count_all_rows(update->row_counts, update);
    if (!is_safe) return add_checked(states, update, split);
    if (!has_runs) add_unchecked(states, false, update, split);
    for (const uint32_t *begin = runs.begins; has_runs && begin < runs.begins + runs.count; begin++)
        add_to_one_group(state_at(states, update->groups[*begin]), begin[0], begin[1], split);
    return true;
}

/* The usual batch of a total without keys. False if it needs the general way. */
static bool add_whole_column(States *states, const Update *update) {
    Int128 sum;
    TRY(states->count == 1 && states->begun && !states->nulls && states->scale);
    TRY(total_kernels(states->env)
            ->sum_reals(update->input->reals, states->scale, update->count, read_ahead_take(states->env),
                        &sum));
    double bound = states->bound + (fabs((double)(int64_t)(sum >> 64)) + 1) * 0x1p64;
    TRY(bound < SAFE_BOUND);
    states->bound = bound;
    *(Sum *)state_at(states, 0) += sum;
    if (update->row_counts) count_all_rows(update->row_counts, update);
    return true;
}

bool sum_floats(States *states, const Update *update) {
    const Real *values = update->input->reals;
    TRY(review_unit(states, update));
    if (add_whole_column(states, update)) return true;
    SplitReals split;
    /* Without a unit there is no ordinary float, so any window will do. */
    compute_kernels(states->env)
        ->split_reals(values, states->scale ? states->scale : 1, update->count, &split);

    begin_sums(states, update->count && !split.has_others);
    states->bound += (double)update->count * (double)split.largest_factor * 0x1p53;
    if (states->bound >= SAFE_BOUND) states->slow_rows += update->count;
    TRY(add_in_window(states, update, &split));
    if (split.has_others) TRY(add_outliers(states, update, &split));
    return true;
}

/* Totals sums. Those of one term in the table's unit, as most are, stay out of the overflow. */
bool sum_terms(States *states, const Update *update) {
    const Cell *sums = update->input->cells;
    bool has_nulls = !update->count;
    for (size_t i = 0; i < update->count; i++)
        has_nulls |= cell_is_empty(sums[i]);
    begin_sums(states, !has_nulls);
    for (size_t i = 0; i < update->count; i++) {
        if (cell_is_empty(sums[i])) continue;
        Term term = *terms_of(&sums[i]);
        if (!states->scale && term.exponent <= HIGHEST_UNIT) states->scale = term.exponent;
        Sum *state = state_at(states, update->groups[i]);
        if (*state == NULL_SUM) {
            *state = 0;
            states->nulls--;
        }
        states->bound += fabs((double)term.value);
        if (term_count(sums[i]) == 1 && term.exponent && term.exponent == states->scale &&
            states->bound < SAFE_BOUND)
            *state += term.value;
        else
            TRY(states_overflow(states, update->arena, update->groups[i], sums[i]));
    }
    return true;
}

bool read_float_sums(const States *states, Arena *arena, size_t first, size_t count, Column *out) {
    Term *terms = arena_alloc(states->env, arena, count * sizeof *terms);
    TRY(terms);
    for (size_t i = 0; i < count; i++) {
        terms[i] = (Term){*(Sum *)state_at(states, first + i), (int16_t)states->scale};
        out->cells[i] = terms[i].value == NULL_SUM ? (Cell){} : cell_of_terms(&terms[i], 1);
    }
    column_set_cells(out, false);
    return states_merge_overflow(states, arena, first, count, out->cells);
}

/* ---- Rounding ---- */

enum { KEPT_BITS = 62 };

static UInt128 magnitude_128(Int128 value) {
    return value < 0 ? -(UInt128)value : (UInt128)value;
}

static unsigned bits_of(UInt128 magnitude) {
    uint64_t upper = (uint64_t)(magnitude >> 64);
    return upper ? 64 + bit_length(upper) : bit_length((uint64_t)magnitude);
}

/* As a cast, which would be a slow call. It keeps the leading bits, and makes them odd if any others are set,
 * so that they round as all would. Scaling then is exact, also to a subnormal, since every float is a
 * multiple of the least one. */
static double round_term(Int128 value, long exponent) {
    UInt128 magnitude = magnitude_128(value);
    unsigned bits = bits_of(magnitude);
    unsigned dropped = bits > KEPT_BITS ? bits - KEPT_BITS : 0;
    UInt128 kept = magnitude >> dropped;
    int64_t leading = (int64_t)kept | (kept << dropped != magnitude);
    double rounded = (double)(value < 0 ? -leading : leading);
    long power = exponent + dropped - UNIT_BIAS, biased = power + DBL_MAX_EXP - 1;
    if (biased < 1 || biased >= INFINITE_EXPONENT) return scalbln(rounded, power);
    return rounded * real_from_bits((uint64_t)biased << FRACTION_BITS);
}

/* Drops bits in the same way. */
static double round_big(mpz_t sum) {
    size_t bits = mpz_sizeinbase(sum, 2), dropped = bits > KEPT_BITS ? bits - KEPT_BITS : 0;
    bool is_inexact = !mpz_divisible_2exp_p(sum, dropped);
    int sign = mpz_sgn(sum);
    mpz_tdiv_q_2exp(sum, sum, dropped);
    return round_term((Int128)sign * (mpz_get_ui(sum) | is_inexact), (long)dropped);
}

/* Initializes `sum` to that of the finite terms, in the least unit. Returns that of the infinite ones. */
static double add_terms(const Term *terms, size_t count, mpz_t sum) {
    double infinite = 0;
    mpz_t addend;
    mpz_inits(sum, addend, nullptr);
    for (const Term *term = terms; term < terms + count; term++) {
        if (term->exponent == PLUS_INFINITY || term->exponent == MINUS_INFINITY) {
            infinite += term->exponent == PLUS_INFINITY ? INFINITY : -INFINITY;
            continue;
        }
        mpz_set_si(addend, (int64_t)(term->value >> 64));
        mpz_mul_2exp(addend, addend, 64);
        mpz_add_ui(addend, addend, (uint64_t)term->value);
        mpz_mul_2exp(addend, addend, (mp_bitcnt_t)term->exponent);
        mpz_add(sum, sum, addend);
    }
    mpz_clear(addend);
    return infinite;
}

static double round_terms(const Term *terms, size_t count) {
    mpz_t sum;
    double infinite = add_terms(terms, count, sum), result = infinite == 0 ? round_big(sum) : infinite;
    mpz_clear(sum);
    return result;
}

/* Most sums need no GMP: their terms are added in a unit that leaves the largest about 120 bits. One of them
 * may lose bits, which makes the sum odd, as in round_big(). */
static double round_few_terms(const Term *terms, size_t count) {
    enum { MOST_TERMS = 64, WIDTH = 120 };
    int least = INT_MAX, top = 0;
    for (const Term *term = terms; term < terms + count; term++) {
        if (term->exponent >= INFINITE_EXPONENT || count > MOST_TERMS) return round_terms(terms, count);
        if (!term->value) continue;
        int end = term->exponent + (int)bits_of(magnitude_128(term->value));
        top = end > top ? end : top;
        least = term->exponent < least ? term->exponent : least;
    }
    if (!top) return 0;
    int unit = top - WIDTH > least ? top - WIDTH : least, inexact = 0;
    Int128 sum = 0;
    for (const Term *term = terms; term < terms + count; term++) {
        if (!term->value) continue;
        int shift = term->exponent - unit, dropped = shift < -127 ? 127 : -shift;
        sum += shift >= 0 ? (Int128)((UInt128)term->value << shift) : term->value >> dropped;
        inexact += shift < 0 && (shift < -127 || (UInt128)term->value << (128 - dropped));
    }
    if (inexact > 1 || (inexact && bits_of(magnitude_128(sum)) <= KEPT_BITS))
        return round_terms(terms, count);
    return round_term(sum | inexact, unit);
}

/* Most terms are two exact doubles, whose addition does the rounding. */
static inline double round_one_term(Term term) {
    constexpr int64_t half = INT64_C(1) << DBL_MANT_DIG;
    Int128 upper = term.value >> DBL_MANT_DIG;
    int biased = term.exponent - UNIT_BIAS + DBL_MAX_EXP - 1;
    if ((UInt128)(upper + half) > 2 * half || biased < 1) return round_term(term.value, term.exponent);
    double rounded = (double)(int64_t)upper * (double)half + (double)(int64_t)(term.value & (half - 1));
    return rounded * real_from_bits((uint64_t)biased << FRACTION_BITS);
}

void round_float_sums(const Cell *sums, size_t count, Column *out) {
    for (size_t i = 0; i < count; i++) {
        const Term *terms = terms_of(&sums[i]);
        if (cell_is_empty(sums[i]))
            out->reals[i] = NAN;
        else if (term_count(sums[i]) == 1 && terms->exponent < INFINITE_EXPONENT)
            out->reals[i] = round_one_term(*terms);
        else
            out->reals[i] = round_few_terms(terms, term_count(sums[i]));
    }
    column_set_floats(out);
}

bool round_float_sum(const Call *call) {
    round_float_sums(call->in[0]->cells, call->count, call->out);
    return true;
}

/* ---- Without rounding ---- */

/* Every binary fraction is a decimal one, since 2^-n is 5^n / 10^n. */
static bool pack_exactly(const Call *call, mpz_t sum, Cell *number) {
    mp_bitcnt_t zeros = min_size(mpz_scan1(sum, 0), UNIT_BIAS), places = UNIT_BIAS - zeros;
    mpz_t factor;
    mpz_init(factor);
    mpz_ui_pow_ui(factor, 5, places);
    mpz_tdiv_q_2exp(sum, sum, zeros);
    mpz_mul(sum, sum, factor);
    mpz_clear(factor);
    return decimal_pack(call->env, call->arena, sum, (int)places, number);
}

/* An infinite sum gives NULL. */
bool float_sum_to_number(const Call *call) {
    for (size_t i = 0; i < call->count; i++) {
        const Cell *terms = &call->in[0]->cells[i];
        mpz_t sum;
        bool is_number = add_terms(terms_of(terms), term_count(*terms), sum) == 0 && !cell_is_empty(*terms);
        call->out->cells[i] = (Cell){};
        bool succeeded = !is_number || pack_exactly(call, sum, &call->out->cells[i]);
        mpz_clear(sum);
        TRY(succeeded);
    }
    column_narrow(call->out, call->count);
    return true;
}
