#include "engine/totals.h"

#include "engine/reduce.h"
#include "engine/steps.h"

enum { MOST_PREVIEWED = 100, SERIAL_BITS = 44 };

/* Numbers the rows, which arrive in key order, and pushes them to several operators. */
typedef struct {
    Operator base, *targets[4];
    size_t target_count;
    Batch *serials;
    uint64_t next_serial;
    Selection selection;
} Tee;

static bool fill_serials(void *context, size_t slot, Column *column) {
    const Tee *tee = context;
    (void)slot;
    for (size_t i = 0; i < tee->serials->frame.count; i++)
        column->cells[i] = ordinal_cell(tee->next_serial + i);
    return true;
}

static bool tee_push(Operator *self, Frame *frame) {
    Tee *tee = (Tee *)self;
    Frame *numbered = frame_select(&tee->selection, frame, nullptr, frame->count);
    batch_begin(tee->serials, frame->count);
    frame_add_origin(numbered, &tee->serials->origin, nullptr);
    for (size_t i = 0; i < tee->target_count; i++)
        TRY(operator_push(tee->targets[i], numbered));
    tee->next_serial += frame->count;
    return true;
}

static Tee *tee_new(Run *run) {
    Tee *tee = env_alloc(&run->env, sizeof *tee);
    if (!tee || !(tee->serials = batch_new(&run->evaluator, &(Values){&run->program.serial, 1}, nullptr)))
        return nullptr;
    tee->base.push = tee_push;
    tee->serials->fill = fill_serials;
    tee->serials->context = tee;
    tee->next_serial = (uint64_t)run->comm.rank << SERIAL_BITS;
    return tee;
}

static bool tee_add(Tee *tee, void *target) {
    tee->targets[tee->target_count++] = target;
    return target != nullptr;
}

static Top *ranker_new(Run *run, const Ranking *ranking) {
    TopRules rules = {.ranking = ranking, .ties = {&run->program.serial, 1}, .ties_ascend = true};
    return results_values(&run->env, &run->program.results, &rules.row)
               ? top_new(&run->evaluator, &run->store, rules)
               : nullptr;
}

/* Keeps the text of a few rows. */
typedef struct {
    Operator base;
    Results results;
    Cell (*columns)[MOST_PREVIEWED];
    size_t count;
    Arena arena;
} Collector;

static bool collect(Operator *self, Frame *frame) {
    Collector *collector = (Collector *)self;
    Env *env = frame->evaluator->env;
    size_t count = min_size(frame->count, MOST_PREVIEWED - collector->count);
    for (size_t i = 0; i < collector->results.count; i++) {
        const Result *result = &collector->results.items[i];
        Column *column = frame_get(frame, result->value);
        Cell *kept = collector->columns[i] + collector->count, scratch[BATCH_ROWS + BATCH_PADDING];
        const Cell *text =
            column ? column_text(env, frame->arena, column, count, result->places, scratch) : nullptr;
        TRY(text);
        for (size_t row = 0; row < count; row++) {
            kept[row] = text[row];
            TRY(cell_keep(env, &collector->arena, &kept[row]));
        }
    }
    collector->count += count;
    return true;
}

static bool collector_open(Collector *collector, Env *env, Results results) {
    *collector = (Collector){.base = {collect}, .results = results};
    return (collector->columns = env_alloc(env, results.count * sizeof *collector->columns)) != nullptr;
}

static bool show_preview(Run *run, Top *top) {
    Collector rows;
    TRY(collector_open(&rows, &run->env, run->program.results) && reduce_top(run, top, &rows.base));
    OutputColumn *descriptions = describe_results(run, run->program.preview.ranked);
    const Cell **cells = env_alloc(&run->env, rows.results.count * sizeof(Cell *));
    TRY(descriptions && cells);
    for (size_t i = 0; i < rows.results.count; i++)
        cells[i] = rows.columns[i];
    Buffer text = {};
    TRY(!rows.count ||
        output_render_table(&run->env, descriptions, rows.results.count, cells, rows.count, &text));
    while (text.size >= sizeof run->outcome->preview || (text.size && text.data[text.size - 1] != '\n'))
        text.size--;
    if (text.size) memcpy(run->outcome->preview, text.data, text.size);
    return true;
}

static bool show_grand_total(Run *run, const Combiner *combiner) {
    const Program *program = &run->program;
    Result total = program->results.items[program->preview.ranked];
    total.value = program->grand_total.accumulators[0].state;
    Collector rows;
    TRY(collector_open(&rows, &run->env, (Results){.items = &total, .count = 1}) &&
        reduce_group(run, combiner, &rows.base));
    const Cell *text = rows.columns[0];
    if (cell_size(*text) < sizeof run->outcome->total)
        memcpy(run->outcome->total, cell_data(text), cell_size(*text));
    return true;
}

bool finish_totals(const Pipeline *pipeline, Writer *all_rows, Writer *top_rows) {
    Run *run = pipeline->run;
    const Program *program = &run->program;
    Top *top = nullptr, *preview = nullptr;
    Combiner grand_total = {};
    Tee *tee = tee_new(run);
    TRY(tee && (!all_rows || (writer_begin(all_rows, 1) && tee_add(tee, all_rows))));
    TRY(!top_rows || tee_add(tee, top = ranker_new(run, &program->top)));
    TRY(!program->preview.count || tee_add(tee, preview = ranker_new(run, &program->preview)));
    TRY(!program->grand_total.count ||
        (combiner_open(&grand_total, run, &program->grand_total, false) && tee_add(tee, grand_total.group)));

    TRY(run->plan->steps.map ? mapper_reduce(pipeline->sink, &tee->base)
                             : reduce_group(run, &pipeline->combiner, &tee->base));
    TRY(!all_rows || end_wave(run, all_rows->output));
    TRY(!top || (writer_begin(top_rows, 1) && reduce_top(run, top, &top_rows->base) &&
                 end_wave(run, top_rows->output)));
    return (!preview || show_preview(run, preview)) &&
           (!grand_total.group || show_grand_total(run, &grand_total));
}
