#include "cli/query_file.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "comm/world.h"
#include "engine/mentions.h"
#include "io/files/walk.h"
#include "plan/job.h"

/* Stops a little beyond the longest query, which the library then refuses. */
static bool read_text(Env *env, const char *path, int file, Buffer *text) {
    for (ssize_t got = 1; got && text->size <= MAX_QUERY_BYTES;) {
        TRY(env_proceed(env) && buffer_reserve(env, text, 64 * KIB));
        got = read(file, text->data + text->size, 64 * KIB);
        if (got < 0 && errno != EINTR) return path_unreadable(env, path, errno);
        if (got > 0) text->size += (size_t)got;
    }
    if (text->size && memchr(text->data, '\0', text->size))
        return env_refuse(env, "%s holds a NUL byte, but a query must be text in UTF-8", path);
    return buffer_append(env, text, "", 1);
}

static bool check_outputs(const Request *request, int file) {
    const char *outputs[] = {request->plan.output.path, request->plan.rejects, request->plan.stats};
    struct stat ours, theirs;
    if (fstat(file, &ours) || !S_ISREG(ours.st_mode)) return true;
    for (size_t i = 0; i < COUNT_OF(outputs); i++)
        if (outputs[i] && !stat(outputs[i], &theirs) && same_file(&ours, &theirs))
            return env_refuse(request->env, "%s: the output would replace the query", outputs[i]);
    return true;
}

static bool is_standard_input(const char *path) {
    return !strcmp(path, "-") || !strcmp(path, "/dev/stdin");
}

/* A table on standard input would seem empty, once the query has been read from there. */
static bool check_tables(const Request *request, const char *text) {
    Env *env = request->env;
    size_t readers = 0;
    for (size_t i = 0; i < request->tables.count; i++)
        readers += request->tables.items[i].paths && is_standard_input(request->tables.items[i].paths[0]);
    const Query *query;
    TRY(job_parse_query(env, &request->plan, text, &query));
    const From pipes[] = {{.kind = FROM_PATH, .word = "-"}, {.kind = FROM_PATH, .word = "/dev/stdin"}};
    for (size_t i = 0; i < COUNT_OF(pipes) && !readers; i++)
        TRY(query_mentions(env, query, &pipes[i], &(Mentions){}, &readers));
    if (readers) return env_refuse(env, "standard input cannot hold both the query and a table");
    return true;
}

static bool read_query(const Request *request, Buffer *text) {
    Env *env = request->env;
    const char *path = request->query_file;
    if (is_standard_input(path))
        return check_outputs(request, STDIN_FILENO) && read_text(env, "standard input", STDIN_FILENO, text) &&
               check_tables(request, text->data);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) return path_unreadable(env, path, errno);
    bool is_read = check_outputs(request, file) && read_text(env, path, file, text);
    close(file);
    return is_read;
}

bool query_file_read(Request *request, long rank) {
    Env *env = request->env;
    Buffer text = {};
    if (rank == 0) read_query(request, &text);
    size_t size = text.size;
    world_broadcast(&env->error, sizeof env->error);
    TRY(!env_failed(env));
    world_broadcast(&size, sizeof size);
    if (!world_agree(rank == 0 || buffer_reserve(env, &text, size))) return env_fail(env, "out of memory");
    world_broadcast(text.data, size);
    request->plan.query = text.data;
    return true;
}
