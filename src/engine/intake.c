#include "engine/intake.h"

#include <stdio.h>

#include "base/timestamp.h"
#include "engine/bad_value.h"
#include "engine/bounds.h"
#include "io/files/changes.h"
#include "io/view.h"
#include "simd/select.h"

static uint64_t position_of(const Intake *intake, size_t row) {
    const RowBatch *rows = &intake->rows;
    if (rows->lines && !rows->complaint) return intake->origin + rows->lines[row];
    return intake->origin + rows->first_line + (intake->progress->table->words ? 0 : row);
}

/* Takes the reader's error out of the Env, to wait for its turn. */
static bool defer_error(Intake *intake) {
    Env *env = &intake->run->cluster.env;
    TRY(env->error.status == MPJOIN_FAILED || env->error.status == MPJOIN_BAD_USAGE);
    intake->fault = (Fault){.found = true, .error = env->error};
    env->error = (Error){};
    return true;
}

static void mark_bad(Intake *intake, size_t row, size_t slot) {
    if (!intake->has_bad_rows) memset(intake->bad_slots, 0, sizeof intake->bad_slots);
    intake->has_bad_rows = true;
    if (!intake->bad_slots[row]) intake->bad_slots[row] = (uint32_t)slot + 1;
}

static bool load_path_value(Intake *intake, size_t column, Cell field, Type type, Column *out) {
    return repeat_field(&intake->run->cluster.env, &intake->batch->arena, field, intake->rows.count, type,
                        intake->schema->notations[column], out, &intake->undecoded);
}

static bool load_text(Intake *intake, size_t column, Column *out) {
    const Cell *from_path = path_values_find(intake->paths, column);
    if (from_path) return load_path_value(intake, column, *from_path, TYPE_FIELD, out);
    return intake->format->load(intake->reader, column, TYPE_FIELD, out);
}

static const Cell *load_cells(Intake *intake, const Expr *field) {
    if (!load_text(intake, field->column, &intake->text)) return nullptr;
    return column_cells(&intake->run->cluster.env, &intake->batch->arena, &intake->text, intake->rows.count);
}

/* A format gives a column in its own type, a float's decimal, or else text. */
static bool decode_field(Intake *intake, const Expr *field, Column *column) {
    const Cell *from_path = path_values_find(intake->paths, field->column);
    intake->undecoded.count = 0;
    if (from_path) return load_path_value(intake, field->column, *from_path, field->type, column);
    const Table *table = intake->progress->table;
    Type own = table->types[field->column];
    const Cell *text;
    if (field->type == TYPE_TEXT)
        return intake->format->load(intake->reader, field->column, own == TYPE_TEXT ? own : TYPE_FIELD,
                                    column);
    if (field->type == own || field->type == TYPE_NUMBER) {
        TRY(intake->format->load(intake->reader, field->column, field->type, column));
        column->is_number |= column->narrow;
        if (column->is_number) return true;
        text = column->cells;
    } else {
        text = load_cells(intake, field);
        TRY(text);
    }
    return parse_column(&intake->run->cluster.env, &intake->batch->arena, text, intake->rows.count,
                        field->type, intake->schema->notations[field->column], column, &intake->undecoded);
}

/* Whether the format gives this batch's values as they are wanted, and so can offer them in other forms. */
static bool is_as_stored(void *context, size_t slot) {
    const Intake *intake = context;
    const Expr *value = intake->batch->values.items[slot];
    return intake->format->has_own_type && expr_is_field(value) &&
           !schema_path_column(intake->schema, value->column) &&
           value->type == intake->schema->types[value->column] &&
           intake->format->has_own_type(intake->reader, value->column);
}

/* Whether a column is loaded only when an operator asks for it. Others are checked or counted in every row.
 */
static bool is_lazy(Intake *intake, size_t slot) {
    const Expr *value = intake->batch->values.items[slot];
    if (type_is_text(value->type)) return true;
    if (!intake->is_computed[slot]) return intake->format->has_sound_values || is_as_stored(intake, slot);
    return is_as_stored(intake, slot) && !exprs_contain(&intake->plan->required, value) &&
           intake->format->claims_no_nulls(intake->reader, value->column);
}

