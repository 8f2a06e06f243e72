/* In each round, rank 0 broadcasts an Order, its setting and its files, and gathers a Report for each file.
 */
#include "io/files/team.h"

#define MOST_REPORTED (16 * MIB) /* in one round; rank 0 examines the files that do not fit */

enum { LEAST_SHARED = 8, FILES_PER_ROUND = 8192 };

typedef struct {
    size_t task, setting_size, file_count;
} Order;

typedef struct {
    size_t index; /* in the round */
    TableFile file;
    uint64_t amount;
    size_t size; /* of the bytes that follow */
    bool repeats_bytes;
} Report;

typedef struct {
    Env *env;
    const FileTask *task;
    void *state;
    Finding finding;
} Examiner;

static size_t slice_start(const Team *team, size_t count, size_t rank) {
    return divide_up(count * min_size(rank, team->size), team->size);
}

static bool examiner_open(Examiner *examiner, Env *env, const Table *table, const FileTask *task,
                          const Buffer *setting) {
    *examiner = (Examiner){.env = env, .task = task, .state = setting->data};
    if (task->open) TRY(examiner->state = task->open(env, table, setting));
    return buffer_reserve(env, &examiner->finding.bytes, 1);
}

static bool examine(Examiner *examiner, TableFile *file) {
    examiner->finding.amount = examiner->finding.bytes.size = 0;
    return env_proceed(examiner->env) &&
           examiner->task->examine(examiner->env, examiner->state, file, &examiner->finding);
}

static void examiner_close(Examiner *examiner) {
    if (examiner->task->close) examiner->task->close(examiner->env, examiner->state);
    buffer_free(examiner->env, &examiner->finding.bytes);
}

/* Copies the next value out of a message, and returns what follows it. */
static char *take(char *at, void *value, size_t size) {
    memcpy(value, at, size);
    return at + size;
}

/* ---- Helpers ---- */

/* `last` is where the bytes that were last sent begin in the outbox, and how many they are. */
static bool add_report(Examiner *examiner, size_t index, const TableFile *file, Buffer *outbox,
                       size_t last[2]) {
    const Buffer *bytes = &examiner->finding.bytes;
    Report report = {.index = index, .file = *file, .amount = examiner->finding.amount, .size = bytes->size};
    report.repeats_bytes =
        outbox->size && !bytes_compare(outbox->data + last[0], last[1], bytes->data, bytes->size);
    TRY(buffer_append(examiner->env, outbox, &report, sizeof report));
    if (report.repeats_bytes) return true;
    last[0] = outbox->size;
    last[1] = bytes->size;
    return buffer_append(examiner->env, outbox, bytes->data, bytes->size);
}

static bool examine_slice(const Team *team, const Table *table, char *message, Buffer *outbox) {
    Env *env = team->comm->env;
    Order order;
    Buffer setting = {.data = take(message, &order, sizeof order)};
    setting.size = order.setting_size;
    size_t rank = (size_t)team->comm->rank, first = slice_start(team, order.file_count, rank), last[2] = {};
    size_t end = slice_start(team, order.file_count, rank + 1);
    if (first == end) return true;
    Examiner examiner;
    TRY(examiner_open(&examiner, env, table, team->tasks[order.task], &setting));
    char *at = setting.data + setting.size;
    TableFile file;
    for (size_t i = 0; i < end && outbox->size < MOST_REPORTED / team->size; i++) {
        file.path = at = take(at, &file, sizeof file);
        at += strlen(at) + 1;
        if (i < first) continue;
        file.table = table;
        file.opened = nullptr;
        if (!examine(&examiner, &file)) break;
        TRY(add_report(&examiner, i, &file, outbox, last));
    }
    examiner_close(&examiner);
    return env_forget_input_error(env);
}

bool team_serve(const Team *team, const Table *table) {
    Comm *comm = team->comm;
    Buffer message = {}, outbox = {};
    TRY(comm_broadcast(comm, 0, &message));
    while (message.size) {
        outbox.size = 0;
        TRY(examine_slice(team, table, message.data, &outbox));
        TRY(comm_pass(comm, outbox.data, outbox.size, TO_ROOT, nullptr) && comm_broadcast(comm, 0, &message));
    }
    buffer_free(comm->env, &message);
    buffer_free(comm->env, &outbox);
    return true;
}

/* ---- Rank 0 ---- */

bool team_dismiss(const Team *team) {
    return comm_broadcast(team->comm, 0, &(Buffer){});
}

static bool send_order(const Team *team, const TaskRequest *request, const TableFile *files, size_t count) {
    Env *env = team->comm->env;
    Order order = {.setting_size = request->setting.size, .file_count = count};
    while (team->tasks[order.task] != request->task)
        order.task++;
    Buffer message = {};
    TRY(buffer_append(env, &message, &order, sizeof order));
    if (order.setting_size) TRY(buffer_append(env, &message, request->setting.data, order.setting_size));
    for (const TableFile *file = files; file < files + count; file++)
        TRY(buffer_append(env, &message, file, sizeof *file) &&
            buffer_append_string(env, &message, file->path));
    TRY(comm_broadcast(team->comm, 0, &message));
    buffer_free(env, &message);
    return true;
}

static bool merge(const TaskRequest *request, TableFile *file, const Finding *finding) {
    return !request->merge || request->merge(request->context, file, finding);
}

static bool examine_alone(Examiner *examiner, const TaskRequest *request, TableFile *first,
                          const TableFile *end) {
    for (TableFile *file = first; file < end; file++)
        TRY(examine(examiner, file) && merge(request, file, &examiner->finding));
    return true;
}

/* Takes the helpers' reports on the files from `next` on, and examines any that they have left out. */
static bool merge_reports(Examiner *examiner, const TaskRequest *request, const Buffer *inbox,
                          TableFile *files, size_t *next) {
    Finding finding = {};
    for (char *at = inbox->data; at < inbox->data + inbox->size;) {
        Report report;
        at = take(at, &report, sizeof report);
        finding.amount = report.amount;
        if (!report.repeats_bytes) {
            finding.bytes = (Buffer){.data = at, .size = report.size};
            at += report.size;
        }
        TableFile *file = &files[report.index];
        TRY(examine_alone(examiner, request, files + *next, file));
        report.file.path = file->path;
        report.file.table = file->table;
        report.file.opened = file->opened;
        *file = report.file;
        TRY(merge(request, file, &finding));
        *next = report.index + 1;
    }
    return true;
}

static bool share_round(const Team *team, Examiner *examiner, const TaskRequest *request, TableFile *files,
                        size_t count) {
    size_t next = slice_start(team, count, 1);
    Buffer inbox = {};
    TRY(send_order(team, request, files, count) && examine_alone(examiner, request, files, files + next));
    TRY(comm_pass(team->comm, nullptr, 0, TO_ROOT, &inbox) &&
        merge_reports(examiner, request, &inbox, files, &next));
    buffer_free(examiner->env, &inbox);
    return examine_alone(examiner, request, files + next, files + count);
}

bool team_examine(Env *env, const Table *table, const TaskRequest *request, TableFile *files, size_t count) {
    const Team *team = table->team;
    if (!count) return true;
    Examiner examiner;
    TRY(examiner_open(&examiner, env, table, request->task, &request->setting));
    size_t done = 0;
    for (size_t step; team && team->size > 1 && count - done >= LEAST_SHARED; done += step) {
        step = min_size(count - done, FILES_PER_ROUND);
        TRY(share_round(team, &examiner, request, files + done, step));
    }
    TRY(examine_alone(&examiner, request, files + done, files + count));
    examiner_close(&examiner);
    return true;
}
