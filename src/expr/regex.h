/* Regular expressions, through PCRE2 and its JIT compiler. A run keeps those that it compiled last. */
#pragma once

#include "base/utf8.h"

enum {
    REGEX_ANY_CASE = 1,
    REGEX_DOT_TAKES_NEWLINE = 2,
    REGEX_LITERAL = 4,
    REGEX_WHOLE_TEXT = 8,
};

typedef struct Regex Regex;

/* Valid until the next call. NULL only if the Env has failed: see regex_complaint() for a bad pattern. */
Regex *regex_get(Env *env, Utf8 pattern, unsigned flags);
/* Why the pattern is not valid, or NULL. */
const char *regex_complaint(const Regex *regex);
size_t regex_group_count(const Regex *regex);

typedef enum { REGEX_NO_MATCH, REGEX_MATCH, REGEX_GAVE_UP } RegexOutcome;

/* Finds the first match from `offset` on, which is 0 for a new text. It gives up after a fixed number of
 * steps, since some patterns take exponential time. Bytes that are not UTF-8 match nothing. */
RegexOutcome regex_match(Regex *regex, Utf8 text, size_t offset);
/* Of the last match, in that text. Group 0 is all of it, and a group that took no part is empty. */
Utf8 regex_group(const Regex *regex, Utf8 text, size_t group);
