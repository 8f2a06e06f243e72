/* A run's figures, from all ranks. */
#pragma once

#include "engine/run.h"

/* Fills in the outcome and, if `output` is given, writes the figures to it as JSON. */
bool stats_gather(Run *run, Output *output);
