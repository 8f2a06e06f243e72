#include "commands/reports.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/cell.h"
#include "base/names.h"

#define COUNTER_PREFIX "reporter:counter:"
#define STATUS_PREFIX "reporter:status:"

enum { MOST_COUNTERS = 1000, LONGEST_AMOUNT = sizeof "-9223372036854775808" };
/* So that a total of any size can be packed and read again. */
enum { LONGEST_NAME = REPORT_BYTES - sizeof COUNTER_PREFIX - LONGEST_AMOUNT - 1 };

/* ---- Counters ---- */

/* The index of the first counter whose name is not below this one. */
static size_t counter_place(const Reports *reports, const char *name, size_t size) {
    size_t low = 0;
    for (size_t high = reports_counter_count(reports); low < high;) {
        size_t middle = (low + high) / 2;
        const ReportLine *other = &reports_counter(reports, middle)->name;
        if (bytes_compare(other->text, other->size, name, size) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool insert_counter(Reports *reports, size_t place, const char *name, size_t size) {
    size_t count = reports_counter_count(reports);
    if (count == MOST_COUNTERS)
        return env_fail(reports->env, "the commands report more than the limit of 1,000 counters");
    TRY(buffer_reserve(reports->env, &reports->counters, sizeof(UserCounter)));
    reports->counters.size += sizeof(UserCounter);
    UserCounter *counter = reports_counter(reports, place);
    memmove(counter + 1, counter, (count - place) * sizeof *counter);
    *counter = (UserCounter){.name.size = size};
    memcpy(counter->name.text, name, size);
    return true;
}

/* A total wraps around, as Hadoop's does, and so does not depend on the order. */
static bool add_to_counter(Reports *reports, const char *name, size_t size, int64_t amount) {
    size_t place = counter_place(reports, name, size);
    bool is_known = place < reports_counter_count(reports) &&
                    reports_counter(reports, place)->name.size == size &&
                    !memcmp(reports_counter(reports, place)->name.text, name, size);
    if (!is_known) TRY(insert_counter(reports, place, name, size));
    UserCounter *counter = reports_counter(reports, place);
    counter->total = (int64_t)((uint64_t)counter->total + (uint64_t)amount);
    return true;
}

/* Of "group,counter,amount". Returns the size of the first two, or 0 if the text has another form. */
static size_t parse_counter(const char *text, int64_t *amount) {
    const char *first = strchr(text, ','), *second = first ? strchr(first + 1, ',') : nullptr;
    if (!second || second - text > LONGEST_NAME) return 0;
    char *end;
    errno = 0;
    *amount = strtoll(second + 1, &end, 10);
    return errno || end == second + 1 || end[strspn(end, " ")] ? 0 : (size_t)(second - text);
}

bool reports_pack_counters(const Reports *reports, Buffer *out) {
    for (size_t i = 0; i < reports_counter_count(reports); i++) {
        const UserCounter *counter = reports_counter(reports, i);
        TRY(buffer_print(reports->env, out, COUNTER_PREFIX "%.*s,%" PRId64 "\n", (int)counter->name.size,
                         counter->name.text, counter->total));
    }
    return true;
}

/* ---- Lines ---- */

/* NULL if the text has no such prefix. */
static const char *text_after(const char *text, const char *prefix) {
    return starts_with(text, prefix) ? text + strlen(prefix) + strspn(text + strlen(prefix), " ") : nullptr;
}

/* A counter that cannot be understood is a line like any other, which the user gets to see. */
static bool end_line(Reports *reports) {
    ReportLine *line = &reports->open;
    size_t size = line->size;
    if (!size) return true;
    line->text[size] = '\0';
    line->size = 0;
    const char *counter = text_after(line->text, COUNTER_PREFIX),
               *status = text_after(line->text, STATUS_PREFIX);
    int64_t amount = 0;
    size_t name_size = counter ? parse_counter(counter, &amount) : 0;
    if (name_size) return add_to_counter(reports, counter, name_size, amount);
    if (status) {
        escape_for_terminal(reports->status, sizeof reports->status, status, strlen(status));
        return true;
    }
    ReportLine *kept = &reports->last[reports->lines++ % LAST_LINES];
    memcpy(kept->text, line->text, kept->size = size);
    return true;
}

/* A CR ends a line too, as progress bars use it. */
bool reports_read(Reports *reports, const char *bytes, size_t size) {
    ReportLine *line = &reports->open;
    for (const char *at = bytes; at < bytes + size; at++) {
        if (*at == '\n' || *at == '\r')
            TRY(end_line(reports));
        else if (line->size + 1 < sizeof line->text)
            line->text[line->size++] = (char)(*at == '\t' ? ' ' : *at);
    }
    return true;
}

/* From the last line back, each before those that are already there. */
void reports_print_last(const Reports *reports, uint64_t from, char *out, size_t capacity) {
    size_t used = 1;
    *out = '\0';
    for (uint64_t next = reports->lines; next > from && reports->lines - next < LAST_LINES; next--) {
        const ReportLine *line = &reports->last[(next - 1) % LAST_LINES];
        char escaped[REPORT_BYTES];
        size_t size = escape_for_terminal(escaped, sizeof escaped, line->text, line->size);
        if (used + size + 1 > capacity) return;
        memmove(out + size + 1, out, used);
        memcpy(out, escaped, size);
        out[size] = '\n';
        used += size + 1;
    }
}

/* ---- All ranks together ---- */

static void print_counters(const Reports *reports, char *out, size_t capacity) {
    enum { ROOM_FOR_REST = sizeof "and 1000 more\n" };
    size_t count = reports_counter_count(reports), used = 0;
    for (size_t i = 0; i < count; i++) {
        const UserCounter *counter = reports_counter(reports, i);
        char name[REPORT_BYTES];
        size_t size = escape_for_terminal(name, sizeof name, counter->name.text, counter->name.size);
        if (used + size + strlen(": \n") + LONGEST_AMOUNT + ROOM_FOR_REST > capacity) {
            snprintf(out + used, capacity - used, "and %zu more\n", count - i);
            return;
        }
        used += (size_t)snprintf(out + used, capacity - used, "%s: %" PRId64 "\n", name, counter->total);
    }
}

static bool gather_counters(Reports *reports, Comm *comm, mpjoin_outcome *outcome) {
    Buffer mine = {}, others = {};
    if (comm->rank != 0) TRY(reports_pack_counters(reports, &mine));
    TRY(comm_pass(comm, mine.data, mine.size, TO_ROOT, &others));
    if (comm->rank != 0) return true;
    if (others.size) TRY(reports_read(reports, others.data, others.size));
    print_counters(reports, outcome->counters, sizeof outcome->counters);
    return true;
}

/* The lines that are shown are those of the first rank that has any. */
static bool gather_lines(const Reports *reports, Comm *comm, mpjoin_outcome *outcome) {
    uint64_t shown = reports->lines ? (uint64_t)comm->rank : (uint64_t)comm->size - 1;
    outcome->error_lines = reports->lines;
    TRY(comm_reduce(comm, REDUCE_SUM, &outcome->error_lines, 1) && comm_reduce(comm, REDUCE_MIN, &shown, 1));
    size_t size = sizeof outcome->last_errors;
    reports_print_last(reports, 0, outcome->last_errors, size);
    return comm_broadcast(comm, (int)shown, &(Buffer){outcome->last_errors, size, size});
}

bool reports_gather(Reports *reports, Comm *comm, mpjoin_outcome *outcome) {
    return gather_counters(reports, comm, outcome) && gather_lines(reports, comm, outcome);
}
