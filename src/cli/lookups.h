/* Chains of `--join PATH --on KEYS --as NAME`, in which the order of the options matters. */
#pragma once

#include "cli/options.h"

/* Whether the option is part of such a chain in this job. */
bool lookups_own(const Job *job, const Option *option);
bool lookups_apply(Request *request, const Setting *setting);
/* Checks that each lookup has a key, and names those that have no name. */
bool lookups_finish(Request *request);