static bool fill_rows(void *context, size_t slot, const uint32_t *rows, size_t count, Column *column) {
    const Intake *intake = context;
    return intake->format->load_rows(intake->reader, intake->batch->values.items[slot]->column, rows, count,
                                     column);
}

static bool fill_codes(void *context, size_t slot, Codes *codes) {
    Intake *intake = context;
    const Expr *value = intake->batch->values.items[slot];
    if (expr_is_field(value) && path_values_find(intake->paths, value->column))
        return path_values_codes(intake->paths, value, codes);
    if (!intake->format->load_codes || !is_as_stored(intake, slot)) return true;
    return intake->format->load_codes(intake->reader, value->column, codes);
}

static bool fill_column(void *context, size_t slot, Column *column) {
    Intake *intake = context;
    const Expr *value = intake->batch->values.items[slot];
    if (value == intake->key) return intake->format->load_key(intake->reader, value->column, column);
    if (value->type != TYPE_FIELD) return decode_field(intake, value, column);
    if (expr_is_field(value)) return load_text(intake, value->column, column);
    for (size_t row = 0; row < intake->rows.count; row++)
        column->cells[row] = ordinal_cell(position_of(intake, row));
    column_set_cells(column, false);
    return true;
}

static bool check_for_times(Intake *intake, size_t slot) {
    const Expr *field = intake->batch->values.items[slot];
    if (path_values_find(intake->paths, field->column)) TRY(load_cells(intake, field));
    const Cell *text = intake->text.cells; /* as decode_field() has left it */
    if (have_no_room_for_times(text, intake->rows.count)) return true;
    mpjoin_date_order order = intake->schema->notations[field->column].dates;
    for (size_t row = 0; row < intake->rows.count; row++)
        if (cell_size(text[row]) > strlen("2024-01-31") && has_time_of_day(text[row], order))
            mark_bad(intake, row, slot);
    return true;
}

static bool check_field(Intake *intake, size_t slot) {
    const Expr *field = intake->batch->values.items[slot];
    Column *column = batch_take_column(intake->batch, slot);
    TRY(decode_field(intake, field, column));
    for (size_t i = 0; i < intake->undecoded.count; i++)
        mark_bad(intake, intake->undecoded.rows[i], slot);
    if (field->detail == DATE_WITHOUT_TIME) TRY(check_for_times(intake, slot));
    if (!intake->is_computed[slot]) return true;
    size_t missing =
        column_count_missing(&intake->run->cluster.env, column, intake->rows.count) - intake->undecoded.count;
    if (missing && exprs_contain(&intake->plan->required, field)) {
        for (size_t row = 0; row < intake->rows.count; row++)
            if (cell_is_empty(column_number(column, row))) mark_bad(intake, row, slot);
    } else {
        intake->counts->values_missing += missing;
    }
    return true;
}

static bool check_words(Intake *intake) {
    size_t slot = intake->batch->origin.slots[intake->plan->text->index] - 1;
    Column *texts = batch_column(intake->batch, slot);
    TRY(texts);
    for (size_t row = 0; !texts->narrow && row < intake->rows.count; row++)
        if (word_splitter_check(intake->splitter, texts->cells[row])) mark_bad(intake, row, slot);
    return true;
}

static bool explain_bad_row(Intake *intake, size_t row, BadValue *bad) {
    const Expr *field = intake->batch->values.items[intake->bad_slots[row] - 1];
    const Table *table = intake->progress->table;
    const Cell *text = load_cells(intake, field);
    TRY(text);
    const FieldUses *uses = &intake->run->plan.uses;
    BadField where = {.table = intake->run->plan.table_count > 1 ? table->name : nullptr,
                      .column = intake->schema->columns.items[field->column],
                      .notation = intake->schema->notations[field->column],
                      .text = text[row],
                      .is_guessed = intake->schema->types[field->column] == TYPE_FIELD &&
                                    !exprs_contain(&uses->demanded, field)};
    if (field->type != TYPE_FIELD)
        return explain_bad_value(&intake->run->cluster.env, &where, field->type, bad);
    snprintf(bad->reason, sizeof bad->reason, "%.200s: %s", where.column,
             word_splitter_check(intake->splitter, text[row]));
    return true;
}

