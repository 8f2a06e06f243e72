/* Describing a text table from the first rows of its first file with content. */
#include <inttypes.h>

#include "io/text/header.h"

/* Guesses, for planning only. */
enum { USUAL_ROW_BYTES = 64, USUAL_WORD_BYTES = 6, USUAL_COMPRESSION = 4, SAMPLE_BYTES = 64 * 1024 };
#define USUAL_PIPE_BYTES (1024 * MIB)

SeparatorName separator_name(char delimiter) {
    switch (delimiter) {
    case MPJOIN_BLANKS: return (SeparatorName){"blanks"};
    case '\t': return (SeparatorName){"tabs"};
    case ',': return (SeparatorName){"commas"};
    case ';': return (SeparatorName){"semicolons"};
    default: return (SeparatorName){{'\'', delimiter, '\''}};
    }
}

/* The delimiter that the file's name stands for, or 0. */
static char named_delimiter(const Cursor *cursor) {
    const char *path = cursor->window.file->path;
    if (path_has_type(path, ".csv")) return ',';
    return path_has_type(path, ".tsv") ? '\t' : '\0';
}

/* How many rows have the most common width of at least `least`; of equally common ones, the first. */
static size_t count_usual_rows(const Sample *sample, size_t least, size_t *width) {
    size_t most = 0;
    for (size_t i = 0; i < sample->count; i++) {
        size_t same = 0;
        for (size_t j = i; j < sample->count; j++)
            same += sample->widths[j] == sample->widths[i];
        if (same <= most || sample->widths[i] < least) continue;
        most = same;
        *width = sample->widths[i];
    }
    return most;
}

/* Returns the share of the rows that the delimiter splits evenly. */
static double take_sample(const Cursor *cursor, char delimiter, Sample *sample) {
    const Window *window = &cursor->window;
    mpjoin_choice quote = cursor->table->spec->dialect.quote;
    bool usually_quoted = named_delimiter(cursor) || delimiter == ',' || delimiter == ';';
    Syntax syntax = {delimiter, quote == MPJOIN_DETECT ? usually_quoted : quote == MPJOIN_YES};
    *sample = (Sample){.text = {syntax, window->text, window->size}};
    while (sample->count < SAMPLE_ROWS && sample->end < window->size) {
        Row row = row_parse(&sample->text, sample->end, NULL, 0);
        if (row.kind == ROW_CUT && !window->ended) break;
        sample->starts[sample->count] = sample->end;
        sample->widths[sample->count] = row.fields;
        sample->count += row.kind != ROW_BLANK;
        sample->end = row.end;
    }
    /* A width above one wins a tie, so that a title does not set it. */
    size_t even = count_usual_rows(sample, 2, &sample->width), any_width = 0;
    if (count_usual_rows(sample, 1, &any_width) > even) sample->width = any_width;
    return sample->count ? (double)even / (double)sample->count : 0;
}

static char choose_delimiter(const Cursor *cursor, Sample *scratch) {
    char given = cursor->table->spec->dialect.delimiter;
    if (given) return given;
    char best = '\0', named = named_delimiter(cursor);
    double best_share = 0.5;
    for (const char *candidate = "\t;,|"; *candidate; candidate++) {
        double share = take_sample(cursor, *candidate, scratch);
        if (share <= best_share) continue;
        best = *candidate;
        best_share = share;
    }
    if (!best) best = named;
    if (named) return best;
    if (!best || (best == '\t' && take_sample(cursor, MPJOIN_BLANKS, scratch) > best_share))
        return MPJOIN_BLANKS;
    return best;
}

/* Reads until the sample is full, or a row's worth is in memory. The window moves only past blank lines. */
static bool sample_file(Cursor *cursor, Sample *sample) {
    Window *window = &cursor->window;
    for (;;) {
        take_sample(cursor, choose_delimiter(cursor, sample), sample);
        if (sample->count == SAMPLE_ROWS || window->ended) return true;
        if (!sample->count) {
            cursor->lines_above += scan_kernels(cursor->env)->line_ends(window->text, sample->end);
            window_skip(window, sample->end);
            cursor->data_start = window->offset;
        }
        if (window->size > MAX_ROW_BYTES + 2)
            return sample->count || env_fail(cursor->env, "%s:%" PRIu64 ": " ROW_TOO_LONG, window->file->path,
                                             cursor->lines_above + 1);
        TRY(window_extend(window));
    }
}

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

