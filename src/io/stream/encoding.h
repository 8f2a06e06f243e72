/* Telling which encoding some text has. */
#pragma once

#include "base/env.h"
#include "io/stream/head.h"

/* The encoding that a byte order mark names, or that the zeros of UTF-16 or UTF-32 suggest; otherwise NULL.
 */
const char *encoding_shown(Head head);

/* Sets the encoding to convert from, or NULL to take the bytes as they are. A byte order mark counts for more
 * than `given`, which may be NULL. Fails if the text is plainly not what it would be read as. */
bool encoding_choose(Env *env, const char *path, Head head, const char *given, const char **chosen);
