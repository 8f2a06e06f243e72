/* The values of window calls, for one rank's sorted rows.
 *
 * Ranks and counts of rows follow from a row's runs. Every other call is a total of the values in the row's
 * frame: lag and first_value too, whose merge picks one. Both ends of the frame only move forward, so the
 * values pass once through a sliding total. Most batches of a sum or a count take a quicker way, by prefix
 * sums.
 *
 * Values of other ranks' rows are borrowed beforehand: see exchange/halo.h.
 */
#pragma once

#include "local/runs.h"
#include "plan/window.h"

/* A place in the page of values that is being read, from which they can be read again. */
typedef struct {
    const char *at; /* NULL before the first page */
    int64_t position;
} Trail;

/* A call with an input. */
typedef struct {
    const WindowCall *call;
    Tape own;      /* the input, in this rank's rows */
    Tape borrowed; /* pairs of a number of other ranks' rows and their total, in order */
    RowRange own_rows;
    int64_t position; /* of the next value */
    RowRange frame;   /* whose values are in `sliding` */
    Sliding sliding;
    Trail trail;
} FrameTotal;

bool window_call_needs_peers(const WindowCall *call);
/* Of a call without an input. */
void window_call_number(const WindowCall *call, const RowPlaces *places, Column *out);

/* Where a frame's ends lie from the row, unless the partition ends first. They can be added to any position.
 */
RowRange window_call_reach(const WindowCall *call);
/* The rows that a rank has, or that are in its frames, and all between. */
RowRange window_call_span(const WindowCall *call, const RankShare *share);

void frame_total_open(FrameTotal *total, Store *store, const WindowCall *call);
void frame_total_free(FrameTotal *total);

/* Goes to the first of these rows. Those that are not its own must have been borrowed. */
bool frame_total_rewind(FrameTotal *total, RowRange own_rows, int64_t first);
/* The total of one or more rows, which all come after those that were last asked for. */
bool frame_total_get(FrameTotal *total, Arena *arena, RowRange rows, Cell *value);
/* The call's values, as cells. `fallbacks` is optional. */
bool frame_total_fill(FrameTotal *total, Arena *arena, const RowPlaces *places, const Cell *fallbacks,
                      Cell *values);
