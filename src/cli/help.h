/* The text of --help, and the parts of it that the man page shares. */
#pragma once

#include "cli/options.h"

extern const char program_description[], exit_statuses[];
extern const Example program_examples[];

void help_print_program(void);
void help_print_job(const Job *job);
