/* Rewriting UTF-8 so that splitting it at white space gives the words of --split letters and --lowercase. */
#pragma once

#include "base/env.h"

typedef struct {
    bool letters_only, lowercase;
    uint32_t *table; /* what each character of the basic plane becomes; 0 until it is first met */
} Folding;

bool folding_init(Folding *folding, Env *env, const mpjoin_words *rules);

static inline bool folding_is_needed(const Folding *folding) {
    return folding->letters_only || folding->lowercase;
}

/* Lowering makes a few characters longer, and whole vectors are written. */
#define FOLDED_ROOM(size) ((size) / 2 * 3 + 64)

typedef struct {
    size_t read, written;
    bool invalid; /* the bytes at `read` are not UTF-8 */
} Folded;

/* Rewrites the characters that begin in the first `size` of `available` bytes. Line ends stay. `in_word` says
 * whether the last byte that was written before is part of a word. */
Folded fold_text(const Folding *folding, const char *text, size_t size, size_t available, bool in_word,
                 char *out);
