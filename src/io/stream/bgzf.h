/* BGZF: gzip members of at most 64 KiB, whose headers give their size. */
#pragma once

#include <string.h>

/* A header up to that size, which is 16 bits and counts from 0. The bytes before the extra field may vary. */
#define BGZF_HEADER "\x1f\x8b\x08\x04\0\0\0\0\0\xff\x06\0BC\x02\0"

enum {
    BGZF_MAGIC_BYTES = 4,
    BGZF_EXTRA_AT = 10,
    BGZF_SIZE_AT = 16,
    BGZF_HEADER_BYTES = 18,
    BGZF_TRAILER_BYTES = 8
};

/* Looks at BGZF_SIZE_AT bytes. */
static inline bool is_bgzf_header(const char *bytes) {
    return !memcmp(bytes, BGZF_HEADER, BGZF_MAGIC_BYTES) &&
           !memcmp(bytes + BGZF_EXTRA_AT, &BGZF_HEADER[BGZF_EXTRA_AT], BGZF_SIZE_AT - BGZF_EXTRA_AT);
}

/* So much text fits in a block even if it does not compress. */
enum { BGZF_TEXT_BYTES = 0xff00, BGZF_BLOCK_BYTES = 0x10000 };
