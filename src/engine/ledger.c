#include "engine/ledger.h"

bool ledger_open(Ledger *ledger, Store *store, const Table *table) {
    *ledger =
        (Ledger){.table = table, .file_shift = 63 - bit_length(table->file_count), .rejects.store = store};
    return (ledger->files = env_alloc(store->env, table->file_count * sizeof(FileProgress))) != nullptr;
}

/* Marks arrive in order, but for those of streams that a checkpoint has interrupted. */
bool ledger_mark(Ledger *ledger, Env *env, Block block) {
    Mark mark = {ledger_position(ledger, block.file, block.begin), ledger->files[block.file].lines};
    TRY(buffer_append(env, &ledger->marks, &mark, sizeof mark));
    Mark *marks = (Mark *)ledger->marks.data, *at = marks + ledger->marks.size / sizeof mark - 1;
    for (; at > marks && at[-1].position > mark.position; at--)
        *at = at[-1];
    *at = mark;
    return true;
}

uint64_t ledger_line(const Ledger *ledger, uint64_t position) {
    const Mark *mark = (const Mark *)ledger->marks.data;
    for (size_t count = ledger->marks.size / sizeof *mark; count > 1; count -= count / 2)
        if (mark[count / 2].position <= position) mark += count / 2;
    return mark->lines_before + position - mark->position + 1;
}

const char *ledger_place(const Ledger *ledger, Env *env, uint64_t position) {
    const char *word = ledger->table->format->line_word, *path = ledger_path(ledger, position);
    unsigned long long line = ledger_line(ledger, position);
    return word ? env_print(env, "%s: %s %llu", path, word, line) : env_print(env, "%s:%llu", path, line);
}
