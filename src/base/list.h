/* Lists that are only a pointer and a count. The capacity follows from the count: see env_grow_list(). */
#pragma once

#include <string.h>

#include "base/env.h"

/* On failure the list stays as it was. */
#define LIST_APPEND(env, items, count, item)                                                                 \
    list_append(env, &(items), &(count), (typeof (*(items))[]){item}, sizeof *(items))

/* `pointer` is the address of the list's pointer, of whatever type. */
static inline bool list_append(Env *env, void *pointer, size_t *count, const void *item, size_t item_size) {
    char *items;
    memcpy(&items, pointer, sizeof items);
    TRY(items = env_grow_list(env, items, *count, item_size));
    memcpy(pointer, &items, sizeof items);
    memcpy(items + (*count)++ * item_size, item, item_size);
    return true;
}
