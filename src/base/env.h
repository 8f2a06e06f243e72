/* What one run owns on one rank: its first error and all of its memory.
 *
 * A function that can fail returns false (or NULL) after recording why with env_fail(), and its callers
 * pass that up with TRY. Nothing needs freeing on the way: env_close() releases every allocation and runs
 * every deferred cleanup. Free early only to give memory back during the run.
 */
#pragma once

#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include "mpjoin/mpjoin.h"

#define TRY(succeeded)                                                                                       \
    do {                                                                                                     \
        if (!(succeeded)) return false;                                                                      \
    } while (0)

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define PRINTF_LIKE(at) __attribute__((format(printf, (at), (at) + 1)))
#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)

/* Every allocation is aligned to this, and has so many bytes after its end that vector code may touch. */
enum { SLACK = 64 };

typedef enum { ISA_SCALAR, ISA_AVX2, ISA_AVX512, ISA_NEON, ISA_COUNT } Isa;

typedef struct {
    mpjoin_status status;
    char message[2048];
    char hint[2048];
    bool is_callers; /* the message came from mpjoin_fail(), and is never reworded */
} Error;

typedef struct Env {
    Error error;
    Isa isa;
    size_t memory_limit;
    size_t memory_reserved; /* the part of it that the inputs hold throughout; alike on all ranks */
    unsigned memory_users;  /* the operators that hold memory in the current stage */
    const volatile sig_atomic_t *cancel;
    const volatile sig_atomic_t *pause; /* set only while stopping would lose no progress */
    bool (*abandoned)(void *context);   /* whether another rank has failed, and waits */
    void *abandoned_context;
    void (*heartbeat)(void *context); /* optional: for progress reports, in long work and in long waits */
    void *heartbeat_context;
    unsigned slow_huge_pages; /* rises by one with each slow huge page fault, and falls with each fast one */
    struct RegexCache *regexes; /* see expr/regex.c */
    const void *ahead[4];       /* see read_ahead.h */
    size_t ahead_count;
    struct Allocation *allocations;
    struct Cleanup *cleanups;
} Env;

static inline size_t min_size(size_t a, size_t b) {
    return a < b ? a : b;
}

static inline size_t max_size(size_t a, size_t b) {
    return a > b ? a : b;
}

static inline uint64_t divide_up(uint64_t a, uint64_t b) {
    return (a + b - 1) / b;
}

/* The budget has four equal shares: spooled pages, joined tables, and two for the operators that hold memory.
 * The last ninth is for buffers. Where there are more such operators than two, all shares shrink. */
static inline size_t env_share(const Env *env) {
    return (env->memory_limit - env->memory_reserved) / 9 * 4 / max_size(env->memory_users, 2);
}

/* The first error stays. Control characters in it are escaped, so it may quote the user's data. */
void env_record(Env *env, mpjoin_status status, const char *format, ...) PRINTF_LIKE(3);
/* Adds advice below the recorded error, unless it has some. */
void env_hint(Env *env, const char *format, ...) PRINTF_LIKE(2);

/* Macros, so that the static analyzer sees the `false`. */
#define env_fail(env, ...) (env_record(env, MPJOIN_FAILED, __VA_ARGS__), false)
#define env_refuse(env, ...) (env_record(env, MPJOIN_BAD_USAGE, __VA_ARGS__), false)

static inline bool env_failed(const Env *env) {
    return env->error.status != MPJOIN_OK;
}

static inline void env_beat(const Env *env) {
    if (env->heartbeat) env->heartbeat(env->heartbeat_context);
}

/* Fails if the caller has asked the job to stop, or it has failed elsewhere. Long loops call it. */
bool env_proceed(Env *env);
/* Fails with MPJOIN_PAUSED. */
bool env_pause(Env *env);
/* Forgets any error that the input has caused, for a later step to meet again. Fails if the job must stop. */
bool env_forget_input_error(Env *env);

/* Zeroed. Large allocations are mapped, so only the pages that are touched cost memory. They ask for huge
 * pages unless those have been slow to get. */
void *env_alloc(Env *env, size_t size);
/* The same without huge pages, for memory of which only scattered parts may be touched. */
void *env_alloc_sparse(Env *env, size_t size);
/* The same for memory that is about to be filled, which also shows whether huge pages pay on this node. */
void *env_alloc_filled(Env *env, size_t size);
/* As realloc(), but what was never written is zero. On failure `memory` stays valid. */
void *env_resize(Env *env, void *memory, size_t size);
void env_free(Env *env, void *memory);
/* Makes room for one more item in a list of `count`, which only ever grew by this function. */
void *env_grow_list(Env *env, void *items, size_t count, size_t item_size);
char *env_print(Env *env, const char *format, ...) PRINTF_LIKE(2);
char *env_vprint(Env *env, const char *format, va_list arguments);

/* Runs `cleanup(resource)` in env_close(), latest first, while all memory is still valid. If it cannot be
 * deferred it runs at once, and the call fails. */
bool env_defer(Env *env, void (*cleanup)(void *), void *resource);
void env_close(Env *env);

/* 0 if the variable is not set. */
uint64_t number_in_environment(const char *name);

/* Control characters, those that set the direction of text, and the line and paragraph separators. */
bool upsets_terminal(int32_t code);
/* Copies as much as fits, with such characters and invalid UTF-8 as \xNN. Returns the length. */
size_t escape_for_terminal(char *out, size_t capacity, const char *text, size_t size);
