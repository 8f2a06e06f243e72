/* Describing a text table: its form from the first file with content, and its columns from all files. */
#include <inttypes.h>

#include "io/text/dialect.h"
#include "io/text/first_rows.h"

/* Guesses, for planning only. */
enum { USUAL_ROW_BYTES = 64, USUAL_WORD_BYTES = 6, USUAL_COMPRESSION = 4, SAMPLE_BYTES = 64 * 1024 };
#define USUAL_PIPE_BYTES (1024 * MIB)

typedef struct {
    Cursor cursor;
    Sample sample;
    Layout layout; /* its names are the columns so far */
    Arena names;
    Buffer last_others; /* the further names of the last file that had any */
} Survey;

static void estimate(Table *table, uint64_t row_bytes) {
    table->estimated_bytes = 0;
    for (size_t i = 0; i < table->file_count; i++) {
        const TableFile *file = &table->files[i];
        const Cursor *parked = file->opened;
        if (file->is_pipe)
            table->estimated_bytes += parked && parked->window.ended ? parked->window.size : USUAL_PIPE_BYTES;
        else
            table->estimated_bytes += file->bytes * (file->is_stream ? USUAL_COMPRESSION : 1);
    }
    table->estimated_rows = (table->estimated_bytes + row_bytes - 1) / row_bytes;
}

static bool summarize_notations(Env *env, const Table *table, Buffer *text) {
    bool commas = false, day_first = false, month_first = false;
    for (size_t i = 0; i < table->columns.count; i++) {
        commas |= table->notations[i].mark == MARK_COMMA;
        day_first |= table->notations[i].dates == MPJOIN_DATES_DMY;
        month_first |= table->notations[i].dates == MPJOIN_DATES_MDY;
    }
    return buffer_print(env, text, "%s%s%s", commas ? ", decimal commas" : "",
                        day_first ? ", days before months" : "", month_first ? ", months before days" : "");
}

static bool summarize(Env *env, Table *table, const Sample *sample) {
    const TextDetails *details = table->details;
    uint64_t skip = table->spec->dialect.skip;
    size_t titles = details->header_below - (details->header_below != 0);
    Buffer text = {};
    TRY(buffer_print(env, &text, "%s, %s%s%s", separator_name(details->syntax).text,
                     details->syntax.quotes ? "quotes, " : "",
                     details->syntax.backslash ? "backslash escapes, " : "",
                     details->has_header ? "a header" : "no header"));
    if (details->has_header && !details->header_below)
        TRY(buffer_print(env, &text, " in a comment"));
    else if (sample->comments_end)
        TRY(buffer_print(env, &text, ", comments at the top"));
    if (titles) TRY(buffer_print(env, &text, " below %zu title row%s", titles, titles == 1 ? "" : "s"));
    if (skip) TRY(buffer_print(env, &text, ", %" PRIu64 " line%s skipped", skip, skip == 1 ? "" : "s"));
    TRY(summarize_notations(env, table, &text));
    table->description = text.data;
    return true;
}

/* ---- Columns ---- */

static bool add_column(Survey *survey, const char *name) {
    Table *table = survey->cursor.table;
    Env *env = survey->cursor.env;
    size_t position = table->columns.count + 1;
    if (position > MAX_COLUMNS)
        return env_fail(env, "the files of %s have more than the limit of 4,096 columns", table->name);
    TRY(names_add(env, &survey->layout.names, name));
    if (!*name) TRY(name = env_print(env, "c%zu", position));
    table->has_names |= name_position(name) != position;
    return names_add(env, &table->columns, name);
}

static bool note_first_row(Survey *survey, size_t index) {
    Table *table = survey->cursor.table;
    const Sample *sample = &survey->sample;
    while (index < sample->count && sample->rows[index].row.fields != table->columns.count)
        index++;
    for (size_t i = 0; !table->has_names && index < sample->count && i < table->columns.count; i++) {
        const char *value =
            heading_name(survey->cursor.env, sample, &(Heading){.row = sample->rows[index]}, i);
        TRY(value && names_add(survey->cursor.env, &table->first_row, value));
    }
    return true;
}

static size_t width_without_header(const Sample *sample, const mpjoin_dialect *dialect) {
    size_t width = sample->width;
    for (size_t i = 0; dialect->short_rows && i < sample->count; i++)
        width = max_size(width, sample->rows[i].row.fields);
    return width;
}

static bool name_columns(Survey *survey, const Mentions *mentions) {
    Cursor *cursor = &survey->cursor;
    TextDetails *details = cursor->table->details;
    Heading heading;
    TRY(header_detect(cursor, &survey->sample, mentions, &details->has_header, &heading));
    if (!details->has_header)
        heading = (Heading){.width = width_without_header(&survey->sample, &cursor->table->spec->dialect)};
    if (heading.width > MAX_COLUMNS) return refuse_width(cursor, heading.width);
    details->header_below = heading.below;
    for (size_t i = 0; i < heading.width; i++) {
        const char *name = layout_name(cursor->env, &survey->names, &survey->sample, &heading, i);
        TRY(name && add_column(survey, name));
    }
    return note_first_row(survey, heading.below);
}

