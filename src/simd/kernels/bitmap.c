/* A value outside the range reads the first word, and its result is masked, so there are no branches. */
#include "simd/bitmap.h"

#include "simd/lanes.h"
#include "simd/select.h"

ALWAYS_INLINE Lanes gather_words(const uint64_t *words, Lanes places) {
#if defined(KERNEL_AVX512)
    return (Lanes)_mm512_i64gather_epi64((__m512i)places, words, sizeof *words);
#elif defined(KERNEL_AVX2)
    return (Lanes)_mm256_i64gather_epi64((const long long *)words, (__m256i)places, sizeof *words);
#else
    return (Lanes){words[places[0]], words[places[1]]};
#endif
}

ALWAYS_INLINE uint64_t test_members(const Bitmap bitmap, bool is_hashed, const int64_t *values) {
    Lanes place = lanes_load(values) - (uint64_t)bitmap.low, is_inside = (Lanes)(place < bitmap.span);
    if (is_hashed) place = place * bitmap.factor >> bitmap.shift;
    return lanes_low_bits(gather_words(bitmap.words, (place & is_inside) / 64) >> place % 64 & is_inside);
}

ALWAYS_INLINE size_t pick(const Bitmap bitmap, bool is_hashed, const int64_t *values, size_t count,
                          uint32_t *rows) {
    RowMask mask;
    row_mask_fill(&mask, count);
    for (size_t first = 0; first < count; first += 64) {
        uint64_t members = 0;
        FOR_VECTORS (i, min_size(count - first, 64))
            members |= test_members(bitmap, is_hashed, values + first + i) << i;
        mask.words[first / 64] &= members;
    }
    return KERNEL_TABLE(select_kernels).list_rows(&mask, count, rows);
}

static size_t pick_members(const Bitmap *bitmap, const int64_t *values, size_t count, uint32_t *rows) {
    return bitmap->shift ? pick(*bitmap, true, values, count, rows)
                         : pick(*bitmap, false, values, count, rows);
}

/* Of lanes that have only their low half set. */
ALWAYS_INLINE Lanes count_bits(Lanes bits) {
    bits -= bits >> 1 & 0x55555555;
    bits = (bits & 0x33333333) + (bits >> 2 & 0x33333333);
    bits = (bits + (bits >> 4)) & 0x0f0f0f0f;
    return lanes_multiply_32(bits, lanes_of(0x01010101)) >> 24 & 0xff;
}

static void rank_members(const Bitmap *shared, const int64_t *values, size_t count, int64_t *ranks) {
    const Bitmap bitmap = *shared;
    FOR_VECTORS (i, count) {
        Lanes place = lanes_load(values + i) - (uint64_t)bitmap.low;
        Lanes is_inside = (Lanes)(place < bitmap.span) & lanes_live(count - i);
        Lanes word = gather_words(bitmap.words, (place & is_inside) / RANKED_BITS);
        Lanes bit = lanes_of(1) << place % RANKED_BITS;
        Lanes rank = (word >> RANKED_BITS) + count_bits(word & (bit - 1));
        lanes_store(ranks + i, rank | ~is_inside | (Lanes)((word & bit) == 0));
    }
}

const BitmapKernels KERNEL_TABLE(bitmap_kernels) = {pick_members, rank_members};
