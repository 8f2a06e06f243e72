/* libmpjoin: joins, totals, top N and MapReduce over MPI.
 *
 * A job is a plan: plain data that you fill in and pass to mpjoin_run(). Zero is the default of every
 * field, so name only what you need. Rows flow through the parts of a plan in this order:
 *
 *     input -> joins -> where -> words -> (by, aggregates | steps) -> top -> select -> output
 *
 * Or give the plan a `query` in SQL, which takes the place of all but the output.
 *
 * The library never initializes MPI, prints a message, installs a signal handler or exits.
 */
#ifndef MPJOIN_MPJOIN_H
#define MPJOIN_MPJOIN_H

#include <mpi.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define MPJOIN_API __attribute__((visibility("default")))

/* The values are the program's exit statuses. */
typedef enum {
    MPJOIN_OK = 0,
    MPJOIN_FAILED = 1,    /* bad data, or a failed read or write */
    MPJOIN_BAD_USAGE = 2, /* the plan is wrong */
    MPJOIN_PAUSED = 75,   /* stopped at a checkpoint; the same plan resumes */
} mpjoin_status;

/* Not NUL-terminated, and valid only during the call that receives it. */
typedef struct {
    const char *data;
    size_t size;
} mpjoin_bytes;

/* Takes the rows that one of your functions produces: see mpjoin_emit() and mpjoin_emit_row(). */
typedef struct mpjoin_emitter mpjoin_emitter;

struct ArrowArrayStream; /* defined in mpjoin/arrow.h, and by any Arrow library */

/* ---- Tables ---- */

typedef enum { MPJOIN_DETECT, MPJOIN_YES, MPJOIN_NO } mpjoin_choice;

#define MPJOIN_BLANKS ' ' /* as a delimiter: runs of spaces and tabs */

/* How a quote is written inside a quoted field. */
typedef enum { MPJOIN_ESCAPE_DETECT, MPJOIN_ESCAPE_DOUBLE, MPJOIN_ESCAPE_BACKSLASH } mpjoin_escape;
/* What 1/2/2024 means. */
typedef enum { MPJOIN_DATES_DETECT, MPJOIN_DATES_DMY, MPJOIN_DATES_MDY } mpjoin_date_order;
typedef enum { MPJOIN_SHORT_ROWS_STOP, MPJOIN_SHORT_ROWS_PAD } mpjoin_short_rows;
/* For a file that lacks a column which the job uses. */
typedef enum { MPJOIN_MISSING_COLUMNS_STOP, MPJOIN_MISSING_COLUMNS_NULL } mpjoin_missing_columns;

#define MPJOIN_NO_COMMENT '\n' /* as a comment: lines at the top that begin with # are rows too */
#define MPJOIN_NO_FOOTER (-1)  /* as a footer: the last row is data, even if it is labelled as a total */

/* Overrides for what is otherwise detected from a text table's first rows. */
typedef struct {
    char delimiter;
    char decimal; /* '.' or ',' */
    mpjoin_choice header;
    mpjoin_choice quote;
    uint64_t skip;         /* lines to drop at the top of each file */
    const char *columns;   /* names, with commas */
    const char *separator; /* a delimiter of up to 15 bytes, in place of `delimiter` */
    const char *encoding;  /* a name that iconv knows; the text is converted to UTF-8 */
    char comment;          /* lines that begin with it are dropped */
    int footer;            /* rows to drop at the end of each file, up to 1,000 */
    mpjoin_escape escape;
    mpjoin_date_order dates;
    mpjoin_short_rows short_rows;
    mpjoin_missing_columns missing_columns;
    mpjoin_choice folder_columns; /* whether folders named key=value give columns */
} mpjoin_dialect;

/* A name that stands for whichever of several columns a table has. */
typedef struct {
    const char *name;
    const char *headers; /* candidates with commas, best first */
    bool required;       /* a missing number is a bad row or, in a lookup, no match */
    const char *advice;  /* shown when two tables have this role */
} mpjoin_role;

/* Column names for a headerless table that has just so many columns. */
typedef struct {
    const char *columns; /* with commas */
    const char *date;    /* if this column starts with a number that is no date, the layout is refused */
} mpjoin_layout;

typedef enum { MPJOIN_INT64, MPJOIN_DOUBLE, MPJOIN_STRING } mpjoin_type;

