/* Reading a short text from left to right, for the parsers of dates and times. */
#pragma once

#include <strings.h>

#include "base/digits.h"

typedef struct {
    const char *at, *end;
} Scanner;

static inline bool take_byte(Scanner *input, char byte) {
    if (input->at == input->end || *input->at != byte) return false;
    input->at++;
    return true;
}

/* In any letter case. */
static inline bool take_word(Scanner *input, const char *word) {
    size_t size = strlen(word);
    if ((size_t)(input->end - input->at) < size || strncasecmp(input->at, word, size) != 0) return false;
    input->at += size;
    return true;
}

static inline void skip_blanks(Scanner *input) {
    while (take_byte(input, ' ')) {
    }
}

static inline bool at_digit(const Scanner *input) {
    return input->at < input->end && is_digit(*input->at);
}
