#include "io/text/heading.h"

#include <utf8proc.h>

#include "base/date.h"
#include "base/digits.h"
#include "base/text.h"

/* ---- The columns under it ---- */

static bool equals_count(Cell text, size_t count) {
    return cell_equal(text, eight_digit_cell((uint32_t)count));
}

static bool repeats_row(const Sample *sample, const SampleRow *row, const SampleRow *first) {
    size_t size = row_size(sample->text.text, first->start, first->row.end);
    return row->row.end - row->start >= size &&
           !memcmp(sample->text.text + row->start, sample->text.text + first->start, size);
}

/* R's row names are quoted, or count from 1. */
static bool has_row_names(const Sample *sample, size_t from, size_t width) {
    bool quoted = true, counting = from + 1 < sample->count;
    for (size_t i = from; i < sample->count; i++) {
        if (sample->rows[i].row.fields != width) continue;
        Field first = sample_field(sample, &sample->rows[i], 0);
        quoted &= first.quoted;
        counting &= equals_count(first.text, i - from + 1);
    }
    return quoted || counting;
}

static bool is_empty_from(const Sample *sample, const SampleRow *row, size_t column) {
    for (; column < min_size(row->row.fields, MAX_COLUMNS); column++)
        if (!cell_is_empty(sample_field(sample, row, column).text)) return false;
    return true;
}

static size_t count_given_names(const char *list) {
    size_t count = list != nullptr;
    for (; list && (list = strchr(list, ',')); list++)
        count++;
    return count;
}

Heading heading_at(const Sample *sample, SampleRow row, size_t below, const mpjoin_dialect *dialect) {
    size_t names = row.row.fields, usual = sample_usual_width(sample, below);
    Heading heading = {.row = row, .below = below, .width = names, .fits = true};
    bool ends_empty = true;
    for (size_t i = below; i < sample->count; i++) {
        if (repeats_row(sample, &sample->rows[i], &row)) continue;
        if (sample->rows[i].row.fields == names && usual > names) return heading;
        ends_empty &= is_empty_from(sample, &sample->rows[i], names);
    }
    if (usual && usual < names && !dialect->short_rows && is_empty_from(sample, &row, usual))
        heading.width = usual;
    if (usual <= names) return heading;
    /* R would have quoted a lone name too, so a bare one above quoted rows may be a title. */
    bool may_be_title = names == 1 && !sample_field(sample, &row, 0).quoted &&
                        sample_field(sample, &sample->rows[below], 0).quoted;
    heading.shift = !ends_empty && !may_be_title && usual == names + 1 && has_row_names(sample, below, usual);
    if (ends_empty || heading.shift || count_given_names(dialect->columns) == usual)
        heading.width = usual;
    else
        heading.fits = below + 1 == sample->count; /* a single row is just a bad one */
    return heading;
}

char *heading_name(Env *env, const Sample *sample, const Heading *heading, size_t column) {
    Field field = {};
    if (column >= heading->shift) field = sample_field(sample, &heading->row, column - heading->shift);
    Arena arena = {};
    if (field.quoted && !unescape(env, &arena, &sample->text.syntax, &field.text)) return nullptr;
    char *name = env_print(env, "%.*s", (int)cell_size(field.text), cell_data(&field.text));
    arena_free(env, &arena);
    return name;
}

/* ---- Its values ---- */

typedef struct {
    size_t letters, capitals, digits;
    bool begins_with_letter;
} Makeup;

/* Bytes that are no UTF-8 are taken for the letters of another encoding. */
static Makeup makeup_of(Cell value) {
    const uint8_t *text = (const uint8_t *)cell_data(&value);
    Makeup makeup = {};
    for (size_t at = 0; at < cell_size(value);) {
        int32_t code;
        ssize_t size = utf8proc_iterate(text + at, (ssize_t)(cell_size(value) - at), &code);
        bool is_letter = size <= 0 || code == '_' || utf8proc_category_string(code)[0] == 'L';
        makeup.begins_with_letter |= is_letter && !at;
        makeup.letters += is_letter;
        makeup.capitals += text[at] >= 'A' && text[at] <= 'Z';
        makeup.digits += is_digit((char)text[at]);
        at += size > 0 ? (size_t)size : 1;
    }
    return makeup;
}

static bool is_one_of(Cell value, const char *const *words) {
    for (; *words; words++)
        if (cell_is_word(value, *words)) return true;
    return false;
}

