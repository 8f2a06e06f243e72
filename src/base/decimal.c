/* Exact arithmetic. */
#include <assert.h>
#include <float.h>
#include <math.h>
#include <stdckdint.h>

#include "base/decimal_big.h"

static_assert(sizeof(mp_limb_t) == 8, "limbs are stored in checkpoints as 64-bit words");

enum { QUOTIENT_DIGITS = 15, MAX_SMALL_SCALE = UINT8_MAX, SUM_LIMBS = 3 };

const int64_t powers_of_ten[DECIMAL_INT_DIGITS + 1] = {
    1,
    10,
    100,
    1000,
    10000,
    100000,
    1000000,
    10000000,
    100000000,
    1000000000,
    10000000000,
    100000000000,
    1000000000000,
    10000000000000,
    100000000000000,
    1000000000000000,
    10000000000000000,
    100000000000000000,
    1000000000000000000,
};

typedef struct {
    int32_t scale, signed_limbs;
} BigHeader;

typedef struct {
    Int128 mantissa;
    int scale;
} Wide;

static char *big_bytes(Cell big) {
    assert(cell_is_long(big));
    return (char *)(uintptr_t)big.low;
}

static BigHeader big_header(Cell number) {
    BigHeader header;
    memcpy(&header, big_bytes(number), sizeof header);
    return header;
}

static size_t limb_count(BigHeader header) {
    return magnitude_of(header.signed_limbs);
}

static mp_limb_t limb_at(Cell big, size_t index) {
    mp_limb_t limb;
    memcpy(&limb, big_bytes(big) + sizeof(BigHeader) + index * sizeof limb, sizeof limb);
    return limb;
}

ALWAYS_INLINE bool pack_limbs(Env *env, Arena *arena, BigHeader header, const void *limbs, Cell *number) {
    size_t size = limb_count(header) * sizeof(mp_limb_t);
    char *bytes = arena_alloc(env, arena, sizeof header + size);
    TRY(bytes);
    memcpy(bytes, &header, sizeof header);
    memcpy(bytes + sizeof header, limbs, size);
    *number = cell_long(bytes, sizeof header + size);
    return true;
}

ALWAYS_INLINE bool wide_pack(Env *env, Arena *arena, Wide wide, Cell *number) {
    UInt128 magnitude = wide.mantissa < 0 ? -(UInt128)wide.mantissa : (UInt128)wide.mantissa;
    if (magnitude <= INT64_MAX && (wide.scale <= MAX_SMALL_SCALE || !magnitude)) {
        *number = decimal_small((int64_t)wide.mantissa, (uint8_t)wide.scale);
        return true;
    }
    int32_t sign = wide.mantissa < 0 ? -1 : 1;
    if (magnitude >> 64) return pack_limbs(env, arena, (BigHeader){wide.scale, 2 * sign}, &magnitude, number);
    return pack_limbs(env, arena, (BigHeader){wide.scale, sign}, &magnitude, number);
}

ALWAYS_INLINE bool wide_unpack(Cell number, Wide *wide) {
    if (decimal_is_small(number)) {
        *wide = (Wide){(int64_t)number.low, (int)decimal_small_scale(number)};
        return true;
    }
    BigHeader header = big_header(number);
    size_t limbs = limb_count(header);
    if (limbs > 2) return false;
    UInt128 high = limbs > 1 ? limb_at(number, 1) : 0;
    Int128 magnitude = (Int128)(high << 64 | limb_at(number, 0));
    if (magnitude < 0) return false;
    *wide = (Wide){header.signed_limbs < 0 ? -magnitude : magnitude, header.scale};
    return true;
}

int decimal_unpack(Cell number, mpz_t mantissa) {
    if (decimal_is_small(number)) {
        mpz_init_set_si(mantissa, (int64_t)number.low);
        return (int)decimal_small_scale(number);
    }
    BigHeader header = big_header(number);
    size_t size = cell_size(number) - sizeof header;
    mpz_init(mantissa);
    mp_limb_t *limbs = mpz_limbs_write(mantissa, (mp_size_t)(size / sizeof *limbs));
    memcpy(limbs, cell_data(&number) + sizeof header, size);
    mpz_limbs_finish(mantissa, header.signed_limbs);
    return header.scale;
}

