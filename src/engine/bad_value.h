/* Saying why a field is no value of some type, and which option would make it one. */
#pragma once

#include "base/notation.h"
#include "base/type.h"

typedef struct {
    const char *table; /* if options must name it, since the job has several */
    const char *column;
    Notation notation;
    Cell text;
    bool is_guessed; /* the first rows gave the column its type, and not its use */
} BadField;

typedef struct {
    char reason[1024];
    bool is_question; /* the field can be read in two ways, so its row must not be left out as a bad one */
} BadValue;

/* `type` is one that parse_column() reads. */
bool explain_bad_value(Env *env, const BadField *field, Type type, BadValue *bad);
