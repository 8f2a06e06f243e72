/* inject_faults SCENARIO: runs it again and again, failing the Nth call on one rank, for every N and each
 * rank. A run must give the whole result, or fail alike on all ranks and leave out/ as it was. Prints the
 * name of each function that was made to fail. */
#include <fcntl.h>
#include <ftw.h>
#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include "../collective.h"

#include "injector.h"
#include "scenarios.h"

enum { PATIENCE_SECONDS = 60, OPEN_DIRECTORIES = 8 };

static int rank, ranks;
static const Scenario *scenario;
static mpjoin_outcome outcome;
static struct {
    int victim;
    long nth;
    char call[32]; /* that failed; the same on all ranks */
} trial;

void describe_case(void) {
    fprintf(stderr, "%s, seen on rank %d of %d: call %ld (%s) on rank %d; status %d: %s\n", scenario->name,
            rank, ranks, trial.nth, trial.call, trial.victim, outcome.status, outcome.message);
}

static void report_hang(int signal) {
    (void)signal;
    describe_case(); /* NOLINT(bugprone-signal-handler): the process is lost anyway */
    _exit(1);
}

/* ---- The files, which only rank 0 looks at ---- */

static uint64_t digest;

static uint64_t digest_of_file(const char *path) {
    static char bytes[1 << 20];
    FILE *file = fopen(path, "r");
    CHECK(file);
    size_t size = fread(bytes, 1, sizeof bytes, file);
    CHECK(size < sizeof bytes && !fclose(file));
    /* Statistics hold times, so only their ends are compared. */
    size_t first = strstr(path, ".json") && size > 2 ? size - 2 : 0;
    return XXH3_64bits_withSeed(bytes + first, size - first, XXH3_64bits(path, strlen(path)));
}

/* Cleaning up needs these calls too. What stays if they fail is hidden, and the next run sweeps it away. */
static bool tidying_may_have_failed(void) {
    return !strcmp(trial.call, "openat") || !strcmp(trial.call, "opendir") || !strcmp(trial.call, "readdir");
}

static int add_to_digest(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status, (void)place;
    if (outcome.status == MPJOIN_OK && tidying_may_have_failed() && strstr(path, "/.")) return 0;
    digest += kind == FTW_F ? digest_of_file(path) : XXH3_64bits(path, strlen(path));
    return 0;
}

