/* `mpjoin report`: one HTML page from the --stats files of several runs. */
#pragma once

#include "cli/options.h"

/* Collective. A failure is recorded in the request's Env, alike on all ranks. */
void report_write(const Request *request, const volatile sig_atomic_t *cancel);
