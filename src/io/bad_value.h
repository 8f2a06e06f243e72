/* Saying why a field is no number or no date, and which option would make it one. */
#pragma once

#include "base/notation.h"

typedef struct {
    const char *table; /* if options must name it, since the job has several */
    const char *column;
    Notation notation;
    Cell text;
} BadField;

typedef struct {
    char reason[1024];
    bool is_question; /* the field can be read in two ways, so its row must not be left out as a bad one */
} BadValue;

bool explain_bad_number(Env *env, const BadField *field, BadValue *bad);
void explain_bad_date(const BadField *field, BadValue *bad);
