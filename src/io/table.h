/* An input table: its files, its columns, and how to read a block of it. Formats plug in here. */
#pragma once

#include "base/declared.h"
#include "base/dictionary.h"
#include "base/names.h"
#include "base/path_column.h"
#include "comm/comm.h"
#include "spill/spool.h"

enum { MAX_COLUMNS = 4096, ANY_RANK = -1 };

#define MAX_ROW_BYTES (8 * MIB)
#define MAX_WORD_BYTES MIB

typedef enum : uint8_t { FILE_TEXT, FILE_HDF5, FILE_PARQUET } FileFormat;

/* A file is measured in its format's units: bytes of text, rows of anything else. */
typedef struct {
    const char *path;       /* as the user would write it, for messages */
    uint64_t bytes;         /* on disk; 0 for a pipe */
    int64_t modified;       /* nanoseconds since the epoch */
    int64_t changed;        /* likewise, when its status last changed */
    uint64_t device, inode; /* as rank 0 sees them; both 0 if it is no file */
    uint64_t extent;        /* in units; unknown for a stream */
    uint64_t grain;         /* blocks begin at multiples of this; at least 1 */
    bool is_stream;         /* packed, converted or a pipe: one block, of unknown length */
    bool is_pipe;           /* cannot be read twice */
    FileFormat format;
    int owner;                          /* the only rank that can read it, or ANY_RANK */
    void *opened;                       /* on the owner: a pipe as the format left it after a first look */
    const struct SeekTable *seek_table; /* of a compressed file that is no stream: see frames.h */
    const struct Table *table;
} TableFile;

/* What the job says of a table's columns, which helps to tell a header from data. */
typedef struct {
    Names names;               /* all that the job might mean as a column of this table */
    bool every_column;         /* the job copies whatever columns there are */
    bool by_position;          /* the job picks some column by its number */
    struct FileFilter *filter; /* optional: says which files the job needs; see file_filter.h */
} Mentions;

typedef struct Table {
    const mpjoin_table *spec;
    const char *name;
    const mpjoin_words *words; /* set if the files are plain text, to be read as words */
    bool in_pieces;            /* its lines are for a command, and a row is any piece of their text */

    /* The rest is set by table_open(), alike on all ranks. */
    const struct Format *format;
    void *details; /* the format's own; flat, as it is copied to the other ranks */
    size_t details_size;
    TableFile *files;
    size_t file_count;
    bool is_expanded;         /* a directory or a glob gave some of the files */
    size_t files_ruled_out;   /* by a filter on their paths; they are not among the `files` */
    PathColumns path_columns; /* not among the `columns` */
    struct Team *team;        /* on rank 0, while the table is being opened: see team.h */
    uint64_t window;          /* the most that a compressed file is known to need for its history, in bytes */
    TableFile *backing;       /* further files that the data comes from, such as an HDF5 dataset's sources */
    size_t backing_count;
    Names columns;            /* c1, c2, ... if nothing names them; none if the table has no content at all */
    bool has_names;           /* from a header, from dialect.columns or from the format */
    Names first_row;          /* of a table without names, as text, if it has one */
    bool is_packed;           /* stored values are scaled, or some stand for a missing one */
    Type *types;              /* by column: what the format stores; TYPE_FIELD for text */
    Type *kinds;              /* by column: what most of its first rows hold (see kinds.h), or TYPE_NULL */
    DeclaredTypes declared;   /* optional */
    Notation *notations;      /* by column; a format may leave them to table_open() */
    uint64_t unit_bytes;      /* roughly the bytes read per unit */
    uint64_t estimated_rows;  /* rough */
    uint64_t estimated_bytes; /* rough, as uncompressed text */
    const char *description;  /* for the summary: "commas, quotes, a header below 2 title rows" */
} Table;

/* Whether the job reads it as words or as whole lines, so that it has no columns of its own. */
static inline bool table_is_plain_text(const Table *table) {
    return table->words || table->spec->lines;
}

/* All that must not change or be overwritten: the table's files, and then those behind them. */
static inline size_t table_input_count(const Table *table) {
    return table->file_count + table->backing_count;
}

static inline const TableFile *table_input(const Table *table, size_t index) {
    return index < table->file_count ? &table->files[index] : &table->backing[index - table->file_count];
}

/* The first of its files that cannot be read twice, or NULL. */
static inline const TableFile *table_pipe(const Table *table) {
    for (size_t i = 0; i < table->file_count; i++)
        if (table->files[i].is_pipe) return &table->files[i];
    return nullptr;
}

