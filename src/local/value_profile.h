/* What is learnt about one value of a join's right side while its rows arrive. It decides how the table
 * stores the value, and how a key is indexed and filtered. */
#pragma once

#include "base/column.h"
#include "expr/expr.h"

/* It starts zeroed, and the ranks combine theirs by taking the maximum of each member. */
typedef struct {
    /* Of a key, NULL aside: */
    uint64_t has_other_keys; /* than whole numbers from 0 on */
    uint64_t highest, lowest_inverted;
    /* Of any other text: its size, or more than CELL_INLINE if it is long. */
    uint64_t longest;
    /* Of any other exact number: */
    uint64_t has_cells; /* some batch was not narrow */
    uint64_t bits, most_scale, least_scale_inverted;
} ValueProfile;

/* The keys are as column_keys() gives them. */
void profile_add_keys(const Env *env, ValueProfile *profile, Type type, const Cell *keys, size_t count);
void profile_add_texts(ValueProfile *profile, const Cell *texts, size_t count);
void profile_add_values(ValueProfile *profile, const Column *column);

static inline int64_t profile_lowest_key(const ValueProfile *profile) {
    return (int64_t)min_size(~profile->lowest_inverted, profile->highest);
}

/* How many numbers there are from the lowest key to the highest; 0 if some key is no whole number. */
static inline uint64_t profile_key_span(const ValueProfile *profile) {
    return profile->has_other_keys ? 0 : profile->highest - (uint64_t)profile_lowest_key(profile) + 1;
}

/* Whether all values are 64-bit integers on one scale. */
static inline bool profile_is_narrow(const ValueProfile *profile) {
    return !profile->has_cells && profile->most_scale == ~profile->least_scale_inverted;
}
