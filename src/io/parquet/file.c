/* The numbers of Thrift's fields are those of parquet.thrift. */
#include "io/parquet/file.h"

#include "io/parquet/thrift.h"

#define MOST_ROWS ((uint64_t)1 << 44)

static bool damaged(const ParquetFile *file, const char *cause) {
    return env_fail(file->env, "%s is a damaged Parquet file: %s", file->path, cause);
}

static bool footer_is_damaged(const ParquetFile *file) {
    return damaged(file, "its footer cannot be read");
}

/* ---- The schema ---- */

/* Elements are listed depth first. Takes those below a group, and counts their leaves. */
static void pass_children(ByteReader *in, uint64_t pending, size_t *elements_left, size_t *leaves) {
    for (; pending && !in->failed; pending--) {
        if (pending > *elements_left) {
            bytes_fail(in);
            return;
        }
        SchemaElement element = schema_element_read(in);
        --*elements_left;
        pending += element.children;
        *leaves += element.is_leaf;
    }
}

static bool add_field(ParquetFile *file, const SchemaElement *element) {
    size_t size = bytes_left(&element->name);
    char *name = arena_alloc(file->env, &file->arena, size + 1);
    TRY(name);
    *(char *)mempcpy(name, element->name.at, size) = '\0';
    ColumnarField *field = &file->fields[file->names.count];
    *field = element->field;
    field->name = file->names.items[file->names.count++] = name;
    field->leaf = file->leaf_count;
    file->leaf_count += element->is_leaf;
    return true;
}

static bool read_schema(ParquetFile *file, ByteReader *in, size_t elements) {
    uint64_t width = schema_element_read(in).children;
    if (in->failed || width >= elements || file->fields) return footer_is_damaged(file);
    if (width > MAX_COLUMNS)
        return env_fail(file->env, "%s has more than the limit of 4,096 columns", file->path);
    file->fields = arena_alloc(file->env, &file->arena, width * sizeof(ColumnarField));
    file->names.items = (const char **)arena_alloc(file->env, &file->arena, width * sizeof(char *));
    TRY(file->fields && file->names.items);
    for (elements--; elements && file->names.count < width;) {
        SchemaElement element = schema_element_read(in);
        elements--;
        if (in->failed) break;
        TRY(add_field(file, &element));
        pass_children(in, element.children, &elements, &file->leaf_count);
    }
    if (elements || file->names.count < width) return footer_is_damaged(file);
    return true;
}

static void read_column_orders(ParquetFile *file, ByteReader *in, size_t count) {
    for (size_t leaf = 0, next = 0; leaf < count; leaf++) {
        bool is_known = false;
        FOR_FIELDS (order, in)
            is_known = order.id == ORDER_OF_TYPE;
        for (; next < file->names.count && file->fields[next].leaf == leaf; next++)
            file->fields[next].has_known_order = is_known;
    }
}

/* ---- Row groups ---- */

static RowGroup read_group(ByteReader *in) {
    RowGroup group = {.rows = UINT64_MAX};
    FOR_FIELDS (field, in) {
        if (field.id == 1 && field.type == THRIFT_LIST) group.chunks = *in;
        if (field.id == 2) group.bytes = (uint64_t)thrift_integer(&field);
        if (field.id == 3) group.rows = thrift_count(&field);
    }
    if (!group.chunks.at || group.rows > MOST_ROWS) bytes_fail(in);
    return group;
}

/* Groups without rows are left out. */
static bool read_groups(ParquetFile *file, ByteReader *in, size_t count) {
    enum { LEAST_GROUP_BYTES = 5 };
    if (file->groups || count > bytes_left(in) / LEAST_GROUP_BYTES) return footer_is_damaged(file);
    TRY(file->groups = arena_alloc(file->env, &file->arena, count * sizeof(RowGroup)));
    for (size_t i = 0; i < count; i++) {
        RowGroup group = read_group(in);
        if (in->failed || file->rows > MOST_ROWS) return footer_is_damaged(file);
        group.first_row = file->rows;
        file->rows += group.rows;
        if (group.rows) file->groups[file->group_count++] = group;
    }
    return true;
}

static void read_statistics(ByteReader *in, ChunkInfo *chunk) {
    FOR_FIELDS (field, in) {
        if (field.id == 1) chunk->signed_range.greatest = thrift_binary(&field);
        if (field.id == 2) chunk->signed_range.least = thrift_binary(&field);
        if (field.id == 3) chunk->counts_no_nulls = !thrift_integer(&field);
        if (field.id == 5) chunk->range.greatest = thrift_binary(&field);
        if (field.id == 6) chunk->range.least = thrift_binary(&field);
    }
}

