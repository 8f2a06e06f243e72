/* Makes the library's calls of the C library fail. Calls from within MPI and HDF5 are not touched. */
#pragma once

enum { NO_FAULT = 0, STUMBLE = -1 };

/* Fails call number `nth` from now, counting from 1. With STUMBLE, every read and write is first interrupted
 * and then cut short, which are not failures. */
void injector_arm(long nth);

/* Returns the name of the function that was made to fail, or NULL if the call never came. */
const char *injector_disarm(void);
