/* The first rows of a file, split by one syntax. All that is detected is detected from these. */
#pragma once

#include "io/text/cursor.h"

enum { SAMPLE_ROWS = 100 };

typedef struct {
    size_t start;
    Row row;
    size_t first_field; /* in the sample's starts */
    bool after_gap;     /* a blank line stands between it and the row above */
} SampleRow;

/* Valid when zeroed. It borrows from a window, which must not move. */
typedef struct {
    RowText text;
    size_t comments_end, last_comment; /* of the comment lines at the top, if the first is not 0 */
    size_t count, end;
    SampleRow rows[SAMPLE_ROWS]; /* those with content */
    size_t width;                /* the usual number of fields */
    bool complete;               /* more text would not change it */
    Buffer starts;
} Sample;

/* From what the window holds. */
bool sample_take(Sample *sample, const Cursor *cursor, RowSyntax syntax);
/* Reads on for a sample that is not complete. The window moves only past blank lines. */
bool sample_read_more(const Sample *sample, Cursor *cursor);
/* Both, until it is complete. */
bool sample_file(Sample *sample, Cursor *cursor, RowSyntax syntax);

/* Parses the line at `start` among the comments as if it were a row. */
bool sample_parse_comment(Sample *sample, Env *env, size_t start, SampleRow *row);

/* Empty past the row's last field. */
Field sample_field(const Sample *sample, const SampleRow *row, size_t column);

static inline bool sample_row_fits(const Sample *sample, size_t index) {
    return sample->rows[index].row.kind == ROW_FINE && sample->rows[index].row.fields == sample->width;
}

size_t sample_count_fitting(const Sample *sample);
/* How many rows at the top are too narrow for the table: those above a blank line and a wider row, or else
 * those with a single field, unless all have one. */
size_t sample_count_narrow(const Sample *sample);
/* The most common number of fields from that row on; 0 if there is no row. */
size_t sample_usual_width(const Sample *sample, size_t from);

/* What a column holds in the rows that fit, from one row on. Missing values are not counted. */
typedef struct {
    size_t values, numbers, dates, quoted;
    size_t codes;                      /* other values that are mostly digits, such as P001, $5 and 10:30 */
    size_t wholes, four_digits, years; /* among the numbers */
} Profile;

Profile sample_profile(const Sample *sample, size_t from, size_t column);

/* A column of numbers may have a bad value here and there. */
static inline bool nearly_all(size_t count, size_t values) {
    return count > 8 * (values - count);
}

bool is_whole(Cell text);
bool is_year(Cell text);
bool is_code(Cell text);
