/* What a joined table is called when nobody names it. */
#pragma once

#include "base/env.h"

/* The last part of the path, which may be a table within an HDF5 file, up to its first dot. */
const char *table_name_after_path(Env *env, const char *path);