typedef enum { NAME, DIRTY_VALUE, NAME_OR_VALUE } Reads;

/* Judges whether a text above numbers or dates is a name or a value. */
static Reads reads_as(Cell value) {
    static const char *const signs[] = {"#", "%", "№", nullptr};
    static const char *const placeholders[] = {"none",     "nil",     "n.a.",    "tbd",     "inf",
                                               "infinity", "#div/0!", "#ref!",   "#value!", "#name?",
                                               "#num!",    "#null!",  "unknown", nullptr};
    if (is_one_of(value, signs)) return NAME;
    if (is_one_of(value, placeholders)) return DIRTY_VALUE;
    Makeup makeup = makeup_of(value);
    if (!makeup.digits) return makeup.letters ? NAME : DIRTY_VALUE;
    bool is_prefixed = makeup.capitals == makeup.letters && makeup.letters <= 4; /* CANC1001, USD 12 */
    bool is_id = makeup.digits >= 3 && (makeup.letters <= 3 || is_prefixed);
    bool is_amount = is_prefixed && memchr(cell_data(&value), ' ', cell_size(value));
    if (makeup.begins_with_letter) return is_id || is_amount ? NAME_OR_VALUE : NAME;
    bool is_period = cell_size(value) > 4 && is_year(cell_of(cell_data(&value), 4)); /* 2024Q1, 2024-01 */
    return is_period || makeup.letters > 3 ? NAME_OR_VALUE : DIRTY_VALUE;
}

/* Text that stands above other text, and that nobody would name a column. */
static bool is_never_name(Cell value) {
    static const char *const booleans[] = {"true", "false", nullptr};
    const char *text = cell_data(&value), *at = memchr(text, '@', cell_size(value));
    bool is_address = at && at > text && memchr(at, '.', cell_size(value) - (size_t)(at - text));
    return is_address || is_one_of(value, booleans);
}

static void add_both(Signs *signs, Cell value) {
    signs_add(signs, header_sign("%s may be a name", value));
    signs_add(signs, data_sign("it may be a value", value));
}

/* Equal, or ids of one series such as A100 and A101. */
static bool is_like(Cell a, Cell b) {
    const char *x = cell_data(&a), *y = cell_data(&b);
    if (cell_size(a) != cell_size(b)) return false;
    for (size_t i = 0; i < cell_size(a); i++)
        if (x[i] != y[i] && !(is_digit(x[i]) && is_digit(y[i]))) return false;
    return true;
}

static bool recurs(const Sample *sample, const Heading *heading, size_t column, Cell value) {
    for (const SampleRow *row = sample->rows + heading->below; row < sample->rows + sample->count; row++)
        if (is_like(value, sample_field(sample, row, column).text) &&
            !repeats_row(sample, row, &heading->row))
            return true;
    return false;
}

static void weigh_text(const Sample *sample, const Heading *heading, size_t column, Cell value,
                       Evidence *evidence) {
    Profile below = sample_profile(sample, heading->below, column);
    bool is_typed = nearly_all(below.numbers, below.values) || nearly_all(below.dates, below.values);
    Reads reads = reads_as(value);
    if (cell_is_missing_word(value)) {
        if (is_typed && !cell_is_empty(value))
            signs_add(&evidence->weak, data_sign("%s is a missing value", value));
        if (is_typed && column) signs_add(&evidence->faint, data_sign("it has nothing above numbers", value));
    } else if (is_date(value) && !nearly_all(below.numbers, below.values)) {
        signs_add(&evidence->strong, data_sign("%s is a date", value));
    } else if (is_typed && (reads == NAME || is_date(value))) {
        signs_add(&evidence->strong, header_sign("%s stands above numbers or dates", value));
        evidence->names += column ? 1 : 2;
    } else if (is_typed && reads == NAME_OR_VALUE) {
        add_both(&evidence->weak, value);
    } else if (reads == DIRTY_VALUE ? is_typed || makeup_of(value).digits : is_never_name(value)) {
        /* A single field such as 12x is a typing error, but a row of them names ranges: 0-14, 15-64, 65+. */
        if (is_typed && is_digit(*cell_data(&value)) && evidence->labels++) add_both(&evidence->weak, value);
        signs_add(&evidence->weak, data_sign("%s is no name", value));
    } else if (recurs(sample, heading, column, value)) {
        evidence->recurs = true;
        signs_add(&evidence->faint, data_sign("%s is like a value below it", value));
    } else if (is_code(value) && makeup_of(value).digits > 4 && nearly_all(below.codes, below.values)) {
        signs_add(&evidence->faint, data_sign("%s is like the values below it", value));
    } else if (2 * (below.numbers + below.dates + (makeup_of(value).digits ? 0 : below.codes)) >
               below.values) {
        signs_add(&evidence->faint, header_sign("%s stands above values with digits", value));
    }
}

