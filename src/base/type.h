/* The types of values, and how a column holds each (see column.h). For every type, NULL is the empty cell. */
#pragma once

#include "base/env.h"

/* Checkpoints store hashes of these, so new ones go to the end. */
typedef enum {
    TYPE_FIELD,     /* bytes of a text file, which have no type until they are used; never NULL */
    TYPE_TEXT,      /* bytes, held as text.h says */
    TYPE_BOOLEAN,   /* the number 0 or 1; always narrow */
    TYPE_NUMBER,    /* exact: see decimal.h */
    TYPE_FLOAT,     /* a double: see real.h */
    TYPE_SINGLE,    /* a float of 32 bits, held as a double */
    TYPE_HALF,      /* a float of 16 bits, held as a double */
    TYPE_DATE,      /* the number yyyymmdd; always narrow */
    TYPE_MONTH,     /* a month of a year, as the number yyyymm; always narrow */
    TYPE_TIMESTAMP, /* an exact number of seconds since 1970 in UTC, with up to 9 places */
    TYPE_INTERVAL,  /* an exact number of seconds */
    TYPE_NULL,      /* the constant null, until its place gives it a type */
    TYPE_ANY,       /* in a function's signature only */
} Type;

static inline bool type_is_text(Type type) {
    return type == TYPE_FIELD || type == TYPE_TEXT;
}

static inline bool type_is_float(Type type) {
    return type == TYPE_FLOAT || type == TYPE_SINGLE || type == TYPE_HALF;
}

static inline bool type_is_numeric(Type type) {
    return type == TYPE_NUMBER || type_is_float(type);
}

static inline bool type_is_time(Type type) {
    return type == TYPE_DATE || type == TYPE_TIMESTAMP;
}

/* For messages, with its article: "a date". */
const char *type_name(Type type);
