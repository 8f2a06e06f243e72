#include "engine/stats.h"

#include <jansson.h>
#include <math.h>
#include <stdlib.h>

#include "commands/runner.h"
#include "engine/budget.h"
#include "engine/explain.h"

enum { STATS_FORMAT_VERSION = 1 };

typedef enum {
    ROWS_READ,
    BYTES_READ,
    BYTES_SENT,
    BYTES_RECEIVED,
    BYTES_SPILLED,
    MESSAGES,
    PEAK_MEMORY,
    LISTED_BY_RANK,
    ROWS_FILTERED = LISTED_BY_RANK,
    ROWS_REJECTED,
    ROWS_UNRANKED,
    ROWS_UNMATCHED,
    ROWS_WRITTEN,
    VALUES_MISSING,
    HEADERS_REPEATED,
    ROWS_DROPPED,
    BYTES_SHUFFLED,
    COUNTER_COUNT,
} Counter;

typedef struct {
    uint64_t counters[COUNTER_COUNT];
    double busy_seconds, phase_seconds[PHASE_COUNT];
} Figures;

typedef struct {
    uint64_t totals[COUNTER_COUNT], votes;
    Buffer ranks, stages; /* on rank 0: of Figures, and of each rank's StageFigures in turn */
} Gathered;

/* Of the rows that a job reads, only those of its first table count. */
static RowCounts own_counts(const Run *run) {
    RowCounts total = {};
    for (const Stage *stage = run->stages.items; stage < run->stages.items + run->stages.count; stage++) {
        RowCounts counts = stage->counts;
        if (stage->feeds_join && !run->spec->query) counts.read = 0;
        row_counts_add(&total, &counts);
    }
    return total;
}

static Figures own_figures(Run *run) {
    RowCounts rows = own_counts(run);
    cluster_enter(&run->cluster, run->cluster.phase);
    Figures figures = {.busy_seconds = clock_seconds() - run->began - run->cluster.comm.seconds_waited,
                       .counters = {
                           [ROWS_READ] = rows.read,
                           [BYTES_READ] = run->bytes_read,
                           [BYTES_SENT] = run->cluster.comm.traffic.bytes_sent,
                           [BYTES_RECEIVED] = run->cluster.comm.traffic.bytes_received,
                           [BYTES_SPILLED] = run->cluster.store.bytes_spilled,
                           [MESSAGES] = run->cluster.comm.traffic.messages,
                           [PEAK_MEMORY] = process_memory("VmHWM:"), /* getrusage() inherits the parent's */
                           [ROWS_FILTERED] = rows.filtered,
                           [ROWS_REJECTED] = run->rows_rejected,
                           [ROWS_UNMATCHED] = rows.unmatched,
                           [ROWS_UNRANKED] = rows.unranked,
                           [ROWS_WRITTEN] = run->context.rows_written,
                           [VALUES_MISSING] = rows.values_missing,
                           [HEADERS_REPEATED] = rows.headers,
                           [ROWS_DROPPED] = rows.dropped,
                           [BYTES_SHUFFLED] = run->cluster.comm.bytes_shuffled,
                       }};
    memcpy(figures.phase_seconds, run->cluster.phase_seconds, sizeof figures.phase_seconds);
    return figures;
}

/* The sums over the ranks, but the largest peak of memory. */
static bool total_counters(Comm *comm, const Figures *own, uint64_t *totals) {
    memcpy(totals, own->counters, sizeof own->counters);
    TRY(comm_reduce(comm, REDUCE_SUM, totals, COUNTER_COUNT));
    totals[PEAK_MEMORY] = own->counters[PEAK_MEMORY];
    return comm_reduce(comm, REDUCE_MAX, &totals[PEAK_MEMORY], 1);
}

