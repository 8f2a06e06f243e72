/* Kernels that total whole columns. Arrays are padded like a Column's. */
#pragma once

#include "base/decimal_big.h"
#include "simd/compute.h"

enum { MOST_ADDENDS = 8 };

/* Columns of numbers, each bound for the next word of its rows' groups. */
typedef struct {
    char *first; /* the first such word of group 0 */
    size_t stride, width;
    const int64_t *columns[MOST_ADDENDS];
} Addends;

/* An array with a word for each key in a range. The word's top bits count rows, so it is full when an
 * addition carries. Below them lie the sums in equal parts, each value with a bias that makes it positive. */
enum { PACKED_COUNT_BITS = 8, MOST_PACKED_SUMS = 3 };

typedef struct {
    void *words;
    bool is_wide; /* they have 64 bits, and not 32 */
    int64_t low;
    uint64_t span;
    size_t sums;
} PackedArray;

typedef struct {
    const int64_t *keys, *values[MOST_PACKED_SUMS];
    size_t count;
    const void *ahead[2]; /* for read_ahead() */
} PackedRows;

typedef struct {
    uint64_t word;
    uint32_t place, rows;
} PackedWord;

typedef struct {
    bool has_other_key, has_large_value;
} Misfit;

static inline size_t packed_word_size(const PackedArray *array) {
    return array->is_wide ? sizeof(uint64_t) : sizeof(uint32_t);
}

static inline size_t packed_count_shift(const PackedArray *array) {
    return 8 * packed_word_size(array) - PACKED_COUNT_BITS;
}

static inline size_t packed_sum_bits(const PackedArray *array) {
    return packed_count_shift(array) / max_size(array->sums, 1);
}

/* Values fit from minus this to just below it. */
static inline uint64_t packed_bias(const PackedArray *array) {
    return (uint64_t)1 << (packed_sum_bits(array) - PACKED_COUNT_BITS - 1);
}

/* Of a word that is not full. */
static inline uint32_t packed_rows(const PackedArray *array, uint64_t word) {
    return (uint32_t)(word >> packed_count_shift(array));
}

static inline int64_t packed_sum(const PackedArray *array, PackedWord word, size_t sum) {
    size_t bits = packed_sum_bits(array);
    return (int64_t)((word.word >> sum * bits & ~(UINT64_MAX << bits)) - word.rows * packed_bias(array));
}

enum { MOST_RUNS = BATCH_ROWS / 16 };

/* Neighbouring rows of one group, as a grid or a sorted table has them. Added one by one in memory, each
 * would wait for the last. */
typedef struct {
    size_t count;
    uint32_t begins[MOST_RUNS + 1 + BATCH_PADDING]; /* and then the last one's end */
} GroupRuns;

typedef struct {
    /* False if they are too short to pay. */
    bool (*find_runs)(const uint32_t *groups, size_t count, GroupRuns *runs);
    /* Adds the columns, with no test for overflow. `ahead` is for read_ahead(). */
    void (*add_to_groups)(const Addends *addends, const uint32_t *groups, size_t count, const void *ahead);
    /* Adds all rows or, if there is a misfit, none. Words that get full are appended to `full`, and start
     * again from 0. */
    Misfit (*add_packed)(const PackedArray *array, const PackedRows *rows, PackedWord *full,
                         size_t *full_count);

    /* The others are for rows that are all in one group. */

    /* The caller has ruled out overflow, and missing values. */
    int64_t (*sum_ints)(const int64_t *values, size_t count);
    /* The exact sum in a given unit, as for split_reals(). False if some value is no whole number of units,
     * lies above the window or is NaN, and for a few columns that span nearly all of it. `ahead` is for
     * read_ahead(). */
    bool (*sum_reals)(const Real *values, int unit, size_t count, const void *ahead, Int128 *sum);
    /* The greatest of the values times `sign`, leaving out NaN; minus infinity if there is none. */
    double (*greatest_real)(const Real *values, double sign, size_t count);
} TotalKernels;

DECLARE_KERNELS(TotalKernels, total_kernels)
