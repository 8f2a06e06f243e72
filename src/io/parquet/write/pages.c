/* The numbers of Thrift's fields are those of parquet.thrift. */
#include "io/parquet/write/pages.h"

#include <isa-l/crc.h>
#include <snappy-c.h>
#include <zstd.h>

#include "io/parquet/write/hybrid.h"
#include "io/parquet/write/thrift.h"

#define APPEND_BYTES (16 * KIB)
#define TELLING_BYTES (16 * KIB)
#define LEVELS_ROOM (PAGE_ROWS / 2) /* ahead of the values, so that those need not move */

enum { ZSTD_LEVEL = 3, UNTRIED_PAGES = 7 };

/* ---- Compression ---- */

static bool cannot_compress(const PageWriter *writer) {
    return env_fail(writer->env, "cannot compress a page of the output");
}

static void free_zstd(void *context) {
    ZSTD_freeCCtx(context);
}

static bool to_zstd(PageWriter *writer, Page page, Buffer *out) {
    if (!writer->zstd) {
        if (!(writer->zstd = ZSTD_createCCtx())) return cannot_compress(writer);
        TRY(env_defer(writer->env, free_zstd, writer->zstd));
    }
    TRY(buffer_reserve(writer->env, out, ZSTD_compressBound(page.size)));
    size_t size = ZSTD_compressCCtx(writer->zstd, out->data, out->capacity, page.data, page.size, ZSTD_LEVEL);
    if (ZSTD_isError(size)) return cannot_compress(writer);
    out->size = size;
    return true;
}

static bool to_snappy(const PageWriter *writer, Page page, Buffer *out) {
    TRY(buffer_reserve(writer->env, out, snappy_max_compressed_length(page.size)));
    size_t size = out->capacity;
    if (snappy_compress(page.data, page.size, out->data, &size) != SNAPPY_OK) return cannot_compress(writer);
    out->size = size;
    return true;
}

/* Makes Snappy's format without its search, by putting a header ahead of the page: the size, and the tag of
 * one literal whose size less one follows in four bytes. */
static Page as_literal(PageWriter *writer, Page page) {
    enum { LONG_LITERAL = 63 << 2 };
    char header[16], *end = varint_write(header, page.size);
    *end++ = (char)LONG_LITERAL;
    end = mempcpy(end, &(uint32_t){(uint32_t)page.size - 1}, sizeof(uint32_t));
    size_t size = (size_t)(end - header), start = (size_t)(page.data - writer->body.data);
    assert(size <= start);
    return (Page){.data = memcpy(writer->body.data + start - size, header, size), .size = size + page.size};
}

static bool compress(PageWriter *writer, Page *page, int type) {
    if (writer->codec == CODEC_NONE) return true;
    if (writer->codec == CODEC_SNAPPY && writer->untried) {
        writer->untried--;
        *page = as_literal(writer, *page);
        return true;
    }
    Buffer *out = &writer->compressed;
    out->size = 0;
    TRY(writer->codec == CODEC_ZSTD ? to_zstd(writer, *page, out) : to_snappy(writer, *page, out));
    if (type == PAGE_DATA && page->size >= TELLING_BYTES && out->size > page->size - page->size / 32)
        writer->untried = UNTRIED_PAGES;
    *page = (Page){.data = out->data, .size = out->size};
    return true;
}

/* ---- Pages ---- */

bool page_begin(PageWriter *writer) {
    writer->body.size = 0;
    TRY(buffer_reserve(writer->env, &writer->body, LEVELS_ROOM));
    writer->body.size = LEVELS_ROOM;
    return true;
}

size_t page_size(const PageWriter *writer) {
    return writer->body.size - LEVELS_ROOM;
}

static bool write_page(PageWriter *writer, size_t start, int type, size_t count, int encoding) {
    size_t plain_size = writer->body.size - start;
    Page page = {.data = writer->body.data + start, .size = plain_size};
    if (plain_size > INT32_MAX / 2) return env_fail(writer->env, "a value is too long for a page of Parquet");
    TRY(compress(writer, &page, type));
    writer->header.size = 0;
    ThriftWriter header = {.env = writer->env, .out = &writer->header};
    put_i32(&header, 1, type);
    put_i32(&header, 2, (int64_t)plain_size);
    put_i32(&header, 3, (int64_t)page.size);
    put_i32(&header, 4, (int32_t)crc32_gzip_refl(0, (const uint8_t *)page.data, page.size));
    ThriftWriter details = put_struct(&header, type == PAGE_DATA ? 5 : 7);
    put_i32(&details, 1, (int64_t)count);
    put_i32(&details, 2, encoding);
    if (type == PAGE_DATA) {
        put_i32(&details, 3, ENCODING_RLE);
        put_i32(&details, 4, ENCODING_RLE);
    }
    put_end(&details);
    put_end(&header);
    writer->plain_bytes += writer->header.size + plain_size;
    TRY(!env_failed(writer->env) && spool_append(&writer->spool, writer->header.data, writer->header.size));
    for (size_t done = 0; done < page.size; done += APPEND_BYTES)
        TRY(spool_append(&writer->spool, page.data + done, min_size(page.size - done, APPEND_BYTES)));
    return env_proceed(writer->env);
}

bool page_end_dictionary(PageWriter *writer, size_t entries) {
    return write_page(writer, LEVELS_ROOM, PAGE_DICTIONARY, entries, ENCODING_PLAIN);
}

bool page_end_data(PageWriter *writer, const uint16_t *levels, size_t rows, int encoding) {
    writer->levels.size = 0;
    TRY(levels ? hybrid_write(writer->env, levels, rows, 1, &writer->levels)
               : hybrid_repeat(writer->env, 1, rows, 1, &writer->levels));
    uint32_t size = (uint32_t)writer->levels.size;
    assert(sizeof size + size <= LEVELS_ROOM);
    size_t start = LEVELS_ROOM - sizeof size - size;
    memcpy(mempcpy(writer->body.data + start, &size, sizeof size), writer->levels.data, size);
    return write_page(writer, start, PAGE_DATA, rows, encoding);
}
