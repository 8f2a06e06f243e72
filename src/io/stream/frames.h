/* Compressed files that all ranks can read: BGZF, and zstd of many frames.
 *
 * Their frames can be found without decoding those before. The ranks share the search, and note a seek point
 * every so often. From then on the file is no stream: it is measured in bytes of its text, and is read at any
 * offset by decoding from the point before.
 */
#pragma once

#include "io/progress.h"

/* Collective. Gives seek tables to the table's files that one rank would take too long to read, and to those
 * that a checkpoint left in the middle. `found` says whether any file has one. A file that is damaged stays
 * a stream, whose reader will say so. With `fixed_block`, the size of blocks that must be alike on any number
 * of ranks, the choice of files goes by that alone. */
bool frames_find(Comm *comm, Table *table, const ScanProgress *progress, uint64_t fixed_block, bool *found);