void mpz_shift_places(mpz_t value, unsigned places) {
    if (!places) return;
    mpz_t factor;
    mpz_init(factor);
    mpz_ui_pow_ui(factor, 10, places);
    mpz_mul(value, value, factor);
    mpz_clear(factor);
}

bool decimal_pack(Env *env, Arena *arena, mpz_t mantissa, int scale, Cell *number) {
    if (scale < 0) mpz_shift_places(mantissa, (unsigned)-scale);
    scale = scale < 0 ? 0 : scale;
    if (mpz_fits_slong_p(mantissa)) return wide_pack(env, arena, (Wide){mpz_get_si(mantissa), scale}, number);
    BigHeader header = {scale, mpz_sgn(mantissa) * (int32_t)mpz_size(mantissa)};
    return pack_limbs(env, arena, header, mpz_limbs_read(mantissa), number);
}

ALWAYS_INLINE bool wide_rescale(Wide *wide, int scale) {
    while (wide->scale < scale) {
        int places = scale - wide->scale < DECIMAL_INT_DIGITS ? scale - wide->scale : DECIMAL_INT_DIGITS;
        if (ckd_mul(&wide->mantissa, wide->mantissa, powers_of_ten[places])) return false;
        wide->scale += places;
    }
    return true;
}

ALWAYS_INLINE bool wide_align(Wide *a, Wide *b) {
    return wide_rescale(a, b->scale) && wide_rescale(b, a->scale);
}

static int count_digits(uint64_t value) {
    int digits = (64 - __builtin_clzll(value | 1)) * 1233 >> 12;
    return digits + (digits <= DECIMAL_INT_DIGITS && value >= (uint64_t)powers_of_ten[digits]);
}

static bool wide_divide(Wide a, Wide b, Wide *result) {
    if (a.mantissa != (int64_t)a.mantissa || b.mantissa != (int64_t)b.mantissa) return false;
    Wide top = {magnitude_of((int64_t)a.mantissa), 0}, bottom = {magnitude_of((int64_t)b.mantissa), 0};
    int places =
        QUOTIENT_DIGITS + count_digits((uint64_t)bottom.mantissa) - count_digits((uint64_t)top.mantissa);
    if (!wide_rescale(&top, places) || !wide_rescale(&bottom, -places)) return false;
    if (top.mantissa >= bottom.mantissa * powers_of_ten[QUOTIENT_DIGITS]) {
        bottom.mantissa *= 10;
        places--;
    }
    int64_t quotient = (int64_t)(top.mantissa / bottom.mantissa);
    Int128 twice_rest = 2 * (top.mantissa - quotient * bottom.mantissa);
    quotient += twice_rest > bottom.mantissa || (twice_rest == bottom.mantissa && quotient % 2);
    int scale = places + a.scale - b.scale;
    for (; scale > 0 && quotient % 10 == 0; scale--)
        quotient /= 10;
    *result = (Wide){(a.mantissa < 0) != (b.mantissa < 0) ? -quotient : quotient, scale};
    return wide_rescale(result, 0);
}

/* False if 128 bits are too few. */
static bool wide_apply(DecimalOp op, Wide a, Wide b, Wide *result) {
    if (op == DECIMAL_DIVIDE) return wide_divide(a, b, result);
    if (op == DECIMAL_MULTIPLY) {
        result->scale = a.scale + b.scale;
        return !ckd_mul(&result->mantissa, a.mantissa, b.mantissa);
    }
    if (!wide_align(&a, &b)) return false;
    result->scale = a.scale;
    return op == DECIMAL_ADD ? !ckd_add(&result->mantissa, a.mantissa, b.mantissa)
                             : !ckd_sub(&result->mantissa, a.mantissa, b.mantissa);
}

