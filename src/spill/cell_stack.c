#include "spill/cell_stack.h"

bool stack_push_slowly(CellStack *stack, StackItem item) {
    Env *env = stack->lower.store->env;
    Buffer *upper = &stack->upper;
    size_t long_size = cell_is_long(item.cell) ? cell_size(item.cell) : 0;
    if (upper->size && upper->size + long_size + sizeof item > stack->lower.store->page_size / 2) {
        TRY(spool_append(&stack->lower, upper->data, upper->size) && spool_close_page(&stack->lower));
        stack->lower_pages++;
        upper->size = 0;
    }
    return buffer_append(env, upper, cell_data(&item.cell), long_size) &&
           buffer_append(env, upper, &item, sizeof item);
}

bool stack_refill(CellStack *stack) {
    if (!stack->lower_pages) return true;
    Page page;
    TRY(env_proceed(stack->lower.store->env) && spool_peek(&stack->lower, --stack->lower_pages, &page));
    TRY(buffer_append(stack->lower.store->env, &stack->upper, page.data, page.size));
    if (!stack->lower_pages) spool_clear(&stack->lower);
    return true;
}

void stack_clear(CellStack *stack) {
    if (stack->lower_pages) spool_clear(&stack->lower);
    stack->lower_pages = stack->upper.size = 0;
}

void stack_free(CellStack *stack) {
    stack_clear(stack);
    buffer_free(stack->lower.store->env, &stack->upper);
}