typedef struct {
    const char *name;
    mpjoin_type type;
    const void *values; /* int64_t[], double[] (NaN is missing) or const char *[] (NULL is missing) */
} mpjoin_array;

/* Emits row number `row` with one call of mpjoin_emit_row(). Returns 0, or else fails the job. */
typedef int mpjoin_generate_fn(void *context, uint64_t row, mpjoin_emitter *out);

/* Set one of `paths`, `arrays`, `generate` and `arrow`. Lists end with a NULL name or path. */
typedef struct {
    const char *name; /* qualifies its columns; default: "input", or a joined table's file name */

    const char *const *paths; /* files, directories, globs, FILE.h5:/table, or "-" */
    mpjoin_dialect dialect;
    bool lines; /* no table: each line is a row of one column, "line" */

    const mpjoin_array *arrays;   /* this rank's share; the table is the shares in rank order */
    mpjoin_generate_fn *generate; /* columns as in dialect.columns; any rank may be asked for any row */
    void *context;
    uint64_t rows; /* in this rank's arrays, or in the whole generated table */

    const mpjoin_role *roles;
    const mpjoin_layout *layouts; /* if given, a headerless table must fit one */

    /* This rank's share, as for `arrays`. If the table is used, the stream is read to its end and its batches
     * are held until the run ends. The stream itself stays yours to release. */
    struct ArrowArrayStream *arrow;
} mpjoin_table;

/* ---- Joins ---- */

typedef enum {
    MPJOIN_LOOKUP, /* each key stands once; see mpjoin_plan.unmatched. Only lookups can be chained. */
    MPJOIN_INNER,
    MPJOIN_LEFT,
    MPJOIN_RIGHT,
    MPJOIN_FULL,
    MPJOIN_SEMI,
    MPJOIN_ANTI,
} mpjoin_how;

typedef struct {
    mpjoin_table table;
    const char *on; /* NAME or LEFT=RIGHT, or several with commas */
    mpjoin_how how;
} mpjoin_join;

typedef enum { MPJOIN_UNMATCHED_STOP, MPJOIN_UNMATCHED_SKIP, MPJOIN_UNMATCHED_KEEP } mpjoin_unmatched;
typedef enum { MPJOIN_AUTO, MPJOIN_BROADCAST, MPJOIN_REPARTITION } mpjoin_strategy;

/* ---- Words ---- */

typedef enum { MPJOIN_SPLIT_NONE, MPJOIN_SPLIT_SPACE, MPJOIN_SPLIT_LETTERS } mpjoin_split;

/* Makes a row of each word, in a column named "word". */
typedef struct {
    mpjoin_split split;
    bool lowercase;
    bool keyed;         /* a line's first word goes to the column "group" */
    const char *column; /* split this column of a table; NULL: the input is plain text */
} mpjoin_words;

/* ---- Your own map and reduce ---- */

typedef struct {
    const mpjoin_bytes *fields;
    size_t count;
    const char *path; /* of the file that the row came from; "" if none */
} mpjoin_row;

/* One key's values, in input order: see mpjoin_next_value(). */
typedef struct mpjoin_values mpjoin_values;

/* Each function returns 0, or else fails the job (see mpjoin_fail()). None may communicate. */
typedef struct {
    /* Calls mpjoin_emit() any number of times. The fields are those of `select`, or else all. */
    int (*map)(void *context, const mpjoin_row *row, mpjoin_emitter *out);
    /* Optional; associative and commutative. Both values have `value_size` bytes, aligned to 8. */
    int (*combine)(void *context, void *total, const void *value);
    /* Called once per key, in byte order of the keys. Calls mpjoin_emit_row() any number of times. */
    int (*reduce)(void *context, mpjoin_bytes key, mpjoin_values *values, mpjoin_emitter *out);
    size_t value_size;   /* needed with a combiner */
    const char *columns; /* names of what reduce emits, with commas; default "key,value" */
    void *context;
} mpjoin_steps;

/* ---- Map and reduce as shell commands ---- */

/* As in Hadoop Streaming: each runs under `sh -c`, and reads and prints lines. They take the place of all
 * between the plan's input, which must have `lines` set, and its output. SIGCHLD must not be ignored. */