static int big_align(mpz_t a, int a_scale, mpz_t b, int b_scale) {
    int scale = a_scale > b_scale ? a_scale : b_scale;
    mpz_shift_places(a, (unsigned)(scale - a_scale));
    mpz_shift_places(b, (unsigned)(scale - b_scale));
    return scale;
}

/* Leaves the rounded quotient in `a`, and returns the places by which it is shifted. */
static int big_divide(mpz_t a, mpz_t b) {
    bool negative = mpz_sgn(a) != mpz_sgn(b);
    mpz_abs(a, a);
    mpz_abs(b, b);
    /* The sizes may each be one too large, so start with too many digits. */
    int places = QUOTIENT_DIGITS + 1 + (int)mpz_sizeinbase(b, 10) - (int)mpz_sizeinbase(a, 10);
    mpz_shift_places(places > 0 ? a : b, (unsigned)magnitude_of(places));
    mpz_t quotient, rest;
    mpz_inits(quotient, rest, nullptr);
    for (;; places--, mpz_mul_ui(b, b, 10)) {
        mpz_tdiv_qr(quotient, rest, a, b);
        if (mpz_cmp_si(quotient, powers_of_ten[QUOTIENT_DIGITS]) < 0) break;
    }
    mpz_mul_2exp(rest, rest, 1);
    int beyond_half = mpz_cmp(rest, b);
    mpz_add_ui(a, quotient, beyond_half > 0 || (!beyond_half && mpz_odd_p(quotient)));
    if (negative) mpz_neg(a, a);
    mpz_clears(quotient, rest, nullptr);
    return places;
}

static bool big_apply(Env *env, Arena *arena, DecimalOp op, Cell left, Cell right, Cell *result) {
    mpz_t a, b;
    int scale = decimal_unpack(left, a), b_scale = decimal_unpack(right, b);
    if (op == DECIMAL_DIVIDE) {
        scale += big_divide(a, b) - b_scale;
    } else if (op == DECIMAL_MULTIPLY) {
        mpz_mul(a, a, b);
        scale += b_scale;
    } else {
        scale = big_align(a, scale, b, b_scale);
        (op == DECIMAL_ADD ? mpz_add : mpz_sub)(a, a, b);
    }
    bool packed = decimal_pack(env, arena, a, scale, result);
    mpz_clears(a, b, nullptr);
    return packed;
}

bool decimal_apply(Env *env, Arena *arena, DecimalOp op, Cell a, Cell b, Cell *result) {
    if (cell_is_empty(a) || cell_is_empty(b) || (op == DECIMAL_DIVIDE && decimal_is_small(b) && !b.low)) {
        *result = (Cell){};
        return true;
    }
    Wide x, y, wide;
    if (wide_unpack(a, &x) && wide_unpack(b, &y) && wide_apply(op, x, y, &wide))
        return wide_pack(env, arena, wide, result);
    return big_apply(env, arena, op, a, b, result);
}

/* The magnitude of a number on a scale no less than its own. False if that takes too many limbs. */
ALWAYS_INLINE bool scale_limbs(Cell number, int scale, mp_limb_t limbs[SUM_LIMBS], bool *is_negative) {
    Wide wide;
    if (!wide_unpack(number, &wide) || wide.scale > scale) return false;
    *is_negative = wide.mantissa < 0;
    UInt128 magnitude = *is_negative ? -(UInt128)wide.mantissa : (UInt128)wide.mantissa;
    limbs[0] = (mp_limb_t)magnitude;
    limbs[1] = (mp_limb_t)(magnitude >> 64);
    int places = scale - wide.scale;
    do {
        int step = places < DECIMAL_INT_DIGITS ? places : DECIMAL_INT_DIGITS;
        UInt128 carry = 0;
        for (size_t i = 0; i < SUM_LIMBS; i++, carry >>= 64) {
            carry += (UInt128)limbs[i] * (uint64_t)powers_of_ten[step];
            limbs[i] = (mp_limb_t)carry;
        }
        if (carry) return false;
        places -= step;
    } while (UNLIKELY(places));
    return true;
}

