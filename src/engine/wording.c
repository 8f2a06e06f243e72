/* "pass --header orders=yes" becomes "set dialect.header = MPJOIN_YES for orders" in C, and
 * "pass header={"orders": True}" in Python.
 *
 * The finished text is rewritten, and not its format, since most are put together from pieces by code that
 * has no plan. What it quotes of the user is copied unchanged.
 */
#include "engine/wording.h"

#include <ctype.h>
#include <string.h>

#include "base/names.h"
#include "engine/users_text.h"

enum { MOST_CONSTANTS = 7 };

/* What may follow an option, apart from its constants. */
typedef enum { TAKES_NOTHING, TAKES_NUMBER, TAKES_STRING, TAKES_CHARACTER, TAKES_SEPARATOR } Argument;

typedef struct {
    const char *option, *field;
    Argument argument;
    const char *constants[MOST_CONSTANTS][2]; /* on the command line, and in C */
} Wording;

/* The first row that matches counts. tests/api/test_wording.py checks the rows against the sources. */
/* clang-format off */
static const Wording wordings[] = {
    {"--delimiter has", "dialect.separator has", TAKES_NOTHING, {{0}}},
    {"--delimiter", "dialect.delimiter", TAKES_SEPARATOR, {{"tab", "'\\t'"}, {"blanks", "MPJOIN_BLANKS"}}},
    {"--header", "dialect.header", TAKES_NOTHING, {{"yes", "MPJOIN_YES"}, {"no", "MPJOIN_NO"}}},
    {"--quote", "dialect.quote", TAKES_NOTHING, {{"yes", "MPJOIN_YES"}, {"no", "MPJOIN_NO"}}},
    {"--escape", "dialect.escape", TAKES_NOTHING,
     {{"double", "MPJOIN_ESCAPE_DOUBLE"}, {"backslash", "MPJOIN_ESCAPE_BACKSLASH"}}},
    {"--comment", "dialect.comment", TAKES_CHARACTER, {{"none", "MPJOIN_NO_COMMENT"}}},
    {"--footer", "dialect.footer", TAKES_NUMBER, {{"0", "MPJOIN_NO_FOOTER"}}},
    {"--short-rows", "dialect.short_rows", TAKES_NOTHING,
     {{"stop", "MPJOIN_SHORT_ROWS_STOP"}, {"pad", "MPJOIN_SHORT_ROWS_PAD"}}},
    {"--skip", "dialect.skip", TAKES_NUMBER, {{0}}},
    {"--columns", "dialect.columns", TAKES_STRING, {{0}}},
    {"--decimal", "dialect.decimal", TAKES_NOTHING, {{"point", "'.'"}, {"comma", "','"}}},
    {"--dates", "dialect.dates", TAKES_NOTHING, {{"dmy", "MPJOIN_DATES_DMY"}, {"mdy", "MPJOIN_DATES_MDY"}}},
    {"--encoding", "dialect.encoding", TAKES_STRING, {{0}}},
    {"--missing-columns", "dialect.missing_columns", TAKES_NOTHING,
     {{"stop", "MPJOIN_MISSING_COLUMNS_STOP"}, {"null", "MPJOIN_MISSING_COLUMNS_NULL"}}},
    {"--folder-columns", "dialect.folder_columns", TAKES_NOTHING, {{"yes", "MPJOIN_YES"}, {"no", "MPJOIN_NO"}}},

    {"--as", "join.table.name", TAKES_STRING, {{0}}},
    {"--on", "join.on", TAKES_STRING, {{0}}},
    {"--unmatched", "plan.unmatched", TAKES_NOTHING,
     {{"stop", "MPJOIN_UNMATCHED_STOP"}, {"skip", "MPJOIN_UNMATCHED_SKIP"}, {"keep", "MPJOIN_UNMATCHED_KEEP"}}},
    {"--where", "plan.where", TAKES_STRING, {{0}}},
    {"--select", "plan.select", TAKES_STRING, {{0}}},
    {"--by", "plan.by", TAKES_STRING, {{0}}},
    {"--agg", "plan.aggregates", TAKES_STRING, {{0}}},
    {"--revenue", "plan.aggregates", TAKES_STRING, {{0}}},

    {"--table NAME=PATH", "plan.tables", TAKES_NOTHING, {{0}}},
    {"--table", "plan.tables", TAKES_NOTHING, {{0}}},
    {"--tables", "plan.table_directory", TAKES_STRING, {{0}}},

    {"--split", "plan.words.split", TAKES_NOTHING,
     {{"space", "MPJOIN_SPLIT_SPACE"}, {"letters", "MPJOIN_SPLIT_LETTERS"}}},
    {"--lowercase", "plan.words.lowercase", TAKES_NOTHING, {{0}}},
    {"--keyed", "plan.words.keyed", TAKES_NOTHING, {{0}}},
    {"--text", "plan.words.column", TAKES_STRING, {{0}}},

    {"--mapper", "plan.commands.mapper", TAKES_NOTHING, {{0}}},
    {"--combiner", "plan.commands.combiner", TAKES_NOTHING, {{0}}},
    {"--reducer", "plan.commands.reducer", TAKES_NOTHING, {{0}}},
    {"--reducers", "plan.commands.reducers", TAKES_NUMBER, {{0}}},
    {"--key-fields", "plan.commands.key_fields", TAKES_NUMBER, {{0}}},
    {"--partition-fields", "plan.commands.partition_fields", TAKES_NUMBER, {{0}}},
    {"--split-size", "plan.commands.split_size", TAKES_NUMBER, {{0}}},

    {"--top", "plan.top.count", TAKES_NUMBER, {{0}}},
    {"--per", "plan.top.per", TAKES_STRING, {{0}}},
    {"--order", "plan.top.order", TAKES_STRING, {{0}}},
    {"--ascending", "plan.top.ascending", TAKES_NOTHING, {{0}}},
    {"--top-output", "plan.top.output.path", TAKES_STRING, {{0}}},

    {"--output", "plan.output.path", TAKES_STRING, {{0}}},
    {"-o", "plan.output.path", TAKES_STRING, {{0}}},
    {"--format", "plan.output.format", TAKES_NOTHING,
     {{"text", "MPJOIN_FORMAT_TEXT"}, {"csv", "MPJOIN_FORMAT_CSV"}, {"tsv", "MPJOIN_FORMAT_TSV"},
      {"hdf5", "MPJOIN_FORMAT_HDF5"}, {"table", "MPJOIN_FORMAT_TABLE"},
      {"parquet", "MPJOIN_FORMAT_PARQUET"}, {"xlsx", "MPJOIN_FORMAT_XLSX"}}},
    {"--compression", "plan.output.compression", TAKES_NOTHING,
     {{"snappy", "MPJOIN_COMPRESSION_SNAPPY"}, {"zstd", "MPJOIN_COMPRESSION_ZSTD"},
      {"none", "MPJOIN_COMPRESSION_NONE"}}},
    {"--decimals", "plan.decimals", TAKES_NUMBER, {{0}}},
    {"--overwrite", "plan.overwrite", TAKES_NOTHING, {{0}}},
    {"--rejects", "plan.rejects", TAKES_STRING, {{0}}},
    {"--stats", "plan.stats", TAKES_STRING, {{0}}},
    {"--explain", "plan.explain", TAKES_NOTHING, {{0}}},

    {"--strategy", "plan.strategy", TAKES_NOTHING,
     {{"auto", "MPJOIN_AUTO"}, {"broadcast", "MPJOIN_BROADCAST"}, {"repartition", "MPJOIN_REPARTITION"}}},
    {"--memory", "plan.memory", TAKES_NUMBER, {{0}}},
    {"--tmp", "plan.tmp", TAKES_STRING, {{0}}},
    {"--checkpoint", "plan.checkpoint.directory", TAKES_STRING, {{0}}},
    {"--checkpoint-every", "plan.checkpoint.every", TAKES_NUMBER, {{0}}},
};
/* clang-format on */

