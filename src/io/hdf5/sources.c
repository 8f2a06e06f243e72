/* Opens a slice for each dataset that a reader uses in one file. */
#include "io/hdf5/layout.h"
#include "io/hdf5/reading.h"

#define SLICE_BYTES (256 * KIB)
#define ALL_SLICES_BYTES (4 * MIB)

enum {
    BATCH_VALUES = 256 * 1024, /* of all columns, so that a wide table has short batches */
    DECODED_TWINS = 32,        /* how many keep the numbers that their check has decoded */
};

static bool has_changed(const Reader *reader) {
    return env_fail(reader->env, "%s changed while it was being read", reader->catalog.path);
}

static bool shares_slice(const Hdf5Field *a, const Hdf5Field *b) {
    return a->path == b->path && (a->member >= 0 || (field_has_element_axis(a) && !a->is_joined));
}

/* Leaves only the fields that are read, and counts their datasets. */
static bool choose_fields(Reader *reader, size_t file, size_t *datasets) {
    catalog_match(&reader->catalog, &reader->schema, file, reader->fields);
    bool may_lack = reader->table->spec->dialect.missing_columns == MPJOIN_MISSING_COLUMNS_NULL;
    const Hdf5Field *previous = nullptr;
    *datasets = reader->value_count = 0;
    for (size_t i = 0; i < reader->schema.count; i++) {
        const StoredColumn *column = &reader->schema.columns[i];
        const Hdf5Field *field = reader->fields[i];
        bool is_wanted = reader->used ? reader->used[i] : !column->problem.message;
        if (!is_wanted) reader->fields[i] = nullptr;
        if (!is_wanted || (!field && may_lack)) continue;
        if (field && field->problem.message) return problem_raise(reader->env, field->problem);
        if (!field || field->length != reader->table->files[file].extent) return has_changed(reader);
        size_t parts = field->twin || field->mask ? 2 : 1;
        reader->value_count += parts;
        if (!previous || !shares_slice(previous, field)) *datasets += parts;
        previous = field;
    }
    return true;
}

static bool open_slice(Reader *reader, Slice **slice, const Member *members, size_t count) {
    if (!*slice) TRY(*slice = env_alloc(reader->env, sizeof(Slice)));
    SliceRequest request = reader->share;
    request.members = members;
    request.count = count;
    return slice_open(*slice, &reader->catalog, &reader->budget, request);
}

/* Opens one slice for a column and for all later ones in its dataset. */
static bool open_shared(Reader *reader, size_t first) {
    FieldSource *owner = &reader->columns[first].values;
    const Hdf5Field *field = reader->fields[first];
    size_t most = field->member < 0 ? field->elements : reader->schema.count, count = 0;
    Member *members = arena_alloc(reader->env, &reader->catalog.arena, most * sizeof *members);
    if (!owner->own) owner->own = env_alloc(reader->env, sizeof(Slice));
    TRY(members && owner->own);
    for (size_t i = first; i < reader->schema.count; i++) {
        FieldSource *source = &reader->columns[i].values;
        if (!reader->fields[i] || !shares_slice(field, reader->fields[i])) continue;
        source->field = reader->fields[i];
        source->slice = owner->own;
        members[count++] = (Member){source->field, &source->packing, &source->offset};
    }
    reader->active[reader->active_count++] = owner;
    return open_slice(reader, &owner->own, members, count);
}

static bool open_plain(Reader *reader, FieldSource *source, Slice **slice, Hdf5Field field) {
    struct {
        Hdf5Field field;
        Member member;
    } *kept = arena_alloc(reader->env, &reader->catalog.arena, sizeof *kept);
    TRY(kept && field.path);
    kept->field = field;
    kept->member = (Member){&kept->field, &source->packing, &source->offset};
    return open_slice(reader, slice, &kept->member, 1);
}

static bool open_ragged(Reader *reader, FieldSource *source) {
    const char *group = source->field->path;
    Hdf5Field offsets = {nullptr, catalog_join(&reader->catalog, group, RAGGED_OFFSETS), -1, STORED_SIGNED,
                         .size = 8};
    Hdf5Field text = {nullptr, catalog_join(&reader->catalog, group, RAGGED_BYTES), -1, STORED_UNSIGNED,
                      .size = 1};
    return open_plain(reader, source, &source->own, offsets) &&
           open_plain(reader, source, &source->bytes, text);
}

static bool open_source(Reader *reader, FieldSource *source, const Hdf5Field *field) {
    source->field = field;
    source->slice = nullptr;
    if (!field->path) return true;
    TRY(field->storage == STORED_RAGGED ? open_ragged(reader, source)
                                        : open_plain(reader, source, &source->own, *field));
    source->slice = source->own;
    reader->active[reader->active_count++] = source;
    return true;
}

static bool open_part(Reader *reader, FieldSource *part, const Hdf5Field *field) {
    part->is_lookup = field->labels != nullptr;
    if (field->labels) return open_source(reader, part, field->labels) && slice_cover_all(part->slice);
    return !field->mask || open_source(reader, part, field->mask);
}

static bool open_column(Reader *reader, size_t index) {
    ColumnReader *column = &reader->columns[index];
    const Hdf5Field *field = reader->fields[index];
    column->values.is_lookup = field->place.is_spread;
    if (!column->values.field)
        TRY(shares_slice(field, field) ? open_shared(reader, index)
                                       : open_source(reader, &column->values, field));
    TRY(open_part(reader, &column->part, field));
    /* A twin has the text of the values as they are stored, so it is of no use once attributes change them.
     */
    if (!field->twin || packing_changes_values(&column->values.packing)) return true;
    if (reader->twin_count++ < DECODED_TWINS && !column->decoded)
        TRY(column->decoded = columns_new(reader->env, 1));
    return open_source(reader, &column->twin, field->twin);
}

void reader_close_sources(Reader *reader) {
    for (size_t i = 0; i < reader->active_count; i++) {
        slice_close(reader->active[i]->own);
        slice_close(reader->active[i]->bytes);
    }
    for (size_t i = 0; i < reader->schema.count; i++)
        reader->columns[i].values.field = reader->columns[i].twin.field = nullptr;
    reader->active_count = reader->twin_count = 0;
    reader->file = SIZE_MAX;
}

bool reader_open_file(Reader *reader, size_t file) {
    reader_close_sources(reader);
    reader->budget = slice_budget(reader->env);
    size_t datasets;
    TRY(catalog_open(&reader->catalog, reader->table->files[file].path) &&
        choose_fields(reader, file, &datasets));
    datasets = max_size(1, datasets);
    reader->share.bytes = min_size(SLICE_BYTES, ALL_SLICES_BYTES / datasets);
    reader->share.most_bytes = reader->budget.bytes / datasets;
    for (size_t i = 0; i < reader->schema.count; i++)
        if (reader->fields[i]) TRY(open_column(reader, i));
    size_t values = max_size(1, reader->value_count);
    reader->batch_rows = reader->used ? min_size(BATCH_ROWS, BATCH_VALUES / values) : 1;
    reader->file = file;
    return true;
}
