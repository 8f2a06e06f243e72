/* How a column's values are stored in Parquet or Arrow, and the type that they get. Parquet's terms serve for
 * both, and the enumerations have the numbers of its specification, parquet.thrift. */
#pragma once

#include "base/declared.h"
#include "base/type.h"

typedef enum {
    PHYSICAL_BOOLEAN,
    PHYSICAL_INT32,
    PHYSICAL_INT64,
    PHYSICAL_INT96,
    PHYSICAL_FLOAT,
    PHYSICAL_DOUBLE,
    PHYSICAL_BYTE_ARRAY,
    PHYSICAL_FIXED_BYTE_ARRAY,
} PhysicalType;

/* The members of the union LogicalType. */
typedef enum {
    LOGICAL_NONE,
    LOGICAL_STRING,
    LOGICAL_DECIMAL = 5,
    LOGICAL_DATE,
    LOGICAL_TIME,
    LOGICAL_TIMESTAMP,
    LOGICAL_INTERVAL, /* reserved; it stands for the converted type here */
    LOGICAL_INTEGER,
    LOGICAL_NULL,
    LOGICAL_UUID = 14,
    LOGICAL_FLOAT16,
} LogicalType;

/* The members of the union TimeUnit are milliseconds, microseconds and nanoseconds, from 1. */
enum { PLACES_PER_TIME_UNIT = 3 };

typedef struct {
    const char *name;
    const char *refusal; /* why it cannot be read, as in "is nested"; or NULL */
    size_t leaf;         /* its place among a row group's column chunks */
    PhysicalType physical;
    LogicalType logical;
    Type type;      /* TYPE_NULL if it can hold nothing else */
    size_t size;    /* of a value in the plain encoding; 0 for booleans and byte arrays */
    unsigned scale; /* the decimal places of a number, or of a time in seconds */
    Declared declared;
    bool is_optional, is_unsigned;
    bool has_known_order; /* the footer says that its statistics follow its type's order */
} ColumnarField;
