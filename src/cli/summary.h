/* What rank 0 tells the user: errors, progress and the summary on standard error, and --explain. */
#pragma once

#include "mpjoin/mpjoin.h"

/* The texts must be escaped already. */
void print_error(const char *message, const char *hint);
void print_summary(const mpjoin_plan *plan, const mpjoin_outcome *outcome);
void print_explanation(const mpjoin_outcome *outcome);

/* For mpjoin_plan.progress. Its context is a double, at first 0: when the last line was printed. */
void print_progress(void *context, const mpjoin_progress *progress);
