#include "io/arrow/writer.h"

#include "base/decimal_big.h"
#include "io/arrow/builder.h"
#include "io/output/piece.h"

#define MOST_BATCH_BYTES (8 * MIB)

enum { BATCHES_PER_SHARE = 4 }; /* one is built, one sent and one received at a time */

typedef enum { ALL_TO_ROOT, STAY_IN_PLACE, DEAL_EVENLY } Placement;

typedef struct {
    Env *env;
    Staging *staging;
    Placement placement;
    size_t batch_bytes; /* a batch is full when it has so many */
    const Slab *next_slab, *slabs_end;
    ColumnBuilder *builders;
    Column *scratch; /* two of them */
    Arena arena;
    Buffer *outboxes;
    ArrowResult *result;
} Writer;

/* ---- Where rows go ---- */

/* A sort leaves one run of rows on each rank, but a scan deals its blocks in turn. */
static bool place_scattered(Writer *writer) {
    Comm *comm = writer->staging->comm;
    uint64_t rows = 0, row, all_rows, is_interleaved = 0;
    for (const Slab *slab = writer->next_slab; slab != writer->slabs_end; slab++)
        rows += slab->rows;
    TRY(comm_sum_before(comm, rows, &row, &all_rows));
    for (const Slab *slab = writer->next_slab; slab != writer->slabs_end; row += slab++->rows)
        is_interleaved |= slab->first_row != row;
    TRY(comm_reduce(comm, REDUCE_OR, &is_interleaved, 1));
    writer->placement = is_interleaved ? DEAL_EVENLY : STAY_IN_PLACE;
    return true;
}

static int destination(const Writer *writer, const Slab *slab) {
    const Comm *comm = writer->staging->comm;
    if (writer->placement != DEAL_EVENLY) return writer->placement == ALL_TO_ROOT ? 0 : comm->rank;
    return (int)((UInt128)(slab->first_row + slab->rows / 2) * (unsigned)comm->size / writer->staging->rows);
}

/* ---- Batches ---- */

static bool add_strip(Writer *writer, ColumnBuilder *builder, Strip strip) {
    for (const char *piece = strip.begin; piece < strip.end; piece += piece_size(piece)) {
        size_t count = piece_rows(piece);
        arena_reset(writer->env, &writer->arena);
        piece_read(writer->env, piece, 0, count, writer->scratch);
        const Column *values = staged_as(writer->env, &writer->arena, writer->scratch, count, builder->result,
                                         builder->type, writer->scratch + 1);
        TRY(values && builder_add(writer->env, builder, values, count));
    }
    return true;
}

static bool add_slab(Writer *writer) {
    Page page;
    TRY(spool_take(&writer->staging->spool, &page));
    for (size_t i = 0; i < writer->staging->width; i++)
        TRY(add_strip(writer, &writer->builders[i], slab_strip(page.data, i)));
    return true;
}

static size_t batch_size(const Writer *writer) {
    size_t size = batch_header_size(writer->staging->width);
    for (size_t i = 0; i < writer->staging->width; i++)
        for (size_t part = 0; part < MOST_BUFFERS; part++)
            size += align_buffer(writer->builders[i].buffers[part].size);
    return size;
}

static void pack_batch(const Writer *writer, uint64_t first_row, ResultBatch *batch) {
    size_t width = writer->staging->width;
    memset(batch, 0, batch_header_size(width));
    *batch =
        (ResultBatch){.size = batch_size(writer), .first_row = first_row, .rows = writer->builders->rows};
    char *at = (char *)batch + batch_header_size(width);
    for (size_t i = 0; i < width; i++) {
        batch->columns[i].null_count = writer->builders[i].null_count;
        for (size_t part = 0; part < MOST_BUFFERS; part++) {
            const Buffer *buffer = &writer->builders[i].buffers[part];
            batch->columns[i].sizes[part] = buffer->size;
            if (!buffer->size) continue;
            memset(mempcpy(at, buffer->data, buffer->size), 0, align_buffer(buffer->size) - buffer->size);
            at += align_buffer(buffer->size);
        }
    }
}

static bool emit_batch(Writer *writer, const Slab *first) {
    int rank = destination(writer, first);
    size_t size = batch_size(writer);
    if (size > INT32_MAX) return env_fail(writer->env, "a row of the result is too long for Arrow");
    if (rank == writer->staging->comm->rank) {
        ResultBatch *batch = result_batch_new(writer->env, size);
        TRY(batch);
        pack_batch(writer, first->first_row, batch);
        return result_adopt(writer->env, writer->result, batch);
    }
    Buffer *outbox = &writer->outboxes[rank];
    TRY(buffer_reserve(writer->env, outbox, size));
    pack_batch(writer, first->first_row, (ResultBatch *)outbox->data);
    outbox->size = size;
    return true;
}

