/* Headers: found from the first rows of a table's first file, and then expected in each of its files. */
#include "io/text/header.h"

#include <inttypes.h>
#include <xxhash.h>

typedef enum { UNDECIDED, IS_DATA, IS_HEADER, IS_NAMED_HEADER } Verdict;

/* The values of a sample's rows, parsed one row at a time: all at once might not fit in memory. */
typedef struct {
    Env *env;
    const Sample *sample;
    const mpjoin_dialect *dialect;
    Names known; /* the names that the job uses or gives */
    Arena arena;
    size_t count;
    uint32_t starts[MAX_COLUMNS + 1];
    Cell values[MAX_COLUMNS];
    struct {
        bool is_name;
        uint8_t numbers, others; /* below it */
    } tally[MAX_COLUMNS];
} Detective;

typedef struct {
    uint64_t hash;
    size_t filled;
} Fingerprint;

static void fingerprint_add(Fingerprint *print, Cell value) {
    print->hash = XXH3_64bits_withSeed(cell_data(&value), cell_size(value), print->hash + 1);
    print->filled += !cell_is_empty(value);
}

static bool is_title(size_t filled, size_t header_filled) {
    return filled < header_filled && (filled <= 1 || 2 * filled < header_filled);
}

static bool load_row(Detective *detective, size_t index, Fingerprint *print) {
    const Sample *sample = detective->sample;
    arena_reset(detective->env, &detective->arena);
    Row row = row_parse(&sample->text, sample->starts[index], detective->starts, MAX_COLUMNS + 1);
    detective->count = min_size(row.fields, MAX_COLUMNS);
    Fingerprint sum = {0};
    for (size_t i = 0; i < detective->count; i++) {
        Cell *value = &detective->values[i];
        TRY(row_value(detective->env, &detective->arena, &sample->text, detective->starts + i, value));
        fingerprint_add(&sum, *value);
    }
    if (print) *print = sum;
    return true;
}

static char *value_text(Env *env, Cell value) {
    return env_print(env, "%.*s", (int)cell_size(value), cell_data(&value));
}

static bool is_number(Detective *detective, Cell value) {
    if (cell_is_missing_word(value)) return false;
    Cell number;
    NumberSyntax syntax = decimal_parse(detective->env, &detective->arena, value, MARK_POINT, &number);
    return syntax == NUMBER_OK || syntax == NUMBER_TOO_LONG ||
           decimal_parse(detective->env, &detective->arena, value, MARK_COMMA, &number) == NUMBER_OK;
}

/* Whether the job names a value of the loaded row, or they are the c1, c2, ... that we write ourselves. */
static bool is_named(Detective *detective, bool *named) {
    size_t positional = 0;
    *named = false;
    for (size_t i = 0; i < detective->count && !*named; i++) {
        if (cell_is_empty(detective->values[i])) continue;
        char *name = value_text(detective->env, detective->values[i]);
        TRY(name);
        positional += name_position(name) == i + 1;
        *named = names_contain(&detective->known, name) || (positional > 1 && positional == detective->count);
        env_free(detective->env, name);
    }
    return true;
}

/* A column of numbers may have a bad value here and there. */
static bool has_name_above_numbers(Detective *detective, size_t index, bool *has) {
    size_t width = detective->count;
    for (size_t row = index + 1; row < detective->sample->count; row++) {
        if (detective->sample->widths[row] != detective->sample->width) continue;
        TRY(load_row(detective, row, NULL));
        for (size_t i = 0; i < min_size(width, detective->count); i++) {
            if (is_number(detective, detective->values[i]))
                detective->tally[i].numbers++;
            else if (!cell_is_missing_word(detective->values[i]))
                detective->tally[i].others++;
        }
    }
    *has = false;
    for (size_t i = 0; i < width; i++)
        *has |= detective->tally[i].is_name && detective->tally[i].numbers > 8 * detective->tally[i].others;
    return true;
}

static bool judge(Detective *detective, size_t index, Verdict *verdict) {
    bool found;
    TRY(load_row(detective, index, NULL) && is_named(detective, &found));
    *verdict = found ? IS_NAMED_HEADER : UNDECIDED;
    for (size_t i = 0; i < detective->count && *verdict == UNDECIDED; i++) {
        if (is_number(detective, detective->values[i])) *verdict = IS_DATA;
        detective->tally[i].is_name = !cell_is_missing_word(detective->values[i]);
        detective->tally[i].numbers = detective->tally[i].others = 0;
    }
    if (*verdict == UNDECIDED) {
        TRY(has_name_above_numbers(detective, index, &found));
        if (found) *verdict = IS_HEADER;
    }
    return !env_failed(detective->env);
}

