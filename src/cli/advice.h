/* Better messages than the library can give, since it does not know the command line. */
#pragma once

#include "cli/command.h"

/* Records an error in the request's Env, if it has a better one than the library's. */
void advise(const Command *command, const mpjoin_outcome *outcome);
