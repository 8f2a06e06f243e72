#include "engine/checkpoint/checkpoint.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "engine/checkpoint/claim.h"
#include "engine/checkpoint/manifest.h"
#include "engine/checkpoint/upgrade.h"

/* Stored: never renumber. */
enum {
    SECTION_COUNTS = 16,
    SECTION_MISSES = 17, /* in version 1 */
    SECTION_SINK = 18,   /* likewise */
    SECTION_REJECTS = 19,
    SECTION_LABEL = 20,
    SECTION_EARLIER = 21, /* the signature of an earlier stage, whose counts and rejected rows follow */
    SECTION_STATE = 256,  /* times 1 + an operator's place among those that save, plus its part */
};

enum { SERIES_SHIFT = 32, SAVE_TRIES = 3 };

/* Opens a part, so that one of another save is noticed, as when two jobs were given one directory. */
typedef struct {
    Save save;
    uint64_t part;
} Label;

struct Checkpoint {
    Saver saver;
    Run *run;
    SavedStage *saved;       /* by stage */
    Resumption *resumptions; /* likewise, as the run began */
    Buffer listed;           /* on rank 0: the Saves in the manifest */
    uint64_t stamp;          /* of this run */
    uint64_t next_generation;
    uint64_t manifest_time; /* when it was last read or written */
    Claim claim;
    Sections file;
    uint64_t kind; /* of the sections being written, less their part */
};

/* NULL if the stage is no scan. */
static ScanProgress *scan_progress(const Run *run, const Stage *stage) {
    return stage->source->kind == NODE_SCAN ? &run->context.progress[stage->source->scan.table] : nullptr;
}

