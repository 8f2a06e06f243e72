/* Reading the values of options. */
#include "cli/values.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/list.h"

static bool refuse_value(Env *env, const Option *option, const char *text, const char *wanted) {
    return env_refuse(env, "--%s takes %s, not \"%.200s\"", option->name, wanted, text);
}

static bool refuse_range(Env *env, const Option *option, const char *text, const char *kind) {
    bool may_be_too_large = option->most < INT64_MAX || strlen(text) >= strlen("9223372036854775807");
    const char *wanted = !may_be_too_large ? env_print(env, "%s of at least %" PRIu64, kind, option->least)
                                           : env_print(env, "%s from %" PRIu64 " to %" PRIu64, kind,
                                                       option->least, option->most);
    return wanted && refuse_value(env, option, text, wanted);
}

bool parse_flag(Env *, const Option *, const char *, void *field) {
    *(bool *)field = true;
    return true;
}

bool parse_text(Env *env, const Option *option, const char *text, void *field) {
    if (!*text) return env_refuse(env, "--%s is empty: it takes %s", option->name, option->value);
    *(const char **)field = text;
    return true;
}

bool parse_choice(Env *env, const Option *option, const char *text, void *field) {
    const char *choice = option->value;
    for (unsigned value = (unsigned)option->least; *choice; value++) {
        size_t size = strcspn(choice, "|");
        if (size == strlen(text) && strncasecmp(choice, text, size) == 0) {
            memcpy(field, &value, sizeof value);
            return true;
        }
        choice += size + (choice[size] == '|');
    }
    return refuse_value(env, option, text, option->value);
}

bool parse_count(Env *env, const Option *option, const char *text, void *field) {
    char *end;
    errno = 0;
    uint64_t count = strtoull(text, &end, 10);
    if (!isdigit((unsigned char)*text) || *end || errno || count < option->least || count > option->most)
        return refuse_range(env, option, text, "a whole number");
    *(uint64_t *)field = count;
    return true;
}

bool parse_small_count(Env *env, const Option *option, const char *text, void *field) {
    uint64_t count = 0;
    TRY(parse_count(env, option, text, &count));
    *(unsigned *)field = (unsigned)count;
    return true;
}

bool parse_real(Env *env, const Option *option, const char *text, void *field) {
    char *end;
    double real = strtod(text, &end);
    if (end == text || *end || !(real >= (double)option->least && real <= (double)option->most))
        return refuse_range(env, option, text, "a number");
    *(double *)field = real;
    return true;
}

bool parse_size(Env *env, const Option *option, const char *text, void *field) {
    static const char units[] = "KMGT";
    char *end;
    double bytes = strtod(text, &end);
    const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : nullptr;
    if (unit) {
        bytes *= (double)(KIB << 10 * (unit - units));
        end += strcasecmp(end + 1, "iB") == 0 ? 2 : 1;
    }
    if ((*end && strcasecmp(end, "B") != 0) || !(bytes >= 1 && bytes < 0x1p62))
        return refuse_value(env, option, text, "a size such as 64M or 2G");
    *(uint64_t *)field = (uint64_t)bytes;
    return true;
}

/* Takes one byte, which may be written as \t, \x01, \u0001 or \001. */
static char take_byte(const char **text) {
    const char *at = *text;
    size_t hex = at[0] != '\\' ? 0 : at[1] == 'x' ? 2 : at[1] == 'u' ? 4 : 0;
    size_t digits = hex ? min_size(hex, strspn(at + 2, "0123456789abcdefABCDEF"))
                        : min_size(3, strspn(at + 1, "01234567"));
    if (at[0] != '\\' || !digits) {
        bool is_tab = at[0] == '\\' && at[1] == 't';
        *text += 1 + is_tab;
        return is_tab ? '\t' : at[0];
    }
    char code[5] = "";
    at += hex ? 2 : 1;
    memcpy(code, at, digits);
    *text = at + digits;
    unsigned long value = strtoul(code, nullptr, hex ? 16 : 8);
    return value < (hex == 4 ? 0x80U : 0x100U) ? (char)value : '\0';
}

bool parse_delimiter(Env *env, const Option *option, const char *text, void *field) {
    static const char *const words[][2] = {{"tab", "\t"},  {"blanks", " "},    {"space", " "},
                                           {"comma", ","}, {"semicolon", ";"}, {"pipe", "|"}};
    const char *rest = text;
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strcasecmp(text, words[i][0]) == 0) rest = words[i][1];
    char *bytes = env_alloc(env, strlen(rest) + 1);
    TRY(bytes);
    size_t size = 0;
    while (*rest)
        bytes[size++] = take_byte(&rest);
    if (!size || size > 15 || strlen(bytes) < size || strpbrk(bytes, "\"\r\n"))
        return refuse_value(env, option, text,
                            "tab, blanks, or up to 15 bytes with no quote, line end or NUL");
    mpjoin_dialect *dialect = field;
    dialect->delimiter = size == 1 ? bytes[0] : '\0';
    dialect->separator = size == 1 ? nullptr : bytes;
    return true;
}

bool parse_comment(Env *env, const Option *option, const char *text, void *field) {
    bool is_none = strcasecmp(text, "none") == 0;
    if (!is_none && (strlen(text) != 1 || !isgraph((unsigned char)*text) || *text == '"'))
        return refuse_value(env, option, text, "none, or one character that is no blank or quote");
    *(char *)field = is_none ? MPJOIN_NO_COMMENT : *text;
    return true;
}

bool parse_footer(Env *env, const Option *option, const char *text, void *field) {
    uint64_t rows = 0;
    TRY(parse_count(env, option, text, &rows));
    *(int *)field = rows ? (int)rows : MPJOIN_NO_FOOTER;
    return true;
}

bool parse_decimal_mark(Env *env, const Option *option, const char *text, void *field) {
    unsigned choice = 0;
    TRY(parse_choice(env, option, text, &choice));
    *(char *)field = choice == 0 ? '.' : ',';
    return true;
}

bool table_list_add(Env *env, TableList *list, mpjoin_table table) {
    return LIST_APPEND(env, list->items, list->count, table);
}

bool parse_table(Env *env, const Option *option, const char *text, void *field) {
    const char *equals = strchr(text, '=');
    if (!equals || equals == text || !equals[1]) return refuse_value(env, option, text, option->value);
    const char *name = env_print(env, "%.*s", (int)(equals - text), text);
    const char **paths = env_alloc(env, 2 * sizeof *paths);
    TRY(name && paths);
    paths[0] = equals + 1;
    return table_list_add(env, field, (mpjoin_table){.name = name, .paths = paths});
}