/* The usual case: the sum has two limbs before and after, and the value is small. */
static bool add_to_two_limbs(Cell sum, BigHeader header, Cell value) {
    unsigned places = (unsigned)header.scale - decimal_small_scale(value);
    if (limb_count(header) != 2 || !decimal_is_small(value) || places > DECIMAL_INT_DIGITS) return false;
    int64_t factor = header.signed_limbs < 0 ? -powers_of_ten[places] : powers_of_ten[places];
    Int128 magnitude = (Int128)((UInt128)limb_at(sum, 1) << 64 | limb_at(sum, 0));
    if (magnitude < 0 || ckd_add(&magnitude, magnitude, (Int128)(int64_t)value.low * factor) ||
        magnitude >> 64 <= 0)
        return false;
    memcpy(big_bytes(sum) + sizeof header, &magnitude, sizeof magnitude);
    return true;
}

bool decimal_add_in_place(Cell sum, Cell value) {
    if (!cell_is_long(sum) || cell_is_empty(value)) return false;
    BigHeader header = big_header(sum);
    if (add_to_two_limbs(sum, header, value)) return true;
    size_t count = limb_count(header);
    mp_limb_t limbs[SUM_LIMBS] = {};
    bool is_negative;
    if (count < 2 || count > SUM_LIMBS || !scale_limbs(value, header.scale, limbs, &is_negative))
        return false;
    /* A subtraction adds the complement and 1, and must then carry. */
    mp_limb_t flip = -(mp_limb_t)(is_negative != (header.signed_limbs < 0)), beyond = 0;
    UInt128 carry = flip & 1;
    for (size_t i = 0; i < SUM_LIMBS; i++, carry >>= 64) {
        carry += (UInt128)(limbs[i] ^ flip) + (i < count ? limb_at(sum, i) : 0);
        limbs[i] = (mp_limb_t)carry;
        beyond |= i < count ? 0 : limbs[i];
    }
    if (carry != (flip & 1) || beyond || !limbs[count - 1]) return false;
    for (size_t i = 0; i < SUM_LIMBS; i++)
        if (i < count) memcpy(big_bytes(sum) + sizeof header + i * sizeof *limbs, &limbs[i], sizeof *limbs);
    return true;
}

int decimal_sign(Cell number) {
    int64_t value = decimal_is_small(number) ? (int64_t)number.low : big_header(number).signed_limbs;
    return (value > 0) - (value < 0);
}

bool decimal_divide_whole(Env *env, Arena *arena, Cell a, Cell b, Cell *quotient, Cell *remainder) {
    *quotient = *remainder = (Cell){};
    if (cell_is_empty(a) || cell_is_empty(b) || !decimal_sign(b)) return true;
    Wide x, y;
    if (wide_unpack(a, &x) && wide_unpack(b, &y) && wide_align(&x, &y))
        return wide_pack(env, arena, (Wide){x.mantissa / y.mantissa, 0}, quotient) &&
               wide_pack(env, arena, (Wide){x.mantissa % y.mantissa, x.scale}, remainder);
    mpz_t top, bottom;
    int top_scale = decimal_unpack(a, top), bottom_scale = decimal_unpack(b, bottom);
    int scale = big_align(top, top_scale, bottom, bottom_scale);
    mpz_tdiv_qr(top, bottom, top, bottom);
    bool packed =
        decimal_pack(env, arena, top, 0, quotient) && decimal_pack(env, arena, bottom, scale, remainder);
    mpz_clears(top, bottom, nullptr);
    return packed;
}

/* What to add to a truncated value: -1, 0 or 1. `sign` is that of the part that was cut off. */
static int rounding_step(Rounding rounding, int sign, bool reaches_half) {
    switch (rounding) {
    case ROUND_DOWN: return -(sign < 0);
    case ROUND_UP: return sign > 0;
    case ROUND_HALF_AWAY: return reaches_half ? sign : 0;
    default: return 0;
    }
}

