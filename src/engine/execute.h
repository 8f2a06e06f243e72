/* Runs the stages. */
#pragma once

#include "engine/run.h"

/* The context's outputs are open, and are left to be finished. */
bool execute(Run *run);
