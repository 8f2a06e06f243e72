/* What a result's column is stored as in HDF5 depends on all of its values. Unlike the other typed formats
 * (io/output/profile.h), HDF5 also keeps a number's text where the number does not give it back. */
#pragma once

#include "io/output/output.h"

/* Ranks merge these flags with OR. */
enum {
    HAS_TEXT = 1,
    HAS_NUMBER = 2,
    NEEDS_FLOAT = 4,    /* a value is missing, or no whole number of 64 bits */
    OTHER_SPELLING = 8, /* a value's text is not its shortest plain form */
    FLOAT_ROUNDS = 16,  /* a float64 does not give a value back */
    ENDS_IN_ZERO = 32,  /* in a zero byte, which would be taken for padding */
    HAS_NEGATIVE = 64,
    EXCEEDS_INT64 = 128,
};

typedef struct {
    uint64_t longest, total;
} TextSize;

typedef struct {
    uint64_t flags;
    TextSize text;          /* of the batches that are staged as text */
    bool has_number_pieces; /* some are staged as numbers */
} Hdf5Profile;

/* Room for one batch. */
typedef struct {
    Env *env;
    Arena *arena;
    Column *text, *numbers, *scratch;
} Hdf5Profiler;

/* Whether the type is stored as numbers if its values allow that. All others are floats or always text. */
static inline bool may_be_exact(Type type) {
    return type == TYPE_FIELD || type == TYPE_NUMBER || type == TYPE_BOOLEAN || type == TYPE_NULL;
}

/* Notes a batch, and turns it into floats, into narrow numbers if those give its text back, or else into
 * text. It may then borrow from the profiler. */
bool hdf5_profile_add(const Hdf5Profiler *profiler, Hdf5Profile *profile, const OutputColumn *result,
                      Column *column, size_t count);

void text_size_add(TextSize *size, const Cell *text, size_t count);
