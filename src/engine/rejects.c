#include "engine/rejects.h"

#include "exchange/order.h"
#include "io/progress.h"

enum { PATH, LINE, REASON, ROW, COLUMN_COUNT };

static bool write_records(const ScanProgress *progress, const Records *records, Column *columns,
                          Output *output) {
    for (size_t i = 0; i < records->count; i++) {
        batch_read_row(columns + LINE, REJECT_WIDTH, i, records->items[i]);
        uint64_t position = ordinal_of(columns[LINE].cells[i]);
        const char *path = progress_path(progress, position);
        columns[PATH].cells[i] = cell_of(path, strlen(path));
        columns[LINE].ints[i] = (int64_t)progress_line(progress, position);
    }
    column_measure(&columns[LINE], records->count, 0);
    Column *all[] = {&columns[PATH], &columns[LINE], &columns[REASON], &columns[ROW]};
    if (records->count) TRY(output_write(output, all, records->count));
    return true;
}

bool rejects_write(Run *run, Output *output) {
    static const OutputColumn descriptions[] = {
        {.name = "path"},
        {.name = "line", .style = {TYPE_NUMBER, .places = DECIMAL_SHORTEST}},
        {.name = "reason"},
        {.name = "row"}};
    size_t tables = run->plan.table_count;
    Column *columns = columns_new(&run->cluster.env, COLUMN_COUNT);
    TRY(columns && output_begin(output, descriptions, COLUMN_COUNT, tables));
    for (size_t i = 1; i <= tables; i++) {
        ScanProgress *progress = &run->context.progress[i % tables];
        Sorter sorter = {.store = &run->cluster.store, .keys = 1};
        Records records;
        TRY(order_records(&run->cluster, &progress->rejects, 1, &sorter));
        do
            TRY(sorter_read(&sorter, &records) && write_records(progress, &records, columns, output));
        while (records.count);
        TRY(end_wave(&run->cluster, output));
    }
    return true;
}