typedef struct {
    const char *text;
    bool is_users[LONGEST_TEXT]; /* by byte of the text */
    char result[LONGEST_TEXT];
    size_t size;
} Rewriter;

/* A part of the text. */
typedef struct {
    const char *data;
    int size;
} Span;

/* ---- Reading an option ---- */

static bool span_is(Span span, const char *word) {
    return strlen(word) == (size_t)span.size && starts_with(span.data, word);
}

static const Wording *option_at(const Rewriter *rewriter, const char *at) {
    if (*at != '-' || rewriter->is_users[at - rewriter->text]) return nullptr;
    if (at != rewriter->text && !strchr(" (\n", at[-1])) return nullptr;
    for (const Wording *wording = wordings; wording < wordings + COUNT_OF(wordings); wording++) {
        if (!starts_with(at, wording->option)) continue;
        const char *end = at + strlen(wording->option);
        if (strchr(" ,:;)\n", *end) || (*end == '.' && strchr(" \n", end[1]))) return wording;
    }
    return nullptr;
}

/* The TABLE of TABLE=VALUE, or nothing. */
static Span table_at(const Wording *wording, const char *at) {
    size_t size = starts_with(wording->field, "dialect.") ? strcspn(at, "=,:;()'\"\n") : 0;
    bool is_table = at[size] == '=' && !memmem(at, size, " --", strlen(" --"));
    return (Span){at, is_table ? (int)size : 0};
}

