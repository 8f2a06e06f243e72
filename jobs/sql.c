/* sql: any query, over tables that it names by path or by name. */
#include <string.h>

#include "job.h"

static bool looks_like_file(const char *operand) {
    const char *dot = strrchr(operand, '.');
    return dot && !strcmp(dot, ".sql") && !strpbrk(operand, " \t\n");
}

static bool build(Request *request) {
    if (request->query_file && request->path_count)
        return job_refuse(request,
                          "sql takes a query or -f FILE, but not both; name tables with --table NAME=PATH");
    if (!request->query_file && !request->path_count)
        return job_refuse(request, "sql needs a query, or -f FILE");
    if (request->path_count > 1)
        return job_refuse(request,
                          "sql takes one query, but got %zu arguments: put the query in double quotes",
                          request->path_count);
    if (request->path_count && looks_like_file(request->paths[0]))
        return job_refuse(request, "to read the query from a file, pass -f %.200s", request->paths[0]);
    request->plan.query = request->query_file ? "" : request->paths[0]; /* the file is read once MPI runs */
    return true;
}

const Job sql_job = {
    .name = "sql",
    .operands = "QUERY",
    .summary = "answer a query in SQL",
    .description =
        "Runs one select statement, in DuckDB's dialect: joins, subqueries, groups, windows and set "
        "operations. A table is a path in single quotes, or a name from --table or --tables. In the "
        "input options, a path goes by its stem: 'data/orders.csv' is orders.",
    .options =
        (const JobOption[]){
            {"file", "read the query from this file, or from standard input if it is -"},
            {"table", "give a path a name; may be repeated"},
            {"tables", "name each file and folder in DIR by its stem; only those in the query are opened"},
            {0},
        },
    .groups = TABLE_JOB_OPTIONS | CHECKPOINT_OPTIONS,
    .examples =
        (const Example[]){
            {"The three largest orders", "mpjoin sql \"select * from 'order.txt' order by c4 desc limit 3\""},
            {"Revenue per product, on 16 ranks",
             "mpirun -np 16 mpjoin sql --table o=order.txt --table p=product.txt "
             "'select p.c2, sum(o.c4 * p.c3) from o join p on o.c3 = p.c1 group by 1 order by 1'"},
            {0},
        },
    .build = build,
};