static void fill_outcome(const Run *run, const uint64_t *totals) {
    mpjoin_outcome *outcome = run->outcome;
    outcome->rows_read = totals[ROWS_READ];
    outcome->rows_unmatched = totals[ROWS_UNMATCHED];
    outcome->rows_filtered = totals[ROWS_FILTERED];
    outcome->rows_rejected = totals[ROWS_REJECTED];
    outcome->rows_written = totals[ROWS_WRITTEN];
    outcome->rows_unranked = totals[ROWS_UNRANKED];
    outcome->values_missing = totals[VALUES_MISSING];
    outcome->headers_repeated = totals[HEADERS_REPEATED];
    outcome->rows_dropped = totals[ROWS_DROPPED];
    outcome->bytes_read = totals[BYTES_READ];
    outcome->bytes_shuffled = totals[BYTES_SHUFFLED];
    outcome->bytes_spilled = totals[BYTES_SPILLED];
    outcome->peak_memory = totals[PEAK_MEMORY];
    outcome->seconds = clock_seconds() - run->began;
}

/* Jansson passes a failed allocation on as a NULL value, which the next call refuses. */
static json_t *with(json_t *container, const char *key, json_t *value) {
    if (!(key ? json_object_set_new(container, key, value) : json_array_append_new(container, value)))
        return container;
    json_decref(container);
    return nullptr;
}

static json_t *phases_json(const Run *run, const Figures *all) {
    json_t *phases = json_object();
    for (Phase phase = 0; phase < PHASE_COUNT; phase++) {
        double least = INFINITY, most = 0, sum = 0;
        for (int rank = 0; rank < run->cluster.comm.size; rank++) {
            least = fmin(least, all[rank].phase_seconds[phase]);
            most = fmax(most, all[rank].phase_seconds[phase]);
            sum += all[rank].phase_seconds[phase];
        }
        phases = with(phases, phase_name(phase),
                      json_pack("{sfsfsf}", "min", least, "mean",
                                fmin(fmax(sum / run->cluster.comm.size, least), most), "max", most));
    }
    return phases;
}

static json_t *ranks_json(const Run *run, const Figures *all) {
    static const char *const names[] = {"rows_read",     "bytes_read", "bytes_sent",  "bytes_received",
                                        "bytes_spilled", "messages",   "peak_memory", "busy_seconds"};
    json_t *lists = json_object();
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        json_t *list = json_array();
        for (const Figures *rank = all; rank < all + run->cluster.comm.size; rank++)
            list = with(list, nullptr,
                        i < LISTED_BY_RANK ? json_integer((json_int_t)rank->counters[i])
                                           : json_real(rank->busy_seconds));
        lists = with(lists, names[i], list);
    }
    return lists;
}

/* JSON holds only UTF-8, and a command line may hold any bytes. */
static json_t *text_json(const char *text) {
    char escaped[4096];
    escape_for_terminal(escaped, sizeof escaped, text, text ? strlen(text) : 0);
    return json_string(escaped);
}

static json_t *description_json(Run *run, const Stage *stage) {
    Names lines = {};
    Buffer text = {};
    if (!stage_explain(&run->context, &run->stages, stage, &lines)) return nullptr;
    for (size_t i = 0; i < lines.count; i++)
        if (!buffer_print(&run->cluster.env, &text, "%s%s", i ? "; " : "", lines.items[i])) return nullptr;
    return text_json(text.data);
}

/* `all` has the figures of each rank in turn, by stage. */
static json_t *stage_json(Run *run, const Stage *stage, const StageFigures *all) {
    json_t *rows = json_array(), *sent = json_array(), *received = json_array(), *messages = json_array();
    StageFigures whole = {};
    for (size_t rank = 0; rank < (size_t)run->cluster.comm.size; rank++) {
        const StageFigures *share = &all[rank * run->stages.count + stage->index];
        whole.rows += share->rows;
        whole.seconds = fmax(whole.seconds, share->seconds);
        rows = with(rows, nullptr, json_integer((json_int_t)share->rows));
        sent = with(sent, nullptr, json_integer((json_int_t)share->traffic.bytes_sent));
        received = with(received, nullptr, json_integer((json_int_t)share->traffic.bytes_received));
        messages = with(messages, nullptr, json_integer((json_int_t)share->traffic.messages));
    }
    return json_pack("{sosIsfsIs{sosososo}}", "description", description_json(run, stage), "rows",
                     (json_int_t)whole.rows, "seconds", whole.seconds, "votes",
                     (json_int_t)stage->figures.traffic.votes, "per_rank", "rows", rows, "bytes_sent", sent,
                     "bytes_received", received, "messages", messages);
}

