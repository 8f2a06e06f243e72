#include "base/names.h"

#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

#include "base/digits.h"
#include "base/hash.h"
#include "base/list.h"

static bool is_blank(char c) {
    return c == ' ' || c == '\t';
}

/* The next character that counts, in lower case; 0 at the end. Bytes that are no UTF-8 stand for themselves.
 */
static int32_t next_letter(const char **name) {
    while (is_blank(**name) || **name == '_' || **name == '-')
        (*name)++;
    int32_t code;
    ssize_t width = utf8proc_iterate((const uint8_t *)*name, (ssize_t)strnlen(*name, 4), &code);
    if (width <= 0) return **name ? -(uint8_t)*(*name)++ : 0;
    *name += width;
    return utf8proc_tolower(code);
}

bool names_match(const char *a, const char *b) {
    for (;;) {
        int32_t letter = next_letter(&a);
        if (letter != next_letter(&b)) return false;
        if (!letter) return true;
    }
}

uint64_t names_hash(const char *name) {
    uint64_t hash = 0;
    for (int32_t letter; (letter = next_letter(&name));)
        HASH_STEP(hash, (uint32_t)letter, 0);
    return hash;
}

bool names_add(Env *env, Names *names, const char *name) {
    return LIST_APPEND(env, names->items, names->count, name);
}

bool names_split(Env *env, const char *list, Names *names) {
    *names = (Names){};
    char *rest = env_print(env, "%s", list);
    TRY(rest);
    for (char *name; (name = strsep(&rest, ","));) {
        name += strspn(name, " \t");
        for (char *end = name + strlen(name); end > name && is_blank(end[-1]);)
            *--end = '\0';
        TRY(names_add(env, names, name));
    }
    return true;
}

bool names_contain(const Names *names, const char *name) {
    for (size_t i = 0; i < names->count; i++)
        if (names_match(names->items[i], name)) return true;
    return false;
}

enum { MOST_LETTERS = 64 };

/* As far as they count in a comparison. */
typedef struct {
    int32_t items[MOST_LETTERS];
    size_t count;
} Letters;

static Letters letters_of(const char *name) {
    Letters letters = {};
    while (letters.count < MOST_LETTERS && (letters.items[letters.count] = next_letter(&name)))
        letters.count++;
    return letters;
}

/* Levenshtein's, in which swapping two neighbours is one edit too. */
static size_t edit_distance(const Letters *a, const Letters *b) {
    size_t edits[MOST_LETTERS + 1][MOST_LETTERS + 1]; /* between their beginnings */
    for (size_t i = 0; i <= a->count; i++)
        for (size_t j = 0; j <= b->count; j++) {
            edits[i][j] = i + j;
            if (!i || !j) continue;
            size_t least = min_size(edits[i - 1][j], edits[i][j - 1]) + 1;
            least = min_size(least, edits[i - 1][j - 1] + (a->items[i - 1] != b->items[j - 1]));
            if (i > 1 && j > 1 && a->items[i - 1] == b->items[j - 2] && a->items[i - 2] == b->items[j - 1])
                least = min_size(least, edits[i - 2][j - 2] + 1);
            edits[i][j] = least;
        }
    return edits[a->count][b->count];
}

const char *names_nearest(const Names *names, const char *name) {
    Letters wanted = letters_of(name);
    const char *nearest = nullptr;
    size_t least = 1 + (wanted.count + 1) / 3;
    for (size_t i = 0; i < names->count; i++) {
        Letters letters = letters_of(names->items[i]);
        size_t distance = edit_distance(&wanted, &letters);
        if (distance >= least) continue;
        least = distance;
        nearest = names->items[i];
    }
    return nearest;
}

size_t name_position(const char *name) {
    if ((name[0] != 'c' && name[0] != 'C') || name[1] == '0' || strlen(name) > 8) return 0;
    size_t position = 0;
    for (name++; is_digit(*name); name++)
        position = position * 10 + (size_t)(*name - '0');
    return *name ? 0 : position;
}

static int compare_names(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

void names_sort(Names *names) {
    if (names->count) qsort((void *)names->items, names->count, sizeof *names->items, compare_names);
}
