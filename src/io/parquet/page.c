/* The numbers of Thrift's fields are those of parquet.thrift. */
#include "io/parquet/page.h"

#include <isa-l/crc.h>

#include "io/parquet/thrift.h"

/* A header's size is known only once it is parsed. Statistics can make it long. */
#define USUAL_HEADER_BYTES 256
#define MOST_HEADER_BYTES (16 * MIB)

bool page_damaged(const Pages *pages, const char *cause) {
    const ParquetFile *file = &pages->source->file;
    return env_fail(file->env, "%s is a damaged Parquet file: a page of column \"%s\" %s", file->path,
                    pages->field->name, cause);
}

bool page_refuse(const Pages *pages, const char *complaint) {
    const ParquetFile *file = &pages->source->file;
    return env_fail(file->env, "%s: column \"%s\" %s", file->path, pages->field->name, complaint);
}

bool page_too_large(const Pages *pages) {
    page_refuse(pages, "has a page that is larger than the memory allowed");
    env_hint(pages->source->file.env, "Raise --memory, or write the file with smaller pages.");
    return false;
}

/* Of a data page of version 1, or a dictionary, whose first two fields are alike. */
static void parse_details(ByteReader *in, PageHeader *header, bool has_levels) {
    FOR_FIELDS (field, in) {
        if (field.id == 1) header->count = thrift_count(&field);
        if (field.id == 2) header->encoding = thrift_count(&field);
        if (field.id == 3 && has_levels) header->level_encoding = thrift_count(&field);
    }
}

static void parse_details_v2(ByteReader *in, PageHeader *header) {
    FOR_FIELDS (field, in) {
        if (field.id == 1) header->count = thrift_count(&field);
        if (field.id == 4) header->encoding = thrift_count(&field);
        if (field.id == 5) header->level_bytes = thrift_count(&field);
        if (field.id == 6) header->repetition_bytes = thrift_count(&field);
        if (field.id == 7) header->is_compressed = thrift_bool(&field);
    }
}

static bool parse_header(const Buffer *bytes, uint64_t offset, PageHeader *header) {
    ByteReader in = bytes_at(bytes->data, bytes->size);
    uint64_t stored_size = UINT64_MAX;
    *header = (PageHeader){.is_compressed = true};
    FOR_FIELDS (field, &in) {
        if (field.id == 1) header->type = thrift_count(&field);
        if (field.id == 2) header->size = thrift_count(&field);
        if (field.id == 3) stored_size = thrift_count(&field);
        if (field.id == 4) header->checksum = (uint32_t)thrift_integer(&field);
        if (field.id == 5 || field.id == 7) parse_details(thrift_struct(&field), header, field.id == 5);
        if (field.id == 8) parse_details_v2(thrift_struct(&field), header);
        header->has_checksum |= field.id == 4;
    }
    header->start = offset + bytes->size - bytes_left(&in);
    header->end = header->start + min_size(stored_size, (uint64_t)INT32_MAX + 1);
    return !in.failed;
}

static bool is_plausible(const PageHeader *header, uint64_t data_end) {
    uint64_t stored_size = header->end - header->start;
    return header->end <= data_end && (stored_size | header->size | header->count) <= INT32_MAX &&
           header->level_bytes + header->repetition_bytes <= min_size(stored_size, header->size);
}

/* The chunk's own size is no bound, since early writers left the dictionary's header out of it. */
bool page_read_header(const Pages *pages, uint64_t offset, PageHeader *header) {
    ParquetFile *file = &pages->source->file;
    if (offset < MAGIC_SIZE || offset >= file->data_end) return page_damaged(pages, "is missing");
    size_t most = min_size(file->data_end - offset, MOST_HEADER_BYTES);
    for (size_t size = USUAL_HEADER_BYTES;; size *= 16) {
        TRY(parquet_file_read(file, offset, min_size(size, most), &pages->source->header));
        bool is_parsed = parse_header(&pages->source->header, offset, header);
        if (is_parsed && is_plausible(header, file->data_end)) return true;
        if (is_parsed || size >= most) return page_damaged(pages, "has a header that cannot be read");
    }
}

static bool check_sum(const Pages *pages, const PageHeader *header, uint32_t checksum) {
    return checksum == header->checksum || page_damaged(pages, "does not match its checksum");
}

static bool read_stored(const Pages *pages, const PageHeader *header, PageBuffer *out) {
    TRY(page_buffer_reset(&pages->source->pool, out, header->end - header->start));
    uint32_t checksum = 0;
    for (size_t done = 0; done < out->size; done += SPILL_STEP) {
        size_t step = min_size(SPILL_STEP, out->size - done);
        TRY(parquet_file_read_into(&pages->source->file, header->start + done, step, out->data + done));
        if (header->has_checksum) checksum = crc32_gzip_refl(checksum, out->data + done, step);
        page_buffer_evict(out);
    }
    return check_sum(pages, header, checksum);
}

/* Leaves `out` zeroed if the bytes must be read. It only borrows them, until the next view. */
static bool view_stored(const Pages *pages, const PageHeader *header, PageBuffer *out) {
    size_t size = header->end - header->start;
    const uint8_t *bytes = parquet_file_view(&pages->source->file, header->start, size);
    if (!bytes) return true;
    *out = (PageBuffer){.data = (uint8_t *)bytes, .size = size};
    return check_sum(pages, header, header->has_checksum ? crc32_gzip_refl(0, bytes, size) : 0);
}

static bool decompress(const Pages *pages, const PageHeader *header, const PageBuffer *stored,
                       PageBuffer *out) {
    PageSource *source = pages->source;
    Env *env = source->file.env;
    size_t levels = header->level_bytes + header->repetition_bytes;
    if (!is_credible_size(env, header->size, stored->size)) return page_too_large(pages);
    TRY(page_buffer_reset(&source->pool, out, header->size));
    memcpy(out->data, stored->data, levels);
    if (!codec_decompress(env, &source->decompressors, pages->codec, stored, out, levels))
        return page_damaged(pages, "cannot be decompressed");
    page_buffer_evict(stored);
    page_buffer_evict(out);
    return true;
}

bool page_read(const Pages *pages, const PageHeader *header, PageBuffer *out) {
    if (!header->is_compressed || pages->codec == CODEC_NONE) return read_stored(pages, header, out);
    PageBuffer viewed = {}, *copy = &pages->source->stored;
    TRY(view_stored(pages, header, &viewed));
    if (!viewed.data) TRY(read_stored(pages, header, copy));
    return decompress(pages, header, viewed.data ? &viewed : copy, out);
}
