#include "io/broadcast.h"

/* One walk over a table's fields either packs or unpacks them, so the two cannot disagree. */
typedef struct {
    Env *env;
    Buffer bytes;
    bool unpacking;
    size_t at;
    const Format *const *formats;
} Packer;

static bool carry(Packer *packer, void *value, size_t size) {
    if (!size) return true;
    if (!packer->unpacking) return buffer_append(packer->env, &packer->bytes, value, size);
    memcpy(value, packer->bytes.data + packer->at, size);
    packer->at += size;
    return true;
}

#define CARRY(packer, field) carry(packer, &(field), sizeof(field))

/* An unpacked text stays in the packer. */
static bool carry_text(Packer *packer, const char **text) {
    if (!packer->unpacking) return buffer_append_string(packer->env, &packer->bytes, *text);
    *text = packer->bytes.data + packer->at;
    packer->at += strlen(*text) + 1;
    return true;
}

static bool carry_names(Packer *packer, Names *names) {
    size_t count = names->count;
    TRY(CARRY(packer, count));
    for (size_t i = 0; i < count; i++) {
        const char *name = packer->unpacking ? nullptr : names->items[i];
        TRY(carry_text(packer, &name));
        if (packer->unpacking) TRY(names_add(packer->env, names, name));
    }
    return true;
}

/* Gives the columns the caller's notation, unless the format has found theirs. */
static bool default_notations(Env *env, Table *table) {
    if (table->notations) return true;
    TRY(table->notations = env_alloc(env, table->columns.count * sizeof(Notation)));
    for (size_t i = 0; i < table->columns.count; i++)
        table->notations[i] = notation_given(&table->spec->dialect);
    return true;
}

/* Unless the format knows better, columns are fields, and one without values counts as numbers. */
static bool default_types(Env *env, Table *table) {
    size_t count = table->columns.count;
    static_assert(TYPE_FIELD == 0, "fresh memory holds fields");
    if (!table->types) TRY(table->types = env_alloc(env, count * sizeof(Type)));
    if (table->kinds) return true;
    TRY(table->kinds = env_alloc(env, count * sizeof(Type)));
    for (size_t i = 0; i < count; i++)
        table->kinds[i] = table_is_plain_text(table) ? TYPE_TEXT : TYPE_NUMBER;
    return true;
}

static bool carry_format(Packer *packer, Table *table) {
    size_t index = 0;
    while (!packer->unpacking && packer->formats[index] != table->format)
        index++;
    TRY(CARRY(packer, index) && CARRY(packer, table->details_size));
    table->format = packer->formats[index];
    if (packer->unpacking) TRY(table->details = env_alloc(packer->env, table->details_size));
    return carry(packer, table->details, table->details_size);
}

static bool carry_path_columns(Packer *packer, PathColumns *columns) {
    TRY(CARRY(packer, columns->count));
    if (packer->unpacking) TRY(columns->items = env_alloc(packer->env, columns->count * sizeof(PathColumn)));
    for (PathColumn *column = columns->items; column < columns->items + columns->count; column++)
        TRY(CARRY(packer, *column) && carry_text(packer, &column->name));
    return true;
}

static bool carry_declared(Packer *packer, DeclaredTypes *types) {
    TRY(CARRY(packer, types->count));
    if (packer->unpacking) TRY(types->items = env_alloc(packer->env, types->count * sizeof(Declared)));
    return carry(packer, types->items, types->count * sizeof(Declared));
}

static bool carry_table(Packer *packer, Table *table) {
    TRY(carry_format(packer, table) && CARRY(packer, table->is_expanded) && CARRY(packer, table->window));
    TRY(carry_names(packer, &table->columns) && carry_names(packer, &table->first_row));
    TRY(carry_path_columns(packer, &table->path_columns) && CARRY(packer, table->files_ruled_out));
    TRY(default_notations(packer->env, table) && default_types(packer->env, table));
    TRY(carry(packer, table->types, table->columns.count * sizeof(Type)));
    TRY(carry(packer, table->kinds, table->columns.count * sizeof(Type)));
    TRY(carry(packer, table->notations, table->columns.count * sizeof(Notation)));
    TRY(carry_declared(packer, &table->declared));
    TRY(CARRY(packer, table->has_names) && CARRY(packer, table->unit_bytes));
    TRY(CARRY(packer, table->estimated_rows) && CARRY(packer, table->estimated_bytes));
    return CARRY(packer, table->is_packed) && carry_text(packer, &table->description);
}

/* The paths travel a MiB at a time, and stay in the buffers that they arrive in. */
static bool share_paths(Comm *comm, TableFile *files, size_t count) {
    for (size_t next = 0; next < count;) {
        Packer packer = {.env = comm->env, .unpacking = comm->rank != 0};
        while (!packer.unpacking && next < count && packer.bytes.size < MIB)
            TRY(carry_text(&packer, &files[next++].path));
        TRY(comm_broadcast(comm, 0, &packer.bytes));
        while (packer.unpacking && packer.at < packer.bytes.size)
            TRY(carry_text(&packer, &files[next++].path));
        if (!packer.unpacking) buffer_free(comm->env, &packer.bytes);
    }
    return true;
}

/* A list may take tens of MiB, so it is sent from its place and not in the packer. */
static bool share_files(Comm *comm, Table *table, TableFile **files, size_t *count) {
    Buffer list = {};
    if (comm->rank == 0)
        list = (Buffer){(char *)*files, *count * sizeof(TableFile), *count * sizeof(TableFile)};
    TRY(comm_broadcast(comm, 0, &list));
    *files = (TableFile *)list.data;
    *count = list.size / sizeof(TableFile);
    for (size_t i = 0; comm->rank != 0 && i < *count; i++) {
        (*files)[i].opened = nullptr;
        (*files)[i].table = table;
    }
    return share_paths(comm, *files, *count);
}

bool table_broadcast(Comm *comm, Table *table, const Format *const *formats) {
    Packer packer = {.env = comm->env, .unpacking = comm->rank != 0, .formats = formats};
    if (!packer.unpacking) TRY(carry_table(&packer, table));
    TRY(comm_broadcast(comm, 0, &packer.bytes));
    if (packer.unpacking)
        TRY(carry_table(&packer, table));
    else
        buffer_free(comm->env, &packer.bytes);
    return share_files(comm, table, &table->files, &table->file_count) &&
           share_files(comm, table, &table->backing, &table->backing_count);
}
