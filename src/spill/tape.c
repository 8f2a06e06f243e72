#include "spill/tape.h"

bool tape_write_all(Tape *tape, const Cell *cells, size_t count) {
    for (size_t i = 0; i < count;) {
        TRY(tape_write(tape, &cells[i++]));
        /* The short cells that follow go to the same page, as far as they surely fit. */
        const Buffer *page = &tape->spool.open;
        size_t end = min_size(count, i + (page->capacity - page->size) / sizeof(Cell));
        char *first = page->data + page->size, *at = first;
        size_t before = i;
        for (; i < end && !cell_is_long(cells[i]); i++)
            at = field_write_short(at, &cells[i]);
        spool_commit_pieces(&tape->spool, (size_t)(at - first), i - before);
    }
    return true;
}

bool tape_rewind(Tape *tape) {
    tape->next_page = 0;
    tape->at = tape->end = nullptr;
    return spool_close_page(&tape->spool);
}

bool tape_turn_page(Tape *tape) {
    Page page;
    TRY(env_proceed(tape->spool.store->env) && spool_peek(&tape->spool, tape->next_page++, &page));
    assert(page.size);
    tape->at = page.data;
    tape->end = page.data + page.size;
    return true;
}
