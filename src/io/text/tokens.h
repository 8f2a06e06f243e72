/* The words of a text of any length, one piece at a time.
 *
 * A round is tokens_restart(), any number of tokens_add() with at most PIECE_BYTES in all, and
 * tokens_split(). A word that a round leaves unfinished is carried to the next.
 */
#pragma once

#include "io/table.h"
#include "io/text/letters.h"

enum { PIECE_BYTES = 32 * 1024, PIECE_LOOKAHEAD = 16 };

#define NOT_UTF8 "the text is not valid UTF-8, which --split letters and --lowercase need"
#define WORD_TOO_LONG "a word is longer than the limit of 1 MiB"

typedef struct {
    Env *env;
    Folding folding;
    Buffer staged;
    size_t carried; /* bytes at the front of `staged` that earlier rounds left */
    size_t settled; /* and those that this round has split */

    const char *text; /* that the bounds refer to */
    size_t size;
    uint32_t *bounds; /* the start and the end of each word */
    size_t count, taken;
} Tokens;

bool tokens_init(Tokens *tokens, Env *env, const mpjoin_words *rules);
void tokens_free(Tokens *tokens);

/* Forgets an unfinished word too. */
void tokens_clear(Tokens *tokens);
void tokens_restart(Tokens *tokens);

/* As fold_text(). Unless the text ends there, PIECE_LOOKAHEAD bytes must be available beyond `size`. */
bool tokens_add(Tokens *tokens, const char *text, size_t size, size_t available, Folded *result);
void tokens_split(Tokens *tokens);

/* A whole round without a copy: for text that needs no folding and ends in white space, with nothing carried.
 */
void tokens_split_in_place(Tokens *tokens, const char *text, size_t size);

/* After a split. A piece is far shorter than the limit, so only a carried word can exceed it. */
bool tokens_exceed_limit(const Tokens *tokens);
