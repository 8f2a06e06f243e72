/* What a lookup may not have: a key that stands twice, and rows that it does not find. The messages are the
 * same whatever the strategy and the number of ranks. */
#include "exchange/order.h"
#include "operators/join.h"

typedef struct {
    uint64_t second, first; /* positions; `second` is UINT64_MAX if no key stands twice */
    ShownKey key;
} Duplicate;

/* Copies of one row, which several ranks have of a hot key, do not count. */
static bool repeats_key(const JoinTable *table, const char *last, const char *record) {
    size_t keys = table->plan->right_keys.count;
    return !records_compare(last, record, keys) && records_compare(last, record, keys + 1) &&
           !jointable_has_null_key(table, record);
}

/* The records are keys and a position, in order. */
static bool find_duplicate(Env *env, const JoinTable *table, Sorter *sorter, Duplicate *found) {
    size_t keys = sorter->keys - 1;
    Buffer last = {};
    Records records;
    do {
        TRY(sorter_read(sorter, &records));
        for (const char **record = records.items; record < records.items + records.count; record++) {
            Cell here, before;
            field_read(fields_skip(*record, keys), &here);
            if (last.size && ordinal_of(here) < found->second && repeats_key(table, last.data, *record)) {
                field_read(fields_skip(last.data, keys), &before);
                *found = (Duplicate){.second = ordinal_of(here), .first = ordinal_of(before)};
                TRY(show_record_key(env, &table->plan->right_keys, *record, &found->key));
            }
            last.size = 0;
            TRY(buffer_append(env, &last, *record, (size_t)(fields_skip(*record, keys + 1) - *record)));
        }
    } while (records.count);
    return true;
}

/* A lookup's records end with their position. */
static bool sort_keys(Cluster *cluster, Join *join, Sorter *sorter) {
    const Exprs *fields = &join->right->values;
    Exprs values = {};
    TRY(exprs_add_all(&cluster->env, &values, &join->plan->right_keys) &&
        exprs_add(&cluster->env, &values, fields->items[fields->count - 1]));
    Spooler *keys = spooler_new(&cluster->store, &values, values.count - 1);
    Batch *rows = keys ? batch_new(&join->base.context->evaluator, fields, &keys->base) : nullptr;
    *sorter = (Sorter){.store = &cluster->store, .keys = values.count};
    return rows && spool_visit(&join->right->rows, SPOOL_KEEP, batch_push_page, rows) &&
           order_records(cluster, &keys->rows, values.count - 1, sorter);
}

bool join_check_keys(Join *join) {
    if (join->plan->how != MPJOIN_LOOKUP || join->is_unique) return true;
    Cluster *cluster = join_cluster(join);
    Env *env = &cluster->env;
    Sorter sorter;
    Duplicate mine = {.second = UINT64_MAX};
    TRY(sort_keys(cluster, join, &sorter) && find_duplicate(env, &join->table, &sorter, &mine));
    uint64_t earliest = mine.second;
    TRY(comm_reduce(&cluster->comm, REDUCE_MIN, &earliest, 1));
    join->is_unique = earliest == UINT64_MAX;
    if (join->is_unique) return true;
    if (mine.second != earliest) return comm_agree(&cluster->comm);
    const ScanProgress *progress = &join->base.context->progress[join->plan->right_table];
    const char *second = progress_place(progress, env, mine.second),
               *first = progress_place(progress, env, mine.first);
    TRY(second && first);
    env_record(env, MPJOIN_FAILED, "%s: the key %s stands twice in %s, first at %s", second,
               quote_key(&mine.key).text, progress->table->name, first);
    env_hint(env, "A row that matched both would count twice. Remove one, or add a column to --on.");
    return false;
}

static bool refuse_misses(Cluster *cluster, const Join *join, const Misses *misses) {
    const JoinPlan *plan = join->plan;
    Env *env = &cluster->env;
    const Schema *lookup = &join->base.context->schemas[plan->right_table];
    Buffer keys = {}, lacking = {};
    for (size_t i = 0; i < plan->required.count; i++)
        TRY(buffer_print(env, &lacking, "%s%s%s", i ? " or " : ", or has no ",
                         lookup->columns.items[plan->required.items[i]->column],
                         i + 1 < plan->required.count ? "" : " there"));
    for (size_t i = 0; i < min_size(misses->key_count, KEYS_SHOWN); i++)
        TRY(buffer_print(env, &keys, "%s%s", i ? ", " : "", quote_key(&misses->keys[i]).text));
    env_record(env, MPJOIN_FAILED,
               "%s: %llu row%s a key that is not in %s%s: %s%s (pass --unmatched skip or "
               "--unmatched keep)",
               join_path(join, plan->left_table), (unsigned long long)misses->rows,
               misses->rows == 1 ? " has" : "s have", lookup->path, lacking.size ? lacking.data : "",
               keys.data, misses->key_count > KEYS_SHOWN ? ", ..." : "");
    if (!join->size.rows) env_hint(env, "%s has no rows.", lookup->path);
    if (plan->right_keys.items[0]->type == TYPE_FIELD)
        env_hint(env, "Keys match only if they are spelled alike: 7 is not 07 or 7.0, and A is not a.");
    return false;
}

bool join_check_misses(Join *join) {
    Cluster *cluster = join_cluster(join);
    const Misses *mine = &join->prober->misses;
    uint64_t rows = mine->rows;
    TRY(comm_reduce(&cluster->comm, REDUCE_SUM, &rows, 1));
    join->base.context->rows.unmatched += mine->rows;
    if (!rows || !join_stops_unmatched(join->plan)) return true;
    Misses *all = env_alloc(&cluster->env, (size_t)cluster->comm.size * sizeof *all);
    TRY(all && comm_all_gather(&cluster->comm, mine, sizeof *all, all));
    for (int rank = 1; rank < cluster->comm.size; rank++)
        misses_merge(all, &all[rank]);
    return refuse_misses(cluster, join, all);
}
