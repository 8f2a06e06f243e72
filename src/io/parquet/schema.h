/* An element of a file's schema, and the type that its values get. */
#pragma once

#include "io/columnar/bytes.h"
#include "io/columnar/field.h"

typedef struct {
    ColumnarField field; /* without `name` and `leaf` */
    ByteReader name;
    uint64_t children;
    bool is_leaf;
} SchemaElement;

SchemaElement schema_element_read(ByteReader *in);