/* A word, or a string in single quotes, without the punctuation that follows it. */
static Span word_at(const char *at) {
    const char *close = *at == '\'' ? strchr(at + 1, '\'') : nullptr;
    if (close) return (Span){at, (int)(close + 1 - at)};
    Span word = {at, (int)strcspn(at, " )\n")};
    bool is_ellipsis = word.size >= 3 && starts_with(at + word.size - 3, "...");
    bool may_end_clause = word.size > 1 && at[word.size] != ')' && !is_ellipsis;
    if (may_end_clause && strchr(".,:;", at[word.size - 1])) word.size--;
    return word;
}

static const char *constant_for(const Wording *wording, Span word) {
    for (size_t i = 0; i < MOST_CONSTANTS && wording->constants[i][0]; i++)
        if (span_is(word, wording->constants[i][0])) return wording->constants[i][1];
    return nullptr;
}

/* Tells a value from the next word of a sentence, as in "--memory must be". */
static bool is_value(const Wording *wording, Span word) {
    if (constant_for(wording, word)) return true;
    if (wording->argument == TAKES_NOTHING || !word.size) return false;
    uint8_t first = (uint8_t)*word.data;
    bool is_file_name = isalpha(first) && memchr(word.data, '.', (size_t)word.size);
    return isupper(first) || isdigit(first) || first == '\'' || is_file_name;
}

static bool is_placeholder(Span word) {
    static const char *const placeholders[] = {"CHAR", "COLUMN", "DIR",  "EXPR", "LINES", "LIST",
                                               "N",    "NAME",   "PATH", "ROWS", "SIZE"};
    for (size_t i = 0; i < COUNT_OF(placeholders); i++)
        if (span_is(word, placeholders[i])) return true;
    return false;
}

/* ---- Writing a field ---- */

static void put_bytes(Rewriter *rewriter, const char *bytes, size_t size) {
    size = min_size(size, sizeof rewriter->result - 1 - rewriter->size);
    memcpy(rewriter->result + rewriter->size, bytes, size);
    rewriter->size += size;
}

static void put(Rewriter *rewriter, const char *text) {
    put_bytes(rewriter, text, strlen(text));
}

static void put_span(Rewriter *rewriter, Span span) {
    put_bytes(rewriter, span.data, (size_t)span.size);
}

static void put_literal(Rewriter *rewriter, Span value, const char *quote) {
    put(rewriter, quote);
    for (int i = 0; i < value.size; i++) {
        if (value.data[i] == *quote) put(rewriter, "\\");
        put_bytes(rewriter, value.data + i, 1);
    }
    put(rewriter, quote);
}

static void put_number(Rewriter *rewriter, Span value) {
    bool in_mebibytes = value.size > 1 && value.data[value.size - 1] == 'M';
    put_span(rewriter, (Span){value.data, value.size - in_mebibytes});
    if (in_mebibytes) put(rewriter, "ULL << 20");
}

static Span unquote(Span word) {
    bool is_quoted = word.size >= 2 && *word.data == '\'' && word.data[word.size - 1] == '\'';
    return is_quoted ? (Span){word.data + 1, word.size - 2} : word;
}

static void put_assignment(Rewriter *rewriter, const Wording *wording, Span word) {
    const char *constant = constant_for(wording, word);
    Span value = unquote(word);
    bool is_literal = !constant && !is_placeholder(word);
    bool is_one_byte = value.size == 1 || (value.size == 4 && starts_with(value.data, "\\x"));
    bool is_separator = is_literal && wording->argument == TAKES_SEPARATOR && !is_one_byte;
    put(rewriter, is_separator ? "dialect.separator" : wording->field);
    put(rewriter, " = ");
    if (constant)
        put(rewriter, constant);
    else if (!is_literal)
        put_span(rewriter, word);
    else if (wording->argument == TAKES_NUMBER)
        put_number(rewriter, value);
    else
        put_literal(rewriter, value, is_separator || wording->argument == TAKES_STRING ? "\"" : "'");
}

