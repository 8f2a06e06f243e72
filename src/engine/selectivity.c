/* The sample is a few spots of consecutive rows, evenly spaced, so it depends on the table alone. The ranks
 * share them. A spot costs a whole page of each column, which is why they are few.
 *
 * Only formats whose values need no checking are sampled. A text table takes so long to parse that the order
 * of its joins matters much less.
 */
#include "engine/selectivity.h"

enum { ROWS_PER_SPOT = 4'000'000 }; /* of the table */

typedef struct {
    Env *env;
    Store *store;
    Table *table;
    const Exprs *conditions;
    ConditionSample *sample;
    Evaluator evaluator;
    Batch *batch;
    void *reader;
} Sampler;

static bool can_sample(const Table *table, const Schema *schema, const Exprs *columns) {
    for (size_t i = 0; i < table->file_count; i++)
        if (table->files[i].is_stream || table->files[i].owner != ANY_RANK) return false;
    for (size_t i = 0; i < columns->count; i++) {
        const Expr *column = columns->items[i];
        if (!expr_is_field(column) || schema_path_column(schema, column->column) ||
            column->type != table->types[column->column])
            return false;
    }
    return table->format->has_sound_values;
}

static uint64_t count_rows(const Table *table) {
    uint64_t rows = 0;
    for (size_t i = 0; i < table->file_count; i++)
        rows += table->files[i].extent;
    return rows;
}

/* Around that row of the table, within its file. */
static Block spot_at(const Table *table, uint64_t row) {
    size_t file = 0;
    while (row >= table->files[file].extent)
        row -= table->files[file++].extent;
    uint64_t begin = row - min_size(row, SPOT_ROWS / 2);
    return (Block){file, begin, min_size(begin + SPOT_ROWS, table->files[file].extent)};
}

/* A file that stores a narrower type than the table's gives text. That ends the sample, with no error. */
static bool load_column(void *context, size_t slot, Column *column) {
    Sampler *sampler = context;
    const Expr *value = sampler->batch->values.items[slot];
    return sampler->table->format->load(sampler->reader, value->column, value->type, column) &&
           column->is_number != type_is_text(value->type);
}

static bool try_conditions(Sampler *sampler, Frame *frame, SampleSpot *spot) {
    for (size_t i = 0; i < sampler->conditions->count; i++) {
        const Column *truths = frame_get(frame, sampler->conditions->items[i]);
        TRY(truths);
        for (size_t row = 0, bit = spot->rows; row < frame->count; row++, bit++)
            spot->truths[i][bit / 64] |= (uint64_t)(truths->ints[row] == 1) << bit % 64;
    }
    spot->rows += frame->count;
    return true;
}

static bool read_spot(Sampler *sampler, Block block, SampleSpot *spot) {
    const Format *format = sampler->table->format;
    TRY(format->seek(sampler->reader, block));
    for (RowBatch rows = {}; !rows.done;) {
        TRY(format->next(sampler->reader, &rows));
        if (rows.count) TRY(try_conditions(sampler, batch_begin(sampler->batch, rows.count), spot));
    }
    return true;
}

static bool read_spots(Sampler *sampler, const Exprs *columns, size_t first, size_t end) {
    bool used[MAX_COLUMNS] = {};
    for (size_t i = 0; i < columns->count; i++)
        used[columns->items[i]->column] = true;
    const Format *format = sampler->table->format;
    TRY(sampler->reader = format->open(sampler->env, sampler->table, used));
    if (format->spill_to) TRY(format->spill_to(sampler->reader, sampler->store));
    uint64_t distance = count_rows(sampler->table) / sampler->sample->spot_count;
    for (size_t i = first; i < end; i++)
        TRY(read_spot(sampler, spot_at(sampler->table, i * distance + distance / 2),
                      &sampler->sample->spots[i]));
    return true;
}

/* Bad input is for the scan to report, if it gets there. */
static bool read_own_spots(Run *run, Sampler *sampler, const Exprs *columns) {
    Env *env = sampler->env;
    size_t rank = (size_t)run->cluster.comm.rank, ranks = (size_t)run->cluster.comm.size;
    size_t count = sampler->sample->spot_count, first = count * rank / ranks,
           end = count * (rank + 1) / ranks;
    if (first == end) return true;
    TRY(evaluator_open(&sampler->evaluator, env, &run->plan.pool));
    TRY(sampler->batch = batch_new(&sampler->evaluator, columns, nullptr));
    sampler->batch->fill = load_column;
    sampler->batch->context = sampler;
    sampler->sample->has_failed = !read_spots(sampler, columns, first, end);
    if (sampler->reader) sampler->table->format->close(sampler->reader);
    batch_free(sampler->batch);
    evaluator_close(&sampler->evaluator);
    return env_forget_input_error(env);
}

bool sample_conditions(Run *run, size_t table, const Exprs *conditions, const Exprs *columns,
                       ConditionSample *sample) {
    assert(conditions->count <= MOST_SAMPLED_CONDITIONS);
    Sampler sampler = {.env = &run->cluster.env,
                       .store = &run->cluster.store,
                       .table = &run->tables[table],
                       .conditions = conditions,
                       .sample = sample};
    if (!can_sample(sampler.table, &run->plan.schemas[table], columns)) return true;
    uint64_t rows = count_rows(sampler.table);
    sample->spot_count = min_size(divide_up(rows, ROWS_PER_SPOT), MOST_SPOTS);
    TRY(read_own_spots(run, &sampler, columns));
    TRY(comm_reduce(&run->cluster.comm, REDUCE_OR, (uint64_t *)sample, sizeof *sample / sizeof(uint64_t)));
    if (sample->has_failed) sample->spot_count = 0;
    return true;
}
