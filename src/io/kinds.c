#include "io/kinds.h"

#include "base/date.h"

static void count_order(KindCounts *counts, Cell field) {
    int64_t date;
    if (date_parse(field, MPJOIN_DATES_DETECT, &date) != DATE_NEEDS_ORDER) return;
    bool day_first = date_parse(field, MPJOIN_DATES_DMY, &date) == DATE_OK;
    bool month_first = date_parse(field, MPJOIN_DATES_MDY, &date) == DATE_OK;
    counts->days_first += day_first && !month_first;
    counts->months_first += month_first && !day_first;
}

static bool has_mark(Cell field) {
    return memchr(cell_data(&field), '.', cell_size(field)) ||
           memchr(cell_data(&field), ',', cell_size(field));
}

void kind_count(KindCounts *counts, Cell field) {
    if (cell_is_missing_word(field)) return;
    counts->values++;
    bool point = is_number_with(field, '.'), comma = is_number_with(field, ',');
    counts->numbers += point || comma;
    counts->marked += (point || comma) && has_mark(field);
    counts->points += point && !comma;
    counts->commas += comma && !point;
    counts->bare_dates += is_date(field);
    if (!point && !comma) count_order(counts, field);
    int64_t date;
    TimeSpan time;
    DateSyntax syntax = date_parse_start(field, MPJOIN_DATES_DMY, &date, &time);
    if (syntax != DATE_OK && syntax != DATE_OTHER_ORDER) return;
    counts->dates++;
    counts->times += time.size > 0;
}

bool kind_lacks_signs(KindCounts counts) {
    return !counts.values || (counts.numbers && !counts.points && !counts.commas) ||
           (counts.dates && !counts.days_first && !counts.months_first);
}

/* Numbers come first, since 20240305 is both. */
static Type kind_choose(KindCounts counts) {
    if (!counts.values) return TYPE_NULL;
    if (2 * counts.numbers > counts.values) return TYPE_NUMBER;
    if (2 * counts.dates <= counts.values) return TYPE_TEXT;
    return counts.times ? TYPE_TIMESTAMP : TYPE_DATE;
}

typedef struct {
    Env *env;
    const Table *table;
    const bool *wanted;
    KindCounts *counts;
    void *reader;
    Column *column;
    Arena arena;
} Counter;

static bool count_batch(Counter *counter, size_t rows) {
    for (size_t i = 0; i < counter->table->columns.count; i++) {
        if (!counter->wanted[i]) continue;
        arena_reset(counter->env, &counter->arena);
        TRY(counter->table->format->load(counter->reader, i, TYPE_FIELD, counter->column));
        const Cell *fields = column_cells(counter->env, &counter->arena, counter->column, rows);
        TRY(fields);
        for (size_t row = 0; row < rows; row++)
            kind_count(&counter->counts[i], fields[row]);
    }
    return true;
}

static bool count_block(Counter *counter, Block block) {
    const Format *format = counter->table->format;
    TRY(format->seek(counter->reader, block));
    for (RowBatch batch = {}; !batch.done;) {
        TRY(format->next(counter->reader, &batch));
        if (batch.count) TRY(count_batch(counter, batch.count));
    }
    return true;
}

static bool count_files(Counter *counter, int rank) {
    uint64_t left = FIRST_ROWS;
    for (size_t i = 0; left && i < counter->table->file_count; i++) {
        const TableFile *file = &counter->table->files[i];
        uint64_t rows = min_size(left, file->extent);
        int reader = file->owner == ANY_RANK ? 0 : file->owner;
        if (rows && reader == rank) TRY(count_block(counter, (Block){i, 0, rows}));
        left -= rows;
    }
    return true;
}

bool kinds_count_first_rows(Env *env, Table *table, int rank, const bool *wanted, KindCounts *counts) {
    if (!memchr(wanted, true, table->columns.count)) return true;
    Counter counter = {env, table, wanted, counts, .column = columns_new(env, 1)};
    TRY(counter.column);
    TRY(counter.reader = table->format->open(env, table, wanted));
    bool is_counted = count_files(&counter, rank);
    table->format->close(counter.reader);
    arena_free(env, &counter.arena);
    env_free(env, counter.column);
    return is_counted;
}

/* A conflict leaves a notation open, so that the question comes only if the job needs such a value, from the
 * row that holds it. */
static Notation settle(KindCounts counts, Notation without_signs) {
    Notation notation = without_signs;
    if (counts.points) notation.mark = MARK_PROVEN_POINT;
    if (counts.commas) notation.mark = counts.points ? MARK_UNSURE : MARK_COMMA;
    if (counts.days_first) notation.dates = MPJOIN_DATES_DMY;
    if (counts.months_first) notation.dates = counts.days_first ? MPJOIN_DATES_DETECT : MPJOIN_DATES_MDY;
    return notation;
}

/* For the columns without signs. Semicolons often come with decimal commas, and commas seldom do. */
static Notation common_notation(const KindCounts *counts, size_t width, char delimiter) {
    KindCounts all = {};
    for (const KindCounts *column = counts; column < counts + width; column++) {
        if (column->numbers == column->values) {
            all.points += column->points;
            all.commas += column->commas;
        }
        if (column->bare_dates == column->values) {
            all.days_first += column->days_first;
            all.months_first += column->months_first;
        }
    }
    Notation notation = settle(
        all, (Notation){.mark = delimiter == ';' ? MARK_UNSURE : MARK_POINT, .dates = MPJOIN_DATES_DETECT});
    if (notation.mark == MARK_COMMA && delimiter == ',') notation.mark = MARK_UNSURE;
    return notation;
}

bool kinds_set(Env *env, Table *table, const KindCounts *counts, char delimiter) {
    const mpjoin_dialect *dialect = &table->spec->dialect;
    size_t width = table->columns.count;
    TRY(table->kinds = env_alloc(env, width * sizeof(Type)));
    TRY(table->notations = env_alloc(env, width * sizeof(Notation)));
    Notation given = notation_given(dialect), common = common_notation(counts, width, delimiter);
    for (size_t i = 0; i < width; i++) {
        bool is_typed = table->types && table->types[i] != TYPE_FIELD;
        Notation found = settle(counts[i], common);
        found.is_whole = !counts[i].marked;
        if (dialect->decimal) found.mark = given.mark;
        if (dialect->dates) found.dates = given.dates;
        table->kinds[i] = is_typed ? table->types[i] : kind_choose(counts[i]);
        table->notations[i] = is_typed ? (Notation){.mark = MARK_POINT, .dates = given.dates} : found;
    }
    return true;
}
