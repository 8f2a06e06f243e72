/* A first look at each listed file, which settles how it will be read. */
#pragma once

#include "io/files/team.h"

extern const FileTask inspection_task;

/* On rank 0. Sets each file's `format`, makes streams of those that are packed or need converting, and sets
 * the table's `window`. Refuses the formats that are not read. What a stream holds is seen only when it is
 * opened. */
bool inspect_files(Env *env, Table *table);
