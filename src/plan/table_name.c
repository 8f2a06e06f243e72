#include "plan/table_name.h"

#include <string.h>

const char *table_name_after_path(Env *env, const char *path) {
    const char *end = path + strlen(path);
    while (end > path && end[-1] == '/')
        end--;
    const char *begin = end;
    while (begin > path && begin[-1] != '/')
        begin--;
    const char *dot = begin < end ? memchr(begin + 1, '.', (size_t)(end - begin - 1)) : nullptr;
    return env_print(env, "%.*s", (int)((dot ? dot : end) - begin), begin);
}
