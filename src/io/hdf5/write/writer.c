/* Writes a result as HDF5: the ranks stage their rows, agree on each column's shape, have rank 0 lay out the
 * file, and then write their own rows into it. */
#include "io/hdf5/write/writer.h"

#include "io/hdf5/layout.h"
#include "io/hdf5/write/encode.h"
#include "io/hdf5/write/profile.h"
#include "io/hdf5/write/skeleton.h"
#include "io/output/piece.h"

#define OUTLET_BYTES (256 * KIB)
#define ALL_OUTLETS_BYTES (4 * MIB)

enum {
    MAX_LINK_BYTES = 3000, /* HDF5 would store a longer one among the rows */
    /* Text is ragged if padding would make it both wider and so many times larger than this. */
    ALWAYS_PADDED_WIDTH = 64,
    MAX_PADDING_FACTOR = 32,
};

/* Bytes on their way into one dataset. */
typedef struct {
    WriteCursor cursor;
    Buffer pending;
} Outlet;

typedef struct {
    Hdf5Profile profile;
    TextSize measured;  /* by measure_pages() */
    uint64_t text_done; /* ragged: the bytes of the waves that are written */
    uint64_t text_at;   /* ragged: the offset of this rank's next byte */
    Outlet outlets[SET_COUNT];
} Track;

struct Hdf5Writer {
    Env *env;
    Comm *comm;
    Staging *staging;
    Draft *draft;
    const OutputColumn *columns;
    size_t width;
    const char **links;
    Track *tracks;
    Shape *shapes;
    Hdf5Profiler profiler;
    Hdf5Encoder encoder;
    Column *staged; /* the piece that is being read */
    const Slab *next_slab;
    size_t outlet_bytes;
};

/* ---- Collecting ---- */

static bool name_links(Hdf5Writer *writer) {
    for (size_t i = 0; i < writer->width; i++) {
        const char *name = writer->columns[i].name;
        size_t earlier = 0;
        while (strcmp(writer->columns[earlier].name, name) != 0)
            earlier++;
        TRY(writer->links[i] = layout_escape(writer->env, name, earlier < i ? i + 1 : 0));
        if (strlen(writer->links[i]) > MAX_LINK_BYTES)
            return env_refuse(writer->env, "%s: the name of column %zu is longer than the limit of %d bytes",
                              writer->draft->name, i + 1, MAX_LINK_BYTES);
    }
    return true;
}

static bool profile_batch(Staging *staging, size_t index, Column *column, size_t count) {
    Hdf5Writer *writer = staging->context;
    return hdf5_profile_add(&writer->profiler, &writer->tracks[index].profile, &writer->columns[index],
                            column, count);
}

Hdf5Writer *hdf5_writer_open(Staging *staging, Draft *draft) {
    Env *env = staging->env;
    size_t width = staging->width;
    Hdf5Writer *writer = env_alloc(env, sizeof *writer);
    Column *rooms = columns_new(env, 3); /* for profiling, and later for encoding */
    if (!writer || !rooms) return nullptr;
    *writer = (Hdf5Writer){.env = env,
                           .comm = staging->comm,
                           .staging = staging,
                           .draft = draft,
                           .columns = staging->columns,
                           .width = width,
                           .links = (const char **)env_alloc(env, width * sizeof(char *)),
                           .tracks = env_alloc(env, width * sizeof(Track)),
                           .shapes = env_alloc(env, width * sizeof(Shape)),
                           .profiler = {env, &staging->arena, rooms, rooms + 1, rooms + 2},
                           .encoder = {env, &staging->arena, rooms, rooms + 1},
                           .staged = rooms + 2,
                           .outlet_bytes = min_size(OUTLET_BYTES, ALL_OUTLETS_BYTES / (2 * width + 1))};
    staging->prepare = profile_batch;
    staging->context = writer;
    return writer->links && writer->tracks && writer->shapes && name_links(writer) ? writer : nullptr;
}

/* Into `staged`. Returns its rows. */
static size_t read_piece(Hdf5Writer *writer, const char *piece) {
    arena_reset(writer->env, writer->encoder.arena);
    piece_read(writer->env, piece, 0, piece_rows(piece), writer->staged);
    return piece_rows(piece);
}

/* ---- Shapes ---- */

