#include "io/hdf5/opener.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "io/files/changes.h"
#include "io/files/path.h"

#define ORIGIN "${ORIGIN}"
#define METADATA_CACHE_BYTES (256 * KIB)

static const struct {
    const char *variable, *role;
} kinds[] = {
    [EXTERNAL_LINK] = {"HDF5_EXT_PREFIX", "the target of a link"},
    [VIRTUAL_SOURCE] = {"HDF5_VDS_PREFIX", "a source of a virtual dataset"},
    [EXTERNAL_STORAGE] = {"HDF5_EXTFILE_PREFIX", "the external storage of a dataset"},
};

static bool set_text(Env *env, Buffer *buffer, const char *text) {
    buffer->size = 0;
    return buffer_print(env, buffer, "%s", text);
}

/* 0, or why the file cannot be opened. Unlike access(), this also notices that descriptors have run out. */
static int try_opening(const char *path) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0) return errno;
    close(descriptor);
    return 0;
}

/* ---- Searching ---- */

/* With its last slash. */
static size_t directory_length(const char *path) {
    return (size_t)(path_name(path) - path);
}

/* A directory that cannot be searched ends the search too, since it may hold the file. */
static bool path_exists(const Opener *opener) {
    return !access(opener->path.data, F_OK) || (errno != ENOENT && errno != ENOTDIR);
}

/* Appends the directory and the name to `path`. */
static bool extend_path(Opener *opener, const char *directory, size_t length, const char *name) {
    const char *slash = length && directory[length - 1] != '/' ? "/" : "";
    return buffer_print(opener->env, &opener->path, "%.*s%s%s", (int)length, directory, slash, name);
}

static bool is_in(Opener *opener, const char *directory, size_t length, const char *name) {
    opener->path.size = 0;
    return extend_path(opener, directory, length, name) && path_exists(opener);
}

/* A prefix that begins with ORIGIN starts from the directory of the file `from`. */
static bool is_under_prefix(Opener *opener, const char *prefix, const char *from, const char *name) {
    if (!starts_with(prefix, ORIGIN)) return is_in(opener, prefix, strlen(prefix), name);
    const char *rest = prefix + strlen(ORIGIN);
    rest += strspn(rest, "/");
    opener->path.size = 0;
    return extend_path(opener, from, directory_length(from), "") &&
           extend_path(opener, rest, strlen(rest), name) && path_exists(opener);
}

static bool is_in_any(Opener *opener, const char *directories, const char *name) {
    while (*directories) {
        size_t length = strcspn(directories, ":");
        if (length && is_in(opener, directories, length, name)) return true;
        directories += length + (directories[length] == ':');
    }
    return false;
}

bool opener_search(Opener *opener, Reference reference) {
    const char *prefix = getenv(kinds[reference.kind].variable), *name = reference.name;
    if (!prefix) prefix = "";
    if (reference.kind == EXTERNAL_STORAGE)
        return is_under_prefix(opener, *name == '/' ? "" : prefix, reference.from, name);
    if (*name == '/') {
        if (is_in(opener, "", 0, name)) return true;
        name += directory_length(name);
    }
    if (is_in_any(opener, prefix, name)) return true;
    bool takes_origin = reference.kind == VIRTUAL_SOURCE && starts_with(prefix, ORIGIN);
    if (takes_origin && is_under_prefix(opener, prefix, reference.from, name)) return true;
    if (is_in(opener, reference.from, directory_length(reference.from), name)) return true;
    if (is_in(opener, "", 0, name)) return true;
    char resolved[PATH_MAX]; /* `from` may be a symbolic link */
    return realpath(reference.from, resolved) && is_in(opener, resolved, directory_length(resolved), name);
}

/* ---- Files behind a table ---- */

