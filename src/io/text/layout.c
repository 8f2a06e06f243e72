#include "io/text/layout.h"

const char *layout_name(Env *env, Arena *arena, const Sample *sample, const Heading *heading, size_t field) {
    char *name = heading_name(env, sample, heading, field);
    if (!name) return nullptr;
    const char *wanted = *name || field ? name : "c1";
    char *kept = arena_alloc(env, arena, strlen(wanted) + 1);
    if (kept) memcpy(kept, wanted, strlen(wanted) + 1);
    env_free(env, name);
    return kept;
}

bool layout_open(Layout *layout, const Cursor *cursor) {
    const TextDetails *details = cursor->details;
    const char *end = (const char *)details + cursor->table->details_size;
    for (const char *name = details->names; details->has_header && name < end; name += strlen(name) + 1)
        TRY(names_add(cursor->env, &layout->names, name));
    return true;
}

typedef enum { IN_PLACE, EXACTLY, LOOSELY, MATCHING_COUNT } Matching;

/* The first column of that name that has no field yet, or NO_FIELD. */
static uint32_t find_column(const Layout *layout, const char *name, size_t field, Matching matching) {
    size_t end = matching == IN_PLACE ? min_size(field + 1, layout->names.count) : layout->names.count;
    for (size_t column = matching == IN_PLACE ? field : 0; column < end; column++) {
        const char *other = layout->names.items[column];
        if (layout->fields[column] != NO_FIELD) continue;
        if (matching == LOOSELY ? *name && *other && names_match(name, other) : !strcmp(name, other))
            return (uint32_t)column;
    }
    return NO_FIELD;
}

static bool match_names(Layout *layout, Env *env, const Heading *heading) {
    const char **names = arena_alloc(env, &layout->arena, layout->width * sizeof *names);
    TRY(names);
    for (size_t field = 0; field < layout->width; field++)
        TRY(names[field] = layout_name(env, &layout->arena, &layout->sample, heading, field));
    for (Matching matching = IN_PLACE; matching < MATCHING_COUNT; matching++)
        for (size_t field = 0; field < layout->width; field++) {
            uint32_t column = names[field] ? find_column(layout, names[field], field, matching) : NO_FIELD;
            if (column == NO_FIELD) continue;
            layout->fields[column] = (uint32_t)field;
            names[field] = nullptr;
        }
    layout->others = (Names){names, 0};
    for (size_t field = 0; field < layout->width; field++)
        if (names[field]) names[layout->others.count++] = names[field];
    return true;
}

static bool keep_header(Layout *layout, Env *env, const Heading *heading) {
    const Sample *sample = &layout->sample;
    layout->header_width = min_size(heading->row.row.fields, MAX_COLUMNS);
    layout->header_mark = heading->below ? '\0' : sample->text.text[sample->last_comment];
    TRY(layout->header = arena_alloc(env, &layout->arena, layout->header_width * sizeof(Cell)));
    for (size_t i = 0; i < layout->header_width; i++) {
        Field field = sample_field(sample, &heading->row, i);
        layout->header[i] = field.text;
        if (field.quoted) TRY(unescape(env, &layout->arena, &sample->text.syntax, &layout->header[i]));
        TRY(cell_keep(env, &layout->arena, &layout->header[i]));
    }
    return true;
}

static bool follow_header(Layout *layout, Cursor *cursor, size_t *top) {
    Heading heading;
    TRY(header_find(cursor, &layout->sample, &layout->names, &heading));
    if (heading.width > MAX_COLUMNS) return refuse_width(cursor, heading.width);
    layout->width = heading.width;
    layout->has_rows = heading.below < layout->sample.count;
    *top = heading.row.row.end;
    memset(layout->fields, 0xff, layout->names.count * sizeof *layout->fields);
    return match_names(layout, cursor->env, &heading) && keep_header(layout, cursor->env, &heading);
}

bool layout_find(Layout *layout, Cursor *cursor, size_t *top) {
    const TextDetails *details = cursor->details;
    size_t columns = details->has_header ? layout->names.count : cursor->table->columns.count;
    arena_reset(cursor->env, &layout->arena);
    layout->width = max_size(columns, 1);
    layout->header_width = layout->others.count = *top = 0;
    layout->has_rows = false;
    TRY(layout->fields = arena_alloc(cursor->env, &layout->arena, layout->width * sizeof *layout->fields));
    for (uint32_t column = 0; column < layout->width; column++)
        layout->fields[column] = column;
    if (cursor->table->spec->lines) return true;

    TRY(sample_file(&layout->sample, cursor, details->syntax));
    *top = layout->sample.comments_end;
    if (!layout->sample.count) return true;
    return details->has_header ? follow_header(layout, cursor, top)
                               : header_check_absent(cursor, &layout->sample);
}

bool layout_is_header(Layout *layout, Env *env, const RowText *text, size_t at, bool *repeats) {
    uint32_t starts[MAX_COLUMNS + 1];
    *repeats = false;
    if (layout->header_width < 2) return true;
    if (!memcmp(text->text + at, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK))) at += strlen(BYTE_ORDER_MARK);
    while (layout->header_mark && text->text[at] == layout->header_mark)
        at++;
    Row row = row_parse(text, at, starts, layout->header_width + 1);
    *repeats = row.kind == ROW_FINE && row.fields == layout->header_width;
    Arena arena = {};
    for (size_t i = 0; i < layout->header_width && *repeats; i++) {
        Cell value;
        TRY(row_value(env, &arena, text, starts + i, &value));
        *repeats = cell_equal(value, layout->header[i]);
    }
    arena_free(env, &arena);
    return true;
}

void layout_free(Layout *layout, Env *env) {
    buffer_free(env, &layout->sample.starts);
    arena_free(env, &layout->arena);
}
