#include "engine/scan.h"

#include "io/files/changes.h"
#include "io/stream/frames.h"

#define LEAST_BLOCK (256 * KIB)
#define ORDERED_BLOCK (4 * MIB)
#define LARGEST_BLOCK (32 * MIB)

enum { WAVE_FLAGS, WAVE_LINES, WAVE_RESUME_AT, WAVE_OUTPUT, WAVE_BYTES };
enum { WAVE_TAKEN = WAVE_OUTPUT }; /* a stage that ends in a limit has no output */
enum { IS_READING = 1, HAS_FAULT = 2, WANTS_SAVE = 4, WANTS_PAUSE = 8 };
enum { BATCHES_PER_LOOK = 64 };

static uint64_t count_waves(Schedule schedule) {
    uint64_t waves = 0;
    while (schedule_deal(&schedule, nullptr))
        waves++;
    return waves;
}

Scan *scan_new(Run *run, Stage *stage) {
    size_t table = stage->source->scan.table;
    Env *env = &run->cluster.env;
    size_t ranks = (size_t)run->cluster.comm.size;
    Scan *scan = env_alloc(env, sizeof *scan);
    if (!scan || !(scan->intake = intake_new(run, stage))) return nullptr;
    scan->run = run;
    scan->stage = stage;
    scan->demands = &stage->demands;
    uint64_t fixed = stage->source->scan.block_bytes;
    bool has_frames;
    if (!frames_find(&run->cluster.comm, &run->tables[table], &run->context.progress[table], fixed,
                     &has_frames))
        return nullptr;
    /* Blocks are small if their output waits in memory, unless compressed frames make each one costly to
     * find. */
    scan->block_bytes = stage_writes(stage) && !has_frames ? ORDERED_BLOCK : LARGEST_BLOCK;
    if (fixed) scan->block_bytes = fixed;
    if (run->block_limit) scan->block_bytes = run->block_limit;
    uint64_t least = fixed ? scan->block_bytes : min_size(LEAST_BLOCK, scan->block_bytes);
    scan->schedule = schedule_plan(&run->context.progress[table], ranks, least, scan->block_bytes, !fixed);
    stage->demands.waves = count_waves(scan->schedule);
    stage->demands.wave_bytes = scan->block_bytes;
    for (size_t i = 0; i < run->tables[table].file_count; i++)
        scan->bytes_total += run->tables[table].files[i].bytes;
    for (Wave *wave = scan->waves; wave < scan->waves + COUNT_OF(scan->waves); wave++)
        if (!(wave->portions = env_alloc(env, ranks * sizeof(Portion))) ||
            !(wave->lines_before = env_alloc(env, ranks * sizeof(uint64_t))))
            return nullptr;
    return (scan->sizes = env_alloc(env, ranks * sizeof *scan->sizes)) ? scan : nullptr;
}

/* ---- This rank's work ---- */

/* Like the pushing of rows, this is given up once another rank has met bad input. */
static bool tell_end_of_block(const Scan *scan) {
    Comm *comm = &scan->run->cluster.comm;
    bool ended = true;
    comm->skippable = true;
    for (size_t i = 0; i < scan->stage->count && ended && !comm->is_failing; i++) {
        Operator *member = scan->stage->operators[i];
        if (member->class->end_block) ended = member->class->end_block(member);
    }
    comm->skippable = false;
    return ended || (comm->is_failing && !env_failed(comm->env));
}

static bool finish_block(Scan *scan) {
    scan->reading = false;
    TRY(tell_end_of_block(scan) && demands_next_tag(scan->demands));
    if (scan->demands->output) TRY(output_seal(scan->demands->output, &scan->output_size));
    return true;
}

/* A checkpoint has a mark for each block that it covers. */
static void number_blocks(Scan *scan, const Wave *wave) {
    const Comm *comm = &scan->run->cluster.comm;
    if (!scan->wave_number) scan->blocks_dealt = scan->intake->progress->marks.size / sizeof(Mark);
    scan->demands->block = wave->portions[comm->rank].block;
    for (int rank = 0; rank < comm->size; rank++) {
        if (rank == comm->rank) scan->demands->block_number = scan->blocks_dealt;
        scan->blocks_dealt += wave->portions[rank].block.file != NO_FILE;
    }
}

