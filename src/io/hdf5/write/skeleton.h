/* All of an HDF5 file but its rows.
 *
 * HDF5 builds it in memory and never touches the disk: it may lose a failed write, and cannot close a file
 * after one. The datasets are contiguous, so any rank can then write rows at their addresses.
 */
#pragma once

#include "base/type.h"
#include "io/output/draft.h"

typedef enum {
    NUMBERS_NONE,
    NUMBERS_INT64,
    NUMBERS_DECIMAL, /* exact numbers, as float64 */
    NUMBERS_FLOAT64,
    NUMBERS_FLOAT32,
    NUMBERS_FLOAT16,
    NUMBERS_UINT64,
    NUMBERS_BOOLEAN,          /* as h5py stores them */
    NUMBERS_NULLABLE_BOOLEAN, /* int8, with MISSING_BOOLEAN */
} NumberForm;

enum { MISSING_BOOLEAN = -1 };

static inline size_t number_size(NumberForm form) {
    if (form == NUMBERS_BOOLEAN || form == NUMBERS_NULLABLE_BOOLEAN) return 1;
    return form == NUMBERS_FLOAT16 ? 2 : form == NUMBERS_FLOAT32 ? 4 : 8;
}

typedef enum { TEXT_NONE, TEXT_FIXED, TEXT_RAGGED } TextForm;

/* A column's datasets. */
enum { SET_NUMBERS, SET_TEXT, SET_OFFSETS, SET_COUNT };

/* With both forms, the text stands under exact/. */
typedef struct {
    NumberForm numbers;
    TextForm text;
    Type tagged;        /* for the attribute TYPE_ATTRIBUTE, or TYPE_FIELD */
    uint64_t text_size; /* of one fixed value, or of all ragged ones */
    uint64_t addresses[SET_COUNT];
} Shape;

typedef struct {
    const char *const *links; /* by column */
    Shape *shapes;
    size_t width;
    uint64_t rows;
    const char *command; /* may be NULL */
} Skeleton;

/* Local, on one rank. Sets the addresses. */
bool skeleton_write(const Skeleton *skeleton, Draft *draft);
