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

static inline bool copy_field(mpjoin_emitter *out, size_t field, const void *bytes, size_t size) {
    Cell *cell = &out->columns[field].cells[out->count];
    if (LIKELY(size <= CELL_INLINE)) {
        *cell = (Cell){0, (uint64_t)size << CELL_TAG_SHIFT};
        if (size == sizeof cell->low)
            memcpy(cell, bytes, sizeof cell->low);
        else if (size)
            memcpy(cell, bytes, size);
        return true;
    }
    if (size > LARGEST_FIELD) return env_fail(out->env, "an emitted field may have 256 MiB at most");
    *cell = cell_long(bytes, size);
    return cell_keep(out->env, &out->arena, cell);
}

static inline bool end_row(mpjoin_emitter *out) {
    out->sources[out->count++] = out->source;
    bool full = out->count == BATCH_ROWS || out->arena.size > 2 * MIB;
    return LIKELY(!full) || !out->flush || emitter_flush(out);
}

static bool accepts(mpjoin_emitter *out, size_t count) {
    if (count != out->width)
        return env_refuse(out->env, "a row of %zu fields was emitted, not %zu", count, out->width);
    return out->flush || (out->count == out->source && out->count < BATCH_ROWS) ||
           env_refuse(out->env, "a generate function emitted more than one row");
}

int mpjoin_emit(mpjoin_emitter *out, const void *key, size_t key_size, const void *value, size_t value_size) {
    bool done = accepts(out, 2) && copy_field(out, 0, key, key_size) &&
                copy_field(out, 1, value, value_size) && end_row(out);
    return done ? MPJOIN_OK : MPJOIN_FAILED;
}

int mpjoin_emit_row(mpjoin_emitter *out, const mpjoin_bytes *fields, size_t count) {
    bool done = accepts(out, count);
    for (size_t i = 0; done && i < count; i++)
        done = copy_field(out, i, fields[i].data, fields[i].size);
    return done && end_row(out) ? MPJOIN_OK : MPJOIN_FAILED;
}

int mpjoin_fail(mpjoin_emitter *out, const char *format, ...) {
    char message[sizeof out->env->error.message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    env_record(out->env, MPJOIN_FAILED, "%s", message);
    return MPJOIN_FAILED;
}
