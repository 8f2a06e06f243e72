/* Folders named key=value, as Hive, Spark, pyarrow and DuckDB write them. */
#include "io/files/folders.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <strings.h>

#include "base/text.h"
#include "io/files/path.h"
#include "io/kinds.h"

#define NULL_PARTITION "__HIVE_DEFAULT_PARTITION__"

enum { MAX_KEYS = 256 };

/* ---- The folders of one path ---- */

/* One after another, from the outermost. */
typedef struct {
    const char *next, *end; /* of the directory, which is empty or ends in a slash */
    const char *name;
    size_t size;
} Folders;

/* The groups inside an HDF5 file are no folders. */
static size_t directory_length(const char *path) {
    size_t length = hdf5_file_length(path);
    const char *slash = memrchr(path, '/', length ? length : strlen(path));
    return slash ? (size_t)(slash + 1 - path) : 0;
}

static Folders folders_of(const char *path) {
    return (Folders){.next = path, .end = path + directory_length(path)};
}

static bool next_folder(Folders *folders) {
    if (folders->next == folders->end) return false;
    folders->name = folders->next;
    folders->size = strcspn(folders->name, "/");
    folders->next += folders->size + 1;
    return true;
}

bool is_partition_name(const char *name, size_t size) {
    return size && *name != '=' && memchr(name, '=', size);
}

/* Writes the text with each %XX decoded, and a NUL. Returns its length. */
static size_t decode(const char *text, size_t size, char *out) {
    size_t length = 0;
    for (size_t i = 0; i < size; i++) {
        bool is_code = text[i] == '%' && i + 2 < size && isxdigit((uint8_t)text[i + 1]) &&
                       isxdigit((uint8_t)text[i + 2]);
        out[length++] =
            (char)(is_code ? strtol((char[]){text[i + 1], text[i + 2], '\0'}, nullptr, 16) : text[i]);
        if (is_code) i += 2;
    }
    out[length] = '\0';
    return length;
}

typedef struct {
    char text[NAME_MAX + 1];
} Key;

/* Moves to the next folder that is named key=value. */
static bool next_partition(Folders *folders, Key *key) {
    while (next_folder(folders)) {
        if (folders->size > NAME_MAX || !is_partition_name(folders->name, folders->size)) continue;
        decode(folders->name, strcspn(folders->name, "="), key->text);
        if (*key->text) return true;
    }
    return false;
}

/* DuckDB has written NULL as that word, which a field takes for missing anyway. */
static bool partition_value(Env *env, Arena *arena, const Folders *folder, Type type, Cell *value) {
    const char *text = strchr(folder->name, '=') + 1;
    size_t size = (size_t)(folder->name + folder->size - text);
    char *bytes = arena_alloc(env, arena, size + 1);
    TRY(bytes);
    size = decode(text, size, bytes);
    bool is_null = !strcmp(bytes, NULL_PARTITION) || (type == TYPE_TEXT && !strcmp(bytes, "NULL"));
    *value = is_null ? (Cell){} : cell_of(bytes, size);
    return is_null || type != TYPE_TEXT || text_from_bytes(env, arena, value);
}

/* Of two folders with one key, the inner one counts. */
bool path_value(Env *env, Arena *arena, const PathColumn *column, const char *path, Cell *value,
                bool *is_given) {
    *is_given = column->is_filename;
    if (column->is_filename) {
        *value = cell_of(path, strlen(path));
        return cell_keep(env, arena, value); /* kernels may read past the end of a value */
    }
    *value = (Cell){};
    Key key;
    for (Folders folders = folders_of(path); next_partition(&folders, &key);) {
        if (strcasecmp(key.text, column->name) != 0) continue;
        *is_given = true;
        TRY(partition_value(env, arena, &folders, column->type, value));
    }
    return true;
}

/* ---- The keys of a table ---- */

typedef struct {
    Env *env;
    Table *table;
    size_t location; /* see location_length() */
    Arena arena;
    size_t count;
    PathColumn keys[MAX_KEYS];
    KindCounts counts[MAX_KEYS];
    size_t booleans[MAX_KEYS];
} Survey;

/* Where the table lies: the folders that all paths begin with, up to the last one that is no key=value. A key
 * in there, as in /scratch/job=12/orders/, is seldom meant as a column, and so is hidden. */
