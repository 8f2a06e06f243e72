#include "engine/checkpoint/manifest.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "engine/checkpoint/upgrade.h"

/* Stored: never renumber. */
enum { FORMAT_VERSION = 3 };
enum {
    SECTION_VERSION = 1,
    SECTION_JOB = 2,
    SECTION_INPUT = 3,
    SECTION_SCAN = 4, /* the save of a scan under way */
    SECTION_FILES = 5,
    SECTION_MARKS = 6,
    SECTION_SIGNATURE = 7, /* from version 2 on */
    SECTION_FINISHED = 8,  /* the save of a finished stage; from version 3 on */
};

static const char *or_none(const char *text) {
    return text ? text : "";
}

/* Says nothing where these options have their defaults, as in all checkpoints of release 0.1. */
static bool describe_reading(Env *env, const mpjoin_dialect *dialect, Buffer *out) {
    if (dialect->folder_columns) TRY(buffer_print(env, out, "folders %d\n", dialect->folder_columns));
    bool any = dialect->separator || dialect->encoding || dialect->comment || dialect->footer ||
               dialect->escape || dialect->dates || dialect->short_rows || dialect->missing_columns;
    if (!any) return true;
    return buffer_print(env, out, "reading %d %d %d %d %d %d %s %s\n", dialect->comment, dialect->footer,
                        dialect->escape, dialect->dates, dialect->short_rows, dialect->missing_columns,
                        or_none(dialect->encoding), or_none(dialect->separator));
}

/* Says nothing of plain tables. Release 0.1 never wrote these lines. */
static bool describe_storage(Run *run, Buffer *out) {
    for (size_t i = 0; i < run->plan.table_count; i++) {
        const Table *table = &run->tables[i];
        if (table->backing_count || table->is_packed)
            TRY(buffer_print(&run->cluster.env, out, "storage %zu %zu %d\n", i, table->backing_count,
                             table->is_packed));
    }
    return true;
}

static bool describe_table(Env *env, const Table *table, Buffer *out) {
    const mpjoin_dialect *dialect = &table->spec->dialect;
    return buffer_print(env, out, "table %s: %zu files, %d %d %d %d %d %llu %s\n", table->name,
                        table->file_count, table->spec->lines, dialect->delimiter, dialect->decimal,
                        dialect->header, dialect->quote, (unsigned long long)dialect->skip,
                        or_none(dialect->columns)) &&
           describe_reading(env, dialect, out);
}

/* The reducers are left out: nothing that is saved has passed them. */
static bool describe_commands(Env *env, const mpjoin_commands *commands, Buffer *out) {
    if (!commands->mapper) return true;
    return buffer_print(env, out, "mapper %s\ncombiner %s\nkey fields %u, splits %llu\n", commands->mapper,
                        or_none(commands->combiner), commands->key_fields,
                        (unsigned long long)commands->split_size);
}

/* All that shapes the state. It is compared as it was stored, so it may only be added to for new options. */
static bool describe_options(Run *run, Buffer *out) {
    Env *env = &run->cluster.env;
    const mpjoin_plan *plan = run->spec;
    TRY(buffer_print(env, out, "where %s\nby %s\naggregates %s\nselect %s\nwords %d %d %d %s\n",
                     or_none(plan->where), or_none(plan->by), or_none(plan->aggregates),
                     or_none(plan->select), plan->words.split, plan->words.lowercase, plan->words.keyed,
                     or_none(plan->words.column)));
    TRY(buffer_print(env, out, "top %llu %d %s\nper %s\nunmatched %d\nrejects %d\n",
                     (unsigned long long)plan->top.count, plan->top.ascending, or_none(plan->top.order),
                     or_none(plan->top.per), plan->unmatched, plan->rejects != nullptr));
    for (size_t i = 0; i < run->plan.table_count; i++) {
        TRY(describe_table(env, &run->tables[i], out));
        if (!i || plan->query) continue;
        TRY(buffer_print(env, out, "on %s\n", plan->joins[i - 1].on));
        if (plan->joins[i - 1].how != MPJOIN_LOOKUP)
            TRY(buffer_print(env, out, "how %d\n", plan->joins[i - 1].how));
    }
    if (plan->query) TRY(buffer_print(env, out, "query %s\n", plan->query));
    const mpjoin_steps *steps = &plan->steps;
    if (steps->map) TRY(buffer_print(env, out, "steps %zu\n", steps->combine ? steps->value_size : 0));
    return describe_commands(env, &plan->commands, out);
}