/* Local. Refuses a table that has columns, where the job wants plain text. */
static inline bool table_refuse_as_text(Env *env, const Table *table) {
    if (table->in_pieces)
        return env_refuse(env, "%s is a table, not lines of text (mpjoin convert can write it as text)",
                          table->files[0].path);
    return env_refuse(env,
                      "%s is a table, not plain text (to count the words in a column, pass --text COLUMN)",
                      table->files[0].path);
}

/* The rows that begin in [begin, end) of one file. For a stream, `end` is UINT64_MAX, and `begin` is 0 or a
 * RowBatch.resume_at of an earlier run. */
typedef struct {
    size_t file;
    uint64_t begin, end;
} Block;

/* What a reader found next: some rows, or one bad row, or the end of the block.
 *
 * Lines count from 0 at the block's first line, such that the blocks' line counts add up to a file's line
 * numbers (a block at 0 also counts what stands above the data). In a block of a file that is no stream, a
 * row's line is less than end - begin. In formats without lines, a row is a line. */
typedef struct {
    size_t count;          /* at most BATCH_ROWS; may be 0 */
    uint64_t first_line;   /* of the first row, or of the bad row */
    const uint64_t *lines; /* of each row; NULL if they follow one another. Words all share `first_line`. */
    const char *complaint; /* if set, `count` is 0 and one row is bad, for this reason */
    bool fatal;            /* and it cannot be skipped: a limit is exceeded, or the user must decide */
    uint32_t headers;      /* repeated headers that were passed over on the way to it */
    uint32_t dropped;      /* likewise, comments and footers */
    bool done;             /* the block has no more; `count` is 0 */
    uint64_t lines_read;   /* of the block, so far */
    uint64_t bytes_read;   /* of the block, so far; of a compressed file, before decompression */
    uint64_t resume_at;    /* in a stream: the `begin` that goes on after this batch; 0 if there is none */
} RowBatch;

/* Limits on a column's values in some rows, NULL aside. Zeroed if none are known. */
typedef struct {
    Type type;
    Cell least, greatest;
} ColumnRange;

typedef struct RangeTest {
    /* Whether rows within these ranges, one for each of `count` columns, are surely of no use. */
    bool (*rules_out)(struct RangeTest *self, const ColumnRange *ranges, size_t count);
} RangeTest;

/* All local. A reader lives until its Env closes, or until `close` gives its buffers back. */
typedef struct Format {
    const char *line_word; /* NULL for "path:12:", or "row" for "path: row 12:" */
    bool has_sound_values; /* a column in its own type makes no row bad, so it need not always be loaded */
    bool spells_booleans;  /* copies of them print as true and false, and not as 1 and 0 */
    /* `used` says for each column whether it may be loaded. */
    void *(*open)(Env *env, Table *table, const bool *used);
    /* Optional. From now on the reader may leave out rows that the test rules out. They still count as lines.
     */
    void (*narrow)(void *reader, RangeTest *test);
    /* Optional. The reader holds up to a share of the budget, and from now on spills the rest. */
    bool (*spill_to)(void *reader, Store *store);
    bool (*seek)(void *reader, Block block);
    bool (*next)(void *reader, RowBatch *batch);
    /* One column of the current batch, valid until the next batch. `type` is the column's own, or TYPE_FIELD
     * for its text, or TYPE_NUMBER for a float's shortest decimal. The result may be text whatever was asked,
     * which the caller then parses. */
    bool (*load)(void *reader, size_t column, Type type, Column *out);
    /* Optional. Its text, which is wanted as a narrow column if it can be one. */
    bool (*load_key)(void *reader, size_t column, Column *out);
    /* Optional. The next three, of which `load_codes` may be absent, are only for a column of which this
     * holds in the current batch: `load` would give it in the type that the table has for it, with no bad
     * row. */
    bool (*has_own_type)(void *reader, size_t column);
    bool (*load_rows)(void *reader, size_t column, const uint32_t *rows, size_t count, Column *out);
    bool (*load_codes)(void *reader, size_t column, Codes *out);
    /* Whether the file says that it has no NULL there. Nothing but counts may rely on that. */
    bool (*claims_no_nulls)(void *reader, size_t column);
    /* A row of the current batch (row 0 for a bad row) as it stands in the file, less its line end. */
    bool (*raw_row)(void *reader, size_t row, Cell *text);
    void (*close)(void *reader);
} Format;
