/* From the program's arguments to a plan. It reads no file, so every rank comes to the same verdict. */
#pragma once

#include "cli/options.h"

typedef enum { RUN_JOB, SHOW_HELP, SHOW_VERSION } Action;

typedef struct {
    Action action;
    const Job *job;
    bool job_is_named; /* rather than the default */
    Request request;
} Command;

bool command_parse(Env *env, int argc, char **argv, Command *command);
