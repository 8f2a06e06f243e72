#include "io/hdf5/box.h"

#include <assert.h>

uint64_t box_cells(const Box *box) {
    uint64_t cells = 1;
    for (int axis = 0; axis < box->rank; axis++)
        cells *= box->count[axis];
    return cells;
}

bool box_equal(const Box *a, const Box *b) {
    TRY(a->rank == b->rank);
    for (int axis = 0; axis < a->rank; axis++)
        TRY(a->start[axis] == b->start[axis] && a->count[axis] == b->count[axis]);
    return true;
}

/* A cell's steps from the start of the box. */
static void locate(const Box *box, uint64_t index, uint64_t *steps) {
    for (int axis = box->rank - 1; axis >= 0; axis--) {
        steps[axis] = index % box->count[axis];
        index /= box->count[axis];
    }
}

Box box_run(const Box *box, uint64_t first, uint64_t most) {
    assert(most && first < box_cells(box));
    uint64_t steps[MAX_AXES + 1] = {};
    locate(box, first, steps);
    Box run = {.rank = box->rank};
    for (int axis = box->rank - 1; axis >= 0; axis--) {
        run.start[axis] = box->start[axis] + steps[axis];
        run.count[axis] = min_size(most, box->count[axis] - steps[axis]);
        most = run.count[axis] == box->count[axis] ? most / box->count[axis] : 1;
    }
    return run;
}

uint64_t box_cells_before(const Box *inner, const Box *outer, uint64_t index) {
    uint64_t before = 0, size = box_cells(inner), steps[MAX_AXES + 1] = {};
    if (!size || index >= box_cells(outer)) return size;
    locate(outer, index, steps);
    for (int axis = 0; axis < inner->rank; axis++) {
        uint64_t at = outer->start[axis] + steps[axis];
        if (at < inner->start[axis]) break;
        if (at >= inner->start[axis] + inner->count[axis]) return before + size;
        size /= inner->count[axis];
        before += (at - inner->start[axis]) * size;
    }
    return before;
}

void box_strides(const Box *box, uint64_t *strides) {
    uint64_t stride = 1;
    for (int axis = box->rank - 1; axis >= 0; axis--) {
        strides[axis] = stride;
        stride *= box->count[axis];
    }
}

void box_offsets(const Box *inner, const Box *outer, const uint64_t *strides, uint64_t first, size_t count,
                 uint64_t *offsets) {
    assert(inner->rank > 0);
    uint64_t steps[MAX_AXES + 1] = {};
    locate(inner, first, steps);
    int last = inner->rank - 1;
    for (size_t done = 0; done < count;) {
        uint64_t offset = 0, stride = strides[last];
        for (int axis = 0; axis <= last; axis++)
            offset += (inner->start[axis] - outer->start[axis] + steps[axis]) * strides[axis];
        size_t length = min_size(count - done, inner->count[last] - steps[last]);
        for (size_t i = 0; i < length; i++, offset += stride)
            offsets[done + i] = offset;
        done += length;
        steps[last] = 0;
        for (int axis = last - 1; axis >= 0 && ++steps[axis] == inner->count[axis]; axis--)
            steps[axis] = 0;
    }
}

/* Steps of a copy along one axis, in bytes. */
typedef struct {
    uint64_t count, from, to;
} Steps;

static void copy_steps(const Steps *steps, int depth, size_t run, const char *from, char *to) {
    if (!depth) {
        memcpy(to, from, run);
        return;
    }
    Steps outer = steps[depth - 1];
    for (uint64_t i = 0; i < outer.count; i++, from += outer.from, to += outer.to)
        if (depth > 1)
            copy_steps(steps, depth - 1, run, from, to);
        else
            copy_value(to, from, run);
}

/* Inner axes along which both sides are contiguous make one run. */
void box_copy(const Box *source, const char *from, const Box *target, char *to, size_t size) {
    Steps steps[MAX_AXES + 1];
    int depth = 0;
    size_t run = size, from_step = size, to_step = size;
    for (int axis = source->rank - 1; axis >= 0; axis--) {
        uint64_t first = max_size(source->start[axis], target->start[axis]);
        uint64_t end =
            min_size(source->start[axis] + source->count[axis], target->start[axis] + target->count[axis]);
        assert(first < end);
        from += (first - source->start[axis]) * from_step;
        to += (first - target->start[axis]) * to_step;
        if (!depth && from_step == run && to_step == run)
            run *= end - first;
        else
            steps[depth++] = (Steps){.count = end - first, .from = from_step, .to = to_step};
        from_step *= source->count[axis];
        to_step *= target->count[axis];
    }
    copy_steps(steps, depth, run, from, to);
}
