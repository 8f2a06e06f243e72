#include "io/columnar/values.h"

#include "base/decimal_big.h"
#include "base/read_ahead.h"
#include "base/text.h"
#include "base/timestamp.h"
#include "io/table.h"
#include "simd/unpack.h"

enum { JULIAN_DAY_OF_1970 = 2440588, LONGEST_DECIMAL = 166 /* bytes for DECIMAL_MAX_DIGITS */ };

static bool complain(ValueDecoder *decoder, const char *complaint) {
    decoder->complaint = complaint;
    return false;
}

static bool outside_calendar(ValueDecoder *decoder) {
    return complain(decoder, "holds a date outside the years 0 to 9999");
}

static ByteReader next_value(const ColumnarField *field, ByteReader *in) {
    return field->size ? bytes_split(in, field->size) : bytes_sized(in);
}

/* ---- Numbers ---- */

/* From two's complement, with the most significant byte first. */
static bool pack_big_number(ValueDecoder *decoder, const uint8_t *bytes, size_t size, Cell *number) {
    if (size > LONGEST_DECIMAL) return complain(decoder, "holds a number of more than 400 digits");
    mpz_t value, modulus;
    mpz_inits(value, modulus, nullptr);
    mpz_import(value, size, 1, 1, 0, 0, bytes);
    if (bytes[0] >> 7) mpz_setbit(modulus, 8 * size);
    mpz_sub(value, value, modulus);
    bool is_packed = decimal_pack(decoder->env, decoder->arena, value, (int)decoder->field->scale, number);
    mpz_clears(value, modulus, nullptr);
    return is_packed;
}

static bool pack_number(ValueDecoder *decoder, Int128 value, Cell *number) {
    if (LIKELY(value > INT64_MIN && value <= INT64_MAX && decoder->field->scale <= DECIMAL_INT_DIGITS)) {
        *number = decimal_small((int64_t)value, decoder->field->scale);
        return true;
    }
    UInt128 swapped =
        (UInt128)__builtin_bswap64((uint64_t)value) << 64 | __builtin_bswap64((uint64_t)(value >> 64));
    return pack_big_number(decoder, (const uint8_t *)&swapped, sizeof swapped, number);
}

/* Reads 16 bytes, of which the first `size` count. */
static Int128 big_endian_at(const uint8_t *bytes, size_t size) {
    uint64_t words[2];
    memcpy(words, bytes, sizeof words);
    UInt128 value = (UInt128)__builtin_bswap64(words[0]) << 64 | __builtin_bswap64(words[1]);
    return (Int128)value >> (128 - 8 * size);
}

/* The usual case: values of one size that all fit a narrow column. Otherwise it takes nothing. */
static bool decode_narrow_decimals(const ColumnarField *field, ByteReader *in, size_t count, Column *out) {
    size_t size = field->size, low_size = min_size(size, sizeof(int64_t)), high_size = size - low_size;
    TRY(size && size <= sizeof(Int128) && field->scale <= DECIMAL_INT_DIGITS &&
        count * size <= bytes_left(in));
    uint64_t magnitudes = 0, excess = 0, high_mask = high_size ? UINT64_MAX >> (64 - 8 * high_size) : 0;
    for (size_t row = 0; row < count; row++) {
        uint64_t high, low;
        memcpy(&high, in->at + row * size, sizeof high);
        memcpy(&low, in->at + row * size + high_size, sizeof low);
        int64_t value = (int64_t)__builtin_bswap64(low) >> (64 - 8 * low_size);
        excess |= high ^ (uint64_t)(value >> 63);
        magnitudes |= value < 0 ? -(uint64_t)value : (uint64_t)value;
        out->ints[row] = value;
    }
    TRY(!(excess & high_mask) && magnitudes <= INT64_MAX);
    in->at += count * size;
    column_set_ints(out, field->scale, bit_length(magnitudes), false);
    return true;
}

static bool decode_decimals(ValueDecoder *decoder, ByteReader *in, size_t count, Column *out) {
    if (decode_narrow_decimals(decoder->field, in, count, out)) return true;
    for (size_t row = 0; row < count; row++) {
        ByteReader value = next_value(decoder->field, in);
        size_t size = bytes_left(&value);
        TRY(size);
        if (size <= sizeof(Int128))
            TRY(pack_number(decoder, big_endian_at(value.at, size), &out->cells[row]));
        else
            TRY(pack_big_number(decoder, value.at, size, &out->cells[row]));
    }
    column_narrow(out, count);
    return true;
}