static bool needs_more_of_block(const Scan *scan) {
    return !scan->intake->rows.done && (!scan->enough_rows || scan->demands->rows_taken < scan->enough_rows);
}

/* Reads to the end of the block, to bad input or, in a stream, to `rest_at`. */
static bool read_until(Scan *scan, Block block, uint64_t rest_at) {
    Intake *intake = scan->intake;
    Run *run = scan->run;
    uint64_t counted = intake->rows.bytes_read;
    for (unsigned batches = 1;
         !intake->fault.found && needs_more_of_block(scan) && intake->rows.resume_at < rest_at; batches++) {
        TRY(intake_step(intake));
        if (batches % BATCHES_PER_LOOK) continue;
        if (block.end == UINT64_MAX && !intake->rows.resume_at) /* a pipe takes one turn, however long */
            run->bytes_done = scan->bytes_before + intake->rows.bytes_read;
        TRY(env_proceed(&run->cluster.env));
    }
    run->bytes_read += intake->rows.bytes_read - counted;
    return true;
}

/* A portion's small files may be empty, or have been finished before a checkpoint. */
static bool is_unread(const ScanProgress *progress, size_t file) {
    return file_has_more(&progress->table->files[file], progress->files[file].done);
}

static void forget_block(Scan *scan) {
    scan->bytes_before += scan->intake->rows.bytes_read;
    scan->intake->rows = (RowBatch){};
}

/* Reads the portion's small files, and moves to its block. */
static bool begin_portion(Scan *scan, Portion portion) {
    Intake *intake = scan->intake;
    for (size_t file = portion.first_file; file < portion.block.file && needs_more_of_block(scan); file++) {
        if (!is_unread(intake->progress, file)) continue;
        Block block = whole_file(intake->progress->table, file);
        TRY(env_proceed(&scan->run->cluster.env) && intake_seek(intake, block) &&
            read_until(scan, block, UINT64_MAX));
        if (intake->fault.found) return true;
        forget_block(scan);
    }
    return intake_seek(intake, portion.block);
}

/* Leaves `current` NULL after the last wave. */
static bool begin_wave(Scan *scan) {
    Wave *wave = scan->current = &scan->waves[scan->wave_number % COUNT_OF(scan->waves)];
    if (!schedule_deal(&scan->schedule, wave->portions)) {
        scan->current = nullptr;
        return true;
    }
    wave->has_stream = wave->counted = false;
    for (int rank = 0; rank < scan->run->cluster.comm.size; rank++)
        wave->has_stream |= wave->portions[rank].block.end == UINT64_MAX;
    number_blocks(scan, wave);
    scan->wave_number++;
    scan->taken_before_block = scan->demands->rows_taken;
    forget_block(scan);
    Portion portion = wave->portions[scan->run->cluster.comm.rank];
    scan->reading = true;
    return portion.block.file == NO_FILE ? finish_block(scan) : begin_portion(scan, portion);
}

/* Reads the whole block or, of a stream, about a block's worth. */
static bool read_some(Scan *scan) {
    Intake *intake = scan->intake;
    Run *run = scan->run;
    Block block = scan->current->portions[run->cluster.comm.rank].block;
    uint64_t rest_at = block.end == UINT64_MAX
                           ? max_size(intake->rows.resume_at, block.begin) + scan->block_bytes
                           : UINT64_MAX;
    TRY(read_until(scan, block, rest_at));
    if (intake->fault.found)
        scan->reading = false;
    else if (!needs_more_of_block(scan))
        TRY(finish_block(scan));
    return true;
}

