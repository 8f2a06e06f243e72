#include "engine/same_plan.h"

#include "base/hash.h"

enum { PART_QUERY, PART_TABLES, PART_OUTPUT, PART_SETTINGS, PART_COUNT };

static uint64_t hash_text(uint64_t hash, const char *text) {
    return hash_cell(hash, text ? cell_of(text, strlen(text) + 1) : (Cell){});
}

static uint64_t hash_numbers(uint64_t hash, const uint64_t *numbers, size_t count) {
    for (size_t i = 0; i < count; i++)
        HASH_STEP(hash, numbers[i], i);
    return hash;
}

#define HASH_NUMBERS(hash, ...)                                                                              \
    hash_numbers(hash, (uint64_t[]){__VA_ARGS__}, COUNT_OF(((uint64_t[]){__VA_ARGS__})))

static uint64_t hash_dialect(const mpjoin_dialect *dialect) {
    uint64_t hash =
        hash_text(hash_text(hash_text(0, dialect->columns), dialect->separator), dialect->encoding);
    return HASH_NUMBERS(hash, (uint8_t)dialect->delimiter, (uint8_t)dialect->decimal, dialect->header,
                        dialect->quote, dialect->skip, (uint8_t)dialect->comment, (unsigned)dialect->footer,
                        dialect->escape, dialect->dates, dialect->short_rows, dialect->missing_columns,
                        dialect->folder_columns);
}

static uint64_t hash_table(const mpjoin_table *table) {
    uint64_t hash = hash_text(0, table->name);
    for (const char *const *path = table->paths; path && *path; path++)
        hash = hash_text(hash, *path);
    return HASH_NUMBERS(hash, !table->arrays, !table->arrow, !table->generate, table->lines);
}

static uint64_t hash_output(const mpjoin_output *output) {
    return HASH_NUMBERS(hash_text(0, output->path), output->format, output->compression, !output->receive,
                        !output->arrow, output->scattered);
}

/* The memory and the scratch directory may differ, and so may the order of the tables. */
static void hash_parts(const mpjoin_plan *plan, uint64_t *hashes) {
    uint64_t tables = hash_text(0, plan->table_directory), dialects = hash_dialect(&plan->input.dialect);
    for (size_t i = 0; plan->tables && i < plan->table_count; i++) {
        tables += hash_table(&plan->tables[i]);
        dialects += hash_text(hash_dialect(&plan->tables[i].dialect), plan->tables[i].name);
    }
    uint64_t paths =
        hash_text(hash_text(hash_text(0, plan->rejects), plan->stats), plan->checkpoint.directory);
    hashes[PART_QUERY] = hash_text(0, plan->query);
    hashes[PART_TABLES] = tables;
    hashes[PART_OUTPUT] = hash_output(&plan->output);
    hashes[PART_SETTINGS] = HASH_NUMBERS(paths, dialects, plan->fixed_decimals, plan->decimals, plan->explain,
                                         plan->strategy, plan->exact_floats);
}

bool plan_check_same(Comm *comm, const mpjoin_plan *plan) {
    static const char *const differences[PART_COUNT] = {"different queries", "different tables or paths",
                                                        "different outputs", "different options"};
    if (plan->refusal) {
        comm->env->error.is_callers = !plan->name_keywords;
        return env_refuse(comm->env, "%s", plan->refusal);
    }
    uint64_t own[PART_COUNT] = {}, first[PART_COUNT] = {}, differing_rank[PART_COUNT];
    if (plan->query) hash_parts(plan, own);
    if (comm->rank == 0) memcpy(first, own, sizeof own);
    TRY(comm_reduce(comm, REDUCE_OR, first, PART_COUNT));
    for (size_t part = 0; part < PART_COUNT; part++)
        differing_rank[part] = own[part] == first[part] ? UINT64_MAX : (uint64_t)comm->rank;
    TRY(comm_reduce(comm, REDUCE_MIN, differing_rank, PART_COUNT));
    for (size_t part = 0; part < PART_COUNT; part++)
        if (differing_rank[part] != UINT64_MAX)
            return env_refuse(comm->env,
                              "ranks 0 and %d were given %s; only their shares of rows in memory may differ",
                              (int)differing_rank[part], differences[part]);
    return true;
}
