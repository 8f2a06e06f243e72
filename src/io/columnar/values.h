/* Values in Parquet's plain encoding as a column of their field's type. */
#pragma once

#include "base/column.h"
#include "io/columnar/bytes.h"
#include "io/columnar/field.h"

typedef struct {
    Env *env;
    Arena *arena;
    const ColumnarField *field; /* not of booleans, whose plain values are bits */
    const char *complaint;      /* set for a value that is stored rightly, but is beyond mpjoin's limits */
} ValueDecoder;

/* Long texts borrow from the bytes, which lie in an Env's memory. A failure leaves a complaint, or a failed
 * Env, or else means damage. */
bool values_decode(ValueDecoder *decoder, ByteReader *in, size_t count, Column *out);
/* The same for some of the values at `bytes`, which have one size. */
bool values_decode_picked(ValueDecoder *decoder, const uint8_t *bytes, const uint32_t *picks, size_t count,
                          Column *out);
bool values_skip(const ColumnarField *field, ByteReader *in, size_t count);
