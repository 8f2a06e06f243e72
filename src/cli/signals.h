/* Signals only raise flags, so that a job always ends by its own clean-up. */
#pragma once

#include <signal.h>

typedef struct {
    volatile sig_atomic_t pause;       /* SIGUSR1 */
    volatile sig_atomic_t cancel;      /* SIGTERM, SIGINT or SIGHUP */
    volatile sig_atomic_t broken_pipe; /* SIGPIPE */
} Signals;

const Signals *signals_catch(void);
/* SIGUSR1 waits until this is called, after MPI has started: MPICH takes the signal for itself there. */
void signals_admit_pause(void);
/* Catches SIGBUS, so that readers may map files. Call it after MPI has installed its own handlers. */
void signals_allow_views(void);
