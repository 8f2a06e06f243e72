/* Plans and their stages in words, for --explain and --stats. Local. */
#pragma once

#include "engine/run.h"

/* Adds a line for the stage's source, and then one for each operator that is news to a user. */
bool stage_explain(const OperatorContext *context, const Stages *stages, const Stage *stage, Names *lines);

/* Sets the outcome's tables, plan and expected strategy, and gives the caller each line of the plan. */
bool plan_explain(Run *run);

/* One word for the strategies of all joins. */
const char *strategy_name(size_t repartitioned, size_t joins);
