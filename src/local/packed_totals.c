#include "local/packed_totals.h"

#include "base/read_ahead.h"
#include "local/batch.h"

/* With fewer groups, each addition would wait for the last. */
enum { FEWEST_GROUPS = 32, LONGEST_REST = 63 };

struct PackedTotals {
    Env *env;
    const Grouping *grouping;
    const KeyTable *table;
    Batch *states; /* on their way out */
    PackedArray array;
    unsigned scales[MOST_PACKED_SUMS];
    bool is_used;                   /* some word may not be 0 */
    unsigned rest, resting;         /* batches that are not tried, after one that did not suit */
    PackedWord out[2 * BATCH_ROWS]; /* these have left the array */
    size_t out_count;
};

static bool is_count(const Aggregate *aggregate) {
    return !strcmp(aggregate->function->name, "count");
}

static bool is_exact_sum(const Aggregate *aggregate) {
    return !strcmp(aggregate->function->name, "sum") && aggregate->function->input == TYPE_NUMBER;
}

bool packed_totals_suit(const Grouping *grouping) {
    TRY(grouping->keys.count == 1 && grouping->keys.items[0]->type != TYPE_TEXT);
    size_t sums = 0;
    for (size_t i = 0; i < grouping->count; i++) {
        TRY(is_count(&grouping->aggregates[i]) || is_exact_sum(&grouping->aggregates[i]));
        sums += is_exact_sum(&grouping->aggregates[i]);
    }
    return sums <= MOST_PACKED_SUMS;
}

PackedTotals *packed_totals_new(Evaluator *evaluator, const Grouping *grouping, const Exprs *values,
                                const KeyTable *table, Consumer *next) {
    PackedTotals *totals = env_alloc(evaluator->env, sizeof *totals);
    if (!totals) return nullptr;
    totals->env = evaluator->env;
    totals->grouping = grouping;
    totals->table = table;
    for (size_t i = 0; i < grouping->count; i++)
        totals->array.sums += is_exact_sum(&grouping->aggregates[i]);
    totals->states = batch_new(evaluator, values, next);
    return totals->states ? totals : nullptr;
}

size_t packed_totals_bytes(const PackedTotals *totals) {
    return totals->array.span * packed_word_size(&totals->array);
}

/* ---- Leaving ---- */

static void unpack_state(const PackedTotals *totals, const PackedWord *words, size_t count, size_t sum,
                         Column *state) {
    const PackedArray array = totals->array;
    for (size_t i = 0; i < count; i++)
        state->ints[i] = packed_sum(&array, words[i], sum);
    column_measure(state, count, totals->scales[sum]);
}

static bool push_words(PackedTotals *totals, const PackedWord *words, size_t count) {
    const Grouping *grouping = totals->grouping;
    Frame *frame = batch_begin(totals->states, count);
    Column *key = totals->states->columns, *states = key + 1;
    for (size_t i = 0; i < count; i++)
        key->ints[i] = totals->array.low + words[i].place;
    column_measure(key, count, 0);
    key->is_number = grouping->keys.items[0]->type != TYPE_FIELD;
    for (size_t k = 0, sum = 0; k < grouping->count; k++) {
        if (is_exact_sum(&grouping->aggregates[k])) {
            unpack_state(totals, words, count, sum++, &states[k]);
            continue;
        }
        for (size_t i = 0; i < count; i++)
            states[k].ints[i] = words[i].rows;
        column_set_ints(&states[k], 0, PACKED_COUNT_BITS + 1, false);
    }
    return consumer_push(totals->states->next, frame) && env_proceed(totals->env);
}

static bool push_out(PackedTotals *totals) {
    for (size_t first = 0, count; first < totals->out_count; first += count) {
        count = min_size(totals->out_count - first, batch_capacity(totals->states));
        TRY(push_words(totals, totals->out + first, count));
    }
    totals->out_count = 0;
    return true;
}

static void take_words(PackedTotals *totals, size_t first, size_t end) {
    const PackedArray array = totals->array;
    size_t count = totals->out_count;
    for (size_t place = first; place < end; place++) {
        uint64_t word = array.is_wide ? ((uint64_t *)array.words)[place] : ((uint32_t *)array.words)[place];
        totals->out[count] = (PackedWord){word, (uint32_t)place, packed_rows(&array, word)};
        count += word != 0;
    }
    totals->out_count = count;
}

