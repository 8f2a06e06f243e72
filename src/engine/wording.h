/* The library's texts name settings as the command line does. This rewords them for a caller in C. */
#pragma once

#include "base/env.h"

/* Local, and alike on all ranks. Unless the plan asks for options, replaces those in the outcome's message,
 * hint and plan with the fields of mpjoin.h. `error` is what the message was copied from. */
void reword_outcome(const mpjoin_plan *plan, const Error *error, mpjoin_outcome *outcome);
