#include "io/parquet/write/writer.h"

#include "io/columnar/result_types.h"
#include "io/parquet/write/footer.h"

enum { ROUND_GROUPS_PER_RANK = 8 }; /* at least, so that ranks wait little for each other */

typedef struct {
    Env *env;
    Comm *comm;
    Draft *draft;
    WriteCursor cursor;
    size_t parts;
    FooterSchema schema;
    RowGroups groups;
    uint64_t *sizes, *entry_sizes; /* by group */

    Arena arena;
    Column *scratch;
    ChunkEncoder encoder; /* its spool has the pages of each unplaced group, and then a page of summaries */
    ChunkSummary *summaries;
    size_t sized;  /* the first groups, whose sizes this rank knows */
    size_t placed; /* those of them that it has written or passed */
    uint64_t end;  /* of the last of those, in its part */
    Spool entries; /* of this rank's groups */
    Buffer bytes;
} Writer;

/* Each part takes an equal share of the groups. */
static size_t part_of(const Writer *writer, size_t group) {
    return group * writer->parts / writer->groups.count;
}

static size_t first_group_of(const Writer *writer, size_t part) {
    return divide_up(part * writer->groups.count, writer->parts);
}

static bool write_at(Writer *writer, size_t part, uint64_t offset, const char *bytes, size_t size) {
    return draft_seek(writer->draft, &writer->cursor, part, offset) &&
           draft_write(writer->draft, &writer->cursor, bytes, size);
}

/* ---- Row groups ---- */

static bool encode_group(Writer *writer, size_t group) {
    Spool *spool = &writer->encoder.pages.spool;
    uint64_t start = spool->bytes;
    ValueReader values = {.env = writer->env,
                          .arena = &writer->arena,
                          .scratch = writer->scratch,
                          .strips = groups_enter(&writer->groups, group)};
    for (size_t i = 0; i < writer->schema.width; i++) {
        values.field = &writer->schema.fields[i];
        values.result = &writer->groups.staging->columns[i];
        values.strips.column = i;
        TRY(chunk_encode(&writer->encoder, &values, &writer->summaries[i]));
    }
    writer->sizes[group] = spool->bytes - start;
    return spool_close_page(spool) &&
           spool_append(spool, writer->summaries, writer->schema.width * sizeof(ChunkSummary)) &&
           spool_close_page(spool);
}

static bool write_group(Writer *writer, size_t group, uint64_t offset) {
    Spool *spool = &writer->encoder.pages.spool;
    Page page;
    for (uint64_t done = 0; done < writer->sizes[group]; done += page.size)
        TRY(spool_take(spool, &page) &&
            write_at(writer, part_of(writer, group), offset + done, page.data, page.size));
    writer->bytes.size = 0;
    TRY(spool_take(spool, &page) &&
        footer_entry(writer->env, writer->schema, (const ChunkSummary *)page.data, offset, &writer->bytes));
    writer->entry_sizes[group] = writer->bytes.size;
    return spool_append(&writer->entries, writer->bytes.data, writer->bytes.size);
}

/* Goes on through the sized groups, and writes this rank's: `most` of them at most. */
static bool place_groups(Writer *writer, size_t most) {
    for (size_t written = 0; writer->placed < writer->sized && written < most; writer->placed++) {
        size_t group = writer->placed;
        if (group == first_group_of(writer, part_of(writer, group))) writer->end = MAGIC_SIZE;
        if (groups_is_own(&writer->groups, group)) {
            TRY(write_group(writer, group, writer->end));
            written++;
        }
        writer->end += writer->sizes[group];
    }
    return true;
}

/* Most file systems let one process at a time write to a file, so ranks that all wrote at a round's end would
 * queue up. They write a group after each that they encode: mostly one of the round before. */
static bool write_round(Writer *writer, size_t end) {
    size_t first = writer->sized;
    for (size_t group = first; group < end; group++) {
        if (!groups_is_own(&writer->groups, group)) continue;
        TRY(encode_group(writer, group));
        if (group == writer->sized) writer->sized++;
        TRY(place_groups(writer, 1));
    }
    TRY(place_groups(writer, SIZE_MAX));
    writer->sized = end;
    return comm_reduce(writer->comm, REDUCE_MAX, writer->sizes + first, end - first);
}

/* A round is whole waves, since all ranks have a share of those. */
static bool write_groups(Writer *writer) {
    const RowGroups *groups = &writer->groups;
    const Buffer *wave_ends = &groups->staging->wave_ends;
    for (size_t wave = 0; wave < wave_ends->size / sizeof(uint64_t); wave++) {
        size_t end = divide_up(((const uint64_t *)wave_ends->data)[wave], groups->rows);
        if (end - writer->sized >= ROUND_GROUPS_PER_RANK * (size_t)writer->comm->size)
            TRY(write_round(writer, end));
    }
    return write_round(writer, groups->count) && place_groups(writer, SIZE_MAX);
}

