/* The program: parse the command line, start MPI, run the plan and say how it went. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "cli/advice.h"
#include "cli/forwarding.h"
#include "cli/help.h"
#include "cli/launch.h"
#include "cli/query_file.h"
#include "cli/report.h"
#include "cli/signals.h"
#include "cli/summary.h"
#include "comm/world.h"
#include "io/hdf5/quiet.h"

static mpjoin_status conclude(Env *env, const Launch *launch) {
    if (fflush(stdout) != 0 || ferror(stdout))
        env_record(env, MPJOIN_FAILED, "standard output: %s", strerror(errno));
    if (env_failed(env) && launch->rank == 0) print_error(env->error.message, env->error.hint);
    return env->error.status;
}

static void answer(const Command *command) {
    if (command->action == SHOW_VERSION)
        printf("mpjoin %s\n", mpjoin_version());
    else if (command->job_is_named)
        help_print_job(command->job);
    else
        help_print_program();
}

static void tell_outcome(const Command *command, const mpjoin_outcome *outcome,
                         const Explanation *explanation) {
    const Request *request = &command->request;
    if (outcome->status != MPJOIN_OK) {
        (void)forwarding_end_output();
        advise(command, outcome);
        const Error *better = &request->env->error;
        if (env_failed(request->env))
            print_error(better->message, better->hint);
        else
            print_error(outcome->message, outcome->hint);
    } else if (request->plan.explain) {
        print_explanation(outcome, explanation);
    } else if (!request->quiet) {
        bool is_safe = !forwarding_carries_result(&request->plan) || forwarding_end_output();
        if (is_safe) print_summary(&request->plan, outcome);
    }
}

static mpjoin_status run_plan(Command *command, const Launch *launch, const Signals *signals) {
    Request *request = &command->request;
    mpjoin_plan plan = request->plan;
    double last_progress = 0;
    plan.name_options = true;
    plan.cancel = &signals->cancel;
    if (plan.checkpoint.directory) plan.checkpoint.pause = &signals->pause;
    if (!request->quiet) plan.progress = print_progress;
    plan.progress_context = &last_progress;
    Explanation explanation = {.env = request->env};
    if (plan.explain) plan.plan_line = note_plan_line;
    plan.plan_line_context = &explanation;
    if (!request->quiet && launch_idle_tasks(launch) > 0)
        (void)fputs(
            "Note: this is one rank. To use all tasks of the Slurm job, start it with srun or mpirun.\n",
            stderr);

    mpjoin_outcome outcome;
    mpjoin_status status = mpjoin_run(&plan, world_comm(), &outcome);
    bool reader_left = status == MPJOIN_FAILED && signals->broken_pipe && launch->is_alone; /* `| head` */
    if (launch->rank == 0 && !reader_left) tell_outcome(command, &outcome, &explanation);
    return status == MPJOIN_OK ? conclude(request->env, launch) : status;
}

/* Bad usage under a launcher also passes through MPI, or the first rank to exit could cut off the message. */
static mpjoin_status run_launched(Env *env, Command *command, Launch *launch, const Signals *signals) {
    mpjoin_status status;
    bool started = launch->is_alone || launch_start(env, launch); /* MPI would double a small job's time */
    signals_admit_pause();
    signals_allow_views();
    env->cancel = &signals->cancel;
    if (started && !env_failed(env) && command->request.query_file)
        query_file_read(&command->request, launch->rank);
    if (!started || env_failed(env)) {
        status = conclude(env, launch);
    } else if (command->job == &report_job) {
        env->error = report_write(&command->request, &signals->cancel);
        status = conclude(env, launch);
    } else {
        status = run_plan(command, launch, signals);
    }
    forwarding_keep_status(launch->rank, (int)status, signals->pause || signals->cancel);
    if (!launch->is_alone) launch_stop();
    return status;
}

int main(int argc, char **argv) {
    const Signals *signals = signals_catch();
    (void)setvbuf(stderr, nullptr, _IOLBF, BUFSIZ); /* launchers forward, and label, each write */
    hdf5_stay_quiet();
    Launch launch = launch_detect();
    Env env = {.memory_limit = SIZE_MAX};
    Command command;
    bool parsed = command_parse(&env, argc, argv, &command);

    mpjoin_status status;
    if (parsed ? command.action == RUN_JOB : launch.size > 1) {
        status = run_launched(&env, &command, &launch, signals);
    } else {
        if (parsed && launch.rank == 0) answer(&command);
        status = conclude(&env, &launch);
    }
    env_close(&env);
    return (int)status;
}
