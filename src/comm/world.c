#include "comm/world.h"

void world_start(bool has_threads, int *rank, int *size) {
    if (has_threads)
        MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &(int){0});
    else
        MPI_Init(nullptr, nullptr);
    world_locate(rank, size);
}

void world_locate(int *rank, int *size) {
    MPI_Comm_rank(MPI_COMM_WORLD, rank);
    MPI_Comm_size(MPI_COMM_WORLD, size);
}

MPI_Comm world_comm(void) {
    return world_has_started() ? MPI_COMM_WORLD : MPI_COMM_SELF;
}

void world_barrier(void) {
    MPI_Barrier(MPI_COMM_WORLD);
}

void world_broadcast(void *bytes, size_t size) {
    if (world_has_started()) MPI_Bcast(bytes, (int)size, MPI_BYTE, 0, MPI_COMM_WORLD);
}

bool world_agree(bool holds) {
    int all = holds;
    if (world_has_started()) MPI_Allreduce(MPI_IN_PLACE, &all, 1, MPI_INT, MPI_LAND, MPI_COMM_WORLD);
    return all != 0;
}

void world_end(void) {
    MPI_Finalize();
}

bool world_has_started(void) {
    int has;
    MPI_Initialized(&has);
    return has;
}

bool world_has_ended(void) {
    int has;
    MPI_Finalized(&has);
    return has;
}

MPI_Comm world_comm_of(int handle) {
    return MPI_Comm_f2c(handle);
}

bool world_is_intercomm(MPI_Comm comm) {
    int is;
    MPI_Comm_test_inter(comm, &is);
    return is;
}
