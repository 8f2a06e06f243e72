/* Follows Encodings.md. */
#include "io/parquet/expand.h"

#include "simd/unpack.h"

typedef struct {
    PagePool *pool;
    const ColumnarField *field;
    const PageBuffer *page;
    ByteReader in;
    size_t most;
    PageBuffer *plain;
    PageBuffer prefixes, lengths;
    size_t touched; /* bytes, since the buffers were last evicted */
    bool is_too_large;
} Expander;

static bool make_room(Expander *expander, PageBuffer *buffer, size_t size) {
    expander->is_too_large = !is_credible_size(expander->pool->env, size, expander->page->size);
    return !expander->is_too_large && page_buffer_reset(expander->pool, buffer, size);
}

static inline void note_touched(Expander *expander, size_t bytes) {
    expander->touched += bytes;
    if (LIKELY(expander->touched < SPILL_STEP)) return;
    expander->touched = 0;
    page_buffer_evict(expander->page);
    page_buffer_evict(expander->plain);
    page_buffer_evict(&expander->prefixes);
    page_buffer_evict(&expander->lengths);
}

/* Sums wrap around, as the differences did. Miniblocks that no value needs have a width but no bytes. */
static bool read_delta_block(Expander *expander, size_t miniblocks, size_t length, uint64_t *values,
                             size_t count) {
    ByteReader *in = &expander->in;
    uint64_t least = (uint64_t)bytes_zigzag(in), value = values[-1];
    const uint8_t *widths = bytes_take(in, miniblocks);
    TRY(widths);
    for (size_t done = 0; done < count; done += length, widths++) {
        size_t step = min_size(length, count - done);
        const uint8_t *packed = in->at;
        TRY(*widths <= 64 && (step * *widths + 7) / 8 <= bytes_left(in));
        bytes_take(in, min_size(length / 8 * *widths, bytes_left(in)));
        unpack_kernels(expander->pool->env)->unpack(packed, *widths, 0, step, values + done);
        for (size_t i = done; i < done + step; i++)
            values[i] = value += least + values[i];
        note_touched(expander, step * sizeof value);
    }
    return true;
}

/* Gives integers of 8 bytes. The buffer's slack takes what the kernel writes past the last. */
static bool read_deltas(Expander *expander, PageBuffer *out) {
    ByteReader *in = &expander->in;
    uint64_t block = bytes_varint(in), miniblocks = bytes_varint(in), count = bytes_varint(in);
    uint64_t first = (uint64_t)bytes_zigzag(in);
    TRY(!in->failed && count <= expander->most && block <= INT32_MAX && miniblocks && miniblocks <= block);
    TRY(block % (8 * miniblocks) == 0 && make_room(expander, out, (count + 1) * sizeof first));
    uint64_t *values = (uint64_t *)out->data;
    values[0] = first;
    for (size_t done = 1; done < count; done += block)
        TRY(read_delta_block(expander, miniblocks, block / miniblocks, values + done,
                             min_size(block, count - done)));
    out->size = count * sizeof first;
    return true;
}

static bool expand_integers(Expander *expander) {
    PageBuffer *plain = expander->plain;
    PhysicalType type = expander->field->physical;
    TRY((type == PHYSICAL_INT32 || type == PHYSICAL_INT64) && read_deltas(expander, plain));
    if (type == PHYSICAL_INT64) return true;
    plain->size /= 2;
    for (size_t at = 0; at < plain->size; at += sizeof(int32_t)) {
        memmove(plain->data + at, plain->data + 2 * at, sizeof(int32_t));
        note_touched(expander, sizeof(int64_t));
    }
    return true;
}

/* The lengths are integers of 32 bits. */
static size_t length_at(const PageBuffer *lengths, size_t index) {
    return lengths->size ? (uint32_t)((const uint64_t *)lengths->data)[index] : 0;
}

