#include "io/view.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/uio.h>

/* The page cache may hold a file in huge pages, and then maps each in one step if the view is aligned. */
#define STEP_BYTES (2 * MIB)
#define VIEW_BYTES (3 * STEP_BYTES)
#define LEAST_BYTES (32 * KIB)

enum {
    MARGIN = 2 * SLACK,
    MOST_VIEWS = 16,
    BUDGET_PARTS = 32, /* mapped pages count as resident, so all views together get one part */
};

typedef struct Mapping {
    char *bytes; /* NULL if it is unused */
    uint64_t begin, end;
} Mapping;

static Mapping mappings[MOST_VIEWS];
static size_t left_to_copy = SIZE_MAX; /* before there are views */
static volatile sig_atomic_t are_lost;

bool views_mend(const void *address) {
    for (const Mapping *mapping = mappings; mapping < mappings + MOST_VIEWS; mapping++) {
        if (!mapping->bytes || (uintptr_t)address - (uintptr_t)mapping->bytes >= VIEW_BYTES) continue;
        are_lost = 1;
        int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED;
        if (mmap(mapping->bytes, VIEW_BYTES, PROT_READ, flags, -1, 0) != MAP_FAILED) return true;
    }
    return false;
}

void views_allow(size_t after_bytes) {
    left_to_copy = after_bytes;
}

bool views_are_lost(void) {
    return are_lost;
}

void view_close(View *view) {
    if (view->mapping) {
        munmap(view->mapping->bytes, VIEW_BYTES);
        view->mapping->bytes = nullptr;
    }
    *view = (View){};
}

static Mapping *unused_mapping(const Env *env) {
    size_t most = min_size(MOST_VIEWS, env->memory_limit / BUDGET_PARTS / VIEW_BYTES);
    for (size_t i = 0; i < most; i++)
        if (!mappings[i].bytes) return &mappings[i];
    return nullptr;
}

/* Network file systems, on which faults are slow, refuse this kind of read. */
static bool is_cached(int descriptor, uint64_t offset) {
    char byte;
    return preadv2(descriptor, &(struct iovec){&byte, 1}, 1, (off_t)offset, RWF_NOWAIT) == 1;
}

static bool move_view(View *view, const Env *env, int descriptor, uint64_t from, uint64_t to) {
    TRY(from < view->refused_from || from >= view->refused_to);
    view_close(view);
    Mapping *mapping = unused_mapping(env);
    struct stat status;
    TRY(mapping && fstat(descriptor, &status) == 0);
    mapping->begin = from - from % STEP_BYTES;
    mapping->end = min_size(mapping->begin + VIEW_BYTES, (uint64_t)status.st_size);
    TRY(to <= mapping->end);
    void *bytes = MAP_FAILED;
    if (is_cached(descriptor, mapping->end - 1))
        bytes = mmap(nullptr, VIEW_BYTES, PROT_READ, MAP_SHARED, descriptor, (off_t)mapping->begin);
    if (bytes == MAP_FAILED) {
        *view = (View){.refused_from = mapping->begin, .refused_to = mapping->end};
        return false;
    }
    mapping->bytes = bytes;
    view->mapping = mapping;
    return true;
}

const char *view_bytes(View *view, const Env *env, int descriptor, uint64_t offset, size_t size) {
    if (left_to_copy != SIZE_MAX) left_to_copy -= min_size(left_to_copy, size);
    if (left_to_copy || are_lost || offset < MARGIN) return nullptr;
    uint64_t from = offset - MARGIN, to = offset + size + MARGIN;
    bool is_in_view = view->mapping && view->mapping->begin <= from && to <= view->mapping->end;
    if (!is_in_view && (size < LEAST_BYTES || !move_view(view, env, descriptor, from, to))) return nullptr;
    return view->mapping->bytes + (offset - view->mapping->begin);
}
