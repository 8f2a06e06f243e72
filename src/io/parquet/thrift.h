/* Reading Thrift's compact protocol, in which Parquet stores its footer and page headers.
 *
 *     FOR_FIELDS (field, in)
 *         if (field.id == 3) rows = thrift_count(&field);
 *
 * A field that is not read is skipped. One of another type than is asked for fails the ByteReader.
 */
#pragma once

#include "io/columnar/bytes.h"

typedef enum {
    THRIFT_STOP,
    THRIFT_TRUE,
    THRIFT_FALSE,
    THRIFT_I8,
    THRIFT_I16,
    THRIFT_I32,
    THRIFT_I64,
    THRIFT_DOUBLE,
    THRIFT_BINARY,
    THRIFT_LIST,
    THRIFT_SET,
    THRIFT_MAP,
    THRIFT_STRUCT,
    THRIFT_UUID,
} ThriftType;

enum { THRIFT_LONG_LIST = 15 }; /* in place of a size that follows as a varint */

typedef struct {
    ByteReader *in;
    int id;
    unsigned type; /* a ThriftType; THRIFT_STOP once the value has been read */
} ThriftField;

bool thrift_next(ThriftField *field);

/* NOLINTNEXTLINE(bugprone-macro-parentheses): `field` is declared here */
#define FOR_FIELDS(field, reader) for (ThriftField field = {.in = (reader)}; thrift_next(&field);)

bool thrift_bool(ThriftField *field);
int64_t thrift_integer(ThriftField *field);
/* An integer that may not be negative. */
uint64_t thrift_count(ThriftField *field);
ByteReader thrift_binary(ThriftField *field);
/* The caller must go on to read the struct from the result. */
ByteReader *thrift_struct(ThriftField *field);
/* The number of structs in a list, which the caller must go on to read. */
size_t thrift_structs(ThriftField *field);
