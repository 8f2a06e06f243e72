/* join: the rows of two tables, matched by key. */
#include "job.h"

static bool build(Request *request) {
    if (request->path_count != 2)
        return job_refuse(request, "join takes two paths, LEFT and RIGHT, but got %zu", request->path_count);
    if (!request->on) return job_refuse(request, "join needs a key: --on NAME, or --on LEFT=RIGHT");

    request->joins[request->plan.join_count++] = (mpjoin_join){
        .on = request->on,
        .how = job_was_given(request, "how") ? request->how : MPJOIN_INNER,
    };
    return job_set_table(request, &request->plan.input, "left", request->paths[0]) &&
           job_set_table(request, &request->joins[0].table, "right", request->paths[1]);
}

const Job join_job = {
    .name = "join",
    .operands = "LEFT RIGHT --on KEYS",
    .summary = "match the rows of two tables by key",
    .description = "Joins as SQL does: duplicate keys multiply, and an empty key matches nothing. The tables "
                   "are named left and right. Rows come in the left table's order, followed by any that only "
                   "the right table has.",
    .options =
        (const JobOption[]){
            {"on", "the key: NAME or LEFT=RIGHT, or several with commas; a number is a position"},
            {"how", "the kind of join (default: inner)"},
            {"select", "the result's columns (default: the left ones, then the right ones that are no keys)"},
            {"where", "keep only the joined rows for which this holds"},
            {0},
        },
    .groups = TABLE_JOB_OPTIONS,
    .examples =
        (const Example[]){
            {"Each order with its product's name and price", "mpjoin join order.txt product.txt --on 3=1"},
            {"The products that never sold", "mpjoin join product.txt order.txt --on 1=3 --how anti"},
            {0},
        },
    .build = build,
};