/* Some writers give an offset of 0 for a dictionary that is absent, or that lies at the data's offset. */
static void read_chunk_metadata(ByteReader *in, ChunkInfo *chunk) {
    uint64_t dictionary = 0;
    FOR_FIELDS (field, in) {
        if (field.id == 4) chunk->codec = (Codec)min_size(thrift_count(&field), CODEC_UNKNOWN);
        if (field.id == 9) chunk->start = thrift_count(&field);
        if (field.id == 11) dictionary = (uint64_t)thrift_integer(&field);
        if (field.id == 12) read_statistics(thrift_struct(&field), chunk);
    }
    if (dictionary >= MAGIC_SIZE && dictionary < chunk->start) chunk->start = dictionary;
}

bool parquet_file_chunks(const ParquetFile *file, const RowGroup *group, ChunkInfo *chunks) {
    ByteReader in = group->chunks;
    if (thrift_structs(&(ThriftField){.in = &in, .type = THRIFT_LIST}) != file->leaf_count)
        return footer_is_damaged(file);
    for (ChunkInfo *chunk = chunks; chunk < chunks + file->leaf_count; chunk++) {
        *chunk = (ChunkInfo){};
        FOR_FIELDS (field, &in) {
            if (field.id == 1) {
                ByteReader path = thrift_binary(&field);
                chunk->is_elsewhere = bytes_left(&path);
            }
            if (field.id == 3) read_chunk_metadata(thrift_struct(&field), chunk);
            if (field.id == 8) chunk->is_encrypted = true;
        }
    }
    if (in.failed) return footer_is_damaged(file);
    return true;
}

/* ---- The file ---- */

/* Some early writers left the file's count of rows at 0. */
static bool parse_footer(ParquetFile *file) {
    ByteReader in = bytes_at(file->footer.data, file->footer.size);
    uint64_t rows = 0;
    FOR_FIELDS (field, &in) {
        if (field.id == 2) TRY(read_schema(file, &in, thrift_structs(&field)));
        if (field.id == 3) rows = thrift_count(&field);
        if (field.id == 4) TRY(read_groups(file, &in, thrift_structs(&field)));
        if (field.id == 6) file->writer = thrift_binary(&field);
        if (field.id == 7) read_column_orders(file, &in, thrift_structs(&field));
    }
    if (in.failed || !file->fields || !file->groups || (rows && rows != file->rows))
        return footer_is_damaged(file);
    return true;
}

static bool read_footer(ParquetFile *file, uint64_t file_size) {
    const char *cut = "its end is missing, as if it were cut short or still being written";
    if (file_size < MAGIC_SIZE + TAIL_SIZE) return damaged(file, cut);
    TRY(parquet_file_read(file, file_size - TAIL_SIZE, TAIL_SIZE, &file->footer));
    ByteReader tail = bytes_at(file->footer.data, TAIL_SIZE);
    uint64_t size = bytes_integer(&tail, sizeof(uint32_t));
    if (!memcmp(tail.at, ENCRYPTED_MAGIC, MAGIC_SIZE))
        return env_fail(file->env, "%s is an encrypted Parquet file, which mpjoin cannot read", file->path);
    if (memcmp(tail.at, PARQUET_MAGIC, MAGIC_SIZE) != 0) return damaged(file, cut);
    if (size > file_size - MAGIC_SIZE - TAIL_SIZE || size > largest_piece(file->env))
        return footer_is_damaged(file);
    file->data_end = file_size - TAIL_SIZE - size;
    return parquet_file_read(file, file->data_end, size, &file->footer);
}

bool parquet_file_init(ParquetFile *file, Env *env) {
    *file = (ParquetFile){.env = env, .source = source_new(env)};
    return file->source != nullptr;
}

bool parquet_file_open(ParquetFile *file, const TableFile *listed) {
    arena_reset(file->env, &file->arena);
    *file = (ParquetFile){.env = file->env,
                          .source = file->source,
                          .path = listed->path,
                          .footer = file->footer,
                          .arena = file->arena};
    return source_open(file->source, listed) && read_footer(file, listed->bytes) && parse_footer(file);
}

void parquet_file_close(ParquetFile *file) {
    source_close(file->source);
    buffer_free(file->env, &file->footer);
    arena_free(file->env, &file->arena);
}

bool parquet_file_read_into(ParquetFile *file, uint64_t offset, size_t size, void *out) {
    size_t got;
    TRY(source_read(file->source, offset, out, size, &got));
    assert(got == size);
    file->bytes_read += size;
    return true;
}

const uint8_t *parquet_file_view(ParquetFile *file, uint64_t offset, size_t size) {
    const char *bytes = source_view(file->source, offset, size);
    if (bytes) file->bytes_read += size;
    return (const uint8_t *)bytes;
}

bool parquet_file_read(ParquetFile *file, uint64_t offset, size_t size, Buffer *out) {
    out->size = 0;
    TRY(buffer_reserve(file->env, out, size) && parquet_file_read_into(file, offset, size, out->data));
    out->size = size;
    return true;
}
