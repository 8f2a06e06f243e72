/* Reading untrusted bytes. A read past the end marks the reader as failed and gives zeros from then on, so a
 * parser may check once, when it is done. */
#pragma once

#include <string.h>

#include "base/env.h"

typedef struct {
    const uint8_t *at, *end;
    bool failed;
} ByteReader;

static inline ByteReader bytes_at(const void *data, size_t size) {
    return (ByteReader){.at = data, .end = (const uint8_t *)data + size};
}

static inline size_t bytes_left(const ByteReader *in) {
    return (size_t)(in->end - in->at);
}

static inline void bytes_fail(ByteReader *in) {
    in->at = in->end;
    in->failed = true;
}

/* NULL if there are fewer. */
static inline const uint8_t *bytes_take(ByteReader *in, uint64_t size) {
    if (UNLIKELY(size > bytes_left(in))) {
        bytes_fail(in);
        return nullptr;
    }
    in->at += size;
    return in->at - size;
}

/* A reader of the next bytes. It has failed if there are fewer. */
static inline ByteReader bytes_split(ByteReader *in, uint64_t size) {
    const uint8_t *start = bytes_take(in, size);
    return start ? bytes_at(start, size) : *in;
}

/* A little-endian integer of up to 8 bytes. */
static inline uint64_t bytes_integer(ByteReader *in, size_t size) {
    uint64_t value = 0;
    const uint8_t *start = bytes_take(in, size);
    if (start) memcpy(&value, start, size);
    return value;
}

/* Bytes that follow their size, which takes four. */
static inline ByteReader bytes_sized(ByteReader *in) {
    return bytes_split(in, bytes_integer(in, sizeof(uint32_t)));
}

/* ULEB128. */
static inline uint64_t bytes_varint(ByteReader *in) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint64_t byte = bytes_integer(in, 1);
        value |= (byte & 0x7f) << shift;
        if (byte < 0x80) return value;
    }
    bytes_fail(in);
    return 0;
}

static inline int64_t bytes_zigzag(ByteReader *in) {
    uint64_t value = bytes_varint(in);
    return (int64_t)(value >> 1 ^ -(value & 1));
}
