/* A column as a file stores it. */
#pragma once

#include "base/declared.h"
#include "base/type.h"
#include "io/hdf5/box.h"
#include "io/hdf5/heap.h"
#include "io/hdf5/times.h"
#include "io/stored_schema.h"

typedef enum {
    STORED_UNUSABLE,
    STORED_SIGNED,
    STORED_UNSIGNED,
    STORED_HALF,
    STORED_FLOAT, /* of 4 or 8 bytes */
    STORED_FIXED,
    STORED_VARIABLE,
    STORED_RAGGED, /* see layout.h */
} Storage;

#define UNKNOWN_LENGTH UINT64_MAX

/* How a NetCDF variable lies in its table's grid. */
typedef struct {
    bool is_in_grid;
    bool is_spread; /* it is a dimension, or lacks some axes, or has them in another order */
    int rank;
    uint8_t axes[MAX_AXES]; /* the grid's, for each of its own */
} GridPlace;

typedef struct Hdf5Field {
    char *name;
    const char *path; /* of its dataset in the file, or of a ragged column's group; NULL if it has neither */
    int member;       /* in a compound type, or -1 */
    Storage storage;
    size_t size; /* of one value in memory */
    H5T_str_t padding;
    uint64_t length;
    bool is_nested; /* a dataset of arrays or compounds, which is a column only if it is as long as those */
    bool is_boolean;
    bool is_exact;  /* its floats stand for their shortest decimals */
    bool is_scaled; /* by attributes; this and the next are set only if the catalog checks the columns */
    bool is_packed; /* scaled, or with fill values */
    struct Hdf5Field *twin; /* its text under exact/, if it has any */
    Problem problem;
    const char *member_name;

    /* If each row of the dataset or member is an array: */
    size_t elements, element;
    bool is_transposed; /* the rows run along the dataset's second dimension */
    bool is_vector;     /* one element, which needs no subscript */
    bool is_joined;     /* the elements are the characters of one string */
    GridPlace place;

    /* What its library means by the values: */
    Type tagged; /* in a result: a boolean, a date or a timestamp; else TYPE_FIELD */
    TimeScale time;
    struct Hdf5Field *labels; /* the values are indexes into these, and missing if negative */
    struct Hdf5Field *mask;   /* true where a value is missing */
    const double *constant;   /* the value of all rows, in a field without a dataset */
    const char *missing_text; /* may be NULL */
    bool scales_to_floats;    /* see Packing; set only if the catalog checks the columns */
} Hdf5Field;

/* The field that has the values which the user sees. */
static inline const Hdf5Field *field_shown(const Hdf5Field *field) {
    return field->labels ? field->labels : field;
}

/* Whether the dataset has a last dimension for the elements. */
static inline bool field_has_element_axis(const Hdf5Field *field) {
    return field->elements && field->member < 0 && !field->is_transposed;
}

static inline bool field_is_integer(const Hdf5Field *field) {
    return field->storage == STORED_SIGNED || field->storage == STORED_UNSIGNED;
}

static inline bool field_is_float(const Hdf5Field *field) {
    return field->storage == STORED_HALF || field->storage == STORED_FLOAT;
}

static inline bool field_is_number(const Hdf5Field *field) {
    return field_is_integer(field) || field_is_float(field);
}

/* Of a field of floats: the type of their precision. */
Type field_float_type(const Hdf5Field *field);
/* What a checked, usable field is read as. */
Type field_type(const Hdf5Field *field);

/* Of a checked, usable field. */
Declared field_declared(const Hdf5Field *field);

/* Sets `storage`, and what goes with it. Returns NULL, or what an unusable field is: "an array". */
const char *field_classify(Hdf5Field *field, hid_t type);
/* A new type: how a usable field's values lie in memory. */
hid_t field_memory_type(const Hdf5Field *field, hid_t type);