static bool has_negative(const int64_t *values, size_t count) {
    int64_t all = 0;
    for (size_t row = 0; row < count; row++)
        all |= values[row];
    return all < 0;
}

static bool decode_integers(ValueDecoder *decoder, const uint8_t *bytes, size_t count, Column *out) {
    const ColumnarField *field = decoder->field;
    const UnpackKernels *kernels = unpack_kernels(decoder->env);
    uint64_t magnitudes = field->physical == PHYSICAL_INT64 ? kernels->copy_signed(bytes, count, out->ints)
                          : field->is_unsigned              ? kernels->widen_unsigned(bytes, count, out->ints)
                                                            : kernels->widen_signed(bytes, count, out->ints);
    bool is_wide = magnitudes > INT64_MAX || (field->is_unsigned && has_negative(out->ints, count));
    if (!is_wide && field->scale <= DECIMAL_INT_DIGITS) {
        column_set_ints(out, field->scale, bit_length(magnitudes), false);
        return true;
    }
    for (size_t row = 0; row < count; row++) {
        Int128 value = field->is_unsigned ? (Int128)(uint64_t)out->ints[row] : out->ints[row];
        TRY(pack_number(decoder, value, &out->cells[row]));
    }
    column_set_cells(out, true);
    return true;
}

static double half_value(unsigned bits) {
    int exponent = bits >> 10 & 31;
    unsigned fraction = bits & 1023;
    double magnitude = exponent ? ldexp(1024 + fraction, exponent - 25) : ldexp(fraction, -24);
    if (exponent == 31) magnitude = fraction ? NAN : INFINITY;
    return bits >> 15 ? -magnitude : magnitude;
}

static void decode_floats(const ValueDecoder *decoder, const uint8_t *bytes, size_t count, Column *out) {
    Type type = decoder->field->type;
    if (type == TYPE_FLOAT) memcpy(out->reals, bytes, count * sizeof(double));
    if (type == TYPE_SINGLE) unpack_kernels(decoder->env)->widen_floats(bytes, count, out->reals);
    for (size_t row = 0; type == TYPE_HALF && row < count; row++)
        out->reals[row] = half_value(bytes[2 * row] | (unsigned)bytes[2 * row + 1] << 8);
    column_set_floats(out);
}

/* ---- Times ---- */

static bool decode_dates(ValueDecoder *decoder, const uint8_t *bytes, size_t count, Column *out) {
    if (!unpack_kernels(decoder->env)->days_to_dates(bytes, count, out->ints))
        return outside_calendar(decoder);
    column_set_ints(out, 0, DATE_BITS, false);
    return true;
}

/* No count of nanoseconds leaves the calendar, and the column's bound clears most other batches. */
static bool check_timestamps(ValueDecoder *decoder, size_t count, const Column *column) {
    if (decoder->field->scale == TIMESTAMP_PLACES) return true;
    int64_t day = SECONDS_PER_DAY * powers_of_ten[decoder->field->scale];
    if (column->narrow && column->bits < bit_length((uint64_t)(-FIRST_DAY * day))) return true;
    for (size_t row = 0; row < count; row++)
        if (column->ints[row] < FIRST_DAY * day || column->ints[row] >= (LAST_DAY + 1) * day)
            return outside_calendar(decoder);
    return true;
}

/* INT96: nanoseconds of the day, and then the Julian day. */
static bool decode_julian_times(ValueDecoder *decoder, ByteReader *in, size_t count, Column *out) {
    for (size_t row = 0; row < count; row++) {
        DayAndTime parts = {.nanoseconds = (int64_t)bytes_integer(in, sizeof(int64_t))};
        parts.days = (int64_t)(int32_t)bytes_integer(in, sizeof(int32_t)) - JULIAN_DAY_OF_1970;
        TRY(!in->failed && timestamp_join(decoder->env, decoder->arena, parts, &out->cells[row]));
        if (cell_is_empty(out->cells[row])) return outside_calendar(decoder);
    }
    column_narrow(out, count);
    return true;
}

/* ---- Text ---- */

/* A page of texts is often larger than the cache, and each value's place is known only from the one before.
 */
enum { TEXT_READ_AHEAD = 4096 };

/* Takes values for as long as they have the first one's size, as ids do, and are ordinary. Their places are
 * then known beforehand, which halves the time. Returns how many it took. */
