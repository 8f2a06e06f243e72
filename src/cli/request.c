/* The services that jobs/job.h promises to the jobs. */
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "cli/options.h"

bool job_refuse(Request *request, const char *format, ...) {
    char message[sizeof request->env->error.message];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    return env_refuse(request->env, "%s", message);
}

char *job_print(Request *request, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = env_vprint(request->env, format, arguments);
    va_end(arguments);
    return text;
}

void *job_alloc(Request *request, size_t size) {
    return env_alloc(request->env, size);
}

bool job_was_given(const Request *request, const char *option) {
    for (size_t i = 0; i < request->setting_count; i++)
        if (strcmp(request->settings[i].option->name, option) == 0) return true;
    return false;
}

bool job_set_table(Request *request, mpjoin_table *table, const char *name, const char *path) {
    const char **paths = env_alloc(request->env, 2 * sizeof *paths);
    TRY(paths);
    paths[0] = path;
    table->name = name;
    table->paths = paths;
    return true;
}

bool job_read_operands(Request *request) {
    if (!request->path_count)
        return env_refuse(request->env, "%s needs an input: a file, a directory, or - for standard input",
                          request->plan.label);
    request->plan.input.name = "input";
    request->plan.input.paths = request->paths;
    return true;
}
