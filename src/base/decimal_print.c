/* Numbers as plain text, and as bytes that sort. */
#include "base/decimal_big.h"
#include "base/digits.h"

enum { SMALL_DIGITS = 24, SHORT_TEXT = 64 };

/* The number is `digits` times 10^-scale. There is no leading zero, so zero has no digits. */
typedef struct {
    char *digits; /* with a spare byte before them, for a carry */
    long count, scale;
    bool negative;
    char small[SMALL_DIGITS + SHORT_TEXT];
} Digits;

static void small_digits(Cell number, Digits *out) {
    uint64_t magnitude = magnitude_of((int64_t)number.low), upper = magnitude / EIGHT_DIGITS;
    uint64_t words[] = {upper / EIGHT_DIGITS ? spread_digits((uint32_t)(upper / EIGHT_DIGITS)) : 0,
                        spread_digits((uint32_t)(upper % EIGHT_DIGITS)),
                        spread_digits((uint32_t)(magnitude % EIGHT_DIGITS))};
    long zeros = SMALL_DIGITS;
    for (long i = 2; i >= 0; i--) {
        zeros = words[i] ? 8 * i + __builtin_ctzll(words[i]) / 8 : zeros;
        memcpy(out->small + 8 * i, &(uint64_t){words[i] | EACH_BYTE('0')}, sizeof *words);
    }
    out->digits = out->small + zeros;
    out->count = SMALL_DIGITS - zeros;
    out->scale = decimal_small_scale(number);
    out->negative = (int64_t)number.low < 0;
}

static bool find_digits(Env *env, Arena *arena, Cell number, Digits *out) {
    if (decimal_is_small(number)) {
        small_digits(number, out);
        return true;
    }
    mpz_t mantissa;
    out->scale = decimal_unpack(number, mantissa);
    out->negative = mpz_sgn(mantissa) < 0;
    mpz_abs(mantissa, mantissa);
    char *room = arena_alloc(env, arena, mpz_sizeinbase(mantissa, 10) + 3);
    if (room) {
        out->digits = mpz_get_str(room + 1, 10, mantissa);
        out->count = (long)strlen(out->digits);
    }
    mpz_clear(mantissa);
    return room != nullptr;
}

static void drop_trailing_zeros(Digits *number, long least_scale) {
    while (number->count && number->scale > least_scale && number->digits[number->count - 1] == '0') {
        number->count--;
        number->scale--;
    }
    if (!number->count) number->scale = 0;
}

static void round_half_away(Digits *number, long places) {
    if (number->scale <= places) return;
    long kept = number->count - (number->scale - places);
    bool carry = kept >= 0 && number->digits[kept] >= '5';
    number->count = kept < 0 ? 0 : kept;
    number->scale = places;
    for (long i = number->count - 1; carry && i >= 0; i--) {
        carry = number->digits[i] == '9';
        number->digits[i] = (char)(carry ? '0' : number->digits[i] + 1);
    }
    if (!carry) return;
    *--number->digits = '1';
    number->count++;
}

static char *put_zeros(char *at, long count) {
    return count > 0 ? (char *)memset(at, '0', (size_t)count) + count : at;
}

static char *put_digits(char *at, const char *digits, long count) {
    if (count > 16) return mempcpy(at, digits, (size_t)count);
    memcpy(at, digits, 16); /* a copy of fixed size is one instruction, and both buffers have room for it */
    return at + count;
}

static char *put_number(char *at, const Digits *number, long places) {
    long whole = number->count > number->scale ? number->count - number->scale : 0;
    *at = '-';
    at += number->negative && number->count;
    at = whole ? put_digits(at, number->digits, whole) : put_zeros(at, 1);
    if (!places) return at;
    *at++ = '.';
    at = put_zeros(at, number->scale - number->count);
    at = put_digits(at, number->digits + whole, number->count - whole);
    return put_zeros(at, places - number->scale);
}

