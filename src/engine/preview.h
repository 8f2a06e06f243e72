/* The outcome's preview and total, from the rows that the plan has collected. */
#pragma once

#include "engine/run.h"

/* Local. Rank 0 has the rows. */
bool preview_render(Run *run);
