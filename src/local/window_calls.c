#include "local/window_calls.h"

#include "local/prefix_sums.h"

#define FARTHEST ((int64_t)1 << 62)

/* ---- Frames ---- */

static inline int64_t clamp(int64_t value, int64_t least, int64_t most) {
    return value < least ? least : value > most ? most : value;
}

RowRange window_call_reach(const WindowCall *call) {
    if (!call->counts_rows) return (RowRange){-FARTHEST, FARTHEST};
    return (RowRange){clamp(call->first, -FARTHEST, FARTHEST), clamp(call->last, -FARTHEST, FARTHEST) + 1};
}

static inline RowRange frame_at(RowRange reach, int64_t position, RowRange bounds) {
    int64_t begin = clamp(position + reach.begin, bounds.begin, bounds.end);
    return (RowRange){begin, clamp(position + reach.end, begin, bounds.end)};
}

/* The run with which a frame ends at the latest. */
static RunKind ending_run(const WindowCall *call) {
    return call->counts_rows ? RUN_PARTITION : RUN_PEERS;
}

static void find_frames(const WindowCall *call, const RowPlaces *places, RowRange *frames) {
    const RowRange reach = window_call_reach(call), *ending = places->runs[ending_run(call)];
    for (size_t i = 0; i < places->count; i++)
        frames[i] = frame_at(reach, places->first + (int64_t)i,
                             (RowRange){places->runs[RUN_PARTITION][i].begin, ending[i].end});
}

RowRange window_call_span(const WindowCall *call, const RankShare *share) {
    RowRange rows = share->rows, reach = window_call_reach(call);
    if (rows.begin == rows.end) return rows;
    RowRange last_bounds = {share->last[RUN_PARTITION].begin, share->last[ending_run(call)].end};
    int64_t begin = frame_at(reach, rows.begin, share->first[RUN_PARTITION]).begin;
    int64_t end = frame_at(reach, rows.end - 1, last_bounds).end;
    return (RowRange){begin < rows.begin ? begin : rows.begin, end > rows.end ? end : rows.end};
}

bool window_call_needs_peers(const WindowCall *call) {
    return call->function != WINDOW_ROW_NUMBER && call->function != WINDOW_NTILE && !call->counts_rows;
}

/* ---- Calls without an input ---- */

/* The first tiles take the rows that are left over, one each. */
static int64_t tile_of(int64_t row, int64_t rows, int64_t tiles) {
    int64_t size = rows / tiles, larger = rows % tiles;
    return 1 + (row < larger * (size + 1) ? row / (size + 1) : (row - larger) / size);
}

static void count_frames(const WindowCall *call, const RowPlaces *places, int64_t *counts) {
    RowRange frames[BATCH_ROWS];
    find_frames(call, places, frames);
    for (size_t i = 0; i < places->count; i++)
        counts[i] = frames[i].end - frames[i].begin;
}

void window_call_number(const WindowCall *call, const RowPlaces *places, Column *out) {
    const RowRange *partitions = places->runs[RUN_PARTITION];
    int64_t first = places->first, count = (int64_t)places->count;
    switch (call->function) {
    case WINDOW_ROW_NUMBER:
        for (int64_t i = 0; i < count; i++)
            out->ints[i] = first + i - partitions[i].begin + 1;
        break;
    case WINDOW_RANK:
        for (int64_t i = 0; i < count; i++)
            out->ints[i] = places->runs[RUN_PEERS][i].begin - partitions[i].begin + 1;
        break;
    case WINDOW_DENSE_RANK: memcpy(out->ints, places->dense_ranks, places->count * sizeof *out->ints); break;
    case WINDOW_NTILE:
        for (int64_t i = 0; i < count; i++)
            out->ints[i] = tile_of(first + i - partitions[i].begin, partitions[i].end - partitions[i].begin,
                                   call->tiles);
        break;
    default: assert(call->function == WINDOW_COUNT); count_frames(call, places, out->ints);
    }
    column_measure(out, places->count, 0);
}

/* ---- Totals of frames ---- */

static bool keep_first(Env *, Arena *, Cell *, Cell) {
    return true;
}

static bool keep_last(Env *, Arena *, Cell *state, Cell other) {
    *state = other;
    return true;
}

static MergeFn *merge_of(const WindowCall *call) {
    if (call->function == WINDOW_FIRST_VALUE) return keep_first;
    return call->function == WINDOW_LAST_VALUE ? keep_last : window_call_aggregate(call)->merge;
}

void frame_total_open(FrameTotal *total, Store *store, const WindowCall *call) {
    *total = (FrameTotal){call, .own.spool.store = store, .borrowed.spool.store = store};
    bool slides = call->counts_rows && call->first != INT64_MIN && call->first < call->last;
    sliding_open(&total->sliding, store, merge_of(call), slides);
}

void frame_total_free(FrameTotal *total) {
    spool_clear(&total->own.spool);
    spool_clear(&total->borrowed.spool);
    sliding_free(&total->sliding);
}

bool frame_total_rewind(FrameTotal *total, RowRange own_rows, int64_t first) {
    total->own_rows = own_rows;
    total->position = first;
    total->trail = (Trail){};
    total->frame = (RowRange){first, first};
    sliding_clear(&total->sliding);
    return tape_rewind(&total->own) && tape_rewind(&total->borrowed);
}

