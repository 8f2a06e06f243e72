/* An output's life: picks its format and place, and hands its rows to the writer for that format. */
#include "io/output/output.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "io/arrow/writer.h"
#include "io/hdf5/write/writer.h"
#include "io/output/aligned.h"
#include "io/output/delimited.h"
#include "io/parquet/write/writer.h"
#include "io/relay.h"
#include "io/xlsx/writer.h"
#include "spill/record.h"

typedef enum {
    AS_LINES,   /* text, csv, tsv */
    AS_TABLE,   /* records until all are measured, then lines from rank 0 */
    AS_RECORDS, /* for the caller's function */
    AS_HDF5,
    AS_PARQUET,
    AS_XLSX,
    AS_ARROW,
    AS_DOCUMENT,
} Writing;

struct Output {
    Env *env;
    Comm *comm;
    Store *store;
    const char *command;
    mpjoin_output spec; /* with its format settled, and no path for standard output */
    Writing writing;
    Target target; /* on other ranks than 0: only `name`, `kind` and `draft` */
    Draft draft;
    Sink sink;
    int device; /* open while a stream other than standard output is written; else -1 */

    const OutputColumn *columns;
    size_t width;
    const Cell **text; /* by column: the current batch */
    Buffer printed;    /* the text of its columns that hold none */
    Arena arena;

    Delimited lines;
    Hdf5Writer *hdf5;
    Staging staging;
    Workbook *workbook; /* on rank 0 */
    ArrowResult *arrow;
    AlignedTable table;
    Spool records;
    Cell *row;
    mpjoin_bytes *fields;
    Buffer line;
};

/* ---- Opening ---- */

static bool has_draft(const Output *output) {
    return output->target.kind == TARGET_FILE || output->target.kind == TARGET_PARTS;
}

static bool settle_target(Output *output, OutputSite *site) {
    Target *target = &output->target;
    TRY(target_resolve(target, site));
    if (!has_draft(output)) return true;
    TRY(target_check(target, site) && target_sweep(target));
    /* The sweep may have put an old output back. */
    return target_check(target, site) && target_prepare(target);
}

/* Rank 0 looks at the path, and tells the others its kind in one byte, then the draft's path. */
static bool open_path(Output *output, OutputSite *site) {
    Target *target = &output->target;
    Buffer news = {};
    if (output->comm->rank == 0) {
        TRY(settle_target(output, site));
        TRY(buffer_print(output->env, &news, "%d%s", (int)target->kind,
                         has_draft(output) ? target->draft : ""));
        TRY(buffer_append(output->env, &news, "", 1));
    }
    TRY(comm_broadcast(output->comm, 0, &news));
    target->kind = (TargetKind)(news.data[0] - '0');
    target->draft = news.data + 1;
    if (!has_draft(output)) return true;
    const char *extension = target->kind == TARGET_PARTS ? part_extension(output->spec.format) : nullptr;
    return draft_open(&output->draft, output->comm, output->store, target->name, target->draft, extension);
}

static void close_device(void *resource) {
    const Output *output = resource;
    if (output->device >= 0) close(output->device);
}

static bool check_spec(Env *env, const mpjoin_output *spec) {
    if (spec->path && spec->receive)
        return env_refuse(env, "%s: an output has a path or a function that receives it, not both",
                          spec->path);
    if (spec->arrow && (spec->path || spec->receive))
        return env_refuse(env, "an output that is an Arrow stream can have no path, and no function");
    if ((unsigned)spec->format > MPJOIN_FORMAT_XLSX) return env_refuse(env, "unknown output format");
    if ((unsigned)spec->compression > MPJOIN_COMPRESSION_NONE) return env_refuse(env, "unknown compression");
    return true;
}

static Writing choose_writing(const mpjoin_output *spec) {
    if (spec->receive) return AS_RECORDS;
    if (spec->arrow) return AS_ARROW;
    switch (spec->format) {
    case MPJOIN_FORMAT_TABLE: return AS_TABLE;
    case MPJOIN_FORMAT_HDF5: return AS_HDF5;
    case MPJOIN_FORMAT_PARQUET: return AS_PARQUET;
    case MPJOIN_FORMAT_XLSX: return AS_XLSX;
    default: return AS_LINES;
    }
}

/* Binary formats need a file in which they can seek. */
static bool check_format_fits(const Output *output) {
    Env *env = output->env;
    const char *name = output->target.name;
    bool is_compressed = output->sink.compressor.compression != UNCOMPRESSED;
    if (output->writing == AS_PARQUET && (!has_draft(output) || is_compressed))
        return env_refuse(env,
                          "%s: Parquet goes only to a directory, or to a regular file that is not compressed "
                          "as a whole, as in -o result.parquet",
                          name);
    if (output->spec.compression && output->writing != AS_PARQUET)
        return env_refuse(
            env, "%s: --compression is for Parquet; to compress text, end the name in .gz or .zst", name);
    if (output->writing == AS_HDF5 && (output->target.kind != TARGET_FILE || is_compressed))
        return env_refuse(
            env, "%s: HDF5 goes only to a regular file that is not compressed, as in -o result.h5", name);
    if (output->writing == AS_XLSX && (output->target.kind != TARGET_FILE || is_compressed))
        return env_refuse(
            env, "%s: Excel goes only to a regular file that is not compressed, as in -o result.xlsx", name);
    return true;
}

