#include "io/files/glob.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>

#include "base/list.h"
#include "io/files/path.h"

typedef struct {
    Walk *walk;
    Matches *matches;
    const char *part; /* of the pattern, between two slashes */
    bool is_last;
    bool follows_wildcard;
    Names directories; /* that the parts before it match; each is empty or ends in a slash */
    Names next;        /* likewise, with this part */
} Matcher;

static bool add_match(Matcher *matcher, const char *path, bool is_directory) {
    Matches *matches = matcher->matches;
    Match match = {.path = path, .is_directory = is_directory};
    return path && LIST_APPEND(matcher->walk->env, matches->items, matches->count, match);
}

static bool add_directory(Matcher *matcher, const char *path) {
    TRY(path);
    const char *directory = walk_join(matcher->walk, path, path_separator(path), "");
    return directory && names_add(matcher->walk->env, &matcher->next, directory);
}

static void move_on(Matcher *matcher) {
    env_free(matcher->walk->env, (void *)matcher->directories.items);
    matcher->directories = matcher->next;
    matcher->next = (Names){};
}

/* ---- A part without wildcards, for which no directory need be read ---- */

/* Copies the part without its backslashes. False if it has a wildcard. */
static bool unescape_literal(const char *part, char *out) {
    for (; *part; part++) {
        if (strchr("*?[", *part)) return false;
        if (*part == '\\' && part[1]) part++;
        *out++ = *part;
    }
    *out = '\0';
    return true;
}

enum { ABSENT, PRESENT_FILE, PRESENT_DIRECTORY };

/* A link that leads nowhere is a match. A directory that cannot be searched might hold one. */
static bool examine_presence(Env *env, void *, TableFile *file, Finding *finding) {
    struct stat status;
    if (stat(file->path, &status) && lstat(file->path, &status))
        return errno == ENOENT || errno == ENOTDIR || path_unreadable(env, file->path, errno);
    finding->amount = S_ISDIR(status.st_mode) ? PRESENT_DIRECTORY : PRESENT_FILE;
    return true;
}

const FileTask presence_task = {.examine = examine_presence};

static bool add_if_present(void *matcher, TableFile *file, const Finding *finding) {
    return finding->amount == ABSENT || add_match(matcher, file->path, finding->amount == PRESENT_DIRECTORY);
}

static bool match_literal(Matcher *matcher, const char *name) {
    Walk *walk = matcher->walk;
    size_t count = matcher->directories.count;
    TableFile *files = env_alloc(walk->env, count * sizeof *files);
    TRY(files);
    matcher->matches->may_have_aliases |= matcher->follows_wildcard;
    for (size_t i = 0; i < count; i++) {
        TRY(files[i].path =
                walk_join(walk, matcher->directories.items[i], name, matcher->is_last ? "" : "/"));
        if (!matcher->is_last) TRY(names_add(walk->env, &matcher->next, files[i].path));
    }
    TaskRequest request = {.task = &presence_task, .merge = add_if_present, .context = matcher};
    if (matcher->is_last) TRY(team_examine(walk->env, walk->table, &request, files, count));
    env_free(walk->env, files);
    return true;
}

/* ---- Wildcards ---- */

/* After **, a wildcard passes over a name that begins with an underscore, as it does over one with a dot. */
static bool match_entry(void *context, const Entry *entry) {
    Matcher *matcher = context;
    if (matcher->matches->has_any_depth && *entry->name == '_' && *matcher->part != '_' &&
        entry_is_hidden(entry))
        return true;
    if ((!matcher->is_last && !entry->is_directory) || fnmatch(matcher->part, entry->name, FNM_PERIOD))
        return true;
    const char *path = entry_path(matcher->walk, entry);
    return matcher->is_last ? add_match(matcher, path, entry->is_directory) : add_directory(matcher, path);
}

static bool match_part(Matcher *matcher) {
    Env *env = matcher->walk->env;
    char *literal = env_alloc(env, strlen(matcher->part) + 1);
    TRY(literal);
    bool is_literal = unescape_literal(matcher->part, literal);
    TRY(is_literal ? match_literal(matcher, literal)
                   : walk_each(matcher->walk, &matcher->directories, match_entry, matcher));
    matcher->follows_wildcard |= !is_literal;
    env_free(env, literal);
    move_on(matcher);
    return true;
}

/* The directories so far, and all below them. */
static bool match_any_depth(Matcher *matcher) {
    matcher->matches->has_any_depth = matcher->follows_wildcard = true;
    for (size_t i = 0; i < matcher->directories.count; i++) {
        Names tree = {};
        TRY(walk_tree(matcher->walk, matcher->directories.items[i], nullptr, nullptr, nullptr, &tree));
        for (size_t k = 0; k < tree.count; k++)
            TRY(add_directory(matcher, tree.items[k]));
        env_free(matcher->walk->env, (void *)tree.items);
    }
    move_on(matcher);
    return true;
}

/* After ** comes what follows its slash or, without a slash, its second star. */
static char *pattern_below(char *stars) {
    if (stars[2] != '/') return stars + 1;
    if (stars[3]) return stars + 3;
    stars[2] = '\0';
    return stars + 1;
}

/* ---- The whole ---- */

static int compare_matches(const void *a, const void *b) {
    return strcmp(((const Match *)a)->path, ((const Match *)b)->path);
}

static void sort_matches(Matches *matches) {
    size_t count = matches->count;
    if (count) qsort(matches->items, count, sizeof(Match), compare_matches);
    matches->count = 0;
    for (size_t i = 0; i < count; i++)
        if (!i || compare_matches(&matches->items[i], &matches->items[matches->count - 1]))
            matches->items[matches->count++] = matches->items[i];
}

bool glob_match(Walk *walk, const char *pattern, Matches *matches) {
    Matcher matcher = {.walk = walk, .matches = matches};
    char *rest = env_print(walk->env, "%s", pattern);
    *matches = (Matches){};
    walk->has_met_link = false;
    TRY(rest && names_add(walk->env, &matcher.directories, ""));
    while (rest) {
        if (starts_with(rest, "**")) {
            TRY(match_any_depth(&matcher));
            rest = pattern_below(rest);
            continue;
        }
        matcher.part = strsep(&rest, "/");
        matcher.is_last = !rest;
        TRY(match_part(&matcher));
    }
    matches->may_have_aliases |= walk->has_met_link;
    sort_matches(matches);
    return true;
}
