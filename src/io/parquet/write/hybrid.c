#include "io/parquet/write/hybrid.h"

#include "io/parquet/write/thrift.h"

/* Packed runs hold whole groups. A short repetition saves little, and slows the reader down. */
enum { GROUP = 8, LEAST_REPEATED = 2 * GROUP, WORD_VALUES = 4, MOST_HEADER_BYTES = 10 };

static uint64_t load_word(const uint16_t *values) {
    uint64_t word;
    memcpy(&word, values, sizeof word);
    return word;
}

/* Closes the gaps between a word's four values: first within its halves, and then between them. */
static uint64_t pack_word(uint64_t word, unsigned width) {
    const uint64_t even = 0x0000ffff0000ffff;
    word = (word & even) | (word >> 16 & even) << width;
    return (uint32_t)word | word >> 32 << 2 * width;
}

/* A group takes `width` bytes, from the low bit up. May touch 16. */
ALWAYS_INLINE void pack_group(char *at, const uint16_t *values, unsigned width) {
    uint64_t first = pack_word(load_word(values), width),
             second = pack_word(load_word(values + WORD_VALUES), width);
    uint64_t words[] = {first | second << 1 << (WORD_VALUES * width - 1),
                        second >> (64 - WORD_VALUES * width)};
    memcpy(at, &words[0], sizeof *words);
    memcpy(at + sizeof *words, &words[1], sizeof *words);
}

static char *pack_groups(char *at, const uint16_t *values, size_t count, unsigned width) {
    for (; count >= GROUP; count -= GROUP, values += GROUP, at += width)
        pack_group(at, values, width);
    if (!count) return at;
    uint16_t last[GROUP] = {};
    pack_group(at, memcpy(last, values, count * sizeof *values), width);
    return at + width;
}

static char *write_packed_run(char *at, const uint16_t *values, size_t count, unsigned width) {
    if (!count) return at;
    return pack_groups(varint_write(at, (count + GROUP - 1) / GROUP << 1 | 1), values, count, width);
}

static char *write_repeated_run(char *at, uint16_t value, size_t count, unsigned width) {
    return mempcpy(varint_write(at, count << 1), &value, (width + 7) / 8);
}

bool hybrid_repeat(Env *env, uint16_t value, size_t count, unsigned width, Buffer *out) {
    TRY(buffer_reserve(env, out, MOST_HEADER_BYTES + sizeof value));
    out->size = (size_t)(write_repeated_run(out->data + out->size, value, count, width) - out->data);
    return true;
}

/* Exact only from LEAST_REPEATED on. */
static size_t repetitions(const uint16_t *values, size_t count) {
    uint64_t alike = values[0] * 0x0001000100010001u;
    size_t length = 0;
    while (length + WORD_VALUES <= count && load_word(values + length) == alike)
        length += WORD_VALUES;
    while (length >= LEAST_REPEATED && length < count && values[length] == values[0])
        length++;
    return length;
}

bool hybrid_write(Env *env, const uint16_t *values, size_t count, unsigned width, Buffer *out) {
    TRY(buffer_reserve(env, out, (count / GROUP + 1) * (width + MOST_HEADER_BYTES)));
    char *at = out->data + out->size;
    size_t written = 0;
    for (size_t next = 0; next < count;) {
        size_t length = repetitions(values + next, count - next);
        if (length < LEAST_REPEATED) {
            next += GROUP;
            continue;
        }
        at = write_packed_run(at, values + written, next - written, width);
        at = write_repeated_run(at, values[next], length, width);
        written = next += length;
    }
    out->size = (size_t)(write_packed_run(at, values + written, count - written, width) - out->data);
    return true;
}
