/* Each rank's share counts as a file that only it can read; a generated table is one file for all. */
#include "io/memory.h"

#include "base/emitter.h"
#include "base/read_ahead.h"
#include "io/arrow/codes.h"
#include "io/arrow/schema.h"
#include "io/kinds.h"
#include "io/raw_row.h"
#include "io/recast.h"

enum { TYPICAL_FIELD_BYTES = 8 };

typedef struct {
    Env *env;
    const Table *table;
    Block block;
    uint64_t first, next; /* rows: of the batch, and after it */
    mpjoin_emitter emitter;
    Buffer row_text;

    const Share *share;    /* NULL if the table is generated */
    ArrowRows rows;        /* the batch, in the share */
    ArrowEntries *entries; /* by column */
} Reader;

/* The reason, unless this rank can read the column. */
static const char *refusal_of(const Table *table, size_t column) {
    const Share *share = table->details;
    if (!share || column >= share->width || table->types[column] != TYPE_FIELD) return nullptr;
    return share->fields[column].refusal;
}

static bool check_columns(Env *env, const Table *table, const bool *used) {
    for (size_t i = 0; i < table->columns.count; i++) {
        if (!used[i] || !refusal_of(table, i)) continue;
        env_record(env, MPJOIN_FAILED, "%s: column \"%.200s\" %s, which mpjoin cannot read", table->name,
                   table->columns.items[i], refusal_of(table, i));
        env_hint(env, "The other columns can be read: name those that the job needs.");
        return false;
    }
    return true;
}

static void *open_reader(Env *env, Table *table, const bool *used) {
    Reader *reader = env_alloc(env, sizeof *reader);
    if (!reader || !check_columns(env, table, used)) return nullptr;
    reader->env = env;
    reader->table = table;
    reader->share = table->details;
    if (!(reader->entries = env_alloc(env, table->columns.count * sizeof(ArrowEntries)))) return nullptr;
    reader->emitter = (mpjoin_emitter){.env = env, .width = table->columns.count};
    if (table->spec->generate && !(reader->emitter.columns = columns_new(env, table->columns.count)))
        return nullptr;
    return reader;
}

static bool seek(void *context, Block block) {
    Reader *reader = context;
    reader->block = block;
    reader->next = block.begin;
    if (reader->share) reader->rows = (ArrowRows){.batch = reader->share->batches, .first = block.begin};
    return true;
}

/* Stops early if the rows are long. */
static bool generate_rows(Reader *reader, size_t *count) {
    const mpjoin_table *spec = reader->table->spec;
    mpjoin_emitter *out = &reader->emitter;
    for (out->source = 0; out->source < *count && out->arena.size < 2 * MIB; out->source++) {
        TRY(callback_succeeded(reader->env, "generate",
                               spec->generate(spec->context, reader->first + out->source, out)));
        if (out->count == out->source) return env_refuse(reader->env, "a generate function emitted no row");
    }
    *count = out->count;
    return true;
}

/* Stops early at the end of an Arrow batch. */
static size_t take_rows(ArrowRows *rows, size_t count) {
    rows->first += rows->count;
    for (; rows->first >= (size_t)rows->batch->length; rows->batch++)
        rows->first -= (size_t)rows->batch->length;
    return rows->count = min_size(count, (size_t)rows->batch->length - rows->first);
}

static bool next(void *context, RowBatch *batch) {
    Reader *reader = context;
    size_t count = min_size(reader->block.end - reader->next, BATCH_ROWS);
    reader->first = reader->next;
    read_ahead_finish(reader->env);
    if (reader->emitter.arena.size >= 2 * MIB) arena_free(reader->env, &reader->emitter.arena);
    emitter_clear(&reader->emitter);
    if (!reader->share)
        TRY(generate_rows(reader, &count));
    else if (count)
        count = take_rows(&reader->rows, count);
    reader->next += count;
    uint64_t rows_read = reader->next - reader->block.begin;
    *batch = (RowBatch){.count = count,
                        .first_line = reader->first - reader->block.begin,
                        .done = !count,
                        .lines_read = rows_read,
                        .bytes_read = rows_read * reader->table->unit_bytes};
    return true;
}

/* ---- Loading ---- */

/* Only a raw row asks for a column that cannot be read. */
static bool has_own_type(void *context, size_t column) {
    const ArrowField *field = &((const Reader *)context)->share->fields[column];
    return !field->refusal && field->layout != LAYOUT_NULLS;
}

static bool fail_to_decode(const Reader *reader, size_t column, const ValueDecoder *decoder) {
    TRY(decoder->complaint);
    return env_fail(reader->env, "%s: column \"%.200s\" %s", reader->table->name,
                    reader->table->columns.items[column], decoder->complaint);
}

/* Without `picks`, the whole batch. */
static bool load_rows(void *context, size_t column, const uint32_t *picks, size_t count, Column *out) {
    Reader *reader = context;
    ArrowRows rows = {reader->rows.batch, reader->rows.first, count, picks};
    ValueDecoder decoder = {.env = reader->env, .arena = &reader->emitter.arena};
    if (arrow_decode(&decoder, &reader->share->fields[column], &rows, column, out)) return true;
    return fail_to_decode(reader, column, &decoder);
}