/* ---- Footers ---- */

/* `page` has the entries that follow, unless it is used up. */
static bool write_entry(Writer *writer, size_t group, uint64_t offset, Page *page) {
    size_t size = writer->entry_sizes[group];
    if (!page->size) TRY(spool_take(&writer->entries, page));
    page->data += size;
    page->size -= size;
    return write_at(writer, part_of(writer, group), offset, page->data - size, size);
}

/* The rank with the part's number writes all but the entries. */
static bool write_footer(Writer *writer, size_t part, Page *entries) {
    const RowGroups *groups = &writer->groups;
    Buffer *bytes = &writer->bytes;
    bool is_own = part == (size_t)writer->comm->rank;
    size_t first = first_group_of(writer, part), end = first_group_of(writer, part + 1);
    uint64_t start = MAGIC_SIZE, rows = groups_first_row(groups, end) - groups_first_row(groups, first);
    for (size_t group = first; group < end; group++)
        start += writer->sizes[group];
    bytes->size = 0;
    TRY(footer_head(writer->env, writer->schema, rows, end - first, bytes));
    if (is_own)
        TRY(write_at(writer, part, 0, PARQUET_MAGIC, MAGIC_SIZE) &&
            write_at(writer, part, start, bytes->data, bytes->size));
    uint64_t offset = start + bytes->size;
    for (size_t group = first; group < end; offset += writer->entry_sizes[group++])
        if (groups_is_own(groups, group)) TRY(write_entry(writer, group, offset, entries));
    bytes->size = 0;
    if (!is_own) return true;
    return footer_tail(writer->env, writer->schema, offset - start, bytes) &&
           write_at(writer, part, offset, bytes->data, bytes->size);
}

static bool write_footers(Writer *writer) {
    TRY(spool_close_page(&writer->entries));
    TRY(comm_reduce(writer->comm, REDUCE_MAX, writer->entry_sizes, writer->groups.count));
    Page entries = {};
    for (size_t part = 0; part < writer->parts; part++)
        TRY(write_footer(writer, part, &entries));
    return true;
}

/* ---- The file ---- */

static bool open_writer(Writer *writer, Staging *staging, Draft *draft, Codec codec) {
    Env *env = staging->env;
    Spool empty = {.store = staging->spool.store};
    *writer =
        (Writer){.env = env,
                 .comm = staging->comm,
                 .draft = draft,
                 .parts = draft->part_extension ? (size_t)staging->comm->size : 1,
                 .schema = {env_alloc(env, staging->width * sizeof(ColumnarField)), staging->width, codec},
                 .scratch = columns_new(env, 2),
                 .encoder.pages = {.env = env, .codec = codec, .spool = empty},
                 .summaries = env_alloc(env, staging->width * sizeof(ChunkSummary)),
                 .entries = empty};
    TRY(writer->schema.fields && writer->scratch && writer->summaries);
    for (size_t i = 0; i < staging->width; i++)
        TRY(choose_field(staging, i, &writer->schema.fields[i]));
    TRY(make_names_unique(env, writer->schema.fields, staging->width) &&
        groups_cut(&writer->groups, staging));
    writer->sizes = env_alloc(env, writer->groups.count * sizeof(uint64_t));
    writer->entry_sizes = env_alloc(env, writer->groups.count * sizeof(uint64_t));
    return writer->sizes && writer->entry_sizes;
}

bool parquet_write(Staging *staging, Draft *draft, mpjoin_compression compression) {
    static const Codec codecs[] = {[MPJOIN_COMPRESSION_DEFAULT] = CODEC_SNAPPY,
                                   [MPJOIN_COMPRESSION_SNAPPY] = CODEC_SNAPPY,
                                   [MPJOIN_COMPRESSION_ZSTD] = CODEC_ZSTD,
                                   [MPJOIN_COMPRESSION_NONE] = CODEC_NONE};
    Writer writer;
    TRY(staging_finish(staging) && open_writer(&writer, staging, draft, codecs[compression]));
    TRY(write_groups(&writer) && write_footers(&writer));
    spool_clear(&staging->spool);
    spool_clear(&writer.groups.received);
    spool_clear(&writer.encoder.pages.spool);
    spool_clear(&writer.entries);
    return draft_flush(draft, &writer.cursor) && draft_finish(draft);
}
