/* The report job: rank 0 draws the page, which is published as any other output is. */
#include "cli/report.h"

#include <sys/stat.h>

#include "cli/report_page.h"
#include "comm/world.h"
#include "io/output/output.h"

static bool check(Request *request) {
    if (!request->path_count) return job_refuse(request, "report needs at least one file that --stats wrote");
    if (!request->plan.output.path)
        return job_refuse(request, "report needs a name for its page: -o report.html");
    return true;
}

const Job report_job = {
    .name = "report",
    .operands = "STATS.json... -o PAGE.html",
    .summary = "plot phases, balance and scaling from --stats files",
    .description = "Writes one HTML page that needs no other file. Runs of one job with equal rows form a "
                   "strong scaling series, and runs with equal rows per rank a weak one.",
    .options =
        (const JobOption[]){
            {"output", "the page"},
            {"overwrite", "replace the page if it exists"},
            {"quiet", "accepted as by the other jobs; report prints only errors"},
            {0},
        },
    .examples =
        (const Example[]){
            {"Two runs side by side", "mpjoin report one-rank.json two-ranks.json -o report.html"},
            {0},
        },
    .build = check,
};

/* So that the page never replaces one of them. One that cannot be found is reported when it is loaded. */
static bool describe_inputs(const Request *request, Table *table) {
    TRY(table->files = env_alloc(request->env, request->path_count * sizeof *table->files));
    for (size_t i = 0; i < request->path_count; i++) {
        struct stat facts = {};
        (void)stat(request->paths[i], &facts);
        table->files[table->file_count++] =
            (TableFile){.path = request->paths[i], .device = facts.st_dev, .inode = facts.st_ino};
    }
    return true;
}

static bool draw(const Request *request, Buffer *page) {
    RunStats *runs;
    return runs_load(request->env, request->paths, request->path_count, &runs) &&
           report_page(request->env, runs, request->path_count, page);
}

/* What the Env's clean-ups refer to, so it lives until the Env closes. */
typedef struct {
    Comm comm;
    Store store;
    Table inputs;
    OutputSite site;
} Workplace;

static bool publish(const Request *request, Workplace *place) {
    place->site = (OutputSite){.comm = &place->comm,
                               .store = &place->store,
                               .overwrite = request->plan.overwrite,
                               .inputs = &place->inputs,
                               .input_count = 1};
    Output *output;
    Buffer page = {};
    TRY(store_open(&place->store, request->env, "/tmp") && describe_inputs(request, &place->inputs));
    mpjoin_output spec = {.path = request->plan.output.path, .format = MPJOIN_FORMAT_TEXT};
    TRY(output_open(&place->site, &spec, &output));
    if (place->comm.rank == 0) TRY(draw(request, &page));
    return output_document(output, page.data, page.size) && output_publish(&place->site, &output, 1);
}

Error report_write(const Request *command_line, const volatile sig_atomic_t *cancel) {
    Env env = {.memory_limit = (size_t)1 << 30, .cancel = cancel};
    Request request = *command_line;
    request.env = &env;
    Workplace place = {};
    bool published = comm_open(&place.comm, &env, world_comm()) && publish(&request, &place);
    comm_conclude(&place.comm, published);
    Error error = env.error;
    comm_close(&place.comm);
    env_close(&env);
    return error;
}
