#include "io/kinds.h"

#include "base/date.h"

enum { FIRST_ROWS = 100 };

void kind_count(KindCounts *counts, Cell field) {
    if (cell_is_missing_word(field)) return;
    counts->values++;
    counts->numbers += is_number(field);
    int64_t date;
    TimeSpan time;
    DateSyntax syntax = date_parse_start(field, MPJOIN_DATES_DMY, &date, &time);
    if (syntax != DATE_OK && syntax != DATE_OTHER_ORDER) return;
    counts->dates++;
    counts->times += time.size > 0;
}

/* Numbers come first, since 20240305 is both. */
Type kind_choose(KindCounts counts) {
    if (!counts.values || 2 * counts.numbers > counts.values) return TYPE_NUMBER;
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

bool kinds_set(Env *env, Table *table, const KindCounts *counts) {
    TRY(table->kinds = env_alloc(env, table->columns.count * sizeof(Type)));
    for (size_t i = 0; i < table->columns.count; i++)
        table->kinds[i] = table->types[i] == TYPE_FIELD ? kind_choose(counts[i]) : table->types[i];
    return true;
}
