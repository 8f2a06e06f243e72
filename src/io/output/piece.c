/* After its header a piece has a word for each row: the value, or the size of a cell. The cells' bytes follow
 * the sizes. Doubles in words of 4 bytes are decimals on the header's scale. */
#include "io/output/piece.h"

#include "simd/encode.h"

typedef struct {
    uint64_t size; /* with this header */
    uint16_t rows;
    uint8_t word_size, scale, bits;
    bool is_number : 1, narrow : 1, is_float : 1, has_missing : 1;
} Header;

static Header header_of(const char *piece) {
    Header header;
    memcpy(&header, piece, sizeof header);
    return header;
}

size_t piece_rows(const char *piece) {
    return header_of(piece).rows;
}

size_t piece_size(const char *piece) {
    return header_of(piece).size;
}

/* ---- Writing. Each returns the end of what it wrote. ---- */

/* Most stored doubles began as short decimals. Those that fit any scale also fit the finest with room for
 * them. */
static char *write_reals(const Env *env, const Real *reals, Header *header, char *at) {
    const EncodeKernels *kernels = encode_kernels(env);
    size_t count = header->rows;
    RealRange range = kernels->real_range(reals, count);
    double magnitude = fmax(-range.least, range.greatest);
    header->scale = MOST_SHRUNK_PLACES;
    while (header->scale && magnitude * (double)powers_of_ten[header->scale] > INT32_MAX)
        header->scale--;
    bool is_shrunk = kernels->shrink_reals(reals, count, header->scale, at);
    header->word_size = is_shrunk ? sizeof(int32_t) : sizeof *reals;
    if (!is_shrunk) memcpy(at, reals, count * sizeof *reals);
    return at + count * header->word_size;
}

static char *write_words(const Env *env, const Column *column, Header *header, char *at) {
    if (column->is_float) return write_reals(env, column->reals, header, at);
    size_t size = 1, count = header->rows;
    while (size < sizeof(int64_t) && column->bits >= 8 * size)
        size *= 2;
    header->word_size = (uint8_t)size;
    if (size == sizeof(int64_t)) return mempcpy(at, column->ints, count * size);
    encode_kernels(env)->shrink(column->ints, count, size, at);
    return at + count * size;
}

/* NULL if any is long. */
static char *write_short_cells(const Cell *cells, size_t count, char *sizes) {
    char *at = sizes + count;
    for (size_t row = 0; row < count; row++) {
        Cell cell = cells[row];
        if (cell_is_long(cell)) return nullptr;
        sizes[row] = (char)cell_size(cell);
        memcpy(at, &cells[row], sizeof cell);
        at += cell_size(cell);
    }
    return at;
}

static char *write_any_cells(const Cell *cells, size_t count, char *sizes) {
    char *at = sizes + count * sizeof(uint32_t);
    for (size_t row = 0; row < count; row++) {
        uint32_t size = (uint32_t)cell_size(cells[row]);
        memcpy(sizes + row * sizeof size, &size, sizeof size);
        at = cell_put(at, &cells[row]);
    }
    return at;
}

bool piece_write(Env *env, const Column *column, size_t count, Buffer *out) {
    Header header = {.rows = (uint16_t)count,
                     .word_size = 1,
                     .scale = (uint8_t)column->scale,
                     .bits = (uint8_t)column->bits,
                     .is_number = column->is_number,
                     .narrow = column->narrow,
                     .is_float = column->is_float,
                     .has_missing = column->has_missing};
    TRY(buffer_reserve(env, out, sizeof header + count * sizeof(Cell)));
    char *at = out->data + out->size + sizeof header;
    at = column->narrow || column->is_float ? write_words(env, column, &header, at)
                                            : write_short_cells(column->cells, count, at);
    if (!at) {
        header.word_size = sizeof(uint32_t);
        TRY(buffer_reserve(env, out,
                           sizeof header + count * header.word_size +
                               encode_kernels(env)->cells_size(column->cells, count)));
        at = write_any_cells(column->cells, count, out->data + out->size + sizeof header);
    }
    header.size = (size_t)(at - out->data) - out->size;
    memcpy(out->data + out->size, &header, sizeof header);
    out->size += header.size;
    return true;
}

/* ---- Reading ---- */

ALWAYS_INLINE void read_cells(const char *sizes, size_t word_size, const char *at, size_t first, size_t count,
                              Cell *cells) {
    for (size_t row = 0; row < first; row++) {
        uint32_t size = 0;
        memcpy(&size, sizes + row * word_size, word_size);
        at += size;
    }
    for (size_t row = 0; row < count; row++) {
        uint32_t size = 0;
        memcpy(&size, sizes + (first + row) * word_size, word_size);
        cell_store(&cells[row], at, size);
        at += size;
    }
}

void piece_read(const Env *env, const char *piece, size_t first, size_t count, Column *out) {
    Header header = header_of(piece);
    assert(first + count <= header.rows);
    *out = (Column){.cells = out->cells,
                    .ints = out->ints,
                    .is_number = header.is_number,
                    .narrow = header.narrow,
                    .is_float = header.is_float,
                    .has_missing = header.has_missing,
                    .scale = header.is_float ? 0 : header.scale,
                    .bits = header.bits};
    size_t size = header.word_size;
    const char *words = piece + sizeof header, *bytes = words + header.rows * size;
    if (size == sizeof(int64_t))
        memcpy(out->ints, words + first * size, count * size);
    else if (header.is_float)
        encode_kernels(env)->widen_reals(words + first * size, count, header.scale, out->reals);
    else if (header.narrow)
        encode_kernels(env)->widen(words + first * size, count, size, out->ints);
    else if (size == 1)
        read_cells(words, 1, bytes, first, count, out->cells);
    else
        read_cells(words, sizeof(uint32_t), bytes, first, count, out->cells);
}