bool describe_job(Run *run, Buffer *out) {
    return describe_options(run, out) && describe_storage(run, out);
}

static bool describe_input(Env *env, const TableFile *input, Buffer *out) {
    out->size = 0;
    return buffer_print(env, out, "%llu %lld %s", (unsigned long long)input->bytes,
                        (long long)input->modified, input->path);
}

static bool write_inputs(Run *run, Sections *file) {
    Buffer text = {};
    TRY(describe_job(run, &text) && sections_write(file, SECTION_JOB, text.data, text.size));
    for (const Table *table = run->tables; table < run->tables + run->plan.table_count; table++)
        for (size_t i = 0; i < table_input_count(table); i++)
            TRY(describe_input(&run->cluster.env, table_input(table, i), &text) &&
                sections_write(file, SECTION_INPUT, text.data, text.size));
    buffer_free(&run->cluster.env, &text);
    return true;
}

static bool write_saves(const Run *run, Sections *file, const SavedStage *stages) {
    for (const SavedStage *stage = stages; stage < stages + run->stages.count; stage++)
        if (stage->save.parts)
            TRY(sections_write(file, stage->is_finished ? SECTION_FINISHED : SECTION_SCAN, &stage->save,
                               sizeof(Save)) &&
                sections_write(file, SECTION_SIGNATURE, &stage->signature, sizeof stage->signature));
    return true;
}

static bool write_progress(const Run *run, Sections *file) {
    for (size_t i = 0; i < run->plan.table_count; i++) {
        const ScanProgress *progress = &run->context.progress[i];
        TRY(sections_write(file, SECTION_FILES, progress->files,
                           progress->table->file_count * sizeof(FileProgress)));
        TRY(sections_write(file, SECTION_MARKS, progress->marks.data, progress->marks.size));
    }
    return true;
}

bool manifest_write(Run *run, Sections *file, const SavedStage *stages, uint64_t generation) {
    const char *directory = run->spec->checkpoint.directory;
    char *path = env_print(&run->cluster.env, "%s/" MANIFEST_NAME, directory);
    char *draft = env_print(&run->cluster.env, "%s/" SAVED_PREFIX "manifest-%llu", directory,
                            (unsigned long long)generation);
    uint64_t version = FORMAT_VERSION;
    TRY(path && draft && sections_create(file, draft) &&
        sections_write(file, SECTION_VERSION, &version, sizeof version));
    TRY(write_inputs(run, file) && write_progress(run, file) && write_saves(run, file, stages) &&
        sections_finish(file));
    /* The parts' names must be on disk before the manifest's, and that before the old parts go. */
    int error = directory_sync(directory);
    if (!error) error = rename(draft, path) ? errno : directory_sync(directory);
    if (error)
        return env_fail(&run->cluster.env, "%s: cannot write the checkpoint: %s", directory, strerror(error));
    return true;
}

static bool expect(Sections *file, uint64_t kind, Page *page) {
    TRY(sections_read(file, page));
    if (page->tag != kind) return sections_damaged(file);
    return true;
}

static bool read_exactly(Sections *file, uint64_t kind, void *bytes, size_t size) {
    Page page;
    TRY(expect(file, kind, &page));
    if (page.size != size) return sections_damaged(file);
    memcpy(bytes, page.data, size);
    return true;
}

static bool refuse(Run *run, const char *subject, const char *complaint) {
    env_record(&run->cluster.env, MPJOIN_FAILED, "%s: %s%s", run->spec->checkpoint.directory, subject,
               complaint);
    env_hint(&run->cluster.env, "To start again, remove that directory or give --checkpoint another one.");
    return false;
}

/* Release 0.1 neither checked the files behind an HDF5 table nor applied its scaling. What it saved of such a
 * table is outdated, as it may hold fill values or unscaled ones. */
