/* The first rows are split by each separator in turn, with the quotes that suit it. Most files have one that
 * splits them evenly. Where several do, those that stand inside the values of another drop out, and signs
 * choose among the rest. */
#include "io/text/dialect.h"

#include "base/digits.h"
#include "io/text/signs.h"

typedef struct {
    const char *bytes, *setting;
} Separator;

static const Separator separators[] = {{"\x01", "'\\x01'"}, {"\t", "tab"}, {"::", "::"},   {";", "';'"},
                                       {",", ","},          {"|", "'|'"},  {" ", "blanks"}};
enum { TAB = 1, COMMA = 4, BLANKS = COUNT_OF(separators) - 1, NONE = -1 };

/* The rows, split by one separator. */
typedef struct {
    Sample sample;
    Signs escapes;
    bool quotes_proven;
    size_t fitting; /* rows that it splits evenly; 0 once it is no candidate */
} Trial;

typedef struct {
    Cursor *cursor;
    const mpjoin_dialect *given;
    char named;
    Trial trials[COUNT_OF(separators)];
    Sample other; /* for a second reading of a trial */
    Signs signs;
} Detector;

char named_delimiter(const Cursor *cursor) {
    const char *path = source_name(cursor->window.source);
    if (path_has_type(path, ".csv")) return ',';
    return path_has_type(path, ".tsv") ? '\t' : '\0';
}

static bool window_holds(const Cursor *cursor, const char *bytes) {
    return memmem(cursor->window.text, cursor->window.size, bytes, strlen(bytes)) != nullptr;
}

/* ---- Quotes and escapes ---- */

static size_t count_misfits(const Sample *sample) {
    return sample->count - sample_count_fitting(sample);
}

static size_t count_broken(const Sample *sample) {
    size_t count = 0;
    for (size_t i = 0; i < sample->count; i++)
        count += sample->rows[i].row.kind != ROW_FINE;
    return count + !sample->complete;
}

static bool same_rows(const Sample *a, const Sample *b) {
    return a->starts.size == b->starts.size && !memcmp(a->starts.data, b->starts.data, a->starts.size);
}

/* Takes the trial's sample with quotes, escaped in whichever way breaks fewer rows. */
static bool try_escapes(Detector *detector, Trial *trial, RowSyntax syntax) {
    Sample *doubled = &trial->sample, *escaped = &detector->other;
    syntax.quotes = true;
    syntax.backslash = detector->given->escape == MPJOIN_ESCAPE_BACKSLASH;
    TRY(sample_take(doubled, detector->cursor, syntax));
    if (detector->given->escape || !window_holds(detector->cursor, "\\\"")) return true;
    syntax.backslash = true;
    TRY(sample_take(escaped, detector->cursor, syntax));
    if (same_rows(doubled, escaped) && count_broken(doubled) == count_broken(escaped)) return true;
    size_t faults = count_misfits(doubled) + count_broken(doubled);
    size_t escaped_faults = count_misfits(escaped) + count_broken(escaped);
    if (escaped_faults <= faults)
        signs_add(&trial->escapes, (Sign){true, "it may escape the quote", {0}, "escape", "backslash"});
    if (faults <= escaped_faults)
        signs_add(&trial->escapes, (Sign){false, "it may end a value", {0}, "escape", "double"});
    if (escaped_faults < faults) TRY(sample_take(doubled, detector->cursor, syntax));
    return true;
}

/* The first row that fits may be a header without quotes. */
static bool has_quoted_column(const Sample *sample, bool *has_quoted_field) {
    size_t first = 0;
    while (first < sample->count && !sample_row_fits(sample, first))
        first++;
    first += sample_count_fitting(sample) > 1;
    for (size_t column = 0; column < min_size(sample->width, MAX_COLUMNS); column++) {
        Profile profile = sample_profile(sample, first, column);
        *has_quoted_field |= profile.quoted != 0;
        if (profile.quoted && profile.quoted == profile.values) return true;
    }
    return false;
}

/* A field such as "5"" nail" is almost certainly quoted, and not literal text. */
static bool has_escaped_quote(const Sample *sample) {
    for (const SampleRow *row = sample->rows; row < sample->rows + sample->count; row++)
        for (size_t column = 0; column < min_size(row->row.fields, MAX_COLUMNS); column++) {
            Field field = sample_field(sample, row, column);
            if (field.quoted && memchr(cell_data(&field.text), '"', cell_size(field.text))) return true;
        }
    return false;
}

