#include "simd/elementary.h"

#include <float.h>
#include <gmp.h>

/* 2 pi, with enough binary places that the largest double leaves a remainder of 170 good ones. */
enum { TURN_PLACES = 1196 };
static const char turn_digits[] =
    "6487ed5110b4611a62633145c06e0e68948127044533e63a0105df531d89cd9128a5043cc71a026ef7ca8cd9e69d218d9815"
    "8536f92f8a1ba7f09ab6b6a8e122f242dabb312f3f637a262174d31bf6b585ffae5b7a035bf6f71c35fdad44cfd2d74f9208"
    "be258ff324943328f6722d9ee1003e5c50b1df82cc6d241b0e2ae9cd348b1fd47e9267afc1b2ae91ee51d6cb0e3179ab1042";

void angle_within_turn(double angle, double *high, double *low) {
    enum { KEPT_PLACES = 160 };
    int exponent;
    mpz_t rest, other;
    mpz_init_set_d(rest, ldexp(frexp(angle, &exponent), DBL_MANT_DIG));
    mpz_mul_2exp(rest, rest, (mp_bitcnt_t)(TURN_PLACES + exponent - DBL_MANT_DIG));
    mpz_init_set_str(other, turn_digits, 16);
    mpz_tdiv_r(rest, rest, other);
    mpz_tdiv_q_2exp(rest, rest, TURN_PLACES - KEPT_PLACES);
    mpz_set_d(other, mpz_get_d(rest));
    mpz_sub(rest, rest, other);
    *high = ldexp(mpz_get_d(other), -KEPT_PLACES);
    *low = ldexp(mpz_get_d(rest), -KEPT_PLACES);
    mpz_clears(rest, other, nullptr);
}
