#include "io/text/header.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/date.h"
#include "io/text/dialect.h"

typedef struct {
    Cursor *cursor;
    Sample *sample;
    const mpjoin_dialect *dialect;
    Names given; /* by the caller, for all columns */
    Names used;  /* by the job */
} Finder;

static Finder finder_new(Cursor *cursor, Sample *sample) {
    return (Finder){.cursor = cursor, .sample = sample, .dialect = &cursor->table->spec->dialect};
}

static Heading heading_of(const Finder *finder, SampleRow row, size_t below) {
    return heading_at(finder->sample, row, below, finder->dialect);
}

static Heading heading_of_row(const Finder *finder, size_t index) {
    return heading_of(finder, finder->sample->rows[index], index + 1);
}

/* The last comment, less its mark. It fits only if it has a field for each column. */
static bool heading_of_comment(const Finder *finder, Heading *heading) {
    Sample *sample = finder->sample;
    const char *text = sample->text.text;
    size_t start = sample->last_comment;
    while (text[start] == text[sample->last_comment])
        start++;
    SampleRow row;
    TRY(sample_parse_comment(sample, finder->cursor->env, start, &row));
    *heading = heading_of(finder, row, 0);
    heading->fits =
        row.row.kind == ROW_FINE && row.row.fields == sample->width && row.row.filled + 1 >= sample->width;
    return true;
}

/* How many of the row's names are in the list, anywhere or else only in their own places. */
static bool count_names(const Finder *finder, const Heading *heading, const Names *names, bool anywhere,
                        size_t enough, size_t *count) {
    *count = 0;
    for (size_t i = 0; i < min_size(heading->width, MAX_COLUMNS) && names->count && *count < enough; i++) {
        char *name = heading_name(finder->cursor->env, finder->sample, heading, i);
        TRY(name);
        bool in_place = i < names->count && names_match(names->items[i], name);
        *count += *name && (in_place || (anywhere && names_contain(names, name)));
        env_free(finder->cursor->env, name);
    }
    return true;
}

/* ---- The first file ---- */

typedef struct {
    Evidence evidence;
    bool named; /* the job or the caller knows its names, which settles the matter */
    bool sure;
} Verdict;

/* c1, c2, ... as mpjoin itself writes them. */
static bool has_default_names(const Sample *sample, const SampleRow *row) {
    for (size_t i = 0; i < row->row.fields; i++) {
        char name[24];
        int size = snprintf(name, sizeof name, "c%zu", i + 1);
        if (!cell_equal(sample_field(sample, row, i).text, cell_of(name, (size_t)size))) return false;
    }
    return row->row.fields > 1;
}

static bool says(const Signs *signs, int answer) {
    return signs->count == 1 && signs->items[0].answer == answer;
}

static bool judge(const Finder *finder, const Heading *heading, Verdict *verdict) {
    const Evidence *evidence = &verdict->evidence;
    verdict->evidence = heading_weigh(finder->sample, heading);
    /* A layout also names the columns of a table without a header, so a field that equals one of its names
     * may be data. */
    size_t needed = finder->cursor->table->spec->layouts && says(&evidence->strong, IS_DATA) ? 2 : 1, count;
    if (finder->given.count) needed = heading->width / 2 + 1;
    const Names *names = finder->given.count ? &finder->given : &finder->used;
    TRY(count_names(finder, heading, names, !finder->given.count, needed, &count));
    verdict->named = count == needed || has_default_names(finder->sample, &heading->row);
    verdict->sure = verdict->named || (says(&evidence->strong, IS_HEADER) && !evidence->recurs);
    return true;
}

static bool is_sparse(size_t filled, size_t header_filled) {
    return filled < header_filled && (filled <= 1 || 2 * filled < header_filled);
}

typedef enum { NOT_TITLES, MAYBE_TITLES, TITLES } Above;

/* Classifies the rows above a row, on the assumption that it is the header. */
static Above rows_above(const Sample *sample, size_t index) {
    Row header = sample->rows[index].row;
    Above above = TITLES;
    for (size_t i = 0; i < index; i++) {
        Row row = sample->rows[i].row;
        if (is_sparse(row.filled, header.filled) ||
            (row.fields != header.fields && row.filled != header.filled))
            continue;
        if (row.filled > header.filled) return NOT_TITLES;
        if (row.filled == header.filled && !sample->rows[index].after_gap) return NOT_TITLES;
        above = MAYBE_TITLES;
    }
    return above;
}

