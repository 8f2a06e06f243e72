/* Tables whose one key is mostly whole numbers. They move between these forms, as the keys allow:
 *
 *     ascending  ->  hashed  <->  with a shortcut  <->  dense with a shortcut
 *
 * A table that is not dense is reviewed whenever its count has doubled.
 */
#include <stdlib.h>

#include "base/decimal_big.h"
#include "base/digits.h"
#include "expr/keys.h"
#include "local/keytable_parts.h"
#include "simd/select.h"
#include "simd/unpack.h"

#define LARGEST_SHORTCUT_KEY (INT64_MAX / 4)
#define LARGEST_SHORT_TEXT 999'999'999'999'999 /* that a short cell holds */

enum { SMALL_SPAN = 1 << 17, SPAN_PER_KEY = 32 };

/* ---- Keys as numbers, and back ---- */

static size_t read_numbers(KeyTable *table, size_t first) {
    size_t count = min_size(table->index.count - first, BATCH_ROWS);
    keytable_read_cells(table, 0, first, count, table->scratch->some.cells);
    keys_as_wholes(table->env, type_is_text(table->keys.items[0]->type), table->scratch->some.cells, count,
                   table->scratch->numbers);
    return count;
}

static Cell whole_text(uint64_t number) {
    assert(number <= LARGEST_SHORT_TEXT);
    if (number < EIGHT_DIGITS) return eight_digit_cell((uint32_t)number);
    Cell head = eight_digit_cell((uint32_t)(number / EIGHT_DIGITS));
    UInt128 tail = (UInt128)(spread_digits((uint32_t)(number % EIGHT_DIGITS)) | EACH_BYTE('0'))
                   << 8 * cell_size(head);
    uint64_t tag = (cell_size(head) + 8) << CELL_TAG_SHIFT;
    return (Cell){head.low | (uint64_t)tail, (uint64_t)(tail >> 64) | tag};
}

Cell wholes_key(const KeyTable *table, uint32_t id) {
    int64_t number = keytable_numbers(table)[id];
    return type_is_text(table->keys.items[0]->type) ? whole_text((uint64_t)number) : decimal_small(number, 0);
}

void wholes_read(const KeyTable *table, size_t first, size_t count, Column *key) {
    Type type = table->keys.items[0]->type;
    if (type == TYPE_TEXT) { /* which is never narrow */
        for (size_t i = 0; i < count; i++)
            key->cells[i] = wholes_key(table, (uint32_t)(first + i));
        column_set_cells(key, false);
        return;
    }
    column_take(key, keytable_numbers(table) + first, count, 0);
    key->is_number = type != TYPE_FIELD;
}

/* ---- The shortcut ---- */

/* No range around such keys overflows, or reaches texts that are long cells. */
static bool is_small_key(const KeyTable *table, int64_t number) {
    return number <
           (type_is_text(table->keys.items[0]->type) ? LARGEST_SHORT_TEXT / 4 : LARGEST_SHORTCUT_KEY);
}

/* Whether whole numbers from `low` to `high` are worth a shortcut. */
static bool suits_shortcut(const KeyTable *table, int64_t low, int64_t high) {
    size_t affordable = env_share(table->env) / 8 / sizeof *table->shortcut;
    size_t most = min_size(max_size(SPAN_PER_KEY * table->index.count, SMALL_SPAN), affordable);
    return (uint64_t)(high - low) < most && is_small_key(table, high);
}

/* The least and the greatest of some whole numbers, and their count. */
typedef struct {
    int64_t low, high;
    size_t count;
} Wholes;

static Wholes add_wholes(Wholes wholes, const int64_t *numbers, size_t count) {
    for (size_t i = 0; i < count; i++) {
        wholes.low = (uint64_t)numbers[i] < (uint64_t)wholes.low ? numbers[i] : wholes.low;
        wholes.high = numbers[i] > wholes.high ? numbers[i] : wholes.high;
        wholes.count += numbers[i] >= 0;
    }
    return wholes;
}

/* The whole numbers among the keys; none unless they are worth a shortcut. */
static Wholes survey_keys(KeyTable *table) {
    Wholes wholes = {.low = INT64_MAX};
    for (size_t seen = 0; table->keys.count == 1 && seen < table->index.count;) {
        size_t count = read_numbers(table, seen);
        wholes = add_wholes(wholes, table->scratch->numbers, count);
        seen += count;
        if (2 * wholes.count <= seen || !suits_shortcut(table, wholes.low, wholes.high)) return (Wholes){};
    }
    return wholes;
}

/* A range for these numbers, with room for more. */
static KeyRange range_around(int64_t low, int64_t high) {
    uint64_t span = (uint64_t)(high - low) + 1, below = min_size((uint64_t)low, span / 4);
    return (KeyRange){low - (int64_t)below, .span = below + 2 * span};
}

