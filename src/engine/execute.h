/* The order of a job's stages, from reading the right tables to the last row written. */
#pragma once

#include "engine/run.h"

/* `top_output` may be NULL. The outputs are left to be finished. */
bool execute(Run *run, Output *output, Output *top_output);
