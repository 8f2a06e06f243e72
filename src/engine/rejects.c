/* A query may scan a table several times, and each scan may find the same row bad. So the records of all
 * scans of a table are sorted together by their file and line, and a line is listed as the first scan has it.
 */
#include "engine/rejects.h"

#include "exchange/order.h"
#include "io/progress.h"

enum { PATH, LINE, REASON, ROW, COLUMN_COUNT };
enum { FIELD_PLACE, FIELD_SCAN, FIELD_REASON, FIELD_ROW, FIELD_COUNT }; /* of a record that is sorted */

typedef struct {
    const ScanProgress *progress;
    size_t scan;
    Spool *placed;
} Placer;

/* Positions depend on a scan's blocks, so the line takes the place of the position within the file. */
static bool place_records(void *context, Page page) {
    const Placer *placer = context;
    const ScanProgress *progress = placer->progress;
    FOR_RECORDS (record, page) {
        Cell cells[FIELD_COUNT] = {[FIELD_SCAN] = ordinal_cell(placer->scan)};
        field_read(field_read(field_read(record, &cells[FIELD_PLACE]), &cells[FIELD_REASON]),
                   &cells[FIELD_ROW]);
        uint64_t position = ordinal_of(cells[FIELD_PLACE]);
        cells[FIELD_PLACE] = ordinal_cell(
            progress_position(progress, position >> progress->file_shift, progress_line(progress, position)));
        TRY(record_append(placer->placed, (const Cell *[]){cells, cells + 1, cells + 2, cells + 3},
                          FIELD_COUNT, 0));
    }
    return true;
}

typedef struct {
    Run *run;
    Output *output;
    Column *columns;
    const ScanProgress *progress;
    Cell place, scan; /* of the row that was listed last */
} Lister;

static bool write_records(Lister *lister, const Records *records) {
    const ScanProgress *progress = lister->progress;
    Column *columns = lister->columns;
    size_t count = 0;
    for (size_t i = 0; i < records->count; i++) {
        Cell place, scan;
        const char *rest = field_read(field_read(records->items[i], &place), &scan);
        if (cell_equal(place, lister->place) && !cell_equal(scan, lister->scan)) continue;
        lister->place = place;
        lister->scan = scan;
        const char *path = progress_path(progress, ordinal_of(place));
        batch_read_row(columns + REASON, COLUMN_COUNT - REASON, count, rest);
        columns[PATH].cells[count] = cell_of(path, strlen(path));
        columns[LINE].ints[count++] =
            (int64_t)(ordinal_of(place) & (((uint64_t)1 << progress->file_shift) - 1));
    }
    column_measure(&columns[LINE], count, 0);
    lister->run->rows_rejected += count;
    Column *all[] = {&columns[PATH], &columns[LINE], &columns[REASON], &columns[ROW]};
    if (count) TRY(output_write(lister->output, all, count));
    return true;
}

/* It leaves nothing for the later references to the table. */
static bool list_table(Run *run, size_t table, Output *output, Column *columns) {
    Cluster *cluster = &run->cluster;
    Spool placed = {.store = &cluster->store};
    for (size_t scan = 0; scan < run->plan.table_count; scan++) {
        ScanProgress *progress = &run->context.progress[scan];
        if (run->tables[scan].files == run->tables[table].files)
            TRY(spool_visit(&progress->rejects, SPOOL_CONSUME, place_records,
                            &(Placer){progress, scan, &placed}));
    }
    Lister lister = {run, output, columns, .progress = &run->context.progress[table]};
    Sorter sorter = {.store = &cluster->store, .keys = FIELD_SCAN + 1};
    Records records;
    TRY(order_records(cluster, &placed, FIELD_PLACE + 1, &sorter));
    do
        TRY(sorter_read(&sorter, &records) && write_records(&lister, &records));
    while (records.count);
    return end_wave(cluster, output);
}

bool rejects_write(Run *run, Output *output) {
    static const OutputColumn descriptions[] = {
        {.name = "path"},
        {.name = "line", .style = {TYPE_NUMBER, .places = DECIMAL_SHORTEST}},
        {.name = "reason"},
        {.name = "row"}};
    size_t tables = run->plan.table_count,
           first = run->spec->query ? 0 : 1; /* a job reads its lookups first */
    Column *columns = columns_new(&run->cluster.env, COLUMN_COUNT);
    TRY(columns && output_begin(output, descriptions, COLUMN_COUNT, tables));
    for (size_t i = 0; i < tables; i++)
        TRY(list_table(run, (first + i) % tables, output, columns));
    return true;
}
