#include "local/value_profile.h"

#include "expr/keys.h"

void profile_add_keys(const Env *env, ValueProfile *profile, Type type, const Cell *keys, size_t count) {
    if (profile->has_other_keys) return;
    int64_t wholes[BATCH_ROWS + BATCH_PADDING];
    keys_as_wholes(env, type_is_text(type), keys, count, wholes);
    uint64_t highest = profile->highest, lowest_inverted = profile->lowest_inverted;
    for (size_t i = 0; i < count; i++) {
        if (UNLIKELY(wholes[i] < 0)) {
            profile->has_other_keys |= !cell_is_empty(keys[i]);
            continue;
        }
        highest = max_size(highest, (uint64_t)wholes[i]);
        lowest_inverted = max_size(lowest_inverted, ~(uint64_t)wholes[i]);
    }
    profile->highest = highest;
    profile->lowest_inverted = lowest_inverted;
}

void profile_add_texts(ValueProfile *profile, const Cell *texts, size_t count) {
    uint64_t highest = 0;
    for (size_t i = 0; i < count; i++)
        highest = max_size(highest, texts[i].high);
    profile->longest = max_size(profile->longest, highest >> CELL_TAG_SHIFT);
}

void profile_add_values(ValueProfile *profile, const Column *column) {
    profile->has_cells |= !column->narrow || !column->is_number;
    if (profile->has_cells) return;
    profile->bits = max_size(profile->bits, column->bits);
    profile->most_scale = max_size(profile->most_scale, column->scale);
    profile->least_scale_inverted = max_size(profile->least_scale_inverted, ~(uint64_t)column->scale);
}
