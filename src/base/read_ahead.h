/* Overlaps reading a table in memory with computing on it.
 *
 * A processor keeps only a few cache lines in flight, so a burst of prefetches waits as a copy would. Instead
 * the reader notes where its columns go on, and each loop that computes at length takes one such place and
 * asks for a line of it every few rows. That saves a quarter of the time of a total.
 */
#pragma once

#include "base/column.h"

enum { CACHE_LINE = 64, WORDS_PER_LINE = CACHE_LINE / sizeof(int64_t) };

/* The address need not be valid. */
ALWAYS_INLINE void prefetch_at(const void *base, size_t offset) {
    __builtin_prefetch((const void *)((uintptr_t)base + offset), 0, 2);
}

/* For the reader, with a batch's values of 8 bytes each. False if there are too many. */
static inline bool read_ahead_note(Env *env, const void *values) {
    TRY(env->ahead_count < COUNT_OF(env->ahead));
    env->ahead[env->ahead_count++] = values;
    return true;
}

/* For a reader of text, whose own loop fetches what the others leave: the next batch begins at `text`. */
static inline void read_ahead_stretch(Env *env, const char *text, size_t size) {
    const size_t piece = BATCH_ROWS * sizeof(int64_t);
    env->ahead_count = min_size(size / piece, COUNT_OF(env->ahead));
    for (size_t i = 0; i < env->ahead_count; i++)
        env->ahead[env->ahead_count - 1 - i] = text + i * piece;
}

/* A place for read_ahead(), or NULL. */
static inline const void *read_ahead_take(Env *env) {
    return env->ahead_count ? env->ahead[--env->ahead_count] : nullptr;
}

/* To be called at least once for every WORDS_PER_LINE rows. It fetches that row of the batch after next. */
ALWAYS_INLINE void read_ahead(const void *place, size_t row) {
    if (place) prefetch_at(place, (2 * BATCH_ROWS + row) * sizeof(int64_t));
}

/* For values that no loop has taken: asks for an eighth of each of the next eight batches of `size` bytes.
 * The processor fetches ahead only within a page, and keeps several pages going at once. */
static inline void read_ahead_at_once(const void *values, size_t size) {
    enum { BATCHES = 8 };
    size_t part = size / BATCHES;
    for (size_t batch = 1; batch <= BATCHES; batch++)
        for (size_t at = (BATCHES - batch) * part, end = at + part; at < end; at += CACHE_LINE)
            prefetch_at(values, batch * size + at);
}

/* For the reader, with a batch's values of any width. */
static inline void read_ahead_column(Env *env, const void *values, size_t count, size_t width) {
    if (width == sizeof(int64_t) && read_ahead_note(env, values)) return;
    if (width <= sizeof(Cell)) read_ahead_at_once(values, count * width);
}

/* For the reader, between batches. */
static inline void read_ahead_finish(Env *env) {
    while (env->ahead_count)
        read_ahead_at_once(read_ahead_take(env), BATCH_ROWS * sizeof(int64_t));
}
