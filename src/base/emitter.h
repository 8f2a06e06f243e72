/* Collects the rows that the caller's functions emit, a batch at a time. */
#pragma once

#include "base/column.h"

struct mpjoin_emitter {
    Env *env;
    Column *columns;
    size_t width, count;
    Arena arena;
    uint32_t source;              /* the caller's mark for the rows that are emitted now */
    uint32_t sources[BATCH_ROWS]; /* that mark, by row */
    bool (*flush)(
        void *context); /* takes a full batch; if NULL, only the row number `source` may be emitted */
    void *context;
    const mpjoin_bytes *field; /* of a map: the last field of the row at hand, which has slack behind it */
    bool broken;               /* a flush has failed, whatever the caller then returns */
};

/* Calls `flush` if there are rows, and forgets them. */
bool emitter_flush(mpjoin_emitter *emitter);
void emitter_clear(mpjoin_emitter *emitter);

/* Turns what one of the caller's functions returned into the Env's error, unless it has one. */
bool callback_failed(Env *env, const char *function, int returned);

static inline bool callback_succeeded(Env *env, const char *function, int returned) {
    if (LIKELY(!returned && !env_failed(env))) return true;
    return callback_failed(env, function, returned);
}
