/* Formatting counts, sizes and times. */
#include "cli/units.h"

#include <inttypes.h>
#include <stdio.h>

Figure figure_count(uint64_t count) {
    char digits[24];
    int size = snprintf(digits, sizeof digits, "%" PRIu64, count);
    Figure figure = {};
    char *out = figure.text;
    for (int i = 0; i < size; i++) {
        if (i > 0 && (size - i) % 3 == 0) *out++ = ',';
        *out++ = digits[i];
    }
    return figure;
}

static int places_for_three_digits(double value) {
    return (value < 100) + (value < 10) + (value < 1);
}

Figure figure_bytes(double bytes) {
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB"};
    size_t unit = 0;
    for (; bytes >= 1024 && unit + 1 < sizeof units / sizeof *units; unit++)
        bytes /= 1024;
    Figure figure;
    (void)snprintf(figure.text, sizeof figure.text, "%.*f %s", unit ? places_for_three_digits(bytes) : 0,
                   bytes, units[unit]);
    return figure;
}

Figure figure_seconds(double seconds) {
    Figure figure;
    (void)snprintf(figure.text, sizeof figure.text, "%.*f s", places_for_three_digits(seconds), seconds);
    return figure;
}
