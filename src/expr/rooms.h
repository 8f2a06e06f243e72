/* Room for the values of many columns.
 *
 * Even a few rows touch two pages of a full ColumnRoom, which for thousands of columns is more than a small
 * budget. Wide frames have few rows, so each column also has a small room, and those lie close together.
 */
#pragma once

#include "base/column.h"

enum { SMALL_ROOM_ROWS = 32 };

typedef struct {
    alignas(SLACK) Cell cells[SMALL_ROOM_ROWS + BATCH_PADDING];
    int64_t ints[SMALL_ROOM_ROWS + BATCH_PADDING];
} SmallRoom;

typedef struct {
    SmallRoom *small;
    ColumnRoom *full;
} Rooms;

static inline bool rooms_open(Rooms *rooms, Env *env, size_t count) {
    rooms->small = env_alloc_sparse(env, count * sizeof *rooms->small);
    rooms->full = env_alloc_sparse(env, count * sizeof *rooms->full);
    return rooms->small && rooms->full;
}

static inline void rooms_free(Rooms *rooms, Env *env) {
    env_free(env, rooms->small);
    env_free(env, rooms->full);
}

/* An empty column of text, in the room with this index that holds so many rows. */
static inline Column rooms_column(const Rooms *rooms, size_t index, size_t rows) {
    if (rows <= SMALL_ROOM_ROWS) return (Column)COLUMN_IN(rooms->small[index]);
    return (Column)COLUMN_IN(rooms->full[index]);
}
