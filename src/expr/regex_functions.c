/* The functions of regular expressions, with DuckDB's options and replacements. */
#include "expr/kernels.h"
#include "expr/operands.h"
#include "expr/regex.h"

enum { MAX_GROUP = 9 };

typedef struct {
    unsigned flags;
    bool replaces_all;
    Cell pattern; /* that of `regex`, or NULL */
    Regex *regex;
} Matcher;

static bool replace(const Call *call);

static bool read_options(const Call *call, size_t operand, Matcher *matcher) {
    const Cell *options;
    TRY(constant_operand(call, operand, "options", &options));
    Utf8 letters = text_utf8(options);
    for (size_t i = 0; i < letters.size; i++) {
        switch (letters.data[i]) {
        case 'i': matcher->flags |= REGEX_ANY_CASE; break;
        case 'c': matcher->flags &= ~(unsigned)REGEX_ANY_CASE; break;
        case 's': matcher->flags |= REGEX_DOT_TAKES_NEWLINE; break;
        case 'm':
        case 'n':
        case 'p': matcher->flags &= ~(unsigned)REGEX_DOT_TAKES_NEWLINE; break;
        case 'l': matcher->flags |= REGEX_LITERAL; break;
        case 'g': matcher->replaces_all = true; break;
        case ' ': break;
        default: return call_refuse(call, "has an option other than c, g, i, l, m, n, p and s");
        }
    }
    if (matcher->replaces_all && call->expr->function->kernel != replace)
        return call_refuse(call, "has the option g, which is only for regexp_replace");
    return true;
}

static bool use_pattern(Env *env, Matcher *matcher, const Cell *pattern) {
    matcher->pattern = *pattern;
    matcher->regex = regex_get(env, text_utf8(pattern), matcher->flags);
    return matcher->regex;
}

#define GAVE_UP "the regular expression %s takes too many steps; look for a repetition inside another"

/* The options are the operand with this index, if the call has so many. */
static bool matcher_open(Matcher *matcher, const Call *call, size_t options) {
    *matcher = (Matcher){.flags = call->expr->function->variant};
    if (call->expr->function->arity > options) TRY(read_options(call, options, matcher));
    const Expr *pattern = call->expr->operands[1];
    if (pattern->kind != EXPR_CONSTANT || cell_is_empty(pattern->constant)) return true;
    TRY(use_pattern(call->env, matcher, &pattern->constant));
    const char *complaint = regex_complaint(matcher->regex);
    return !complaint || call_refuse(call, "has a bad pattern: %s", complaint);
}

/* REGEX_GAVE_UP means that the row has failed, or else the Env. */
static RegexOutcome find(Operands *in, size_t row, size_t offset) {
    const Call *call = in->call;
    Matcher *matcher = in->state;
    const Cell *pattern = &in->texts[1][row];
    if (env_failed(call->env)) return REGEX_GAVE_UP;
    if (!cell_equal(*pattern, matcher->pattern) && !use_pattern(call->env, matcher, pattern))
        return REGEX_GAVE_UP;
    const char *complaint = regex_complaint(matcher->regex);
    RegexOutcome outcome =
        complaint ? REGEX_GAVE_UP : regex_match(matcher->regex, text_at(in, 0, row), offset);
    if (LIKELY(outcome != REGEX_GAVE_UP)) return outcome;
    if (!(call->expr->function->traits & CAN_FAIL))
        env_record(call->env, MPJOIN_FAILED, GAVE_UP, cell_quote(*pattern).text);
    else if (complaint)
        call_fail(call, row, "%s is not a regular expression: %s", cell_quote(*pattern).text, complaint);
    else
        call_fail(call, row, GAVE_UP, cell_quote(*pattern).text);
    return outcome;
}

static int64_t match_row(Operands *in, size_t row) {
    RegexOutcome outcome = find(in, row, 0);
    return outcome == REGEX_GAVE_UP ? MISSING_INT : outcome == REGEX_MATCH;
}

static bool match(const Call *call) {
    Matcher matcher;
    return matcher_open(&matcher, call, 2) && compute_wholes(call, &matcher, match_row);
}

static bool extract_row(Operands *in, size_t row, Cell *out) {
    const Matcher *matcher = in->state;
    RegexOutcome outcome = find(in, row, 0);
    if (outcome == REGEX_GAVE_UP) return !env_failed(in->call->env);
    if (outcome == REGEX_NO_MATCH) return set_text(in->call, (Utf8){}, out);
    size_t group = in->arity > 2 ? (size_t)in->wholes[2][row] : 0;
    return set_text(in->call, regex_group(matcher->regex, text_at(in, 0, row), group), out);
}

static bool check_group(const Call *call) {
    const Cell *group;
    TRY(constant_operand(call, 2, "group", &group));
    if (decimal_sign(*group) >= 0 && decimal_compare(*group, decimal_small(MAX_GROUP, 0)) <= 0) return true;
    return call_refuse(call, "needs a group from 0 to %d", MAX_GROUP);
}

