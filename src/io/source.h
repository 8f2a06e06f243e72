/* The bytes of one file after another: plain, piped, gzip or zstd. */
#pragma once

#include "io/table.h"

typedef enum { UNCOMPRESSED, COMPRESSED_GZIP, COMPRESSED_ZSTD } Compression;

/* In any letter case. */
bool path_ends_with(const char *path, const char *ending);
Compression compression_of(const char *path);
/* As path_ends_with(), but looks past .gz and .zst. */
bool path_has_type(const char *path, const char *ending);

typedef struct Source Source;

Source *source_new(Env *env);
/* Closes the file that was open. */
bool source_open(Source *source, const TableFile *file);
/* Gives fewer than `size` bytes only at the end. A stream ignores `offset`, and goes on where it was. */
bool source_read(Source *source, uint64_t offset, char *out, size_t size, size_t *got);
/* How much of a stream has been taken, before decompression. */
uint64_t source_consumed(const Source *source);
/* Closes the file and gives the buffers back. The source may be opened again. */
void source_close(Source *source);
