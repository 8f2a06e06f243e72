#include "spill/record.h"

int records_compare(const char *a, const char *b, size_t keys) {
    for (; keys; keys--) {
        size_t a_size, b_size;
        a = field_open(a, &a_size);
        b = field_open(b, &b_size);
        int order = bytes_compare(a, a_size, b, b_size);
        if (order) return order;
        a += a_size;
        b += b_size;
    }
    return 0;
}

bool records_append(Spool *spool, const Cell *const *columns, size_t width, size_t count) {
    for (size_t row = 0; row < count; row++)
        TRY(record_append(spool, columns, width, row));
    return true;
}

bool records_spool(Spool *spool, const Records *records, size_t width) {
    for (size_t i = 0; i < records->count; i++) {
        const char *record = records->items[i];
        TRY(record_spool(spool, record, (size_t)(fields_skip(record, width) - record)));
    }
    return true;
}
