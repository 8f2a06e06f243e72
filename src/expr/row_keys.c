/* The keys are built a column at a time: each row has a cursor, at which the next value is appended. */
#include "expr/row_keys.h"

#include "base/decimal_big.h"
#include "expr/keys.h"
#include "simd/sort_keys.h"

#define LONGEST_KEY ((size_t)1 << 30)

typedef struct {
    size_t count;
    uint8_t *begins[BATCH_ROWS], *ends[BATCH_ROWS];
} Cursors;

static inline uint64_t flip_if(bool is_inverted) {
    return -(uint64_t)is_inverted;
}

static void invert(uint8_t *begin, const uint8_t *end) {
    for (; begin < end; begin++)
        *begin = (uint8_t)~*begin;
}

/* The last `size` bytes of the word, highest first. It writes eight. */
static inline uint8_t *put_word(uint8_t *at, uint64_t word, unsigned size) {
    word = __builtin_bswap64(word << ((64 - 8 * size) & 63));
    memcpy(at, &word, sizeof word);
    return at + size;
}

/* ---- Exact numbers ----
 *
 * A byte with the size of what follows, then twice the whole part, then the fraction in groups of nine
 * digits, likewise doubled. The last bit of each says that another group follows. A negative number is
 * inverted.
 */

enum { LONG_WHOLE = SIZE_BASE + 9, GROUP_DIGITS = 9, GROUP_SIZE = 4, MOST_SMALL = 17 };

#define GROUP 1000000000u

static inline uint8_t *put_small(uint8_t *at, int64_t mantissa, unsigned scale, bool descending) {
    uint64_t flip = flip_if((mantissa < 0) != descending), whole = magnitude_of(mantissa), fraction = 0;
    if (scale) {
        fraction = whole % (uint64_t)powers_of_ten[scale];
        whole /= (uint64_t)powers_of_ten[scale];
    }
    whole = 2 * whole + (fraction != 0);
    unsigned size = (bit_length(whole) + 7) / 8;
    *at = (uint8_t)((SIZE_BASE + size) ^ flip);
    at = put_word(at + 1, whole ^ flip, size);
    if (!fraction) return at;
    if (scale <= GROUP_DIGITS)
        return put_word(at, 2 * fraction * (uint64_t)powers_of_ten[GROUP_DIGITS - scale] ^ flip, GROUP_SIZE);
    fraction *= (uint64_t)powers_of_ten[2 * GROUP_DIGITS - scale];
    uint64_t rest = fraction % GROUP;
    at = put_word(at, (fraction / GROUP * 2 + (rest != 0)) ^ flip, GROUP_SIZE);
    return rest ? put_word(at, 2 * rest ^ flip, GROUP_SIZE) : at;
}

static uint8_t *put_big_whole(uint8_t *at, const mpz_t whole) {
    size_t size = mpz_sgn(whole) ? (mpz_sizeinbase(whole, 2) + 7) / 8 : 0;
    *at++ = (uint8_t)min_size(SIZE_BASE + size, LONG_WHOLE);
    if (size > sizeof(uint64_t)) at = put_word(at, size, sizeof(uint32_t));
    mpz_export(at, nullptr, 1, 1, 1, 0, whole);
    return at + size;
}

static uint8_t *put_big(uint8_t *begin, Cell number, bool descending) {
    mpz_t rest, unit, part;
    mpz_inits(unit, part, nullptr);
    mpz_ui_pow_ui(unit, 10, (unsigned long)decimal_unpack(number, rest));
    bool is_inverted = (mpz_sgn(rest) < 0) != descending;
    mpz_abs(rest, rest);
    mpz_tdiv_qr(part, rest, rest, unit);
    mpz_mul_2exp(part, part, 1);
    mpz_add_ui(part, part, mpz_sgn(rest) != 0);
    uint8_t *at = put_big_whole(begin, part);
    while (mpz_sgn(rest)) {
        mpz_mul_ui(rest, rest, GROUP);
        mpz_tdiv_qr(part, rest, rest, unit);
        at = put_word(at, 2 * mpz_get_ui(part) + (mpz_sgn(rest) != 0), GROUP_SIZE);
    }
    mpz_clears(rest, unit, part, nullptr);
    if (is_inverted) invert(begin, at);
    return at;
}

static bool is_small(Cell number) {
    return decimal_is_small(number) && decimal_small_scale(number) <= DECIMAL_INT_DIGITS;
}

