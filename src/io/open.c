/* Opening a table: rank 0 finds its format and describes it, and the other ranks get a copy. */
#include "io/open.h"

#include "io/broadcast.h"
#include "io/files/folders.h"
#include "io/files/glob.h"
#include "io/files/inspect.h"
#include "io/files/listing.h"
#include "io/hdf5/reader.h"
#include "io/memory.h"
#include "io/parquet/reader.h"
#include "io/stream/stream.h"
#include "io/text/text.h"

static const Format *const formats[] = {&text_table_format, &text_words_format, &text_pieces_format,
                                        &hdf5_format, &parquet_format};

static const FileTask *const tasks[] = {&directory_task,  &presence_task, &status_task,
                                        &inspection_task, &header_task,   &footer_task};

static bool describe_files(Env *env, Table *table, const Mentions *mentions, size_t ranks) {
    for (size_t i = 0; i < table->file_count; i++)
        if (table->files[i].format == FILE_PARQUET) return parquet_describe(env, table, ranks);
    for (size_t i = 0; i < table->file_count; i++)
        if (table->files[i].format == FILE_HDF5) return hdf5_describe(env, table, mentions);
    return text_describe(env, table, mentions);
}

static bool describe_file_count(Env *env, Table *table) {
    size_t count = table->file_count, all = count + table->files_ruled_out;
    const char *plural = all == 1 ? "" : "s";
    if (count < all)
        table->description = env_print(env, "%s, %zu of %zu file%s", table->description, count, all, plural);
    else if (count != 1 || table->is_expanded)
        table->description = env_print(env, "%s, %zu file%s", table->description, count, plural);
    return table->description != nullptr;
}

static bool last_column_is_empty(const Table *table) {
    size_t count = table->columns.count;
    if (table->has_names) return name_position(table->columns.items[count - 1]) == count;
    return table->first_row.count == count && !*table->first_row.items[count - 1];
}

static bool apply_given_names(Env *env, Table *table) {
    if (!table->spec->dialect.columns || table_is_plain_text(table)) return true;
    Names given = {};
    TRY(names_split(env, table->spec->dialect.columns, &given));
    size_t count = table->columns.count;
    if (given.count > MAX_COLUMNS)
        return env_refuse(env, "--columns names more than 4,096 columns for %s", table->name);
    if (count && given.count + 1 == count && last_column_is_empty(table))
        TRY(names_add(env, &given, table->columns.items[count - 1]));
    if (count && given.count != count) {
        env_record(env, MPJOIN_BAD_USAGE, "--columns names %zu column%s, but %s has %zu (%s)", given.count,
                   given.count == 1 ? "" : "s", table->name, count, table->description);
        env_hint(env, "To name the columns of one table only, pass --columns TABLE=a,b,c");
        return false;
    }
    if (!count) {
        table->notations = nullptr;
        table->types = table->kinds = nullptr;
    }
    table->columns = given;
    table->has_names = true;
    table->first_row = (Names){};
    return true;
}

bool table_check_pipes(Env *env, const Table *table, const Table *opened) {
    if (table->spec->arrow && opened->spec && table->spec->arrow == opened->spec->arrow)
        return env_refuse(env, "an Arrow stream can be read only once, but both %s and %s have it",
                          opened->name, table->name);
    for (size_t i = 0; i < opened->file_count; i++) {
        const TableFile *file = &opened->files[i];
        for (const char *const *path = table->spec->paths; file->is_pipe && path && *path; path++)
            if (!strcmp(*path, file->path) || paths_share_pipe(*path, file->path))
                return env_refuse(env, "%s can be read only once, but both %s and %s name it", *path,
                                  opened->name, table->name);
    }
    return true;
}

/* The list of files and a long window come out of the budget, up to half of it. */
static void reserve_memory(Env *env, const Table *table) {
    enum { PROGRESS_BYTES = 32 }; /* that a scan keeps for each file */
    size_t bytes = 0;
    for (size_t i = 0; i < table_input_count(table); i++)
        bytes += sizeof(TableFile) + PROGRESS_BYTES + strlen(table_input(table, i)->path);
    bytes = bytes / MIB * MIB;
    if (table->window > USUAL_WINDOW) bytes += min_size(table->window, env->memory_limit);
    env->memory_reserved = min_size(env->memory_reserved + bytes, env->memory_limit / 2);
}

/* ---- Describing, on rank 0 ---- */

/* The first rows of a compressed file are read with the room that the table will have. */
static bool describe_listed(Env *env, Table *table, const Mentions *mentions, size_t ranks) {
    size_t reserved = env->memory_reserved;
    TRY(inspect_files(env, table));
    reserve_memory(env, table);
    bool is_described = describe_files(env, table, mentions, ranks) && apply_given_names(env, table);
    env->memory_reserved = reserved;
    return is_described;
}

/* A table without content has any column that the job names. But * and positions need the real columns, and
 * so does a filter on filename, which may be one of them. */
static bool needs_columns(const Mentions *mentions) {
    return mentions->every_column || mentions->by_position || mentions->filter->reads_filename ||
           mentions->filter->borrows_columns;
}

/* For a filter that has left no content: takes the columns, and no rows, from a file that it has ruled out.
 * Such a file may be in any state. */
static bool borrow_columns(Env *env, Table *table, const Table *blank, const Mentions *mentions,
                           const Names *spare) {
    for (size_t i = 0; i < spare->count; i++) {
        Table model = *blank;
        model.team = nullptr;
        model.path_columns = table->path_columns;
        bool is_listed = list_spare_file(env, &model, spare->items[i]);
        if (is_listed && table_pipe(&model)) continue;
        if (!is_listed || !describe_listed(env, &model, mentions, 1)) {
            TRY(env_forget_input_error(env));
        } else if (model.columns.count) {
            model.files_ruled_out = table->files_ruled_out + table->file_count;
            model.file_count = model.backing_count = model.estimated_rows = model.estimated_bytes = 0;
            *table = model;
            break;
        }
    }
    return true;
}

static bool describe_table(Env *env, Table *table, const Mentions *mentions, size_t ranks) {
    FileFilter *filter = mentions ? mentions->filter : nullptr;
    const Table blank = *table;
    Names spare = {};
    TRY(list_files(env, table, filter, &spare) && describe_listed(env, table, mentions, ranks));
    if (!filter || !table->files_ruled_out) return describe_file_count(env, table);
    if (!table->columns.count && needs_columns(mentions))
        TRY(borrow_columns(env, table, &blank, mentions, &spare));
    if (!filter->reads_filename || !has_own_column(table, "filename")) return describe_file_count(env, table);
    filter->ignores_filename = true;
    *table = blank;
    return describe_table(env, table, mentions, ranks);
}

static bool describe_together(Comm *comm, Table *table, const Mentions *mentions) {
    Team team = {comm, tasks, (size_t)comm->leading_ranks};
    if (comm->rank != 0) return team_serve(&team, table);
    table->team = &team;
    bool is_described = describe_table(comm->env, table, mentions, (size_t)comm->size);
    table->team = nullptr;
    return is_described && team_dismiss(&team);
}

bool table_open(Comm *comm, Table *table, const Mentions *mentions) {
    Env *env = comm->env;
    table->columns = table->first_row = (Names){};
    table->types = table->kinds = nullptr;
    if (table_is_in_memory(table->spec)) return memory_table_open(comm, table);
    TRY(describe_together(comm, table, mentions) && table_broadcast(comm, table, formats));
    reserve_memory(env, table);
    return true;
}