/* Excel quotes the fields with a comma in them, whatever the separator. */
static bool quotes_only_commas(const Sample *sample) {
    bool any = false;
    for (const SampleRow *row = sample->rows; row < sample->rows + sample->count; row++)
        for (size_t column = 0; column < min_size(row->row.fields, MAX_COLUMNS); column++) {
            Field field = sample_field(sample, row, column);
            size_t size = cell_size(field.text);
            if (field.quoted && !(size && memchr(cell_data(&field.text), ',', size - 1))) return false;
            any |= field.quoted;
        }
    return any && sample->text.syntax.delimiter == '\t';
}

/* CSV always has quotes. With other separators they count if the rows show it, or else if the name does. */
static bool try_quotes(Detector *detector, Trial *trial, RowSyntax syntax) {
    Cursor *cursor = detector->cursor;
    mpjoin_choice given = detector->given->quote;
    trial->escapes = (Signs){};
    trial->quotes_proven =
        given == MPJOIN_YES || detector->given->escape || syntax.delimiter == ',' || syntax.delimiter == ';';
    if (given == MPJOIN_NO) return sample_take(&trial->sample, cursor, syntax);
    TRY(try_escapes(detector, trial, syntax));
    bool awaits_text = detector->named && !trial->sample.complete && cursor->window.size <= MAX_ROW_BYTES;
    if (trial->quotes_proven || awaits_text) return true;
    Signs signs = {};
    const Sample *quoted = &trial->sample, *bare = &detector->other;
    if (memchr(quoted->text.text, '"', quoted->complete ? quoted->end : quoted->text.size)) {
        TRY(sample_take(&detector->other, cursor, syntax));
        bool some_quoted = false;
        bool explains_rows = count_misfits(quoted) < count_misfits(bare) || has_escaped_quote(quoted) ||
                             quotes_only_commas(quoted);
        if (has_quoted_column(quoted, &some_quoted) || (!count_broken(quoted) && explains_rows))
            signs_add(&signs, (Sign){.answer = true});
        else if (count_broken(quoted) && !count_misfits(bare) && !some_quoted)
            signs_add(&signs, (Sign){.answer = false});
    }
    trial->quotes_proven = signs.count && (count_misfits(bare) || bare->count == quoted->count);
    if (signs_answer(&signs, detector->named != '\0')) return true;
    trial->escapes = (Signs){};
    return sample_take(&trial->sample, cursor, syntax);
}

/* ---- Separators ---- */

static RowSyntax syntax_of(const mpjoin_dialect *given, const char *separator) {
    RowSyntax syntax = {.delimiter = separator[0]};
    if (given->comment != MPJOIN_NO_COMMENT) syntax.comment = given->comment;
    if (!separator[1]) return syntax;
    syntax.delimiter = '\n';
    syntax.string_size = (uint8_t)strlen(separator);
    memcpy(syntax.string, separator, syntax.string_size);
    return syntax;
}

/* A separator is a candidate if it splits most rows evenly, not counting titles. */
static bool try_separator(Detector *detector, Trial *trial, const char *separator) {
    const Sample *sample = &trial->sample;
    TRY(try_quotes(detector, trial, syntax_of(detector->given, separator)));
    trial->fitting = 0;
    for (size_t i = 0; i < sample->count; i++) {
        Row row = sample->rows[i].row;
        bool may_differ = detector->given->short_rows && row.kind == ROW_FINE;
        trial->fitting += row.fields > 1 && (may_differ || sample_row_fits(sample, i));
    }
    size_t titles = trial->fitting > 1 ? sample_count_narrow(sample) : 0;
    if (2 * trial->fitting <= sample->count - titles) trial->fitting = 0;
    return true;
}

/* What a separator's first byte is to the values of another. Each includes those before it. */
typedef enum { NOWHERE, IN_NUMBERS, IN_PROSE, ANYWHERE } Occurrence;

/* A number, perhaps with a currency sign before it or a unit after it, that holds all such bytes. */
static bool is_amount_around(const char *text, const char *end, char byte) {
    while (text < end && *text == '$')
        text++;
    if (end - text > 3 && !memcmp(text, "€", 3)) text += 3;
    for (; end > text && !is_digit(end[-1]); end--)
        if (end[-1] == byte) return false;
    return is_number(cell_of(text, (size_t)(end - text)));
}