/* The most bytes that it takes beyond those of a small number. */
static size_t extra_for_number(Cell number) {
    if (cell_is_empty(number) || is_small(number)) return 0;
    mpz_t mantissa;
    size_t scale = (size_t)decimal_unpack(number, mantissa);
    mpz_clear(mantissa);
    return cell_size(number) + scale / GROUP_DIGITS * GROUP_SIZE;
}

static inline uint8_t *put_null(uint8_t *at, SortKey key) {
    *at = key.nulls_first ? NULL_FIRST : NULL_LAST;
    return at + 1;
}

ALWAYS_INLINE void put_narrow(Cursors *rows, const int64_t *values, unsigned scale, SortKey key) {
    for (size_t i = 0, count = rows->count; i < count; i++)
        rows->ends[i] = values[i] == MISSING_INT ? put_null(rows->ends[i], key)
                                                 : put_small(rows->ends[i], values[i], scale, key.descending);
}

static void put_number_cells(Cursors *rows, const Cell *numbers, SortKey key) {
    for (size_t i = 0; i < rows->count; i++) {
        Cell number = numbers[i];
        uint8_t **at = &rows->ends[i];
        if (cell_is_empty(number))
            *at = put_null(*at, key);
        else if (is_small(number))
            *at = put_small(*at, (int64_t)number.low, decimal_small_scale(number), key.descending);
        else
            *at = put_big(*at, number, key.descending);
    }
}

/* ---- Floats ---- */

/* No float has the bytes that NULL gets. */
static void put_floats(Cursors *rows, const Real *values, SortKey key) {
    for (size_t i = 0, count = rows->count; i < count; i++) {
        uint64_t rank = (uint64_t)float_rank((int64_t)real_bits(values[i] + 0.0)) ^ (uint64_t)INT64_MIN;
        rank = isnan(values[i]) ? flip_if(!key.nulls_first) : rank ^ flip_if(key.descending);
        rows->ends[i] = put_word(rows->ends[i], rank, sizeof rank);
    }
}

/* ---- Text ----
 *
 * Its bytes, and a zero. The two lowest and the two highest bytes are written as pairs, so that 0 and 0xff
 * are free for the end and for NULL.
 */

enum { LOW_ESCAPE = 1, HIGH_ESCAPE = 0xfe, MOST_SHORT_TEXT = 2 * CELL_INLINE + 1 };

typedef uint8_t Bytes __attribute__((vector_size(sizeof(Cell))));

/* Of the first `size` of 16 bytes. */
static inline bool needs_escape(Bytes bytes, size_t size) {
    CellBits found = (CellBits)(bytes + 2 < 4);
    if (size < sizeof bytes) found &= cell_shapes[size].keep;
    return found[0] | found[1];
}

static uint8_t *put_escaped(uint8_t *at, const uint8_t *bytes, size_t size, uint8_t flip) {
    for (size_t i = 0; i < size; i++) {
        bool is_plain = bytes[i] > LOW_ESCAPE && bytes[i] < HIGH_ESCAPE;
        if (!is_plain) *at++ = (bytes[i] <= LOW_ESCAPE ? LOW_ESCAPE : HIGH_ESCAPE) ^ flip;
        *at++ = (uint8_t)(is_plain ? bytes[i] : 1 + bytes[i] % 2) ^ flip;
    }
    return at;
}

static inline uint8_t *put_text(uint8_t *at, const Cell *text, uint8_t flip) {
    const uint8_t *from = (const uint8_t *)cell_data(text);
    size_t left = cell_size(*text);
    for (Bytes bytes; left;) {
        size_t size = min_size(left, sizeof bytes);
        if (size < sizeof bytes && cell_is_long(*text)) { /* its last 16 bytes, so as not to read past it */
            size_t again = sizeof bytes - size;
            memcpy(&bytes, from - again, sizeof bytes);
            if (needs_escape(bytes, sizeof bytes)) break;
            bytes ^= flip;
            memcpy(at - again, &bytes, sizeof bytes);
        } else {
            memcpy(&bytes, from, sizeof bytes);
            if (needs_escape(bytes, size)) break;
            bytes ^= flip;
            memcpy(at, &bytes, sizeof bytes);
        }
        at += size;
        from += size;
        left -= size;
    }
    if (UNLIKELY(left)) at = put_escaped(at, from, left, flip);
    *at = flip;
    return at + 1;
}

