/* A piece is one column of a batch as bytes, in the form that it came in and in little room. Fresh memory
 * costs more than narrowing and widening the values does. */
#pragma once

#include "base/cell_bytes.h"
#include "base/column.h"

bool piece_write(Env *env, const Column *column, size_t count, Buffer *out);

size_t piece_rows(const char *piece);
/* In bytes. */
size_t piece_size(const char *piece);

/* Reads `count` of its rows from `first` on. Long values borrow from the piece, which is followed by SLACK
 * readable bytes. */
void piece_read(const Env *env, const char *piece, size_t first, size_t count, Column *out);
