/* Overrides of a table's form, such as `--header no` and `--quote products=no`. */
#pragma once

#include "cli/options.h"

/* Call it when the job has named its tables. An override for one table wins over one for all. */
bool dialects_apply(Request *request);