typedef struct {
    const char *mapper;
    const char *combiner;      /* optional: gets each mapper's lines, sorted by key */
    const char *reducer;       /* optional: gets all lines, sorted by key */
    unsigned reducers;         /* each has a range of the keys; default: 1 */
    unsigned key_fields;       /* at the start of a line, with tabs between them; default: 1 */
    unsigned partition_fields; /* keys that share so many fields go to one reducer; default: all */
    uint64_t split_size;       /* the most bytes of a file for one mapper; default: by the input's size */
} mpjoin_commands;

/* ---- Output ---- */

typedef enum {
    MPJOIN_FORMAT_BY_NAME,
    MPJOIN_FORMAT_TEXT,
    MPJOIN_FORMAT_CSV,
    MPJOIN_FORMAT_TSV,
    MPJOIN_FORMAT_HDF5,
    MPJOIN_FORMAT_TABLE,
    MPJOIN_FORMAT_PARQUET,
    MPJOIN_FORMAT_XLSX,
} mpjoin_format;

/* Of a Parquet output's pages. The default is Snappy. */
typedef enum {
    MPJOIN_COMPRESSION_DEFAULT,
    MPJOIN_COMPRESSION_SNAPPY,
    MPJOIN_COMPRESSION_ZSTD,
    MPJOIN_COMPRESSION_NONE,
} mpjoin_compression;

/* Called after the whole result is known, with its rows in order. Returns 0, or else fails the job. */
typedef int mpjoin_receive_fn(void *context, const mpjoin_bytes *fields, size_t count);

/* With none of `path`, `receive` and `arrow`, rank 0 writes the rows to standard output. */
typedef struct {
    const char *path; /* a file, or a directory of parts if it ends in '/' */
    mpjoin_format format;
    mpjoin_receive_fn *receive;
    void *context;
    bool scattered; /* each rank receives the rows that it holds, rather than rank 0 all of them */
    mpjoin_compression compression;
    /* Filled in on every rank if the run succeeds, and then yours to read and release. Rank 0's stream has
     * all rows or, with `scattered`, the result is the ranks' streams in rank order. */
    struct ArrowArrayStream *arrow;
} mpjoin_output;

typedef struct {
    uint64_t count;    /* rows to keep; 0 keeps all, unranked */
    const char *order; /* the column of numbers; on totals, the first aggregate by default */
    const char *per;   /* keep `count` in each of these groups */
    bool ascending;
    mpjoin_output output; /* totals only: if set, the top rows go here and all rows to the plan's output */
} mpjoin_top;

/* ---- Running ---- */

typedef struct {
    const char *phase;
    uint64_t bytes_done, bytes_total; /* of the table being read; the total is 0 if unknown */
    double seconds;
    const char *status; /* the latest that a command on rank 0 has reported, or "" */
} mpjoin_progress;

typedef struct {
    const char *directory;
    double every;                       /* seconds between saves; 0: only on `pause` */
    const volatile sig_atomic_t *pause; /* when set on any rank: save, and return MPJOIN_PAUSED */
} mpjoin_checkpoint;

/* For tests, so that small inputs take the paths of large ones. No result depends on these. */
typedef struct {
    uint64_t block_size; /* the most bytes in a block of input */
    uint64_t memory;     /* in place of the plan's, and with no lower limit */
} mpjoin_testing;

