/* Remembers the ids that a table has given to keys in the dictionary form, by their codes. So each entry, or
 * each combination of entries, is hashed and looked up once. */
#pragma once

#include "expr/frame.h"

typedef struct KeyCache KeyCache;

/* Sets an id, which may be NO_ROW, for the keys of each row. */
typedef bool KeyFinder(void *context, Frame *frame, uint32_t *ids);

/* `peek` may get keys that no row has. If `find` adds new keys to the table, it gives NO_ROW
 * for those instead; otherwise the two are one. NULL on failure. */
KeyCache *key_cache_new(Env *env, const Exprs *keys, KeyFinder *find, KeyFinder *peek, void *context);
/* As the finder, which gets the rows whose keys are not known, in their order. `ids` has room for a batch. */
bool key_cache_find(KeyCache *cache, Frame *frame, uint32_t *ids);
/* For when the table's ids change. */
void key_cache_forget(KeyCache *cache);
