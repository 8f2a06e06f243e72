/* A value is a sign if it can be read in one way only: 1,25 or 31/1/2024. A column without signs follows the
 * other columns. A conflict leaves the notation open, so that the question comes only if the job needs such a
 * value, from the row that holds it. */
#include "io/text/notation.h"

#include "base/date.h"
#include "io/kinds.h"

typedef struct {
    Signs marks, orders;
    bool all_numbers, all_dates;
    KindCounts kinds;
} ColumnSigns;

static void add_answer(Signs *signs, int answer) {
    signs_add(signs, (Sign){.answer = answer});
}

static void weigh_value(Cell value, ColumnSigns *signs) {
    bool point = is_number_with(value, '.'), comma = is_number_with(value, ',');
    if (point != comma) add_answer(&signs->marks, point ? MARK_PROVEN_POINT : MARK_COMMA);
    signs->all_numbers &= point || comma;
    int64_t date;
    bool is_open = !point && !comma && date_parse(value, MPJOIN_DATES_DETECT, &date) == DATE_NEEDS_ORDER;
    bool day_first = is_open && date_parse(value, MPJOIN_DATES_DMY, &date) == DATE_OK;
    bool month_first = is_open && date_parse(value, MPJOIN_DATES_MDY, &date) == DATE_OK;
    if (day_first != month_first) add_answer(&signs->orders, day_first ? MPJOIN_DATES_DMY : MPJOIN_DATES_MDY);
    signs->all_dates &= is_date(value);
    kind_count(&signs->kinds, value);
}

static ColumnSigns weigh_column(const Sample *sample, size_t from, size_t column) {
    ColumnSigns signs = {.all_numbers = true, .all_dates = true};
    for (const SampleRow *row = sample->rows + from; row < sample->rows + sample->count; row++) {
        Cell value = sample_field(sample, row, column).text;
        if (row->row.kind == ROW_FINE && !cell_is_missing_word(value)) weigh_value(value, &signs);
    }
    return signs;
}

static void add_all(Signs *signs, const Signs *more) {
    for (size_t i = 0; i < more->count; i++)
        signs_add(signs, more->items[i]);
}

/* Semicolons often come with decimal commas, and commas seldom do. */
static int table_mark(const Signs *marks, char delimiter) {
    int mark = signs_answer(marks, delimiter == ';' ? MARK_UNSURE : MARK_POINT);
    return signs_conflict(marks) || (mark == MARK_COMMA && delimiter == ',') ? MARK_UNSURE : mark;
}

static int settle(const Signs *signs, int without_signs, int open) {
    return signs_conflict(signs) ? open : signs_answer(signs, without_signs);
}

bool notations_detect(Env *env, Table *table, const Sample *sample, size_t from) {
    const mpjoin_dialect *dialect = &table->spec->dialect;
    size_t count = table->columns.count;
    ColumnSigns *columns = env_alloc(env, count * sizeof *columns), all = {};
    TRY(columns && (table->notations = env_alloc(env, count * sizeof(Notation))));
    TRY(table->kinds = env_alloc(env, count * sizeof(Type)));
    for (size_t i = 0; i < count; i++) {
        columns[i] = weigh_column(sample, from, i);
        table->kinds[i] = kind_choose(columns[i].kinds);
        if (columns[i].all_numbers) add_all(&all.marks, &columns[i].marks);
        if (columns[i].all_dates) add_all(&all.orders, &columns[i].orders);
    }
    int mark = table_mark(&all.marks, sample->text.syntax.delimiter);
    int order = settle(&all.orders, MPJOIN_DATES_DETECT, MPJOIN_DATES_DETECT);
    for (size_t i = 0; i < count; i++) {
        Notation *notation = &table->notations[i];
        *notation = notation_given(dialect);
        if (!dialect->decimal) notation->mark = (DecimalMark)settle(&columns[i].marks, mark, MARK_UNSURE);
        if (!dialect->dates)
            notation->dates = (mpjoin_date_order)settle(&columns[i].orders, order, MPJOIN_DATES_DETECT);
    }
    env_free(env, columns);
    return true;
}
