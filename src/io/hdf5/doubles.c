#include "io/hdf5/doubles.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { DOUBLE_BITS = 53 };

/* The point becomes an exponent, so that the caller's locale does not matter. */
static bool round_slowly(Env *env, Arena *arena, Cell number, double *value) {
    enum { EXPONENT_ROOM = 24 };
    Cell text;
    TRY(decimal_to_text(env, arena, number, DECIMAL_SHORTEST, &text));
    const char *bytes = cell_data(&text), *point = memchr(bytes, '.', cell_size(text));
    size_t whole = point ? (size_t)(point - bytes) : cell_size(text);
    size_t places = point ? cell_size(text) - whole - 1 : 0;
    char *digits = arena_alloc(env, arena, whole + places + EXPONENT_ROOM);
    TRY(digits);
    char *end = mempcpy(mempcpy(digits, bytes, whole), bytes + cell_size(text) - places, places);
    snprintf(end, EXPONENT_ROOM, "e-%zu", places);
    *value = strtod(digits, nullptr);
    return true;
}

/* A division of two exact doubles rounds correctly. */
bool round_to_doubles(Env *env, Arena *arena, const Column *numbers, size_t count, double *doubles) {
    if (numbers->narrow && numbers->bits <= DOUBLE_BITS) {
        double power = (double)powers_of_ten[numbers->scale];
        for (size_t row = 0; row < count; row++)
            doubles[row] = numbers->ints[row] == MISSING_INT ? NAN : (double)numbers->ints[row] / power;
        return true;
    }
    for (size_t row = 0; row < count; row++) {
        Cell number = column_number(numbers, row);
        if (cell_is_empty(number))
            doubles[row] = NAN;
        else if (decimal_is_small(number) && decimal_small_scale(number) <= DECIMAL_INT_DIGITS &&
                 !(llabs((int64_t)number.low) >> DOUBLE_BITS))
            doubles[row] = (double)(int64_t)number.low / (double)powers_of_ten[decimal_small_scale(number)];
        else
            TRY(round_slowly(env, arena, number, &doubles[row]));
    }
    return true;
}
