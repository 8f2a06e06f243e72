/* Saying what is wrong with a row, and which option would mend it. */
#pragma once

#include "io/text/cursor.h"

/* About the row at the window, in a file whose rows have `width` fields. The window may grow. */
bool explain_bad_row(Cursor *cursor, Row row, size_t width, Buffer *out);

/* Whether a row with line breaks inside its quotes could as well be several rows without quotes. */
bool lines_fit_as_rows(const RowText *text, size_t start, size_t end, size_t width);