/* Checks the lengths, and adds up the room that the values take. */
static bool measure_byte_arrays(Expander *expander, size_t count, size_t *total) {
    size_t fixed = expander->field->size, suffixes = 0, size = 0;
    *total = fixed ? 0 : count * sizeof(uint32_t);
    for (size_t i = 0; i < count; i++) {
        size_t prefix = length_at(&expander->prefixes, i), suffix = length_at(&expander->lengths, i);
        TRY(prefix <= size);
        size = prefix + suffix;
        suffixes += suffix;
        *total += size;
        note_touched(expander, sizeof(uint64_t));
        TRY(suffixes <= bytes_left(&expander->in) && (!fixed || size == fixed));
    }
    return true;
}

static bool expand_byte_arrays(Expander *expander, bool has_prefixes) {
    TRY(expander->field->physical >= PHYSICAL_BYTE_ARRAY);
    if (has_prefixes) TRY(read_deltas(expander, &expander->prefixes));
    TRY(read_deltas(expander, &expander->lengths));
    TRY(!has_prefixes || expander->prefixes.size == expander->lengths.size);
    size_t count = expander->lengths.size / sizeof(uint64_t), total;
    TRY(measure_byte_arrays(expander, count, &total) && make_room(expander, expander->plain, total));
    uint8_t *at = expander->plain->data, *previous = at;
    for (size_t i = 0; i < count; i++) {
        size_t prefix = length_at(&expander->prefixes, i), suffix = length_at(&expander->lengths, i);
        if (!expander->field->size)
            at = mempcpy(at, &(uint32_t){(uint32_t)(prefix + suffix)}, sizeof(uint32_t));
        memcpy(at, previous, prefix);
        previous = at;
        at = mempcpy(at + prefix, expander->in.at, suffix);
        expander->in.at += suffix;
        note_touched(expander, sizeof(uint64_t) + prefix + suffix);
    }
    return true;
}

ALWAYS_INLINE void interleave(const uint8_t *restrict streams, size_t length, size_t size, size_t count,
                              uint8_t *restrict plain) {
    for (size_t i = 0; i < count; i++)
#pragma GCC unroll 8
        for (size_t byte = 0; byte < size; byte++)
            plain[i * size + byte] = streams[byte * length + i];
}

static bool join_byte_streams(Expander *expander) {
    size_t size = expander->field->size, total = bytes_left(&expander->in);
    TRY(size && total % size == 0 && make_room(expander, expander->plain, total));
    for (size_t done = 0, length = total / size; done < length; done += BATCH_ROWS) {
        size_t count = min_size(BATCH_ROWS, length - done);
        uint8_t *plain = expander->plain->data + done * size;
        if (size == sizeof(double))
            interleave(expander->in.at + done, length, sizeof(double), count, plain);
        else
            interleave(expander->in.at + done, length, size, count, plain);
        note_touched(expander, count * size);
    }
    return true;
}

Expansion expand_to_plain(const Pages *pages, uint64_t encoding, const PageBuffer *page, ByteReader in,
                          size_t most, PageBuffer *plain) {
    PagePool *pool = &pages->source->pool;
    Expander expander = {
        .pool = pool, .field = pages->field, .page = page, .in = in, .most = most, .plain = plain};
    bool is_expanded;
    switch (encoding) {
    case ENCODING_DELTA_BINARY_PACKED: is_expanded = expand_integers(&expander); break;
    case ENCODING_DELTA_LENGTH_BYTE_ARRAY: is_expanded = expand_byte_arrays(&expander, false); break;
    case ENCODING_DELTA_BYTE_ARRAY: is_expanded = expand_byte_arrays(&expander, true); break;
    case ENCODING_BYTE_STREAM_SPLIT: is_expanded = join_byte_streams(&expander); break;
    default: return EXPANSION_UNKNOWN;
    }
    page_buffer_free(pool, &expander.prefixes);
    page_buffer_free(pool, &expander.lengths);
    if (is_expanded) return EXPANDED;
    return expander.is_too_large ? EXPANSION_TOO_LARGE : EXPANSION_DAMAGED;
}