static bool reject_row(Intake *intake, size_t row, const char *reason, bool fatal) {
    uint64_t position = position_of(intake, row);
    if (fatal || !intake->run->spec->rejects) {
        intake->fault = (Fault){.found = true, .has_position = true, .fatal = fatal, .position = position};
        snprintf(intake->fault.error.message, sizeof intake->fault.error.message, "%s", reason);
        return true;
    }
    Cell cells[REJECT_WIDTH] = {ordinal_cell(position), cell_of(reason, strlen(reason))};
    intake->counts->rejected++;
    return intake->format->raw_row(intake->reader, row, &cells[2]) &&
           record_append(&intake->progress->rejects, (const Cell *[]){cells, cells + 1, cells + 2},
                         REJECT_WIDTH, 0);
}

/* An expression that has failed ends the reading as a bad row just after this batch would. */
static void stop_after_failed_row(Intake *intake) {
    if (intake->fault.found || !row_error_is_in_source(intake->run->context.evaluator.error)) return;
    intake->fault = (Fault){.found = true, .has_position = true, .position = UINT64_MAX};
}

/* Once another rank has met bad input, rows are only checked, for an earlier fault. But if an expression can
 * fail on them, that may be one. */
static bool push_rows(Intake *intake, Frame *frame) {
    Comm *comm = &intake->run->cluster.comm;
    if (intake->can_fail) {
        TRY(consumer_push(intake->batch->next, frame));
        stop_after_failed_row(intake);
        return true;
    }
    comm->skippable = true;
    bool pushed = comm->is_failing || consumer_push(intake->batch->next, frame);
    comm->skippable = false;
    return pushed || (comm->is_failing && !env_failed(comm->env));
}

static bool push_good_rows(Intake *intake, Frame *frame) {
    size_t count = 0;
    for (size_t row = 0; row < frame->count && !intake->fault.found; row++) {
        if (!intake->bad_slots[row]) {
            intake->picks[count++] = (uint32_t)row;
            continue;
        }
        BadValue bad = {};
        TRY(explain_bad_row(intake, row, &bad) && reject_row(intake, row, bad.reason, bad.is_question));
    }
    return push_rows(intake, frame_select(&intake->selection, frame, intake->picks, count));
}

static bool check_rows(Intake *intake) {
    intake->has_bad_rows = false;
    TRY(path_values_check(intake->paths, intake->reader, intake->rows.count));
    for (size_t slot = 0; slot < intake->batch->values.count; slot++)
        if (!is_lazy(intake, slot)) TRY(check_field(intake, slot));
    if (intake->splitter) TRY(check_words(intake));
    return true;
}

static bool take_batch(Intake *intake) {
    RowBatch *rows = &intake->rows;
    if (!intake->format->next(intake->reader, rows)) return defer_error(intake);
    intake->counts->read += rows->complaint ? 1 : rows->count;
    intake->counts->headers += rows->headers;
    intake->counts->dropped += rows->dropped;
    if (rows->complaint) return reject_row(intake, 0, rows->complaint, rows->fatal);
    if (!rows->count) return true;
    Frame *frame = batch_begin(intake->batch, rows->count);
    if (!check_rows(intake)) return defer_error(intake);
    return intake->has_bad_rows ? push_good_rows(intake, frame) : push_rows(intake, frame);
}

bool intake_step(Intake *intake) {
    TRY(take_batch(intake));
    if (LIKELY(!views_are_lost())) return true;
    file_changed(&intake->run->cluster.env, intake->file, "shrank, or its disk failed,");
    return defer_error(intake);
}