/* The total of the next row, or of the next several if they were borrowed as one. */
ALWAYS_INLINE bool read_total(FrameTotal *total, FloatSumRoom *room, Cell *value) {
    if (UNLIKELY(total->position < total->own_rows.begin || total->position >= total->own_rows.end)) {
        TRY(tape_read(&total->borrowed, value));
        total->position += count_of(*value);
        return tape_read(&total->borrowed, value);
    }
    if (UNLIKELY(total->own.at == total->own.end)) {
        TRY(tape_turn_page(&total->own));
        total->trail = (Trail){.at = total->own.at, .position = total->position};
    }
    total->position++;
    total->own.at = field_read(total->own.at, value);
    if (total->call->function == WINDOW_COUNT)
        cell_set(value, decimal_small(!cell_is_empty(*value), 0));
    else if (total->sliding.merge == merge_float_sums)
        cell_set(value, float_sum_of(real_of(*value), room));
    return true;
}

ALWAYS_INLINE bool move_frame(FrameTotal *total, RowRange rows) {
    assert(rows.begin >= total->frame.begin && rows.end >= total->frame.end);
    if (rows.begin >= total->position)
        sliding_clear(&total->sliding);
    else if (rows.begin > total->frame.begin)
        TRY(sliding_drop_before(&total->sliding, rows.begin));
    while (total->position < rows.end) {
        int64_t position = total->position;
        FloatSumRoom room;
        Cell value;
        TRY(read_total(total, &room, &value));
        if (position >= rows.begin) TRY(sliding_add(&total->sliding, position, value));
    }
    assert(total->position == rows.end);
    total->frame = rows;
    return true;
}

bool frame_total_get(FrameTotal *total, Arena *arena, RowRange rows, Cell *value) {
    assert(rows.begin < rows.end);
    return move_frame(total, rows) && sliding_total(&total->sliding, arena, value);
}

/* ---- Sums and counts of a whole batch, where its frames lie within the page of values at hand ---- */

/* False if the position lies before the trail or beyond its page. */
static bool follow_trail(Trail *trail, const char *end, int64_t position, Cell *values) {
    const char *at = trail->at;
    int64_t reached = trail->position;
    for (; reached < position && at != end; reached++)
        at = values ? field_read(at, values++) : fields_skip(at, 1);
    *trail = (Trail){.at = at, .position = reached};
    return at && reached == position;
}

/* `values` end with those of the frame. If it slides it will be read again, and else its sum stays. */
static bool go_on_after(FrameTotal *total, RowRange frame, Trail end, const Cell *values_end, Cell sum) {
    if (total->sliding.slides) {
        for (const Cell *value = values_end - (frame.end - frame.begin); value < values_end; value++)
            end.at -= cell_size(*value) + (cell_is_long(*value) ? LONG_FIELD_HEADER : 1);
        end.position = frame.begin;
    }
    sliding_clear(&total->sliding);
    total->trail = end;
    total->own.at = end.at;
    total->position = end.position;
    total->frame = (RowRange){frame.begin, end.position};
    if (frame.begin < end.position) TRY(sliding_add(&total->sliding, frame.begin, sum));
    return true;
}

static bool sum_frames(FrameTotal *total, Arena *arena, const RowRange *frames, size_t count, Cell *sums,
                       bool *is_done) {
    const Sliding *sliding = &total->sliding;
    bool carries = !sliding->slides && sliding->has_back && frames->begin == total->frame.begin;
    RowRange span = {carries ? total->position : frames->begin, frames[count - 1].end};
    if (span.end - span.begin > MOST_PREFIXES ||
        !follow_trail(&total->trail, total->own.end, span.begin, nullptr))
        return true;
    Cell values[MOST_PREFIXES];
    PrefixSums prefixes;
    Trail end = total->trail;
    *is_done = follow_trail(&end, total->own.end, span.end, values) &&
               prefix_sums_take(&prefixes, total->call, values, span);
    if (!*is_done) return true;
    TRY(prefix_sums_get(&prefixes, sliding->env, arena, frames, count, sums));
    Cell carried = sliding->back_total.cell;
    if (carries) TRY(cell_keep(sliding->env, arena, &carried));
    for (size_t i = 0; carries && i < count && frames[i].begin == frames->begin; i++)
        TRY(sliding->merge(sliding->env, arena, &sums[i], carried));
    return go_on_after(total, frames[count - 1], end, values + (span.end - span.begin), sums[count - 1]);
}

/* ---- Any call ---- */

bool frame_total_fill(FrameTotal *total, Arena *arena, const RowPlaces *places, const Cell *fallbacks,
                      Cell *values) {
    assert(places->count);
    Cell nothing = total->call->function == WINDOW_COUNT ? decimal_small(0, 0) : (Cell){};
    RowRange frames[BATCH_ROWS];
    find_frames(total->call, places, frames);
    bool is_done = false;
    if (total->call->function == WINDOW_SUM || total->call->function == WINDOW_COUNT)
        TRY(sum_frames(total, arena, frames, places->count, values, &is_done));
    for (size_t i = 0; !is_done && i < places->count; i++) {
        RowRange rows = frames[i];
        if (rows.begin == rows.end)
            values[i] = fallbacks ? fallbacks[i] : nothing;
        else if (i && rows.end == frames[i - 1].end && rows.begin == frames[i - 1].begin)
            values[i] = values[i - 1];
        else
            TRY(move_frame(total, rows) && sliding_total(&total->sliding, arena, &values[i]));
    }
    return true;
}
