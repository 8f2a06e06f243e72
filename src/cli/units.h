/* Numbers as people read them. The text is a value, so it may be used within the calling expression. */
#pragma once

#include <stdint.h>

typedef struct {
    char text[40];
} Figure;

Figure figure_count(uint64_t count);   /* 1,234,567 */
Figure figure_bytes(double bytes);     /* 1.18 MiB */
Figure figure_seconds(double seconds); /* 0.012 s */

static inline const char *plural(uint64_t count) {
    return count == 1 ? "" : "s";
}
