/* Counting what the first rows of a text table hold, in as many of its files as that takes. */
#pragma once

#include "io/text/layout.h"

/* Sets the table's kinds and notations. The cursor is at the top of the first file, and stays there. The
 * layout has the names of all columns. */
bool first_rows_weigh(Cursor *first, Layout *layout);
