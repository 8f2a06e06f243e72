#include "engine/schedule.h"

static uint64_t divide_up(uint64_t a, uint64_t b) {
    return (a + b - 1) / b;
}

static bool has_more(const Schedule *schedule) {
    const TableFile *file = &schedule->progress->table->files[schedule->file];
    return schedule->next != FILE_FINISHED && (file->is_stream || schedule->next < file->extent);
}

static void enter_file(Schedule *schedule, size_t file) {
    for (schedule->file = file; schedule->file < schedule->progress->table->file_count; schedule->file++) {
        schedule->next = schedule->progress->files[schedule->file].done;
        if (has_more(schedule)) return;
    }
}

Schedule schedule_plan(const ScanProgress *progress, size_t ranks, uint64_t least, uint64_t most) {
    const Table *table = progress->table;
    uint64_t units = 0, unit_bytes = max_size(table->unit_bytes, 1);
    for (size_t i = 0; i < table->file_count; i++)
        if (!table->files[i].is_stream && progress->files[i].done < table->files[i].extent)
            units += table->files[i].extent - progress->files[i].done;
    /* Whole waves, so that no rank idles in the last one. */
    uint64_t waves = max_size(divide_up(units, ranks * divide_up(most, unit_bytes)), 1);
    Schedule schedule = {.progress = progress, .ranks = ranks};
    schedule.block_units = max_size(divide_up(units, waves * ranks), divide_up(least, unit_bytes));
    enter_file(&schedule, 0);
    return schedule;
}

/* What is left of a file is cut into equal blocks. */
static Block cut_block(Schedule *schedule) {
    const TableFile *file = &schedule->progress->table->files[schedule->file];
    Block block = {schedule->file, schedule->next, file->is_stream ? UINT64_MAX : file->extent};
    if (!file->is_stream && file->owner == ANY_RANK) {
        uint64_t left = file->extent - block.begin,
                 size = divide_up(left, divide_up(left, schedule->block_units));
        block.end = min_size(divide_up(block.begin + size, file->grain) * file->grain, file->extent);
    }
    schedule->next = block.end;
    if (!has_more(schedule)) enter_file(schedule, schedule->file + 1);
    return block;
}

bool schedule_is_over(const Schedule *schedule) {
    return schedule->file == schedule->progress->table->file_count;
}

bool schedule_deal(Schedule *schedule, Block *wave) {
    const Table *table = schedule->progress->table;
    if (schedule_is_over(schedule)) return false;
    for (size_t rank = 0; rank < schedule->ranks; rank++) {
        bool deals = !schedule_is_over(schedule) && (table->files[schedule->file].owner == ANY_RANK ||
                                                     table->files[schedule->file].owner == (int)rank);
        Block block = deals ? cut_block(schedule) : (Block){.file = NO_FILE};
        if (wave) wave[rank] = block;
    }
    return true;
}
