#include "io/parquet/statistics.h"

#include "expr/keys.h"
#include "io/columnar/values.h"

static bool is_written_by(const ParquetFile *file, const char *start) {
    return bytes_left(&file->writer) >= strlen(start) && !memcmp(file->writer.at, start, strlen(start));
}

/* Whether the limits that follow a stated order are right. Writers have ordered INT96 times, and decimals
 * that are stored as bytes, in several wrong ways; parquet-cpp took its new name with the release that mended
 * that. Before 1.4, a NaN could hide other floats from it. */
static bool has_right_order(const ParquetFile *file, const ColumnarField *field) {
    if (field->physical == PHYSICAL_BOOLEAN || field->physical == PHYSICAL_INT96) return false;
    if (field->type == TYPE_NUMBER && field->physical >= PHYSICAL_BYTE_ARRAY)
        return is_written_by(file, "parquet-cpp-arrow ") || is_written_by(file, "parquet-mr ");
    return !type_is_float(field->type) || !is_written_by(file, "parquet-cpp version 1.3");
}

/* Writers that state no order compared all values as signed and ignored NaN, which is right only for signed
 * integers. fastparquet orders a categorical column by its categories, and not by their values. */
static StoredRange trusted_range(const ParquetFile *file, const ColumnarField *field,
                                 const ChunkInfo *chunk) {
    if (is_written_by(file, "fastparquet")) return (StoredRange){};
    if (field->has_known_order && chunk->range.least.at && has_right_order(file, field)) return chunk->range;
    bool is_integer = field->physical == PHYSICAL_INT32 || field->physical == PHYSICAL_INT64;
    if (!is_integer || field->is_unsigned) return (StoredRange){};
    return chunk->range.least.at ? chunk->range : chunk->signed_range;
}

/* The empty cell if it is absent, NaN or damaged. */
static Cell decode_limit(ValueDecoder *decoder, ByteReader stored) {
    size_t size = bytes_left(&stored), fixed = decoder->field->size;
    if (!stored.at || (fixed && size != fixed)) return (Cell){};
    char *plain = arena_alloc(decoder->env, decoder->arena, sizeof(uint32_t) + size), *at = plain;
    if (!plain) return (Cell){};
    if (!fixed) at = mempcpy(at, &(uint32_t){(uint32_t)size}, sizeof(uint32_t));
    at = mempcpy(at, stored.at, size);
    ByteReader in = bytes_at(plain, (size_t)(at - plain));
    ColumnRoom room;
    Column column = COLUMN_IN(room);
    if (!values_decode(decoder, &in, 1, &column)) return (Cell){};
    return column_number(&column, 0);
}

ColumnRange statistics_range(const ParquetFile *file, Arena *arena, const ColumnarField *field,
                             const ChunkInfo *chunk) {
    StoredRange stored = trusted_range(file, field, chunk);
    ValueDecoder decoder = {.env = file->env, .arena = arena, .field = field};
    Cell least = decode_limit(&decoder, stored.least), greatest = decode_limit(&decoder, stored.greatest);
    if (cell_is_empty(least) || cell_is_empty(greatest) || values_compare(field->type, least, greatest) > 0)
        return (ColumnRange){};
    return (ColumnRange){.type = field->type, .least = least, .greatest = greatest};
}
