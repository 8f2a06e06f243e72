/* Kernels for columns that are stored packed: as bits, as codes of a dictionary, or without their NULLs.
 * Arrays are padded like a Column's or like Codes, and stored bytes are followed by SLACK readable ones. */
#pragma once

#include "base/dictionary.h"
#include "simd/isa.h"

typedef struct {
    /* Values of `width` bits, up to 64, packed from the low bit up. Begins at the value numbered `first`. */
    void (*unpack)(const uint8_t *bytes, unsigned width, uint64_t first, size_t count, uint64_t *out);
    /* The same for up to 32 bits. */
    void (*unpack_codes)(const uint8_t *bytes, unsigned width, uint64_t first, size_t count, uint32_t *out);
    void (*repeat)(uint32_t code, size_t count, uint32_t *out);
    size_t (*count_ones)(const uint32_t *levels, size_t count);
    bool (*are_below)(const uint32_t *codes, size_t count, uint32_t limit);
    /* high * size + low. It may work in place. */
    void (*combine_codes)(const uint32_t *high, uint32_t size, const uint32_t *low, size_t count,
                          uint32_t *out);
    /* The rows that have this code, which is rare and not 0; returns how many. */
    size_t (*pick_code)(const uint32_t *codes, size_t count, uint32_t code, uint32_t *rows);

    /* Integers of 4 or 8 bytes as int64. These return the bits of all magnitudes, joined by "or". */
    uint64_t (*widen_signed)(const uint8_t *bytes, size_t count, int64_t *out);
    uint64_t (*widen_unsigned)(const uint8_t *bytes, size_t count, int64_t *out);
    uint64_t (*copy_signed)(const uint8_t *bytes, size_t count, int64_t *out);
    void (*widen_floats)(const uint8_t *bytes, size_t count, double *out);
    /* Days since 1970, of 4 bytes, as yyyymmdd. False if one is outside the calendar. */
    bool (*days_to_dates)(const uint8_t *bytes, size_t count, int64_t *out);

    /* out[i] = entries[codes[i]]. There are `size` entries, and room for 16 at least. */
    void (*gather_words)(const int64_t *entries, size_t size, const uint32_t *codes, size_t count,
                         int64_t *out);
    void (*gather_cells)(const Cell *entries, const uint32_t *codes, size_t count, Cell *out);

    /* Moves the first `present` values to the rows whose level is 1, and makes the other rows `missing`. */
    void (*spread_words)(int64_t *values, size_t present, const uint32_t *levels, size_t count,
                         int64_t missing);
    void (*spread_codes)(uint32_t *codes, size_t present, const uint32_t *levels, size_t count,
                         uint32_t missing);
    void (*spread_cells)(Cell *values, size_t present, const uint32_t *levels, size_t count);
} UnpackKernels;

DECLARE_KERNELS(UnpackKernels, unpack_kernels)

/* The values that the codes stand for. */
void codes_decode(const Env *env, Codes codes, size_t count, Column *out);
/* So many entries from `first` on, as a batch. */
void dictionary_read(const Env *env, const Dictionary *dictionary, size_t first, size_t count, Column *out);