static uint64_t digest_of_outputs(void) {
    digest = 0;
    CHECK(!nftw("out", add_to_digest, OPEN_DIRECTORIES, FTW_PHYS));
    return digest;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static void restore_old_outputs(void) {
    static const char *const paths[] = {"out/result.csv",    "out/result.csv.gz", "out/result.h5",
                                        "out/top.txt",       "out/rejects.csv",   "out/parts/part-r-00007",
                                        "out/parts/_SUCCESS"};
    nftw("out", remove_entry, OPEN_DIRECTORIES, FTW_PHYS | FTW_DEPTH);
    nftw("saved", remove_entry, OPEN_DIRECTORIES, FTW_PHYS | FTW_DEPTH);
    CHECK(!mkdir("out", 0777) && !mkdir("out/parts", 0777));
    for (size_t i = 0; i < LENGTH(paths); i++) {
        FILE *file = fopen(paths[i], "w");
        CHECK(file && fputs("old\n", file) >= 0 && !fclose(file));
    }
}

static size_t count_matches(const char *pattern) {
    glob_t found;
    size_t count = glob(pattern, GLOB_NOSORT, nullptr, &found) ? 0 : found.gl_pathc;
    globfree(&found);
    return count;
}

/* Standard input is a pipe that holds the orders, and standard output a file. */
static void renew_streams(void) {
    static char bytes[1 << 16];
    int ends[2], orders = open("orders.csv", O_RDONLY), printed = creat("printed", 0666);
    ssize_t size = read(orders, bytes, sizeof bytes);
    CHECK(size > 0 && !pipe(ends) && write(ends[1], bytes, (size_t)size) == size);
    CHECK(dup2(ends[0], STDIN_FILENO) >= 0 && dup2(printed, STDOUT_FILENO) >= 0);
    CHECK(!close(ends[0]) && !close(ends[1]) && !close(orders) && !close(printed));
}

/* ---- Runs ---- */

static volatile sig_atomic_t pause_wanted;

static void pause_in_input(void *context, const mpjoin_progress *progress) {
    (void)context;
    pause_wanted |= progress->bytes_done && !strcmp(progress->phase, "map");
}

static void run(long nth, bool pausing) {
    mpjoin_plan plan = scenario->plan;
    plan.overwrite = true;
    plan.tmp = "spill";
    plan.testing.block_size = strcmp(scenario->name, "long-row") ? 8192 : 4000000;
    plan.testing.memory = scenario->spills ? 32768 : 0;
    pause_wanted = false;
    if (pausing) {
        plan.checkpoint.pause = &pause_wanted;
        plan.progress = pause_in_input;
    }
    if (rank == 0 && !plan.output.path) renew_streams();
    MPI_Barrier(MPI_COMM_WORLD);
    alarm(PATIENCE_SECONDS);
    injector_arm(nth);
    mpjoin_status status = mpjoin_run(&plan, MPI_COMM_WORLD, &outcome);
    const char *call = injector_disarm();
    snprintf(trial.call, sizeof trial.call, "%s", call ? call : "");
    MPI_Bcast(trial.call, sizeof trial.call, MPI_CHAR, trial.victim, MPI_COMM_WORLD);
    CHECK(status == outcome.status);
    check_outcome(&outcome, MPI_COMM_WORLD);
    MPI_Barrier(MPI_COMM_WORLD);
}

typedef struct {
    uint64_t old, right, rows_read;
    size_t descriptors;
} Expected;

static uint64_t digest_of_result(void) {
    return digest_of_outputs() + (scenario->plan.output.path ? 0 : digest_of_file("printed"));
}

static void check_aftermath(const Expected *expected) {
    char shared_memory[64];
    snprintf(shared_memory, sizeof shared_memory, "/dev/shm/mpjoin-%d-*", (int)getpid());
    CHECK(count_matches("/proc/self/fd/*") == expected->descriptors);
    CHECK(outcome.status == MPJOIN_OK || (*trial.call && outcome.status == MPJOIN_FAILED));
    if (rank) return;
    CHECK(!count_matches("spill/*") && !count_matches(shared_memory));
    if (outcome.status == MPJOIN_OK)
        CHECK(digest_of_result() == expected->right && outcome.rows_read == expected->rows_read);
    else
        CHECK(digest_of_outputs() == expected->old);
}

/* Returns whether the call came. A job with checkpoints resumes from one, and again after its failure. */
static bool run_trial(const Expected *expected, FILE *report) {
    bool resumes = scenario->plan.checkpoint.directory != nullptr;
    if (rank == 0 && (outcome.status == MPJOIN_OK || resumes)) restore_old_outputs();
    if (resumes) {
        run(NO_FAULT, true);
        CHECK(outcome.status == MPJOIN_PAUSED);
    }
    run(rank == trial.victim ? trial.nth : NO_FAULT, false);
    check_aftermath(expected);
    bool came = *trial.call;
    if (came && rank == 0) fprintf(report, "%s %s\n", trial.call, outcome.status ? "failed" : "survived");
    if (resumes && outcome.status != MPJOIN_OK) {
        run(NO_FAULT, false);
        check_aftermath(expected);
    }
    return came;
}

static Expected run_without_fault(void) {
    Expected expected = {};
    if (rank == 0) {
        restore_old_outputs();
        expected.old = digest_of_outputs();
    }
    run(NO_FAULT, false);
    CHECK(outcome.status == MPJOIN_OK && outcome.rows_written &&
          (outcome.bytes_spilled || !scenario->spills));
    expected.right = rank == 0 ? digest_of_result() : 0;
    expected.rows_read = outcome.rows_read;
    expected.descriptors = count_matches("/proc/self/fd/*");
    return expected;
}

int main(int count, char **arguments) {
    MPI_Init(&count, &arguments);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (count != 2 || !(scenario = scenario_named(arguments[1]))) MPI_Abort(MPI_COMM_WORLD, 2);
    FILE *report = fdopen(dup(STDOUT_FILENO), "w");
    CHECK(report && signal(SIGALRM, report_hang) != SIG_ERR);

    Expected expected = run_without_fault();
    for (trial.victim = 0; trial.victim < ranks; trial.victim++) {
        trial.nth = STUMBLE;
        run_trial(&expected, report);
        for (trial.nth = 1; run_trial(&expected, report);)
            trial.nth++;
    }
    CHECK(!fclose(report));
    MPI_Finalize();
    return 0;
}
