/* Getting the result and the exit status through the launcher intact.
 *
 * mpirun reads standard output and standard error in no fixed order. Open MPI 5 also puts a half-read line
 * of the one before the next line of the other, which takes those bytes out of the result. So the two are
 * never under way together.
 */
#pragma once

#include <stdbool.h>

/* Waits until mpirun has read what was written to standard error. */
void forwarding_await_errors(void);
/* Waits until it has read all standard output, which then goes nowhere. */
void forwarding_end_output(void);

/* Collective, just before MPI ends. `status` is what the process will exit with. */
void forwarding_keep_status(long rank, int status, bool was_signalled);
