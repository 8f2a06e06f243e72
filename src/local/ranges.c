#include "local/ranges.h"

#include <stdlib.h>

#include "expr/keys.h"
#include "spill/record.h"

enum { PREFETCH_ROWS = 16 };

size_t ranges_bytes(size_t rows) {
    return rows * (sizeof(RankedRow) + sizeof(SortedRun) + sizeof(uint32_t));
}

void ranges_place(Ranges *ranges, const JoinPlan *plan, const KeyIndex *index, void *memory, size_t rows) {
    *ranges = (Ranges){plan->bounds, plan->bound_count, index, .sorted = memory};
    ranges->runs = (SortedRun *)(ranges->sorted + rows);
    ranges->skips = (uint32_t *)(ranges->runs + rows);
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

/* It grows, or stays, as compare_for() does. */
static int64_t rank_for(const JoinBound *bound, Cell value) {
    Type type = bound->right->type;
    int64_t rank;
    if (type_is_text(type)) {
        rank = (int64_t)(bytes_prefix(cell_data(&value), cell_size(value)) ^ (uint64_t)INT64_MIN);
    } else {
        rank = float_rank(
            (int64_t)real_bits((type_is_float(type) ? real_of(value) : real_from_decimal(value)) + 0.0));
    }
    return bound->sign > 0 ? rank : ~rank;
}

static inline bool satisfies(const Ranges *ranges, size_t bound, uint32_t id, Cell limit) {
    const JoinBound *rule = &ranges->bounds[bound];
    return compare_for(rule, value_of(ranges, bound, id), limit) >= (int)rule->is_strict;
}

/* ---- Building ---- */

static int compare_rows(const void *a, const void *b, void *context) {
    const Ranges *ranges = context;
    const RankedRow *first = a, *second = b;
    if (LIKELY(first->rank != second->rank))
        return (first->rank > second->rank) - (first->rank < second->rank);
    return compare_for(ranges->bounds, value_of(ranges, 0, first->id), value_of(ranges, 0, second->id));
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
        uint32_t id = ranges->sorted[place].id;
        if (place >= PREFETCH_ROWS)
            __builtin_prefetch(index_entry(ranges->index, ranges->sorted[place - PREFETCH_ROWS].id));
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
            if (!has_null(ranges, id))
                ranges->sorted[run.end++] =
                    (RankedRow){rank_for(ranges->bounds, value_of(ranges, 0, id)), id};
        qsort_r(ranges->sorted + run.first, run.end - run.first, sizeof(RankedRow), compare_rows, ranges);
        link_run(ranges, run, next);
        ranges->runs[head] = run;
    }
}

/* ---- Searching ---- */

typedef struct {
    SortedRun span;
    int64_t rank;
    uint32_t row, found; /* the latter is the first row that is known to be within the bound */
} Search;

/* It selects with a mask, since a branch would be mispredicted half of the time. */
static inline void halve_span(const Ranges *ranges, Search *search, const Cell *limits) {
    SortedRun span = search->span;
    uint32_t middle = span.first + (span.end - span.first) / 2;
    RankedRow row = ranges->sorted[middle];
    bool is_within = row.rank > search->rank;
    if (UNLIKELY(row.rank == search->rank)) is_within = satisfies(ranges, 0, row.id, limits[search->row]);
    uint32_t if_within = -(uint32_t)is_within;
    search->found ^= (search->found ^ row.id) & if_within;
    span.end ^= (span.end ^ middle) & if_within;
    span.first ^= (span.first ^ (middle + 1)) & ~if_within;
    search->span = span;
    __builtin_prefetch(&ranges->sorted[span.first + (span.end - span.first) / 2]);
}

/* All searches take their steps together, so that the processor overlaps their cache misses. */
void ranges_seek(const Ranges *ranges, const Cell *limits, size_t count, uint32_t *ids) {
    Search searches[BATCH_ROWS];
    size_t search_count = 0;
    for (uint32_t row = 0; row < count; row++) {
        if (ids[row] != NO_ROW && !is_null(ranges->bounds, limits[row]))
            searches[search_count++] =
                (Search){ranges->runs[ids[row]], rank_for(ranges->bounds, limits[row]), row, NO_ROW};
        ids[row] = NO_ROW;
    }
    while (search_count) {
        for (size_t i = 0; i < search_count;) {
            Search *search = &searches[i];
            if (LIKELY(search->span.first < search->span.end)) {
                halve_span(ranges, search, limits);
                i++;
                continue;
            }
            ids[search->row] = search->found;
            __builtin_prefetch(index_entry(ranges->index, search->found));
            *search = searches[--search_count];
        }
    }
}

uint32_t ranges_skip(const Ranges *ranges, uint32_t id, Cell limit) {
    if (is_null(&ranges->bounds[1], limit)) return NO_ROW;
    while (id != NO_ROW && !satisfies(ranges, 1, id, limit))
        id = ranges->skips[id];
    return id;
}