static size_t location_length(const Table *table) {
    const char *first = table->files[0].path;
    size_t common = directory_length(first), length = 0;
    for (size_t i = 1; i < table->file_count; i++)
        while (strncmp(first, table->files[i].path, common) != 0)
            common--;
    for (Folders folders = folders_of(first); next_folder(&folders) && folders.next <= first + common;)
        if (folders.size && !is_partition_name(folders.name, folders.size))
            length = (size_t)(folders.next - first);
    return length;
}

static bool find_key(Survey *survey, const char *name, size_t *index) {
    for (*index = 0; *index < survey->count; ++*index)
        if (!strcasecmp(survey->keys[*index].name, name)) return true;
    if (survey->count == MAX_KEYS) {
        env_record(survey->env, MPJOIN_BAD_USAGE, "the folders of %s have more than the limit of %d keys",
                   survey->table->name, MAX_KEYS);
        env_hint(survey->env, "If their names are no columns, pass --folder-columns no");
        return false;
    }
    survey->keys[survey->count++] =
        (PathColumn){.name = env_print(survey->env, "%s", name), .is_hidden = true};
    return survey->keys[*index].name != nullptr;
}

static bool survey_path(Survey *survey, const char *path) {
    bool is_table = !table_is_plain_text(survey->table);
    Key key;
    arena_reset(survey->env, &survey->arena);
    for (Folders folders = folders_of(path); next_partition(&folders, &key);) {
        size_t index;
        Cell value;
        TRY(find_key(survey, key.text, &index) &&
            partition_value(survey->env, &survey->arena, &folders, TYPE_FIELD, &value));
        kind_count(&survey->counts[index], value);
        survey->booleans[index] += cell_is_word(value, "true") || cell_is_word(value, "false");
        if (is_table && folders.name >= path + survey->location) survey->keys[index].is_hidden = false;
    }
    return true;
}

bool same_directory(const char *a, const char *b) {
    size_t length = directory_length(a);
    return length == directory_length(b) && !memcmp(a, b, length);
}

/* Each folder counts as a row of text would, whether or not the job reads it. */
static bool survey_paths(Survey *survey) {
    const Table *table = survey->table;
    survey->location = location_length(table);
    for (size_t i = 0; i < table->file_count; i++)
        if (!i || !same_directory(table->files[i - 1].path, table->files[i].path))
            TRY(survey_path(survey, table->files[i].path));
    arena_free(survey->env, &survey->arena);
    Table keys = {.spec = table->spec, .columns.count = survey->count};
    TRY(kinds_set(survey->env, &keys, survey->counts, 0));
    for (size_t i = 0; i < survey->count; i++) {
        bool has_words = keys.kinds[i] == TYPE_TEXT && survey->booleans[i] < survey->counts[i].values;
        survey->keys[i].type = has_words ? TYPE_TEXT : TYPE_FIELD;
        survey->keys[i].kind = keys.kinds[i];
        survey->keys[i].notation = keys.notations[i];
    }
    return true;
}

static bool list_columns(const Survey *survey, PathColumns *columns) {
    const PathColumn filename = {
        .name = "filename", .is_filename = true, .is_hidden = true, .kind = TYPE_TEXT};
    bool has_filename = false;
    *columns = (PathColumns){.items = env_alloc(survey->env, (survey->count + 1) * sizeof(PathColumn))};
    TRY(columns->items);
    for (int hidden = 0; hidden < 2; hidden++)
        for (const PathColumn *key = survey->keys; key < survey->keys + survey->count; key++) {
            if (key->is_hidden == hidden) columns->items[columns->count++] = *key;
            has_filename |= !strcasecmp(key->name, filename.name);
        }
    if (!has_filename) columns->items[columns->count++] = filename;
    return true;
}

bool has_own_column(const Table *table, const char *name) {
    for (const PathColumn *key = table->path_columns.items;
         key < table->path_columns.items + table->path_columns.count; key++)
        if (!key->is_filename && names_match(key->name, name)) return true;
    return names_contain(&table->columns, name);
}

bool folders_describe(Env *env, Table *table) {
    Survey *survey = env_alloc(env, sizeof *survey);
    TRY(survey);
    survey->env = env;
    survey->table = table;
    if (table->file_count && table->spec->dialect.folder_columns != MPJOIN_NO) TRY(survey_paths(survey));
    TRY(list_columns(survey, &table->path_columns));
    env_free(env, survey);
    return true;
}
