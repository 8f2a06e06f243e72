/* Where the rows of a total go: to the output, to its top rows, and to the outcome's preview. */
#pragma once

#include "engine/pipeline.h"

/* The pipeline has taken all rows. Either writer may be NULL. */
bool finish_totals(const Pipeline *pipeline, Writer *all_rows, Writer *top_rows);