static bool is_in_range(KeyRange range, int64_t number) {
    return (uint64_t)number - (uint64_t)range.low < range.span;
}

static bool covers(KeyRange range, Wholes wholes) {
    return is_in_range(range, wholes.low) && is_in_range(range, wholes.high);
}

static void remember(KeyTable *table, int64_t number, uint32_t id) {
    if (is_in_range(table->range, number)) table->shortcut[number - table->range.low] = id + 1;
}

static void fill_shortcut(KeyTable *table) {
    for (size_t first = 0; first < table->index.count; first += BATCH_ROWS)
        for (size_t i = 0, count = read_numbers(table, first); i < count; i++)
            remember(table, table->scratch->numbers[i], (uint32_t)(first + i));
}

void wholes_drop_shortcut(KeyTable *table) {
    env_free(table->env, table->shortcut);
    table->shortcut = nullptr;
    table->range = (KeyRange){};
}

/* Extends the range to these numbers, if that is worth it. Keys that drift need it again and again. */
static bool widen_range(KeyTable *table, Wholes wholes) {
    KeyRange old = table->range;
    int64_t end = old.low + (int64_t)old.span;
    int64_t low = wholes.low < old.low ? wholes.low : old.low,
            high = wholes.high < end ? end - 1 : wholes.high;
    if (!suits_shortcut(table, low, high)) return true;
    KeyRange range = range_around(low, high);
    if (low == old.low) range = (KeyRange){low, range.span - (uint64_t)(low - range.low)};
    /* The places that it gains are zero. */
    uint32_t *places = env_resize(table->env, table->shortcut, (range.span + 1) * sizeof *places);
    TRY(places);
    size_t shift = (size_t)(old.low - range.low);
    if (shift) {
        memmove(places + shift, places, old.span * sizeof *places);
        memset(places, 0, min_size(shift, old.span) * sizeof *places);
    }
    table->shortcut = places;
    table->range = range;
    return true;
}

/* ---- Changing the form ---- */

/* Closes the entries up over their keys. */
static bool make_dense(KeyTable *table) {
    const KeyIndex old = table->index;
    for (size_t first = 0; first < old.count; first += BATCH_ROWS) {
        size_t size = read_numbers(table, first) * sizeof(int64_t);
        TRY(buffer_append(table->env, &table->numbers, table->scratch->numbers, size));
    }
    keytable_set_key_count(table, 0);
    for (uint32_t id = 0; id < old.count; id++)
        memmove(keytable_payload(table, id), index_entry(&old, id) + 1, table->payload_size);
    env_free(table->env, keytable_take_index(table).data);
    return true;
}

/* The reverse, for a key that does not suit. A shortcut stays. */
static bool restore_keys(KeyTable *table) {
    KeyIndex *index = &table->index;
    KeyIndex old;
    TRY(keytable_widen_entries(table, &old));
    for (uint32_t id = (uint32_t)index->count; id-- > 0;) {
        memmove(keytable_payload(table, id), index_entry(&old, id), table->payload_size);
        *index_entry(index, id) = wholes_key(table, id);
    }
    buffer_free(table->env, &table->numbers);
    table->reviewed = index->count;
    return keytable_rebuild_index(table, keytable_slot_bits(index->count));
}

/* Whether the numbers could follow `last` in a table whose keys ascend. */
static bool keep_ascending(const KeyTable *table, int64_t last, const int64_t *numbers, size_t count) {
    unsigned descents = numbers[0] < last;
    for (size_t i = 1; i < count; i++)
        descents += numbers[i] < numbers[i - 1];
    return !descents && is_small_key(table, numbers[count - 1]);
}

/* The first batch decides whether the keys come in order. */
bool wholes_review(KeyTable *table) {
    bool is_first = !table->reviewed && table->keys.count == 1 && table->index.count <= BATCH_ROWS;
    table->reviewed = table->index.count;
    if (is_first && keep_ascending(table, 0, table->scratch->numbers, read_numbers(table, 0)))
        return make_dense(table);
    Wholes wholes = survey_keys(table);
    wholes_drop_shortcut(table);
    if (!wholes.count) return true;
    KeyRange range = range_around(wholes.low, wholes.high);
    TRY(table->shortcut = env_alloc(table->env, (range.span + 1) * sizeof *table->shortcut));
    table->range = range;
    fill_shortcut(table);
    return wholes.count < table->index.count || make_dense(table);
}

/* Prepares a dense table for the keys of a batch, after which it may be dense no more. */
static bool admit_keys(KeyTable *table, const int64_t *numbers, size_t count) {
    Wholes wholes = add_wholes((Wholes){.low = INT64_MAX}, numbers, count);
    if (wholes.count < count) return restore_keys(table);
    if (!covers(table->range, wholes)) TRY(widen_range(table, wholes));
    return covers(table->range, wholes) || restore_keys(table);
}