/* The option that skips what stands above a row. */
static const char *lines_to_skip(const Finder *finder, size_t index) {
    return env_print(finder->cursor->env, "%" PRIu64,
                     cursor_line_at(finder->cursor, finder->sample->rows[index].start) - 1);
}

/* Whether the rows above that one are a table of their own: one of their columns has a name above numbers. */
static bool has_table_above(const Sample *sample, size_t index) {
    for (size_t column = 1; index > 2 && column < min_size(sample->rows[0].row.fields, MAX_COLUMNS);
         column++) {
        Cell name = sample_field(sample, sample->rows, column).text;
        size_t row = 1;
        while (row < index && is_number(sample_field(sample, &sample->rows[row], column).text))
            row++;
        if (row == index && !cell_is_empty(name) && !is_number(name)) return true;
    }
    return false;
}

static bool refuse_two_tables(const Finder *finder, size_t index) {
    Cursor *cursor = finder->cursor;
    const char *place = cursor_place(cursor, finder->sample->rows[index].start),
               *lines = lines_to_skip(finder, index);
    TRY(place && lines);
    return env_refuse(cursor->env,
                      "%s: a second table seems to begin here (to read it alone, pass --skip %s=%s)", place,
                      cursor->table->name, lines);
}

/* The lowest row that is surely a header and has only titles above it. */
static bool find_below_titles(const Finder *finder, bool *found, Heading *heading) {
    const Sample *sample = finder->sample;
    for (size_t index = sample->count - 1; index && !*found; index--) {
        Above above = rows_above(sample, index);
        if (above == NOT_TITLES) continue;
        Heading candidate = heading_of_row(finder, index);
        size_t usual = sample_usual_width(sample, candidate.below);
        if (!candidate.fits || candidate.width < usual) continue;
        /* A row of another width between rows of equal width is not a header. */
        if (candidate.width > usual && sample->rows[index - 1].row.fields == usual) continue;
        Verdict verdict;
        TRY(judge(finder, &candidate, &verdict));
        *found = verdict.named || (verdict.sure && above == TITLES);
        if (*found && !verdict.named && has_table_above(sample, index))
            return refuse_two_tables(finder, index);
        if (*found) *heading = candidate;
    }
    return true;
}

static bool fits_as_data(const Sample *sample, const SampleRow *row) {
    if (row->row.kind != ROW_FINE || row->row.fields != sample->width) return false;
    for (size_t column = 0; column < min_size(sample->width, MAX_COLUMNS); column++) {
        Cell value = sample_field(sample, row, column).text;
        if (cell_is_missing_word(value) || is_number(value) || is_date(value)) continue;
        Profile profile = sample_profile(sample, 0, column);
        if (nearly_all(profile.numbers + profile.dates, profile.values)) return false;
    }
    return true;
}

static bool check_comments(Cursor *cursor, Sample *sample) {
    if (cursor->table->spec->dialect.comment) return true;
    for (size_t at = 0, kept = sample->starts.size; at < sample->comments_end; sample->starts.size = kept) {
        SampleRow row;
        TRY(sample_parse_comment(sample, cursor->env, at, &row));
        Signs signs = {};
        signs_add(&signs, (Sign){true, "it begins as one", {0}, "comment", "'#'"});
        if (fits_as_data(sample, &row))
            signs_add(&signs, (Sign){false, "it fits the table", {0}, "comment", "none"});
        TRY(signs_check(&signs, cursor, at, "whether this line is a comment"));
        at = row.row.end;
    }
    return true;
}

/* The rows at the top that fill far fewer fields than most rows do. */
static size_t count_sparse_rows(const Sample *sample) {
    for (size_t index = 0; index < sample->count; index++) {
        size_t fuller = 0;
        for (size_t i = index + 1; i < sample->count; i++)
            fuller += is_sparse(sample->rows[index].row.filled, sample->rows[i].row.filled);
        if (2 * fuller < sample->count - index) return index;
    }
    return 0;
}

