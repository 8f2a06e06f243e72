/* An Env's memory and its deferred cleanups. */
#include "base/env.h"

#include <assert.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/huge_pages.h"

/* Mapped memory goes back to the system when it is freed, which the budget depends on. */
#define MAP_FROM (128 * KIB)
#define BEYOND_TLB (8 * MIB)

typedef struct Allocation {
    alignas(SLACK) struct Allocation *previous;
    struct Allocation *next;
    size_t length; /* with this header and the slack */
} Allocation;

typedef struct Cleanup {
    struct Cleanup *next;
    void (*run)(void *);
    void *resource;
} Cleanup;

uint64_t number_in_environment(const char *name) {
    const char *text = getenv(name);
    return text ? strtoull(text, nullptr, 10) : 0;
}

static void *out_of_memory(Env *env, size_t size) {
    env_record(env, MPJOIN_FAILED, "out of memory: cannot allocate %zu bytes", size);
    env_hint(env, "A smaller --memory makes the job spill to disk sooner.");
    return nullptr;
}

static size_t length_for(size_t size) {
    size_t length = sizeof(Allocation) + size + SLACK;
    return length < HUGE_PAGE ? length : (length + HUGE_PAGE - 1) / HUGE_PAGE * HUGE_PAGE;
}

static void *link_allocation(Env *env, Allocation *allocation, size_t length) {
    *allocation = (Allocation){.next = env->allocations, .length = length};
    if (allocation->next) allocation->next->previous = allocation;
    env->allocations = allocation;
    return allocation + 1;
}

static void unlink_allocation(Env *env, Allocation *allocation) {
    assert(allocation->previous || env->allocations == allocation); /* it belongs to this Env */
    if (allocation->next) allocation->next->previous = allocation->previous;
    *(allocation->previous ? &allocation->previous->next : &env->allocations) = allocation->next;
}

static void *allocate(Env *env, size_t size, int advice) {
    if (size > PTRDIFF_MAX) return out_of_memory(env, size);
    size_t length = length_for(size);
    void *memory;
    if (length < MAP_FROM) {
        if (posix_memalign(&memory, SLACK, length)) return out_of_memory(env, size);
        memset(memory, 0, length);
    } else {
        memory = mmap(nullptr, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (memory == MAP_FAILED) return out_of_memory(env, size);
        if (length >= HUGE_PAGE) madvise(memory, length, advice);
    }
    return link_allocation(env, memory, length);
}

void *env_alloc(Env *env, size_t size) {
    return allocate(env, size, huge_pages_pay(env) ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
}

void *env_alloc_filled(Env *env, size_t size) {
    volatile char *memory = env_alloc(env, size);
    for (size_t at = HUGE_PAGE; memory && at < size && huge_pages_pay(env); at += HUGE_PAGE) {
        double began = clock_seconds();
        memory[at] = 0;
        huge_page_note(env, began);
    }
    return (void *)memory;
}

void huge_pages_insist(void *memory) {
    Allocation *allocation = (Allocation *)memory - 1;
    if (allocation->length >= BEYOND_TLB) madvise(allocation, allocation->length, MADV_HUGEPAGE);
}

void *env_alloc_sparse(Env *env, size_t size) {
    return allocate(env, size, MADV_NOHUGEPAGE);
}

static void *remap(Env *env, Allocation *old, size_t size) {
    size_t length = length_for(size);
    unlink_allocation(env, old);
    void *moved = mremap(old, old->length, length, MREMAP_MAYMOVE);
    if (moved == MAP_FAILED) {
        link_allocation(env, old, old->length);
        return out_of_memory(env, size);
    }
    if (!huge_pages_pay(env)) madvise(moved, length, MADV_NOHUGEPAGE);
    return link_allocation(env, moved, length);
}

void *env_resize(Env *env, void *memory, size_t size) {
    if (!memory) return env_alloc(env, size);
    Allocation *old = (Allocation *)memory - 1;
    if (old->length >= HUGE_PAGE && size >= HUGE_PAGE) return remap(env, old, size);
    void *fresh = env_alloc(env, size);
    if (!fresh) return nullptr;
    memcpy(fresh, memory, min_size(size, old->length - sizeof *old - SLACK));
    env_free(env, memory);
    return fresh;
}

void env_free(Env *env, void *memory) {
    if (!memory) return;
    Allocation *allocation = (Allocation *)memory - 1;
    unlink_allocation(env, allocation);
    if (allocation->length < MAP_FROM)
        free(allocation);
    else
        munmap(allocation, allocation->length);
}

void *env_grow_list(Env *env, void *items, size_t count, size_t item_size) {
    bool full = (count & (count - 1)) == 0; /* the capacity doubles at powers of two */
    return full ? env_resize(env, items, max_size(2 * count, 1) * item_size) : items;
}

char *env_vprint(Env *env, const char *format, va_list arguments) {
    va_list measured;
    va_copy(measured, arguments);
    size_t size = (size_t)vsnprintf(nullptr, 0, format, measured) + 1;
    va_end(measured);
    char *text = env_alloc(env, size);
    if (text) vsnprintf(text, size, format, arguments);
    return text;
}

char *env_print(Env *env, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = env_vprint(env, format, arguments);
    va_end(arguments);
    return text;
}

bool env_defer(Env *env, void (*cleanup)(void *), void *resource) {
    Cleanup *entry = env_alloc(env, sizeof *entry);
    if (!entry) {
        cleanup(resource);
        return false;
    }
    *entry = (Cleanup){env->cleanups, cleanup, resource};
    env->cleanups = entry;
    return true;
}

void env_close(Env *env) {
    for (; env->cleanups; env->cleanups = env->cleanups->next)
        env->cleanups->run(env->cleanups->resource);
    while (env->allocations)
        /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it misses that the list moves on */
        env_free(env, env->allocations + 1);
}
