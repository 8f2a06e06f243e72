#include "io/files/path.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

static bool ends_with(const char *text, size_t size, const char *ending) {
    size_t length = strlen(ending);
    return size >= length && !strncasecmp(text + size - length, ending, length);
}

bool path_ends_with(const char *path, const char *ending) {
    return ends_with(path, strlen(path), ending);
}

Compression compression_of(const char *path) {
    if (path_ends_with(path, ".gz")) return COMPRESSED_GZIP;
    return path_ends_with(path, ".zst") ? COMPRESSED_ZSTD : UNCOMPRESSED;
}

static bool names_a_packing(const char *ending, size_t size) {
    static const char *const endings[] = {"gz", "gzip", "bgz", "zst", "zstd", "bz2",     "xz",
                                          "lz", "lzma", "lz4", "lzo", "z",    "deflate", "snappy",
                                          "br", "zip",  "tar", "tgz", "tbz2", "txz"};
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (strlen(endings[i]) == size && !strncasecmp(ending, endings[i], size)) return true;
    return false;
}

size_t path_unpacked_length(const char *path) {
    for (size_t size = strlen(path);;) {
        const char *dot = memrchr(path, '.', size);
        if (!dot || !names_a_packing(dot + 1, (size_t)(path + size - dot) - 1)) return size;
        size = (size_t)(dot - path);
    }
}

bool path_has_type(const char *path, const char *ending) {
    return ends_with(path, path_unpacked_length(path), ending);
}

const char *path_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *path_separator(const char *directory) {
    return !*directory || path_ends_with(directory, "/") ? "" : "/";
}

/* Under any other name than *.h5, ":/" begins a table's name, unless it ends a directory's or is a URL's. */
static size_t length_before_table(const char *path) {
    const char *colon = strstr(path, ":/");
    if (!colon || colon[2] == '/') return 0;
    char directory[PATH_MAX];
    snprintf(directory, sizeof directory, "%.*s:", (int)(colon - path), path);
    return access(directory, F_OK) ? (size_t)(colon - path) : 0;
}

size_t hdf5_file_length(const char *path) {
    for (const char *dot = path; (dot = strchr(dot, '.')); dot++) {
        size_t size = !strncasecmp(dot, ".h5", 3) ? 3 : !strncasecmp(dot, ".hdf5", 5) ? 5 : 0;
        if (size && (!dot[size] || dot[size] == ':')) return (size_t)(dot - path) + size;
    }
    return length_before_table(path);
}