static Occurrence occurrence_in_value(Field field, char byte) {
    const char *text = cell_data(&field.text), *end = text + cell_size(field.text);
    if (field.quoted || !memchr(text, byte, cell_size(field.text))) return NOWHERE;
    if (is_amount_around(text, end, byte)) return IN_NUMBERS;
    for (; text < end; text++)
        if (*text == byte && (text + 1 == end || text[1] != ' ')) return ANYWHERE;
    return byte == ',' || byte == ';' ? IN_PROSE : ANYWHERE;
}

static Occurrence occurrence(const Sample *sample, char byte) {
    Occurrence most = NOWHERE;
    for (const SampleRow *row = sample->rows; row < sample->rows + sample->count && most != ANYWHERE; row++)
        for (size_t column = 0; column < min_size(row->row.fields, MAX_COLUMNS); column++) {
            Occurrence found = occurrence_in_value(sample_field(sample, row, column), byte);
            if (found > most) most = found;
        }
    return most;
}

/* Whether `inner` splits the rows only because it stands in the values of `outer`. Values seldom hold control
 * characters, so those are outer to all others, unless they only pad fields. */
static bool stands_inside(const Detector *detector, size_t inner, size_t outer) {
    const Trial *a = &detector->trials[inner], *b = &detector->trials[outer];
    if (occurrence(&b->sample, separators[inner].bytes[0]) != ANYWHERE) return true;
    return outer <= TAB && outer < inner && b->fitting >= a->fitting &&
           occurrence(&a->sample, separators[outer].bytes[0]) == ANYWHERE;
}

static bool row_has_digit_at_separator(const Sample *sample, const SampleRow *row) {
    for (size_t column = 0; column < min_size(row->row.fields, MAX_COLUMNS); column++) {
        Cell value = sample_field(sample, row, column).text;
        const char *text = cell_data(&value);
        if (cell_is_empty(value)) continue;
        if (column && is_digit(text[0])) return true;
        if (column + 1 < row->row.fields && is_digit(text[cell_size(value) - 1])) return true;
    }
    return false;
}

static bool borders_numbers(const Trial *trial) {
    size_t rows = 0;
    for (size_t i = 0; i < trial->sample.count; i++)
        rows += row_has_digit_at_separator(&trial->sample, &trial->sample.rows[i]);
    return 2 * rows >= trial->fitting;
}

static void add_sign(Detector *detector, int index, const char *reason) {
    const Separator *separator = &separators[index];
    Cell bytes = cell_of(separator->bytes, strlen(separator->bytes));
    signs_add(&detector->signs, (Sign){index, reason, bytes, "delimiter", separator->setting});
}

/* Drops the separators that only occur inside the values of another, and returns the remaining candidates as
 * bits. */
static unsigned find_rivals(const Detector *detector) {
    size_t most = 0;
    unsigned close = 0, inner = 0;
    for (size_t i = 0; i < BLANKS; i++)
        most = max_size(most, detector->trials[i].fitting);
    for (size_t i = 0; i < BLANKS; i++)
        if (most && 10 * detector->trials[i].fitting >= 9 * most) close |= 1U << i;
    for (size_t i = 0; i < BLANKS; i++)
        for (size_t outer = 0; outer < BLANKS; outer++)
            if (i != outer && close >> i & close >> outer & 1 && stands_inside(detector, i, outer))
                inner |= 1U << i;
    return close == inner ? close : close & ~inner;
}

/* A property counts as evidence only if exactly one candidate has it. */
static void weigh_rivals(Detector *detector, unsigned rivals) {
    size_t most = 0;
    unsigned fit_most = 0, bordering = 0;
    for (int i = 0; i < BLANKS; i++) {
        const Trial *trial = &detector->trials[i];
        if (!(rivals >> i & 1)) continue;
        if (trial->fitting > most) fit_most = 0;
        most = max_size(most, trial->fitting);
        if (trial->fitting == most) fit_most |= 1U << i;
        if (borders_numbers(trial)) bordering |= 1U << i;
    }
    if (__builtin_popcount(fit_most) == 1)
        add_sign(detector, __builtin_ctz(fit_most), "%s splits the most rows");
    if (__builtin_popcount(bordering) == 1)
        add_sign(detector, __builtin_ctz(bordering), "%s stands between numbers");
    if (detector->signs.count) return;
    /* Files with semicolons are named .csv too. */
    bool name_decides = detector->named == ',' && rivals >> COMMA & 1 && !(rivals >> (COMMA - 1) & 1);
    for (int i = 0; i < BLANKS; i++)
        if (name_decides ? i == COMMA : rivals >> i & 1) add_sign(detector, i, "%s splits the rows evenly");
}

