#include "engine/preview.h"

#include "plan/lower.h"

/* Only whole lines are kept. */
static bool render_rows(Env *env, const CollectedRows *rows, char *out, size_t capacity) {
    const OutputColumn *descriptions = describe_results(env, rows->plan);
    Buffer text = {};
    TRY(descriptions &&
        output_render_table(env, descriptions, rows->plan->results.count, rows->columns, rows->count, &text));
    while (text.size >= capacity || (text.size && text.data[text.size - 1] != '\n'))
        text.size--;
    if (text.size) memcpy(out, text.data, text.size);
    return true;
}

bool preview_render(Run *run) {
    mpjoin_outcome *outcome = run->outcome;
    const CollectedRows *rows = &run->context.collections[COLLECT_PREVIEW];
    const CollectedRows *total = &run->context.collections[COLLECT_TOTAL];
    if (rows->count) TRY(render_rows(&run->cluster.env, rows, outcome->preview, sizeof outcome->preview));
    if (total->count && cell_size(*total->columns[0]) < sizeof outcome->total)
        memcpy(outcome->total, cell_data(total->columns[0]), cell_size(*total->columns[0]));
    return true;
}
