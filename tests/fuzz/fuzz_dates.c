/* Dates: columns against date_parse(), and that against the C library's calendar.
 * Input: a byte for the order; a date in each line. */
#include "support.h"

#include <time.h>

#include "base/date.h"

static bool is_in_calendar(int64_t date) {
    int month = (int)(date / 100 % 100) - 1, day = (int)(date % 100);
    struct tm parts = {.tm_year = (int)(date / 10000) - 1900, .tm_mon = month, .tm_mday = day};
    timegm(&parts); /* carries a day too many into the next month */
    return parts.tm_mon == month && parts.tm_mday == day;
}

void fuzz(Input input) {
    static ColumnRoom texts_room, decoded_room;
    static Column texts = COLUMN_IN(texts_room), decoded = COLUMN_IN(decoded_room);
    static Undecoded bad;
    static Cell wanted[BATCH_ROWS];
    static bool is_bad[BATCH_ROWS];
    mpjoin_date_order order = (mpjoin_date_order)input_choose(&input, 3);
    size_t count = input_lines(&input, &texts);
    for (size_t row = 0; row < count; row++) {
        int64_t date;
        bool valid = date_parse(texts.cells[row], order, &date) == DATE_OK;
        CHECK(!valid || is_in_calendar(date));
        wanted[row] = valid ? decimal_small(date, 0) : (Cell){};
        is_bad[row] = !valid && !cell_is_missing_word(texts.cells[row]);
    }
    do {
        decode_dates(&env, texts.cells, count, order, &decoded, &bad);
        check_decoded(&decoded, &bad, wanted, is_bad, count);
    } while (next_kernel_set());
}
