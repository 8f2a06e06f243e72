/* Better messages for a first try that went wrong: no job was named, and there is nothing to read. */
#pragma once

#include "cli/command.h"

/* Records an error in the request's Env, if it has a better one than the library's. */
void advise_newcomer(const Command *command);
