/* Rows as lines: the formats text, csv and tsv. */
#pragma once

#include "io/output/sink.h"
#include "simd/plain.h"

typedef struct {
    Sink *sink;
    size_t width;
    char separator;
    bool quotes;        /* as RFC 4180 does; otherwise tabs and line breaks are escaped */
    const char *quoted; /* the bytes that call for quotes */
    Marks marks;
    bool *plain; /* by column, for the current batch */
} Delimited;

bool delimited_open(Delimited *lines, Sink *sink, mpjoin_format format, size_t width);
/* Writes nothing if the format has no header. */
bool delimited_write_header(const Delimited *lines, const OutputColumn *columns);
/* Each array of cells is padded like a Column's. */
bool delimited_write(Delimited *lines, const OutputColumn *columns, const Cell *const *cells, size_t count);
