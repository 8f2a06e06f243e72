/* A join that finds no pair, though keys agree as numbers. The message is about the least such key, so it is
 * the same whatever the strategy and the number of ranks. */
#include "base/shell.h"
#include "engine/joiner.h"
#include "engine/order.h"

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
    size_t keys;
    Buffer left;      /* the latest left record */
    uint64_t respell; /* of the left records with its number */
    NearPair pair;
} Search;

/* The left records of a number come just before its right ones. */
static bool visit_record(Env *env, Search *search, const char *record) {
    size_t keys = search->keys;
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
    pair->keys[SIDE_LEFT] = shown_record_key(fields_skip(search->left.data, keys + 1), keys);
    pair->keys[SIDE_RIGHT] = shown_record_key(fields_skip(record, keys + 1), keys);
    return true;
}

static bool find_near_pair(Run *run, Spool *records, size_t keys, NearPair *pair) {
    Sorter sorter = {.store = &run->store, .keys = 2 * keys + 1};
    Search search = {.keys = keys};
    Records sorted;
    TRY(order_records(run, records, keys, &sorter));
    do {
        TRY(sorter_read(&sorter, &sorted));
        for (size_t i = 0; i < sorted.count; i++)
            TRY(visit_record(&run->env, &search, sorted.items[i]));
    } while (sorted.count);
    *pair = search.pair;
    return comm_reduce(&run->comm, REDUCE_OR, pair->respell, COUNT_OF(pair->respell));
}

static bool print_respelled(Env *env, const char *name, size_t position, Buffer *list) {
    TRY(buffer_print(env, list, "c%zu + 0 as \"", position));
    for (; *name; name++)
        TRY(*name == '"' ? buffer_print(env, list, "\"\"") : buffer_append(env, list, name, 1));
    return buffer_print(env, list, "\"");
}

/* All columns by position, with 0 added to some keys. Of a very wide table, only those keys. */
static bool print_selection(Env *env, const Schema *schema, const Values *keys, uint64_t respell,
                            Buffer *list) {
    bool is_wide = schema->columns.count * strlen("999,") > LONGEST_SELECTION;
    for (size_t column = 0; column < schema->columns.count; column++) {
        bool respells = false;
        for (size_t k = 0; k < keys->count; k++)
            respells |= keys->items[k]->detail == column && respell & key_bit(k);
        if (is_wide && !respells) continue;
        if (list->size) TRY(buffer_print(env, list, ","));
        TRY(respells ? print_respelled(env, schema->columns.items[column], column + 1, list)
                     : buffer_print(env, list, "%zu", column + 1));
    }
    return !is_wide || buffer_print(env, list, ",OTHER COLUMNS");
}

static bool print_command(Run *run, const Values *keys, uint64_t respell, Buffer *line) {
    Env *env = &run->env;
    const Schema *schema = &run->program.schemas[keys->items[0]->table];
    Buffer list = {};
    TRY(print_selection(env, schema, keys, respell, &list));
    TRY(buffer_print(env, line, "%smpjoin convert", line->size ? " && " : "") &&
        append_shell_word(env, line, schema->path));
    TRY(buffer_print(env, line, " --select") && append_shell_word(env, line, list.data));
    return buffer_print(env, line, " -o plain-%s.csv", schema->name);
}

static bool refuse_near_pair(Run *run, const JoinPlan *plan, const NearPair *pair) {
    Buffer commands = {};
    if (pair->respell[SIDE_LEFT])
        TRY(print_command(run, &plan->left_keys, pair->respell[SIDE_LEFT], &commands));
    if (pair->respell[SIDE_RIGHT])
        TRY(print_command(run, &plan->right_keys, pair->respell[SIDE_RIGHT], &commands));
    const Schema *schemas = run->program.schemas;
    env_record(&run->env, MPJOIN_FAILED, "no key of %s is in %s, though %s and %s agree as numbers",
               schemas[0].path, schemas[plan->table].path, quote_key(&pair->keys[SIDE_LEFT]).text,
               quote_key(&pair->keys[SIDE_RIGHT]).text);
    env_hint(&run->env,
             "Keys match only if they are spelled alike. Join a copy whose keys are plain numbers: %s",
             commands.data);
    return false;
}

static bool check_unpaired(Run *run, const Joiner *joiner, Unpaired *unpaired) {
    size_t rows = joiner->size.rows, rank = (size_t)run->comm.rank, ranks = (size_t)run->comm.size;
    if (!joiner->repartition)
        TRY(unpaired_add_right(unpaired, rows * rank / ranks, rows * (rank + 1) / ranks));
    uint64_t has_other_spelling = unpaired->has_other_spelling;
    TRY(comm_reduce(&run->comm, REDUCE_OR, &has_other_spelling, 1));
    if (!has_other_spelling) return true;
    NearPair pair;
    TRY(find_near_pair(run, &unpaired->records, joiner->plan->left_keys.count, &pair));
    return pair.found ? refuse_near_pair(run, joiner->plan, &pair) : comm_agree(&run->comm);
}

bool joiner_check_spelling(Run *run, const Joiner *joiner) {
    if (!join_should_pair(joiner->plan)) return true;
    Unpaired *unpaired = &joiner->join->unpaired;
    uint64_t facts[] = {!unpaired->is_watching, unpaired->records.pieces};
    TRY(comm_reduce(&run->comm, REDUCE_MAX, facts, COUNT_OF(facts)));
    bool has_pair = facts[0], has_numbers = facts[1];
    if (!has_pair && has_numbers) TRY(check_unpaired(run, joiner, unpaired));
    unpaired_close(unpaired);
    return true;
}
