/* topn: the whole rows with the largest numbers, overall or per group. */
#include "job.h"

static bool build(Request *request) {
    mpjoin_top *top = &request->plan.top;
    if (!top->order) return job_refuse(request, "topn needs the column to rank by: --order COLUMN");
    if (!top->count) top->count = 10;
    return job_read_operands(request);
}

const Job topn_job = {
    .name = "topn",
    .operands = "INPUT... --order COLUMN",
    .summary = "keep the rows with the largest numbers",
    .description = "Groups come in byte order, and each group's rows best first. Of equal rows the earlier "
                   "wins. Rows whose number is missing are left out and counted.",
    .options =
        (const JobOption[]){
            {"order", "the numbers or times to rank by: a column or an expression"},
            {"top", "how many rows to keep (default: 10)"},
            {"per", "keep so many in each of these groups"},
            {"ascending", "the smallest number is best"},
            {"where", "rank only the rows for which this holds"},
            {"select", "the result's columns (default: all)"},
            {0},
        },
    .groups = TABLE_JOB_OPTIONS | CHECKPOINT_OPTIONS,
    .examples =
        (const Example[]){
            {"The five largest orders", "mpjoin topn order.txt --order 4 --top 5"},
            {"The smallest order of each product",
             "mpjoin topn order.txt --order 4 --per 3 --top 1 --ascending"},
            {0},
        },
    .build = build,
};
