/* The operator that makes a row for each word of the program's text. */
#pragma once

#include "engine/run.h"

/* Local. */
Operator *explode_new(Run *run, Operator *next);
