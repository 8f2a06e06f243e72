/* A frame is a batch of rows on its way through a chain of operators.
 *
 * It holds no columns, only where they come from: a source, each table that has been joined to it, and which
 * of their rows are meant. A value is loaded or computed when an operator first asks for it, so filtering and
 * joining move row numbers and never data.
 */
#pragma once

#include "ops/rooms.h"
#include "plan/value.h"

enum { MAX_ORIGINS = MAX_TABLES + 2 };

typedef struct Frame Frame;

typedef struct Origin {
    uint32_t *slots; /* by Value.index: 1 + the value's place here, or 0 */
    /* The values of these rows (all, if `rows` is NULL), in a column of its own or in `scratch`. */
    Column *(*load)(struct Origin *origin, size_t slot, const Frame *frame, const uint32_t *rows,
                    Column *scratch);
} Origin;

/* Remembers each value for the latest frame that asked. One serves a whole run. */
typedef struct {
    Env *env;
    size_t value_count;
    struct Memo *memos;
    Rooms rooms; /* for their scratch columns */
    uint64_t stamps;
} Evaluator;

struct Frame {
    Evaluator *evaluator;
    Arena *arena; /* for values that live as long as the frame */
    size_t count;
    uint64_t stamp;
    size_t origin_count;
    struct {
        Origin *origin;
        const uint32_t *rows;
    } origins[MAX_ORIGINS];
};

/* The first member of each operator's own struct. It gets no empty frames. */
typedef struct Operator {
    bool (*push)(struct Operator *self, Frame *frame);
} Operator;

bool evaluator_open(Evaluator *evaluator, Env *env, const ValuePool *pool);
bool origin_open(Origin *origin, Evaluator *evaluator, const Values *values);

/* NULL on failure. The column is valid until a frame is pushed on, and only its `cells` may be filled in. */
Column *frame_get(Frame *frame, const Value *value);
bool frame_get_all(Frame *frame, const Values *values, Column **columns);
bool frame_get_cells(Frame *frame, const Values *values, const Cell **columns);

/* Holds the frames that an operator derives from others, one at a time. Valid when zeroed. */
typedef struct {
    Frame frame;
    Arena arena;
    uint32_t rows[MAX_ORIGINS][BATCH_ROWS];
} Selection;

/* These rows of `parent`, or all of them if `picks` is NULL. `picks` must outlive the frame. */
Frame *frame_select(Selection *selection, const Frame *parent, const uint32_t *picks, size_t count);
void frame_add_origin(Frame *frame, Origin *origin, const uint32_t *rows);

static inline bool operator_push(Operator *next, Frame *frame) {
    return !frame->count || next->push(next, frame);
}
