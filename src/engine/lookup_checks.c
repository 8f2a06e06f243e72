/* What a lookup may not have: a key that stands twice, and rows that it does not find. The messages are the
 * same whatever the strategy and the number of ranks. */
#include "engine/joiner.h"
#include "engine/order.h"
#include "engine/progress.h"

typedef struct {
    uint64_t second, first; /* positions; `second` is UINT64_MAX if no key stands twice */
    ShownKey key;
} Duplicate;

/* Copies of one row, which several ranks have of a hot key, do not count. */
static bool repeats_key(const char *last, const char *record, size_t keys) {
    return !records_compare(last, record, keys) && records_compare(last, record, keys + 1) &&
           !record_has_null_key(record, keys);
}

/* The records are keys and a position, in order. */
static bool find_duplicate(Env *env, Sorter *sorter, Duplicate *found) {
    size_t keys = sorter->keys - 1;
    Buffer last = {};
    Records records;
    do {
        TRY(sorter_read(sorter, &records));
        for (const char **record = records.items; record < records.items + records.count; record++) {
            Cell here, before;
            field_read(fields_skip(*record, keys), &here);
            if (last.size && ordinal_of(here) < found->second && repeats_key(last.data, *record, keys)) {
                field_read(fields_skip(last.data, keys), &before);
                *found = (Duplicate){ordinal_of(here), ordinal_of(before), shown_record_key(*record, keys)};
            }
            last.size = 0;
            TRY(buffer_append(env, &last, *record, (size_t)(fields_skip(*record, keys + 1) - *record)));
        }
    } while (records.count);
    return true;
}

static bool sort_keys(Run *run, Joiner *joiner, Sorter *sorter) {
    Values values = {};
    TRY(values_add_all(&run->env, &values, &joiner->plan->right_keys) &&
        values_add(&run->env, &values, joiner->plan->position));
    Spooler *keys = spooler_new(&run->store, &values);
    Batch *rows = keys ? batch_new(&run->evaluator, &joiner->right->values, &keys->base) : nullptr;
    *sorter = (Sorter){.store = &run->store, .keys = values.count};
    return rows && spool_visit(&joiner->right->rows, SPOOL_KEEP, batch_push_page, rows) &&
           order_records(run, &keys->rows, values.count - 1, sorter);
}

static bool check_keys(Run *run, Joiner *joiner) {
    Env *env = &run->env;
    Sorter sorter;
    Duplicate mine = {.second = UINT64_MAX};
    TRY(sort_keys(run, joiner, &sorter) && find_duplicate(env, &sorter, &mine));
    uint64_t earliest = mine.second;
    TRY(comm_reduce(&run->comm, REDUCE_MIN, &earliest, 1));
    joiner->is_unique = earliest == UINT64_MAX;
    if (joiner->is_unique) return true;
    if (mine.second != earliest) return comm_agree(&run->comm);
    const ScanProgress *progress = &run->progress[joiner->plan->table];
    const char *second = progress_place(progress, env, mine.second),
               *first = progress_place(progress, env, mine.first);
    TRY(second && first);
    env_record(env, MPJOIN_FAILED, "%s: the key %s stands twice in %s, first at %s", second,
               quote_key(&mine.key).text, progress->table->name, first);
    env_hint(env, "A row that matched both would count twice. Remove one, or add a column to --on.");
    return false;
}

bool joiners_check_keys(Run *run, Joiner *joiners) {
    for (Joiner *joiner = joiners; joiner < joiners + run->program.join_count; joiner++)
        TRY(joiner->plan->how != MPJOIN_LOOKUP || joiner->is_unique || check_keys(run, joiner));
    return true;
}

static bool refuse_misses(Run *run, const Joiner *joiner, const Misses *misses) {
    const JoinPlan *plan = joiner->plan;
    Env *env = &run->env;
    const Schema *input = &run->program.schemas[0], *lookup = &run->program.schemas[plan->table];
    Buffer keys = {}, lacking = {};
    for (size_t i = 0; i < plan->required.count; i++)
        TRY(buffer_print(env, &lacking, "%s%s%s", i ? " or " : ", or has no ",
                         lookup->columns.items[plan->required.items[i]->detail],
                         i + 1 < plan->required.count ? "" : " there"));
    for (size_t i = 0; i < min_size(misses->key_count, KEYS_SHOWN); i++)
        TRY(buffer_print(env, &keys, "%s%s", i ? ", " : "", quote_key(&misses->keys[i]).text));
    env_record(env, MPJOIN_FAILED,
               "%s: %llu row%s a key that is not in %s%s: %s%s (pass --unmatched skip or "
               "--unmatched keep)",
               input->path, (unsigned long long)misses->rows, misses->rows == 1 ? " has" : "s have",
               lookup->path, lacking.size ? lacking.data : "", keys.data,
               misses->key_count > KEYS_SHOWN ? ", ..." : "");
    if (!joiner->size.rows) env_hint(env, "%s has no rows.", lookup->path);
    env_hint(env, "Keys match only if they are spelled alike: 7 is not 07 or 7.0, and A is not a.");
    return false;
}

bool joiners_check_misses(Run *run, const Joiner *joiners) {
    for (const Joiner *joiner = joiners; joiner < joiners + run->program.join_count; joiner++) {
        uint64_t rows = joiner->join->misses.rows;
        TRY(comm_reduce(&run->comm, REDUCE_SUM, &rows, 1));
        run->rows_unmatched += rows;
        TRY(joiner_check_spelling(run, joiner));
        if (!rows || !join_stops_unmatched(joiner->join)) continue;
        Misses *all = env_alloc(&run->env, (size_t)run->comm.size * sizeof *all);
        TRY(all && comm_all_gather(&run->comm, &joiner->join->misses, sizeof *all, all));
        for (int rank = 1; rank < run->comm.size; rank++)
            misses_merge(all, &all[rank]);
        return refuse_misses(run, joiner, all);
    }
    return true;
}
