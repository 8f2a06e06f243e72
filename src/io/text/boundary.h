/* Finding a block's first row when line ends may stand inside quotes. */
#pragma once

#include "io/text/cursor.h"

/* The cursor is at the start of a line, and a row is known to start at `floor`, no later. Moves on to the
 * start of a row, or sets `finished` if there is none before `end`. `scratch` is kept between calls. */
bool leave_quotes(Cursor *cursor, uint64_t floor, uint64_t end, Buffer *scratch);
