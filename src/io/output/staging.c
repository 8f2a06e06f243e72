#include "io/output/staging.h"

#include "base/utf8.h"
#include "io/output/piece.h"
#include "io/recast.h"
#include "simd/encode.h"

/* A batch with more is cut, so that no slab is much larger than its longest row. */
#define MOST_BATCH_TEXT MIB

/* ---- Slabs ---- */

static size_t open_slab_size(const Staging *staging) {
    return slab_entry(staging->width + 1) + staging->pieces.size;
}

static void lay_out_strips(const Staging *staging, char *slab) {
    const size_t *starts = (const size_t *)staging->starts.data;
    uint64_t offset = slab_entry(staging->width + 1);
    for (size_t column = 0; column < staging->width; column++) {
        memcpy(slab + slab_entry(column), &offset, sizeof offset);
        for (size_t i = column; i < staging->starts.size / sizeof *starts; i += staging->width) {
            const char *piece = staging->pieces.data + starts[i];
            memcpy(slab + offset, piece, piece_size(piece));
            offset += piece_size(piece);
        }
    }
    memcpy(slab + slab_entry(staging->width), &offset, sizeof offset);
}

static bool close_slab(Staging *staging) {
    if (!staging->open_rows) return true;
    SlabHeader header = {.rows = staging->open_rows, .size = open_slab_size(staging)};
    Slab slab = {.rows = header.rows, .spool = &staging->spool, .page = spool_page_count(&staging->spool)};
    char *room = spool_reserve(&staging->spool, header.size);
    TRY(room);
    memcpy(room, &header, sizeof header);
    lay_out_strips(staging, room);
    spool_commit(&staging->spool, header.size);
    staging->segment_rows += header.rows;
    staging->pieces.size = staging->starts.size = staging->open_rows = 0;
    return spool_close_page(&staging->spool) &&
           buffer_append(staging->env, &staging->slabs, &slab, sizeof slab);
}

/* ---- Batches ---- */

/* Numbers that are rounded to some places are stored as they print. */
static bool round_to_places(Staging *staging, Style style, Column *column, size_t count) {
    Cell room[BATCH_ROWS + BATCH_PADDING];
    Undecoded bad;
    const Cell *text = print_column(staging->env, &staging->arena, column, count, style, room);
    TRY(text && parse_column(staging->env, &staging->arena, text, count, style.type, (Notation){},
                             staging->scratch, &bad));
    *column = *staging->scratch;
    return true;
}

/* Fields that are all plain whole numbers can be spelled again, so they are parsed only once. */
static void narrow_fields(Staging *staging, Column *fields, size_t count) {
    int64_t *values = staging->scratch->ints;
    decode_whole_keys(staging->env, fields->cells, count, values);
    IntRange range = encode_kernels(staging->env)->int_range(values, count);
    if (range.least < 0) return;
    fields->ints = values;
    column_set_ints(fields, 0, bit_length((uint64_t)range.greatest), false);
    fields->is_number = false;
}

static bool profile_batch(Staging *staging, size_t index, Column *column, size_t count) {
    Style style = staging->columns[index].style;
    ColumnProfile *profile = &staging->profiles[index];
    if (type_is_text(style.type)) column_set_cells(column, false);
    if (style.type == TYPE_FIELD && !profile->not_number && !profile->places)
        narrow_fields(staging, column, count);
    if (type_is_numeric(style.type) && style.places != DECIMAL_SHORTEST)
        TRY(round_to_places(staging, style, column, count));
    return profile_add(staging->env, &staging->arena, profile, &staging->columns[index], column, count,
                       staging->scratch[1].reals);
}

bool staging_open(Staging *staging, Comm *comm, Store *store, const char *name, const OutputColumn *columns,
                  size_t width) {
    Env *env = comm->env;
    *staging = (Staging){.env = env,
                         .comm = comm,
                         .name = name,
                         .columns = columns,
                         .width = width,
                         .prepare = profile_batch,
                         .profiles = env_alloc(env, width * sizeof(ColumnProfile)),
                         .spool = {.store = store},
                         .scratch = columns_new(env, 2)};
    return staging->profiles && staging->scratch;
}

static bool add_piece(Staging *staging, size_t index, const Column *whole, size_t first, size_t count) {
    Column column = *whole;
    column.cells += first;
    column.ints += first;
    return staging->prepare(staging, index, &column, count) &&
           buffer_append(staging->env, &staging->starts, &staging->pieces.size, sizeof(size_t)) &&
           piece_write(staging->env, &column, count, &staging->pieces);
}

