#include "io/hdf5/schema.h"

static bool same_spelling(const char *a, const char *b) {
    return !strcmp(a, b);
}

/* Each search starts behind the last match, so files with columns in one order take linear time. */
static void match_names(const StoredSchema *schema, const Catalog *catalog, size_t file,
                        bool (*match)(const char *, const char *), bool *is_taken, const Field **fields) {
    size_t next = 0;
    for (size_t column = 0; column < schema->count; column++) {
        const StoredColumn *stored = &schema->columns[column];
        for (size_t step = 0; !fields[column] && stored->first_file <= file && step < catalog->width;
             step++) {
            size_t at = (next + step) % catalog->width;
            if (is_taken[at] || !match(stored->name, catalog->fields[at].name)) continue;
            fields[column] = &catalog->fields[at];
            is_taken[at] = true;
            next = at + 1;
        }
    }
}

void schema_match(const StoredSchema *schema, const Catalog *catalog, size_t file, const Field **fields) {
    bool is_taken[MAX_COLUMNS] = {false};
    for (size_t column = 0; column < schema->count; column++)
        fields[column] = nullptr;
    match_names(schema, catalog, file, same_spelling, is_taken, fields);
    match_names(schema, catalog, file, names_match, is_taken, fields);
}

static bool pack_text(Env *env, Buffer *details, const char *text) {
    if (!text) text = "";
    return buffer_append(env, details, text, strlen(text) + 1);
}

/* NULL for an empty one. */
static const char *unpack_text(const char **at) {
    const char *text = *at;
    *at += strlen(text) + 1;
    return *text ? text : nullptr;
}

bool schema_pack(Env *env, const StoredSchema *schema, Table *table) {
    Buffer details = {};
    TRY(buffer_append(env, &details, &schema->count, sizeof schema->count));
    for (size_t i = 0; i < schema->count; i++) {
        const StoredColumn *column = &schema->columns[i];
        TRY(buffer_append(env, &details, &column->first_file, sizeof column->first_file));
        TRY(pack_text(env, &details, column->name) && pack_text(env, &details, column->problem.message) &&
            pack_text(env, &details, column->problem.hint));
    }
    table->details = details.data;
    table->details_size = details.size;
    return true;
}

bool schema_unpack(Env *env, const Table *table, StoredSchema *schema) {
    const char *at = table->details;
    memcpy(&schema->count, at, sizeof schema->count);
    at += sizeof schema->count;
    TRY(schema->columns = env_alloc(env, schema->count * sizeof(StoredColumn)));
    for (size_t i = 0; i < schema->count; i++) {
        StoredColumn *column = &schema->columns[i];
        memcpy(&column->first_file, at, sizeof column->first_file);
        column->name = at += sizeof column->first_file;
        at += strlen(at) + 1;
        column->problem.message = unpack_text(&at);
        column->problem.hint = unpack_text(&at);
    }
    return true;
}
