/* The numbers of Thrift's fields are those of parquet.thrift. */
#include "io/parquet/write/footer.h"

#include "io/parquet/write/thrift.h"

#define CREATED_BY "mpjoin version " MPJOIN_VERSION

/* ---- Row groups ---- */

static void put_statistics(ThriftWriter statistics, const ChunkSummary *chunk) {
    put_i64(&statistics, 3, chunk->nulls);
    if (chunk->has_range) {
        put_binary(&statistics, 5, chunk->greatest.bytes, chunk->greatest.size);
        put_binary(&statistics, 6, chunk->least.bytes, chunk->least.size);
    }
    put_end(&statistics);
}

static void put_chunk_metadata(ThriftWriter metadata, const ColumnarField *field, Codec codec,
                               const ChunkSummary *chunk, uint64_t base) {
    bool has_dictionary = chunk->data_start > chunk->start;
    put_i32(&metadata, 1, field->physical);
    put_list(&metadata, 2, THRIFT_I32, has_dictionary ? 3 : 2);
    if (has_dictionary) put_i32_element(&metadata, ENCODING_PLAIN);
    put_i32_element(&metadata, ENCODING_RLE);
    put_i32_element(&metadata, chunk->encoding);
    put_list(&metadata, 3, THRIFT_BINARY, 1);
    put_binary_element(&metadata, field->name, strlen(field->name));
    put_i32(&metadata, 4, codec);
    put_i64(&metadata, 5, chunk->rows);
    put_i64(&metadata, 6, chunk->plain_bytes);
    put_i64(&metadata, 7, chunk->end - chunk->start);
    put_i64(&metadata, 9, base + chunk->data_start);
    if (has_dictionary) put_i64(&metadata, 11, base + chunk->start);
    put_statistics(put_struct(&metadata, 12), chunk);
    put_end(&metadata);
}

bool footer_entry(Env *env, FooterSchema schema, const ChunkSummary *chunks, uint64_t offset, Buffer *out) {
    uint64_t base = offset - chunks->start; /* turns offsets in the spool into those in the file */
    ThriftWriter group = {.env = env, .out = out};
    uint64_t plain_bytes = 0;
    put_list(&group, 1, THRIFT_STRUCT, schema.width);
    for (size_t i = 0; i < schema.width; i++) {
        ThriftWriter chunk = put_struct_element(&group);
        put_i64(&chunk, 2, 0);
        put_chunk_metadata(put_struct(&chunk, 3), &schema.fields[i], schema.codec, &chunks[i], base);
        put_end(&chunk);
        plain_bytes += chunks[i].plain_bytes;
    }
    put_i64(&group, 2, plain_bytes);
    put_i64(&group, 3, chunks->rows);
    put_i64(&group, 5, base + chunks->start);
    put_i64(&group, 6, chunks[schema.width - 1].end - chunks->start);
    put_end(&group);
    return !env_failed(env);
}

/* ---- The schema ---- */

static void put_logical_type(ThriftWriter logical, const ColumnarField *field) {
    ThriftWriter details = put_struct(&logical, (int)field->logical);
    if (field->logical == LOGICAL_DECIMAL) {
        put_i32(&details, 1, field->scale);
        put_i32(&details, 2, field->declared.precision);
    } else if (field->logical == LOGICAL_INTEGER) {
        put_i8(&details, 1, field->declared.bits);
        put_bool(&details, 2, !field->declared.is_unsigned);
    } else if (field->logical == LOGICAL_TIMESTAMP || field->logical == LOGICAL_TIME) {
        put_bool(&details, 1, field->declared.is_utc);
        ThriftWriter unit = put_struct(&details, 2);
        put_empty_struct(&unit, (int)field->scale / PLACES_PER_TIME_UNIT);
        put_end(&unit);
    }
    put_end(&details);
    put_end(&logical);
}

/* For older readers; -1 for none. A time has one only if it is in UTC, as those readers assume. */
static int converted_type(const ColumnarField *field) {
    Declared declared = field->declared;
    int unit = (int)field->scale / PLACES_PER_TIME_UNIT;
    switch (field->logical) {
    case LOGICAL_STRING: return CONVERTED_UTF8;
    case LOGICAL_DATE: return CONVERTED_DATE;
    case LOGICAL_DECIMAL: return CONVERTED_DECIMAL;
    case LOGICAL_INTEGER:
        return (declared.is_unsigned ? CONVERTED_UINT_8 : CONVERTED_INT_8) +
               (int)bit_length(declared.bits / 16);
    case LOGICAL_TIMESTAMP: return declared.is_utc && unit < 3 ? CONVERTED_TIMESTAMP_MILLIS + unit - 1 : -1;
    default: return -1;
    }
}

static void put_field(ThriftWriter element, const ColumnarField *field) {
    put_i32(&element, 1, field->physical);
    if (field->physical == PHYSICAL_FIXED_BYTE_ARRAY) put_i32(&element, 2, (int64_t)field->size);
    put_i32(&element, 3, REPETITION_OPTIONAL);
    put_binary(&element, 4, field->name, strlen(field->name));
    if (converted_type(field) >= 0) put_i32(&element, 6, converted_type(field));
    if (field->logical == LOGICAL_DECIMAL) {
        put_i32(&element, 7, field->scale);
        put_i32(&element, 8, field->declared.precision);
    }
    if (field->logical != LOGICAL_NONE) put_logical_type(put_struct(&element, 10), field);
    put_end(&element);
}

static void put_schema(ThriftWriter *file, FooterSchema schema) {
    put_list(file, 2, THRIFT_STRUCT, schema.width + 1);
    ThriftWriter root = put_struct_element(file);
    put_binary(&root, 4, "schema", strlen("schema"));
    put_i32(&root, 5, (int64_t)schema.width);
    put_end(&root);
    for (size_t i = 0; i < schema.width; i++)
        put_field(put_struct_element(file), &schema.fields[i]);
}

static void put_column_orders(ThriftWriter *file, size_t width) {
    put_list(file, 7, THRIFT_STRUCT, width);
    for (size_t i = 0; i < width; i++) {
        ThriftWriter order = put_struct_element(file);
        put_empty_struct(&order, ORDER_OF_TYPE);
        put_end(&order);
    }
}

/* ---- The file ---- */

bool footer_head(Env *env, FooterSchema schema, uint64_t rows, size_t groups, Buffer *out) {
    ThriftWriter file = {.env = env, .out = out};
    put_i32(&file, 1, 1);
    put_schema(&file, schema);
    put_i64(&file, 3, rows);
    put_list(&file, 4, THRIFT_STRUCT, groups);
    return !env_failed(env);
}

bool footer_tail(Env *env, FooterSchema schema, uint64_t size, Buffer *out) {
    size_t start = out->size;
    ThriftWriter file = {.env = env, .out = out, .last_id = 4};
    put_binary(&file, 6, CREATED_BY, strlen(CREATED_BY));
    put_column_orders(&file, schema.width);
    put_end(&file);
    size += out->size - start;
    if (size > INT32_MAX) return env_fail(env, "the output has too many row groups for one Parquet file");
    put_raw(&file, &(uint32_t){(uint32_t)size}, sizeof(uint32_t));
    put_raw(&file, PARQUET_MAGIC, MAGIC_SIZE);
    return !env_failed(env);
}