static char *part_path(Run *run, uint64_t generation, uint64_t part) {
    return env_print(&run->cluster.env, "%s/" SAVED_PREFIX "%llu-%llu", run->spec->checkpoint.directory,
                     (unsigned long long)generation, (unsigned long long)part);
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

static uint64_t latest_generation(const Buffer *listed) {
    uint64_t latest = 0;
    for (size_t i = 0; i < listed->size / sizeof(Save); i++)
        latest = max_size(latest, ((const Save *)listed->data)[i].generation);
    return latest;
}

/* A twin may have removed a save that this manifest took over from an earlier one. */
static bool forget_if_removed(Run *run, SavedStage *stage) {
    for (uint64_t part = 0; part < stage->save.parts; part++) {
        char *path = part_path(run, stage->save.generation, part);
        TRY(path);
        if (access(path, F_OK) && errno == ENOENT) *stage = (SavedStage){.signature = stage->signature};
        env_free(&run->cluster.env, path);
    }
    return true;
}

static bool take_directory(Checkpoint *checkpoint) {
    Run *run = checkpoint->run;
    uint64_t job;
    TRY(hash_job(run, &job) && claim_take(&checkpoint->claim, job));
    checkpoint->manifest_time = manifest_time(run);
    TRY(!env_failed(&run->cluster.env));
    if (!manifest_read(run, &checkpoint->file, checkpoint->saved, &checkpoint->listed))
        return blame_twin(checkpoint);
    for (size_t i = 0; checkpoint->listed.size > sizeof(Save) && i < run->stages.count; i++)
        TRY(forget_if_removed(run, &checkpoint->saved[i]));
    checkpoint->next_generation = latest_generation(&checkpoint->listed) + 1;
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

/* A table that is read anew begins at its start. */
static bool share_progress(Checkpoint *checkpoint, const Stage *stage) {
    Comm *comm = &checkpoint->run->cluster.comm;
    ScanProgress *progress = scan_progress(checkpoint->run, stage);
    if (!progress) return true;
    size_t size = progress->table->file_count * sizeof(FileProgress);
    if (checkpoint_treatment(checkpoint, stage) != STAGE_RUN || checkpoint->saved[stage->index].save.parts)
        return share_bytes(comm, progress->files, size) && comm_broadcast(comm, 0, &progress->marks);
    memset(progress->files, 0, size);
    progress->marks.size = 0;
    return true;
}

static bool share_manifest(Checkpoint *checkpoint) {
    Comm *comm = &checkpoint->run->cluster.comm;
    const Stages *stages = &checkpoint->run->stages;
    TRY(share_bytes(comm, checkpoint->saved, stages->count * sizeof(SavedStage)) &&
        share_bytes(comm, &checkpoint->manifest_time, sizeof checkpoint->manifest_time) &&
        share_bytes(comm, &checkpoint->next_generation, sizeof checkpoint->next_generation));
    plan_resumption(stages, checkpoint->saved, checkpoint->resumptions);
    for (size_t i = 0; i < stages->count; i++)
        TRY(share_progress(checkpoint, &stages->items[i]));
    return true;
}

bool checkpoint_open(Run *run, Checkpoint **opened) {
    Env *env = &run->cluster.env;
    Checkpoint *checkpoint = *opened = env_alloc(env, sizeof *checkpoint);
    TRY(checkpoint && refuse_pipes(run));
    *checkpoint = (Checkpoint){.saver = {write_section},
                               .run = run,
                               .saved = env_alloc(env, run->stages.count * sizeof(SavedStage)),
                               .resumptions = env_alloc(env, run->stages.count * sizeof(Resumption)),
                               .stamp = new_stamp(),
                               .file.env = env};
    TRY(checkpoint->saved && checkpoint->resumptions);
    sign_stages(&run->stages, checkpoint->saved);
    TRY(share_bytes(&run->cluster.comm, &checkpoint->stamp, sizeof checkpoint->stamp));
    TRY(claim_open(&checkpoint->claim, env, run->spec->checkpoint.directory, checkpoint->stamp));
    if (run->cluster.comm.rank == 0) TRY(take_directory(checkpoint));
    return share_manifest(checkpoint) && check_directory(checkpoint) && comm_agree(&run->cluster.comm);
}

Treatment checkpoint_treatment(const Checkpoint *checkpoint, const Stage *stage) {
    return checkpoint->resumptions[stage->index].treatment;
}

/* ---- Restoring ---- */

/* While one part is read. */
typedef struct {
    Checkpoint *checkpoint;
    Stage *stage;
    Stage *counted; /* whose counts and rejected rows come next; NULL if they are not taken from this save */
    uint64_t joins; /* the lookups of version 1 that have had their turn */
} Restorer;

/* Earlier releases saved only the first of the counts. */
static bool restore_counts(const Restorer *restorer, Page page) {
    RowCounts saved = {}, *running = &restorer->checkpoint->run->context.rows;
    TRY(page.size <= sizeof saved);
    memcpy(&saved, page.data, page.size);
    if (restorer->counted)
        row_counts_add(restorer->counted == restorer->stage ? running : &restorer->counted->counts, &saved);
    return true;
}

static bool restore_rejects(const Restorer *restorer, Page page) {
    if (!restorer->counted) return true;
    ScanProgress *progress = scan_progress(restorer->checkpoint->run, restorer->counted);
    return progress && spool_append(&progress->rejects, page.data, page.size);
}

static bool turn_to_earlier(Restorer *restorer, Page page) {
    const Checkpoint *checkpoint = restorer->checkpoint;
    uint64_t signature;
    TRY(page.size == sizeof signature);
    memcpy(&signature, page.data, sizeof signature);
    restorer->counted = nullptr;
    for (size_t i = 0; i < restorer->stage->index; i++) {
        Resumption earlier = checkpoint->resumptions[i];
        bool is_inherited = earlier.treatment == STAGE_SKIPPED && earlier.heir == restorer->stage->index;
        if (is_inherited && checkpoint->saved[i].signature == signature)
            restorer->counted = &checkpoint->run->stages.items[i];
    }
    return true;
}

static bool check_label(Checkpoint *checkpoint, Label label) {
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

/* A failure without an error means damage. */
static bool restore_section(Restorer *restorer, Page page) {
    const Stage *stage = restorer->stage;
    if (page.tag == SECTION_COUNTS) return restore_counts(restorer, page);
    if (page.tag == SECTION_REJECTS) return restore_rejects(restorer, page);
    if (page.tag == SECTION_EARLIER) return turn_to_earlier(restorer, page);
    if (page.tag == SECTION_SINK) return restore_version_1(stage->operators[stage->count - 1], page);
    uint64_t kind = page.tag == SECTION_MISSES ? ++restorer->joins * SECTION_STATE : page.tag;
    Operator *member = saving_operator(stage, kind / SECTION_STATE - 1);
    return member && member->class->restore(member, kind % SECTION_STATE, page);
}

static bool restore_part(Checkpoint *checkpoint, Stage *stage, Label label) {
    const char *path = part_path(checkpoint->run, label.save.generation, label.part);
    TRY(path && sections_open(&checkpoint->file, path) && check_label(checkpoint, label));
    for (Restorer restorer = {checkpoint, stage, .counted = stage};;) {
        Page page;
        TRY(sections_read(&checkpoint->file, &page) && env_proceed(&checkpoint->run->cluster.env));
        if (!page.tag) return true;
        if (!restore_section(&restorer, page)) return sections_damaged(&checkpoint->file);
    }
}

/* Each rank takes parts that follow each other, so rows that were in order from rank to rank still are. */
bool checkpoint_restore(Checkpoint *checkpoint, Stage *stage) {
    Comm *comm = &checkpoint->run->cluster.comm;
    Save save = checkpoint->saved[stage->index].save;
    for (uint64_t part = 0; part < save.parts; part++) {
        if (part * (uint64_t)comm->size / save.parts != (uint64_t)comm->rank) continue;
        if (!restore_part(checkpoint, stage, (Label){save, part})) return blame_twin(checkpoint);
    }
    return comm_agree(comm);
}

/* ---- Saving ---- */

static bool write_states(Checkpoint *checkpoint, const Stage *stage) {
    bool is_finished = checkpoint->saved[stage->index].is_finished;
    Operator *member;
    for (uint64_t place = 0; (member = saving_operator(stage, place)); place++) {
        checkpoint->kind = (place + 1) * SECTION_STATE;
        if (!is_finished || is_sink(member)) TRY(member->class->save(member, &checkpoint->saver));
    }
    return true;
}

static bool write_counts(Checkpoint *checkpoint, const Stage *stage, const RowCounts *counts) {
    ScanProgress *progress = scan_progress(checkpoint->run, stage);
    checkpoint->kind = SECTION_REJECTS;
    TRY(sections_write(&checkpoint->file, SECTION_COUNTS, counts, sizeof *counts));
    if (progress) TRY(save_spool(&checkpoint->saver, 0, &progress->rejects));
    return true;
}

/* These stages may be skipped once this one has finished. */
static bool write_earlier_counts(Checkpoint *checkpoint, const Stage *stage) {
    if (!checkpoint->saved[stage->index].is_finished) return true;
    for (size_t index = 0; index < stage->index; index++) {
        const Stage *earlier = &checkpoint->run->stages.items[index];
        if (!memcmp(&earlier->counts, &(RowCounts){}, sizeof(RowCounts))) continue;
        TRY(sections_write(&checkpoint->file, SECTION_EARLIER, &checkpoint->saved[index].signature,
                           sizeof(uint64_t)) &&
            write_counts(checkpoint, earlier, &earlier->counts));
    }
    return true;
}

/* A save that a finishing twin has spoiled is no failure: it is done again. */
static bool forgive_if_removed(Checkpoint *checkpoint) {
    TRY(claim_was_removed(&checkpoint->claim));
    checkpoint->run->cluster.env.error = (Error){};
    return true;
}

static bool write_part(Checkpoint *checkpoint, const Stage *stage, const char *path, Label label) {
    Sections *file = &checkpoint->file;
    if (!sections_create(file, path)) return forgive_if_removed(checkpoint);
    return sections_write(file, SECTION_LABEL, &label, sizeof label) && write_states(checkpoint, stage) &&
           write_counts(checkpoint, stage, &checkpoint->run->context.rows) &&
           write_earlier_counts(checkpoint, stage) && sections_finish(file);
}

static bool has_generation(const Buffer *saves, uint64_t generation) {
    for (size_t i = 0; i < saves->size / sizeof(Save); i++)
        if (((const Save *)saves->data)[i].generation == generation) return true;
    return false;
}

/* A save of the manifest before, or one of the latest's series that a kill has left. A manifest's draft has
 * no generation. */
static bool is_replaced(const Checkpoint *checkpoint, const Buffer *kept, uint64_t generation) {
    if (!generation || has_generation(kept, generation)) return false;
    return has_generation(&checkpoint->listed, generation) ||
           generation >> SERIES_SHIFT == checkpoint->next_generation >> SERIES_SHIFT;
}

/* Those that the `kept` saves replace or, without them, all. */
static void remove_saves(const Checkpoint *checkpoint, const Buffer *kept) {
    DIR *directory = opendir(checkpoint->claim.directory);
    if (!directory) return;
    if (!kept) unlinkat(dirfd(directory), MANIFEST_NAME, 0);
    for (const struct dirent *entry; (entry = readdir(directory));) {
        if (!starts_with(entry->d_name, SAVED_PREFIX)) continue;
        uint64_t generation = strtoull(entry->d_name + strlen(SAVED_PREFIX), nullptr, 10);
        if (!kept || is_replaced(checkpoint, kept, generation)) unlinkat(dirfd(directory), entry->d_name, 0);
    }
    closedir(directory);
}

/* Forgets the saves of the stages that a later run would skip, and lists the others. */
static bool keep_needed_saves(Checkpoint *checkpoint, Buffer *kept) {
    Env *env = &checkpoint->run->cluster.env;
    const Stages *stages = &checkpoint->run->stages;
    Resumption *later = env_alloc(env, stages->count * sizeof *later);
    TRY(later);
    plan_resumption(stages, checkpoint->saved, later);
    for (size_t i = 0; i < stages->count; i++) {
        SavedStage *stage = &checkpoint->saved[i];
        if (later[i].treatment == STAGE_SKIPPED) *stage = (SavedStage){.signature = stage->signature};
        if (stage->save.parts) TRY(buffer_append(env, kept, &stage->save, sizeof(Save)));
    }
    env_free(env, later);
    return true;
}

/* On rank 0, once all parts are on disk. */
static bool commit(Checkpoint *checkpoint, uint64_t generation) {
    Buffer kept = {};
    if (claim_was_removed(&checkpoint->claim)) return true;
    TRY(keep_needed_saves(checkpoint, &kept));
    if (!manifest_write(checkpoint->run, &checkpoint->file, checkpoint->saved, generation))
        return forgive_if_removed(checkpoint);
    checkpoint->manifest_time = manifest_time(checkpoint->run);
    remove_saves(checkpoint, &kept);
    buffer_free(&checkpoint->run->cluster.env, &checkpoint->listed);
    checkpoint->listed = kept;
    return true;
}

static bool try_to_save(Checkpoint *checkpoint, const Stage *stage, bool *is_whole) {
    Run *run = checkpoint->run;
    Comm *comm = &run->cluster.comm;
    Claim *claim = &checkpoint->claim;
    Save save = {checkpoint->next_generation++, (uint64_t)comm->size, checkpoint->stamp};
    Label label = {save, (uint64_t)comm->rank};
    char *path = part_path(run, save.generation, label.part);
    checkpoint->saved[stage->index].save = save;
    if (comm->rank == 0 && claim_was_removed(claim)) TRY(claim_renew(claim));
    TRY(path && comm_agree(comm));
    TRY(write_part(checkpoint, stage, path, label) && comm_agree(comm));
    if (comm->rank == 0) TRY(commit(checkpoint, save.generation));
    env_free(&run->cluster.env, path);
    *is_whole = comm->rank == 0 && !claim_was_removed(claim);
    return share_bytes(comm, is_whole, sizeof *is_whole) &&
           share_bytes(comm, &checkpoint->manifest_time, sizeof checkpoint->manifest_time);
}

bool checkpoint_save(Checkpoint *checkpoint, const Stage *stage, bool is_finished) {
    cluster_enter(&checkpoint->run->cluster, PHASE_WRITE);
    checkpoint->saved[stage->index].is_finished = is_finished;
    bool is_whole = false;
    for (int tries = 0; !is_whole && tries < SAVE_TRIES; tries++)
        TRY(try_to_save(checkpoint, stage, &is_whole));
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
