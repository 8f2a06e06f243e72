/* Keys for joins in which NULL matches NULL, as in set operations and correlated subqueries. */
#include "expr/function.h"
#include "expr/keys.h"

#define ESCAPE "\\"

/* NULL becomes one backslash, and a text that begins with one gets another. So no key is empty or \N. */
static bool escape_text(const Call *call, Cell *text) {
    size_t size = cell_size(*text);
    char *bytes = arena_alloc(call->env, call->arena, size + 1);
    TRY(bytes);
    bytes[0] = *ESCAPE;
    memcpy(bytes + 1, cell_data(text), size);
    cell_store(text, bytes, size + 1);
    return true;
}

static bool make_nonnull_keys(const Call *call) {
    const Cell *keys = column_keys(call->env, call->arena, call->in[0], call->count);
    TRY(keys);
    bool is_text = !call->in[0]->is_number;
    Cell *out = call->out->cells;
    for (size_t i = 0; i < call->count; i++) {
        out[i] = keys[i];
        if (UNLIKELY(cell_is_empty(keys[i])))
            out[i] = cell_of(ESCAPE, 1);
        else if (is_text && UNLIKELY(*cell_data(&keys[i]) == *ESCAPE))
            TRY(escape_text(call, &out[i]));
    }
    column_set_cells(call->out, false);
    return true;
}

static const Function functions[] = {{"nonnull key", 1, {TYPE_ANY}, TYPE_FIELD, .kernel = make_nonnull_keys}};

const FunctionTable key_functions = {functions, COUNT_OF(functions)};
