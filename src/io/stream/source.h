/* The text of one file after another. A plain file, or one with a seek table, is read at any offset. A stream
 * is read in order, through the layers that its content calls for: compressions, an archive, an encoding. */
#pragma once

#include "io/files/path.h"
#include "io/stream/signature.h"
#include "io/table.h"

typedef struct Source Source;

Source *source_new(Env *env);
/* Closes the file that was open. Fails if a stream turns out to hold no text. */
bool source_open(Source *source, const TableFile *file);
/* Gives fewer than `size` bytes only at the end. A stream ignores `offset`, and goes on where it was. */
bool source_read(Source *source, uint64_t offset, char *out, size_t size, size_t *got);
/* The same without a copy, as view_bytes() gives it, or NULL. It never gives a file's last byte. */
const char *source_view(Source *source, uint64_t offset, size_t size);
/* How much of a stream has been taken, before decompression. */
uint64_t source_consumed(const Source *source);
/* Whether a stream's text lies right under its compression. */
bool source_has_one_layer(const Source *source);
/* The file's path or, in an archive, the member's. */
const char *source_name(const Source *source);
/* Closes the file and gives the buffers back. The source may be opened again. */
void source_close(Source *source);

/* Refuses text that begins so, if it is JSON and the table would split it at a guessed delimiter. */
bool check_not_json(Env *env, const TableFile *file, Head head, bool packed);