/* A slab is closed when another such batch, and a little more, would not fit a page. */
static bool add_rows(Staging *staging, Column *const *columns, size_t first, size_t count) {
    size_t before = staging->pieces.size, page_size = staging->spool.store->page_size;
    for (size_t i = 0; i < staging->width; i++)
        TRY(add_piece(staging, i, columns[i], first, count));
    staging->open_rows += count;
    if (open_slab_size(staging) + staging->pieces.size - before < page_size - page_size / 32) return true;
    return close_slab(staging);
}

static size_t measure_text(const Staging *staging, Column *const *columns, size_t first, size_t count) {
    size_t size = 0;
    for (size_t i = 0; i < staging->width; i++)
        if (type_is_text(staging->columns[i].style.type))
            size += encode_kernels(staging->env)->cells_size(columns[i]->cells + first, count);
    return size;
}

static bool add_halving(Staging *staging, Column *const *columns, size_t first, size_t count) {
    size_t size = measure_text(staging, columns, first, count);
    if (size > MOST_BATCH_TEXT && count > 1)
        return add_halving(staging, columns, first, count / 2) &&
               add_halving(staging, columns, first + count / 2, count - count / 2);
    staging->text_bytes += size;
    return add_rows(staging, columns, first, count);
}

bool staging_add(Staging *staging, Column *const *columns, size_t count) {
    if (!staging->width) return true;
    arena_reset(staging->env, &staging->arena);
    for (size_t i = 0; i < staging->width; i++)
        if (type_is_text(staging->columns[i].style.type))
            TRY(column_cells(staging->env, &staging->arena, columns[i], count));
    return add_halving(staging, columns, 0, count);
}

/* ---- Waves ---- */

bool staging_seal(Staging *staging, uint64_t *rows) {
    TRY(close_slab(staging));
    *rows = staging->segment_rows;
    staging->segment_rows = 0;
    return spool_next_tag(&staging->spool);
}

bool staging_place(Staging *staging, const uint64_t *rows) {
    for (int rank = 0; rank < staging->comm->size; rank++) {
        uint64_t row = staging->rows;
        staging->rows += rows[rank];
        while (rank == staging->comm->rank && row < staging->rows) {
            Slab *slab = (Slab *)staging->slabs.data + staging->placed_slabs++;
            slab->first_row = row;
            row += slab->rows;
        }
    }
    return buffer_append(staging->env, &staging->wave_ends, &staging->rows, sizeof staging->rows);
}

bool staging_fail_encoding(const Staging *staging, size_t column) {
    return env_fail(
        staging->env,
        "%s: column \"%s\" has text that is not UTF-8 (name the input's encoding with --encoding)",
        staging->name, staging->columns[column].name);
}

bool staging_finish(Staging *staging) {
    assert(staging->placed_slabs * sizeof(Slab) == staging->slabs.size && !staging->open_rows);
    buffer_free(staging->env, &staging->pieces);
    TRY(comm_reduce(staging->comm, REDUCE_MAX, (uint64_t *)staging->profiles,
                    staging->width * PROFILE_WORDS));
    TRY(comm_reduce(staging->comm, REDUCE_SUM, &staging->text_bytes, 1));
    for (size_t i = 0; i < staging->width; i++) {
        const OutputColumn *column = &staging->columns[i];
        if ((column->style.type == TYPE_FIELD && staging->profiles[i].not_utf8) ||
            !utf8_is_valid((Utf8){column->name, strlen(column->name)}))
            return staging_fail_encoding(staging, i);
    }
    return true;
}

/* ---- Reading ---- */

Column *staged_as(Env *env, Arena *arena, Column *column, size_t count, const OutputColumn *result, Type type,
                  Column *scratch) {
    Type own = result->style.type;
    if (own == TYPE_FIELD && column->is_float && !type_is_float(type)) { /* see profile_add() */
        if (!floats_to_decimals(env, arena, column->reals, count, DIGITS_OF_DOUBLE, column->cells))
            return nullptr;
        column_narrow(column, count);
    }
    bool is_bytes = type_is_text(own) && !column->narrow && !column->is_number;
    if (type == TYPE_TEXT) {
        if (is_bytes) return column;
        Style style = {.type = own, .places = DECIMAL_SHORTEST};
        return column_print(env, arena, column, count, style, scratch) ? scratch : nullptr;
    }
    if (is_bytes) {
        Undecoded bad;
        return parse_column(env, arena, column->cells, count, type, (Notation){.mark = result->mark}, scratch,
                            &bad)
                   ? scratch
                   : nullptr;
    }
    column->is_number = true;
    if (!type_is_float(type) || column->is_float) return column;
    numbers_to_floats(env, column, count, scratch);
    return scratch;
}