static bool check_job(Run *run, Sections *file, bool *is_outdated) {
    Buffer text = {};
    Page saved;
    TRY(describe_options(run, &text) && expect(file, SECTION_JOB, &saved));
    bool lacks_storage = !bytes_compare(saved.data, saved.size, text.data, text.size);
    TRY(describe_storage(run, &text));
    bool is_same = !bytes_compare(saved.data, saved.size, text.data, text.size);
    *is_outdated = lacks_storage && !is_same;
    if (is_same || lacks_storage) return true;
    return refuse(run, "the checkpoint", " is of another job, or of another list of input files");
}

static bool check_inputs(Run *run, Sections *file, bool is_outdated) {
    Buffer text = {};
    Page saved;
    for (const Table *table = run->tables; table < run->tables + run->plan.table_count; table++)
        for (size_t i = 0; i < (is_outdated ? table->file_count : table_input_count(table)); i++) {
            TRY(describe_input(&run->cluster.env, table_input(table, i), &text) &&
                expect(file, SECTION_INPUT, &saved));
            if (bytes_compare(saved.data, saved.size, text.data, text.size))
                return refuse(run, table_input(table, i)->path,
                              " has changed since the checkpoint, or was not its input");
        }
    return true;
}

static bool read_progress(Sections *file, ScanProgress *progress) {
    Page marks;
    return read_exactly(file, SECTION_FILES, progress->files,
                        progress->table->file_count * sizeof(FileProgress)) &&
           expect(file, SECTION_MARKS, &marks) &&
           buffer_append(file->env, &progress->marks, marks.data, marks.size);
}

/* The same options give other signatures under a planner that has changed. Such a stage runs again. */
static bool read_saves(const Run *run, Sections *file, SavedStage *stages, Buffer *listed) {
    for (;;) {
        Page page;
        TRY(sections_read(file, &page));
        if (!page.tag) return true;
        SavedStage saved = {.is_finished = page.tag == SECTION_FINISHED};
        if ((!saved.is_finished && page.tag != SECTION_SCAN) || page.size != sizeof(Save))
            return sections_damaged(file);
        memcpy(&saved.save, page.data, page.size);
        TRY(read_exactly(file, SECTION_SIGNATURE, &saved.signature, sizeof saved.signature) &&
            buffer_append(file->env, listed, &saved.save, sizeof(Save)));
        for (size_t i = 0; i < run->stages.count; i++)
            if (stages[i].signature == saved.signature) stages[i] = saved;
    }
}

/* Versions 1 and 2 have one save, of the scan of a job's first table. */
static bool read_single_save(Run *run, Sections *file, uint64_t version, bool is_outdated, SavedStage *stages,
                             Buffer *listed) {
    const Stage *stage = run->stages.items;
    while (stage->feeds_join)
        stage++;
    Save save;
    uint64_t signature = 0;
    TRY(read_exactly(file, SECTION_SCAN, &save, sizeof save) &&
        buffer_append(file->env, listed, &save, sizeof save));
    if (version == 2) TRY(read_exactly(file, SECTION_SIGNATURE, &signature, sizeof signature));
    bool is_same = version == 2 ? signature == signature_in_version_2(stage)
                                : state_is_as_in_version_1(run->spec, &run->plan, stage);
    if (is_outdated || !is_same)
        return true; /* the input is read again, and the next save replaces this one */
    stages[stage->index].save = save;
    return read_progress(file, &run->context.progress[stage->source->scan.table]) &&
           expect(file, 0, &(Page){});
}

bool manifest_read(Run *run, Sections *file, SavedStage *stages, Buffer *listed) {
    const char *directory = run->spec->checkpoint.directory,
               *path = env_print(&run->cluster.env, "%s/" MANIFEST_NAME, directory);
    TRY(path);
    if (access(path, F_OK) && errno == ENOENT) return true;
    uint64_t version = 0;
    TRY(sections_open(file, path) && read_exactly(file, SECTION_VERSION, &version, sizeof version));
    if (version > FORMAT_VERSION)
        return refuse(run, "the checkpoint", " was written by a later version of mpjoin");
    bool is_outdated;
    TRY(check_job(run, file, &is_outdated) && check_inputs(run, file, is_outdated));
    if (version < 3) return read_single_save(run, file, version, is_outdated, stages, listed);
    if (is_outdated) return refuse(run, "the checkpoint", " is of another list of input files");
    for (size_t i = 0; i < run->plan.table_count; i++)
        TRY(read_progress(file, &run->context.progress[i]));
    return read_saves(run, file, stages, listed);
}