static bool continues_batch(const Writer *writer, const Slab *first) {
    const Slab *slab = writer->next_slab;
    return slab != writer->slabs_end && slab->first_row == first->first_row + writer->builders->rows &&
           destination(writer, slab) == destination(writer, first) &&
           batch_size(writer) < writer->batch_bytes;
}

static bool make_batch(Writer *writer) {
    const Slab *first = writer->next_slab;
    for (size_t i = 0; i < writer->staging->width; i++)
        TRY(builder_begin(writer->env, &writer->builders[i]));
    do {
        TRY(add_slab(writer));
        writer->next_slab++;
    } while (continues_batch(writer, first));
    return emit_batch(writer, first);
}

/* ---- Between ranks ---- */

static bool receive_batches(Writer *writer, const Buffer *inbox) {
    for (size_t at = 0; at < inbox->size;) {
        size_t size = ((const ResultBatch *)(inbox->data + at))->size;
        ResultBatch *batch = result_batch_new(writer->env, size);
        TRY(batch && result_adopt(writer->env, writer->result, memcpy(batch, inbox->data + at, size)));
        at += size;
    }
    return true;
}

/* Frees the outboxes that the next batch will not need. */
static bool has_batch_waiting(Writer *writer) {
    bool is_waiting = false;
    for (int rank = 0; rank < writer->staging->comm->size; rank++) {
        Buffer *outbox = &writer->outboxes[rank];
        is_waiting |= outbox->size != 0;
        if (!outbox->size &&
            (writer->next_slab == writer->slabs_end || rank != destination(writer, writer->next_slab)))
            buffer_free(writer->env, outbox);
    }
    return is_waiting;
}

static bool move_batches(Writer *writer) {
    Buffer inbox = {};
    for (bool done = false; !done;) {
        if (!has_batch_waiting(writer) && writer->next_slab != writer->slabs_end) TRY(make_batch(writer));
        TRY(comm_exchange(writer->staging->comm, writer->outboxes, writer->next_slab != writer->slabs_end,
                          writer->batch_bytes, &inbox, &done));
        TRY(receive_batches(writer, &inbox));
    }
    buffer_free(writer->env, &inbox);
    return true;
}

static bool write_rows(Writer *writer, bool scattered) {
    Staging *staging = writer->staging;
    TRY(!env_failed(writer->env) && staging_finish(staging));
    for (size_t i = 0; i < staging->width; i++)
        TRY(builder_open(&writer->builders[i], staging, i) &&
            result_set_field(writer->env, writer->result, i, staging->columns[i].name,
                             writer->builders[i].format));
    if (scattered) TRY(place_scattered(writer));
    return move_batches(writer);
}

ArrowResult *arrow_write(Staging *staging, bool scattered) {
    Env *env = staging->env;
    Writer writer = {.env = env,
                     .staging = staging,
                     .batch_bytes = min_size(MOST_BATCH_BYTES, env_share(env) / BATCHES_PER_SHARE),
                     .builders = env_alloc(env, staging->width * sizeof(ColumnBuilder)),
                     .scratch = columns_new(env, 2),
                     .outboxes = env_alloc(env, (size_t)staging->comm->size * sizeof(Buffer)),
                     .result = result_new(env, staging->width)};
    writer.next_slab = writer.slabs_end = (const Slab *)staging->slabs.data;
    if (writer.next_slab) writer.slabs_end += staging->slabs.size / sizeof(Slab);
    return write_rows(&writer, scattered) ? writer.result : nullptr;
}

typedef struct {
    const Env *env;
    struct ArrowArrayStream *stream;
} Delivery;

static void take_back_if_failed(void *resource) {
    const Delivery *delivery = resource;
    if (delivery->stream && env_failed(delivery->env)) delivery->stream->release(delivery->stream);
}

bool arrow_deliver(Env *env, ArrowResult *result, struct ArrowArrayStream *stream) {
    Delivery *delivery = env_alloc(env, sizeof *delivery);
    TRY(delivery && env_defer(env, take_back_if_failed, delivery) && result_export(env, result, stream));
    *delivery = (Delivery){env, stream};
    return true;
}
