/* The other compressions, and a zip or tar of one file, by libarchive.
 *
 * The library is loaded when a file needs it. Linked in, it would bring libxml2, ICU and libstdc++ to the
 * start of every rank, which takes 1.2 ms of a small job's 18.
 */
#include <archive.h>
#include <archive_entry.h>
#include <limits.h>
#include <locale.h>
#include <stdio.h>

#include "base/library.h"
#include "base/names.h"
#include "io/files/path.h"
#include "io/stream/stream.h"

#define LIBRARY_NAME "libarchive.so.13"

/* clang-format off */
#define FUNCTIONS(X) \
    X(read_new) X(read_free) X(read_open1) X(read_next_header) X(read_data) X(read_set_options) \
    X(read_set_callback_data) X(read_set_read_callback) X(read_set_seek_callback) \
    X(read_support_format_raw) X(read_support_format_empty) X(filter_count) X(filter_bytes) X(error_string) \
    X(entry_pathname) X(entry_filetype)
/* clang-format on */

typedef struct {
#define DECLARE(name) typeof(archive_##name) *(name);
    FUNCTIONS(DECLARE)
    void *library;
    locale_t utf8; /* in the C locale, libarchive drops a member's name that is not ASCII */
    struct archive *handle;
    bool is_empty;
    char member[PATH_MAX];
} Archive;

static bool cannot_load(const Stream *stream) {
    env_record(stream->env, MPJOIN_FAILED, "%s holds %s data, which takes libarchive: %s", stream->path,
               stream->format, dlerror());
    env_hint(stream->env, "Install libarchive or load its module, or unpack the file first.");
    return false;
}