static bool summarize(Env *env, Table *table, size_t titles) {
    const TextDetails *details = table->details;
    uint64_t skip = table->spec->dialect.skip;
    Buffer text = {0};
    TRY(buffer_print(env, &text, "%s, %s%s", separator_name(details->syntax.delimiter).text,
                     details->syntax.quotes ? "quotes, " : "",
                     details->has_header ? "a header" : "no header"));
    if (titles) TRY(buffer_print(env, &text, " below %zu title row%s", titles, titles == 1 ? "" : "s"));
    if (skip) TRY(buffer_print(env, &text, ", %" PRIu64 " line%s skipped", skip, skip == 1 ? "" : "s"));
    if (table->spec->dialect.decimal == ',') TRY(buffer_print(env, &text, ", decimal commas"));
    table->description = text.data;
    return true;
}

static bool adopt_sample(Cursor *cursor, const Sample *sample, const Mentions *mentions) {
    Table *table = cursor->table;
    TextDetails *details = table->details;
    details->syntax = sample->text.syntax;
    size_t titles;
    TRY(header_detect(cursor, sample, mentions, named_delimiter(cursor), &titles));
    if (!table->spec->dialect.decimal && details->syntax.delimiter == ';') {
        TRY(table->notations = env_alloc(cursor->env, table->columns.count * sizeof(Notation)));
        for (size_t i = 0; i < table->columns.count; i++)
            table->notations[i].mark = MARK_UNSURE;
    }
    return summarize(cursor->env, table, titles);
}

static bool describe_rows(Env *env, Table *table, const Mentions *mentions) {
    TextDetails *details = table->details;
    Cursor cursor = cursor_new(env, table);
    Sample sample = {0};
    table->description = "empty";
    details->syntax.delimiter = MPJOIN_BLANKS;
    for (size_t i = 0; i < table->file_count && !sample.count; i++) {
        if (!table->files[i].bytes && !table->files[i].is_pipe) continue;
        details->first_file = i;
        TRY(cursor_open(&cursor, i, SAMPLE_BYTES) && sample_file(&cursor, &sample));
        if (sample.count) TRY(adopt_sample(&cursor, &sample, mentions));
        /* The delimiter of a later file might not make this one's bare separators blank. */
        if (!sample.count) details->first_file = i + 1;
        if (table->files[i].is_pipe) TRY(cursor_park(&cursor, i));
    }
    window_close(&cursor.window);
    estimate(table, sample.count ? sample.end / sample.count : USUAL_ROW_BYTES);
    return true;
}

static bool describe_plain_text(Env *env, Table *table) {
    const mpjoin_words *words = table->words;
    ((TextDetails *)table->details)->syntax.delimiter = '\n';
    table->has_names = true;
    table->description = !words ? "lines" : words->keyed ? "words, each line's first as its group" : "words";
    if (words) table->format = &text_words_format;
    estimate(table, words ? USUAL_WORD_BYTES : USUAL_ROW_BYTES);
    if (words && words->keyed) TRY(names_add(env, &table->columns, "group"));
    return names_add(env, &table->columns, words ? "word" : "line");
}

bool text_describe(Env *env, Table *table, const Mentions *mentions) {
    const mpjoin_dialect *dialect = &table->spec->dialect;
    if (is_line_end(dialect->delimiter) || dialect->delimiter == '"')
        return env_refuse(env, "--delimiter cannot be a line end or a double quote");
    table->format = &text_table_format;
    table->details_size = sizeof(TextDetails);
    TRY(table->details = env_alloc(env, table->details_size));
    table->unit_bytes = 1;
    table->has_names = false;
    if (table->words || table->spec->lines) return describe_plain_text(env, table);
    return describe_rows(env, table, mentions ? mentions : &(Mentions){0});
}
