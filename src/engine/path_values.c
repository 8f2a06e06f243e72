/* A key may also be a column inside the files, as Polars writes them. The folder gives the value, since a
 * filter has chosen the files by it, and each row is checked to agree. */
#include "engine/path_values.h"

#include "base/text.h"
#include "expr/keys.h"
#include "expr/rooms.h"
#include "io/files/folders.h"
#include "simd/convert.h"
#include "simd/select.h"

typedef struct {
    size_t column;
    bool is_stored; /* the reader has it too */
    /* Of the current file: */
    bool is_given;
    Cell field;
} PathValue;

/* A column as one type. */
typedef struct Constant {
    SmallRoom room;
    struct Constant *next;
    const Expr *column;
    bool is_current; /* its dictionary is that of this file */
    Dictionary dictionary;
} Constant;

alignas(SLACK) static const uint32_t first_row[BATCH_ROWS + CODE_PADDING];

struct PathValues {
    Env *env;
    const Table *table;
    const Schema *schema;
    const char *path;
    Arena arena, scratch; /* for the file, and for a batch */
    Column stored;
    Constant *constants;
    size_t count;
    PathValue items[];
};

PathValues *path_values_new(Env *env, const Table *table, const Schema *schema, bool *used) {
    size_t count = 0, width = schema->columns.count + schema->hidden_count;
    for (size_t column = 0; column < width; column++)
        count += used[column] && schema_path_column(schema, column);
    PathValues *values = env_alloc(env, sizeof *values + count * sizeof(PathValue));
    if (!values) return nullptr;
    *values = (PathValues){.env = env, .table = table, .schema = schema};
    for (size_t column = 0; column < width; column++) {
        if (!used[column] || !schema_path_column(schema, column)) continue;
        used[column] = column < table->columns.count && table->spec->dialect.folder_columns != MPJOIN_YES;
        values->items[values->count++] = (PathValue){.column = column, .is_stored = used[column]};
    }
    return !count || column_open(env, &values->stored) ? values : nullptr;
}

bool path_values_seek(PathValues *values, size_t file) {
    values->path = values->table->files[file].path;
    arena_reset(values->env, &values->arena);
    for (Constant *constant = values->constants; constant; constant = constant->next)
        constant->is_current = false;
    for (PathValue *value = values->items; value < values->items + values->count; value++) {
        TRY(path_value(values->env, &values->arena, schema_path_column(values->schema, value->column),
                       values->path, &value->field, &value->is_given));
    }
    return true;
}

const Cell *path_values_find(const PathValues *values, size_t column) {
    for (const PathValue *value = values->items; value < values->items + values->count; value++)
        if (value->column == column) return value->is_given || !value->is_stored ? &value->field : nullptr;
    return nullptr;
}

bool repeat_field(Env *env, Arena *arena, Cell field, size_t count, Type type, Notation notation, Column *out,
                  Undecoded *bad) {
    if (type != TYPE_TEXT) field = text_bytes(field);
    alignas(SLACK) const Cell text[1 + BATCH_PADDING] = {field};
    if (type_is_text(type)) {
        for (size_t row = 0; row < count; row++)
            out->cells[row] = field;
        column_set_cells(out, false);
        return true;
    }
    TRY(parse_column(env, arena, text, 1, type, notation, out, bad));
    for (size_t row = 1; bad->count && row < count; row++)
        bad->rows[bad->count++] = (uint32_t)row;
    return column_gather(env, arena, out, out, first_row, count);
}

static Constant *find_constant(PathValues *values, const Expr *column) {
    Constant *constant = values->constants;
    while (constant && constant->column != column)
        constant = constant->next;
    if (constant || !(constant = env_alloc(values->env, sizeof *constant))) return constant;
    constant->column = column;
    constant->next = values->constants;
    return values->constants = constant;
}

