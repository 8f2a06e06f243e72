#include "base/emitter.h"

#include <stdarg.h>
#include <stdio.h>

#define LARGEST_FIELD (256 * MIB)

void emitter_clear(mpjoin_emitter *emitter) {
    emitter->count = 0;
    arena_reset(emitter->env, &emitter->arena);
}

bool emitter_flush(mpjoin_emitter *emitter) {
    emitter->broken |= env_failed(emitter->env);
    emitter->broken = emitter->broken || (emitter->count && !emitter->flush(emitter->context));
    emitter_clear(emitter);
    return !emitter->broken;
}

bool callback_failed(Env *env, const char *function, int returned) {
    return env_fail(env, "the %s function failed, returning %d", function, returned);
}

/* Takes 1 to 15 bytes, and reads nothing beyond them. Overlapping moves need no branch on the size, which is
 * hard to predict. */
static inline void copy_short(Cell *cell, const char *from, size_t size) {
    static const char zeros[4];
    char *to = (char *)cell;
    *cell = (Cell){0, (uint64_t)size << CELL_TAG_SHIFT};
    uintptr_t has_four = -(uintptr_t)(size >= sizeof zeros);
    const char *fours = (const char *)(((uintptr_t)from & has_four) | ((uintptr_t)zeros & ~has_four));
    size_t last = (size - sizeof zeros) & has_four;
    for (size_t at = 0; at < sizeof(Cell); at += sizeof zeros)
        memcpy(to + min_size(at, last), fours + min_size(at, last), sizeof zeros);
    to[0] = from[0];
    to[size / 2] = from[size / 2];
    to[size - 1] = from[size - 1];
}

static inline bool copy_field(mpjoin_emitter *out, size_t field, const void *bytes, size_t size) {
    Cell *cell = &out->columns[field].cells[out->count];
    if (LIKELY(size <= CELL_INLINE)) {
        *cell = (Cell){};
        if (size) copy_short(cell, bytes, size);
        return true;
    }
    if (size > LARGEST_FIELD) return env_fail(out->env, "an emitted field may have 256 MiB at most");
    *cell = cell_long(bytes, size);
    return cell_keep(out->env, &out->arena, cell);
}

static inline bool end_row(mpjoin_emitter *out) {
    out->sources[out->count++] = out->source;
    bool full = out->count == BATCH_ROWS || out->arena.size > 2 * MIB;
    if (UNLIKELY(full) && out->flush) return emitter_flush(out);
    return true;
}

static bool accepts(mpjoin_emitter *out, size_t count) {
    if (count != out->width)
        return env_refuse(out->env, "a row of %zu fields was emitted, not %zu", count, out->width);
    if (out->flush || (out->count == out->source && out->count < BATCH_ROWS)) return true;
    return env_refuse(out->env, "a generate function emitted more than one row");
}

int mpjoin_emit_row(mpjoin_emitter *out, const mpjoin_bytes *fields, size_t count) {
    bool done = accepts(out, count);
    for (size_t i = 0; done && i < count; i++)
        done = copy_field(out, i, fields[i].data, fields[i].size);
    return done && end_row(out) ? MPJOIN_OK : MPJOIN_FAILED;
}

/* Not inlined, so that the usual pair needs no stack frame. */
static __attribute__((noinline)) int emit_any_pair(mpjoin_emitter *out, const void *key, size_t key_size,
                                                   const void *value, size_t value_size) {
    return mpjoin_emit_row(out, (mpjoin_bytes[]){{key, key_size}, {value, value_size}}, 2);
}

/* A map's usual pair is a short key, often a part of its row, and one number. */
int mpjoin_emit(mpjoin_emitter *out, const void *key, size_t key_size, const void *value, size_t value_size) {
    size_t row = out->count;
    Column *columns = out->columns;
    bool is_usual = key_size && key_size <= CELL_INLINE && value_size == sizeof(uint64_t);
    bool has_room = out->field && row + 1 < BATCH_ROWS;
    if (UNLIKELY(!is_usual || !has_room)) return emit_any_pair(out, key, key_size, value, value_size);
    out->sources[out->count++] = out->source;
    columns[1].cells[row] = cell_of(value, sizeof(uint64_t));
    if ((uintptr_t)key - (uintptr_t)out->field->data < out->field->size)
        cell_store_short(&columns[0].cells[row], key, key_size);
    else
        copy_short(&columns[0].cells[row], key, key_size);
    return MPJOIN_OK;
}

int mpjoin_fail(mpjoin_emitter *out, const char *format, ...) {
    char message[sizeof out->env->error.message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    if (!env_failed(out->env)) out->env->error.is_callers = true;
    env_record(out->env, MPJOIN_FAILED, "%s", message);
    return MPJOIN_FAILED;
}