/* Lists and expressions are written as on the command line. */
typedef struct {
    mpjoin_table input;
    const mpjoin_join *joins;
    size_t join_count;
    mpjoin_unmatched unmatched;
    const char *where;
    mpjoin_words words;
    const char *by;
    const char *aggregates; /* "count(*) as count" if only `by` is given */
    mpjoin_steps steps;
    mpjoin_top top;
    const char *select; /* for rows that are not totalled; default: all columns */

    mpjoin_output output;
    bool fixed_decimals; /* print computed numbers with `decimals` places */
    unsigned decimals;
    bool overwrite;
    const char *rejects; /* list bad rows in this file and go on */
    const char *stats;   /* write the statistics to this file, as JSON */
    const char *label;   /* the job's name, for the statistics */
    const char *command; /* recorded in the statistics and in HDF5 output */
    unsigned preview;    /* put so many top rows of a total (100 at most), and its sum, in the outcome */
    bool explain;        /* describe the plan in the outcome, and run nothing */

    mpjoin_strategy strategy;
    uint64_t memory; /* bytes per rank; default: this rank's share of the cgroup, Slurm or node limit */
    const char *tmp; /* where to spill; default: $TMPDIR, or /tmp */
    mpjoin_checkpoint checkpoint;
    const volatile sig_atomic_t *cancel; /* when set on any rank, the job cleans up and fails */
    void (*progress)(void *context, const mpjoin_progress *progress); /* called often, on rank 0 */
    void *progress_context;
    bool name_options; /* messages name the command line's options, and not the fields of this header */
    bool exact_floats; /* read each float as the shortest decimal that gives it back, as for money */
    mpjoin_testing testing;

    /* SQL, in place of the fields from `input` to `select`. Only `input.dialect` may be set beside it: it is
     * the dialect of the tables that the query names by path, and of those in `table_directory`. */
    const char *query;
    /* The tables that the query may name; each needs a `name`. One without a source of rows only sets the
     * dialect of the path, or of the entry of `table_directory`, that has this name as its stem. */
    const mpjoin_table *tables;
    size_t table_count;
    const char *table_directory; /* each file and folder in it is a table, named by its stem */

    /* Optional. Called on rank 0 with each line of the outcome's `plan`, also those that it has no room for.
     */
    void (*plan_line)(void *context, const char *line);
    void *plan_line_context;

    /* For a rank that could not prepare its part, while the others may be waiting in mpjoin_run(). If any
     * rank sets it, the run ends with MPJOIN_BAD_USAGE and the message of the lowest such rank. */
    const char *refusal;
    bool name_keywords; /* messages name the Python package's keywords, and not the fields of this header */

    mpjoin_commands commands;
} mpjoin_plan;

/* The same on every rank. Texts are safe to print: control characters are escaped. */
typedef struct {
    mpjoin_status status;
    char message[2048]; /* one line, if the status is not MPJOIN_OK */
    char hint[2048];    /* what might mend it; may be empty */

    int ranks, nodes;
    const char *isa;      /* the kernel set of rank 0 */
    const char *strategy; /* "broadcast", "repartition", "mixed" or "none" */
    uint64_t rows_read;   /* from the input table, or by all of a query's scans */
    uint64_t rows_unmatched, rows_filtered, rows_rejected, rows_written;
    uint64_t rows_unranked;    /* left out of a top N for a missing number */
    uint64_t values_missing;   /* fields that were needed as a number or a date */
    uint64_t headers_repeated; /* lines that repeat a table's header, which are no rows */
    uint64_t rows_dropped;     /* as comments among the rows, or as footers */
    uint64_t bytes_read, bytes_shuffled, bytes_spilled;
    uint64_t peak_memory; /* the largest resident size of a rank */
    double seconds;

    char tables[4096];  /* a line per table: what was taken for separator, title and header */
    char plan[8192];    /* a line per stage, and one for each of its steps */
    char preview[4096]; /* the top rows, aligned */
    char total[1024];   /* the sum of the first aggregate over all groups */

    /* From the standard error of a plan's commands: */
    char counters[8192];    /* a line "group,counter: total" for each */
    uint64_t error_lines;   /* that were neither a counter nor a status */
    char last_errors[2048]; /* the last of those on one rank */
} mpjoin_outcome;

/* Collective over `comm`, with the same plan on every rank (arrays, contexts and flags aside).
 * MPI need not have started for MPI_COMM_SELF. */
MPJOIN_API mpjoin_status mpjoin_run(const mpjoin_plan *plan, MPI_Comm comm, mpjoin_outcome *outcome);

/* Local. From a map function: one key and value, which are copied. Returns 0, or a status to return. */
MPJOIN_API int mpjoin_emit(mpjoin_emitter *out, const void *key, size_t key_size, const void *value,
                           size_t value_size);

/* Local. From a reduce or generate function: one row, which is copied. Returns as mpjoin_emit() does. */
MPJOIN_API int mpjoin_emit_row(mpjoin_emitter *out, const mpjoin_bytes *fields, size_t count);

/* Local. The key's next value, valid until the next call and not aligned; false after the last. */
MPJOIN_API bool mpjoin_next_value(mpjoin_values *values, mpjoin_bytes *value);

/* Local. Gives the job's failure a message: `return mpjoin_fail(out, "no such unit: %s", unit);` */
MPJOIN_API int mpjoin_fail(mpjoin_emitter *out, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Local. */
MPJOIN_API const char *mpjoin_version(void);

#ifdef __cplusplus
}
#endif
#endif