static bool measure_strip(Hdf5Writer *writer, Strip strip, bool numbers_only, TextSize *size) {
    for (const char *piece = strip.begin; piece < strip.end; piece += piece_size(piece)) {
        size_t count = read_piece(writer, piece);
        if (numbers_only && !writer->staged->narrow) continue;
        const Cell *text = encode_text(&writer->encoder, writer->staged, count);
        TRY(text);
        text_size_add(size, text, count);
    }
    return true;
}

/* Measures the text of the first pages: that of ragged columns, or else that which was staged as numbers. */
static bool measure_pages(Hdf5Writer *writer, size_t pages, bool ragged_only) {
    for (size_t i = 0; i < writer->width; i++)
        writer->tracks[i].measured = (TextSize){};
    for (size_t index = 0; index < pages; index++) {
        Page page;
        TRY(env_proceed(writer->env) && spool_peek(&writer->staging->spool, index, &page));
        for (size_t i = 0; i < writer->width; i++) {
            Track *track = &writer->tracks[i];
            TextForm form = writer->shapes[i].text;
            if (ragged_only ? form == TEXT_RAGGED : form != TEXT_NONE && track->profile.has_number_pieces)
                TRY(measure_strip(writer, slab_strip(page.data, i), !ragged_only, &track->measured));
        }
    }
    return true;
}

static Shape choose_forms(uint64_t flags, const OutputColumn *column) {
    Style style = column->style;
    if (type_is_float(style.type)) return (Shape){.numbers = float_form(style)};
    if (type_is_time(style.type)) return (Shape){.text = TEXT_FIXED, .tagged = style.type};
    if (style.type == TYPE_BOOLEAN && flags & NEEDS_FLOAT)
        return (Shape){.numbers = NUMBERS_NULLABLE_BOOLEAN, .tagged = TYPE_BOOLEAN};
    if (style.type == TYPE_BOOLEAN) return (Shape){.numbers = NUMBERS_BOOLEAN};
    bool has_numbers = style.type == TYPE_FIELD ? flags & HAS_NUMBER : may_be_exact(style.type);
    if (flags & HAS_TEXT || !has_numbers) return (Shape){.text = TEXT_FIXED};
    bool is_float = flags & NEEDS_FLOAT || (flags & EXCEEDS_INT64 && flags & HAS_NEGATIVE);
    bool needs_text = flags & OTHER_SPELLING || (is_float && flags & FLOAT_ROUNDS);
    bool was_uint64 = column->declared.is_unsigned && column->declared.bits == 64 && !(flags & HAS_NEGATIVE);
    NumberForm whole = flags & EXCEEDS_INT64 || was_uint64 ? NUMBERS_UINT64 : NUMBERS_INT64;
    return (Shape){.numbers = is_float ? NUMBERS_DECIMAL : whole,
                   .text = needs_text ? TEXT_FIXED : TEXT_NONE};
}

static void size_text(Shape *shape, uint64_t flags, TextSize size, uint64_t rows, uint64_t widest) {
    bool is_uneven =
        size.longest > ALWAYS_PADDED_WIDTH && size.longest > MAX_PADDING_FACTOR * size.total / rows;
    if (is_uneven || size.longest > widest || flags & ENDS_IN_ZERO) shape->text = TEXT_RAGGED;
    shape->text_size = shape->text == TEXT_RAGGED ? size.total : max_size(1, size.longest);
}

/* Of a padded column. Padding must not take a row past the limit, as writers and readers hold a whole one. */
static uint64_t widest_text(const uint64_t *longest, size_t width) {
    uint64_t row = 0;
    for (size_t i = 0; i < width; i++)
        row += longest[i];
    return row > MAX_ROW_BYTES ? MAX_ROW_BYTES / width : MAX_ROW_BYTES;
}

static bool agree_on_shapes(Hdf5Writer *writer) {
    size_t width = writer->width;
    uint64_t *flags = env_alloc(writer->env, 3 * width * sizeof *flags);
    TRY(flags);
    for (size_t i = 0; i < width; i++)
        flags[i] = writer->tracks[i].profile.flags;
    TRY(comm_reduce(writer->comm, REDUCE_OR, flags, width));
    bool must_format = false;
    for (size_t i = 0; i < width; i++) {
        writer->shapes[i] = choose_forms(flags[i], &writer->columns[i]);
        must_format |= writer->shapes[i].text != TEXT_NONE && writer->tracks[i].profile.has_number_pieces;
    }
    if (must_format) TRY(measure_pages(writer, spool_page_count(&writer->staging->spool), false));
    uint64_t *longest = flags + width, *total = longest + width;
    for (size_t i = 0; i < width; i++) {
        const Track *track = &writer->tracks[i];
        longest[i] = max_size(track->profile.text.longest, track->measured.longest);
        total[i] = track->profile.text.total + track->measured.total;
    }
    TRY(comm_reduce(writer->comm, REDUCE_MAX, longest, width) &&
        comm_reduce(writer->comm, REDUCE_SUM, total, width));
    uint64_t widest = widest_text(longest, width);
    for (size_t i = 0; i < width; i++)
        if (writer->shapes[i].text != TEXT_NONE)
            size_text(&writer->shapes[i], flags[i], (TextSize){longest[i], total[i]}, writer->staging->rows,
                      widest);
    return true;
}