bool output_open(OutputSite *site, const mpjoin_output *spec, Output **opened) {
    Env *env = site->comm->env;
    Output *output = *opened = env_alloc(env, sizeof *output);
    TRY(output);
    *output = (Output){.env = env, .comm = site->comm, .store = site->store, .command = site->command};
    output->spec = *spec;
    output->device = -1;
    output->records.store = site->store;
    TRY(env_defer(env, close_device, output));
    TRY(check_spec(env, spec));
    if (spec->path && !strcmp(spec->path, "-")) output->spec.path = nullptr;

    const char *name = output->spec.path ? spec->path : spec->arrow ? "the result" : "standard output";
    TargetKind kind = spec->receive || spec->arrow ? TARGET_NOWHERE : TARGET_STREAM;
    output->target = (Target){.env = env, .name = name, .kind = kind, .overwrite = site->overwrite};
    Compression compression = compression_of(name);
    TRY(settle_format(env, name, &output->spec.format));
    if (output->spec.path) TRY(open_path(output, site));
    sink_open(&output->sink, site->comm, site->store, name, output->target.kind,
              has_draft(output) ? &output->draft : nullptr);
    output->sink.compressor.compression = compression;

    output->writing = choose_writing(&output->spec);
    TRY(check_format_fits(output));
    if (output->writing == AS_XLSX && site->comm->rank == 0) TRY(output->workbook = workbook_load(env, name));
    return comm_agree(site->comm);
}

/* The plain format is the one without a header. The parts' extension has been chosen by now. */
bool output_make_verbatim(Output *output) {
    if (output->writing != AS_LINES)
        return env_refuse(output->env, "%s: what the commands print can only be written as text",
                          output->spec.receive ? "the function that receives the result"
                                               : output->target.name);
    output->spec.format = MPJOIN_FORMAT_TEXT;
    return true;
}

/* ---- Rows ---- */

static bool is_staged(const Output *output) {
    return output->writing == AS_HDF5 || output->writing == AS_PARQUET || output->writing == AS_XLSX ||
           output->writing == AS_ARROW;
}

bool output_begin(Output *output, const OutputColumn *columns, size_t column_count, uint64_t waves) {
    Env *env = output->env;
    output->columns = columns;
    output->width = column_count;
    if (is_staged(output)) {
        TRY(staging_open(&output->staging, output->comm, output->store, output->target.name, columns,
                         column_count));
        if (output->writing == AS_HDF5)
            TRY(output->hdf5 = hdf5_writer_open(&output->staging, &output->draft));
        return true;
    }
    TRY(output->text = env_alloc(env, column_count * sizeof(Cell *)));
    if (output->writing == AS_LINES) {
        TRY(delimited_open(&output->lines, &output->sink, output->spec.format, column_count));
        if (sink_takes_preamble(&output->sink)) TRY(delimited_write_header(&output->lines, columns));
        return sink_begin(&output->sink, waves);
    }
    TRY(output->row = env_alloc(env, column_count * sizeof(Cell)));
    TRY(output->fields = env_alloc(env, column_count * sizeof(mpjoin_bytes)));
    if (output->writing == AS_TABLE) TRY(aligned_open(&output->table, env, columns, column_count));
    return true;
}

static bool print_batch(Output *output, Column *const *columns, size_t count) {
    size_t padded = (count + BATCH_PADDING - 1) / BATCH_PADDING * BATCH_PADDING + BATCH_PADDING;
    arena_reset(output->env, &output->arena);
    TRY(buffer_reserve(output->env, &output->printed, output->width * padded * sizeof(Cell)));
    Cell *room = (Cell *)output->printed.data;
    for (size_t i = 0; i < output->width; i++) {
        Style style = output->columns[i].style;
        TRY(output->text[i] = print_column(output->env, &output->arena, columns[i], count, style, room));
        if (output->text[i] == room) room += padded;
    }
    return true;
}

bool output_write(Output *output, Column *const *columns, size_t count) {
    if (!count) return true;
    if (is_staged(output)) return staging_add(&output->staging, columns, count);
    TRY(print_batch(output, columns, count));
    if (output->writing == AS_LINES)
        return delimited_write(&output->lines, output->columns, output->text, count);
    if (output->writing == AS_TABLE) TRY(aligned_measure(&output->table, output->text, count));
    return records_append(&output->records, output->text, output->width, count);
}

bool output_write_verbatim(Output *output, Page text) {
    return sink_append(&output->sink, text.data, text.size);
}

bool output_seal(Output *output, uint64_t *size) {
    if (output->writing == AS_LINES) return sink_seal(&output->sink, size);
    if (is_staged(output)) return staging_seal(&output->staging, size);
    *size = 0;
    return spool_next_tag(&output->records);
}