static void post_report(Scan *scan) {
    const mpjoin_checkpoint *checkpoint = &scan->run->spec->checkpoint;
    const RowBatch *rows = &scan->intake->rows;
    uint64_t flags = (scan->reading ? IS_READING : 0) | (scan->intake->fault.found ? HAS_FAULT : 0);
    if (scan->saves && checkpoint->pause && *checkpoint->pause) flags |= WANTS_PAUSE;
    if (scan->saves && checkpoint->every > 0 && clock_seconds() >= scan->next_save) flags |= WANTS_SAVE;
    WaveReport report = {.value = {flags, rows->lines_read, rows->resume_at, scan->output_size,
                                   scan->bytes_before + rows->bytes_read}};
    if (scan->enough_rows) report.value[WAVE_TAKEN] = scan->demands->rows_taken - scan->taken_before_block;
    comm_post(&scan->run->cluster.comm, report);
    scan->posted = scan->current;
}

/* ---- What the reports mean, alike on all ranks ---- */

/* A small file is read whole, so its line numbers need no report. */
static bool count_small_files(ScanProgress *progress, Env *env, Portion portion) {
    for (size_t file = portion.first_file; file < portion.block.file; file++) {
        if (!is_unread(progress, file)) continue;
        Block block = whole_file(progress->table, file);
        TRY(progress_mark(progress, env, block));
        progress->files[file].done = block.end;
    }
    return true;
}

static bool count_block(Scan *scan, Wave *wave, int rank, const uint64_t *report) {
    ScanProgress *progress = scan->intake->progress;
    Block block = wave->portions[rank].block;
    FileProgress *file = &progress->files[block.file];
    if (!wave->counted) {
        TRY(count_small_files(progress, &scan->run->cluster.env, wave->portions[rank]));
        wave->lines_before[rank] = file->lines;
        TRY(progress_mark(progress, &scan->run->cluster.env, block));
    }
    file->lines = wave->lines_before[rank] + report[WAVE_LINES];
    file->done = report[WAVE_FLAGS] & IS_READING ? report[WAVE_RESUME_AT] : block.end;
    return true;
}

static bool count_wave(Scan *scan, Wave *wave) {
    const Comm *comm = &scan->run->cluster.comm;
    uint64_t flags = 0, bytes = 0;
    for (int rank = 0; rank < comm->size; rank++) {
        const uint64_t *report = comm->reports[rank].value;
        if (wave->portions[rank].block.file != NO_FILE) TRY(count_block(scan, wave, rank, report));
        if (report[WAVE_FLAGS] & HAS_FAULT && !(flags & (HAS_FAULT | IS_READING))) {
            scan->end = SCAN_FAULT;
            scan->faulty_rank = rank;
        }
        flags |= report[WAVE_FLAGS];
        bytes += report[WAVE_BYTES];
        scan->sizes[rank] = report[WAVE_OUTPUT];
    }
    wave->counted = true;
    scan->unfinished = flags & IS_READING;
    scan->run->bytes_done = bytes;
    scan->run->bytes_total = scan->bytes_total;
    if (flags & HAS_FAULT) { /* while an earlier stream is still read, its own faults come first */
        scan->end = scan->end == SCAN_FAULT ? SCAN_FAULT : SCAN_DONE;
        return true;
    }
    if (flags & WANTS_PAUSE)
        scan->end = SCAN_PAUSE;
    else if (flags & WANTS_SAVE && scan->end == SCAN_DONE)
        scan->end = SCAN_SAVE;
    if (!scan->unfinished && scan->demands->output) TRY(output_place(scan->demands->output, scan->sizes));
    return true;
}

/* A block's rows count once all blocks before it are complete. They come before its own bad row. */
static void count_taken_rows(Scan *scan) {
    const Comm *comm = &scan->run->cluster.comm;
    uint64_t taken = scan->taken_before_wave, flags = 0;
    for (int rank = 0; rank < comm->size && !(flags & (IS_READING | HAS_FAULT)); rank++) {
        taken += comm->reports[rank].value[WAVE_TAKEN];
        flags |= comm->reports[rank].value[WAVE_FLAGS];
    }
    if (!scan->unfinished) scan->taken_before_wave = taken;
    if (taken < scan->enough_rows) return;
    scan->end = SCAN_DONE;
    scan->current = nullptr;
}

