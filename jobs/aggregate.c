/* aggregate: totals by group, after any number of lookups. */
#include "job.h"

static bool build(Request *request) {
    if (!request->plan.aggregates) request->plan.aggregates = "count(*) as count";
    return job_read_operands(request);
}

const Job aggregate_job = {
    .name = "aggregate",
    .operands = "INPUT...",
    .summary = "total any table by group, with lookups and filters",
    .description = "Looks up each row in the joined tables, filters, groups and totals. The first table is "
                   "named input, and a lookup after its file. A key may stand only once in a lookup. Rows "
                   "are sorted by their groups, as bytes.",
    .options =
        (const JobOption[]){
            {"by", "the groups: columns or expressions (default: one row for the whole table)"},
            {"agg", "expressions over totals such as sum and median (default: count(*) as count)"},
            {"where", "keep only the rows for which this holds, after the lookups"},
            {"join", "a table to look rows up in; may be repeated"},
            {"on", "the key of the --join before it: NAME or LEFT=RIGHT, or several with commas"},
            {"as", "a name for the table of the --join before it"},
            {"unmatched", "what to do with a row whose key is not in a lookup (default: stop)"},
            {0},
        },
    .groups = TOTAL_JOB_OPTIONS,
    .examples =
        (const Example[]){
            {"Orders and units per month",
             "mpjoin aggregate order.txt --by 'year_month(c2)' --agg 'count(*), sum(c4)'"},
            {"The mean size of each product's larger orders",
             "mpjoin aggregate order.txt --join product.txt --on 3=1 --where 'input.c4 >= 10' "
             "--by product.c2 --agg 'avg(input.c4)'"},
            {0},
        },
    .build = build,
};