static size_t decode_alike_texts(ByteReader *in, size_t count, Cell *cells) {
    ByteReader ahead = *in;
    uint32_t size = (uint32_t)bytes_integer(&ahead, sizeof size), next;
    size_t stride = sizeof size + size, taken = 0;
    if (!size || size > MAX_ROW_BYTES || count * stride > bytes_left(in)) return 0;
    for (const uint8_t *at = in->at; taken < count; taken++, at += stride) {
        prefetch_at(at, TEXT_READ_AHEAD);
        memcpy(&next, at, sizeof next);
        if (next != size || !at[sizeof size]) break;
        cell_store(&cells[taken], (const char *)at + sizeof size, size);
    }
    in->at += taken * stride;
    return taken;
}

static bool decode_texts(ValueDecoder *decoder, ByteReader *bytes, size_t count, Column *out) {
    size_t taken = decoder->field->size ? 0 : decode_alike_texts(bytes, count, out->cells);
    ByteReader in = *bytes; /* a copy stays in registers */
    for (Cell *cell = out->cells + taken; cell < out->cells + count; cell++) {
        prefetch_at(in.at, TEXT_READ_AHEAD);
        ByteReader value = next_value(decoder->field, &in);
        size_t size = bytes_left(&value);
        if (UNLIKELY(size > MAX_ROW_BYTES))
            return complain(decoder, "holds a value that is longer than the limit of 8 MiB");
        cell_store(cell, (const char *)value.at, size);
        if (UNLIKELY(!size || !*value.at)) TRY(text_from_bytes(decoder->env, decoder->arena, cell));
    }
    *bytes = in;
    column_set_cells(out, false);
    return !in.failed;
}

static bool decode_uuids(ValueDecoder *decoder, const uint8_t *bytes, size_t count, Column *out) {
    enum { UUID_TEXT_SIZE = 36 };
    char *at = arena_alloc(decoder->env, decoder->arena, count * UUID_TEXT_SIZE);
    TRY(at);
    for (size_t row = 0; row < count; row++) {
        out->cells[row] = cell_long(at, UUID_TEXT_SIZE);
        for (size_t i = 0; i < 16; i++, bytes++) {
            if (i == 4 || i == 6 || i == 8 || i == 10) *at++ = '-';
            *at++ = "0123456789abcdef"[*bytes >> 4];
            *at++ = "0123456789abcdef"[*bytes & 15];
        }
    }
    column_set_cells(out, false);
    return true;
}

bool values_decode(ValueDecoder *decoder, ByteReader *in, size_t count, Column *out) {
    const ColumnarField *field = decoder->field;
    assert(count <= BATCH_ROWS && field->physical != PHYSICAL_BOOLEAN);
    if (field->physical == PHYSICAL_INT96) return decode_julian_times(decoder, in, count, out);
    if (field->type == TYPE_NUMBER && field->physical >= PHYSICAL_BYTE_ARRAY)
        return decode_decimals(decoder, in, count, out);
    if (field->type == TYPE_TEXT && field->logical != LOGICAL_UUID)
        return decode_texts(decoder, in, count, out);

    const uint8_t *bytes = bytes_take(in, count * field->size);
    TRY(bytes);
    if (field->logical == LOGICAL_UUID) return decode_uuids(decoder, bytes, count, out);
    if (type_is_float(field->type)) {
        decode_floats(decoder, bytes, count, out);
        return true;
    }
    if (field->type == TYPE_DATE) return decode_dates(decoder, bytes, count, out);
    TRY(decode_integers(decoder, bytes, count, out));
    return field->type != TYPE_TIMESTAMP || check_timestamps(decoder, count, out);
}

ALWAYS_INLINE void copy_picked(const uint8_t *bytes, size_t size, const uint32_t *picks, size_t count,
                               uint8_t *out) {
    for (size_t i = 0; i < count; i++)
        memcpy(out + i * size, bytes + picks[i] * size, size);
}

bool values_decode_picked(ValueDecoder *decoder, const uint8_t *bytes, const uint32_t *picks, size_t count,
                          Column *out) {
    size_t size = decoder->field->size;
    uint8_t *picked = arena_alloc(decoder->env, decoder->arena, count * size);
    TRY(picked);
    if (size == sizeof(int32_t))
        copy_picked(bytes, sizeof(int32_t), picks, count, picked);
    else if (size == sizeof(int64_t))
        copy_picked(bytes, sizeof(int64_t), picks, count, picked);
    else
        copy_picked(bytes, size, picks, count, picked);
    ByteReader in = bytes_at(picked, count * size);
    return values_decode(decoder, &in, count, out);
}

bool values_skip(const ColumnarField *field, ByteReader *in, size_t count) {
    if (field->size) return bytes_take(in, count * field->size) != nullptr;
    for (size_t i = 0; i < count && !in->failed; i++)
        bytes_sized(in);
    return !in->failed;
}
