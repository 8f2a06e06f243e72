/* `mpjoin report`: one HTML page from the --stats files of several runs. */
#pragma once

#include "cli/options.h"

/* Collective. The result is the same on all ranks. */
Error report_write(const Request *command_line, const volatile sig_atomic_t *cancel);
