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

size_t records_read(Page *page, Cell *const *columns, size_t width, size_t limit) {
    if (!page->size) return 0;
    const char *at = page->data, *end = at + page->size;
    size_t count = 0;
    for (; count < limit && at < end; count++)
        for (size_t field = 0; field < width; field++)
            at = field_read(at, &columns[field][count]);
    page->data = at;
    page->size = (size_t)(end - at);
    return count;
}
