/* Getting the result and the exit status through the launcher intact.
 *
 * Open MPI 5 puts a half-read line of standard output before the next line of standard error, which takes
 * those bytes out of the result. So under its mpirun the two are never under way together.
 */
#pragma once

#include "mpjoin/mpjoin.h"

/* Whether the plan writes anything to standard output. */
bool forwarding_carries_result(const mpjoin_plan *plan);

/* Waits until mpirun has read what was written to standard error. */
void forwarding_await_errors(void);
/* Waits until it has read all standard output, which then goes nowhere. Returns false if there is no
 * telling, as behind a wrapper script. */
bool forwarding_end_output(void);

/* Collective, just before MPI ends. `status` is what the process will exit with. */
void forwarding_keep_status(long rank, int status, bool was_signalled);
