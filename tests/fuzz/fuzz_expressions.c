/* Expressions: parsing, binding, rewriting, and evaluating with the kernels against single exact numbers.
 * Input: a byte for the option; the expression in one line; then a field in each line, row after row. */
#include "support.h"

#include "engine/mentions.h"
#include "local/batch.h"
#include "plan/lower.h"
#include "plan/rewrites.h"

static const char *names[] = {"a", "b", "d", "unit price", "t", "f"};
static const Type types[COUNT_OF(names)] = {[5] = TYPE_FLOAT};
static const Type kinds[] = {TYPE_NUMBER, TYPE_NUMBER, TYPE_DATE, TYPE_TEXT, TYPE_TIMESTAMP, TYPE_FLOAT};

static void fill_field(const Expr *field, const Column *lines, size_t rows, bool as_cells, Column *column) {
    static Undecoded bad;
    Cell texts[BATCH_ROWS + BATCH_PADDING] = {};
    for (size_t row = 0; row < rows; row++)
        texts[row] =
            expr_is_field(field) ? lines->cells[row * COUNT_OF(names) + field->column] : ordinal_cell(row);
    if (field->type == TYPE_FIELD) {
        memcpy(column->cells, texts, rows * sizeof *texts);
        column_set_cells(column, false);
    } else if (field->type == TYPE_NUMBER && as_cells) {
        for (size_t row = 0; row < rows; row++)
            decimal_parse(&env, &arena, texts[row], MARK_POINT, &column->cells[row]);
        column_set_cells(column, true);
    } else {
        CHECK(parse_column(&env, &arena, texts, rows, field->type, (Notation){}, column, &bad));
    }
}

/* Whether it needs no operator's columns. Operands stand in the pool before what uses them. */
static bool is_computable(const Expr *value, const bool *computable) {
    for (size_t i = 0; i < MAX_OPERANDS && value->operands[i]; i++)
        if (!computable[value->operands[i]->index]) return false;
    return value->kind != EXPR_DERIVED && value->type != TYPE_NULL;
}

static void note_values(Buffer *notes, const ExprPool *pool, const Column *lines, size_t rows,
                        bool as_cells) {
    static Cell room[BATCH_ROWS + BATCH_PADDING];
    Exprs fields = {};
    for (size_t i = 0; i < pool->all.count; i++)
        if (pool->all.items[i]->kind == EXPR_STORED) CHECK(exprs_add(&env, &fields, pool->all.items[i]));
    Evaluator evaluator;
    bool *computable = env_alloc(&env, pool->all.count);
    CHECK(computable && evaluator_open(&evaluator, &env, pool));
    Batch *batch = batch_new(&evaluator, &fields, nullptr);
    CHECK(batch);
    Frame *frame = batch_begin(batch, rows);
    for (size_t i = 0; i < fields.count; i++)
        fill_field(fields.items[i], lines, rows, as_cells, &batch->columns[i]);
    for (size_t i = 0; i < pool->all.count; i++) {
        const Expr *value = pool->all.items[i];
        if (!(computable[i] = is_computable(value, computable))) continue;
        Column *column = frame_get(frame, value);
        CHECK(column);
        const Cell *texts =
            print_column(&env, &arena, column, rows, (Style){value->type, DECIMAL_SHORTEST, false}, room);
        CHECK(texts);
        for (size_t row = 0; row < rows; row++)
            note_cell(notes, texts[row]);
    }
    CHECK(buffer_print(&env, notes, "%s", evaluator.error->message));
}

static bool build(const mpjoin_plan *spec, Plan *plan) {
    static ParsedJob job;
    static Schema schema;
    static const Notation notations[COUNT_OF(names)];
    schema = (Schema){.name = "input",
                      .spec = &spec->input,
                      .has_names = true,
                      .path = "input",
                      .notations = notations,
                      .types = types,
                      .kinds = kinds};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        CHECK(names_add(&env, &schema.columns, names[i]));
    Mentions mentions;
    return job_parse(&env, spec, &job) && job_mentions(&env, &job, 0, &mentions) &&
           plan_lower(&env, &job, &schema, plan) &&
           plan_optimize(plan, (JoinBudget){MPJOIN_AUTO, 1, 1, 1, MIB});
}

void fuzz(Input input) {
    static ColumnRoom lines_room;
    static Column lines = COLUMN_IN(lines_room);
    mpjoin_plan spec = {.input.paths = (const char *[]){"input", nullptr}, .preview = 1};
    const char **options[] = {&spec.select, &spec.where, &spec.aggregates, &spec.by};
    const char **option = options[input_choose(&input, COUNT_OF(options))];
    Cell expression = input_line(&input);
    CHECK(*option = env_print(&env, "%.*s", (int)cell_size(expression), cell_data(&expression)));
    Plan plan;
    if (!build(&spec, &plan)) {
        note_error(&(Buffer){});
        return;
    }
    size_t rows = (input_lines(&input, &lines) + COUNT_OF(names) - 1) / COUNT_OF(names);
    Buffer wanted = {};
    note_values(&wanted, &plan.pool, &lines, rows, true);
    do {
        Buffer got = {};
        note_values(&got, &plan.pool, &lines, rows, false);
        check_same(&wanted, &got);
    } while (next_kernel_set());
}
