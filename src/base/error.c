/* An Env's first error, and the other reasons to stop. */
#include <assert.h>
#include <stdio.h>
#include <string.h>

#include "base/env.h"

static void print_escaped(char *out, size_t capacity, const char *format, va_list arguments) {
    char raw[sizeof(Error)];
    vsnprintf(raw, sizeof raw, format, arguments);
    escape_for_terminal(out, capacity, raw, strlen(raw));
}

void env_record(Env *env, mpjoin_status status, const char *format, ...) {
    assert(status != MPJOIN_OK);
    if (env_failed(env)) return;
    env->error.status = status;
    va_list arguments;
    va_start(arguments, format);
    print_escaped(env->error.message, sizeof env->error.message, format, arguments);
    va_end(arguments);
}

void env_hint(Env *env, const char *format, ...) {
    char *hint = env->error.hint;
    size_t used = strlen(hint);
    /* The first advice stays. Lines that only point at a place in a query are none. */
    if (used && (!strchr(hint, '\n') || hint[used - 1] != '^' || used > sizeof env->error.hint / 2)) return;
    if (used) hint[used++] = '\n';
    va_list arguments;
    va_start(arguments, format);
    print_escaped(hint + used, sizeof env->error.hint - used, format, arguments);
    va_end(arguments);
}

bool env_proceed(Env *env) {
    env_beat(env);
    if (env->cancel && *env->cancel) return env_fail(env, "stopped by a signal");
    if (env->abandoned && env->abandoned(env->abandoned_context)) return false;
    if (env->pause && *env->pause) return env_pause(env);
    return true;
}

bool env_pause(Env *env) {
    env_record(env, MPJOIN_PAUSED, "stopped at a checkpoint; run the same command to resume");
    return false;
}

bool env_forget_input_error(Env *env) {
    if (env->error.status == MPJOIN_FAILED || env->error.status == MPJOIN_BAD_USAGE) env->error = (Error){};
    return !env_failed(env) && env_proceed(env);
}
