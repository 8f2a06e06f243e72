/* The end of a file: rows that the caller drops, and rows that look like totals. A reader looks ahead for the
 * end, so that streams need nothing special. */
#pragma once

#include "io/text/cursor.h"

/* A total may have so many notes and further totals below it. */
enum { MAX_NOTES = 8 };

/* Counts the rows that the text holds from `at` on, up to `most`. */
size_t count_rows(const RowText *text, size_t at, size_t most);

/* The same from a place in the window, which grows as needed. It looks no further than 8 MiB, and assumes
 * that the rows exist if the file goes on. */
bool cursor_count_rows(Cursor *cursor, size_t at, size_t most, size_t *count);

/* Sets `rows` to the number of rows from `at` in the window to the file's end, if they are only a few notes
 * and totals; else to SIZE_MAX. */
bool cursor_count_notes(Cursor *cursor, size_t at, size_t width, size_t *rows);