/* How many rows at the top would be titles, if the next one were a header. */
static bool count_sparse_rows(Detective *detective, size_t *count) {
    const Sample *sample = detective->sample;
    size_t filled[SAMPLE_ROWS] = {0}, most = 0, first = 0;
    for (size_t row = 0; row < sample->count; row++) {
        Fingerprint print;
        TRY(load_row(detective, row, &print));
        filled[row] = print.filled;
        if (sample->widths[row] == sample->width) most = max_size(most, print.filled);
    }
    while (is_title(filled[first], most))
        first++;
    *count = first;
    for (size_t row = 0; row < first; row++)
        if (!is_title(filled[row], filled[first])) *count = 0;
    return true;
}

/* In a short file the titles may outnumber the rows, and make it look like a single column. */
static bool find_below_many_titles(Detective *detective, size_t *index, Verdict *verdict) {
    const Sample *sample = detective->sample;
    size_t wide = 0;
    while (wide < sample->count && sample->widths[wide] == 1)
        wide++;
    if (!wide || wide == sample->count) return true;
    Fingerprint print;
    bool named;
    TRY(load_row(detective, wide, &print) && is_named(detective, &named));
    if (!named || !is_title(1, print.filled)) return true;
    *index = wide;
    *verdict = IS_NAMED_HEADER;
    return true;
}

/* A sparse row of the full width may be a title from a spreadsheet, or a header with unnamed columns. */
static bool find_candidate(Detective *detective, bool expects_header, size_t *index, Verdict *verdict) {
    const Sample *sample = detective->sample;
    TRY(count_sparse_rows(detective, index) && judge(detective, *index, verdict));
    if (*verdict == IS_NAMED_HEADER) return true;
    if (!*index)
        return sample->width > 1 || *verdict == IS_DATA || find_below_many_titles(detective, index, verdict);
    size_t above = *index - 1;
    if (sample->widths[above] != sample->width) return true;

    Verdict sparse;
    TRY(judge(detective, above, &sparse) && load_row(detective, above, NULL));
    bool reads_as_title = !cell_is_empty(detective->values[0]);
    bool has_header_below =
        *verdict == IS_HEADER || (*verdict == UNDECIDED && expects_header && reads_as_title);
    if (has_header_below && sparse != IS_NAMED_HEADER) return true;
    *index = sparse == IS_NAMED_HEADER || sparse == IS_HEADER ? above : 0;
    return judge(detective, *index, verdict);
}

static bool find_header(Detective *detective, const Cursor *cursor, bool by_position, bool named_csv,
                        bool *found, size_t *index) {
    mpjoin_choice choice = detective->dialect->header;
    Verdict verdict = IS_DATA;
    if (choice != MPJOIN_NO)
        TRY(find_candidate(detective, named_csv || choice == MPJOIN_YES, index, &verdict));
    bool by_name_alone = choice == MPJOIN_DETECT && verdict == UNDECIDED && named_csv;
    if (by_name_alone && by_position)
        return env_refuse(
            cursor->env,
            "%s: cannot tell whether the first row is a header (pass --header %s=yes or --header %s=no)",
            cursor->window.file->path, cursor->table->name, cursor->table->name);
    *found = choice == MPJOIN_YES || verdict >= IS_HEADER || by_name_alone;
    if (!*found) *index = 0;
    return true;
}

/* From the loaded row if it is a header. */
static bool name_columns(Detective *detective, Table *table, bool has_header, size_t width) {
    table->has_names = false;
    for (size_t i = 0; i < width; i++) {
        bool named = has_header && !cell_is_empty(detective->values[i]);
        const char *name = named ? value_text(detective->env, detective->values[i])
                                 : env_print(detective->env, "c%zu", i + 1);
        TRY(name && names_add(detective->env, &table->columns, name));
        table->has_names |= name_position(name) != i + 1;
    }
    return true;
}