bool decimal_to_text(Env *env, Arena *arena, Cell number, int places, Cell *text) {
    if (cell_is_empty(number)) {
        *text = number;
        return true;
    }
    if (number.high == decimal_small(0, 0).high && number.low < EIGHT_DIGITS && places <= 0) {
        *text = eight_digit_cell((uint32_t)number.low);
        return true;
    }
    Digits digits;
    TRY(find_digits(env, arena, number, &digits));
    if (places == DECIMAL_SHORTEST)
        drop_trailing_zeros(&digits, 0);
    else
        round_half_away(&digits, places);
    long shown = places == DECIMAL_SHORTEST ? digits.scale : places;
    size_t room = (size_t)(digits.count + shown) + sizeof "-0.";
    char local[SHORT_TEXT + 16], *bytes = room <= SHORT_TEXT ? local : arena_alloc(env, arena, room);
    TRY(bytes);
    cell_store(text, bytes, (size_t)(put_number(bytes, &digits, shown) - bytes));
    if (bytes != local) return true;
    return cell_keep(env, arena, text);
}

enum { KEY_NEGATIVE = 1, KEY_ZERO, KEY_POSITIVE, KEY_MISSING, EXPONENT_BIAS = 1 << 23 };

/* What decimal_sort_key() gives for a magnitude from 1 to below 10^8, put together in registers. */
static Cell small_sort_key(uint32_t magnitude, unsigned scale, bool inverted) {
    enum { HEAD = 4 };
    uint64_t digits = spread_digits(magnitude);
    unsigned zeros = (unsigned)__builtin_ctzll(digits) / 8;
    digits >>= 8 * zeros;
    uint64_t pairs = (digits * 10 + (digits >> 8)) & 0x00ff00ff00ff00ff;
    pairs = (pairs | pairs >> 8) & 0x0000ffff0000ffff;
    pairs = (uint32_t)(pairs | pairs >> 16);
    size_t count = (size_t)(71 - __builtin_clzll(pairs)) / 8, size = HEAD + count + 1;
    uint64_t head = __builtin_bswap32(8 - zeros - scale + EXPONENT_BIAS),
             tail = pairs + (0x01010101 >> (32 - 8 * count));
    CellBits flip = cell_shapes[size].keep & -(uint64_t)inverted;
    return (Cell){(((head | tail << 8 * HEAD) ^ flip[0]) & ~(uint64_t)UINT8_MAX) |
                      (inverted ? KEY_NEGATIVE : KEY_POSITIVE),
                  flip[1] | (uint64_t)size << CELL_TAG_SHIFT};
}

/* A class, a three-byte exponent, pairs of digits, and an end mark below any pair; all but the class are
 * inverted for a negative number. */
bool decimal_sort_key(Env *env, Arena *arena, Cell number, bool descending, Cell *key) {
    if (cell_is_empty(number) || (decimal_is_small(number) && !number.low)) {
        *key = cell_of(&(char){cell_is_empty(number) ? KEY_MISSING : KEY_ZERO}, 1);
        return true;
    }
    int64_t mantissa = (int64_t)number.low;
    if (decimal_is_small(number) && magnitude_of(mantissa) < EIGHT_DIGITS) {
        *key = small_sort_key((uint32_t)magnitude_of(mantissa), decimal_small_scale(number),
                              (mantissa < 0) != descending);
        return true;
    }
    Digits digits;
    TRY(find_digits(env, arena, number, &digits));
    drop_trailing_zeros(&digits, LONG_MIN);
    bool inverted = digits.negative != descending;
    uint8_t *bytes = arena_alloc(env, arena, (size_t)digits.count / 2 + 6), flip = inverted ? 0xff : 0;
    TRY(bytes);
    size_t size = 0;
    bytes[size++] = inverted ? KEY_NEGATIVE : KEY_POSITIVE;
    for (int shift = 16; shift >= 0; shift -= 8)
        bytes[size++] = (uint8_t)((digits.count - digits.scale + EXPONENT_BIAS) >> shift) ^ flip;
    for (long i = 0; i < digits.count; i += 2) {
        int second = i + 1 < digits.count ? digits.digits[i + 1] - '0' : 0;
        bytes[size++] = (uint8_t)(1 + (digits.digits[i] - '0') * 10 + second) ^ flip;
    }
    bytes[size++] = flip;
    cell_store(key, (char *)bytes, size);
    return true;
}
