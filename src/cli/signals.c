/* The program's signal handlers. */
#include "cli/signals.h"

#include <stdlib.h>

#include "io/view.h"

static Signals received;
static struct sigaction earlier_bus_action;

static void note(int number) {
    if (number == SIGUSR1)
        received.pause = 1;
    else if (number == SIGPIPE)
        received.broken_pipe = 1;
    else
        received.cancel = 1;
}

static void handle(int number, unsigned flags) {
    struct sigaction action = {.sa_handler = note, .sa_flags = (int)flags};
    sigaction(number, &action, nullptr);
}

/* Leaves alone what nohup, or a shell that starts a background job, has chosen to ignore. */
static void handle_unless_ignored(int number, unsigned flags) {
    struct sigaction before;
    if (sigaction(number, nullptr, &before) == 0 && before.sa_handler != SIG_IGN) handle(number, flags);
}

static void mask_pause(int how) {
    sigset_t pause;
    sigemptyset(&pause);
    sigaddset(&pause, SIGUSR1);
    (void)pthread_sigmask(how, &pause, nullptr);
}

void signals_admit_pause(void) {
    handle(SIGUSR1, SA_RESTART);
    mask_pause(SIG_UNBLOCK);
}

/* Either way, the instruction that faulted runs again. */
static void mend_view(int number, siginfo_t *fault, void *) {
    if (!views_mend(fault->si_addr)) sigaction(number, &earlier_bus_action, nullptr);
}

/* A view saves a job that reads little only a few milliseconds, which are not worth the risk of a fault. */
void signals_allow_views(void) {
    size_t after_bytes = getenv("MPJOIN_TEST_VIEWS") ? 0 : 24 * MIB;
    struct sigaction action = {.sa_sigaction = mend_view, .sa_flags = SA_SIGINFO};
    if (sigaction(SIGBUS, &action, &earlier_bus_action) == 0) views_allow(after_bytes);
}

const Signals *signals_catch(void) {
    mask_pause(SIG_BLOCK);
    /* Without SA_RESTART, so that a read from an idle pipe returns. A second Ctrl-C kills. */
    handle(SIGTERM, 0);
    handle_unless_ignored(SIGINT, SA_RESETHAND);
    handle_unless_ignored(SIGHUP, 0);
    handle_unless_ignored(SIGPIPE, SA_RESTART);
    (void)signal(SIGXFSZ, SIG_IGN); /* the write fails instead */
    (void)signal(SIGCHLD, SIG_DFL); /* were it ignored, no command's status could be read */
    return &received;
}

/* MPI's libraries can take half a second to set themselves up before main(). They may install their own
 * handlers in that time, so main() installs ours again. */
static void catch_early(void) {
    signals_catch();
}

__attribute__((section(".preinit_array"), used)) static void (*const before_libraries)(void) = catch_early;
