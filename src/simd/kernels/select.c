/* Conditions become bits, so that terms are joined and counted a word at a time, and only the rows that pass
 * cost a store. */
#include "simd/select.h"

#include "simd/kernels/masks.h"
#include "simd/lanes.h"

enum { WORD_ROWS = 64, CODE_LANES = 2 * LANES };

/* The bits of one vector's rows, from this one on. */
typedef uint64_t RowTest(const int64_t *truths, const uint32_t *codes, size_t row, uint64_t open);

ALWAYS_INLINE size_t keep(RowTest *test, size_t step, const int64_t *truths, const uint32_t *codes,
                          size_t count, RowMask *mask) {
    size_t left = 0;
    for (size_t first = 0; first < count; first += WORD_ROWS) {
        uint64_t open = mask->words[first / WORD_ROWS], passed = 0;
        if (LIKELY(count - first >= WORD_ROWS))
#pragma GCC unroll 16
            for (size_t i = 0; i < WORD_ROWS; i += step)
                passed |= test(truths, codes, first + i, open >> i) << i;
        else
            for (size_t i = 0; i < count - first; i += step)
                passed |= test(truths, codes, first + i, open >> i) << i;
        mask->words[first / WORD_ROWS] = open & passed;
        left += (size_t)__builtin_popcountll(open & passed);
    }
    return left;
}

/* Of 0, 1 and MISSING_INT, only 1 is odd. */
ALWAYS_INLINE uint64_t test_values(const int64_t *truths, const uint32_t *, size_t row, uint64_t) {
    return lanes_low_bits(lanes_load(truths + row));
}

static size_t keep_true(const int64_t *truths, size_t count, RowMask *mask) {
    return keep(test_values, LANES, truths, nullptr, count, mask);
}

#if defined(KERNEL_AVX512)
enum { ENTRY_STEP = CODE_LANES };

ALWAYS_INLINE uint64_t odd_lanes(__m512i values) {
    return _mm512_test_epi32_mask(values, _mm512_set1_epi32(1));
}

ALWAYS_INLINE uint64_t test_entries(const int64_t *truths, const uint32_t *codes, size_t row, uint64_t open) {
    return odd_lanes(_mm512_mask_i32gather_epi32(_mm512_setzero_si512(), (__mmask16)open,
                                                 _mm512_loadu_si512(codes + row), truths, sizeof *truths));
}

/* `bits` has one for each entry. */
ALWAYS_INLINE uint64_t test_few_entries(const int64_t *bits, const uint32_t *codes, size_t row, uint64_t) {
    __m512i some = _mm512_loadu_si512(codes + row);
    __m512i words = _mm512_permutexvar_epi32(_mm512_srli_epi32(some, 5), _mm512_loadu_si512(bits));
    return odd_lanes(_mm512_rorv_epi32(words, some));
}
#else
enum { ENTRY_STEP = 1 };

ALWAYS_INLINE uint64_t test_entries(const int64_t *truths, const uint32_t *codes, size_t row, uint64_t) {
    return truths[codes[row]] & 1;
}
#endif

static size_t keep_true_entries(Codes truths, size_t count, RowMask *mask) {
    const int64_t *entries = truths.dictionary->entries.ints;
#if defined(KERNEL_AVX512) /* a small dictionary is quicker to turn into bits than to gather from */
    if (truths.dictionary->count <= count / 2) {
        RowMask bits;
        row_mask_fill(&bits, truths.dictionary->count);
        keep_true(entries, truths.dictionary->count, &bits);
        return keep(test_few_entries, CODE_LANES, (const int64_t *)bits.words, truths.codes, count, mask);
    }
#endif
    return keep(test_entries, ENTRY_STEP, entries, truths.codes, count, mask);
}

static size_t list_rows(const RowMask *mask, size_t count, uint32_t *rows) {
    size_t listed = 0;
    for (uint32_t first = 0; first < count; first += WORD_ROWS) {
        uint64_t word = mask->words[first / WORD_ROWS];
        mask_positions(word, first, 16, rows + listed);
        listed += (size_t)__builtin_popcountll(word);
    }
    return listed;
}

/* ---- Texts. Few offsets have the first, the middle and the last of the wanted bytes. ---- */

#if defined(KERNEL_AVX512)
ALWAYS_INLINE uint64_t equal_within(uint64_t offsets, const char *bytes, char wanted) {
    return chunk_equal(_mm512_maskz_loadu_epi8(offsets, bytes), wanted);
}

ALWAYS_INLINE bool may_contain(Utf8 text, Utf8 wanted) {
    size_t middle = wanted.size / 2, last = wanted.size - 1;
    uint64_t hits = 0;
    for (size_t at = 0; at + last < text.size; at += sizeof(Chunk)) {
        uint64_t offsets = _bzhi_u64(UINT64_MAX, (unsigned)min_size(text.size - last - at, sizeof(Chunk)));
        hits |= offsets & equal_within(offsets, text.data + at, wanted.data[0]) &
                equal_within(offsets, text.data + at + middle, wanted.data[middle]) &
                equal_within(offsets, text.data + at + last, wanted.data[last]);
    }
    return hits;
}
#else
typedef char ByteVector __attribute__((vector_size(16), aligned(1), may_alias));

