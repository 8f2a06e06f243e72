/* Column names, and lists of them. */
#pragma once

#include <string.h>

#include "base/env.h"

typedef struct {
    const char **items;
    size_t count;
} Names;

/* Without regard to letter case, blanks, '_' and '-'. */
bool names_match(const char *a, const char *b);
/* Names that match have one hash. */
uint64_t names_hash(const char *name);
/* Splits at commas and trims blanks. */
bool names_split(Env *env, const char *list, Names *names);
bool names_add(Env *env, Names *names, const char *name);
bool names_contain(const Names *names, const char *name);
/* In byte order. */
void names_sort(Names *names);
/* The name that takes the fewest edits to become `name`, or NULL if none is near. */
const char *names_nearest(const Names *names, const char *name);
/* N for "cN", else 0. */
size_t name_position(const char *name);

static inline bool starts_with(const char *text, const char *prefix) {
    return !strncmp(text, prefix, strlen(prefix));
}