/* If the row gives only weak evidence, the file's name counts as evidence too. */
static bool weigh_convention(const Finder *finder, bool by_position, Signs *signs) {
    if (!named_delimiter(finder->cursor)) {
        signs_add(signs, data_sign("such files seldom have one", (Cell){}));
        return true;
    }
    bool had_signs = signs->count != 0;
    signs_add(signs, header_sign("files of this type usually have one", (Cell){}));
    size_t sparse = sample_row_fits(finder->sample, 0) ? count_sparse_rows(finder->sample) : 0;
    if (sparse) {
        const char *lines = lines_to_skip(finder, sparse);
        TRY(lines);
        signs_add(signs, (Sign){IS_DATA, "it may be a title", {0}, "skip", lines});
    }
    if (by_position && !had_signs) signs_add(signs, data_sign("nothing in the row shows it", (Cell){}));
    return true;
}

static bool weigh_first_row(const Finder *finder, const Verdict *verdict, bool by_position, Signs *signs) {
    const Evidence *evidence = &verdict->evidence;
    *signs = evidence->strong.count ? evidence->strong : evidence->weak;
    if (signs->count) return true;
    *signs = evidence->faint;
    return weigh_convention(finder, by_position, signs);
}

/* NumPy writes its header as the last comment. */
static bool find_in_comments(const Finder *finder, const Signs *first_row, bool *found, Heading *heading) {
    Heading comment;
    Verdict verdict = {};
    TRY(heading_of_comment(finder, &comment));
    if (comment.fits) TRY(judge(finder, &comment, &verdict));
    if (!verdict.sure && finder->dialect->header != MPJOIN_YES)
        TRY(check_comments(finder->cursor, finder->sample));
    bool has_names = comment.fits && !verdict.evidence.strong.count && !verdict.evidence.weak.count;
    *found = verdict.sure || (has_names && says(first_row, IS_DATA) && finder->dialect->header != MPJOIN_YES);
    if (*found) *heading = comment;
    return true;
}

static bool detect(Finder *finder, bool by_position, bool *found, Heading *heading) {
    *heading = heading_of_row(finder, 0);
    Verdict first;
    TRY(judge(finder, heading, &first));
    if (!first.named || heading->row.row.filled == 1) TRY(find_below_titles(finder, found, heading));
    *found |= first.sure;
    if (*found) return true;
    Signs signs;
    TRY(weigh_first_row(finder, &first, by_position, &signs));
    if (finder->sample->comments_end) TRY(find_in_comments(finder, &signs, found, heading));
    if (*found) return true;
    *found = finder->dialect->header == MPJOIN_YES || says(&signs, IS_HEADER);
    if (*found) return true;
    return signs_check(&signs, finder->cursor, heading->row.start, "whether this row is a header");
}

static bool check_heading(const Finder *finder, const Heading *heading) {
    Cursor *cursor = finder->cursor;
    const char *place = cursor_place(cursor, heading->row.start), *table = cursor->table->name;
    TRY(place);
    if (heading->row.row.kind != ROW_FINE)
        return env_fail(
            cursor->env,
            "%s: the header has a broken quote (if quotes are ordinary characters, pass --quote %s=no)",
            place, table);
    if (heading->fits) return true;
    const char *lines = lines_to_skip(finder, heading->below);
    TRY(lines);
    env_record(cursor->env, MPJOIN_FAILED, "%s: the header has %zu field%s, but the rows below it have %zu",
               place, heading->width, heading->width == 1 ? "" : "s",
               sample_usual_width(finder->sample, heading->below));
    env_hint(
        cursor->env,
        "If it is a title, pass --skip %s=%s. If it lacks names, give them all with --columns %s=a,b,...%s",
        table, lines, table, heading->width == 1 ? " If there is one column, pass --delimiter tab." : "");
    return false;
}

bool header_detect(Cursor *cursor, Sample *sample, const Mentions *mentions, bool *found, Heading *heading) {
    Finder finder = finder_new(cursor, sample);
    *found = false;
    if (finder.dialect->header == MPJOIN_NO) return check_comments(cursor, sample);
    if (finder.dialect->columns) TRY(names_split(cursor->env, finder.dialect->columns, &finder.given));
    for (size_t i = 0; i < mentions->names.count; i++)
        if (!name_position(mentions->names.items[i]))
            TRY(names_add(cursor->env, &finder.used, mentions->names.items[i]));
    TRY(detect(&finder, mentions->by_position || finder.given.count, found, heading));
    if (*found) return check_heading(&finder, heading);
    return true;
}