static bool load_library(Stream *stream) {
    Archive *archive = stream->state;
    archive->library = library_open(LIBARCHIVE_DIRECTORY "/" LIBRARY_NAME, LIBRARY_NAME);
    if (!archive->library) return cannot_load(stream);
#define LOAD(name)                                                                                           \
    archive->name = dlsym(archive->library, "archive_" #name);                                               \
    if (!archive->name) return cannot_load(stream);
    FUNCTIONS(LOAD)
    archive->utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
    return true;
}

static void free_library(Stream *stream) {
    Archive *archive = stream->state;
    if (archive->utf8) freelocale(archive->utf8);
    if (archive->library) dlclose(archive->library);
}

static void close_handle(Stream *stream) {
    Archive *archive = stream->state;
    if (archive->handle) archive->read_free(archive->handle);
    archive->handle = nullptr;
}

/* If a layer below has failed, its message stays. */
static bool damaged(const Stream *stream) {
    const Archive *archive = stream->state;
    const char *cause = archive->error_string(archive->handle);
    char text[256];
    snprintf(text, sizeof text, "it is damaged or cut short (%s)", cause ? cause : "no more is known");
    return stream_damaged(stream, text);
}

static la_ssize_t read_callback(struct archive *, void *context, const void **bytes) {
    Stream *below = context;
    if (!stream_refill(below)) return ARCHIVE_FATAL;
    size_t size = below->size;
    *bytes = below->bytes;
    stream_skip(below, size);
    return (la_ssize_t)size;
}

static la_int64_t seek_callback(struct archive *, void *context, la_int64_t offset, int whence) {
    Stream *below = context;
    if (whence == SEEK_CUR) offset += (la_int64_t)stream_offset(below);
    if (whence == SEEK_END) offset += (la_int64_t)below->length;
    if (offset < 0) return ARCHIVE_FATAL;
    stream_seek(below, (uint64_t)offset);
    return offset;
}

/* `role` is "filter" or "format". Only the one that the signature showed is turned on. */
static bool new_handle(Stream *stream, const char *role) {
    Archive *archive = stream->state;
    if (!archive->library) TRY(load_library(stream));
    char name[64];
    snprintf(name, sizeof name, "archive_read_support_%s_%s", role, stream->format);
    int (*support)(struct archive *) = dlsym(archive->library, name);
    if (!support) return cannot_load(stream);
    archive->handle = archive->read_new();
    if (!archive->handle) return stream_damaged(stream, "out of memory");
    support(archive->handle);
    archive->read_set_callback_data(archive->handle, stream->below);
    archive->read_set_read_callback(archive->handle, read_callback);
    return true;
}

static bool read_data(Stream *stream, char *out, size_t size, size_t *got) {
    const Archive *archive = stream->state;
    la_ssize_t count = archive->is_empty ? 0 : archive->read_data(archive->handle, out, size);
    if (count < 0 || env_failed(stream->env)) return damaged(stream);
    *got = (size_t)count;
    return true;
}

/* ---- A compression ---- */

static bool open_compression(Stream *stream) {
    Archive *archive = stream->state;
    TRY(stream_check_window(stream) && new_handle(stream, "filter"));
    archive->read_support_format_raw(archive->handle);
    archive->read_support_format_empty(archive->handle);
    if (archive->read_open1(archive->handle) != ARCHIVE_OK) return damaged(stream);
    if (archive->filter_count(archive->handle) < 2) return stream_damaged(stream, "its header is damaged");
    struct archive_entry *entry;
    int result = archive->read_next_header(archive->handle, &entry);
    archive->is_empty = result == ARCHIVE_EOF;
    if (result >= ARCHIVE_OK) return true;
    return damaged(stream);
}

/* libarchive ends quietly before bytes that begin no frame, which may be a frame with a damaged start. */
static bool read_compression(Stream *stream, char *out, size_t size, size_t *got) {
    const Archive *archive = stream->state;
    TRY(read_data(stream, out, size, got));
    if (*got) return true;
    TRY(stream_refill(stream->below));
    if ((uint64_t)archive->filter_bytes(archive->handle, -1) == stream->below->position) return true;
    return stream_damaged(stream, "it is damaged, or other data follows it");
}

/* ---- An archive ---- */

/* macOS and Hadoop add such files of their own. */
static bool is_metadata_file(const char *member) {
    const char *name = path_name(member);
    return *name == '.' || !strcmp(name, "_SUCCESS") || strstr(member, "__MACOSX/");
}

static bool refuse_members(const Stream *stream, const char *other) {
    env_record(stream->env, MPJOIN_FAILED, "%s is a %s archive of several files, such as %s and %s",
               stream->path, stream->format, stream->member, other);
    env_hint(stream->env, "Unpack it, and give the files or their directory.");
    return false;
}

/* Sets `name` to NULL after the last entry. */
static bool next_entry(Stream *stream, struct archive_entry **entry, const char **name) {
    Archive *archive = stream->state;
    locale_t callers = uselocale(archive->utf8);
    int result = archive->read_next_header(archive->handle, entry);
    bool found = result == ARCHIVE_OK || result == ARCHIVE_WARN;
    *name = found ? archive->entry_pathname(*entry) : nullptr;
    uselocale(callers);
    if (found && !*name) *name = "a file with an unreadable name";
    if (found || result == ARCHIVE_EOF) return true;
    return damaged(stream);
}

/* Moves to the first file or, if that has been found, to the end: there must be no second. */
static bool advance(Stream *stream) {
    Archive *archive = stream->state;
    for (;;) {
        struct archive_entry *entry;
        const char *name;
        TRY(next_entry(stream, &entry, &name));
        if (!name) {
            if (!stream->member) return stream_damaged(stream, "the archive holds no file");
            return true;
        }
        const FileKind *document = strcmp(stream->format, "zip") ? nullptr : kind_of_zip(name);
        if (document)
            return kind_refuse(stream->env, stream->path, document, stream->below->below != nullptr);
        if (archive->entry_filetype(entry) == AE_IFDIR || is_metadata_file(name)) continue;
        if (stream->member) return refuse_members(stream, name);
        if (archive->entry_filetype(entry) != AE_IFREG)
            return stream_damaged(stream, "the archive holds a link or a device");
        snprintf(archive->member, sizeof archive->member, "%s", name);
        stream->member = archive->member;
        return true;
    }
}

static bool open_first_member(Stream *stream) {
    Archive *archive = stream->state;
    stream->member = nullptr;
    TRY(new_handle(stream, "format"));
    if (stream->below->length) archive->read_set_seek_callback(archive->handle, seek_callback);
    if (!strcmp(stream->format, "tar"))
        archive->read_set_options(archive->handle, "read_concatenated_archives");
    if (archive->read_open1(archive->handle) != ARCHIVE_OK) return damaged(stream);
    return advance(stream);
}

/* Where it can seek, a second file is found at once, and not only after the first has been read. */
static bool open_archive(Stream *stream) {
    if (stream->below->length) {
        TRY(open_first_member(stream) && advance(stream));
        close_handle(stream);
        stream_seek(stream->below, 0);
    }
    return open_first_member(stream);
}

/* A compression below has its checksum at its very end. */
static bool drain(Stream *below) {
    while (!below->length && !below->ended) {
        stream_skip(below, below->size);
        TRY(stream_refill(below));
    }
    return true;
}

static bool read_archive(Stream *stream, char *out, size_t size, size_t *got) {
    TRY(read_data(stream, out, size, got));
    if (*got) return true;
    return advance(stream) && drain(stream->below);
}

const Decoder compression_decoder = {sizeof(Archive), open_compression, read_compression, close_handle,
                                     free_library};
const Decoder archive_decoder = {sizeof(Archive), open_archive, read_archive, close_handle, free_library};
