/* The first bytes of some data, which show its format and its encoding. */
#pragma once

#include <string.h>

/* The first HEAD_BYTES of some data, or all of it if it is shorter. */
enum { HEAD_BYTES = 4096 };
typedef struct {
    const char *bytes;
    size_t size;
} Head;

/* The size of the UTF-8 byte order mark at its start, or 0. */
static inline size_t head_bom_size(Head head) {
    return head.size >= 3 && !memcmp(head.bytes, "\xef\xbb\xbf", 3) ? 3 : 0;
}
