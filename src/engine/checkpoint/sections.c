#include "engine/checkpoint/sections.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"

typedef struct {
    uint64_t kind, size, checksum;
} Header;

static uint64_t checksum_of(uint64_t kind, const void *bytes, size_t size) {
    return hash_bytes(bytes, size) ^ kind;
}

static bool failed(const Sections *sections, const char *action, int error) {
    return env_fail(sections->env, "%s: cannot %s the checkpoint: %s", sections->path, action,
                    strerror(error));
}

static void close_quietly(void *resource) {
    Sections *sections = resource;
    if (sections->is_open) close(sections->file);
    sections->is_open = false;
}

static bool open_file(Sections *sections, const char *path, int flags) {
    if (!sections->deferred) TRY(env_defer(sections->env, close_quietly, sections));
    sections->deferred = true;
    close_quietly(sections); /* an earlier failure may have left a file open */
    sections->path = path;
    sections->offset = 0;
    sections->file = open(path, flags | O_CLOEXEC, 0666);
    sections->is_open = sections->file >= 0;
    if (!sections->is_open) return failed(sections, flags & O_CREAT ? "write" : "read", errno);
    return true;
}

bool sections_create(Sections *sections, const char *path) {
    return open_file(sections, path, O_WRONLY | O_CREAT | O_TRUNC);
}

bool sections_write(Sections *sections, uint64_t kind, const void *bytes, size_t size) {
    assert(sections->is_open);
    Header header = {kind, size, checksum_of(kind, bytes, size)};
    int error = file_write(sections->file, &header, sizeof header, sections->offset);
    if (!error) error = file_write(sections->file, bytes, size, sections->offset + sizeof header);
    sections->offset += sizeof header + size;
    if (error) return failed(sections, "write", error);
    return true;
}

bool sections_finish(Sections *sections) {
    TRY(sections_write(sections, 0, "", 0));
    if (fsync(sections->file)) return failed(sections, "write", errno);
    sections->is_open = false;
    if (close(sections->file)) return failed(sections, "write", errno);
    return true;
}

bool sections_open(Sections *sections, const char *path) {
    struct stat status;
    TRY(open_file(sections, path, O_RDONLY));
    if (fstat(sections->file, &status)) return failed(sections, "read", errno);
    sections->size = (uint64_t)status.st_size;
    return true;
}

bool sections_damaged(const Sections *sections) {
    return env_fail(sections->env, "%s: the checkpoint is damaged; remove its directory to start again",
                    sections->path);
}

static bool read_next(Sections *sections, Buffer *buffer, uint64_t size) {
    if (size > sections->size - sections->offset) return sections_damaged(sections);
    buffer->size = 0;
    TRY(buffer_reserve(sections->env, buffer, size));
    int error = file_read(sections->file, buffer->data, size, sections->offset);
    sections->offset += size;
    if (error) return failed(sections, "read", error);
    return true;
}

bool sections_read(Sections *sections, Page *page) {
    Header header;
    TRY(read_next(sections, &sections->payload, sizeof header));
    memcpy(&header, sections->payload.data, sizeof header);
    TRY(read_next(sections, &sections->payload, header.size));
    *page = (Page){sections->payload.data, header.size, header.kind};
    if (!header.kind) close_quietly(sections);
    if (header.checksum == checksum_of(header.kind, page->data, page->size)) return true;
    return sections_damaged(sections);
}
