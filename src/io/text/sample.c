#include "io/text/sample.h"

#include "base/date.h"
#include "base/digits.h"

/* A row of the greatest size must fit, with its line end. */
#define SAMPLE_LIMIT (MAX_ROW_BYTES + 2)

static bool begins_comment(const Cursor *cursor, const char *line) {
    char given = cursor->table->spec->dialect.comment;
    if (given) return given != MPJOIN_NO_COMMENT && line[0] == given;
    return line[0] == '#' && (line[1] == ' ' || line[1] == '#' || is_line_end(line[1]));
}

/* The comments may have empty lines between them. */
static void find_comments(Sample *sample, const Cursor *cursor) {
    const RowText *text = &sample->text;
    for (size_t at = 0, next; (next = first_boundary(AFTER_LINE_END, text->text, at, text->size));
         at = next) {
        if (is_line_end(text->text[at])) continue;
        if (!begins_comment(cursor, text->text + at)) return;
        sample->last_comment = at;
        sample->comments_end = next;
    }
}

static bool parse_row(Sample *sample, Env *env, const RowText *text, size_t start, SampleRow *row) {
    const size_t room = MAX_COLUMNS + 1;
    TRY(buffer_reserve(env, &sample->starts, room * sizeof(uint32_t)));
    size_t first = sample->starts.size / sizeof(uint32_t);
    *row = (SampleRow){start, row_parse(text, start, (uint32_t *)sample->starts.data + first, room), first,
                       false};
    if (row_has_content(row->row))
        sample->starts.size += min_size(row->row.fields + 1, room) * sizeof(uint32_t);
    return true;
}

bool sample_parse_comment(Sample *sample, Env *env, size_t start, SampleRow *row) {
    RowText line = sample->text;
    line.syntax.comment = '\0';
    line.size = first_boundary(AFTER_LINE_END, line.text, start, sample->comments_end);
    return parse_row(sample, env, &line, start, row);
}

size_t sample_usual_width(const Sample *sample, size_t from) {
    size_t most = 0, width = 0;
    for (size_t i = from; i + most <= sample->count && i < sample->count; i++) {
        size_t fields = sample->rows[i].row.fields, same = 0;
        for (size_t j = i; j < sample->count; j++)
            same += sample->rows[j].row.fields == fields;
        /* The wider wins a tie, so that a title does not set the width. */
        if (same < most || (same == most && width > 1)) continue;
        most = same;
        width = fields;
    }
    return width;
}

size_t sample_count_narrow(const Sample *sample) {
    for (size_t i = 0, widest = 0; i + 1 < sample->count; i++) {
        size_t fields = sample->rows[i].row.fields;
        if (sample->rows[i].after_gap && fields > widest && fields == sample_usual_width(sample, i + 1))
            return i;
        widest = max_size(widest, fields);
    }
    for (size_t i = 0; i < sample->count; i++)
        if (sample->rows[i].row.fields > 1) return i;
    return 0;
}

/* In a short file the titles may outnumber the rows. */
static size_t find_width(const Sample *sample) {
    size_t narrow = sample_count_narrow(sample);
    return sample_usual_width(sample, narrow + 2 <= sample->count ? narrow : 0);
}

/* A line such as ----+----, with which database shells and Markdown underline a header. */
static bool is_rule(const RowText *text, const SampleRow *row) {
    for (size_t at = row->start; at < row->row.end; at++)
        if (!text->text[at] || !strchr("-+|:,; \t\r\n", text->text[at])) return false;
    return memmem(text->text + row->start, row->row.end - row->start, "---", 3) != nullptr;
}

/* A rule becomes a part of the row above it, so it is dropped only if that is the header. */
static void keep_row(Sample *sample, SampleRow *row) {
    sample->end = row->row.end;
    if (!row_has_content(row->row)) return;
    row->after_gap = sample->count && row[-1].row.end < row->start;
    if (sample->count && !row->after_gap && is_rule(&sample->text, row))
        row[-1].row.end = row->row.end;
    else
        sample->count++;
}

