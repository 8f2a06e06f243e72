#include "engine/checkpoint.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "engine/ledger.h"
#include "engine/manifest.h"
#include "ops/group.h"

/* Stored: never renumber. */
enum {
    SECTION_COUNTS = 16,
    SECTION_MISSES = 17,
    SECTION_STATE = 18,
    SECTION_REJECTS = 19,
    SECTION_LABEL = 20
};

/* Opens a part, so that one of another save is noticed, as when two jobs were given one directory. */
typedef struct {
    Manifest manifest;
    uint64_t part;
} Label;

struct Checkpoint {
    Run *run;
    Manifest manifest;
    uint64_t stamp; /* of this run */
    Sections file;
    uint64_t kind; /* of the pages being written */
};

static bool refuse_pipes(Run *run) {
    for (const Table *table = run->tables; table < run->tables + run->program.table_count; table++)
        for (size_t i = 0; i < table->file_count; i++)
            if (table->files[i].is_pipe || !table->spec->paths)
                return env_refuse(&run->env, "--checkpoint needs input that can be read again, and %s cannot",
                                  table->files[i].path);
    return true;
}

static bool share_bytes(Comm *comm, void *bytes, size_t size) {
    return comm_broadcast(comm, 0, &(Buffer){bytes, size, size});
}

/* Better now than at the first save, when the work would be lost. */
static bool check_directory(Run *run) {
    const char *directory = run->plan->checkpoint.directory;
    if (run->comm.node_rank || !access(directory, W_OK | X_OK)) return true;
    env_record(&run->env, MPJOIN_FAILED, "%s: cannot hold a checkpoint: %s", directory, strerror(errno));
    if (run->comm.rank) env_hint(&run->env, "A checkpoint must be on a file system that all nodes share.");
    return false;
}

static uint64_t new_stamp(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return ((uint64_t)now.tv_sec << 30 | (uint64_t)now.tv_nsec) ^ (uint64_t)getpid() << 40;
}

bool checkpoint_open(Run *run, Checkpoint **opened) {
    Checkpoint *checkpoint = *opened = env_alloc(&run->env, sizeof *checkpoint);
    TRY(checkpoint && refuse_pipes(run));
    *checkpoint = (Checkpoint){.run = run, .stamp = new_stamp(), .file.env = &run->env};

    Ledger *ledger = &run->ledgers[0];
    return (run->comm.rank || manifest_read(run, &checkpoint->file, &checkpoint->manifest)) &&
           share_bytes(&run->comm, &checkpoint->manifest, sizeof(Manifest)) &&
           share_bytes(&run->comm, &checkpoint->stamp, sizeof checkpoint->stamp) && check_directory(run) &&
           share_bytes(&run->comm, ledger->files, ledger->table->file_count * sizeof(FileProgress)) &&
           comm_broadcast(&run->comm, 0, &ledger->marks);
}

static char *part_path(Run *run, uint64_t generation, uint64_t part) {
    return env_print(&run->env, "%s/" SAVED_PREFIX "%llu-%llu", run->plan->checkpoint.directory,
                     (unsigned long long)generation, (unsigned long long)part);
}

/* ---- Restoring ---- */

static void add_counts(RowCounts *counts, const RowCounts *saved) {
    counts->read += saved->read;
    counts->filtered += saved->filtered;
    counts->rejected += saved->rejected;
    counts->unranked += saved->unranked;
    counts->values_missing += saved->values_missing;
}

static bool check_label(Checkpoint *checkpoint, uint64_t part) {
    Label label = {checkpoint->manifest, part};
    Page page;
    TRY(sections_read(&checkpoint->file, &page));
    return (page.tag == SECTION_LABEL && page.size == sizeof label &&
            !memcmp(page.data, &label, sizeof label)) ||
           sections_damaged(&checkpoint->file);
}

static bool restore_part(Checkpoint *checkpoint, Pipeline *pipeline) {
    Run *run = checkpoint->run;
    for (size_t join = 0;;) {
        Page page;
        TRY(sections_read(&checkpoint->file, &page) && env_proceed(&run->env));
        if (!page.tag) return true;
        if (page.tag == SECTION_COUNTS && page.size == sizeof(RowCounts))
            add_counts(&run->rows, (const RowCounts *)page.data);
        else if (page.tag == SECTION_MISSES && page.size == sizeof(Misses) && join < run->program.join_count)
            misses_merge(&pipeline->joiners[join++].join->misses, (const Misses *)page.data);
        else if (page.tag == SECTION_STATE)
            TRY(pipeline->top ? records_respool(&pipeline->top->candidates, page)
                              : group_absorb(pipeline->sink, page));
        else if (page.tag == SECTION_REJECTS)
            TRY(spool_append(&run->ledgers[0].rejects, page.data, page.size));
        else
            return sections_damaged(&checkpoint->file);
    }
}