static json_t *stages_json(Run *run, const StageFigures *all) {
    json_t *stages = json_array();
    for (size_t i = 0; i < run->stages.count; i++)
        stages = with(stages, nullptr, stage_json(run, &run->stages.items[i], all));
    return stages;
}

static json_t *user_counters_json(const Reports *reports) {
    json_t *counters = json_object();
    for (size_t i = 0; i < reports_counter_count(reports); i++) {
        const UserCounter *counter = reports_counter(reports, i);
        char name[REPORT_BYTES * sizeof "\\xNN"];
        escape_for_terminal(name, sizeof name, counter->name.text, counter->name.size);
        counters = with(counters, name, json_integer(counter->total));
    }
    return counters;
}

static json_t *stats_json(const Run *run, const Gathered *gathered) {
    const Figures *all = (const Figures *)gathered->ranks.data;
    const mpjoin_outcome *outcome = run->outcome;
    const struct {
        const char *name;
        uint64_t value;
    } counts[] = {
        {"rows_read", outcome->rows_read},
        {"rows_unmatched", outcome->rows_unmatched},
        {"rows_filtered", outcome->rows_filtered},
        {"rows_rejected", outcome->rows_rejected},
        {"rows_unranked", outcome->rows_unranked},
        {"values_missing", outcome->values_missing},
        {"rows_written", outcome->rows_written},
        {"bytes_read", outcome->bytes_read},
        {"bytes_shuffled", outcome->bytes_shuffled},
        {"bytes_spilled", outcome->bytes_spilled},
        {"bytes_sent", gathered->totals[BYTES_SENT]},
        {"messages", gathered->totals[MESSAGES]},
        {"votes", gathered->votes},
        {"peak_memory", outcome->peak_memory},
        {"memory_limit", run->cluster.env.memory_limit},
        {"headers_repeated", outcome->headers_repeated},
        {"rows_dropped", outcome->rows_dropped},
    };
    json_t *stats = json_pack("{sisososisisissss}", "format_version", STATS_FORMAT_VERSION, "job",
                              text_json(run->spec->label), "command", text_json(run->spec->command), "ranks",
                              outcome->ranks, "nodes", outcome->nodes, "cores", run->cluster.comm.cores,
                              "isa", outcome->isa, "strategy", outcome->strategy);
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        stats = with(stats, counts[i].name, json_integer((json_int_t)counts[i].value));
    if (run->context.runner)
        stats = with(stats, "counters", user_counters_json(runner_reports(run->context.runner)));
    stats = with(stats, "seconds", json_real(outcome->seconds));
    return with(with(stats, "phases", phases_json(run, all)), "per_rank", ranks_json(run, all));
}

static bool print_json(Run *run, const Gathered *gathered, Buffer *text) {
    const StageFigures *stages = (const StageFigures *)gathered->stages.data;
    json_t *stats = with(stats_json(run, gathered), "stages", stages_json(run, stages));
    char *printed = json_dumps(stats, JSON_INDENT(2) | JSON_REAL_PRECISION(6));
    bool done = printed ? buffer_print(&run->cluster.env, text, "%s\n", printed)
                        : env_fail(&run->cluster.env, "out of memory");
    free(printed);
    json_decref(stats);
    return done;
}

static bool gather_stages(Run *run, Buffer *all) {
    Buffer mine = {};
    for (size_t i = 0; i < run->stages.count; i++)
        TRY(buffer_append(&run->cluster.env, &mine, &run->stages.items[i].figures, sizeof(StageFigures)));
    return comm_pass(&run->cluster.comm, mine.data, mine.size, TO_ROOT, all);
}

bool stats_gather(Run *run, Output *output) {
    Comm *comm = &run->cluster.comm;
    Figures own = own_figures(run);
    Gathered gathered = {.votes = comm->traffic.votes};
    TRY(total_counters(comm, &own, gathered.totals));
    fill_outcome(run, gathered.totals);
    if (!output) return true;
    Buffer text = {};
    TRY(comm_pass(comm, &own, sizeof own, TO_ROOT, &gathered.ranks) && gather_stages(run, &gathered.stages));
    if (comm->rank == 0) TRY(print_json(run, &gathered, &text));
    return output_document(output, text.data, text.size);
}