/* ---- Each file ---- */

static bool refuse_headerless(const Cursor *cursor) {
    const Table *table = cursor->table;
    env_record(cursor->env, MPJOIN_FAILED, "%s has no header with the columns of %s",
               cursor->window.file->path, table->files[cursor->details->first_file].path);
    env_hint(
        cursor->env,
        "If no file has a header, pass --header %s=no. If only the first has, join them with cat and read -.",
        table->name);
    return false;
}

/* Whether the first row has all the names in its text, though not as its fields. */
static bool mentions_all(const Sample *sample, const Names *names) {
    const char *line = sample->text.text + sample->rows[0].start;
    for (size_t i = 0; i < names->count; i++)
        if (!memmem(line, sample->rows[0].row.end - sample->rows[0].start, names->items[i],
                    strlen(names->items[i])))
            return false;
    return names->count > 1;
}

static bool refuse_other_form(const Cursor *cursor) {
    env_record(cursor->env, MPJOIN_FAILED, "%s has another separator or other quotes than %s",
               cursor->window.file->path, cursor->table->files[cursor->details->first_file].path);
    env_hint(cursor->env, "The files of a table must have one form. Copy each with mpjoin convert FILE -o "
                          "NEW.csv, and read the copies.");
    return false;
}

/* Keeps the candidate if it has more of the names than the best so far. */
static bool consider(const Finder *finder, Heading candidate, const Names *names, Heading *best,
                     size_t *most) {
    size_t count;
    TRY(count_names(finder, &candidate, names, true, SIZE_MAX, &count));
    if (count <= *most) return true;
    *best = candidate;
    *most = count;
    return true;
}

static bool find_by_names(const Finder *finder, const Names *names, Heading *heading) {
    const Sample *sample = finder->sample;
    size_t most = 0;
    for (size_t index = 0; index < sample->count && most < names->count; index++)
        if (rows_above(sample, index) != NOT_TITLES)
            TRY(consider(finder, heading_of_row(finder, index), names, heading, &most));
    if (sample->comments_end && most < names->count) {
        Heading comment;
        TRY(heading_of_comment(finder, &comment));
        if (comment.fits) TRY(consider(finder, comment, names, heading, &most));
    }
    if (!most && mentions_all(sample, names)) return refuse_other_form(finder->cursor);
    if (!most) return refuse_headerless(finder->cursor);
    if (most > 1 || most == names->count) return true;
    Evidence evidence = heading_weigh(sample, heading); /* one name may be a value by chance */
    if (says(&evidence.strong, IS_DATA)) return refuse_headerless(finder->cursor);
    return true;
}

bool header_check_absent(Cursor *cursor, Sample *sample) {
    const Table *table = cursor->table;
    const TableFile *first = &table->files[cursor->details->first_file];
    Finder finder = finder_new(cursor, sample);
    TRY(check_comments(cursor, sample));
    if (finder.dialect->header == MPJOIN_NO || cursor->window.file == first) return true;
    Heading heading = heading_of_row(&finder, 0);
    Evidence evidence = heading_weigh(sample, &heading);
    if (!says(&evidence.strong, IS_HEADER) || evidence.recurs) return true;
    const char *place = cursor_place(cursor, heading.row.start);
    return place &&
           env_fail(cursor->env,
                    "%s: this row seems to be a header, but %s seems to have none (if every file has one, "
                    "pass --header %s=yes; if none has, pass --header %s=no)",
                    place, first->path, table->name, table->name);
}

bool header_find(Cursor *cursor, Sample *sample, const Names *names, Heading *heading) {
    const TextDetails *details = cursor->details;
    Finder finder = finder_new(cursor, sample);
    if (cursor->window.file != &cursor->table->files[details->first_file])
        TRY(find_by_names(&finder, names, heading));
    else if (details->header_below)
        *heading = heading_of_row(&finder, details->header_below - 1);
    else
        TRY(heading_of_comment(&finder, heading));
    if (heading->fits && heading->row.row.kind == ROW_FINE) return true;
    return check_heading(&finder, heading);
}
