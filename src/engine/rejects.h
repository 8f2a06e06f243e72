/* The list of bad rows. */
#pragma once

#include "engine/run.h"

/* Writes every table's, in input order: the right tables' first. */
bool rejects_write(Run *run, Output *output);
