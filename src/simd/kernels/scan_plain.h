/* The fast path of ScanKernels.fields. It assumes plain text: LF line ends and no empty or padded values. Its
 * variants also permit CRLF, and quoted values that touch their separators and contain no line end.
 *
 * It takes a stretch of chunks in three passes. So the grammar works on vectors of masks, one chunk a lane,
 * which takes a third of the instructions. Violations are collected, and tested once at the end.
 */
#pragma once

#include "base/read_ahead.h"
#include "simd/kernels/masks.h"
#include "simd/lanes.h"
#include "simd/scan.h"

enum { STRETCH = 64, FETCH_AHEAD = 8192 };

/* A variant is a constant of these, and of SEEN_QUOTE and SEEN_CR for what it permits. */
enum {
    REFUSES_QUOTES = SEEN_ALL + 1,
    SPLITS_AT_BLANKS = 2 * REFUSES_QUOTES, /* then one mask also shows any tab or CR */
};

/* By chunk. `white` has the space and all control characters. */
typedef struct {
    alignas(SLACK) uint64_t lf[STRETCH];
    uint64_t separators[STRETCH], white[STRETCH], cr[STRETCH], quote[STRETCH];
} ChunkMasks;

typedef struct {
    Lanes gaps, inside, quote, bare, cr; /* of the chunks before */
    Lanes odd, any_quote, any_escape, any_cr;
} PlainGrammar;

#define ONE_BACK(i) (LANES - 1 + (i))
#define TWO_BACK(i) (LANES - 2 + (i))
#define HALF_BACK(i) (LANES / 2 + (i))
#define LAST_LANE(i) (LANES - 1)

ALWAYS_INLINE Lanes lanes_following(Lanes masks, Lanes *before) {
    Lanes result = masks << 1 | lanes_pick(*before, masks, ONE_BACK) >> 63;
    *before = masks;
    return result;
}

/* The bytes that follow an odd number of quotes: a prefix XOR within each lane, and then across them. */
ALWAYS_INLINE Lanes lanes_inside_quotes(Lanes quotes, Lanes *before) {
    const Lanes none = {};
#pragma GCC unroll 6
    for (unsigned distance = 1; distance < CHUNK; distance *= 2)
        quotes ^= quotes << distance;
    Lanes flips = -(quotes >> 63), earlier = lanes_pick(none, flips, ONE_BACK);
    if (LANES > 2) earlier ^= lanes_pick(none, earlier, ONE_BACK);
    if (LANES > 2) earlier ^= lanes_pick(none, earlier, TWO_BACK);
    if (LANES > 4) earlier ^= lanes_pick(none, earlier, HALF_BACK);
    return *before = quotes ^ earlier ^ -(lanes_pick(*before, none, LAST_LANE) >> 63);
}

ALWAYS_INLINE void classify(const char *text, size_t chunks, char delimiter, unsigned variant,
                            ChunkMasks *masks) {
    for (size_t i = chunks; i % LANES; i++)
        masks->lf[i] = masks->separators[i] = masks->white[i] = masks->cr[i] = masks->quote[i] = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < chunks; i++, text += CHUNK) {
        prefetch_at(text, FETCH_AHEAD);
        Chunk chunk = chunk_load(text);
        masks->lf[i] = chunk_equal(chunk, '\n');
        masks->separators[i] = chunk_equal(chunk, delimiter);
        masks->white[i] = chunk_below(chunk, ' ' + 1);
        if (variant != SPLITS_AT_BLANKS) masks->cr[i] = chunk_equal(chunk, '\r');
        if (variant & (SEEN_QUOTE | REFUSES_QUOTES)) masks->quote[i] = chunk_equal(chunk, '"');
    }
}

