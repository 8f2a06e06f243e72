/* A join that finds no pair, though keys agree as numbers. The message is about the least such key, so it is
 * the same whatever the strategy and the number of ranks. */
#include "base/shell.h"
#include "exchange/order.h"
#include "operators/join.h"

enum { LONGEST_SELECTION = 700 };

typedef struct {
    bool found;
    ShownKey keys[2];    /* by Side */
    uint64_t respell[2]; /* by Side: a bit for each key column that is not in its shortest form in some such
                            pair */
} NearPair;

static uint64_t key_bit(size_t key) {
    return 1ull << min_size(key, 63);
}

static uint64_t columns_to_respell(const char *record, size_t keys) {
    const char *spelled = fields_skip(record, keys + 1);
    uint64_t columns = 0;
    for (size_t k = 0; k < keys; k++)
        if (records_compare(fields_skip(record, k), fields_skip(spelled, k), 1)) columns |= key_bit(k);
    return columns;
}

typedef struct {
    const Exprs *keys;
    Buffer left;      /* the latest left record */
    uint64_t respell; /* of the left records with its number */
    NearPair pair;
} PairSearch;

/* The left records of a number come just before its right ones. */
static bool visit_record(Env *env, PairSearch *search, const char *record) {
    size_t keys = search->keys->count;
    Cell side;
    field_read(fields_skip(record, keys), &side);
    bool agrees = search->left.size && !records_compare(search->left.data, record, keys);
    if (*cell_data(&side) == SIDE_LEFT) {
        search->respell = (agrees ? search->respell : 0) | columns_to_respell(record, keys);
        search->left.size = 0;
        return buffer_append(env, &search->left, record, record_size(record) - RECORD_HEADER);
    }
    if (!agrees) return true;
    NearPair *pair = &search->pair;
    pair->respell[SIDE_LEFT] |= search->respell;
    pair->respell[SIDE_RIGHT] |= columns_to_respell(record, keys);
    if (pair->found) return true;
    pair->found = true;
    return show_record_key(env, search->keys, fields_skip(search->left.data, keys + 1),
                           &pair->keys[SIDE_LEFT]) &&
           show_record_key(env, search->keys, fields_skip(record, keys + 1), &pair->keys[SIDE_RIGHT]);
}

static bool find_near_pair(Cluster *cluster, Spool *records, const Exprs *values, NearPair *pair) {
    size_t keys = values->count;
    Sorter sorter = {.store = &cluster->store, .keys = 2 * keys + 1};
    PairSearch search = {.keys = values};
    Records sorted;
    TRY(order_records(cluster, records, keys, &sorter));
    do {
        TRY(sorter_read(&sorter, &sorted));
        for (size_t i = 0; i < sorted.count; i++)
            TRY(visit_record(&cluster->env, &search, sorted.items[i]));
    } while (sorted.count);
    *pair = search.pair;
    return comm_reduce(&cluster->comm, REDUCE_OR, pair->respell, COUNT_OF(pair->respell));
}

static bool print_respelled(Env *env, const char *name, size_t position, Buffer *list) {
    TRY(buffer_print(env, list, "c%zu + 0 as \"", position));
    for (; *name; name++)
        TRY(*name == '"' ? buffer_print(env, list, "\"\"") : buffer_append(env, list, name, 1));
    return buffer_print(env, list, "\"");
}

/* All columns by position, with 0 added to some keys. Of a very wide table, only those keys. */
static bool print_selection(Env *env, const Schema *schema, const Exprs *keys, uint64_t respell,
                            Buffer *list) {
    bool is_wide = schema->columns.count * strlen("999,") > LONGEST_SELECTION;
    for (size_t column = 0; column < schema->columns.count; column++) {
        bool respells = false;
        for (size_t k = 0; k < keys->count; k++)
            respells |= keys->items[k]->column == column && respell & key_bit(k);
        if (is_wide && !respells) continue;
        if (list->size) TRY(buffer_print(env, list, ","));
        TRY(respells ? print_respelled(env, schema->columns.items[column], column + 1, list)
                     : buffer_print(env, list, "%zu", column + 1));
    }
    if (is_wide) TRY(buffer_print(env, list, ",OTHER COLUMNS"));
    return true;
}