bool checkpoint_restore(Checkpoint *checkpoint, Pipeline *pipeline) {
    Run *run = checkpoint->run;
    for (uint64_t part = (uint64_t)run->comm.rank; part < checkpoint->manifest.parts;
         part += (uint64_t)run->comm.size) {
        const char *path = part_path(run, checkpoint->manifest.generation, part);
        TRY(path && sections_open(&checkpoint->file, path) && check_label(checkpoint, part) &&
            restore_part(checkpoint, pipeline));
    }
    return comm_agree(&run->comm);
}

/* ---- Saving ---- */

static bool write_page(void *context, Page page) {
    Checkpoint *checkpoint = context;
    return sections_write(&checkpoint->file, checkpoint->kind, page.data, page.size);
}

static bool write_spool(Checkpoint *checkpoint, uint64_t kind, Spool *spool) {
    checkpoint->kind = kind;
    return spool_visit(spool, SPOOL_KEEP, write_page, checkpoint);
}

/* Totals are drained and taken back, which also merges what had spilled. */
static bool write_state(Checkpoint *checkpoint, Pipeline *pipeline) {
    if (pipeline->top)
        return top_settle(pipeline->top) && top_prune(pipeline->top) &&
               write_spool(checkpoint, SECTION_STATE, &pipeline->top->candidates);
    Spooler *drained = pipeline->combiner.drained;
    TRY(group_drain(pipeline->sink, &drained->base));
    Spool rows = drained->rows;
    drained->rows = (Spool){.store = rows.store};
    return write_spool(checkpoint, SECTION_STATE, &rows) &&
           spool_visit(&rows, SPOOL_CONSUME, group_absorb, pipeline->sink);
}

static bool write_part(Checkpoint *checkpoint, Pipeline *pipeline, const char *path, Label label) {
    Run *run = checkpoint->run;
    Sections *file = &checkpoint->file;
    TRY(sections_create(file, path) && sections_write(file, SECTION_LABEL, &label, sizeof label));
    TRY(sections_write(file, SECTION_COUNTS, &run->rows, sizeof run->rows));
    for (size_t i = 0; i < run->program.join_count; i++)
        TRY(sections_write(file, SECTION_MISSES, &pipeline->joiners[i].join->misses, sizeof(Misses)));
    return write_state(checkpoint, pipeline) &&
           write_spool(checkpoint, SECTION_REJECTS, &run->ledgers[0].rejects) && sections_finish(file);
}

/* Also those of a save that was cut short. */
static void remove_parts_except(const char *path, uint64_t generation) {
    char kept[64];
    snprintf(kept, sizeof kept, SAVED_PREFIX "%llu-", (unsigned long long)generation);
    DIR *directory = opendir(path);
    if (!directory) return;
    if (!generation) unlinkat(dirfd(directory), MANIFEST_NAME, 0);
    for (const struct dirent *entry; (entry = readdir(directory));)
        if (starts_with(entry->d_name, SAVED_PREFIX) && !starts_with(entry->d_name, kept))
            unlinkat(dirfd(directory), entry->d_name, 0);
    closedir(directory);
}

bool checkpoint_save(Checkpoint *checkpoint, Pipeline *pipeline) {
    Run *run = checkpoint->run;
    Manifest next = {checkpoint->manifest.generation + 1, (uint64_t)run->comm.size, checkpoint->stamp};
    Label label = {next, (uint64_t)run->comm.rank};
    char *path = part_path(run, next.generation, label.part);
    run_enter(run, PHASE_WRITE);
    TRY(path && write_part(checkpoint, pipeline, path, label) && comm_agree(&run->comm));
    if (run->comm.rank == 0) {
        TRY(manifest_write(run, &checkpoint->file, next));
        remove_parts_except(run->plan->checkpoint.directory, next.generation);
    }
    checkpoint->manifest = next;
    env_free(&run->env, path);
    return comm_agree(&run->comm);
}

void checkpoint_remove(const char *directory) {
    remove_parts_except(directory, 0);
    rmdir(directory);
}