/* Leaves the separators between fields, line ends included, in masks->separators. */
ALWAYS_INLINE void apply_grammar(ChunkMasks *masks, size_t i, unsigned variant, PlainGrammar *grammar) {
    Lanes lf = lanes_load(masks->lf + i), separators = lf | lanes_load(masks->separators + i);
    Lanes gaps = separators | lanes_load(masks->white + i);
    Lanes cr = variant == SPLITS_AT_BLANKS ? lanes_of(0) : lanes_load(masks->cr + i);
    if (variant & REFUSES_QUOTES) grammar->odd |= lanes_load(masks->quote + i);
    if (variant & SPLITS_AT_BLANKS) grammar->odd |= gaps & ~(separators | cr);
    if (variant & SEEN_QUOTE) {
        Lanes quote = lanes_load(masks->quote + i), inside = lanes_inside_quotes(quote, &grammar->inside);
        Lanes bare = ~(inside | quote | separators | cr),
              after_quote = lanes_following(quote, &grammar->quote);
        grammar->odd |=
            (lf & inside) | (bare & after_quote) | (quote & lanes_following(bare, &grammar->bare));
        grammar->any_quote |= quote;
        grammar->any_escape |= quote & after_quote;
        separators &= ~inside;
        gaps &= ~inside;
    }
    Lanes crowded = gaps & lanes_following(gaps, &grammar->gaps);
    if (variant & SEEN_CR) {
        Lanes after_cr = lanes_following(cr, &grammar->cr);
        grammar->odd |= (crowded & ~after_cr) | (after_cr & ~lf);
        grammar->any_cr |= cr;
    } else {
        grammar->odd |= crowded | cr;
    }
    lanes_store(masks->separators + i, separators);
}

/* For the next stretch: enough for the fields that are still wanted, if they are like those found so far. */
ALWAYS_INLINE size_t count_chunks(size_t at, size_t size, size_t found, size_t wanted) {
    size_t likely = (at ? at * wanted / found : wanted * 2) / CHUNK / LANES * LANES + LANES;
    return min_size(min_size(likely, STRETCH), divide_up(size - at, CHUNK));
}

/* Returns whether the text was plain. */
ALWAYS_INLINE bool scan_plain(const char *text, size_t size, unsigned variant, FieldScan *scan) {
    uint32_t *out = scan->starts + 1;
    const uint32_t *full = out + scan->limit;
    PlainGrammar grammar = {.gaps = lanes_of(UINT64_MAX)};
    size_t rows = 0;
    for (size_t at = 0; at < size && out < full;) {
        ChunkMasks masks;
        size_t chunks = count_chunks(at, size, (size_t)(out - scan->starts), (size_t)(full - out));
        classify(text + at, chunks, scan->syntax.delimiter, variant, &masks);
        FOR_VECTORS (i, chunks)
            apply_grammar(&masks, i, variant, &grammar);
#pragma GCC unroll 4
        for (size_t i = 0; i < chunks && out < full; i++, at += CHUNK) {
            mask_positions(masks.separators[i], (uint32_t)at + 1, 16, out);
            out += count_bits(masks.separators[i]);
            rows += count_bits(masks.lf[i]);
        }
    }
    scan->starts[0] = 0;
    scan->fields = (size_t)(out - scan->starts) - 1;
    scan->rows = rows;
    scan->seen = (lanes_or(grammar.any_quote) ? SEEN_QUOTE : 0U) |
                 (lanes_or(grammar.any_escape) ? SEEN_ESCAPE : 0U) |
                 (lanes_or(grammar.any_cr) ? SEEN_CR : 0U);
    return !lanes_or(grammar.odd);
}

ALWAYS_INLINE bool scan_line_ends_as_before(const char *text, size_t size, unsigned variant,
                                            FieldScan *scan) {
    return scan->seen & SEEN_CR ? scan_plain(text, size, variant | SEEN_CR, scan)
                                : scan_plain(text, size, variant, scan);
}

/* Runs the variant that permits the quotes and CRs that the last scan saw. */
static bool scan_as_before(const char *text, size_t size, FieldScan *scan) {
    if (scan->seen & SEEN_QUOTE) return scan_line_ends_as_before(text, size, SEEN_QUOTE, scan);
    if (scan->syntax.quotes) return scan_line_ends_as_before(text, size, REFUSES_QUOTES, scan);
    if (scan->syntax.delimiter == MPJOIN_BLANKS)
        return scan_line_ends_as_before(text, size, SPLITS_AT_BLANKS, scan);
    return scan_line_ends_as_before(text, size, 0, scan);
}
