#include "local/quickselect.h"

#include "base/decimal_big.h"
#include "base/hash.h"
#include "expr/keys.h"

static Cell item_at(const Selectable *values, size_t place) {
    if (!values->high) return ((const Cell *)values->items)[place];
    return (Cell){((const uint64_t *)values->items)[place], values->high};
}

static bool is_less(Type type, const Cell *a, const Cell *b) {
    if (type_is_text(type)) return cell_compare(a, b) < 0;
    if (LIKELY(a->high == b->high && decimal_is_small(*a))) return (int64_t)a->low < (int64_t)b->low;
    return decimal_compare(*a, *b) < 0;
}

/* These move the values below the pivot to the front, and return how many. They swap always, so that
 * no branch depends on a comparison. */
static size_t partition_words(int64_t *words, size_t count, int64_t pivot, bool takes_equal) {
    int64_t most = pivot - !takes_equal; /* no word is INT64_MIN */
    size_t front = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        int64_t word = words[i];
        words[i] = words[front];
        words[front] = word;
        front += word <= most;
    }
    return front;
}

static size_t partition_cells(Type type, Cell *cells, size_t count, Cell pivot, bool takes_equal) {
    size_t front = 0;
    for (size_t i = 0; i < count; i++) {
        Cell cell = cells[i];
        cells[i] = cells[front];
        cells[front] = cell;
        front += takes_equal ? !is_less(type, &pivot, &cell) : is_less(type, &cell, &pivot);
    }
    return front;
}

static size_t partition(const Selectable *values, IndexRange span, Cell pivot, bool takes_equal) {
    size_t count = span.end - span.begin;
    if (values->high)
        return span.begin +
               partition_words((int64_t *)values->items + span.begin, count, (int64_t)pivot.low, takes_equal);
    return span.begin +
           partition_cells(values->type, (Cell *)values->items + span.begin, count, pivot, takes_equal);
}

IndexRange quickselect(const Selectable *values, IndexRange span, size_t place) {
    IndexRange next = {place + 1, span.end};
    for (uint64_t random = 0; span.end - span.begin > 1;) {
        HASH_STEP(random, span.end, place);
        Cell pivot = item_at(values, span.begin + (size_t)((UInt128)random * (span.end - span.begin) >> 64));
        size_t cut = partition(values, span, pivot, false);
        if (cut == span.begin) {
            cut = partition(values, span, pivot, true);
            if (place < cut) break;
        }
        *(place < cut ? &span.end : &span.begin) = cut;
        if (span.end > next.begin) next.end = span.end;
    }
    return next;
}

Cell selectable_get(const Selectable *values, size_t place) {
    Cell value = item_at(values, place);
    if (type_is_float(values->type)) value.low = (uint64_t)float_rank((int64_t)value.low);
    return value;
}
