/* Starting and ending MPI. Part of the program and of the Python package only, since the library must do
 * neither. */
#pragma once

#include <mpi.h>
#include <stddef.h>

void world_start(bool has_threads, int *rank, int *size);
void world_locate(int *rank, int *size);
void world_barrier(void);
void world_end(void);

/* A process that has not started MPI is a world of its own to these three. */
MPI_Comm world_comm(void);
/* From rank 0; less than 2 GiB. */
void world_broadcast(void *bytes, size_t size);
/* Whether it holds on all ranks. */
bool world_agree(bool holds);

/* For a process in which other code may start and end MPI, and make communicators. */
bool world_has_started(void);
bool world_has_ended(void);
/* From its handle in Fortran, which is how mpi4py passes one on. */
MPI_Comm world_comm_of(int handle);
bool world_is_intercomm(MPI_Comm comm);
