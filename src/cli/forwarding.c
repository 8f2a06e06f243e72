#include "cli/forwarding.h"

#include <fcntl.h>
#include <limits.h>
#include <mpi.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "comm/world.h"

#define TIMEOUT_SECONDS 5.0

#if defined(OMPI_MAJOR_VERSION) && OMPI_MAJOR_VERSION >= 5
#define MPIRUN_MIXES_STREAMS true
#else
#define MPIRUN_MIXES_STREAMS false
#endif

#if defined(MPICH_NUMVERSION) && MPICH_NUMVERSION < 40100000
#define MPIEXEC_DROPS_STATUSES true
#else
#define MPIEXEC_DROPS_STATUSES false
#endif

static void wait_while(bool (*holds)(int descriptor), int descriptor, double seconds) {
    enum { STEP_MICROSECONDS = 100 };
    for (double end = clock_seconds() + seconds; holds(descriptor) && clock_seconds() < end;)
        (void)usleep(STEP_MICROSECONDS);
}

static bool is_unread_pipe(int descriptor) {
    struct stat status;
    int unread;
    bool reader_left = poll(&(struct pollfd){.fd = descriptor}, 1, 0) != 0;
    return !reader_left && !fstat(descriptor, &status) && S_ISFIFO(status.st_mode) &&
           !ioctl(descriptor, FIONREAD, &unread) && unread;
}

static bool is_standard_output(const char *path) {
    struct stat named, ours;
    if (!path) return false;
    return !strcmp(path, "-") ||
           (!stat(path, &named) && !fstat(STDOUT_FILENO, &ours) && same_file(&named, &ours));
}

static bool shares_output(pid_t process, int descriptor) {
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "/proc/%d/fd/%d", process, descriptor);
    return is_standard_output(path);
}

bool forwarding_carries_result(const mpjoin_plan *plan) {
    return !plan->output.path || is_standard_output(plan->output.path) ||
           is_standard_output(plan->top.output.path) || is_standard_output(plan->rejects) ||
           is_standard_output(plan->stats);
}

static bool streams_may_mix(void) {
    return MPIRUN_MIXES_STREAMS && getenv("OMPI_COMM_WORLD_RANK") && !shares_output(getpid(), STDERR_FILENO);
}

void forwarding_await_errors(void) {
    if (streams_may_mix()) wait_while(is_unread_pipe, STDERR_FILENO, TIMEOUT_SECONDS);
}

static bool still_exists(int descriptor) {
    struct stat status;
    return !fstat(descriptor, &status) && status.st_nlink;
}

/* The writer of a pseudo-terminal cannot ask how much is still unread. But mpirun removes the terminal once
 * it has read everything and all writers have closed it. A wrapper script keeps it open, so this fails behind
 * one. */
static bool leave_terminal(void) {
    if (shares_output(getppid(), STDOUT_FILENO)) return false;
    int name = open("/proc/self/fd/1", O_PATH | O_CLOEXEC), nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
    if (name >= 0 && nowhere >= 0 && dup2(nowhere, STDOUT_FILENO) >= 0)
        wait_while(still_exists, name, TIMEOUT_SECONDS);
    if (name >= 0) (void)close(name);
    if (nowhere >= 0) (void)close(nowhere);
    return true;
}

bool forwarding_end_output(void) {
    if (!streams_may_mix() || fflush(stdout) != 0) return true;
    if (isatty(STDOUT_FILENO)) return leave_terminal();
    wait_while(is_unread_pipe, STDOUT_FILENO, TIMEOUT_SECONDS);
    return true;
}

/* Once the mpiexec of MPICH before 4.1 has passed on a signal, it takes exit statuses for 0, so a stopped job
 * would look done. It does return the status of a PMI abort, which MPI_Abort does not send for one rank. */
void forwarding_keep_status(long rank, int status, bool was_signalled) {
    const char *connection = MPIEXEC_DROPS_STATUSES && getenv("MPI_LOCALNRANKS") ? getenv("PMI_FD") : nullptr;
    if (!connection) return;
    world_barrier(); /* all have cleaned up, and may be killed */
    if (rank != 0 || status == 0 || !was_signalled) return;
    wait_while(is_unread_pipe, STDERR_FILENO, TIMEOUT_SECONDS);
    (void)dprintf((int)strtol(connection, nullptr, 10), "cmd=abort exitcode=%d\n", status);
}
