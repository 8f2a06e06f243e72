/* Choosing rows of a batch, and gathering their values. Values are padded like a Column's, and codes like
 * Codes. */
#pragma once

#include "base/dictionary.h"
#include "base/utf8.h"
#include "simd/isa.h"

/* A bit for each row. */
typedef struct {
    uint64_t words[BATCH_ROWS / 64];
} RowMask;

typedef struct {
    /* These two clear the rows whose value is not 1, and return how many are left. */
    size_t (*keep_true)(const int64_t *truths, size_t count, RowMask *mask);
    size_t (*keep_true_entries)(Codes truths, size_t count, RowMask *mask);
    /* The numbers of the rows that are set; returns how many. `rows` has room for a full batch. */
    size_t (*list_rows)(const RowMask *mask, size_t count, uint32_t *rows);
    /* Drops most of these rows whose text lacks the bytes, of which there are some. Returns how many are
     * left. */
    size_t (*keep_candidates)(const Cell *texts, uint32_t *rows, size_t count, Utf8 wanted);

    /* out[i] = values[rows[i]], or `missing` for NO_ROW. Returns whether there was such a row. */
    bool (*gather_rows)(const int64_t *values, const uint32_t *rows, size_t count, int64_t missing,
                        int64_t *out);
    /* The same without NO_ROW. */
    void (*gather_codes)(const uint32_t *codes, const uint32_t *rows, size_t count, uint32_t *out);
} SelectKernels;

DECLARE_KERNELS(SelectKernels, select_kernels)

static inline void row_mask_fill(RowMask *mask, size_t count) {
    for (size_t i = 0; i < COUNT_OF(mask->words); i++)
        mask->words[i] = count / 64 > i ? UINT64_MAX : 0;
    if (count % 64) mask->words[count / 64] = (UINT64_C(1) << count % 64) - 1;
}

/* to[i] = from[rows[i]]. They may be one column if the rows ascend. */
bool column_gather(Env *env, Arena *arena, Column *to, const Column *from, const uint32_t *rows,
                   size_t count);
size_t column_count_missing(const Env *env, const Column *column, size_t count);
