/* Whether a row reads as a header, and how it stands over the rows below it. */
#pragma once

#include "io/text/sample.h"
#include "io/text/signs.h"

/* A row that is or may be a header. */
typedef struct {
    SampleRow row;
    size_t below; /* the sample's first row under it */
    size_t width; /* of the table that it would head */
    size_t shift; /* 1 if the first column has no name, as R writes it */
    bool fits;    /* false if the rows are wider, and nothing shows which columns it names */
} Heading;

Heading heading_at(const Sample *sample, SampleRow row, size_t below, const mpjoin_dialect *dialect);

/* The name above a column, which is empty if there is none; NULL on failure. */
char *heading_name(Env *env, const Sample *sample, const Heading *heading, size_t column);

enum { IS_DATA, IS_HEADER };

/* Signs of three strengths. Those of the greatest strength that has any decide. */
typedef struct {
    Signs strong, weak, faint;
    size_t names;  /* above numbers or dates; the first column counts twice, as a header often begins so */
    size_t labels; /* above numbers or dates, that only begin as numbers */
    bool recurs;   /* one of its values stands again below it */
} Evidence;

Evidence heading_weigh(const Sample *sample, const Heading *heading);

static inline Sign header_sign(const char *reason, Cell value) {
    return (Sign){IS_HEADER, reason, value, "header", "yes"};
}

static inline Sign data_sign(const char *reason, Cell value) {
    return (Sign){IS_DATA, reason, value, "header", "no"};
}
