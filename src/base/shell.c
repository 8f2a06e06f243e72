#include "base/shell.h"

#include <string.h>

bool append_shell_word(Env *env, Buffer *line, const char *word) {
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,:/@%";
    if (*word && !word[strspn(word, plain)]) return buffer_print(env, line, " %s", word);
    TRY(buffer_print(env, line, " '"));
    for (; *word; word++)
        TRY(*word == '\'' ? buffer_print(env, line, "'\\''") : buffer_append(env, line, word, 1));
    return buffer_print(env, line, "'");
}
