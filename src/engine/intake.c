#include "engine/intake.h"

#include <stdio.h>

#include "io/bad_value.h"

static uint64_t position_of(const Intake *intake, size_t row) {
    const RowBatch *rows = &intake->rows;
    if (rows->lines && !rows->complaint) return intake->origin + rows->lines[row];
    return intake->origin + rows->first_line + (intake->progress->table->words ? 0 : row);
}

/* Takes the reader's error out of the Env, to wait for its turn. */
static bool defer_error(Intake *intake) {
    Env *env = &intake->run->env;
    TRY(env->error.status == MPJOIN_FAILED || env->error.status == MPJOIN_BAD_USAGE);
    intake->fault = (Fault){.found = true, .error = env->error};
    env->error = (Error){};
    return true;
}

static bool fill_column(void *context, size_t slot, Column *column) {
    Intake *intake = context;
    const Value *value = intake->batch->values.items[slot];
    if (value->type != OLD_TEXT) return true; /* already decoded */
    if (value->op == VALUE_FIELD)
        return intake->format->load(intake->reader, value->detail, TYPE_FIELD, column);
    for (size_t row = 0; row < intake->rows.count; row++)
        column->cells[row] = ordinal_cell(position_of(intake, row));
    column_set_cells(column, false);
    return true;
}

static void blame(Intake *intake, size_t row, size_t slot) {
    if (!intake->has_culprits) memset(intake->culprits, 0, sizeof intake->culprits);
    intake->has_culprits = true;
    if (!intake->culprits[row]) intake->culprits[row] = (uint32_t)slot + 1;
}

static const Cell *load_cells(Intake *intake, const Value *field) {
    if (!intake->format->load(intake->reader, field->detail, TYPE_FIELD, &intake->text)) return nullptr;
    return column_cells(&intake->run->env, &intake->batch->arena, &intake->text, intake->rows.count);
}

static bool decode_field(Intake *intake, const Value *field, Column *column) {
    Env *env = &intake->run->env;
    intake->undecoded.count = 0;
    if (field->type == OLD_DAY) {
        const Cell *text = load_cells(intake, field);
        TRY(text);
        decode_dates(env, text, intake->rows.count, intake->progress->table->notations[field->detail].dates,
                     column, &intake->undecoded);
        return true;
    }
    TRY(intake->format->load(intake->reader, field->detail, TYPE_NUMBER, column));
    column->is_number |= column->narrow;
    return column->is_number ||
           decode_numbers(env, &intake->batch->arena, column->cells, intake->rows.count,
                          intake->progress->table->notations[field->detail].mark, column, &intake->undecoded);
}

static size_t count_missing(const Column *column, size_t count) {
    size_t missing = 0;
    if (!column->narrow)
        for (size_t row = 0; row < count; row++)
            missing += cell_is_empty(column->cells[row]);
    else if (column->has_missing)
        for (size_t row = 0; row < count; row++)
            missing += column->ints[row] == MISSING_INT;
    return missing;
}

static bool check_field(Intake *intake, size_t slot) {
    const Value *field = intake->batch->values.items[slot];
    Column *column = &intake->batch->columns[slot];
    TRY(decode_field(intake, field, column));
    for (size_t i = 0; i < intake->undecoded.count; i++)
        blame(intake, intake->undecoded.rows[i], slot);
    size_t missing = count_missing(column, intake->rows.count) - intake->undecoded.count;
    if (missing && values_contain(&intake->run->program.required, field)) {
        for (size_t row = 0; row < intake->rows.count; row++)
            if (cell_is_empty(column_number(column, row))) blame(intake, row, slot);
    } else {
        intake->counts->values_missing += missing;
    }
    return true;
}

static bool check_words(Intake *intake) {
    size_t slot = intake->batch->origin.slots[intake->run->program.text->index] - 1;
    Column *texts = batch_column(intake->batch, slot);
    TRY(texts);
    for (size_t row = 0; !texts->narrow && row < intake->rows.count; row++)
        if (word_splitter_check(intake->splitter, texts->cells[row])) blame(intake, row, slot);
    return true;
}

