#include "io/progress.h"

bool progress_open(ScanProgress *progress, Store *store, const Table *table) {
    *progress = (ScanProgress){
        .table = table, .file_shift = 63 - bit_length(table->file_count), .rejects.store = store};
    return (progress->files = env_alloc(store->env, table->file_count * sizeof(FileProgress))) != nullptr;
}

/* Marks arrive in order, but for those of streams that a checkpoint has interrupted. */
bool progress_mark(ScanProgress *progress, Env *env, Block block) {
    Mark mark = {progress_position(progress, block.file, block.begin), progress->files[block.file].lines};
    TRY(buffer_append(env, &progress->marks, &mark, sizeof mark));
    Mark *marks = (Mark *)progress->marks.data, *at = marks + progress->marks.size / sizeof mark - 1;
    for (; at > marks && at[-1].position > mark.position; at--)
        *at = at[-1];
    *at = mark;
    return true;
}

uint64_t progress_line(const ScanProgress *progress, uint64_t position) {
    const Mark *mark = (const Mark *)progress->marks.data;
    for (size_t count = progress->marks.size / sizeof *mark; count > 1; count -= count / 2)
        if (mark[count / 2].position <= position) mark += count / 2;
    return mark->lines_before + position - mark->position + 1;
}

const char *progress_place(const ScanProgress *progress, Env *env, uint64_t position) {
    const char *word = progress->table->format->line_word, *path = progress_path(progress, position);
    unsigned long long line = progress_line(progress, position);
    return word ? env_print(env, "%s: %s %llu", path, word, line) : env_print(env, "%s:%llu", path, line);
}