ALWAYS_INLINE CellBits find_three_bytes(const char *text, Utf8 wanted) {
    size_t middle = wanted.size / 2, last = wanted.size - 1;
    return (CellBits)((*(const ByteVector *)text == wanted.data[0]) &
                      (*(const ByteVector *)(text + middle) == wanted.data[middle]) &
                      (*(const ByteVector *)(text + last) == wanted.data[last]));
}

/* Texts vary in length, so a loop over just their vectors would often be mispredicted. This one tries some
 * offsets twice instead. */
ALWAYS_INLINE bool may_contain(Utf8 text, Utf8 wanted) {
    enum { STEP = 4 * sizeof(ByteVector) };
    if (text.size < wanted.size + sizeof(ByteVector)) return text.size >= wanted.size;
    size_t last = text.size - wanted.size + 1 - sizeof(ByteVector);
    CellBits hits = {};
    for (size_t at = 0; at < last + sizeof(ByteVector); at += STEP)
#pragma GCC unroll 4
        for (size_t i = 0; i < STEP; i += sizeof(ByteVector))
            hits |= find_three_bytes(text.data + min_size(at + i, last), wanted);
    return hits[0] | hits[1];
}
#endif

/* In two passes, since a store whose place depends on a search would hold up the next search's loads. */
static size_t keep_candidates(const Cell *texts, uint32_t *rows, size_t count, Utf8 wanted) {
    bool is_candidate[BATCH_ROWS];
    for (size_t i = 0; i < count; i++)
        is_candidate[i] = may_contain((Utf8){cell_data(&texts[rows[i]]), cell_size(texts[rows[i]])}, wanted);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        rows[kept] = rows[i];
        kept += is_candidate[i];
    }
    return kept;
}

/* ---- Gathering ----
 *
 * After a filter that drops little, a vector's rows lie within two vectors of values, and one permutation is
 * three times as fast as a gather. If the last row is a vector past the first, the padding covers both. */

static bool gather_rows(const int64_t *values, const uint32_t *rows, size_t count, int64_t missing,
                        int64_t *out) {
    bool has_absent = false;
    size_t i = 0;
#if defined(KERNEL_AVX512)
    for (; i + LANES <= count; i += LANES) {
        __m512i places = _mm512_cvtepu32_epi64(_mm256_loadu_si256((const __m256i *)(rows + i)));
        __m512i offsets = _mm512_sub_epi64(places, _mm512_set1_epi64(rows[i])), some;
        if (rows[i + LANES - 1] - rows[i] >= LANES - 1 &&
            !_mm512_cmpge_epu64_mask(offsets, _mm512_set1_epi64(2 * LANES))) {
            some = _mm512_permutex2var_epi64(_mm512_loadu_si512(values + rows[i]), offsets,
                                             _mm512_loadu_si512(values + rows[i] + LANES));
        } else {
            __mmask8 present = _mm512_cmpneq_epu64_mask(places, _mm512_set1_epi64(NO_ROW));
            some = _mm512_mask_i64gather_epi64(_mm512_set1_epi64(missing), present, places, values,
                                               sizeof *values);
            has_absent |= present != UINT8_MAX;
        }
        _mm512_storeu_si512(out + i, some);
    }
#endif
    for (; i < count; i++) {
        has_absent |= rows[i] == NO_ROW;
        out[i] = rows[i] == NO_ROW ? missing : values[rows[i]];
    }
    return has_absent;
}

static void gather_codes(const uint32_t *codes, const uint32_t *rows, size_t count, uint32_t *restrict out) {
    size_t i = 0;
#if defined(KERNEL_AVX512)
    for (; i + CODE_LANES <= count; i += CODE_LANES) {
        __m512i places = _mm512_loadu_si512(rows + i);
        __m512i offsets = _mm512_sub_epi32(places, _mm512_set1_epi32((int)rows[i])), some;
        if (!_mm512_cmpge_epu32_mask(offsets, _mm512_set1_epi32(2 * CODE_LANES)) &&
            rows[i + CODE_LANES - 1] - rows[i] >= CODE_LANES - 1)
            some = _mm512_permutex2var_epi32(_mm512_loadu_si512(codes + rows[i]), offsets,
                                             _mm512_loadu_si512(codes + rows[i] + CODE_LANES));
        else
            some = _mm512_i32gather_epi32(places, codes, sizeof *codes);
        _mm512_storeu_si512(out + i, some);
    }
#endif
#pragma GCC unroll 4
    for (; i < count; i++)
        out[i] = codes[rows[i]];
}

const SelectKernels KERNEL_TABLE(select_kernels) = {.keep_true = keep_true,
                                                    .keep_true_entries = keep_true_entries,
                                                    .list_rows = list_rows,
                                                    .keep_candidates = keep_candidates,
                                                    .gather_rows = gather_rows,
                                                    .gather_codes = gather_codes};
