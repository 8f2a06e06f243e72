/* Command lines that a user can paste into a shell. */
#pragma once

#include "base/buffer.h"

/* Appends a blank and the word, in quotes if it needs them. */
bool append_shell_word(Env *env, Buffer *line, const char *word);