static bool explain_culprit(Intake *intake, size_t row, BadValue *bad) {
    const Value *field = intake->batch->values.items[intake->culprits[row] - 1];
    const Table *table = intake->progress->table;
    const Cell *text = load_cells(intake, field);
    TRY(text);
    BadField where = {.table = intake->run->program.table_count > 1 ? table->name : nullptr,
                      .column = intake->run->program.schemas[intake->table].columns.items[field->detail],
                      .notation = table->notations[field->detail],
                      .text = text[row]};
    if (field->type == OLD_NUMBER) return explain_bad_number(&intake->run->env, &where, bad);
    if (field->type == OLD_DAY)
        explain_bad_date(&where, bad);
    else
        snprintf(bad->reason, sizeof bad->reason, "%.200s: %s", where.column,
                 word_splitter_check(intake->splitter, text[row]));
    return true;
}

static bool reject_row(Intake *intake, size_t row, const char *reason, bool fatal) {
    uint64_t position = position_of(intake, row);
    if (fatal || !intake->run->plan->rejects) {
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

/* Once another rank has met bad input, rows are only checked, for an earlier fault. */
static bool push_rows(Intake *intake, Frame *frame) {
    Run *run = intake->run;
    run->comm.skippable = true;
    bool pushed = run->comm.is_failing || operator_push(intake->batch->next, frame);
    run->comm.skippable = false;
    return pushed || (run->comm.is_failing && !env_failed(&run->env));
}

static bool push_good_rows(Intake *intake, Frame *frame) {
    size_t count = 0;
    for (size_t row = 0; row < frame->count && !intake->fault.found; row++) {
        if (!intake->culprits[row]) {
            intake->picks[count++] = (uint32_t)row;
            continue;
        }
        BadValue bad = {};
        TRY(explain_culprit(intake, row, &bad) && reject_row(intake, row, bad.reason, bad.is_question));
    }
    return push_rows(intake, frame_select(&intake->selection, frame, intake->picks, count));
}

static bool check_rows(Intake *intake) {
    intake->has_culprits = false;
    for (size_t slot = 0; slot < intake->batch->values.count; slot++)
        TRY(intake->batch->values.items[slot]->type == OLD_TEXT || check_field(intake, slot));
    return !intake->splitter || check_words(intake);
}

bool intake_step(Intake *intake) {
    RowBatch *rows = &intake->rows;
    if (!intake->format->next(intake->reader, rows)) return defer_error(intake);
    intake->counts->read += rows->complaint ? 1 : rows->count;
    intake->counts->headers += rows->headers;
    intake->counts->dropped += rows->dropped;
    if (rows->complaint) return reject_row(intake, 0, rows->complaint, rows->fatal);
    if (!rows->count) return true;
    Frame *frame = batch_begin(intake->batch, rows->count);
    if (!check_rows(intake)) return defer_error(intake);
    return intake->has_culprits ? push_good_rows(intake, frame) : push_rows(intake, frame);
}

bool intake_seek(Intake *intake, Block block) {
    intake->rows = (RowBatch){};
    intake->origin = progress_position(intake->progress, block.file, block.begin);
    return intake->format->seek(intake->reader, block) || defer_error(intake);
}

static bool list_values(const Intake *intake, Values *values, bool *used) {
    const Values *all = &intake->run->program.pool.all;
    for (size_t i = 0; i < all->count; i++) {
        const Value *value = all->items[i];
        if (value->op > VALUE_POSITION || value->table != intake->table) continue;
        if (value->op == VALUE_FIELD) used[value->detail] = true;
        TRY(values_add(&intake->run->env, values, value));
    }
    return true;
}

static bool open_intake(Intake *intake, Operator *next) {
    Run *run = intake->run;
    Values values = {};
    TRY(column_open(&run->env, &intake->text));
    bool *used = env_alloc(&run->env, MAX_COLUMNS + run->program.schemas[intake->table].columns.count);
    TRY(used && list_values(intake, &values, used) &&
        (intake->batch = batch_new(&run->evaluator, &values, next)));
    intake->batch->fill = fill_column;
    intake->batch->context = intake;
    TRY(intake->table || !run->program.text ||
        (intake->splitter = word_splitter_new(&run->env, &run->plan->words)));
    return (intake->reader = intake->format->open(&run->env, &run->tables[intake->table], used)) != nullptr;
}

Intake *intake_new(Run *run, size_t table, Operator *next) {
    Intake *intake = env_alloc(&run->env, sizeof *intake);
    if (!intake) return nullptr;
    intake->run = run;
    intake->table = table;
    intake->progress = &run->progress[table];
    intake->format = run->tables[table].format;
    intake->counts = table ? &run->lookup_rows : &run->rows;
    return open_intake(intake, next) ? intake : nullptr;
}

void intake_close(Intake *intake) {
    intake->format->close(intake->reader);
    batch_free(intake->batch);
}
