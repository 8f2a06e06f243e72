/* Reading the query of `sql -f FILE`. */
#pragma once

#include "cli/options.h"

/* Collective. Rank 0 reads the file into the plan's query, and all ranks get the same text or the same error.
 */
bool query_file_read(Request *request, long rank);
