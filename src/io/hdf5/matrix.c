#include "io/hdf5/matrix.h"

#include "io/hdf5/attribute.h"
#include "io/hdf5/columns.h"

/* ---- One dataset ---- */

static bool is_matlab_number(const char *kind) {
    return !strcmp(kind, "double") || !strcmp(kind, "single") || !strcmp(kind, "logical") ||
           starts_with(kind, "int") || starts_with(kind, "uint");
}

/* MATLAB has no arrays of one dimension, and HDF5 lists its dimensions in reverse. */
static bool describe_matlab(Hdf5Catalog *catalog, Hdf5Field *field, Object dataset, const char *kind) {
    bool is_row = dataset.extents[1] == 1 && strcmp(kind, "char") != 0;
    field->is_transposed = !is_row;
    field->length = dataset.extents[field->is_transposed];
    size_t elements = dataset.extents[!field->is_transposed];
    if (!is_matlab_number(kind)) {
        const char *obstacle = catalog_print(catalog, "of MATLAB's class %s", kind);
        return obstacle && catalog_unusable(catalog, field, obstacle);
    }
    field->elements = elements;
    field->is_vector = elements == 1;
    field->is_nested = !field->is_vector || field->length == 1;
    return true;
}

bool matrix_describe(Hdf5Catalog *catalog, Hdf5Field *field, Object dataset) {
    const char *kind = attribute_text(catalog, dataset.id, "MATLAB_class");
    if (*kind) return describe_matlab(catalog, field, dataset, kind);
    field->elements = dataset.extents[1];
    if (field->elements) return true;
    field->length = dataset.length;
    return catalog_unusable(catalog, field, "an empty array");
}

/* ---- The table ---- */

static uint64_t plain_length(const Hdf5Catalog *catalog) {
    for (size_t i = 0; i < catalog->width; i++)
        if (!catalog->fields[i].is_nested && catalog->fields[i].length != UNKNOWN_LENGTH)
            return catalog->fields[i].length;
    return UNKNOWN_LENGTH;
}

/* At most `room` of them. If that is not all, it takes those that are wanted. */
static bool add_elements(Hdf5Catalog *catalog, const Hdf5Field *matrix, size_t room) {
    bool takes_all = matrix->elements <= room;
    for (size_t element = 0; element < matrix->elements && room; element++) {
        char *name =
            matrix->is_vector ? matrix->name : catalog_print(catalog, "%s[%zu]", matrix->name, element);
        TRY(name);
        if (!takes_all && !names_contain(&catalog->wanted, name)) continue;
        Hdf5Field *field = catalog_add_field(catalog, "", matrix->path);
        TRY(field);
        *field = *matrix;
        field->name = name;
        field->element = element;
        field->is_nested = false;
        room--;
    }
    return true;
}

/* `obstacle` is NULL for a field that stays as it is. */
static bool add_whole(Hdf5Catalog *catalog, const Hdf5Field *whole, const char *obstacle) {
    Hdf5Field *field = catalog_add_field(catalog, "", whole->path);
    TRY(field);
    *field = *whole;
    if (!obstacle) return true;
    field->elements = 0;
    catalog_unusable(catalog, field, obstacle);
    return catalog_set_aside(catalog, &field->problem);
}

/* `rows` is unknown if the table has only matrices. `room` is for columns. */
static bool add_expanded(Hdf5Catalog *catalog, const Hdf5Field *field, uint64_t rows, size_t room) {
    if (!field->elements) return add_whole(catalog, field, nullptr);
    bool is_stranger =
        field->is_nested && field->length != UNKNOWN_LENGTH &&
        (rows == UNKNOWN_LENGTH ? field->is_vector && room < MAX_COLUMNS : field->length != rows);
    if (is_stranger) return add_whole(catalog, field, "an array of another length");
    if (field->elements > MAX_COLUMNS)
        return add_whole(catalog, field, "an array of more than the limit of 4,096 columns");
    if (field->size > MAX_ROW_BYTES / field->elements)
        return add_whole(catalog, field, "an array that is wider than the limit of 8 MiB for a row");
    if (field->elements <= room) return add_elements(catalog, field, room);
    return add_whole(catalog, field,
                     "an array that would take the table past 4,096 columns, so name those that you need") &&
           add_elements(catalog, field, room - 1);
}

bool matrix_expand_fields(Hdf5Catalog *catalog) {
    uint64_t rows = plain_length(catalog);
    Buffer list = catalog->field_list;
    const Hdf5Field *fields = catalog->fields;
    size_t count = catalog->width;
    catalog->field_list = (Buffer){};
    catalog->width = 0;
    for (size_t i = 0; i < count; i++)
        TRY(add_expanded(catalog, &fields[i], rows, MAX_COLUMNS - catalog->width - (count - i - 1)));
    buffer_free(catalog->env, &list);
    return true;
}