static bool load_codes(void *context, size_t column, Codes *out) {
    Reader *reader = context;
    ValueDecoder decoder = {.env = reader->env, .arena = &reader->emitter.arena};
    if (arrow_read_codes(&decoder, &reader->share->fields[column], reader->rows, column,
                         &reader->entries[column], out))
        return true;
    return fail_to_decode(reader, column, &decoder);
}

static bool claims_no_nulls(void *context, size_t column) {
    const Reader *reader = context;
    return arrow_lacks_nulls(&reader->share->fields[column], reader->rows.batch, column);
}

static bool load_from_share(Reader *reader, size_t column, Type type, Column *out) {
    size_t count = reader->rows.count;
    if (!has_own_type(reader, column)) {
        column_fill_nulls(out, count, type);
        return true;
    }
    return load_rows(reader, column, nullptr, count, out) &&
           column_recast(reader->env, &reader->emitter.arena, out, count,
                         reader->share->fields[column].plain.type, type);
}

static bool load(void *context, size_t column, Type type, Column *out) {
    Reader *reader = context;
    if (reader->share) return load_from_share(reader, column, type, out);
    memcpy(out->cells, reader->emitter.columns[column].cells, (reader->next - reader->first) * sizeof(Cell));
    column_set_cells(out, false);
    return true;
}

static bool raw_row(void *context, size_t row, Cell *text) {
    Reader *reader = context;
    return raw_row_join((RawRow){reader->env, reader->table, reader, row}, &reader->row_text, text);
}

static void close_reader(void *context) {
    Reader *reader = context;
    arena_free(reader->env, &reader->emitter.arena);
    for (size_t i = 0; i < reader->table->columns.count; i++)
        arrow_entries_free(reader->env, &reader->entries[i]);
}

/* ---- Opening ---- */

#define READER_FUNCTIONS                                                                                     \
    .open = open_reader, .seek = seek, .next = next, .load = load, .raw_row = raw_row, .close = close_reader

static const Format memory_format = {.line_word = "row", READER_FUNCTIONS};
static const Format arrow_format = {.line_word = "row",
                                    .has_sound_values = true,
                                    .spells_booleans = true,
                                    .has_own_type = has_own_type,
                                    .load_rows = load_rows,
                                    .load_codes = load_codes,
                                    .claims_no_nulls = claims_no_nulls,
                                    READER_FUNCTIONS};

static bool describe_generated(Env *env, Table *table) {
    if (table->spec->dialect.columns) TRY(names_split(env, table->spec->dialect.columns, &table->columns));
    if (!table->columns.count || table->columns.count > MAX_COLUMNS)
        return env_refuse(env, "%s: a table needs 1 to 4,096 named columns", table->name);
    return (table->types = env_alloc(env, table->columns.count * sizeof(Type))) != nullptr;
}

/* Collective. */
static bool list_shares(Comm *comm, Table *table, uint64_t own_rows) {
    Env *env = comm->env;
    bool generated = table->spec->generate != nullptr;
    uint64_t *shares = env_alloc(env, (size_t)comm->size * sizeof *shares);
    TRY(shares && comm_all_gather(comm, &own_rows, sizeof own_rows, shares));
    table->file_count = generated ? 1 : (size_t)comm->size;
    TRY(table->files = env_alloc(env, table->file_count * sizeof(TableFile)));
    for (int rank = 0; rank < (int)table->file_count; rank++) {
        uint64_t rows = shares[rank];
        const char *path = generated ? table->name : env_print(env, "%s on rank %d", table->name, rank);
        TRY(path);
        table->files[rank] = (TableFile){.path = path,
                                         .bytes = rows * table->unit_bytes,
                                         .extent = rows,
                                         .grain = 1,
                                         .owner = generated ? ANY_RANK : rank};
        table->estimated_rows += rows;
    }
    table->estimated_bytes = table->estimated_rows * table->unit_bytes;
    return true;
}

/* Collective. The first rows may lie on several ranks. Arrow has no fields but those that cannot be read. */
static bool find_kinds(Comm *comm, Table *table) {
    Env *env = comm->env;
    size_t count = table->columns.count;
    bool *is_field = env_alloc(env, count * sizeof *is_field);
    KindCounts *counts = env_alloc(env, count * sizeof *counts);
    TRY(is_field && counts);
    for (size_t i = 0; i < count; i++)
        is_field[i] = table->types[i] == TYPE_FIELD && !table->spec->arrow;
    TRY(kinds_count_first_rows(env, table, comm->rank, is_field, counts));
    TRY(comm_reduce(comm, REDUCE_SUM, (uint64_t *)counts, count * (sizeof *counts / sizeof(uint64_t))));
    return kinds_set(env, table, counts, '\0');
}

bool memory_table_open(Comm *comm, Table *table) {
    const mpjoin_table *spec = table->spec;
    Share *share = nullptr;
    if (spec->generate)
        TRY(describe_generated(comm->env, table));
    else
        TRY((share = share_open(comm->env, spec, table->name)) && shares_agree(comm, share, table));
    table->details = share;
    table->format = spec->arrow ? &arrow_format : &memory_format;
    table->has_names = true;
    table->unit_bytes = table->columns.count * TYPICAL_FIELD_BYTES;
    table->description = share ? "arrays in memory" : "generated";
    return list_shares(comm, table, share ? share->rows : spec->rows) && find_kinds(comm, table);
}