static bool is_path_column(const Table *table, const char *name) {
    for (size_t i = 0; i < table->path_columns.count; i++)
        if (names_match(table->path_columns.items[i].name, name)) return true;
    return false;
}

/* Opening every file takes time, so it is done only if the job may need a column that the first one lacks. */
static bool needs_all_headers(const Table *table, const Mentions *mentions) {
    const TextDetails *details = table->details;
    if (!details->has_header || table->spec->dialect.columns || details->first_file + 1 == table->file_count)
        return false;
    if (mentions->every_column || table->spec->dialect.missing_columns) return true;
    for (size_t i = 0; !table->spec->roles && i < mentions->names.count; i++)
        if (!name_position(mentions->names.items[i]) && !is_path_column(table, mentions->names.items[i]) &&
            !names_contain(&table->columns, mentions->names.items[i]))
            return true;
    return false;
}

static bool add_other_columns(Survey *survey, size_t file) {
    Cursor *cursor = &survey->cursor;
    size_t top;
    TRY(env_proceed(cursor->env) && cursor_open(cursor, file, 0) &&
        layout_find(&survey->layout, cursor, &top));
    for (size_t i = 0; i < survey->layout.others.count; i++) {
        const char *name = env_print(cursor->env, "%s", survey->layout.others.items[i]);
        TRY(name && add_column(survey, name));
    }
    return true;
}

/* The table's details, with the names of its columns so far. */
static bool pack_details(const Survey *survey, Buffer *details) {
    TRY(buffer_append(survey->cursor.env, details, survey->cursor.table->details,
                      offsetof(TextDetails, names)));
    for (size_t i = 0; i < survey->layout.names.count; i++) {
        const char *name = survey->layout.names.items[i];
        TRY(buffer_append_string(survey->cursor.env, details, name));
    }
    return true;
}

static bool store_names(Survey *survey) {
    Table *table = survey->cursor.table;
    Buffer details = {};
    TRY(pack_details(survey, &details));
    table->details = details.data;
    table->details_size = details.size;
    return true;
}

/* ---- The other files' headers ----
 *
 * The ranks share a first look, which compares each header with the first file's. Rank 0 then opens only
 * those that differ, and that differ otherwise than the one before.
 */

typedef struct {
    Table table; /* as far as a layout needs it; its files are the table's first and the one in hand */
    TableFile files[2];
    Cursor cursor;
    Layout layout;
} HeaderLook;

static void *open_look(Env *env, const Table *table, const Buffer *setting) {
    HeaderLook *look = env_alloc(env, sizeof *look);
    TextDetails *details = env_alloc(env, setting->size);
    if (!look || !details) return nullptr;
    memcpy(details, setting->data, setting->size);
    details->first_file = 0;
    look->files[0].path = "";
    look->table = (Table){.spec = table->spec,
                          .name = table->name,
                          .details = details,
                          .details_size = setting->size,
                          .files = look->files,
                          .file_count = COUNT_OF(look->files)};
    look->cursor = cursor_new(env, &look->table);
    if (!layout_open(&look->layout, &look->cursor)) return nullptr;
    look->table.columns = look->layout.names;
    return look;
}

/* The finding has the names that the first file lacks. Its amount is 1 if rank 0 must see for itself. */
static bool look_at_header(Env *env, void *state, TableFile *file, Finding *finding) {
    HeaderLook *look = state;
    size_t top;
    finding->amount = file->is_pipe;
    if (file->is_pipe || !file->bytes) return true;
    look->files[1] = *file;
    finding->amount = !cursor_open(&look->cursor, 1, 0) || !layout_find(&look->layout, &look->cursor, &top);
    if (finding->amount) return env_forget_input_error(env);
    for (size_t i = 0; i < look->layout.others.count; i++) {
        const char *name = look->layout.others.items[i];
        TRY(buffer_append_string(env, &finding->bytes, name));
    }
    return true;
}

static void close_look(Env *env, void *state) {
    HeaderLook *look = state;
    window_close(&look->cursor.window);
    layout_free(&look->layout, env);
    env_free(env, look->table.details);
    env_free(env, look);
}

const FileTask header_task = {open_look, look_at_header, close_look};

