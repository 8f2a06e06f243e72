/* Rules out the files whose paths show that none of their rows can meet a job's conditions.
 *
 * The plan keeps its filters, so this only saves work. Whenever a condition has no clear answer for a file,
 * as when a folder's value is no number or the folder is missing, the file is read, and the scan says what is
 * wrong.
 */
#pragma once

#include "engine/run.h"
#include "io/files/file_filter.h"

/* For the run's table with that index, or for the one that `from` names. NULL on failure. */
FileFilter *pruning_for_job(Run *run, const ParsedJob *job, size_t index);
FileFilter *pruning_for_query(Run *run, const Query *query, const From *from);
