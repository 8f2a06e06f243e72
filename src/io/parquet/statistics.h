/* The least and the greatest value of a chunk, as far as its statistics can be trusted. */
#pragma once

#include "io/parquet/file.h"

/* Statistics that are damaged give no range. Long values lie in the arena. */
ColumnRange statistics_range(const ParquetFile *file, Arena *arena, const ColumnarField *field,
                             const ChunkInfo *chunk);
