/* Rows of an Arrow batch as a column of their field's type. */
#pragma once

#include "io/arrow/field.h"
#include "io/columnar/values.h"

typedef struct {
    const struct ArrowArray *batch;
    size_t first, count;   /* at most BATCH_ROWS */
    const uint32_t *picks; /* optional: the rows, counted from `first`, which otherwise follow one another */
} ArrowRows;

/* Sets the decoder's field. Long texts borrow from the batch or from the decoder's arena. A failure leaves a
 * complaint or a failed Env. */
bool arrow_decode(ValueDecoder *decoder, const ArrowField *field, const ArrowRows *rows, size_t column,
                  Column *out);

/* Of a column with a dictionary: each row's index, and for NULL the dictionary's length. Fails likewise. */
bool arrow_decode_indices(ValueDecoder *decoder, const ArrowField *field, ArrowRows rows, size_t column,
                          uint32_t *indices);

/* Whether the batch says that the column has no NULL. */
bool arrow_lacks_nulls(const ArrowField *field, const struct ArrowArray *batch, size_t column);
