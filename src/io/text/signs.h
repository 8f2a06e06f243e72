/* How every part of a table's form is detected: the first rows give signs, each for one answer. If they
 * agree, that is the answer. If there are none, the convention is. If they conflict, the user is asked. */
#pragma once

#include "io/text/cursor.h"

typedef struct {
    int answer;
    const char *reason; /* what was seen; %s in it stands for `value` */
    Cell value;
    const char *option, *setting; /* that give this answer */
} Sign;

/* The first sign, and the first that contradicts it. Valid when zeroed. */
typedef struct {
    size_t count;
    Sign items[2];
} Signs;

static inline bool signs_conflict(const Signs *signs) {
    return signs->count == 2;
}

void signs_add(Signs *signs, Sign sign);

/* The answer of signs that do not conflict. */
static inline int signs_answer(const Signs *signs, int convention) {
    return signs->count ? signs->items[0].answer : convention;
}

/* Fails if the signs conflict, with both and their options. `question` completes "cannot tell". `at` is the
 * place in the cursor's window that it is about. */
bool signs_check(const Signs *signs, const Cursor *cursor, size_t at, const char *question);
