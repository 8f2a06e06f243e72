/* With a combiner, values are combined in a table and spooled when it is full. Without one, each is spooled
 * with its row's position and a serial number, so that sorting restores the input's order. */
#include "engine/steps.h"

#include "base/emitter.h"
#include "engine/order.h"
#include "engine/progress.h"
#include "engine/reduce_steps.h"
#include "ops/keytable.h"

enum { KEY, VALUE, MOST_TIES = 2 };

typedef struct {
    Operator base;
    Column *pairs; /* KEY and VALUE */
    Run *run;
    const mpjoin_steps *steps;
    Values values; /* the fields as text, then the ties */
    const Cell **cells;
    Column *texts;
    mpjoin_bytes *fields;
    mpjoin_emitter emitter;
    KeyTable table;
    Spool rows;
    uint64_t serial;
    uint32_t ids[BATCH_ROWS];
} Mapper;

static size_t record_width(const Mapper *mapper) {
    return mapper->steps->combine ? 2 : 3 + mapper->run->program.ties.count;
}

static bool spool_pairs(void *context) {
    Mapper *mapper = context;
    size_t ties = mapper->run->program.ties.count;
    const Cell **tie_columns = mapper->cells + mapper->run->program.fields.count;
    for (size_t i = 0; i < mapper->emitter.count; i++) {
        Cell serial = ordinal_cell(mapper->serial++);
        const Cell *record[MOST_TIES + 3] = {&mapper->pairs[KEY].cells[i]};
        for (size_t t = 0; t < ties; t++)
            record[1 + t] = &tie_columns[t][mapper->emitter.sources[i]];
        record[1 + ties] = &serial;
        record[2 + ties] = &mapper->pairs[VALUE].cells[i];
        TRY(record_append(&mapper->rows, record, ties + 3, 0));
    }
    return true;
}

static bool spool_table(Mapper *mapper) {
    for (size_t first = 0, count; first < mapper->table.index.count; first += count) {
        count = min_size(mapper->table.index.count - first, BATCH_ROWS);
        keytable_read(&mapper->table, first, count, &mapper->pairs[KEY]);
        for (size_t i = 0; i < count; i++)
            cell_store(&mapper->pairs[VALUE].cells[i],
                       keytable_payload(&mapper->table, (uint32_t)(first + i)), mapper->steps->value_size);
        TRY(records_append(&mapper->rows,
                           (const Cell *[]){mapper->pairs[KEY].cells, mapper->pairs[VALUE].cells}, 2, count));
    }
    keytable_clear(&mapper->table);
    return true;
}

static bool combine_pairs(void *context) {
    Mapper *mapper = context;
    Env *env = &mapper->run->env;
    const mpjoin_steps steps = *mapper->steps;
    size_t known = mapper->table.index.count, count = mapper->emitter.count;
    TRY(keytable_insert(&mapper->table, &mapper->emitter.arena, (Column *[]){&mapper->pairs[KEY]}, count,
                        mapper->ids));
    const KeyTable table = mapper->table;
    for (size_t i = 0; i < count; i++) {
        const Cell *value = &mapper->pairs[VALUE].cells[i];
        void *total = keytable_payload(&table, mapper->ids[i]);
        if (UNLIKELY(cell_size(*value) != steps.value_size))
            return env_refuse(env, "a value of %zu bytes was emitted, but value_size is %zu",
                              cell_size(*value), steps.value_size);
        if (UNLIKELY(mapper->ids[i] == known)) { /* new keys get their ids in the order of the rows */
            memcpy(total, cell_data(value), steps.value_size);
            known++;
        } else {
            TRY(callback_succeeded(env, "combine", steps.combine(steps.context, total, cell_data(value))));
        }
    }
    return !keytable_is_full(&mapper->table, 0) || spool_table(mapper);
}

static bool load_fields(Mapper *mapper, Frame *frame) {
    const Results *fields = &mapper->run->program.fields;
    for (size_t i = 0; i < mapper->values.count; i++) {
        Column *column = frame_get(frame, mapper->values.items[i]);
        int places = i < fields->count ? fields->items[i].places : DECIMAL_SHORTEST;
        TRY(column && (mapper->cells[i] = column_text(&mapper->run->env, frame->arena, column, frame->count,
                                                      places, mapper->texts[i].cells)));
    }
    return true;
}

static const char *path_of(const ScanProgress *progress, Cell position) {
    bool has_file = progress->table->spec->paths && cell_size(position) == sizeof(uint64_t);
    return has_file ? progress_path(progress, ordinal_of(position)) : "";
}

static bool map_rows(Operator *self, Frame *frame) {
    Mapper *mapper = (Mapper *)self;
    const mpjoin_steps steps = *mapper->steps;
    Run *run = mapper->run;
    const size_t width = run->program.fields.count, count = frame->count;
    const bool files_may_mix = run->program.join_count != 0;
    mpjoin_bytes *fields = mapper->fields;
    mpjoin_row row = {fields, width, ""};
    TRY(load_fields(mapper, frame));
    const Cell *const *cells = mapper->cells;
    for (size_t i = 0; i < count; i++) {
        for (size_t field = 0; field < width; field++)
            fields[field] = (mpjoin_bytes){cell_data(&cells[field][i]), cell_size(cells[field][i])};
        if (UNLIKELY(!i || files_may_mix)) row.path = path_of(&run->progress[0], cells[width][i]);
        mapper->emitter.source = (uint32_t)i;
        TRY(callback_succeeded(&run->env, "map", steps.map(steps.context, &row, &mapper->emitter)));
    }
    return emitter_flush(&mapper->emitter);
}

static bool open_mapper(Mapper *mapper) {
    Run *run = mapper->run;
    Env *env = &run->env;
    TRY(results_values(env, &run->program.fields, &mapper->values) &&
        values_add_all(env, &mapper->values, &run->program.ties));
    size_t count = mapper->values.count;
    TRY(mapper->fields = env_alloc(env, count * sizeof(mpjoin_bytes)));
    TRY(mapper->pairs = columns_new(env, 2));
    mapper->emitter = (mpjoin_emitter){.env = env,
                                       .field = mapper->fields + max_size(run->program.fields.count, 1) - 1,
                                       .columns = mapper->pairs,
                                       .width = 2,
                                       .context = mapper,
                                       .flush = mapper->steps->combine ? combine_pairs : spool_pairs};
    return (mapper->cells = env_alloc(env, count * sizeof(Cell *))) &&
           (mapper->texts = columns_new(env, count)) &&
           keytable_open(&mapper->table, env, 1, (mapper->steps->value_size + 7) / 8 * 8);
}

Operator *mapper_new(Run *run) {
    Mapper *mapper = env_alloc(&run->env, sizeof *mapper);
    if (!mapper) return nullptr;
    mapper->base.push = map_rows;
    mapper->run = run;
    mapper->steps = &run->plan->steps;
    mapper->rows.store = &run->store;
    return open_mapper(mapper) ? &mapper->base : nullptr;
}

bool mapper_reduce(Operator *self, Operator *next) {
    Mapper *mapper = (Mapper *)self;
    Sorter sorter = {.store = &mapper->run->store, .keys = record_width(mapper) - 1};
    TRY(spool_table(mapper));
    keytable_shrink(&mapper->table);
    return order_records(mapper->run, &mapper->rows, 1, &sorter) && reduce_sorted(mapper->run, &sorter, next);
}