static bool note_first_row(Detective *detective, Table *table, size_t index) {
    const Sample *sample = detective->sample;
    while (index < sample->count && sample->widths[index] != table->columns.count)
        index++;
    if (table->has_names || index == sample->count) return true;
    TRY(load_row(detective, index, NULL));
    for (size_t i = 0; i < detective->count; i++) {
        const char *value = value_text(detective->env, detective->values[i]);
        TRY(value && names_add(detective->env, &table->first_row, value));
    }
    return true;
}

static bool gather_names(Detective *detective, const Mentions *mentions) {
    if (detective->dialect->columns)
        TRY(names_split(detective->env, detective->dialect->columns, &detective->known));
    for (size_t i = 0; i < mentions->names.count; i++)
        TRY(names_add(detective->env, &detective->known, mentions->names.items[i]));
    return true;
}

bool header_detect(Cursor *cursor, const Sample *sample, const Mentions *mentions, bool named_csv,
                   size_t *titles) {
    Table *table = cursor->table;
    TextDetails *details = table->details;
    Detective *detective = env_alloc(cursor->env, sizeof *detective);
    TRY(detective);
    detective->env = cursor->env;
    detective->sample = sample;
    detective->dialect = &table->spec->dialect;
    bool by_position = mentions->by_position || detective->dialect->columns;
    *titles = 0;
    TRY(gather_names(detective, mentions));
    TRY(find_header(detective, cursor, by_position, named_csv, &details->has_header, titles));

    size_t width = details->has_header ? sample->widths[*titles] : sample->width;
    if (width > MAX_COLUMNS)
        return env_fail(cursor->env, "%s has %zu columns, more than the limit of 4,096",
                        cursor->window.file->path, width);
    Fingerprint print;
    TRY(load_row(detective, *titles, &print) && name_columns(detective, table, details->has_header, width));
    details->header_hash = print.hash;
    details->header_filled = print.filled;
    TRY(note_first_row(detective, table, *titles + details->has_header));
    arena_free(cursor->env, &detective->arena);
    env_free(cursor->env, detective);
    return true;
}

static bool fingerprint_row(Cursor *cursor, const uint32_t *starts, size_t fields, Fingerprint *print) {
    RowText text = cursor_text(cursor);
    Arena arena = {0};
    for (size_t i = 0; i < fields; i++) {
        Cell value;
        TRY(row_value(cursor->env, &arena, &text, starts + i, &value));
        fingerprint_add(print, value);
    }
    arena_free(cursor->env, &arena);
    return true;
}

static bool refuse_row(const Cursor *cursor, const char *reason) {
    return env_fail(cursor->env, "%s:%" PRIu64 ": %s", cursor->window.file->path, cursor->lines_above + 1,
                    reason);
}

static bool refuse_broken_header(const Cursor *cursor) {
    const char *reason = env_print(
        cursor->env, "the header has a broken quote (if quotes are ordinary characters, pass --quote %s=no)",
        cursor->table->name);
    return reason && refuse_row(cursor, reason);
}

static bool refuse_other_header(const Cursor *cursor) {
    const Table *table = cursor->table;
    env_record(cursor->env, MPJOIN_FAILED, "%s does not have the same header as %s",
               cursor->window.file->path, table->files[cursor->details->first_file].path);
    env_hint(cursor->env, "If the files have no header, pass --header %s=no", table->name);
    return false;
}

bool header_skip(Cursor *cursor, uint32_t *starts) {
    const TextDetails *details = cursor->details;
    Window *window = &cursor->window;
    size_t width = cursor->table->columns.count, titles = 0;
    for (bool found = !details->has_header; !found;) {
        Row row;
        TRY(cursor_row(cursor, starts, width + 1, &row));
        if (!row.end) return !titles || refuse_other_header(cursor);
        if (row_is_too_long(window->text, 0, row)) return refuse_row(cursor, ROW_TOO_LONG);
        if (row.kind != ROW_BLANK) {
            Fingerprint print = {0};
            TRY(fingerprint_row(cursor, starts, min_size(row.fields, width), &print));
            found = row.fields == width && print.hash == details->header_hash;
            if (row.kind == ROW_CUT || (found && row.kind != ROW_FINE)) return refuse_broken_header(cursor);
            if (!found && (!is_title(print.filled, details->header_filled) || ++titles == SAMPLE_ROWS))
                return refuse_other_header(cursor);
        }
        window_skip(window, row.end);
        cursor->data_start = window->offset;
        cursor->lines_above += row.lines;
    }
    return true;
}
