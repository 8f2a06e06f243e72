#include "expr/per_entry.h"

#include "simd/select.h"
#include "simd/unpack.h"

enum { MOST_ENTRIES = 1 << 16, BUDGET_PARTS = 8 };

/* What is known of one call. */
typedef struct {
    const Dictionary *source;
    uint64_t version;
    uint64_t rows; /* that have asked since the source changed */
    bool is_ready, is_abandoned;
    Dictionary values;
    Buffer memory;
    Arena texts;
} Results;

/* The origin of frames whose rows are entries. */
typedef struct PerEntry {
    Origin origin;
    Evaluator evaluator;
    Frame frame;
    Arena arena;
    const Dictionary *source;
    size_t first;      /* the frame's first entry */
    size_t bytes;      /* of all results */
    Results results[]; /* by Expr.index */
} PerEntry;

static Column *load(Origin *origin, size_t, const Frame *frame, const uint32_t *rows, Column *scratch) {
    const PerEntry *self = (PerEntry *)origin;
    Env *env = self->evaluator.env;
    ColumnRoom room;
    Column all = COLUMN_IN(room);
    dictionary_read(env, self->source, self->first, self->frame.count, rows ? &all : scratch);
    return !rows || column_gather(env, frame->arena, scratch, &all, rows, frame->count) ? scratch : nullptr;
}

static bool open_per_entry(Evaluator *evaluator) {
    PerEntry *self =
        env_alloc_sparse(evaluator->env, sizeof *self + evaluator->value_count * sizeof(Results));
    TRY(self && evaluator_open_beside(&self->evaluator, evaluator));
    TRY(origin_open(&self->origin, evaluator, &(Exprs){}));
    self->origin.load = load;
    self->frame.evaluator = &self->evaluator;
    self->frame.arena = &self->arena;
    frame_add_origin(&self->frame, &self->origin, nullptr);
    evaluator->per_entry = self;
    return true;
}

static size_t bytes_of(const Results *results) {
    return results->memory.capacity + results->texts.size;
}

static void free_results(Env *env, Results *results) {
    buffer_free(env, &results->memory);
    arena_free(env, &results->texts);
}

static bool compute_batch(PerEntry *self, const Expr *call, Results *results) {
    Env *env = self->evaluator.env;
    Frame *frame = &self->frame;
    size_t first = results->values.count;
    frame->count = min_size(BATCH_ROWS, self->source->count - first);
    frame->stamp = ++self->evaluator.stamps;
    arena_reset(env, &self->arena);
    self->first = first;
    Column *values = frame_get(frame, call);
    TRY(values && dictionary_append(env, &self->arena, &results->values, values, frame->count));
    Column *entries = &results->values.entries;
    for (size_t i = first; !entries->narrow && !entries->is_float && i < results->values.count; i++)
        TRY(cell_keep(env, &results->texts, &entries->cells[i]));
    return true;
}

/* False too if the results outgrow their room. */
static bool compute_all(PerEntry *self, const Expr *call, Results *results, size_t room) {
    Env *env = self->evaluator.env;
    size_t size = dictionary_bytes(self->source->count);
    TRY(size <= room && buffer_reserve(env, &results->memory, size));
    arena_reset(env, &results->texts);
    dictionary_start(&results->values, results->memory.data, self->source->rows);
    while (results->values.count < self->source->count)
        TRY(compute_batch(self, call, results) && bytes_of(results) <= room);
    return true;
}

/* An entry may exceed a limit, such as that of a text's size, though no row with it comes this far. Or a cast
 * may refuse it, and then ask for a position, which entries lack. So after a failure the rows are computed
 * one by one, and report it if it is theirs. */
static void try_computing(PerEntry *self, const Expr *call, Results *results) {
    Env *env = self->evaluator.env;
    size_t budget = env_share(env) / BUDGET_PARTS;
    self->bytes -= bytes_of(results);
    self->source = results->source;
    self->origin.slots[call->sole_column->index] = 1;
    results->is_ready = compute_all(self, call, results, budget - min_size(budget, self->bytes));
    self->origin.slots[call->sole_column->index] = 0;
    if (!results->is_ready) {
        if (env->error.status == MPJOIN_FAILED) env->error = (Error){};
        results->is_abandoned = true;
        free_results(env, results);
    }
    self->bytes += bytes_of(results);
}

/* Few rows may pass the filters before the call. So it waits until they have cost what the entries would. */
bool per_entry_results(Evaluator *evaluator, const Expr *call, const Dictionary *source, size_t rows,
                       const Dictionary **results) {
    *results = nullptr;
    if (source->count > MOST_ENTRIES) return true;
    if (!evaluator->per_entry) TRY(open_per_entry(evaluator));
    Results *known = &evaluator->per_entry->results[call->index];
    if (known->source != source || known->version != source->version) {
        known->source = source;
        known->version = source->version;
        known->rows = 0;
        known->is_ready = known->is_abandoned = false;
    }
    known->rows += rows;
    if (!known->is_ready && !known->is_abandoned && known->rows >= source->count)
        try_computing(evaluator->per_entry, call, known);
    if (known->is_ready) *results = &known->values;
    return !env_failed(evaluator->env);
}

void per_entry_close(Evaluator *evaluator) {
    PerEntry *self = evaluator->per_entry;
    if (!self) return;
    for (size_t i = 0; i < evaluator->value_count; i++)
        free_results(evaluator->env, &self->results[i]);
    evaluator_close(&self->evaluator);
    arena_free(evaluator->env, &self->arena);
    env_free(evaluator->env, self->origin.slots);
    env_free(evaluator->env, self);
}