static void put_texts(Cursors *rows, const Cell *texts, SortKey key) {
    bool has_nulls = key.value->type != TYPE_FIELD;
    uint8_t flip = (uint8_t)flip_if(key.descending);
    for (size_t i = 0, count = rows->count; i < count; i++)
        rows->ends[i] = has_nulls && cell_is_empty(texts[i]) ? put_null(rows->ends[i], key)
                                                             : put_text(rows->ends[i], &texts[i], flip);
}

/* ---- Whole rows ---- */

/* The most bytes that keys take: `common` in any row, and more in a row of large values. */
typedef struct {
    Env *env;
    Arena *arena;
    size_t count, common, extras[BATCH_ROWS];
} Room;

static bool measure(Room *room, Column *column) {
    TRY(column);
    room->common += column->is_number ? MOST_SMALL : MOST_SHORT_TEXT;
    if (!column->is_number) {
        const Cell *texts = column_cells(room->env, room->arena, column, room->count);
        TRY(texts);
        for (size_t i = 0; i < room->count; i++)
            room->extras[i] += cell_is_long(texts[i]) ? 2 * cell_size(texts[i]) : 0;
    } else if (!column->narrow && !column->is_float) {
        for (size_t i = 0; i < room->count; i++)
            room->extras[i] += extra_for_number(column->cells[i]);
    }
    return true;
}

static bool make_room(const Room *room, Cursors *rows) {
    size_t common = room->common + sizeof(uint64_t), total = 0;
    for (size_t i = 0; i < room->count; i++) {
        if (room->extras[i] > LONGEST_KEY) return env_fail(room->env, "a row's sort keys exceed 512 MiB");
        total += common + room->extras[i];
    }
    uint8_t *bytes = arena_alloc(room->env, room->arena, total);
    TRY(bytes);
    rows->count = room->count;
    for (size_t i = 0; i < room->count; bytes += common + room->extras[i++])
        rows->begins[i] = rows->ends[i] = bytes;
    return true;
}

static void store_keys(const Cursors *rows, Cell *out) {
    for (size_t i = 0; i < rows->count; i++)
        cell_store(&out[i], (const char *)rows->begins[i], (size_t)(rows->ends[i] - rows->begins[i]));
}

static void put_column(Cursors *rows, const Column *column, SortKey key) {
    if (!column->is_number)
        put_texts(rows, column->cells, key);
    else if (column->is_float)
        put_floats(rows, column->reals, key);
    else if (!column->narrow)
        put_number_cells(rows, column->cells, key);
    else if (column->scale)
        put_narrow(rows, column->ints, column->scale, key);
    else
        put_narrow(rows, column->ints, 0, key);
}

/* The columns have been loaded. False if the keys may not fit short cells. */
static bool build_in_vectors(Frame *frame, const SortKeys *keys, size_t leading, RowKeys *out) {
    size_t size = 0;
    for (size_t k = 0; k < keys->count; k++)
        size += short_key_size(frame_get(frame, keys->items[k].value));
    TRY(size && size <= CELL_INLINE);
    for (size_t k = 0; k < keys->count; k++) {
        SortKey key = keys->items[k];
        sort_key_kernels(frame->evaluator->env)
            ->append((KeyColumn){frame_get(frame, key.value), key.descending, key.nulls_first}, !k,
                     frame->count, out->cells);
        for (size_t i = 0, count = frame->count; k + 1 == leading && i < count; i++)
            out->lead_sizes[i] = (uint32_t)(out->cells[i].high >> CELL_TAG_SHIFT);
    }
    return true;
}

bool row_keys_build(Frame *frame, const SortKeys *keys, size_t leading, RowKeys *out) {
    Cursors rows;
    Room room = {frame->evaluator->env, frame->arena, .count = frame->count};
    for (size_t k = 0; k < keys->count; k++)
        TRY(measure(&room, frame_get(frame, keys->items[k].value)));
    if (build_in_vectors(frame, keys, leading, out)) return true;
    TRY(make_room(&room, &rows));
    for (size_t k = 0; k < keys->count; k++) {
        put_column(&rows, frame_get(frame, keys->items[k].value), keys->items[k]);
        for (size_t i = 0; k + 1 == leading && i < rows.count; i++)
            out->lead_sizes[i] = (uint32_t)(rows.ends[i] - rows.begins[i]);
    }
    store_keys(&rows, out->cells);
    return true;
}

bool row_keys_of_column(Env *env, Arena *arena, Column *column, size_t count, SortKey key, Cell *out) {
    Cursors rows;
    Room room = {env, arena, .count = count};
    TRY(measure(&room, column) && make_room(&room, &rows));
    put_column(&rows, column, key);
    store_keys(&rows, out);
    return true;
}
