#include "engine/checkpoint.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "engine/claim.h"
#include "engine/manifest.h"
#include "engine/upgrade.h"

/* Stored: never renumber. */
enum {
    SECTION_COUNTS = 16,
    SECTION_MISSES = 17, /* in version 1 */
    SECTION_SINK = 18,   /* likewise */
    SECTION_REJECTS = 19,
    SECTION_LABEL = 20,
    SECTION_STATE = 256, /* times 1 + an operator's place among those that save, plus its part */
};

enum { SERIES_SHIFT = 32, SAVE_TRIES = 3 };

/* Opens a part, so that one of another save is noticed, as when two jobs were given one directory. */
typedef struct {
    Manifest manifest;
    uint64_t part;
} Label;

struct Checkpoint {
    Saver saver;
    Run *run;
    Manifest manifest;
    uint64_t stamp; /* of this run */
    uint64_t next_generation;
    uint64_t manifest_time; /* when it was read */
    Claim claim;
    Sections file;
    const Stage *stage;
    uint64_t kind; /* of the sections being written, less their part */
};

const Stage *checkpoint_stage(const Run *run) {
    const Stage *stage = run->stages.items;
    while (stage->feeds_join)
        stage++;
    assert(stage->source->kind == NODE_SCAN && !stage_writes(stage));
    return stage;
}

static ScanProgress *scan_progress(const Checkpoint *checkpoint) {
    return &checkpoint->run->context.progress[checkpoint->stage->source->scan.table];
}

static bool write_section(Saver *saver, unsigned part, const void *bytes, size_t size) {
    Checkpoint *checkpoint = (Checkpoint *)saver;
    assert(part < SECTION_STATE);
    return sections_write(&checkpoint->file, checkpoint->kind + part, bytes, size);
}

static bool refuse_pipes(Run *run) {
    for (const Table *table = run->tables; table < run->tables + run->plan.table_count; table++)
        for (size_t i = 0; i < table->file_count; i++)
            if (table->files[i].is_pipe || !table->spec->paths)
                return env_refuse(&run->cluster.env,
                                  "--checkpoint needs input that can be read again, and %s cannot",
                                  table->files[i].path);
    return true;
}

static bool share_bytes(Comm *comm, void *bytes, size_t size) {
    return comm_broadcast(comm, 0, &(Buffer){bytes, size, size});
}