bool sample_take(Sample *sample, const Cursor *cursor, RowSyntax syntax) {
    const Window *window = &cursor->window;
    bool has_all = window->ended && window->size <= SAMPLE_LIMIT;
    sample->text = (RowText){syntax, window->text, min_size(window->size, SAMPLE_LIMIT)};
    sample->count = sample->starts.size = sample->comments_end = 0;
    find_comments(sample, cursor);
    sample->end = sample->comments_end;
    while (sample->count < SAMPLE_ROWS && sample->end < sample->text.size) {
        SampleRow *next = &sample->rows[sample->count];
        TRY(parse_row(sample, cursor->env, &sample->text, sample->end, next));
        if (next->row.kind == ROW_CUT && !has_all) break;
        keep_row(sample, next);
    }
    sample->width = find_width(sample);
    sample->complete =
        sample->count == SAMPLE_ROWS || has_all || (sample->count && window->size > SAMPLE_LIMIT);
    return true;
}

bool sample_read_more(const Sample *sample, Cursor *cursor) {
    bool is_full = cursor->window.size > SAMPLE_LIMIT;
    if (!sample->count && is_full && sample->end) {
        cursor_skip_top(cursor, sample->end);
        return true;
    }
    if (!is_full) return window_extend(&cursor->window);
    const char *place = cursor_place(cursor, 0);
    return place && env_fail(cursor->env, "%s: " ROW_TOO_LONG, place);
}

bool sample_file(Sample *sample, Cursor *cursor, RowSyntax syntax) {
    TRY(sample_take(sample, cursor, syntax));
    while (!sample->complete)
        TRY(sample_read_more(sample, cursor) && sample_take(sample, cursor, syntax));
    return true;
}

Field sample_field(const Sample *sample, const SampleRow *row, size_t column) {
    if (column >= min_size(row->row.fields, MAX_COLUMNS)) return (Field){};
    return row_field(&sample->text, (const uint32_t *)sample->starts.data + row->first_field + column);
}

size_t sample_count_fitting(const Sample *sample) {
    size_t count = 0;
    for (size_t i = 0; i < sample->count; i++)
        count += sample_row_fits(sample, i);
    return count;
}

bool is_whole(Cell text) {
    const char *bytes = cell_data(&text);
    for (size_t i = 0; i < cell_size(text); i++)
        if (!is_digit(bytes[i])) return false;
    return !cell_is_empty(text);
}

bool is_year(Cell text) {
    const char *digits = cell_data(&text);
    return cell_size(text) == 4 && is_whole(text) && (!memcmp(digits, "19", 2) || !memcmp(digits, "20", 2));
}

bool is_code(Cell text) {
    const char *bytes = cell_data(&text);
    size_t digits = 0, letters = 0;
    for (size_t i = 0; i < cell_size(text); i++) {
        digits += is_digit(bytes[i]);
        letters += (uint8_t)bytes[i] >= 0xc0 || ((bytes[i] | 0x20) >= 'a' && (bytes[i] | 0x20) <= 'z');
    }
    return digits && digits >= letters;
}

Profile sample_profile(const Sample *sample, size_t from, size_t column) {
    Profile profile = {};
    for (size_t i = from; i < sample->count; i++) {
        Field field = sample_field(sample, &sample->rows[i], column);
        bool is_comment = sample->comments_end && sample->text.text[sample->rows[i].start] == '#';
        bool is_missing = cell_is_missing_word(field.text) || cell_equal(field.text, cell_of("-", 1));
        if (is_comment || is_missing || !sample_row_fits(sample, i)) continue;
        bool whole = is_whole(field.text), number = whole || is_number(field.text);
        bool date = !number && is_date(field.text);
        profile.values++;
        profile.quoted += field.quoted;
        profile.numbers += number;
        profile.dates += date;
        profile.codes += !number && !date && is_code(field.text);
        profile.wholes += whole;
        profile.four_digits += whole && cell_size(field.text) == 4;
        profile.years += is_year(field.text);
    }
    return profile;
}