bool intake_seek(Intake *intake, Block block) {
    intake->file = &intake->progress->table->files[block.file];
    intake->rows = (RowBatch){};
    intake->origin = progress_position(intake->progress, block.file, block.begin);
    if (!intake->format->seek(intake->reader, block)) return defer_error(intake);
    return path_values_seek(intake->paths, block.file);
}

/* A typed column that is only copied has no missing values to count. */
static bool is_computed(const Plan *plan, const Expr *value) {
    return value->type != schema_type(&plan->schemas[value->table], value->column) ||
           exprs_contain(&plan->uses.computed, value);
}

/* Those by which a node only looks rows up. Keys that are shuffled or written would become text again. */
static const Exprs *lookup_keys(const Node *node) {
    if (node->kind == NODE_AGGREGATE || node->kind == NODE_COMBINE) return &node->aggregate.grouping.keys;
    if (node->kind == NODE_JOIN && node->join->is_totalled && !node->join->expects_repartition)
        return &node->join->left_keys;
    return nullptr;
}

/* A single key is found fastest by its number, if it has one. */
static const Expr *find_key(const Intake *intake, const Stage *stage) {
    for (size_t i = 0; intake->format->load_key && i < stage->count; i++) {
        const Exprs *keys = lookup_keys(stage->operators[i]->node);
        const Expr *key = keys && keys->count == 1 ? keys->items[0] : nullptr;
        if (key && exprs_contain(&stage->source->columns, key) && expr_is_field(key) &&
            type_is_text(key->type) && !schema_path_column(intake->schema, key->column))
            return key;
    }
    return nullptr;
}

static bool open_intake(Intake *intake, Stage *stage) {
    Run *run = intake->run;
    Env *env = &run->cluster.env;
    const Exprs *values = &stage->source->columns;
    bool *used = env_alloc(env, MAX_COLUMNS + intake->schema->columns.count + intake->schema->hidden_count);
    intake->is_computed = env_alloc(env, values->count);
    intake->batch = batch_new(&run->context.evaluator, values, &stage->head);
    TRY(used && intake->is_computed && intake->batch && column_open(env, &intake->text));
    intake->key = find_key(intake, stage);
    intake->batch->fill = fill_column;
    if (intake->format->has_own_type) {
        intake->batch->has_rows = is_as_stored;
        intake->batch->fill_rows = fill_rows;
    }
    intake->batch->fill_codes = fill_codes;
    intake->batch->context = intake;
    for (size_t slot = 0; slot < values->count; slot++) {
        if (expr_is_field(values->items[slot])) used[values->items[slot]->column] = true;
        intake->is_computed[slot] =
            values->items[slot]->type != TYPE_FIELD && is_computed(&run->plan, values->items[slot]);
    }
    if (intake->plan->text) {
        intake->splitter = word_splitter_new(env, intake->plan->words);
        TRY(intake->splitter);
    }
    TRY(intake->paths = path_values_new(env, intake->progress->table, intake->schema, used));
    intake->reader = intake->format->open(env, &run->tables[intake->plan->table], used);
    TRY(intake->reader);
    if (intake->format->spill_to) TRY(intake->format->spill_to(intake->reader, &run->cluster.store));
    if (!intake->format->narrow) return true;
    RangeTest *test = range_test_new(env, stage);
    TRY(test);
    intake->format->narrow(intake->reader, test);
    return true;
}

Intake *intake_new(Run *run, Stage *stage) {
    Intake *intake = env_alloc(&run->cluster.env, sizeof *intake);
    if (!intake) return nullptr;
    intake->run = run;
    intake->plan = &stage->source->scan;
    intake->schema = &run->plan.schemas[intake->plan->table];
    intake->can_fail = stage->can_fail;
    intake->progress = &run->context.progress[intake->plan->table];
    intake->format = intake->progress->table->format;
    intake->counts = &run->context.rows;
    return open_intake(intake, stage) ? intake : nullptr;
}

void intake_close(Intake *intake) {
    intake->format->close(intake->reader);
    batch_free(intake->batch);
}
