/* Tables of Delta Lake, Iceberg and Hudi keep the files of deleted and rewritten rows beside the live ones,
 * and only their logs tell which are which. So their folders are refused. All local. */
#pragma once

#include "io/table.h"

/* Fails if the directory is the top of such a table. */
bool lakehouse_check_directory(Env *env, const char *path);
/* Fails if a directory that these paths name is. */
bool lakehouse_check_files(Env *env, const TableFile *files, size_t count);
