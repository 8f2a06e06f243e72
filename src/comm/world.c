#include "comm/world.h"

#include <mpi.h>
#include <stddef.h>

void world_start(int *rank, int *size) {
    MPI_Init(nullptr, nullptr);
    MPI_Comm_rank(MPI_COMM_WORLD, rank);
    MPI_Comm_size(MPI_COMM_WORLD, size);
}

void world_barrier(void) {
    MPI_Barrier(MPI_COMM_WORLD);
}

void world_end(void) {
    MPI_Finalize();
}
