#include "engine/users_text.h"

#include <ctype.h>
#include <string.h>

typedef struct {
    const char *text;
    bool *is_users;
} Marking;

static void mark(Marking *marking, const char *from, const char *to) {
    memset(marking->is_users + (from - marking->text), true, (size_t)(to - from));
}

static bool opens_quote(const Marking *marking, const char *quote) {
    return quote == marking->text || strchr(" ('=", quote[-1]);
}

/* A quoted value may hold quotes of its own, so it is taken to reach the last one before the next value. */
static void mark_quoted(Marking *marking) {
    for (const char *open = marking->text; (open = strchr(open, '"')); open++) {
        const char *close = opens_quote(marking, open) ? strchr(open + 1, '"') : nullptr;
        if (!close) continue;
        for (const char *next; (next = strchr(close + 1, '"')); close = next)
            if (opens_quote(marking, next) && !isalnum((uint8_t)close[1])) break;
        mark(marking, open, close);
        open = close;
    }
}

/* Only a string with an option inside it is at risk. A name such as "e" would match in the options. */
static void mark_string(Marking *marking, const char *string) {
    if (!string || (!strstr(string, "--") && !strstr(string, " -o"))) return;
    char shown[LONGEST_TEXT];
    size_t size = escape_for_terminal(shown, sizeof shown, string, strlen(string));
    for (const char *at = marking->text; (at = strstr(at, shown)); at += size)
        mark(marking, at, at + size);
}

/* The name of a file that a directory or a glob stands for is taken to end with its clause. */
static void mark_path(Marking *marking, const char *path) {
    mark_string(marking, path);
    char shown[LONGEST_TEXT];
    size_t size = escape_for_terminal(shown, sizeof shown, path, strcspn(path, "*?["));
    bool is_open_ended = size && (strpbrk(path, "*?[") || shown[size - 1] == '/');
    for (const char *at = marking->text; size && (at = strstr(at, shown)); at += size) {
        bool begins_word = at == marking->text || at[-1] == ' ';
        bool goes_on = is_open_ended ? at[size] != ' ' : at[size] == '/';
        if (begins_word && goes_on) mark(marking, at, at + size + strcspn(at + size, ":,(\n"));
    }
}

/* A message may quote any piece of a query, in which -- begins a comment. So an option is the user's if the
 * query has it too, between the same neighbours. */
static void mark_query(Marking *marking, const char *query) {
    enum { BYTES_AFTER = 3 };
    for (const char *at = marking->text; (at = strstr(at, " -")); at++) {
        size_t size = 1 + strcspn(at + 1, " \\\n");
        size += min_size(strcspn(at + size, "\\\n"), BYTES_AFTER); /* escapes stand for other bytes there */
        if (memmem(query, strlen(query), at, size)) mark(marking, at, at + size);
    }
}

static void mark_table(Marking *marking, const mpjoin_table *table) {
    mark_string(marking, table->name);
    mark_string(marking, table->dialect.columns);
    mark_string(marking, table->dialect.encoding);
    for (const char *const *path = table->paths; path && *path; path++)
        mark_path(marking, *path);
}

static void mark_plan(Marking *marking, const mpjoin_plan *plan) {
    const char *strings[] = {plan->where,
                             plan->words.column,
                             plan->by,
                             plan->aggregates,
                             plan->top.order,
                             plan->top.per,
                             plan->top.output.path,
                             plan->select,
                             plan->output.path,
                             plan->rejects,
                             plan->stats,
                             plan->checkpoint.directory,
                             plan->tmp,
                             plan->commands.mapper,
                             plan->commands.combiner,
                             plan->commands.reducer};
    for (size_t i = 0; i < COUNT_OF(strings); i++)
        mark_string(marking, strings[i]);
    mark_table(marking, &plan->input);
    if (plan->query) mark_query(marking, plan->query);
    if (plan->table_directory) mark_path(marking, plan->table_directory);
    for (size_t i = 0; plan->tables && i < plan->table_count; i++)
        mark_table(marking, &plan->tables[i]);
    for (size_t i = 0; plan->joins && i < plan->join_count; i++) {
        mark_table(marking, &plan->joins[i].table);
        mark_string(marking, plan->joins[i].on);
    }
}

/* Such a command ends its text, and works only as it stands. */
static void mark_command(Marking *marking) {
    const char *command = strstr(marking->text, ": mpjoin convert ");
    if (command) mark(marking, command, command + strlen(command));
}

void mark_users_text(const mpjoin_plan *plan, const char *text, bool *is_users) {
    Marking marking = {.text = text, .is_users = is_users};
    mark_quoted(&marking);
    mark_plan(&marking, plan);
    mark_command(&marking);
}
