#include "cli/forwarding.h"

#include <fcntl.h>
#include <limits.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"

#define PATIENCE_SECONDS 5.0

#if defined(OMPI_MAJOR_VERSION) && OMPI_MAJOR_VERSION >= 5
#define BLIND_WAIT_SECONDS 0.1
#else
#define BLIND_WAIT_SECONDS 0.0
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
    return !fstat(descriptor, &status) && S_ISFIFO(status.st_mode) && !ioctl(descriptor, FIONREAD, &unread) &&
           unread;
}

static bool is_under_open_mpi(void) {
    return getenv("OMPI_COMM_WORLD_RANK") != NULL;
}

void forwarding_await_errors(void) {
    if (is_under_open_mpi()) wait_while(is_unread_pipe, STDERR_FILENO, PATIENCE_SECONDS);
}

static bool still_exists(int descriptor) {
    struct stat status;
    return !fstat(descriptor, &status) && status.st_nlink;
}

/* As a wrapper script does. */
static bool parent_shares_output(void) {
    char path[PATH_MAX];
    struct stat theirs, ours;
    (void)snprintf(path, sizeof path, "/proc/%d/fd/1", getppid());
    return !stat(path, &theirs) && !fstat(STDOUT_FILENO, &ours) && theirs.st_dev == ours.st_dev &&
           theirs.st_ino == ours.st_ino;
}

/* A terminal does not tell its writer what is unread. But mpirun removes it once all writers have left and
 * all is read. */
static void leave_terminal(void) {
    double seconds = parent_shares_output() ? BLIND_WAIT_SECONDS : PATIENCE_SECONDS;
    int name = open("/proc/self/fd/1", O_PATH | O_CLOEXEC);
    if (name < 0) return;
    if (freopen("/dev/null", "w", stdout)) wait_while(still_exists, name, seconds);
    (void)close(name);
}

void forwarding_end_output(void) {
    if (!is_under_open_mpi()) return;
    if (isatty(STDOUT_FILENO))
        leave_terminal();
    else
        wait_while(is_unread_pipe, STDOUT_FILENO, PATIENCE_SECONDS);
}

/* Once the mpiexec of MPICH before 4.1 has passed on a signal, it takes exit statuses for 0, so a stopped job
 * would look done. It does return the status of a PMI abort, which MPI_Abort does not send for one rank. */
void forwarding_keep_status(long rank, int status, bool was_signalled) {
    const char *connection = getenv("PMI_FD");
    if (!MPIEXEC_DROPS_STATUSES || !connection || !getenv("MPI_LOCALNRANKS")) return;
    MPI_Barrier(MPI_COMM_WORLD); /* all have cleaned up, and may be killed */
    if (rank != 0 || status == 0 || !was_signalled) return;
    wait_while(is_unread_pipe, STDERR_FILENO, PATIENCE_SECONDS);
    (void)dprintf((int)strtol(connection, NULL, 10), "cmd=abort exitcode=%d\n", status);
}
