#include "local/quantiles.h"

#include "base/decimal_big.h"

/* ---- Quickselect ---- */

/* The values of a column mostly have one scale. */
static inline bool is_less(Type type, const Cell *a, const Cell *b) {
    if (type_is_text(type)) return cell_compare(a, b) < 0;
    if (type_is_float(type)) return real_from_bits(a->low) < real_from_bits(b->low);
    if (LIKELY(a->high == b->high && !cell_is_long(*a))) return (int64_t)a->low < (int64_t)b->low;
    return decimal_compare(*a, *b) < 0;
}

/* Moves the values below the pivot to the front, and returns how many. It swaps always, so that no branch
 * depends on a comparison. */
ALWAYS_INLINE size_t partition(Type type, Cell *values, size_t count, Cell pivot, bool takes_equal) {
    size_t front = 0;
    for (size_t i = 0; i < count; i++) {
        Cell value = values[i];
        values[i] = values[front];
        values[front] = value;
        front += takes_equal ? !is_less(type, &pivot, &value) : is_less(type, &value, &pivot);
    }
    return front;
}

/* Puts the value at `place` that a sort would, with no greater one before it and no less one after it. */
static void select_value(Type type, Cell *values, size_t count, size_t place) {
    for (uint64_t random = 0; count > 1;) {
        HASH_STEP(random, count, place);
        Cell pivot = values[(size_t)((UInt128)random * count >> 64)];
        size_t front = partition(type, values, count, pivot, false);
        if (!front) {
            front = partition(type, values, count, pivot, true);
            if (place < front) return;
        }
        if (place < front) {
            count = front;
        } else {
            values += front;
            count -= front;
            place -= front;
        }
    }
}

/* ---- Taking rows ---- */

static bool add_rows(Consumer *self, Frame *frame) {
    QuantileFinder *finder = (QuantileFinder *)self;
    Env *env = finder->table.env;
    const Cell *cells;
    TRY(buffer_reserve(env, &finder->ids, frame->count * sizeof(uint32_t)) &&
        buffer_reserve(env, &finder->values, frame->count * sizeof(Cell)));
    uint32_t *ids = (uint32_t *)(finder->ids.data + finder->ids.size);
    Cell *values = (Cell *)(finder->values.data + finder->values.size);
    TRY(frame_get_all(frame, &finder->table.keys, finder->keys) &&
        frame_get_cells(frame, &(Exprs){&finder->value, 1}, &cells));
    TRY(keytable_insert(&finder->table, frame->arena, finder->keys, frame->count, ids));
    size_t count = 0;
    for (size_t i = 0; i < frame->count; i++) {
        ids[count] = ids[i];
        values[count] = cells[i];
        if (cell_is_long(cells[i])) TRY(cell_keep(env, &finder->long_cells, &values[count]));
        count += !cell_is_empty(cells[i]);
    }
    finder->ids.size += count * sizeof *ids;
    finder->values.size += count * sizeof *values;
    return true;
}

bool finder_open(QuantileFinder *finder, const Exprs *row, Exprs fractions, Batch *output) {
    Env *env = output->frame.evaluator->env;
    Exprs keys = {row->items, row->count - 1};
    *finder = (QuantileFinder){{add_rows}, fractions, row->items[keys.count], .output = output};
    finder->keys = env_alloc(env, keys.count * sizeof(Column *));
    return finder->keys && keytable_open(&finder->table, env, &keys, sizeof(size_t));
}

/* Each row may be a group. */
uint64_t finder_bytes(const QuantileFinder *finder, const Spool *rows) {
    size_t per_row = 2 * sizeof(Cell) + 4 * sizeof(uint32_t) + finder->table.index.stride;
    return rows->pieces * per_row + rows->bytes;
}

void finder_free(QuantileFinder *finder) {
    Env *env = finder->table.env;
    keytable_shrink(&finder->table);
    buffer_free(env, &finder->ids);
    buffer_free(env, &finder->values);
    buffer_free(env, &finder->grouped);
    arena_free(env, &finder->long_cells);
}

/* ---- Giving rows ---- */

static size_t *end_of(const QuantileFinder *finder, size_t id) {
    return keytable_payload(&finder->table, (uint32_t)id);
}

/* A counting sort, after which each entry of the table says where its group's values end. */
static bool group_values(QuantileFinder *finder) {
    const uint32_t *ids = (const uint32_t *)finder->ids.data;
    size_t rows = finder->ids.size / sizeof *ids, groups = finder->table.index.count;
    TRY(buffer_reserve(finder->table.env, &finder->grouped, finder->values.size));
    for (size_t id = 0; id < groups; id++)
        *end_of(finder, id) = 0;
    for (size_t i = 0; i < rows; i++)
        ++*end_of(finder, ids[i]);
    for (size_t id = 0, begin = 0; id < groups; id++) {
        size_t count = *end_of(finder, id);
        *end_of(finder, id) = begin;
        begin += count;
    }
    for (size_t i = 0; i < rows; i++)
        ((Cell *)finder->grouped.data)[(*end_of(finder, ids[i]))++] = ((const Cell *)finder->values.data)[i];
    return true;
}

static bool push_waiting(QuantileFinder *finder) {
    Frame *frame = batch_begin(finder->output, finder->waiting);
    batch_adopt_cells(finder->output);
    finder->waiting = 0;
    return consumer_push(finder->output->next, frame) && env_proceed(finder->table.env);
}

static bool add_output(QuantileFinder *finder, size_t id, const Cell rest[static 3]) {
    const KeyIndex *index = &finder->table.index;
    for (size_t i = 0; i < index->key_count + 3; i++)
        finder->output->columns[i].cells[finder->waiting] =
            i < index->key_count ? index_load(index, index_entry(index, (uint32_t)id)[i])
                                 : rest[i - index->key_count];
    if (++finder->waiting == batch_capacity(finder->output)) TRY(push_waiting(finder));
    return true;
}

/* Adds the value at or before the quantile, and the next. */
static bool add_quantile(QuantileFinder *finder, size_t id, Cell *values, size_t count, Cell fraction) {
    size_t below = (size_t)((UInt128)fraction.low * (count - 1) /
                            (uint64_t)powers_of_ten[decimal_small_scale(fraction)]);
    for (size_t place = below, from = 0; place < min_size(below + 2, count); from = ++place) {
        select_value(finder->value->type, values + from, count - from, place - from);
        Cell rest[] = {values[place], decimal_small((int64_t)place + 1, 0), decimal_small((int64_t)count, 0)};
        TRY(add_output(finder, id, rest));
    }
    return true;
}

bool finder_drain(QuantileFinder *finder) {
    TRY(group_values(finder));
    batch_begin(finder->output, batch_capacity(finder->output));
    for (size_t id = 0, begin = 0; id < finder->table.index.count; begin = *end_of(finder, id++)) {
        size_t count = *end_of(finder, id) - begin;
        if (!count) TRY(add_output(finder, id, (Cell[3]){}));
        for (size_t i = 0; count && i < finder->fractions.count; i++)
            TRY(add_quantile(finder, id, (Cell *)finder->grouped.data + begin, count,
                             finder->fractions.items[i]->constant));
    }
    TRY(push_waiting(finder));
    keytable_clear(&finder->table);
    finder->ids.size = finder->values.size = 0;
    arena_reset(finder->table.env, &finder->long_cells);
    return true;
}