static bool settle_reports(Scan *scan) {
    Wave *wave = scan->posted;
    scan->posted = nullptr;
    if (!wave) return true;
    if (scan->intake->fault.found && !scan->enough_rows) comm_warn_of_failure(&scan->run->cluster.comm);
    TRY(comm_settle(&scan->run->cluster.comm) && count_wave(scan, wave));
    if (scan->enough_rows) count_taken_rows(scan);
    return true;
}

static bool take_turn(Scan *scan) {
    if (!scan->unfinished) TRY(begin_wave(scan));
    if (scan->current && scan->reading) TRY(read_some(scan));
    TRY(settle_reports(scan));
    if (!scan->current || scan->end == SCAN_FAULT) return true;
    post_report(scan);
    uint64_t round_waves = demands_round_waves(scan->demands);
    bool ends_round =
        round_waves && scan->wave_number % round_waves == 0 && !schedule_is_over(&scan->schedule);
    bool at_once =
        ends_round || scan->current->has_stream || scan->intake->fault.found || scan->end != SCAN_DONE;
    if (at_once) TRY(settle_reports(scan));
    if (ends_round && !scan->unfinished && scan->end == SCAN_DONE) scan->end = SCAN_ROUND;
    return true;
}

/* No rank is reading now. A change comes before a bad row, which it may have caused. Another node may have
 * its own copies of the files, so only the node that has listed them looks. */
static bool check_inputs(Scan *scan) {
    Comm *comm = &scan->run->cluster.comm;
    const Table *table = scan->intake->progress->table;
    size_t count = table_input_count(table), ranks = (size_t)comm->leading_ranks;
    size_t rank = (size_t)comm->rank;
    if (rank < ranks)
        TRY(table_check_unchanged(comm->env, table, count * rank / ranks, count * (rank + 1) / ranks));
    return comm_agree(comm);
}

/* Whether the rows beyond a limit could change nothing: none is checked, listed, joined or saved. */
static bool may_end_early(const Scan *scan) {
    const Stage *stage = scan->stage;
    const Intake *intake = scan->intake;
    for (size_t i = 0; i + 1 < stage->count; i++)
        if (stage->operators[i]->node->kind != NODE_FILTER && stage->operators[i]->node->kind != NODE_PROJECT)
            return false;
    for (size_t i = 0; i < stage->source->columns.count; i++) {
        const Expr *value = stage->source->columns.items[i];
        if (type_is_text(value->type)) continue;
        if (!intake->format->has_sound_values || value->type != schema_type(intake->schema, value->column))
            return false;
    }
    return !stage->can_fail && !scan->saves && !scan->run->spec->rejects;
}

bool scan_run(Scan *scan, ScanEnd *end) {
    if (scan->demands->enough_rows && may_end_early(scan)) scan->enough_rows = scan->demands->enough_rows;
    scan->end = SCAN_DONE;
    scan->next_save = clock_seconds() + scan->run->spec->checkpoint.every;
    do
        TRY(take_turn(scan));
    while (scan->current && scan->end == SCAN_DONE);
    if (!scan->current && scan->end == SCAN_SAVE) scan->end = SCAN_DONE;
    if (scan->end != SCAN_ROUND) TRY(check_inputs(scan));
    if (scan->end == SCAN_DONE) {
        intake_close(scan->intake);
        scan->run->bytes_done = scan->run->bytes_total = 0;
    }
    *end = scan->end;
    return true;
}

bool scan_raise(Scan *scan) {
    Env *env = &scan->run->cluster.env;
    const Fault *fault = &scan->intake->fault;
    if (scan->run->cluster.comm.rank != scan->faulty_rank) {
        comm_agree(&scan->run->cluster.comm);
    } else if (!fault->has_position) {
        env->error = fault->error;
    } else {
        const char *place = progress_place(scan->intake->progress, env, fault->position);
        TRY(place);
        env_record(env, MPJOIN_FAILED, "%s: %s", place, fault->error.message);
        if (!fault->fatal) env_hint(env, "To go on past bad rows and list them, pass --rejects PATH.");
    }
    return false;
}