bool output_place(Output *output, const uint64_t *sizes) {
    if (is_staged(output)) TRY(staging_place(&output->staging, sizes));
    if (output->writing == AS_XLSX) return xlsx_check_size(&output->staging);
    if (output->writing == AS_LINES) return sink_place(&output->sink, sizes);
    return true;
}

static bool flush_line(Output *output) {
    size_t size = output->line.size;
    output->line.size = 0;
    return sink_append(&output->sink, output->line.data, size);
}

static bool deliver_row(Output *output) {
    if (output->writing == AS_TABLE)
        return aligned_print_row(&output->table, output->row, &output->line) && flush_line(output);
    for (size_t i = 0; i < output->width; i++)
        output->fields[i] = (mpjoin_bytes){cell_data(&output->row[i]), cell_size(output->row[i])};
    int status = output->spec.receive(output->spec.context, output->fields, output->width);
    if (status) return env_fail(output->env, "the function that receives the result returned %d", status);
    return true;
}

static bool deliver_records(void *context, Page page) {
    Output *output = context;
    FOR_RECORDS (record, page) {
        const char *at = record;
        for (size_t i = 0; i < output->width; i++)
            at = field_read(at, &output->row[i]);
        TRY(deliver_row(output));
    }
    return env_proceed(output->env);
}

static bool print_table(Output *output) {
    TRY(aligned_agree(&output->table, output->comm));
    if (output->comm->rank == 0)
        TRY(aligned_print_header(&output->table, &output->line) && flush_line(output));
    TRY(relay_pages(output->comm, &output->records, TO_ROOT, deliver_records, output));
    spool_clear(&output->records);
    return true;
}

bool output_finish(Output *output) {
    if (output->writing == AS_HDF5) return hdf5_writer_finish(output->hdf5, output->command);
    if (output->writing == AS_PARQUET)
        return parquet_write(&output->staging, &output->draft, output->spec.compression);
    if (output->writing == AS_XLSX) return xlsx_write(&output->staging, &output->draft, output->workbook);
    if (output->writing == AS_ARROW)
        return (output->arrow = arrow_write(&output->staging, output->spec.scattered));
    if (output->writing == AS_TABLE) TRY(print_table(output));
    return sink_finish(&output->sink);
}

bool output_document(Output *output, const char *bytes, size_t size) {
    output->writing = AS_DOCUMENT;
    output->sink.compressor.compression = UNCOMPRESSED;
    if (output->comm->rank == 0) TRY(sink_append(&output->sink, bytes, size));
    return sink_finish(&output->sink);
}

/* ---- Publishing ---- */

static bool deliver_to_caller(Output *output) {
    if (!output->spec.scattered)
        return relay_pages(output->comm, &output->records, TO_ROOT, deliver_records, output);
    while (spool_page_count(&output->records)) {
        Page page;
        TRY(spool_take(&output->records, &page) && deliver_records(output, page));
    }
    return true;
}

/* A FIFO is opened only now, since that waits for its reader. */
static bool deliver_to_stream(Output *output) {
    const char *name = output->target.name;
    output->env->heartbeat = nullptr; /* no progress report may cut into the rows, or follow them closely */
    if (output->comm->rank == 0 && output->spec.path) {
        output->device = open(name, O_WRONLY | O_APPEND | O_NOCTTY | O_CLOEXEC);
        if (output->device < 0) return fail_to_write(output->env, name);
    } else if (output->comm->rank == 0 && fflush(stdout)) { /* what the caller has printed comes first */
        return fail_to_write(output->env, name);
    }
    TRY(sink_release(&output->sink, output->spec.path ? output->device : STDOUT_FILENO));
    int device = output->device;
    output->device = -1;
    if (device >= 0 && close(device)) return fail_to_write(output->env, name);
    return true;
}

static bool deliver(Output *output) {
    if (output->writing == AS_RECORDS) return deliver_to_caller(output);
    if (output->writing == AS_ARROW) return arrow_deliver(output->env, output->arrow, output->spec.arrow);
    if (output->target.kind == TARGET_STREAM) return deliver_to_stream(output);
    return true;
}

bool output_publish(OutputSite *site, Output *const *outputs, size_t count) {
    TRY(env_proceed(site->comm->env) && comm_agree(site->comm));
    /* The paths are checked again: much may have happened to them during a long job. */
    for (size_t i = 0; site->comm->rank == 0 && i < count; i++)
        if (outputs[i] && has_draft(outputs[i]))
            TRY(target_check(&outputs[i]->target, site) && target_install(&outputs[i]->target));
    TRY(comm_agree(site->comm));
    for (size_t i = 0; i < count; i++)
        if (outputs[i]) TRY(deliver(outputs[i]));
    TRY(comm_agree(site->comm));
    for (size_t i = 0; i < count; i++)
        if (outputs[i]) outputs[i]->target.is_kept = true;
    return true;
}
