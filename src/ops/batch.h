/* Where frames begin and end: columns that a source fills, and rows to and from records. */
#pragma once

#include "ops/frame.h"
#include "spill/record.h"

typedef struct Batch {
    Origin origin;
    Values values;
    Column *columns; /* one for each value */
    Rooms rooms;
    size_t most_rows; /* that the columns have room for */
    Frame frame;
    Arena arena;
    Operator *next;
    /* Optional: fills a column when it is first asked for. */
    bool (*fill)(void *context, size_t slot, Column *column);
    void *context;
    uint64_t *filled; /* the frame's stamp when it did */
} Batch;

Batch *batch_new(Evaluator *evaluator, const Values *values, Operator *next);
void batch_free(Batch *batch);

/* The most rows that a frame should have: a full one of thousands of columns exceeds a small budget. */
size_t batch_capacity(const Batch *batch);
/* Starts a frame of `count` rows, and forgets the last one's arena. The columns have room for as many rows as
 * the largest frame so far, and lose their values when that grows. */
Frame *batch_begin(Batch *batch, size_t count);
/* The whole column, filled if need be; NULL on failure. */
Column *batch_column(Batch *batch, size_t slot);

/* Sets the form of the columns from their values' types, after their cells were written. */
void batch_adopt_cells(Batch *batch);

/* Returns the end of the record. */
static inline const char *batch_read_row(Column *columns, size_t width, size_t row, const char *record) {
    for (size_t i = 0; i < width; i++)
        record = field_read(record, &columns[i].cells[row]);
    return record;
}

/* Pushes records that have a field for each value, after `skipped` others. */
bool batch_push_records(Batch *batch, const Records *records, size_t skipped);
/* A PageFn that pushes a page's records to the batch's next operator. */
bool batch_push_page(void *context, Page page);

/* An operator that appends its values to a spool, as records. */
typedef struct {
    Operator base;
    Values values;
    Spool rows;
    const Cell *columns[];
} Spooler;

Spooler *spooler_new(Store *store, const Values *values);

/* Text that sorts as the number does. */
static inline Cell ordinal_cell(uint64_t number) {
    return (Cell){__builtin_bswap64(number), (uint64_t)sizeof number << CELL_TAG_SHIFT};
}

static inline uint64_t ordinal_of(Cell cell) {
    return __builtin_bswap64(cell.low);
}
