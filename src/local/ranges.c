#include "local/ranges.h"

#include <stdlib.h>

size_t ranges_bytes(size_t rows) {
    return rows * (2 * sizeof(uint32_t) + sizeof(SortedRun));
}

void ranges_place(Ranges *ranges, const JoinPlan *plan, const KeyIndex *index, void *memory, size_t rows) {
    uint32_t *ids = memory;
    *ranges = (Ranges){plan->bounds,  plan->bound_count,   index,
                       .sorted = ids, .skips = ids + rows, .runs = (SortedRun *)(ids + 2 * rows)};
}

static inline Cell value_of(const Ranges *ranges, size_t bound, uint32_t id) {
    return index_load(ranges->index, index_entry(ranges->index, id)[ranges->index->key_count + bound]);
}

/* An empty field compares as bytes. */
static inline bool is_null(const JoinBound *bound, Cell value) {
    return cell_is_empty(value) && bound->right->type != TYPE_FIELD;
}

/* Above 0 if, as a right value, `a` satisfies the bound more easily than `b`. */
static inline int compare_for(const JoinBound *bound, Cell a, Cell b) {
    Type type = bound->right->type;
    int order;
    if (type_is_text(type))
        order = cell_compare(&a, &b);
    else if (type_is_float(type))
        order = (real_of(a) > real_of(b)) - (real_of(a) < real_of(b));
    else if (LIKELY(a.high == b.high && decimal_is_small(a)))
        order = ((int64_t)a.low > (int64_t)b.low) - ((int64_t)a.low < (int64_t)b.low);
    else
        order = decimal_compare(a, b);
    return order * bound->sign;
}

static inline bool satisfies(const Ranges *ranges, size_t bound, uint32_t id, Cell limit) {
    const JoinBound *rule = &ranges->bounds[bound];
    return compare_for(rule, value_of(ranges, bound, id), limit) >= (int)rule->is_strict;
}

/* ---- Building ---- */

static int compare_rows(const void *a, const void *b, void *context) {
    const Ranges *ranges = context;
    return compare_for(ranges->bounds, value_of(ranges, 0, *(const uint32_t *)a),
                       value_of(ranges, 0, *(const uint32_t *)b));
}

static bool has_null(const Ranges *ranges, uint32_t id) {
    for (size_t bound = 0; bound < ranges->bound_count; bound++)
        if (is_null(&ranges->bounds[bound], value_of(ranges, bound, id))) return true;
    return false;
}

/* The rows after this one have their pointers, which makes finding all of them linear. */
static uint32_t find_better(const Ranges *ranges, uint32_t id, uint32_t next) {
    Cell value = value_of(ranges, 1, id);
    while (next != NO_ROW && compare_for(&ranges->bounds[1], value_of(ranges, 1, next), value) <= 0)
        next = ranges->skips[next];
    return next;
}

static void link_run(Ranges *ranges, SortedRun run, uint32_t *next) {
    uint32_t after = NO_ROW;
    for (uint32_t place = run.end; place-- > run.first;) {
        uint32_t id = ranges->sorted[place];
        next[id] = after;
        if (ranges->bound_count > 1) ranges->skips[id] = find_better(ranges, id, after);
        after = id;
    }
}

void ranges_build(Ranges *ranges, uint32_t *next) {
    SortedRun run = {};
    for (size_t slot = 0; slot < (size_t)1 << ranges->index->slot_bits; slot++) {
        uint32_t head = index_slot_id(ranges->index, slot);
        if (head == NO_ROW) continue;
        run.first = run.end;
        for (uint32_t id = head; id != NO_ROW; id = next[id])
            if (!has_null(ranges, id)) ranges->sorted[run.end++] = id;
        qsort_r(ranges->sorted + run.first, run.end - run.first, sizeof(uint32_t), compare_rows, ranges);
        link_run(ranges, run, next);
        ranges->runs[head] = run;
    }
}

/* ---- Searching ---- */

/* All searches take their steps together, so that the processor overlaps their cache misses. */
void ranges_seek(const Ranges *ranges, const Cell *limits, size_t count, uint32_t *ids) {
    SortedRun spans[BATCH_ROWS];
    uint32_t open_rows[BATCH_ROWS];
    size_t open_count = 0;
    for (uint32_t row = 0; row < count; row++) {
        spans[row] = ids[row] == NO_ROW || is_null(ranges->bounds, limits[row]) ? (SortedRun){}
                                                                                : ranges->runs[ids[row]];
        ids[row] = NO_ROW;
        open_rows[open_count] = row;
        open_count += spans[row].first < spans[row].end;
    }
    while (open_count) {
        size_t still_open = 0;
        for (size_t i = 0; i < open_count; i++) {
            uint32_t row = open_rows[i];
            SortedRun span = spans[row];
            uint32_t middle = span.first + (span.end - span.first) / 2, id = ranges->sorted[middle];
            uint32_t if_within = -(uint32_t)satisfies(ranges, 0, id, limits[row]); /* a mask, and no branch */
            ids[row] ^= (ids[row] ^ id) & if_within;
            span.end ^= (span.end ^ middle) & if_within;
            span.first ^= (span.first ^ (middle + 1)) & ~if_within;
            spans[row] = span;
            open_rows[still_open] = row;
            still_open += span.first < span.end;
        }
        open_count = still_open;
    }
}

uint32_t ranges_skip(const Ranges *ranges, uint32_t id, Cell limit) {
    if (is_null(&ranges->bounds[1], limit)) return NO_ROW;
    while (id != NO_ROW && !satisfies(ranges, 1, id, limit))
        id = ranges->skips[id];
    return id;
}
