/* Explaining missing default files, misspelled jobs, a forgotten -o and mistakes in --revenue. */
#include "cli/advice.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool is_absent(const char *path) {
    return access(path, F_OK) != 0 && errno == ENOENT;
}

/* Found from the program's own place, since an installation may be moved. */
static const char *sample_directory(Env *env, char found[PATH_MAX]) {
    if (realpath("/proc/self/exe", found)) {
        const char *installed = env_print(env, "%s/%s", dirname(found), SAMPLE_FROM_BINDIR);
        if (installed && realpath(installed, found)) return found;
    }
    return "jobs/sample";
}

static void explain_default_files(const Request *request) {
    const char *orders = request->plan.input.paths[0], *products = request->joins[0].table.paths[0];
    if (!is_absent(orders) && !is_absent(products)) return;
    char found[PATH_MAX];
    const char *sample = sample_directory(request->env, found);
    const char *missing = !is_absent(orders) ? products : is_absent(products) ? "either" : orders;
    env_record(request->env, MPJOIN_FAILED, "with no paths, sales reads ./%s and ./%s, but cannot find %s",
               orders, products, missing);
    env_hint(request->env, "to run the sample: mpjoin sales %s/%s %s/%s (for other jobs: mpjoin --help)",
             sample, orders, sample, products);
}

/* As in `convert in.csv out.parquet`. */
static void explain_forgotten_output(const Request *request, const mpjoin_outcome *outcome) {
    if (request->path_count < 2 || request->plan.output.path || *outcome->hint) return;
    const char *last = request->paths[request->path_count - 1];
    const char *absent = env_print(request->env, "cannot read %s: %s", last, strerror(ENOENT));
    if (!absent || strcmp(outcome->message, absent) != 0) return;
    env_record(request->env, MPJOIN_FAILED, "%s", absent);
    env_hint(request->env, "If that is the output, put -o before it.");
}

void advise(const Command *command, const mpjoin_outcome *outcome) {
    const Request *request = &command->request;
    if (command->job == &convert_job) explain_forgotten_output(request, outcome);
    if (command->job != &sales_job) return;
    if (outcome->status == MPJOIN_BAD_USAGE && !strncmp(outcome->message, "--agg", strlen("--agg"))) {
        Error *error = &request->env->error; /* filled directly, since the texts are already escaped */
        error->status = MPJOIN_BAD_USAGE;
        (void)snprintf(error->message, sizeof error->message, "--revenue%.1000s",
                       outcome->message + strlen("--agg"));
        (void)snprintf(error->hint, sizeof error->hint, "%s", outcome->hint);
    } else if (request->path_count == 0) {
        explain_default_files(request);
    } else if (!command->job_is_named && !strpbrk(request->paths[0], "./*?[-") &&
               is_absent(request->paths[0])) {
        env_record(request->env, MPJOIN_FAILED, "\"%.200s\" is neither a job nor a file", request->paths[0]);
        env_hint(request->env, "see: mpjoin --help");
    }
}