static bool merge_header(void *context, TableFile *file, const Finding *finding) {
    Survey *survey = context;
    const Buffer *names = &finding->bytes;
    Buffer *last = &survey->last_others;
    size_t index = (size_t)(file - survey->cursor.table->files);
    bool is_known =
        !names->size || (last->size == names->size && !memcmp(last->data, names->data, names->size));
    if (is_known && !finding->amount) return true;
    last->size = 0;
    TRY(buffer_append(survey->cursor.env, last, names->data, names->size) &&
        add_other_columns(survey, index));
    return !file->is_pipe || cursor_park(&survey->cursor, index);
}

/* The sample borrows from its cursor, so the other files get a second one. */
static bool survey_other_files(Survey *survey) {
    Cursor first = survey->cursor;
    Table *table = first.table;
    survey->cursor = cursor_new(first.env, table);
    size_t next = first.details->first_file + 1;
    TaskRequest request = {.task = &header_task, .merge = merge_header, .context = survey};
    TRY(pack_details(survey, &request.setting) &&
        team_examine(first.env, table, &request, table->files + next, table->file_count - next));
    window_close(&survey->cursor.window);
    survey->cursor = first;
    return true;
}

/* ---- The table ---- */

static bool adopt_sample(Survey *survey, const Mentions *mentions) {
    Env *env = survey->cursor.env;
    Table *table = survey->cursor.table;
    TRY(name_columns(survey, mentions));
    if (needs_all_headers(table, mentions)) TRY(survey_other_files(survey));
    return first_rows_weigh(&survey->cursor, &survey->layout) && summarize(env, table, &survey->sample) &&
           store_names(survey);
}

static bool describe_rows(Env *env, Table *table, const Mentions *mentions) {
    Survey *survey = env_alloc(env, sizeof *survey);
    TRY(survey);
    TextDetails *details = table->details;
    Cursor *cursor = &survey->cursor;
    const Sample *sample = &survey->sample;
    *cursor = cursor_new(env, table);
    table->description = "empty";
    details->syntax.delimiter = MPJOIN_BLANKS;
    for (size_t i = 0; i < table->file_count && !sample->count; i++) {
        if (!may_have_content(&table->files[i])) continue;
        details->first_file = i;
        TRY(cursor_open(cursor, i, SAMPLE_BYTES) && dialect_detect(cursor, &survey->sample, details));
        if (sample->count) TRY(adopt_sample(survey, mentions));
        /* A file of bare separators has no rows. It is skipped for good, since under a later file's delimiter
         * they might count as data. */
        if (!sample->count) details->first_file = i + 1;
        if (table->files[i].is_pipe) TRY(cursor_park(cursor, i));
    }
    window_close(&cursor->window);
    estimate(table, sample->count ? (sample->end - sample->rows[0].start) / sample->count : USUAL_ROW_BYTES);
    layout_free(&survey->layout, env);
    buffer_free(env, &survey->sample.starts);
    return true;
}

static bool describe_plain_text(Env *env, Table *table) {
    const mpjoin_words *words = table->words;
    ((TextDetails *)table->details)->syntax.delimiter = '\n';
    table->has_names = true;
    table->description = !words ? "lines" : words->keyed ? "words, each line's first as its group" : "words";
    if (words) table->format = &text_words_format;
    if (table->in_pieces) table->format = &text_pieces_format;
    estimate(table, words ? USUAL_WORD_BYTES : USUAL_ROW_BYTES);
    if (words && words->keyed) TRY(names_add(env, &table->columns, "group"));
    return names_add(env, &table->columns, words ? "word" : "line");
}

static const char *fault_in_dialect(const mpjoin_dialect *dialect) {
    const char *separator = dialect->separator ? dialect->separator : (char[]){dialect->delimiter, '\0'};
    if (strpbrk(separator, "\"\r\n")) return "--delimiter cannot hold a line end or a double quote";
    if (dialect->separator && (!*separator || strlen(separator) > MAX_SEPARATOR))
        return "--delimiter has 1 to 15 bytes";
    if (dialect->escape == MPJOIN_ESCAPE_BACKSLASH && strchr(separator, '\\'))
        return "--delimiter cannot hold a backslash if that escapes quotes";
    if (dialect->comment && strchr("\"\r \t", dialect->comment))
        return "--comment cannot be a blank or a double quote";
    return dialect->footer > MAX_FOOTER ? "--footer may be 1,000 at most" : nullptr;
}

bool text_describe(Env *env, Table *table, const Mentions *mentions) {
    const char *fault = fault_in_dialect(&table->spec->dialect);
    if (fault) return env_refuse(env, "%s", fault);
    table->format = &text_table_format;
    table->details_size = sizeof(TextDetails);
    TRY(table->details = env_alloc(env, table->details_size));
    table->unit_bytes = 1;
    table->has_names = false;
    if (table_is_plain_text(table)) return describe_plain_text(env, table);
    return describe_rows(env, table, mentions ? mentions : &(Mentions){});
}