static bool print_command(const Join *join, const Exprs *keys, uint64_t respell, Buffer *line) {
    Env *env = operator_env(&join->base);
    const Schema *schema = &join->base.context->schemas[keys->items[0]->table];
    Buffer list = {};
    TRY(print_selection(env, schema, keys, respell, &list));
    TRY(buffer_print(env, line, "%smpjoin convert", line->size ? " && " : "") &&
        append_shell_word(env, line, schema->path));
    TRY(buffer_print(env, line, " --select") && append_shell_word(env, line, list.data));
    return buffer_print(env, line, " -o plain-%s.csv", schema->name);
}

/* It names the first key whose spelling differs. */
static bool refuse_in_query(Env *env, const Join *join, const NearPair *pair) {
    uint64_t respell = pair->respell[SIDE_LEFT] | pair->respell[SIDE_RIGHT];
    assert(respell);
    size_t key = (size_t)__builtin_ctzll(respell);
    const Expr *left = expr_original(join->plan->left_keys.items[key]);
    const Expr *right = expr_original(join->plan->right_keys.items[key]);
    const Schema *schemas = join->base.context->schemas;
    const char *left_name = schemas[left->table].columns.items[left->column];
    const char *right_name = schemas[right->table].columns.items[right->column];
    env_record(env, MPJOIN_FAILED, "no %s of %s matches any %s of %s, though %s and %s agree as numbers",
               left_name, schemas[left->table].path, right_name, schemas[right->table].path,
               quote_key(&pair->keys[SIDE_LEFT]).text, quote_key(&pair->keys[SIDE_RIGHT]).text);
    env_hint(env,
             "Fields match only if they are spelled alike. To match numbers, join on cast(%s as decimal) = "
             "cast(%s as decimal); to match the spelling all the same, cast them as text.",
             left_name, right_name);
    return false;
}

static bool refuse_near_pair(Cluster *cluster, const Join *join, const NearPair *pair) {
    if (join->base.context->is_query) return refuse_in_query(&cluster->env, join, pair);
    const JoinPlan *plan = join->plan;
    Buffer commands = {};
    if (pair->respell[SIDE_LEFT])
        TRY(print_command(join, &plan->left_keys, pair->respell[SIDE_LEFT], &commands));
    if (pair->respell[SIDE_RIGHT])
        TRY(print_command(join, &plan->right_keys, pair->respell[SIDE_RIGHT], &commands));
    env_record(&cluster->env, MPJOIN_FAILED, "no key of %s is in %s, though %s and %s agree as numbers",
               join_path(join, plan->left_table), join_path(join, plan->right_table),
               quote_key(&pair->keys[SIDE_LEFT]).text, quote_key(&pair->keys[SIDE_RIGHT]).text);
    env_hint(&cluster->env,
             "Keys match only if they are spelled alike. Join a copy whose keys are plain numbers: %s",
             commands.data);
    return false;
}

static bool check_unpaired(Cluster *cluster, const Join *join, Unpaired *unpaired) {
    size_t rows = join->size.rows, rank = (size_t)cluster->comm.rank, ranks = (size_t)cluster->comm.size;
    if (join->strategy.placement != PLACE_IN_PARTITIONS)
        TRY(unpaired_add_right(unpaired, rows * rank / ranks, rows * (rank + 1) / ranks));
    uint64_t has_other_spelling = unpaired->has_other_spelling;
    TRY(comm_reduce(&cluster->comm, REDUCE_OR, &has_other_spelling, 1));
    if (!has_other_spelling) return true;
    NearPair pair;
    TRY(find_near_pair(cluster, &unpaired->records, &join->plan->left_keys, &pair));
    return pair.found ? refuse_near_pair(cluster, join, &pair) : comm_agree(&cluster->comm);
}

bool join_check_spelling(Join *join) {
    Cluster *cluster = join_cluster(join);
    if (!join_should_pair(join->plan)) return true;
    Unpaired *unpaired = &join->prober->unpaired;
    uint64_t facts[] = {!unpaired->is_watching, unpaired->records.pieces};
    TRY(comm_reduce(&cluster->comm, REDUCE_MAX, facts, COUNT_OF(facts)));
    bool has_pair = facts[0], has_numbers = facts[1];
    if (!has_pair && has_numbers) TRY(check_unpaired(cluster, join, unpaired));
    unpaired_close(unpaired);
    return true;
}
