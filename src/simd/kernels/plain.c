/* Searches several cells per vector for bytes that need quoting. Short cells hold their text inline, so a
 * column is searched as one array of bytes, with no loop per cell. Each cell's 16th byte is its size, and is
 * tested separately. */
#include "simd/plain.h"

#if defined(KERNEL_AVX512)
enum { WIDTH = 64 };
#elif defined(KERNEL_AVX2)
enum { WIDTH = 32 };
#else
enum { WIDTH = 16 };
#endif

typedef uint8_t Bytes __attribute__((vector_size(WIDTH)));
typedef uint64_t Words __attribute__((vector_size(WIDTH)));

enum { CELLS = WIDTH / sizeof(Cell) };

static Bytes load(const void *at) {
    Bytes bytes;
    memcpy(&bytes, at, sizeof bytes);
    return bytes;
}

static bool any(Bytes bytes) {
    uint64_t all = 0;
    for (size_t i = 0; i < WIDTH / 8; i++)
        all |= ((Words)bytes)[i];
    return all != 0;
}

static Bytes byte_numbers(void) {
    Words words = {};
    for (size_t i = 0; i < WIDTH / 8; i++)
        words[i] = 0x0706050403020100 + i * 0x0808080808080808;
    return (Bytes)words;
}

typedef struct {
    Bytes marked, is_long, is_empty;
} Findings;

/* Finds the end of each text with a second load, one byte further on: the byte after a text is padding or the
 * size, and both are at most CELL_INLINE. A false match only sends the batch to the slow path. */
ALWAYS_INLINE void inspect(Findings *found, const Cell *cells, Marks marks, Bytes is_first, Bytes wanted) {
    Bytes bytes = load(cells), next = load((const char *)cells + 1);
    Bytes at_end = (Bytes)(bytes == marks.at_ends) & (is_first | (Bytes)(next <= (uint8_t)CELL_INLINE));
    found->marked |= ((Bytes)FIND_MARKS(bytes, marks) | at_end) & wanted;
    found->is_long |= bytes & wanted;
    found->is_empty |= (Bytes)(bytes == 0) & wanted;
}

static Plainness survey(const Cell *cells, size_t count, Marks marks) {
    Bytes number = byte_numbers(), place = number & (uint8_t)CELL_INLINE;
    Bytes is_first = (Bytes)(place == 0), is_size = (Bytes)(place == (uint8_t)CELL_INLINE);
    Findings found = {{0}, {0}, {0}};
    size_t row = 0;
    for (; row + CELLS <= count; row += CELLS)
        inspect(&found, cells + row, marks, is_first, ~(Bytes){});
    uint8_t rest = (uint8_t)((count - row) * sizeof(Cell));
    if (rest) inspect(&found, cells + row, marks, is_first, (Bytes)(number < rest));
    return (Plainness){.plain = !any((found.marked & ~is_size) | (found.is_long & is_size & (uint8_t)0x80)),
                       .has_empty = any(found.is_empty & is_size)};
}

/* Only the high word of an empty cell is 0, and only that of a long one has its top bit. */
static Plainness survey_sizes(const Cell *cells, size_t count) {
    Words all = {}, all_less_one = {};
    size_t row = 0;
#pragma GCC unroll 2
    for (; row + CELLS <= count; row += CELLS) {
        Words words = (Words)load(cells + row);
        all |= words;
        all_less_one |= (words - 1) & ~words;
    }
    uint64_t is_long = 0, is_empty = 0;
    for (size_t i = 0; i < CELLS; i++) {
        is_long |= all[2 * i + 1];
        is_empty |= all_less_one[2 * i + 1];
    }
    for (; row < count; row++) {
        is_long |= cells[row].high;
        is_empty |= (cells[row].high - 1) & ~cells[row].high;
    }
    return (Plainness){.plain = !(is_long >> 63), .has_empty = is_empty >> 63};
}

const PlainKernels KERNEL_TABLE(plain_kernels) = {survey, survey_sizes};