static uint64_t nanoseconds(struct timespec time) {
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static uint64_t new_stamp(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return nanoseconds(now);
}

static bool hash_job(Run *run, uint64_t *hash) {
    Buffer text = {};
    TRY(describe_job(run, &text));
    *hash = hash_bytes(text.data, text.size);
    for (const Table *table = run->tables; table < run->tables + run->plan.table_count; table++)
        for (size_t i = 0; i < table->file_count; i++)
            HASH_STEP(*hash, hash_bytes(table->files[i].path, strlen(table->files[i].path)), 0);
    return true;
}

/* 0 if there is no manifest. */
static uint64_t manifest_time(Run *run) {
    struct stat status;
    const char *path = env_print(&run->cluster.env, "%s/" MANIFEST_NAME, run->spec->checkpoint.directory);
    return path && !stat(path, &status) ? nanoseconds(status.st_mtim) : 0;
}

/* A twin that has saved or finished since the manifest was read has removed the parts that it lists. */
static bool blame_twin(Checkpoint *checkpoint) {
    Env *env = &checkpoint->run->cluster.env;
    if (manifest_time(checkpoint->run) == checkpoint->manifest_time || env->error.status != MPJOIN_FAILED)
        return false;
    env->error = (Error){};
    refuse_shared(&checkpoint->claim, "");
    env_hint(env, "Give --checkpoint another directory, or wait for that job to end.");
    return false;
}

static bool take_directory(Checkpoint *checkpoint) {
    Run *run = checkpoint->run;
    uint64_t job;
    TRY(hash_job(run, &job) && claim_take(&checkpoint->claim, job));
    checkpoint->manifest_time = manifest_time(run);
    TRY(!env_failed(&run->cluster.env));
    if (!manifest_read(run, checkpoint->stage, &checkpoint->file, &checkpoint->manifest))
        return blame_twin(checkpoint);
    checkpoint->next_generation = checkpoint->manifest.generation + 1;
    if (checkpoint->claim.may_have_twin) checkpoint->next_generation = checkpoint->stamp << SERIES_SHIFT | 1;
    return true;
}

/* On the other nodes. Better now than at the first save, when the work would be lost. */
static bool check_directory(Checkpoint *checkpoint) {
    Run *run = checkpoint->run;
    const char *directory = checkpoint->claim.directory;
    if (run->cluster.comm.rank == 0 || run->cluster.comm.node_rank || !access(directory, W_OK | X_OK))
        return true;
    fail_to_hold(&run->cluster.env, directory);
    env_hint(&run->cluster.env, "A checkpoint must be on a file system that all nodes share.");
    return false;
}

bool checkpoint_open(Run *run, Checkpoint **opened) {
    Comm *comm = &run->cluster.comm;
    Checkpoint *checkpoint = *opened = env_alloc(&run->cluster.env, sizeof *checkpoint);
    TRY(checkpoint && refuse_pipes(run));
    *checkpoint = (Checkpoint){.saver = {write_section},
                               .run = run,
                               .stage = checkpoint_stage(run),
                               .stamp = new_stamp(),
                               .file.env = &run->cluster.env};
    TRY(share_bytes(comm, &checkpoint->stamp, sizeof checkpoint->stamp));
    TRY(claim_open(&checkpoint->claim, &run->cluster.env, run->spec->checkpoint.directory,
                   checkpoint->stamp));
    if (comm->rank == 0) TRY(take_directory(checkpoint));

    ScanProgress *progress = scan_progress(checkpoint);
    return share_bytes(comm, &checkpoint->manifest, sizeof(Manifest)) &&
           share_bytes(comm, &checkpoint->manifest_time, sizeof checkpoint->manifest_time) &&
           share_bytes(comm, &checkpoint->next_generation, sizeof checkpoint->next_generation) &&
           check_directory(checkpoint) &&
           share_bytes(comm, progress->files, progress->table->file_count * sizeof(FileProgress)) &&
           comm_broadcast(comm, 0, &progress->marks);
}

static char *part_path(Run *run, uint64_t generation, uint64_t part) {
    return env_print(&run->cluster.env, "%s/" SAVED_PREFIX "%llu-%llu", run->spec->checkpoint.directory,
                     (unsigned long long)generation, (unsigned long long)part);
}

/* ---- Restoring ---- */

/* Earlier releases saved only the first of the counts. */
static void add_counts(RowCounts *counts, Page page) {
    RowCounts *saved = memcpy(&(RowCounts){}, page.data, page.size);
    counts->read += saved->read;
    counts->filtered += saved->filtered;
    counts->rejected += saved->rejected;
    counts->unranked += saved->unranked;
    counts->values_missing += saved->values_missing;
    counts->headers += saved->headers;
    counts->dropped += saved->dropped;
}

static bool check_label(Checkpoint *checkpoint, uint64_t part) {
    Label label = {checkpoint->manifest, part};
    Page page;
    TRY(sections_read(&checkpoint->file, &page));
    if (page.tag == SECTION_LABEL && page.size == sizeof label && !memcmp(page.data, &label, sizeof label))
        return true;
    return sections_damaged(&checkpoint->file);
}

/* By its place among those that save, which does not depend on the ranks or the memory. NULL if there is
 * none. */
static Operator *saving_operator(const Stage *stage, uint64_t place) {
    for (size_t i = 0; i < stage->count; i++)
        if (stage->operators[i]->class->save && !place--) return stage->operators[i];
    return nullptr;
}

/* A failure without an error means damage. `joins` counts the lookups of version 1 that have had their turn.
 */
static bool restore_section(Checkpoint *checkpoint, Page page, uint64_t *joins) {
    const Stage *stage = checkpoint->stage;
    if (page.tag == SECTION_REJECTS)
        return spool_append(&scan_progress(checkpoint)->rejects, page.data, page.size);
    if (page.tag == SECTION_SINK) return restore_version_1(stage->operators[stage->count - 1], page);
    if (page.tag == SECTION_COUNTS) {
        TRY(page.size <= sizeof(RowCounts));
        add_counts(&checkpoint->run->context.rows, page);
        return true;
    }
    uint64_t kind = page.tag == SECTION_MISSES ? ++*joins * SECTION_STATE : page.tag;
    Operator *member = saving_operator(stage, kind / SECTION_STATE - 1);
    return member && member->class->restore(member, kind % SECTION_STATE, page);
}

static bool restore_part(Checkpoint *checkpoint) {
    Env *env = &checkpoint->run->cluster.env;
    for (uint64_t joins = 0;;) {
        Page page;
        TRY(sections_read(&checkpoint->file, &page) && env_proceed(env));
        if (!page.tag) return true;
        if (!restore_section(checkpoint, page, &joins)) return sections_damaged(&checkpoint->file);
    }
}

bool checkpoint_restore(Checkpoint *checkpoint) {
    Run *run = checkpoint->run;
    for (uint64_t part = (uint64_t)run->cluster.comm.rank; part < checkpoint->manifest.parts;
         part += (uint64_t)run->cluster.comm.size) {
        const char *path = part_path(run, checkpoint->manifest.generation, part);
        TRY(path);
        if (!sections_open(&checkpoint->file, path) || !check_label(checkpoint, part) ||
            !restore_part(checkpoint))
            return blame_twin(checkpoint);
    }
    return comm_agree(&run->cluster.comm);
}

/* ---- Saving ---- */

static bool write_states(Checkpoint *checkpoint) {
    Operator *member;
    for (uint64_t place = 0; (member = saving_operator(checkpoint->stage, place)); place++) {
        checkpoint->kind = (place + 1) * SECTION_STATE;
        TRY(member->class->save(member, &checkpoint->saver));
    }
    checkpoint->kind = SECTION_REJECTS;
    return save_spool(&checkpoint->saver, 0, &scan_progress(checkpoint)->rejects);
}

/* A save that a finishing twin has spoiled is no failure: it is done again. */
static bool forgive_if_removed(Checkpoint *checkpoint) {
    TRY(claim_was_removed(&checkpoint->claim));
    checkpoint->run->cluster.env.error = (Error){};
    return true;
}

static bool write_part(Checkpoint *checkpoint, const char *path, Label label) {
    Run *run = checkpoint->run;
    Sections *file = &checkpoint->file;
    if (!sections_create(file, path)) return forgive_if_removed(checkpoint);
    TRY(sections_write(file, SECTION_LABEL, &label, sizeof label));
    TRY(sections_write(file, SECTION_COUNTS, &run->context.rows, sizeof run->context.rows));
    return write_states(checkpoint) && sections_finish(file);
}

/* The save before, and any of the same series that a kill has left. A manifest's draft has no generation. */
static bool is_replaced(const Checkpoint *checkpoint, const Manifest *next, uint64_t generation) {
    if (!generation || generation == next->generation) return false;
    return generation == checkpoint->manifest.generation ||
           generation >> SERIES_SHIFT == next->generation >> SERIES_SHIFT;
}

/* Those that `next` replaces or, without it, all. */
static void remove_saves(const Checkpoint *checkpoint, const Manifest *next) {
    DIR *directory = opendir(checkpoint->claim.directory);
    if (!directory) return;
    if (!next) unlinkat(dirfd(directory), MANIFEST_NAME, 0);
    for (const struct dirent *entry; (entry = readdir(directory));) {
        if (!starts_with(entry->d_name, SAVED_PREFIX)) continue;
        uint64_t generation = strtoull(entry->d_name + strlen(SAVED_PREFIX), nullptr, 10);
        if (!next || is_replaced(checkpoint, next, generation)) unlinkat(dirfd(directory), entry->d_name, 0);
    }
    closedir(directory);
}

/* On rank 0, once all parts are on disk. */
static bool commit(Checkpoint *checkpoint, Manifest next) {
    if (claim_was_removed(&checkpoint->claim)) return true;
    if (!manifest_write(checkpoint->run, checkpoint->stage, &checkpoint->file, next))
        return forgive_if_removed(checkpoint);
    remove_saves(checkpoint, &next);
    return true;
}

static bool try_to_save(Checkpoint *checkpoint, bool *is_whole) {
    Run *run = checkpoint->run;
    Claim *claim = &checkpoint->claim;
    Manifest next = {checkpoint->next_generation++, (uint64_t)run->cluster.comm.size, checkpoint->stamp};
    Label label = {next, (uint64_t)run->cluster.comm.rank};
    char *path = part_path(run, next.generation, label.part);
    if (run->cluster.comm.rank == 0 && claim_was_removed(claim)) TRY(claim_renew(claim));
    TRY(path && comm_agree(&run->cluster.comm));
    TRY(write_part(checkpoint, path, label) && comm_agree(&run->cluster.comm));
    if (run->cluster.comm.rank == 0) TRY(commit(checkpoint, next));
    checkpoint->manifest = next;
    env_free(&run->cluster.env, path);
    *is_whole = run->cluster.comm.rank == 0 && !claim_was_removed(claim);
    return share_bytes(&run->cluster.comm, is_whole, sizeof *is_whole);
}

bool checkpoint_save(Checkpoint *checkpoint) {
    cluster_enter(&checkpoint->run->cluster, PHASE_WRITE);
    bool is_whole = false;
    for (int tries = 0; !is_whole && tries < SAVE_TRIES; tries++)
        TRY(try_to_save(checkpoint, &is_whole));
    if (!is_whole) return refuse_shared(&checkpoint->claim, "");
    return true;
}

/* The other claims go first, so that a twin that misses a file knows why. */
void checkpoint_remove(Checkpoint *checkpoint) {
    claim_remove_others(&checkpoint->claim);
    remove_saves(checkpoint, nullptr);
    claim_release(&checkpoint->claim);
    rmdir(checkpoint->claim.directory);
}
