/* Which values must be kept where. */
#pragma once

#include "plan/program.h"

/* Sets Program.required and JoinPlan.required from the tables' roles. */
bool flow_find_required(Program *program);

/* Sets Program.ties, and each join's payload and carried values. */
bool flow_trace(Program *program);
