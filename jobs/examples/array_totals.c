/* Totals of arrays in memory: a simulation joins its particles with a table of species, in place.
 *
 *     mpirun -np 4 array_totals
 *
 * prints each species' number of particles and kinetic energy, the same on any number of ranks.
 */
#include <mpjoin/mpjoin.h>
#include <stdio.h>

enum { PARTICLES = 90000, SPECIES = 3 };

static int64_t species[PARTICLES];
static double speed[PARTICLES];

/* Stands for a time step: fills in this rank's particles, and returns how many it has. */
static uint64_t simulate(int rank, int ranks) {
    uint64_t count = 0;
    for (int particle = rank; particle < PARTICLES; particle += ranks, count++) {
        species[count] = particle % SPECIES;
        speed[count] = (particle % 100) / 10.0;
    }
    return count;
}

static int print_row(void *context, const mpjoin_bytes *fields, size_t count) {
    (void)context, (void)count;
    return printf("%.*s: %.*s particles, energy %.*s\n", (int)fields[0].size, fields[0].data,
                  (int)fields[1].size, fields[1].data, (int)fields[2].size, fields[2].data) < 0;
}

int main(int argc, char **argv) {
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);

    const mpjoin_array particles[] = {
        {"species", MPJOIN_INT64, species}, {"speed", MPJOIN_DOUBLE, speed}, {0}};
    const mpjoin_array properties[] = {
        {"species", MPJOIN_INT64, (const int64_t[SPECIES]){0, 1, 2}},
        {"name", MPJOIN_STRING, (const char *[SPECIES]){"helium", "neon", "argon"}},
        {"mass", MPJOIN_DOUBLE, (const double[SPECIES]){4.0026, 20.18, 39.95}},
        {0},
    };
    /* A table is the ranks' shares put together, so only one rank contributes the species. */
    const mpjoin_join lookup = {
        .table = {.name = "properties", .arrays = properties, .rows = rank == 0 ? SPECIES : 0},
        .on = "species",
    };
    const mpjoin_plan plan = {
        .input = {.arrays = particles, .rows = simulate(rank, ranks)},
        .joins = &lookup,
        .join_count = 1,
        .by = "name",
        .aggregates = "count(*), sum(0.5 * mass * speed * speed)",
        .output = {.receive = print_row},
    };
    mpjoin_outcome outcome;
    if (mpjoin_run(&plan, MPI_COMM_WORLD, &outcome) != MPJOIN_OK && rank == 0)
        (void)fprintf(stderr, "array_totals: %s\n", outcome.message);

    MPI_Finalize();
    return (int)outcome.status;
}
