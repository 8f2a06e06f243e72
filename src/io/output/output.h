/* A result on its way out: to a file, a directory of parts, standard output or the caller.
 *
 * Rows arrive in waves. In a wave every rank contributes one segment, perhaps empty, and the result is the
 * waves in order, each with its segments in rank order. A rank may fill its next segment before the last is
 * placed. Nothing is visible until output_publish(); closing the Env removes what was not published.
 */
#pragma once

#include "base/column.h"
#include "io/table.h"
#include "simd/convert.h"
#include "spill/spool.h"

typedef struct Output Output;

/* What all outputs of a run have in common. */
typedef struct {
    Comm *comm;
    Store *store;
    bool overwrite;
    const char *command; /* may be NULL */
    const Table *inputs; /* never replaced */
    size_t input_count;
    Names claimed; /* no two outputs may be one file; starts empty */
} OutputSite;

typedef struct {
    const char *name;
    Style style;
    bool ranked; /* the `table` format draws bars beside it */
    Declared declared;
    /* Of fields, as their table's first rows show: */
    Type kind;
    DecimalMark mark;
} OutputColumn;

/* Collective. Refuses a path that cannot be written or may not be replaced, before any work is done. */
bool output_open(OutputSite *site, const mpjoin_output *spec, Output **opened);

/* Local. Makes it an output of finished lines, which gets no header. Refuses one that is not text. */
bool output_make_verbatim(Output *output);

/* Collective. Exactly `waves` waves follow (there may be none). The columns must outlive the output. */
bool output_begin(Output *output, const OutputColumn *columns, size_t column_count, uint64_t waves);

/* Local. Adds a batch to this rank's open segment. */
bool output_write(Output *output, Column *const *columns, size_t count);
/* Local. The same for a verbatim output. */
bool output_write_verbatim(Output *output, Page text);
/* Local. Ends the open segment. Its `size` is for output_place(), on every rank. */
bool output_seal(Output *output, uint64_t *size);
/* Local. Settles the oldest wave that is not yet placed, given each rank's size. */
bool output_place(Output *output, const uint64_t *sizes);

/* Collective. Brings every byte to disk, so that only the renaming is left. */
bool output_finish(Output *output);
/* Collective. Call it when all of the run's outputs are finished. Either all files appear or none does; then
 * standard output and the callers' functions get their rows. NULL entries are skipped. */
bool output_publish(OutputSite *site, Output *const *outputs, size_t count);

/* Collective, in place of output_begin() to output_finish(): the file is rank 0's bytes, whatever its name.
 */
bool output_document(Output *output, const char *bytes, size_t size);

/* Local. Renders a few rows of text as the `table` format does, appending to `out`. */
bool output_render_table(Env *env, const OutputColumn *columns, size_t column_count, const Cell *const *cells,
                         size_t count, Buffer *out);
