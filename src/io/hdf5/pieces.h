/* A result's columns while they wait for the last row, which may change any column's type.
 *
 * Each column of a batch is spooled as pieces: of numbers, if those give its text back, or else of text.
 * Meanwhile a profile notes what the column's type depends on. Floats are spooled just as they will be
 * stored.
 */
#pragma once

#include "io/hdf5/skeleton.h"
#include "io/output/output.h"
#include "simd/convert.h"
#include "spill/spool.h"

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
    TextSize text;          /* of the pieces of text only */
    bool has_number_pieces; /* there are pieces of numbers */
} Profile;

typedef struct {
    uint32_t column;
    uint16_t count;
    uint8_t value_size; /* of a number; 0 for text */
    uint8_t scale;
    uint32_t size; /* of what follows this header */
} Piece;

typedef struct {
    Column text, numbers;
    Cell formatted[BATCH_ROWS + BATCH_PADDING];
    Column check;
    Real doubles[BATCH_ROWS + BATCH_PADDING];
    int8_t booleans[BATCH_ROWS];
    Env *env;
    Arena arena;
    Spool spool;
} Pieces;

/* How floats of this style are stored; NUMBERS_NONE for other types. */
NumberForm float_form(Style style);
/* Whether the type is stored as numbers if its values allow that. All others are floats or always text. */
static inline bool may_be_exact(Type type) {
    return type == TYPE_FIELD || type == TYPE_NUMBER || type == TYPE_BOOLEAN || type == TYPE_NULL;
}

bool pieces_add(Pieces *pieces, uint32_t index, Profile *profile, Column *column, size_t count,
                const OutputColumn *result);

/* Reads the header at `at`, and returns the piece's values, after which the next header follows. */
const char *piece_open(const char *at, Piece *piece);

/* A piece's values in one form or another, valid until the next such call. NULL on failure. */
const Cell *piece_text(Pieces *pieces, Piece piece, const char *values);
const int8_t *piece_booleans(Pieces *pieces, Piece piece, const char *values);
/* Those beyond int64 as the bits of a uint64. */
const int64_t *piece_integers(Pieces *pieces, Piece piece, const char *values);
const double *piece_doubles(Pieces *pieces, Piece piece, const char *values);

void text_size_add(TextSize *size, const Cell *text, size_t count);
