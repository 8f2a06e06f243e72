/* Writing a file's footer: its head, an entry for each row group, and its tail. */
#pragma once

#include "io/parquet/write/chunk.h"

typedef struct {
    ColumnarField *fields;
    size_t width;
    Codec codec;
} FooterSchema;

/* These append to `out`. */
bool footer_head(Env *env, FooterSchema schema, uint64_t rows, size_t groups, Buffer *out);
/* Takes a summary for each column. The group begins at `offset` in the file. */
bool footer_entry(Env *env, FooterSchema schema, const ChunkSummary *chunks, uint64_t offset, Buffer *out);
/* Ends the file. The head and the entries take `size` bytes. */
bool footer_tail(Env *env, FooterSchema schema, uint64_t size, Buffer *out);
