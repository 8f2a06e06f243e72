/* A column of an Arrow table: how its values are laid out, and the type that they get.
 *
 * Values of a fixed width are laid out as in Parquet's plain encoding, so one decoder serves both formats. */
#pragma once

#include "io/columnar/field.h"
#include "mpjoin/arrow.h"

typedef enum {
    LAYOUT_NULLS,    /* no buffers */
    LAYOUT_BITS,     /* booleans */
    LAYOUT_PLAIN,    /* just as `plain` says */
    LAYOUT_SHORT,    /* integers of one or two bytes */
    LAYOUT_MILLIS,   /* dates, in milliseconds */
    LAYOUT_DECIMAL,  /* of 16 or 32 bytes, with the least significant first */
    LAYOUT_OFFSETS,  /* text: an offset for each row, and the bytes */
    LAYOUT_VIEWS,    /* text: 16 bytes for each row, which hold a short one or locate a long one */
    LAYOUT_POINTERS, /* not Arrow's: the C strings of an mpjoin_array */
} ArrowLayout;

/* Where a row finds its value. */
typedef enum { STORED_IN_PLACE, STORED_IN_DICTIONARY, STORED_IN_RUNS } ArrowStorage;

typedef struct {
    const char *name;
    const char *refusal; /* why it cannot be read, as in "is nested"; or NULL */
    ArrowLayout layout;
    size_t width; /* of a value, an offset or a view */
    bool is_unsigned;
    ColumnarField plain; /* has the type, and describes the values as the decoder gets them */

    ArrowStorage storage;
    size_t index_width; /* of an index into the dictionary, or of a run's end */
    bool has_unsigned_index;
} ArrowField;

/* Borrows nothing from the schema. */
bool arrow_field_read(Env *env, const struct ArrowSchema *schema, ArrowField *field);

/* For one of the three types of mpjoin_array. */
ArrowField arrow_field_of_array(const mpjoin_array *array);