/* A field that is no value of the type gives NULL here. The scan has found its rows bad. */
static bool make_dictionary(PathValues *values, Constant *constant) {
    const Expr *column = constant->column;
    SmallRoom room = {};
    Column value = COLUMN_IN(room);
    Undecoded bad;
    bad.count = 0;
    TRY(repeat_field(values->env, &values->arena, *path_values_find(values, column->column), 1, column->type,
                     values->schema->notations[column->column], &value, &bad));
    dictionary_start(&constant->dictionary, constant->room.cells,
                     values->table->estimated_rows / values->table->file_count);
    constant->is_current = true;
    return dictionary_append(values->env, &values->arena, &constant->dictionary, &value, 1);
}

bool path_values_codes(PathValues *values, const Expr *column, Codes *codes) {
    Constant *constant = find_constant(values, column);
    TRY(constant && (constant->is_current || make_dictionary(values, constant)));
    *codes = (Codes){.dictionary = &constant->dictionary, .codes = first_row};
    return true;
}

/* ---- Checks ---- */

/* Writers spell one value in several ways: month=01 for 1, or day=2024-01-31 for a timestamp at midnight. */
static bool mean_the_same(PathValues *values, Cell a, Cell b, bool *are_same) {
    static const Type types[] = {TYPE_NUMBER, TYPE_TIMESTAMP, TYPE_BOOLEAN};
    *are_same = false;
    for (size_t i = 0; i < COUNT_OF(types) && !*are_same; i++) {
        Cell keys[] = {a, b};
        bool is_bad = false;
        for (Cell *key = keys; key < keys + COUNT_OF(keys) && !is_bad; key++)
            TRY(parse_value(values->env, &values->scratch, *key, types[i], key, &is_bad) &&
                (is_bad || sort_key(values->env, &values->scratch, types[i], *key, false, key)));
        *are_same = !is_bad && cell_equal(keys[0], keys[1]);
    }
    return true;
}

static bool refuse_conflict(const PathValues *values, const PathValue *value, Cell stored) {
    env_record(values->env, MPJOIN_BAD_USAGE, "%s: the column %.200s holds %s, but its folder's name says %s",
               values->path, values->schema->columns.items[value->column], cell_quote(stored).text,
               cell_quote(text_bytes(value->field)).text);
    env_hint(values->env,
             "For the values in the files, pass --folder-columns %s=no. For those of the folders, pass "
             "--folder-columns %s=yes",
             values->table->name, values->table->name);
    return false;
}

/* An empty field contradicts nothing: it may stand for a column that this file lacks. */
static bool check_stored(PathValues *values, const PathValue *value, void *reader, size_t count) {
    arena_reset(values->env, &values->scratch);
    TRY(values->table->format->load(reader, value->column, TYPE_FIELD, &values->stored));
    const Cell *fields = column_cells(values->env, &values->scratch, &values->stored, count);
    TRY(fields);
    Cell agreed = value->field; /* as it was last spelled */
    for (const Cell *field = fields; field < fields + count; field++) {
        if (cell_equal(*field, agreed) || cell_is_empty(*field)) continue;
        bool agrees = cell_equal(*field, value->field);
        if (!agrees) TRY(mean_the_same(values, *field, value->field, &agrees));
        if (!agrees) return refuse_conflict(values, value, *field);
        agreed = *field;
    }
    return true;
}

static bool refuse_absence(const PathValues *values, const PathValue *value) {
    env_record(values->env, MPJOIN_FAILED, "%s is in no folder named %.200s=..., as other files of %s are",
               values->path, values->schema->columns.items[value->column], values->table->name);
    env_hint(
        values->env,
        "To read the column as missing there, pass --missing-columns %s=null. If the folders' names are no "
        "columns, pass --folder-columns %s=no",
        values->table->name, values->table->name);
    return false;
}

bool path_values_check(PathValues *values, void *reader, size_t count) {
    bool may_be_absent = values->table->spec->dialect.missing_columns == MPJOIN_MISSING_COLUMNS_NULL;
    for (PathValue *value = values->items; value < values->items + values->count; value++) {
        if (value->is_given && value->is_stored) TRY(check_stored(values, value, reader, count));
        if (!value->is_given && !value->is_stored && !may_be_absent) return refuse_absence(values, value);
    }
    return true;
}