static bool lay_out_file(Hdf5Writer *writer, const char *command) {
    Buffer shapes = {};
    if (writer->comm->rank == 0) {
        Skeleton skeleton = {writer->links, writer->shapes, writer->width, writer->staging->rows, command};
        TRY(skeleton_write(&skeleton, writer->draft));
        TRY(buffer_append(writer->env, &shapes, writer->shapes, writer->width * sizeof(Shape)));
    }
    TRY(comm_broadcast(writer->comm, 0, &shapes));
    writer->shapes = (Shape *)shapes.data;
    return true;
}

/* ---- Rows ---- */

static bool flush(Hdf5Writer *writer, Outlet *outlet) {
    size_t size = outlet->pending.size;
    outlet->pending.size = 0;
    return draft_write(writer->draft, &outlet->cursor, outlet->pending.data, size);
}

static bool move_outlet(Hdf5Writer *writer, Outlet *outlet, uint64_t address) {
    if (outlet->cursor.offset + outlet->pending.size == address) return true;
    return flush(writer, outlet) && draft_seek(writer->draft, &outlet->cursor, 0, address);
}

/* Appends `size` bytes, for the caller to fill; SLACK more may be touched. */
static char *extend(Hdf5Writer *writer, Outlet *outlet, size_t size) {
    Buffer *pending = &outlet->pending;
    if (pending->size + size > writer->outlet_bytes && !flush(writer, outlet)) return nullptr;
    if (!buffer_reserve(writer->env, pending, size)) return nullptr;
    pending->size += size;
    return pending->data + pending->size - size;
}

static bool put(Hdf5Writer *writer, Outlet *outlet, const void *bytes, size_t size) {
    if (size > writer->outlet_bytes)
        return flush(writer, outlet) && draft_write(writer->draft, &outlet->cursor, bytes, size);
    char *room = extend(writer, outlet, size);
    TRY(room);
    memcpy(room, bytes, size);
    return true;
}

static void pad(char *room, const Cell *text, size_t count, size_t size) {
    if (size <= CELL_INLINE) { /* each store spills into the next value, which the next store covers */
        for (size_t row = 0; row < count; row++)
            memcpy(room + row * size, &text[row], sizeof(Cell));
        return;
    }
    memset(room, 0, count * size);
    for (size_t row = 0; row < count; row++, room += size) {
        if (cell_is_long(text[row]))
            memcpy(room, cell_data(&text[row]), cell_size(text[row]));
        else
            memcpy(room, &text[row], CELL_INLINE);
    }
}

static bool put_fixed(Hdf5Writer *writer, Outlet *outlet, const Cell *text, size_t count, size_t size) {
    size_t step = max_size(1, writer->outlet_bytes / size);
    for (size_t row = 0; row < count; row += step) {
        char *room = extend(writer, outlet, min_size(step, count - row) * size);
        TRY(room);
        pad(room, text + row, min_size(step, count - row), size);
    }
    return true;
}

static bool put_ragged(Hdf5Writer *writer, Track *track, const Cell *text, size_t count) {
    uint64_t ends[BATCH_ROWS];
    for (size_t row = 0; row < count; row++) {
        TRY(put(writer, &track->outlets[SET_TEXT], cell_data(&text[row]), cell_size(text[row])));
        ends[row] = track->text_at += cell_size(text[row]);
    }
    return put(writer, &track->outlets[SET_OFFSETS], ends, count * sizeof *ends);
}

