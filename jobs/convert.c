/* convert: a table from any format to any other. */
#include "job.h"

const Job convert_job = {
    .name = "convert",
    .operands = "INPUT...",
    .summary = "copy a table into another format",
    .description = "Copies the rows in their order. The output's name, or --format, chooses the format.",
    .options =
        (const JobOption[]){
            {"select", "the result's columns: names, positions or expressions (default: all)"},
            {"where", "keep only the rows for which this holds"},
            {0},
        },
    .groups = TABLE_JOB_OPTIONS,
    .examples =
        (const Example[]){
            {"Text to HDF5, with names for the columns",
             "mpjoin convert order.txt --columns order_id,date,product_id,quantity -o order.h5"},
            {"Two columns of the large orders, compressed",
             "mpjoin convert order.txt --select 1,4 --where 'c4 > 20' -o large.csv.gz"},
            {0},
        },
    .build = job_read_operands,
};
