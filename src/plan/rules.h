/* The planner's decisions, on a program whose names are bound. */
#pragma once

#include "plan/program.h"

/* Picks broadcast or repartition for each join, and says why. */
bool choose_strategies(Program *program, Capacity capacity);

/* Totals the input by its join keys before the joins, where that gives the same result and pays. */
bool combine_before_joins(Program *program);