static size_t place_in_order(const TableFile *files, size_t count, const char *path) {
    size_t low = 0, high = count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (strcmp(files[middle].path, path) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool add_backing(Opener *opener, const struct stat *status) {
    Buffer *list = opener->backing;
    TRY(buffer_reserve(opener->env, list, sizeof(TableFile)));
    TableFile *files = (TableFile *)list->data;
    size_t count = list->size / sizeof *files, place = place_in_order(files, count, opener->path.data);
    if (place < count && !strcmp(files[place].path, opener->path.data)) return true;
    const char *path = env_print(opener->env, "%s", opener->path.data);
    TRY(path);
    memmove(files + place + 1, files + place, (count - place) * sizeof *files);
    files[place] = (TableFile){.path = path};
    file_set_status(&files[place], status);
    list->size += sizeof *files;
    return true;
}

static bool cannot_read(const Opener *opener, Reference reference, const char *path, const char *cause) {
    return env_fail(opener->env, "cannot read %s, %s in %s: %s", path, kinds[reference.kind].role,
                    reference.from, cause);
}

static bool not_found(const Opener *opener, Reference reference) {
    cannot_read(opener, reference, reference.name, strerror(ENOENT));
    if (reference.name[0] != '/' || reference.kind != EXTERNAL_STORAGE)
        env_hint(opener->env, "If it has moved, set %s to the directory that its name starts from.",
                 kinds[reference.kind].variable);
    return false;
}

bool opener_require(Opener *opener, Reference reference, uint64_t *bytes) {
    if (!opener_search(opener, reference)) return not_found(opener, reference);
    const char *path = opener->path.data;
    struct stat status;
    if (stat(path, &status)) return cannot_read(opener, reference, path, strerror(errno));
    if (!S_ISREG(status.st_mode)) return cannot_read(opener, reference, path, "it is not a regular file");
    if (opener->backing) TRY(add_backing(opener, &status));
    *bytes = (uint64_t)status.st_size;
    int cause = try_opening(path);
    if (cause) return cannot_read(opener, reference, path, strerror(cause));
    return true;
}

/* ---- Opening ---- */

hid_t opener_open_file(const Opener *opener, const char *path) {
    hid_t file = H5Fopen(path, H5F_ACC_RDONLY, opener->file_access);
    /* HDF5 itself opens the sources of an unlimited virtual dataset, and shares an open file only with a
     * caller whose settings agree with its own. */
    if (file < 0) file = H5Fopen(path, H5F_ACC_RDONLY, H5P_DEFAULT);
    if (file >= 0) return file;
    int cause = try_opening(path);
    if (cause)
        env_record(opener->env, MPJOIN_FAILED, "cannot read %s: %s", path, strerror(cause));
    else if (H5Fis_hdf5(path) == 0)
        env_record(opener->env, MPJOIN_FAILED, "%s is not an HDF5 file", path);
    else
        env_record(opener->env, MPJOIN_FAILED,
                   "%s: the HDF5 file is damaged, cut short or still being written", path);
    return H5I_INVALID_HID;
}

hid_t opener_follow(Opener *opener, Reference reference) {
    uint64_t bytes;
    if (!opener_require(opener, reference, &bytes)) return H5I_INVALID_HID;
    hid_t file = opener_open_file(opener, opener->path.data);
    if (file < 0) env_hint(opener->env, "It is %s in %s.", kinds[reference.kind].role, reference.from);
    return file;
}

static bool check_last_link(Opener *opener) {
    Reference link = {EXTERNAL_LINK, opener->link_from.data, opener->link_name.data};
    hid_t file = opener_follow(opener, link);
    return file >= 0 && H5Fclose(file) >= 0;
}

/* HDF5 calls this before each external link, also in a chain of them. Its type rules out a const `flags`. */
static herr_t note_link(const char *from, const char *, const char *name, const char *target, unsigned *,
                        hid_t file_access, void *context) {
    /* Not by H5Pset_elink_fapl(): HDF5 1.10 leaks such a list at a damaged dataset, and crashes at exit. */
    if (H5Pset_file_locking(file_access, false, true) < 0) return -1;
    Opener *opener = context;
    Env *env = opener->env;
    bool is_noted = set_text(env, &opener->link_from, from) && set_text(env, &opener->link_name, name) &&
                    set_text(env, &opener->link_target, target);
    return is_noted && (!opener->backing || check_last_link(opener)) ? 0 : -1;
}

hid_t opener_open_object(Opener *opener, hid_t location, const char *path, hid_t access) {
    opener->link_name.size = 0;
    errno = 0;
    hid_t object = H5Oopen(location, path, access);
    if (object >= 0 || !opener->link_name.size || env_failed(opener->env)) return object;
    bool lacks_descriptors = errno == EMFILE || errno == ENFILE;
    if (check_last_link(opener))
        env_record(opener->env, MPJOIN_FAILED, "cannot open %s through the link from %s to %s:%s: %s", path,
                   opener->link_from.data, opener->path.data, opener->link_target.data,
                   lacks_descriptors ? strerror(EMFILE) : "the object is absent or damaged");
    return H5I_INVALID_HID;
}

/* ---- Property lists ---- */

/* Left alone, the cache grows to 32 MiB as stored, which is hundreds in memory for a wide table. It still
 * grows to fit a single large entry. */
static bool limit_metadata_cache(hid_t file_access) {
    H5AC_cache_config_t cache = {.version = H5AC__CURR_CACHE_CONFIG_VERSION};
    TRY(H5Pget_mdc_config(file_access, &cache) >= 0);
    cache.set_initial_size = true;
    cache.initial_size = cache.min_size = METADATA_CACHE_BYTES;
    cache.incr_mode = H5C_incr__off;
    cache.decr_mode = H5C_decr__off;
    return H5Pset_mdc_config(file_access, &cache) >= 0;
}

/* With one slot, the cache holds one chunk of any size up to `bytes`. */
static bool set_up_access(Opener *opener, hid_t access, size_t bytes) {
    return H5Pset_chunk_cache(access, 1, bytes, 1) >= 0 && H5Pset_elink_cb(access, note_link, opener) >= 0;
}

Opener *opener_new(Env *env, Buffer *backing) {
    Opener *opener = env_alloc(env, sizeof *opener);
    Handles *handles = handles_open(env);
    if (!opener || !handles) return nullptr;
    *opener = (Opener){.env = env, .backing = backing};
    opener->file_access = hold(handles, H5Pcreate(H5P_FILE_ACCESS));
    opener->uncached = hold(handles, H5Pcreate(H5P_DATASET_ACCESS));
    opener->cached = hold(handles, H5Pcreate(H5P_DATASET_ACCESS));
    /* Many parallel file systems have no locks, and thousands of ranks should not queue for one. */
    if (H5Pset_file_locking(opener->file_access, false, true) >= 0 &&
        limit_metadata_cache(opener->file_access) && set_up_access(opener, opener->uncached, 0) &&
        set_up_access(opener, opener->cached, UINT32_MAX))
        return opener;
    env_record(env, MPJOIN_FAILED, "cannot set up the HDF5 library");
    return nullptr;
}
