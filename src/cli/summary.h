/* What rank 0 tells the user: errors, progress and the summary on standard error, and --explain. */
#pragma once

#include "base/buffer.h"

/* The texts must be escaped already. */
void print_error(const char *message, const char *hint);
void print_summary(const mpjoin_plan *plan, const mpjoin_outcome *outcome);

/* The whole plan, of which an outcome may hold only the start. */
typedef struct {
    Env *env;
    Buffer lines;
} Explanation;

/* For mpjoin_plan.plan_line, with an Explanation as its context. */
void note_plan_line(void *context, const char *line);
void print_explanation(const mpjoin_outcome *outcome, const Explanation *explanation);

/* For mpjoin_plan.progress. Its context is a double, at first 0: when the last line was printed. */
void print_progress(void *context, const mpjoin_progress *progress);