/* An option is passed, but a field is set. */
static void change_verb(Rewriter *rewriter) {
    size_t size = strlen("pass ");
    if (rewriter->size < size) return;
    const char *verb = rewriter->result + rewriter->size - size;
    if ((*verb != 'p' && *verb != 'P') || memcmp(verb + 1, "ass ", size - 1) != 0) return;
    rewriter->size -= size;
    put(rewriter, *verb == 'P' ? "Set " : "set ");
}

/* The table and the value may be empty. */
static void put_field(Rewriter *rewriter, const Wording *wording, Span table, Span value) {
    change_verb(rewriter);
    if (value.size)
        put_assignment(rewriter, wording, value);
    else
        put(rewriter, wording->field);
    if (table.size) {
        put(rewriter, " for ");
        put_span(rewriter, table);
    }
}

/* ---- Writing a keyword of the Python package ---- */

static void put_python_value(Rewriter *rewriter, const Wording *wording, Span word) {
    bool is_number = wording->argument == TAKES_NUMBER && isdigit((uint8_t)word.data[word.size - 1]);
    if (span_is(word, "yes") || span_is(word, "no"))
        put(rewriter, span_is(word, "yes") ? "True" : "False");
    else if (is_number || is_placeholder(word))
        put_span(rewriter, word);
    else
        put_literal(rewriter, unquote(word), "\"");
}

static void put_keyword(Rewriter *rewriter, const Wording *wording, Span table, Span value) {
    const char *name = strcmp(wording->option, "-o") != 0 ? wording->option + strlen("--") : "output";
    if (!strcmp(wording->field, "plan.tables")) {
        put(rewriter, strchr(name, '=') ? "tables={NAME: TABLE}" : "tables");
        return;
    }
    for (; *name; name++)
        put_bytes(rewriter, *name == '-' ? "_" : name, 1);
    bool is_flag = wording->argument == TAKES_NOTHING && !wording->constants[0][0];
    if (is_flag && !strchr(wording->option, ' ')) put(rewriter, "=True");
    if (!value.size) return;
    put(rewriter, table.size ? "={" : "=");
    if (table.size) {
        put_literal(rewriter, table, "\"");
        put(rewriter, ": ");
    }
    put_python_value(rewriter, wording, value);
    if (table.size) put(rewriter, "}");
}

/* ---- Whole texts ---- */

/* Returns what follows the option and its value. */
static const char *put_option(Rewriter *rewriter, const mpjoin_plan *plan, const Wording *wording,
                              const char *at) {
    const char *end = at + strlen(wording->option), *next = end + (*end == ' ');
    Span table = *end == ' ' ? table_at(wording, next) : (Span){};
    Span value = word_at(table.size ? next + table.size + 1 : next);
    if (!table.size && (*end != ' ' || !is_value(wording, value))) value = (Span){end, 0};
    if (plan->name_keywords)
        put_keyword(rewriter, wording, table, value);
    else
        put_field(rewriter, wording, table, value);
    return value.data + value.size;
}

static void reword(const mpjoin_plan *plan, char *text, size_t capacity) {
    if (!strchr(text, '-')) return;
    Rewriter rewriter = {.text = text};
    mark_users_text(plan, text, rewriter.is_users);
    for (const char *at = text; *at;) {
        const Wording *wording = option_at(&rewriter, at);
        if (wording)
            at = put_option(&rewriter, plan, wording, at);
        else
            put_bytes(&rewriter, at++, 1);
    }
    size_t size = min_size(rewriter.size, capacity - 1);
    while (size && (rewriter.result[size] & 0xc0) == 0x80)
        size--; /* a text that no longer fits is cut between characters */
    *(char *)mempcpy(text, rewriter.result, size) = '\0';
}

/* The bytes of a query's line and the caret below it, if the hint begins with those. */
static size_t place_size(const char *hint) {
    const char *below = strchr(hint, '\n');
    if (!below) return 0;
    const char *caret = below + 1 + strspn(below + 1, " ");
    return *caret == '^' ? (size_t)(caret + 1 - hint) : 0;
}

void reword_outcome(const mpjoin_plan *plan, const Error *error, mpjoin_outcome *outcome) {
    if (plan->name_options) return;
    if (!error->is_callers) reword(plan, outcome->message, sizeof outcome->message);
    size_t kept = place_size(outcome->hint);
    if (!error->is_callers) reword(plan, outcome->hint + kept, sizeof outcome->hint - kept);
    reword(plan, outcome->plan, sizeof outcome->plan);
}
