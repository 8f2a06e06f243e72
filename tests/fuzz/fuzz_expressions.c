/* Expressions: parsing, planning, and evaluating with the kernels against exact arithmetic on single numbers.
 * Input: a byte for the option; the expression in one line; then a field in each line, row after row. */
#include "support.h"

#include "ops/batch.h"
#include "plan/program.h"

static const char *names[] = {"a", "b", "d", "unit price"};

static void fill_field(const Value *field, const Column *lines, size_t rows, bool as_cells, Column *column) {
    static Undecoded bad;
    for (size_t row = 0; row < rows; row++)
        column->cells[row] = lines->cells[row * COUNT_OF(names) + field->detail];
    column_set_cells(column, field->type != OLD_TEXT);
    if (field->type == OLD_DAY) {
        Cell texts[BATCH_ROWS + BATCH_PADDING] = {};
        memcpy(texts, column->cells, rows * sizeof *texts);
        decode_dates(&env, texts, rows, MPJOIN_DATES_DETECT, column, &bad);
    } else if (field->type != OLD_TEXT && as_cells) {
        for (size_t row = 0; row < rows; row++)
            decimal_parse(&env, &arena, column->cells[row], MARK_POINT, &column->cells[row]);
    } else if (field->type != OLD_TEXT) {
        CHECK(decode_numbers(&env, &arena, column->cells, rows, MARK_POINT, column, &bad));
    }
}

/* Whether it needs no aggregate or other operator. Operands stand in the pool before what uses them. */
static bool is_computable(const Value *value, const bool *computable) {
    if (!value->a) return value->op == VALUE_FIELD || value->op == VALUE_CONSTANT;
    return computable[value->a->index] && (!value->b || computable[value->b->index]);
}

static void note_values(Buffer *notes, const ValuePool *pool, const Column *lines, size_t rows,
                        bool as_cells) {
    static ColumnRoom spelled_room;
    static Column spelled = COLUMN_IN(spelled_room);
    Values fields = {};
    for (size_t i = 0; i < pool->all.count; i++)
        if (pool->all.items[i]->op == VALUE_FIELD) CHECK(values_add(&env, &fields, pool->all.items[i]));
    Evaluator evaluator;
    bool *computable = env_alloc(&env, pool->all.count);
    CHECK(computable && evaluator_open(&evaluator, &env, pool));
    Batch *batch = batch_new(&evaluator, &fields, nullptr);
    CHECK(batch);
    Frame *frame = batch_begin(batch, rows);
    for (size_t i = 0; i < fields.count; i++)
        fill_field(fields.items[i], lines, rows, as_cells, &batch->columns[i]);
    for (size_t i = 0; i < pool->all.count; i++) {
        if (!(computable[i] = is_computable(pool->all.items[i], computable))) continue;
        Column *column = frame_get(frame, pool->all.items[i]);
        if (!column) {
            note_error(notes);
            return;
        }
        const Cell *texts = column_text(&env, &arena, column, rows, DECIMAL_SHORTEST, spelled.cells);
        CHECK(texts);
        for (size_t row = 0; row < rows; row++)
            note_cell(notes, texts[row]);
    }
}

static bool build(const mpjoin_plan *plan, Program *program) {
    static Request request;
    static Schema schema;
    static const Notation notations[COUNT_OF(names)];
    schema = (Schema){
        .name = "input", .spec = &plan->input, .has_names = true, .path = "input", .notations = notations};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        CHECK(names_add(&env, &schema.columns, names[i]));
    Names mentioned = {}, stages = {};
    bool by_position;
    return request_read(&env, plan, &request) &&
           request_mentions(&env, &request, 0, &mentioned, &by_position) &&
           program_build(&env, &request, &schema, (Capacity){1, MIB}, program) &&
           program_explain(&env, program, &stages);
}

void fuzz(Input input) {
    static ColumnRoom lines_room;
    static Column lines = COLUMN_IN(lines_room);
    mpjoin_plan plan = {.input.paths = (const char *[]){"input", nullptr}};
    const char **options[] = {&plan.select, &plan.where, &plan.aggregates, &plan.by};
    const char **option = options[input_choose(&input, COUNT_OF(options))];
    Cell expression = input_line(&input);
    CHECK(*option = env_print(&env, "%.*s", (int)cell_size(expression), cell_data(&expression)));
    Program program;
    if (!build(&plan, &program)) {
        note_error(&(Buffer){});
        return;
    }
    size_t rows = (input_lines(&input, &lines) + COUNT_OF(names) - 1) / COUNT_OF(names);
    Buffer wanted = {};
    note_values(&wanted, &program.pool, &lines, rows, true);
    do {
        Buffer got = {};
        note_values(&got, &program.pool, &lines, rows, false);
        check_same(&wanted, &got);
    } while (next_kernel_set());
}
