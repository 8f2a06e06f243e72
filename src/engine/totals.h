/* Where the rows of a total go: to the output, to its top rows, and to the outcome's preview. */
#pragma once

#include "engine/writer.h"

/* `sink` has taken the program's rows. Either writer may be NULL. */
bool finish_totals(Run *run, Operator *sink, Writer *all_rows, Writer *top_rows);