/* ---- Looking up ---- */

static bool reserve_dense(KeyTable *table, size_t count) {
    table->numbers.size = table->index.count * sizeof(int64_t);
    return keytable_reserve_entries(table, count) &&
           buffer_reserve(table->env, &table->numbers, count * sizeof(int64_t));
}

/* Gives ids to these rows. A key may come more than once, which no branch could predict. */
static bool add_dense_keys(KeyTable *table, const int64_t *numbers, const uint32_t *rows, size_t count,
                           uint32_t *ids) {
    TRY(reserve_dense(table, count));
    int64_t *keys = (int64_t *)table->numbers.data;
    uint32_t *places = table->shortcut, known = (uint32_t)table->index.count;
    const int64_t low = table->range.low;
    for (size_t i = 0; i < count; i++) {
        int64_t number = numbers[rows[i]];
        uint32_t id_after = places[number - low], is_new = !id_after;
        keys[known] = number;
        known += is_new;
        places[number - low] = id_after |= known & -is_new;
        ids[rows[i]] = id_after - 1;
    }
    table->index.count = known;
    return true;
}

static bool use_index_for_rows(KeyTable *table, Arena *arena, Column *key, const int64_t *numbers,
                               size_t count, bool add, uint32_t *ids) {
    KeyScratch *scratch = table->scratch;
    Column *some = &scratch->some;
    TRY(column_gather(table->env, arena, some, key, scratch->rows, count));
    TRY(keytable_use_index(table, arena, &some, count, add, scratch->ids));
    for (size_t i = 0; i < count; i++) {
        ids[scratch->rows[i]] = scratch->ids[i];
        if (add) remember(table, numbers[scratch->rows[i]], scratch->ids[i]);
    }
    return true;
}

bool wholes_use_shortcut(KeyTable *table, Arena *arena, Column *key, size_t count, bool add, uint32_t *ids) {
    KeyScratch *scratch = table->scratch;
    const int64_t *numbers = column_as_wholes(table->env, arena, key, count, table->scratch->numbers);
    TRY(numbers);
    Unknown unknown = probe_kernels(table->env)
                          ->shortcut(table->shortcut, table->range.low, table->range.span, numbers, count,
                                     &table->index, ids);
    if (!unknown.is_any || (!add && keytable_is_dense(table))) return true;
    if (unknown.is_outside && keytable_is_dense(table)) TRY(admit_keys(table, numbers, count));
    size_t rows = unpack_kernels(table->env)->pick_code(ids, count, NO_ROW, scratch->rows);
    return keytable_is_dense(table) ? add_dense_keys(table, numbers, scratch->rows, rows, ids)
                                    : use_index_for_rows(table, arena, key, numbers, rows, add, ids);
}

/* Each run of equal numbers is a key. */
static bool add_ascending_keys(KeyTable *table, const int64_t *numbers, size_t count, uint32_t *ids) {
    TRY(reserve_dense(table, count));
    int64_t *keys = (int64_t *)table->numbers.data;
    uint32_t id = (uint32_t)table->index.count - 1;
    int64_t last = keys[id];
    for (size_t i = 0; i < count; i++) {
        id += numbers[i] != last;
        keys[id] = last = numbers[i];
        ids[i] = id;
    }
    table->index.count = id + 1;
    return true;
}

static int compare_numbers(const void *a, const void *b) {
    return (*(const int64_t *)a > *(const int64_t *)b) - (*(const int64_t *)a < *(const int64_t *)b);
}

static void search_ascending_keys(const KeyTable *table, const int64_t *numbers, size_t count,
                                  uint32_t *ids) {
    const int64_t *keys = keytable_numbers(table);
    for (size_t i = 0; i < count; i++) {
        const int64_t *found =
            numbers[i] > keys[table->index.count - 1]
                ? nullptr
                : bsearch(&numbers[i], keys, table->index.count, sizeof *keys, compare_numbers);
        ids[i] = found ? (uint32_t)(found - keys) : NO_ROW;
    }
}

bool wholes_use_order(KeyTable *table, Arena *arena, Column *key, size_t count, bool add, uint32_t *ids) {
    const int64_t *numbers = column_as_wholes(table->env, arena, key, count, table->scratch->numbers);
    TRY(numbers);
    if (!add) {
        search_ascending_keys(table, numbers, count, ids);
        return true;
    }
    if (keep_ascending(table, keytable_numbers(table)[table->index.count - 1], numbers, count))
        return add_ascending_keys(table, numbers, count, ids);
    return restore_keys(table) && keytable_use_index(table, arena, &key, count, true, ids) &&
           wholes_review(table);
}
