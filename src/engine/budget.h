/* How much memory a rank may use. */
#pragma once

#include "engine/run.h"

/* Sets the same limit on all ranks, so that they come to the same decisions, and opens the store. */
bool budget_settle(Run *run);

/* In bytes: a field of /proc/self/status, such as "VmSize:". */
uint64_t process_memory(const char *field);
