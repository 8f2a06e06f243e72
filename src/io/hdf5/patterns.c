#include "io/hdf5/patterns.h"

#include <fnmatch.h>
#include <stdlib.h>

#include "io/files/path.h"

typedef struct {
    const char *group; /* that is being searched */
    const char *part;  /* of the pattern, for the links in it */
    const char *rest;
    Names *matches; /* each with its file's name */
} Search;

static bool match_below(Hdf5Catalog *catalog, const char *path, const char *pattern, Names *matches);

static bool visit_link(Hdf5Catalog *catalog, const char *link, void *context) {
    const Search *search = context;
    if (fnmatch(search->part, link, 0) != 0) return true;
    const char *path = catalog_join(catalog, search->group, link);
    return path && match_below(catalog, path, search->rest, search->matches);
}

static bool match_below(Hdf5Catalog *catalog, const char *path, const char *pattern, Names *matches) {
    pattern += strspn(pattern, "/");
    if (!*pattern) {
        const char *match = env_print(catalog->env, "%s:%s", catalog->file_name, path);
        return match && names_add(catalog->env, matches, match);
    }
    size_t size = strcspn(pattern, "/");
    Search search = {.group = path,
                     .part = catalog_copy(catalog, pattern, size),
                     .rest = pattern + size,
                     .matches = matches};
    Object group;
    TRY(search.part && catalog_inspect(catalog, path, &group));
    return !group.is_group || catalog_visit_links(catalog, group.id, visit_link, &search);
}

static bool has_pattern(const TableFile *file) {
    size_t length = file->format == FILE_HDF5 && !file->is_pipe ? hdf5_file_length(file->path) : 0;
    return length && strpbrk(file->path + length, "*?[");
}

/* A path that exists is no pattern, whatever its characters. */
static bool find_matches(Hdf5Catalog *catalog, const char *path, Names *matches) {
    TRY(catalog_open_file(catalog, path));
    if (H5Lexists(catalog->file, catalog->table, catalog->opener->uncached) > 0)
        return names_add(catalog->env, matches, path);
    TRY(match_below(catalog, "/", catalog->table, matches));
    names_sort(matches);
    return true;
}

static bool add_matches(Hdf5Catalog *catalog, TableFile file, Buffer *files) {
    Names matches = {};
    TRY(find_matches(catalog, file.path, &matches));
    for (size_t i = 0; i < matches.count; i++) {
        file.path = matches.items[i];
        TRY(buffer_append(catalog->env, files, &file, sizeof file));
    }
    env_free(catalog->env, (void *)matches.items);
    return true;
}

static const char *pattern_of(const TableFile *file) {
    return file->path + hdf5_file_length(file->path);
}

/* Expands `*next` and the files after it that have the same pattern. Some may have no match, as when a
 * snapshot's part lacks a kind of particle. */
static bool expand_pattern(Hdf5Catalog *catalog, const TableFile **next, const TableFile *end,
                           Buffer *files) {
    const TableFile *first = *next;
    size_t size = files->size;
    for (; *next < end && !strcmp(pattern_of(*next), pattern_of(first)); ++*next)
        TRY(add_matches(catalog, **next, files));
    if (files->size > size) return true;
    return env_refuse(catalog->env, "%s holds nothing that matches %s", catalog->file_name, catalog->table);
}

bool expand_table_patterns(Hdf5Catalog *catalog, Table *table) {
    bool has_any = false;
    for (size_t i = 0; i < table->file_count; i++)
        has_any |= has_pattern(&table->files[i]);
    if (!has_any) return true;
    Buffer files = {};
    for (const TableFile *file = table->files, *end = file + table->file_count; file < end;)
        TRY(has_pattern(file) ? expand_pattern(catalog, &file, end, &files)
                              : buffer_append(catalog->env, &files, file++, sizeof *file));
    table->files = (TableFile *)files.data;
    table->file_count = files.size / sizeof(TableFile);
    table->is_expanded = true;
    return true;
}