/* Columns that were aligned by hand have tabs in most rows only. A title above a header has none either. */
static bool is_aligned_by_hand(const Detector *detector) {
    const Trial *tabs = &detector->trials[TAB];
    size_t narrow = sample_count_narrow(&tabs->sample);
    bool has_titles = narrow + tabs->fitting == tabs->sample.count &&
                      !row_has_digit_at_separator(&tabs->sample, &tabs->sample.rows[narrow]);
    return detector->trials[BLANKS].fitting > tabs->fitting && !has_titles;
}

/* Text is full of blanks, so they separate only where the best other separator looks like a part of values.
 */
static int weigh_blanks(Detector *detector, int best) {
    if (best <= TAB) return best == TAB && is_aligned_by_hand(detector) ? BLANKS : best;
    const Trial *blanks = &detector->trials[BLANKS], *rival = &detector->trials[best];
    if (blanks->fitting < rival->fitting) return best;
    Occurrence found = occurrence(&blanks->sample, separators[best].bytes[0]);
    if (found > IN_NUMBERS && (borders_numbers(rival) || !borders_numbers(blanks))) return best;
    if (blanks->fitting > rival->fitting || found == NOWHERE) return BLANKS;
    if (found == IN_NUMBERS && detector->given->decimal == ',') return BLANKS;
    add_sign(detector, BLANKS, "it may be a part of values between blanks");
    return best;
}

/* Whether the file is one column of numbers with decimal commas, such as 1,5. That takes a single name above
 * them, or the caller's word. */
static bool is_column_of_decimals(const Detector *detector) {
    const Sample *whole = &detector->trials[TAB].sample, *split = &detector->trials[COMMA].sample;
    bool has_name = split->rows[0].row.fields == 1 && !is_number(sample_field(split, split->rows, 0).text);
    return whole->width == 1 && (has_name || detector->given->decimal == ',') &&
           sample_profile(whole, has_name, 0).numbers + has_name == whole->count;
}

static int choose_separator(Detector *detector) {
    unsigned rivals = find_rivals(detector);
    detector->signs = (Signs){};
    if (!rivals) return !detector->named ? BLANKS : detector->named == ',' ? COMMA : TAB;
    if (rivals == 1U << COMMA && is_column_of_decimals(detector)) return TAB;
    weigh_rivals(detector, rivals);
    int best = signs_answer(&detector->signs, NONE);
    return detector->named || signs_conflict(&detector->signs) ? best : weigh_blanks(detector, best);
}

static bool run_trials(Detector *detector, Trial **chosen) {
    const mpjoin_dialect *given = detector->given;
    *chosen = detector->trials;
    if (given->separator) return try_separator(detector, *chosen, given->separator);
    if (given->delimiter) return try_separator(detector, *chosen, (char[]){given->delimiter, '\0'});
    for (size_t i = 0; i < COUNT_OF(separators); i++) {
        bool is_default = i == TAB || i == COMMA || i == BLANKS;
        if (is_default || window_holds(detector->cursor, separators[i].bytes))
            TRY(try_separator(detector, &detector->trials[i], separators[i].bytes));
    }
    *chosen += choose_separator(detector);
    return true;
}

static bool detect(Detector *detector, Sample *sample, TextDetails *details) {
    Cursor *cursor = detector->cursor;
    Trial *trial;
    TRY(run_trials(detector, &trial));
    while (!trial->sample.complete)
        TRY(sample_read_more(&trial->sample, cursor) && run_trials(detector, &trial));
    size_t top = trial->sample.comments_end;
    TRY(signs_check(&detector->signs, cursor, top, "what separates the fields"));
    TRY(signs_check(&trial->escapes, cursor, top, "what a backslash before a quote means"));
    details->syntax = trial->sample.text.syntax;
    details->doubts_quotes = details->syntax.quotes && !trial->quotes_proven;
    return sample_take(sample, cursor, details->syntax);
}

bool dialect_detect(Cursor *cursor, Sample *sample, TextDetails *details) {
    Env *env = cursor->env;
    Detector *detector = env_alloc(env, sizeof *detector);
    TRY(detector);
    detector->cursor = cursor;
    detector->given = &cursor->table->spec->dialect;
    detector->named = named_delimiter(cursor);
    TRY(detect(detector, sample, details));
    for (size_t i = 0; i < COUNT_OF(separators); i++)
        buffer_free(env, &detector->trials[i].sample.starts);
    buffer_free(env, &detector->other.starts);
    env_free(env, detector);
    return true;
}
