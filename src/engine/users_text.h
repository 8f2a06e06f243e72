/* Finds the parts of a message that quote the user, where something that looks like an option is none.
 *
 * Those are whatever stands in double quotes, the plan's own paths, names and expressions, the files below
 * its directories, the pieces of a query, and whole commands for a shell.
 */
#pragma once

#include "base/env.h"

#define LONGEST_TEXT sizeof((mpjoin_outcome){}.plan)

/* Sets `is_users`, which has an item for each byte of the text, in those parts. */
void mark_users_text(const mpjoin_plan *plan, const char *text, bool *is_users);
