/* Stages in words, for --explain and --stats. Local. */
#pragma once

#include "engine/stages.h"

/* Adds a line for the stage's source, and then one for each operator that is news to a user. */
bool stage_explain(const OperatorContext *context, const Stages *stages, const Stage *stage, Names *lines);
