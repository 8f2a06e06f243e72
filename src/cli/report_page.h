/* The report as a page: its sections and tables. */
#pragma once

#include "base/buffer.h"
#include "cli/report_runs.h"

bool report_page(Env *env, const RunStats *runs, size_t count, Buffer *page);