/* Whether a whole number is shorter or longer than all values below it, or stands above fractions. */
static bool stands_out(const Sample *sample, const Heading *heading, size_t column, Cell value) {
    for (size_t i = heading->below; i < sample->count; i++) {
        Cell other = sample_field(sample, &sample->rows[i], column).text;
        if (is_whole(other) && cell_size(other) == cell_size(value)) return false;
    }
    return heading->below < sample->count;
}

static int64_t whole_value(Cell text) {
    int64_t value = 0;
    for (size_t i = 0; i < cell_size(text); i++)
        value = value * 10 + (cell_data(&text)[i] - '0');
    return value;
}

/* Whether the row's numbers may be names: years above other values, or a scale that the columns do not go on
 * with, such as months, wavelengths or the 0, 1, 2 of pandas. */
static bool has_numeric_names(const Sample *sample, const Heading *heading) {
    size_t numbers = 0, years = 0, lone_years = 0, counted = 0, above_wholes = 0, in_scale = 0;
    int64_t last = 0, step = 1;
    for (size_t i = 0; i < min_size(heading->row.row.fields, MAX_COLUMNS); i++) {
        Cell value = sample_field(sample, &heading->row, i).text;
        if (!is_number(value)) continue;
        if (!is_whole(value) || cell_size(value) > 8) return false;
        Profile below = sample_profile(sample, heading->below, i + heading->shift);
        int64_t number = whole_value(value);
        if (numbers == 1) step = number - last;
        bool in_step = !numbers || (step > 0 && number == last + step);
        in_scale += in_step && stands_out(sample, heading, i + heading->shift, value);
        years += is_year(value) && below.values && 2 * below.years <= below.values;
        lone_years += is_year(value) && !below.years && 2 * below.four_digits < below.values;
        counted += equals_count(value, numbers++);
        above_wholes += below.wholes == below.values;
        last = number;
    }
    bool has_index = cell_is_empty(sample_field(sample, &heading->row, 0).text);
    if (counted == heading->row.row.filled && (has_index || (counted > 1 && above_wholes < counted)))
        return true;
    if (numbers < 2) return lone_years == 1;
    if (years == numbers) return true;
    bool has_label = numbers < heading->row.row.filled;
    return in_scale == numbers && (has_label || counted == numbers) &&
           (numbers > 2 || (step == 1 && last > 1000));
}

/* pandas leaves its index unnamed, which counts from 0. */
static bool has_unnamed_index(const Sample *sample, const Heading *heading) {
    for (size_t i = heading->below; i < sample->count; i++)
        if (!equals_count(sample_field(sample, &sample->rows[i], 0).text, i - heading->below)) return false;
    return heading->below + 1 < sample->count && cell_is_empty(sample_field(sample, &heading->row, 0).text);
}

Evidence heading_weigh(const Sample *sample, const Heading *heading) {
    Evidence evidence = {};
    if (heading->shift)
        signs_add(&evidence.strong, header_sign("it is one field short, as R writes it", (Cell){}));
    if (has_unnamed_index(sample, heading))
        signs_add(&evidence.strong, header_sign("it leaves the row numbers unnamed", (Cell){}));
    Cell number = {};
    for (size_t i = 0; i < min_size(heading->row.row.fields, MAX_COLUMNS); i++) {
        Cell value = sample_field(sample, &heading->row, i).text;
        if (!is_number(value))
            weigh_text(sample, heading, i + heading->shift, value, &evidence);
        else if (cell_is_empty(number))
            number = value;
    }
    if (!evidence.recurs && !cell_is_empty(number) && has_numeric_names(sample, heading))
        add_both(&evidence.weak, number);
    else if (!cell_is_empty(number))
        signs_add(&evidence.strong, data_sign("%s is a number", number));
    /* One word among a row's numbers is a bad value. */
    if (signs_conflict(&evidence.strong) && evidence.names == 1 && !heading->shift)
        evidence.strong = (Signs){1, {data_sign("it holds numbers", (Cell){})}};
    return evidence;
}
