/* Converting text to UTF-8, by iconv. */
#pragma once

#include "io/stream/stream.h"

/* Converts from the encoding that is the stream's `format`. */
extern const Decoder encoding_decoder;

/* Refuses a name that iconv does not know. */
bool encoding_check(Env *env, const char *name);