static bool big_round(Env *env, Arena *arena, Cell number, int64_t places, Rounding rounding, Cell *result) {
    mpz_t value, unit;
    int scale = decimal_unpack(number, value);
    /* With a unit far above the number, any other gives the same 0. */
    int64_t fewest = -(int64_t)mpz_sizeinbase(value, 10) - 1;
    int kept = (int)(places < fewest ? fewest : places > scale ? scale : places);
    mpz_init_set_ui(unit, 1);
    mpz_shift_places(unit, (unsigned)(scale - kept));
    mpz_t rest;
    mpz_init(rest);
    mpz_tdiv_qr(value, rest, value, unit);
    mpz_mul_2exp(rest, rest, 1);
    mpz_set_si(rest, rounding_step(rounding, mpz_sgn(rest), mpz_cmpabs(rest, unit) >= 0));
    mpz_add(value, value, rest);
    bool packed = decimal_pack(env, arena, value, kept, result);
    mpz_clears(value, unit, rest, nullptr);
    return packed;
}

bool decimal_round(Env *env, Arena *arena, Cell number, int64_t places, Rounding rounding, Cell *result) {
    *result = number;
    if (cell_is_empty(number)) return true;
    int64_t dropped = decimal_small_scale(number) - places;
    if (!decimal_is_small(number) || places < 0 || dropped > DECIMAL_INT_DIGITS)
        return big_round(env, arena, number, places, rounding, result);
    if (dropped <= 0) return true;
    int64_t unit = powers_of_ten[dropped], value = (int64_t)number.low / unit,
            rest = (int64_t)number.low % unit;
    int step = rounding_step(rounding, (rest > 0) - (rest < 0), 2 * magnitude_of(rest) >= (uint64_t)unit);
    *result = decimal_small(value + step, (unsigned)places);
    return true;
}

int decimal_compare(Cell a, Cell b) {
    Wide x, y;
    if (wide_unpack(a, &x) && wide_unpack(b, &y) && wide_align(&x, &y))
        return (x.mantissa > y.mantissa) - (x.mantissa < y.mantissa);
    mpz_t left, right;
    int left_scale = decimal_unpack(a, left), right_scale = decimal_unpack(b, right);
    big_align(left, left_scale, right, right_scale);
    int order = mpz_cmp(left, right);
    mpz_clears(left, right, nullptr);
    return (order > 0) - (order < 0);
}

double decimal_approximate(Cell number) {
    Wide wide;
    if (wide_unpack(number, &wide) && wide.scale <= DECIMAL_INT_DIGITS)
        return (double)wide.mantissa / (double)powers_of_ten[wide.scale];
    mpz_t mantissa, divisor;
    int scale = decimal_unpack(number, mantissa);
    mpz_init_set_ui(divisor, 1);
    mpz_shift_places(divisor, (unsigned)scale);
    long top, bottom;
    double ratio = mpz_get_d_2exp(&top, mantissa) / mpz_get_d_2exp(&bottom, divisor);
    mpz_clears(mantissa, divisor, nullptr);
    return fmax(-DBL_MAX, fmin(DBL_MAX, scalbln(ratio, top - bottom)));
}

Int128 decimal_mantissa(Cell number, unsigned scale) {
    if (decimal_is_small(number)) {
        Int128 mantissa = (int64_t)number.low;
        unsigned own = decimal_small_scale(number);
        for (; own > scale; own--)
            mantissa = (int64_t)mantissa / 10;
        for (; scale - own > DECIMAL_INT_DIGITS; own += DECIMAL_INT_DIGITS)
            mantissa *= powers_of_ten[DECIMAL_INT_DIGITS];
        return mantissa * powers_of_ten[scale - own];
    }
    mpz_t value;
    int own = decimal_unpack(number, value);
    mpz_shift_places(value, scale);
    for (; own > 0; own--)
        mpz_tdiv_q_ui(value, value, 10);
    Int128 mantissa =
        mpz_sgn(value) * (Int128)((UInt128)mpz_getlimbn(value, 1) << 64 | mpz_getlimbn(value, 0));
    mpz_clear(value);
    return mantissa;
}
