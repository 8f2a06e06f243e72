/* The filters on a table, measured on a sample of it and put in the best order.
 *
 * Predicates on the same columns, as the two halves of `between`, stay together as one filter. The filter
 * that drops the most rows for its cost comes first. Each is measured on the rows that those before it have
 * left, so conditions that depend on each other are estimated well too.
 */
#include "sql/estimate.h"
#include "sql/optimize.h"
#include "sql/query.h"

#define COSTLY 4.0 /* times a comparison of numbers */

typedef struct {
    Predicates predicates;
    Exprs columns;
    bool is_costly, is_placed;
    double guess; /* at its selectivity, without a sample */
} Candidate;

typedef struct {
    Algebra *algebra;
    uint64_t table_rows;
    Candidate candidates[MOST_SAMPLED_CONDITIONS];
    size_t count;
    ConditionSample sample;
    uint64_t left[MOST_SPOTS][SPOT_WORDS]; /* the rows that have passed the filters so far */
} Measuring;

static bool have_same_columns(const Exprs *a, const Exprs *b) {
    for (size_t i = 0; i < a->count; i++)
        if (!exprs_contain(b, a->items[i])) return false;
    return a->count == b->count;
}

/* The last candidate takes all predicates for which there is no room. */
static bool add_predicate(Measuring *work, Predicate predicate, Exprs *all_columns) {
    Exprs columns = {};
    TRY(list_columns(work->algebra, predicate.condition, &columns) &&
        list_columns(work->algebra, predicate.condition, all_columns));
    size_t place = 0;
    while (place < min_size(work->count, MOST_SAMPLED_CONDITIONS - 1) &&
           !have_same_columns(&work->candidates[place].columns, &columns))
        place++;
    if (place == work->count) work->candidates[work->count++] = (Candidate){.columns = columns, .guess = 1};
    Candidate *candidate = &work->candidates[place];
    candidate->is_costly |= !condition_is_cheap(predicate.condition);
    candidate->guess *= estimate_selectivity(predicate.condition);
    return predicates_append(work->algebra, &candidate->predicates, predicate);
}

static bool take_sample(Measuring *work, size_t table, const Predicates *predicates) {
    Algebra *algebra = work->algebra;
    Exprs conditions = {}, columns = {};
    for (size_t i = 0; i < predicates->count; i++)
        TRY(add_predicate(work, predicates->items[i], &columns));
    for (size_t i = 0; i < work->count; i++)
        TRY(exprs_add(algebra->env, &conditions,
                      predicates_condition(algebra, &work->candidates[i].predicates)));
    TRY(algebra->catalog->sample(algebra->catalog, table, &conditions, &columns, &work->sample));
    for (size_t spot = 0; spot < work->sample.spot_count; spot++)
        for (size_t row = 0; row < work->sample.spots[spot].rows; row++)
            work->left[spot][row / 64] |= 1ull << row % 64;
    return true;
}

/* Of the rows that are left. If each spot passes all of its rows or none, the table may be sorted by the
 * column. Then a spot tells no more than one row would, and the guess counts as much as a spot. */
static double measure(const Measuring *work, size_t candidate) {
    const ConditionSample *sample = &work->sample;
    uint64_t read = 0, tried = 0, passed = 0;
    bool is_mixed = false;
    for (size_t spot = 0; spot < sample->spot_count; spot++) {
        uint64_t holds = 0;
        for (size_t i = 0; i < SPOT_WORDS; i++) {
            uint64_t truths = sample->spots[spot].truths[candidate][i];
            holds += (uint64_t)__builtin_popcountll(truths);
            tried += (uint64_t)__builtin_popcountll(work->left[spot][i]);
            passed += (uint64_t)__builtin_popcountll(work->left[spot][i] & truths);
        }
        read += sample->spots[spot].rows;
        is_mixed |= holds && holds < sample->spots[spot].rows;
    }
    double guess = work->candidates[candidate].guess, spots = (double)sample->spot_count;
    double share = ((double)passed + guess) / ((double)tried + 1);
    return is_mixed || read == work->table_rows ? share : (share * spots + guess) / (spots + 1);
}

static size_t best_candidate(const Measuring *work) {
    size_t best = 0;
    double best_gain = -1;
    for (size_t i = 0; i < work->count; i++) {
        double gain = (1 - measure(work, i)) / (work->candidates[i].is_costly ? COSTLY : 1);
        if (work->candidates[i].is_placed || gain <= best_gain) continue;
        best = i;
        best_gain = gain;
    }
    return best;
}

static Relation *add_best_filter(Measuring *work, Relation *input) {
    size_t best = best_candidate(work);
    Relation filter = {RELATION_FILTER, .input = input, .predicates = work->candidates[best].predicates,
                       .measured_share = measure(work, best)};
    work->candidates[best].is_placed = true;
    for (size_t spot = 0; spot < work->sample.spot_count; spot++)
        for (size_t i = 0; i < SPOT_WORDS; i++)
            work->left[spot][i] &= work->sample.spots[spot].truths[best][i];
    return relation_new(work->algebra, filter);
}

/* Estimates decide little in a query of one table. */
Relation *filter_scan(Algebra *algebra, Relation *scan, Predicates predicates) {
    if (!predicates.count || algebra->plan->table_count == 1 || !algebra->catalog->sample)
        return relation_filter(algebra, scan, predicates);
    Measuring *work = env_alloc(algebra->env, sizeof *work);
    if (!work) return nullptr;
    work->algebra = algebra;
    work->table_rows = algebra->plan->schemas[scan->table].estimated_rows;
    if (!take_sample(work, scan->table, &predicates)) return nullptr;
    Relation *rows = work->sample.spot_count ? scan : relation_filter(algebra, scan, predicates);
    for (size_t i = 0; work->sample.spot_count && i < work->count; i++)
        rows = add_best_filter(work, rows);
    env_free(algebra->env, work);
    return rows;
}
