/* The caller's own map, combine and reduce. */
#pragma once

#include "engine/run.h"

/* Local. The operator that maps rows. */
Operator *mapper_new(Run *run);

/* Shuffles what was mapped, reduces it, and pushes the results in the order of their keys. */
bool mapper_reduce(Operator *self, Operator *next);
