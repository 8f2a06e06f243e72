/* Starting and ending MPI. Part of the program only, since the library must do neither. */
#pragma once

void world_start(int *rank, int *size);
void world_barrier(void);
void world_end(void);