static bool put_piece(Hdf5Writer *writer, size_t column, const char *piece) {
    const Shape *shape = &writer->shapes[column];
    Track *track = &writer->tracks[column];
    size_t count = read_piece(writer, piece);
    if (shape->text != TEXT_NONE) {
        const Cell *text = encode_text(&writer->encoder, writer->staged, count);
        TRY(text);
        TRY(shape->text == TEXT_RAGGED
                ? put_ragged(writer, track, text, count)
                : put_fixed(writer, &track->outlets[SET_TEXT], text, count, shape->text_size));
    }
    if (shape->numbers == NUMBERS_NONE) return true;
    const void *numbers = encode_numbers(&writer->encoder, writer->staged, count, shape->numbers);
    return numbers && put(writer, &track->outlets[SET_NUMBERS], numbers, count * number_size(shape->numbers));
}

/* Collective. Where a segment's ragged bytes begin depends on how many the segments before it have. */
static bool aim_ragged(Hdf5Writer *writer, size_t column, uint64_t wave) {
    Track *track = &writer->tracks[column];
    const uint64_t *addresses = writer->shapes[column].addresses;
    uint64_t before, all;
    TRY(comm_sum_before(writer->comm, track->measured.total, &before, &all));
    track->text_at = track->text_done + before;
    track->text_done += all;
    Outlet *offsets = &track->outlets[SET_OFFSETS];
    if (!wave && writer->comm->rank == 0)
        TRY(move_outlet(writer, offsets, addresses[SET_OFFSETS]) &&
            put(writer, offsets, &(uint64_t){}, sizeof(uint64_t)));
    return move_outlet(writer, &track->outlets[SET_TEXT], addresses[SET_TEXT] + track->text_at);
}

static bool aim_outlets(Hdf5Writer *writer, size_t column, uint64_t row) {
    const Shape *shape = &writer->shapes[column];
    const uint64_t *addresses = shape->addresses;
    Outlet *outlets = writer->tracks[column].outlets;
    if (shape->numbers != NUMBERS_NONE)
        TRY(move_outlet(writer, &outlets[SET_NUMBERS],
                        addresses[SET_NUMBERS] + row * number_size(shape->numbers)));
    if (shape->text == TEXT_FIXED)
        TRY(move_outlet(writer, &outlets[SET_TEXT], addresses[SET_TEXT] + row * shape->text_size));
    if (shape->text == TEXT_RAGGED)
        TRY(move_outlet(writer, &outlets[SET_OFFSETS],
                        addresses[SET_OFFSETS] + (row + 1) * sizeof(uint64_t)));
    return true;
}

static bool write_slab(Hdf5Writer *writer) {
    uint64_t first_row = writer->next_slab++->first_row;
    Page page;
    TRY(spool_take(&writer->staging->spool, &page));
    for (size_t i = 0; i < writer->width; i++) {
        Strip strip = slab_strip(page.data, i);
        TRY(aim_outlets(writer, i, first_row));
        for (const char *piece = strip.begin; piece < strip.end; piece += piece_size(piece))
            TRY(put_piece(writer, i, piece));
    }
    return true;
}

static bool write_wave(Hdf5Writer *writer, uint64_t wave) {
    const Spool *spool = &writer->staging->spool;
    size_t pages = 0;
    while (pages < spool_page_count(spool) && spool_page_tag(spool, pages) == wave)
        pages++;
    bool is_measured = false;
    for (size_t i = 0; i < writer->width; i++) {
        if (writer->shapes[i].text != TEXT_RAGGED) continue;
        if (!is_measured) TRY(measure_pages(writer, pages, true));
        is_measured = true;
        TRY(aim_ragged(writer, i, wave));
    }
    for (; pages; pages--)
        TRY(write_slab(writer));
    return true;
}

bool hdf5_writer_finish(Hdf5Writer *writer, const char *command) {
    Staging *staging = writer->staging;
    buffer_free(writer->env, &staging->pieces);
    writer->next_slab = (const Slab *)staging->slabs.data;
    TRY(agree_on_shapes(writer) && lay_out_file(writer, command));
    for (uint64_t wave = 0; wave < staging->wave_ends.size / sizeof(uint64_t); wave++)
        TRY(write_wave(writer, wave));
    spool_clear(&staging->spool);
    for (size_t i = 0; i < writer->width; i++) {
        for (size_t set = 0; set < SET_COUNT; set++) {
            Outlet *outlet = &writer->tracks[i].outlets[set];
            TRY(flush(writer, outlet) && draft_flush(writer->draft, &outlet->cursor));
            buffer_free(writer->env, &outlet->pending);
        }
    }
    return draft_finish(writer->draft);
}
