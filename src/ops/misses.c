#include "ops/misses.h"

#include "spill/record.h"

ShownKey shown_key(const Cell *cells, size_t count) {
    ShownKey key = {};
    size_t size = 0;
    for (size_t i = 0; i < count && size < SHOWN_BYTES; i++) {
        if (i) key.bytes[size++] = ',';
        size_t part = min_size(cell_size(cells[i]), SHOWN_BYTES - size);
        memcpy(key.bytes + size, cell_data(&cells[i]), part);
        size += part;
    }
    key.size = (uint8_t)size;
    return key;
}

ShownKey shown_record_key(const char *record, size_t count) {
    Cell cells[KEY_CELLS_SHOWN];
    count = min_size(count, KEY_CELLS_SHOWN);
    for (size_t k = 0; k < count; k++)
        record = field_read(record, &cells[k]);
    return shown_key(cells, count);
}

Quoted quote_key(const ShownKey *key) {
    return cell_quote(cell_of(key->bytes, key->size));
}

void misses_add_key(Misses *misses, const ShownKey *key) {
    size_t at = misses->key_count;
    for (; at; at--) {
        int order =
            bytes_compare(misses->keys[at - 1].bytes, misses->keys[at - 1].size, key->bytes, key->size);
        if (!order) return;
        if (order < 0) break;
    }
    if (at == COUNT_OF(misses->keys)) return;
    misses->key_count += misses->key_count < COUNT_OF(misses->keys);
    memmove(&misses->keys[at + 1], &misses->keys[at], (misses->key_count - at - 1) * sizeof *key);
    misses->keys[at] = *key;
}

void misses_merge(Misses *misses, const Misses *other) {
    misses->rows += other->rows;
    for (size_t i = 0; i < other->key_count; i++)
        misses_add_key(misses, &other->keys[i]);
}
