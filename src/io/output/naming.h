/* What the names of outputs and their parts say about their formats. */
#pragma once

#include "base/env.h"

#define PART_PREFIX "part-r-"
#define SUCCESS_NAME "_SUCCESS"

/* Settles MPJOIN_FORMAT_BY_NAME. Refuses a name that promises what mpjoin does not write. */
bool settle_format(Env *env, const char *name, mpjoin_format *format);

/* ".csv", ".tsv" or "". */
const char *part_extension(mpjoin_format format);
/* Whether a directory of parts may hold such a file. */
bool is_part_name(const char *name);
