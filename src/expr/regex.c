#include "expr/regex.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

enum { CACHED_REGEXES = 64, MAX_STEPS = 10000000, FIRST_STACK = 32 << 10, MAX_STACK = 32 << 20 };

struct Regex {
    Buffer pattern;
    unsigned flags;
    pcre2_code *code; /* NULL if the pattern is not valid */
    /* For text that is not all UTF-8. It is interpreted, since under PCRE2_MATCH_INVALID_UTF the JIT of
     * PCRE2 10.42 lets \S, \D and \W match only ASCII. */
    pcre2_code *lenient_code;
    bool is_text_valid; /* the text of the last search from offset 0 */
    pcre2_match_data *match;
    pcre2_match_context *limits;
    bool has_machine_code; /* a system may forbid it, and then PCRE2 interprets the pattern */
    char complaint[128];
};

typedef struct RegexCache {
    Regex entries[CACHED_REGEXES];
    size_t compiled; /* so far; the entries are replaced in turn */
    pcre2_match_context *limits;
    pcre2_jit_stack *stack;
} RegexCache;

static void forget(Regex *regex) {
    pcre2_match_data_free(regex->match);
    pcre2_code_free(regex->code);
    pcre2_code_free(regex->lenient_code);
    *regex = (Regex){.pattern = {.data = regex->pattern.data, .capacity = regex->pattern.capacity}};
}

static void close_cache(void *resource) {
    RegexCache *cache = resource;
    for (size_t i = 0; i < CACHED_REGEXES; i++)
        forget(&cache->entries[i]);
    pcre2_match_context_free(cache->limits);
    pcre2_jit_stack_free(cache->stack);
}

static bool open_cache(Env *env) {
    RegexCache *cache = env_alloc(env, sizeof *cache);
    TRY(cache && env_defer(env, close_cache, cache));
    cache->limits = pcre2_match_context_create(nullptr);
    if (!cache->limits) return env_fail(env, "out of memory");
    cache->stack = pcre2_jit_stack_create(FIRST_STACK, MAX_STACK, nullptr);
    pcre2_jit_stack_assign(cache->limits, nullptr, cache->stack);
    pcre2_set_match_limit(cache->limits, MAX_STEPS);
    pcre2_set_heap_limit(cache->limits, MAX_STACK / KIB);
    env->regexes = cache;
    return true;
}

/* As in DuckDB's RE2, $ is only the very end, and \w and \d are ASCII. */
static uint32_t compile_options(unsigned flags) {
    uint32_t options = PCRE2_UTF;
    if (flags & REGEX_ANY_CASE) options |= PCRE2_CASELESS;
    if (flags & REGEX_WHOLE_TEXT) options |= PCRE2_ANCHORED | PCRE2_ENDANCHORED;
    if (flags & REGEX_LITERAL) return options | PCRE2_LITERAL;
    if (flags & REGEX_DOT_TAKES_NEWLINE) options |= PCRE2_DOTALL;
    return options | PCRE2_DOLLAR_ENDONLY | PCRE2_NEVER_BACKSLASH_C;
}

static pcre2_code *compile_code(Regex *regex, uint32_t more_options) {
    int error;
    size_t offset;
    PCRE2_SPTR pattern = (PCRE2_SPTR)(regex->pattern.size ? regex->pattern.data : "");
    pcre2_code *code = pcre2_compile(pattern, regex->pattern.size,
                                     compile_options(regex->flags) | more_options, &error, &offset, nullptr);
    if (!code) pcre2_get_error_message(error, (PCRE2_UCHAR *)regex->complaint, sizeof regex->complaint);
    return code;
}

static bool compile(Env *env, Regex *regex, Utf8 pattern, unsigned flags) {
    forget(regex);
    TRY(buffer_append(env, &regex->pattern, pattern.data, pattern.size));
    regex->flags = flags;
    regex->limits = env->regexes->limits;
    regex->code = compile_code(regex, 0);
    if (!regex->code) return true;
    regex->has_machine_code = !pcre2_jit_compile(regex->code, PCRE2_JIT_COMPLETE);
    regex->match = pcre2_match_data_create_from_pattern(regex->code, nullptr);
    return regex->match || env_fail(env, "out of memory");
}

Regex *regex_get(Env *env, Utf8 pattern, unsigned flags) {
    if (!env->regexes && !open_cache(env)) return nullptr;
    RegexCache *cache = env->regexes;
    for (size_t i = 0; i < min_size(cache->compiled, CACHED_REGEXES); i++) {
        Regex *regex = &cache->entries[i];
        if (regex->flags == flags && regex->pattern.size == pattern.size &&
            (!pattern.size || !memcmp(regex->pattern.data, pattern.data, pattern.size)))
            return regex;
    }
    Regex *regex = &cache->entries[cache->compiled++ % CACHED_REGEXES];
    return compile(env, regex, pattern, flags) ? regex : nullptr;
}

const char *regex_complaint(const Regex *regex) {
    return regex->code ? nullptr : regex->complaint;
}

size_t regex_group_count(const Regex *regex) {
    return pcre2_get_ovector_count(regex->match) - 1;
}

static int search(Regex *regex, Utf8 text, size_t offset) {
    PCRE2_SPTR subject = (PCRE2_SPTR)text.data;
    if (!offset) regex->is_text_valid = utf8_is_valid(text);
    if (regex->is_text_valid) {
        auto match = regex->has_machine_code ? pcre2_jit_match : pcre2_match;
        return match(regex->code, subject, text.size, offset, PCRE2_NO_UTF_CHECK, regex->match,
                     regex->limits);
    }
    if (!regex->lenient_code) regex->lenient_code = compile_code(regex, PCRE2_MATCH_INVALID_UTF);
    return pcre2_match(regex->lenient_code, subject, text.size, offset, 0, regex->match, regex->limits);
}

RegexOutcome regex_match(Regex *regex, Utf8 text, size_t offset) {
    int result = search(regex, text, offset);
    return result >= 0 ? REGEX_MATCH : result == PCRE2_ERROR_NOMATCH ? REGEX_NO_MATCH : REGEX_GAVE_UP;
}

Utf8 regex_group(const Regex *regex, Utf8 text, size_t group) {
    const size_t *bounds = pcre2_get_ovector_pointer(regex->match);
    if (group > regex_group_count(regex) || bounds[2 * group] == PCRE2_UNSET) return utf8_until(text, 0);
    return utf8_from(utf8_until(text, bounds[2 * group + 1]),
                     min_size(bounds[2 * group], bounds[2 * group + 1]));
}