bool packed_totals_drain(PackedTotals *totals) {
    PackedArray *array = &totals->array;
    for (size_t first = 0; totals->is_used && first < array->span; first += BATCH_ROWS) {
        take_words(totals, first, min_size(first + BATCH_ROWS, array->span));
        if (totals->out_count >= BATCH_ROWS / 2) TRY(push_out(totals));
    }
    TRY(push_out(totals));
    env_free(totals->env, array->words);
    array->words = nullptr;
    array->span = 0;
    totals->is_used = false;
    return true;
}

/* ---- Adding ---- */

/* A batch's columns, as the kernel takes them. */
typedef struct {
    PackedRows rows;
    unsigned scales[MOST_PACKED_SUMS];
    bool is_plain; /* they are narrow, and have no NULL */
} Inputs;

static bool get_inputs(const Grouping *grouping, Frame *frame, Inputs *inputs) {
    *inputs = (Inputs){.rows.count = frame->count};
    for (size_t i = 0, sum = 0; i < grouping->count; i++) {
        if (!grouping->aggregates[i].input) continue;
        const Column *input = frame_get(frame, grouping->aggregates[i].input);
        TRY(input);
        if (!input->narrow || input->has_missing) return true;
        if (!is_exact_sum(&grouping->aggregates[i])) continue;
        inputs->scales[sum] = input->scale;
        inputs->rows.values[sum++] = input->ints;
    }
    const Column *key = frame_get(frame, grouping->keys.items[0]);
    TRY(key);
    inputs->rows.keys = key->ints;
    inputs->is_plain = key->narrow && !key->scale;
    return true;
}

/* Starts again, over the range of the table's shortcut. */
static bool open_array(PackedTotals *totals, bool is_wide) {
    TRY(packed_totals_drain(totals));
    KeyRange range = totals->table->range;
    PackedArray *array = &totals->array;
    array->is_wide = is_wide || array->sums > 1;
    size_t bytes = range.span * packed_word_size(array);
    if (!bytes || bytes > env_share(totals->env) / 4 || range.span > UINT32_MAX) return true;
    TRY(array->words = env_alloc(totals->env, bytes));
    array->low = range.low;
    array->span = range.span;
    return true;
}

/* Scales only get finer and words wider, and the table's range seldom changes. So the array is seldom
 * drained. */
static bool adapt(PackedTotals *totals, const Inputs *inputs, Misfit misfit) {
    const PackedArray *array = &totals->array;
    KeyRange range = totals->table->range;
    bool is_due =
        (misfit.has_large_value && !array->is_wide) ||
        (misfit.has_other_key && range.span && (range.low != array->low || range.span != array->span));
    for (size_t sum = 0; sum < array->sums; sum++)
        is_due |= inputs->scales[sum] > totals->scales[sum];
    if (!is_due) return true;
    TRY(open_array(totals, array->is_wide || misfit.has_large_value));
    for (size_t sum = 0; sum < array->sums; sum++)
        totals->scales[sum] = (unsigned)max_size(totals->scales[sum], inputs->scales[sum]);
    return true;
}

static bool try_adding(PackedTotals *totals, Frame *frame, bool *is_taken) {
    Inputs inputs;
    TRY(get_inputs(totals->grouping, frame, &inputs));
    if (!inputs.is_plain) return true;
    if (!totals->array.words || memcmp(inputs.scales, totals->scales, sizeof inputs.scales) != 0)
        return adapt(totals, &inputs, (Misfit){.has_other_key = !totals->array.words});
    inputs.rows.ahead[0] = read_ahead_take(totals->env);
    inputs.rows.ahead[1] = read_ahead_take(totals->env);
    Misfit misfit =
        total_kernels(totals->env)->add_packed(&totals->array, &inputs.rows, totals->out, &totals->out_count);
    if (misfit.has_other_key || misfit.has_large_value) return adapt(totals, &inputs, misfit);
    *is_taken = totals->is_used = true;
    return totals->out_count < BATCH_ROWS || push_out(totals);
}

bool packed_totals_add(PackedTotals *totals, Frame *frame, bool *is_taken) {
    *is_taken = false;
    const KeyTable *table = totals->table;
    if (!totals->array.words && (!table->range.span || table->index.count < FEWEST_GROUPS)) return true;
    if (totals->resting) {
        totals->resting--;
        return true;
    }
    TRY(try_adding(totals, frame, is_taken));
    totals->resting = *is_taken ? 0 : totals->rest;
    totals->rest = *is_taken ? 0 : (unsigned)min_size(2 * totals->rest + 1, LONGEST_REST);
    return true;
}
