#include "io/files/inspect.h"

#include "io/stream/encoding.h"
#include "io/stream/source.h"
#include "io/stream/transcode.h"

enum { LEAST_USER_BLOCK = 512 };

typedef struct {
    Source *source;
    bool expects_hdf5; /* the file is the table's first, or that one is HDF5 */
} Inspection;

/* An HDF5 file may begin with a user block of 512 bytes or a higher power of two, which may hold anything. */
static bool find_user_block(Source *source, const TableFile *file, const FileKind **kind) {
    char magic[sizeof HDF5_MAGIC - 1];
    for (uint64_t offset = LEAST_USER_BLOCK; offset + sizeof magic <= file->bytes; offset *= 2) {
        size_t got;
        TRY(source_read(source, offset, magic, sizeof magic, &got));
        if (memcmp(magic, HDF5_MAGIC, sizeof magic) != 0) continue;
        *kind = &hdf5_kind;
        break;
    }
    return true;
}

/* The search takes a read for each power of two, so it is skipped for text that follows a text file.
 * It is also skipped for a tar file, in which it would find the first member. */
static bool may_have_user_block(const Inspection *inspection, Head head, const FileKind *kind) {
    if (kind) return kind->content == CONTENT_FOREIGN;
    return inspection->expects_hdf5 || memchr(head.bytes, 0, head.size);
}

static bool inspect_text(Env *env, TableFile *file, Head head) {
    const char *encoding;
    TRY(encoding_choose(env, file->path, head, file->table->spec->dialect.encoding, &encoding));
    file->is_stream = encoding && file->bytes;
    if (file->is_stream) return true;
    return check_not_json(env, file, head, false);
}

/* A file that is named as HDF5 and has no signature is left to that library, to say what is wrong. */
static bool inspect_file(Env *env, const Inspection *inspection, TableFile *file, uint64_t *window) {
    Source *source = inspection->source;
    size_t hdf5_length = hdf5_file_length(file->path);
    if (hdf5_length) file->format = FILE_HDF5;
    if (file->is_pipe || (hdf5_length && file->path[hdf5_length])) return true;
    char bytes[HEAD_BYTES];
    Head head = {bytes, 0};
    TRY(source_open(source, file) && source_read(source, 0, bytes, sizeof bytes, &head.size));
    const FileKind *kind = kind_of(head, file->path);
    if (may_have_user_block(inspection, head, kind)) TRY(find_user_block(source, file, &kind));
    if (!kind) {
        if (hdf5_length) return true;
        return inspect_text(env, file, head);
    }
    if (kind->content == CONTENT_FOREIGN) return kind_refuse(env, file->path, kind, false);
    file->format = kind == &hdf5_kind                 ? FILE_HDF5
                   : kind->content == CONTENT_PARQUET ? FILE_PARQUET
                                                      : FILE_TEXT;
    file->is_stream = file->format == FILE_TEXT;
    *window = head_window(head);
    return true;
}

static void *open_inspection(Env *env, const Table *, const Buffer *setting) {
    Inspection *inspection = env_alloc(env, sizeof *inspection);
    if (!inspection) return nullptr;
    memcpy(&inspection->expects_hdf5, setting->data, sizeof(bool));
    inspection->source = source_new(env);
    return inspection->source ? inspection : nullptr;
}

static bool examine(Env *env, void *inspection, TableFile *file, Finding *finding) {
    TRY(inspect_file(env, inspection, file, &finding->amount));
    if (file->is_stream) file->extent = 0;
    return true;
}

static void close_inspection(Env *env, void *inspection) {
    source_close(((Inspection *)inspection)->source);
    env_free(env, inspection);
}

const FileTask inspection_task = {open_inspection, examine, close_inspection};

static bool widen_window(void *context, TableFile *, const Finding *finding) {
    Table *table = context;
    table->window = max_size(table->window, finding->amount);
    return true;
}

bool inspect_files(Env *env, Table *table) {
    if (table->spec->dialect.encoding) TRY(encoding_check(env, table->spec->dialect.encoding));
    if (!table->file_count) return true;
    for (size_t i = 0; i < table->file_count; i++)
        table->files[i].table = table;
    bool expects_hdf5 = true;
    TaskRequest request = {
        &inspection_task, {.data = (char *)&expects_hdf5, .size = sizeof(bool)}, widen_window, table};
    TRY(team_examine(env, table, &request, table->files, 1));
    expects_hdf5 = table->files->format == FILE_HDF5;
    return team_examine(env, table, &request, table->files + 1, table->file_count - 1);
}
