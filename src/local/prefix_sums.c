#include "local/prefix_sums.h"

/* So that every sum is a small number too. */
static bool numbers_on_one_scale(const Cell *values, size_t count, Int128 *mantissas, int *scale) {
    uint64_t high = 0, differences = 0, magnitudes = 0;
    for (size_t i = 0; i < count && !high; i++)
        high = values[i].high;
    for (size_t i = 0; i < count; i++) {
        differences |= cell_is_empty(values[i]) ? 0 : values[i].high ^ high;
        magnitudes |= magnitude_of((int64_t)values[i].low);
        mantissas[i] = (int64_t)values[i].low;
    }
    Cell model = {.high = high};
    *scale = (int)decimal_small_scale(model);
    return !differences && !cell_is_long(model) && magnitudes < INT64_MAX / MOST_PREFIXES;
}

bool prefix_sums_take(PrefixSums *prefixes, const WindowCall *call, const Cell *values, RowRange rows) {
    size_t count = (size_t)(rows.end - rows.begin);
    assert(count <= MOST_PREFIXES);
    prefixes->first = rows.begin;
    prefixes->only_counts = call->function == WINDOW_COUNT;
    prefixes->of_floats = type_is_float(call->input->type);
    uint32_t present = prefixes->counts[0] = 0;
    for (size_t i = 0; i < count; i++)
        prefixes->counts[i + 1] = present += !cell_is_empty(values[i]);
    if (prefixes->only_counts) return true;
    TRY((prefixes->of_floats ? floats_in_one_unit : numbers_on_one_scale)(values, count, prefixes->sums + 1,
                                                                          &prefixes->unit));
    Int128 sum = prefixes->sums[0] = 0;
    for (size_t i = 1; i <= count; i++)
        prefixes->sums[i] = sum += prefixes->sums[i];
    return true;
}

bool prefix_sums_get(const PrefixSums *prefixes, Env *env, Arena *arena, const RowRange *ranges, size_t count,
                     Cell *states) {
    FloatSumRoom *rooms = prefixes->of_floats ? arena_alloc(env, arena, count * sizeof *rooms) : nullptr;
    TRY(rooms || !prefixes->of_floats);
    for (size_t i = 0; i < count; i++) {
        int64_t begin = ranges[i].begin < prefixes->first ? 0 : ranges[i].begin - prefixes->first;
        int64_t end = ranges[i].end - prefixes->first;
        uint32_t present = prefixes->counts[end] - prefixes->counts[begin];
        if (prefixes->only_counts) {
            states[i] = decimal_small(present, 0);
        } else if (!present) {
            states[i] = (Cell){};
        } else {
            Int128 sum = prefixes->sums[end] - prefixes->sums[begin];
            states[i] = rooms ? float_sum_in_unit(sum, prefixes->unit, &rooms[i])
                              : decimal_small((int64_t)sum, (unsigned)prefixes->unit);
        }
    }
    return true;
}