static bool extract(const Call *call) {
    Matcher matcher;
    if (call->expr->function->arity > 2) TRY(check_group(call));
    return matcher_open(&matcher, call, 3) && compute_texts(call, &matcher, extract_row);
}

/* Whether each backslash comes before another, or before the number of a group. */
static bool is_replacement(Utf8 replacement, const Regex *regex) {
    for (size_t i = 0; i < replacement.size; i++) {
        if (replacement.data[i] != '\\') continue;
        if (++i == replacement.size) return false;
        char next = replacement.data[i];
        if (next != '\\' && (!is_digit(next) || (size_t)(next - '0') > regex_group_count(regex)))
            return false;
    }
    return true;
}

static bool add_replacement(TextBuilder *builder, Utf8 replacement, const Regex *regex, Utf8 text) {
    for (size_t i = 0; i < replacement.size; i++) {
        Utf8 part = {replacement.data + i, 1};
        if (*part.data == '\\' && replacement.data[++i] != '\\')
            part = regex_group(regex, text, (size_t)(replacement.data[i] - '0'));
        TRY(builder_add(builder, part));
    }
    return true;
}

/* As in DuckDB, a replacement that is not valid leaves the text as it is, and an empty match does not count
 * where it touches the match before it. */
static bool replace_row(Operands *in, size_t row, Cell *out) {
    const Matcher *matcher = in->state;
    Utf8 text = text_at(in, 0, row), replacement = text_at(in, 2, row);
    RegexOutcome outcome = find(in, row, 0);
    if (outcome == REGEX_NO_MATCH ||
        (outcome == REGEX_MATCH && !is_replacement(replacement, matcher->regex))) {
        *out = in->texts[0][row];
        return true;
    }
    Utf8 rest = text;
    for (bool is_first = true; outcome == REGEX_MATCH; is_first = false) {
        Utf8 found = regex_group(matcher->regex, text, 0);
        if (is_first || found.size || found.data > rest.data) {
            TRY(builder_add(&in->builder, utf8_until(rest, (size_t)(found.data - rest.data))));
            TRY(add_replacement(&in->builder, replacement, matcher->regex, text));
            rest = utf8_from(rest, (size_t)(found.data - rest.data) + found.size);
        }
        if (!matcher->replaces_all || !rest.size) break;
        outcome = find(in, row, text.size - rest.size + (found.size ? 0 : utf8_first(rest).size));
    }
    TRY(builder_add(&in->builder, rest) && builder_finish(&in->builder, out));
    if (outcome == REGEX_GAVE_UP) *out = (Cell){};
    return !env_failed(in->call->env);
}

static bool replace(const Call *call) {
    Matcher matcher;
    return matcher_open(&matcher, call, 3) && compute_texts(call, &matcher, replace_row);
}

/* Only a pattern that comes from the data can be bad in a row, so each signature has two rows. */
#define WITH_PATTERN(name, arity, result, kernel, flags, ...)                                                \
    {name,                                                                                                   \
     arity,                                                                                                  \
     {TYPE_TEXT, TYPE_TEXT, __VA_ARGS__},                                                                    \
     result,                                                                                                 \
     kernel,                                                                                                 \
     flags,                                                                                                  \
     IS_PUBLIC | CHECKS_CONSTANTS | NEEDS_CONSTANT_PATTERN},                                                 \
    {                                                                                                        \
        name, arity, {TYPE_TEXT, TYPE_TEXT, __VA_ARGS__}, result, kernel, flags,                             \
            IS_PUBLIC | CHECKS_CONSTANTS | CAN_FAIL                                                          \
    }

/* clang-format off */
static const Function functions[] = {
    WITH_PATTERN("regexp_matches", 2, TYPE_BOOLEAN, match, 0),
    WITH_PATTERN("regexp_matches", 3, TYPE_BOOLEAN, match, 0, TYPE_TEXT),
    WITH_PATTERN("regexp_full_match", 2, TYPE_BOOLEAN, match, REGEX_WHOLE_TEXT),
    WITH_PATTERN("regexp_full_match", 3, TYPE_BOOLEAN, match, REGEX_WHOLE_TEXT, TYPE_TEXT),
    WITH_PATTERN("regexp_extract", 2, TYPE_TEXT, extract, 0),
    WITH_PATTERN("regexp_extract", 3, TYPE_TEXT, extract, 0, TYPE_NUMBER),
    WITH_PATTERN("regexp_extract", 4, TYPE_TEXT, extract, 0, TYPE_NUMBER, TYPE_TEXT),
    WITH_PATTERN("regexp_replace", 3, TYPE_TEXT, replace, 0, TYPE_TEXT),
    WITH_PATTERN("regexp_replace", 4, TYPE_TEXT, replace, 0, TYPE_TEXT, TYPE_TEXT),
};
/* clang-format on */

const FunctionTable regex_functions = {functions, COUNT_OF(functions)};
