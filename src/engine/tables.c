#include "engine/tables.h"

#include "engine/mentions.h"
#include "engine/partition_pruning.h"
#include "io/open.h"
#include "io/progress.h"

bool tables_reserve(Run *run, size_t count, Schema **schemas) {
    Env *env = &run->cluster.env;
    run->context.schemas = *schemas = env_alloc(env, count * sizeof(Schema));
    run->context.progress = env_alloc(env, count * sizeof(ScanProgress));
    run->tables = env_alloc(env, count * sizeof(Table));
    return *schemas && run->context.progress && run->tables;
}

bool tables_admit(Run *run, size_t index, Schema *schema) {
    const Table *table = &run->tables[index];
    const char *const *paths = table->spec->paths;
    *schema = (Schema){.name = table->name,
                       .spec = table->spec,
                       .files = table->files,
                       .columns = table->columns,
                       .path_columns = table->path_columns,
                       .has_names = table->has_names,
                       .first_row = table->first_row,
                       .notations = table->notations,
                       .types = table->types,
                       .kinds = table->kinds,
                       .declared = table->declared,
                       .has_exact_floats = run->spec->exact_floats,
                       .spells_booleans = table->format->spells_booleans,
                       .path = paths && paths[0] && !paths[1] ? paths[0] : table->name,
                       .has_pipe = table_pipe(table) != nullptr,
                       .estimated_rows = table->estimated_rows,
                       .estimated_bytes = table->estimated_bytes};
    return progress_open(&run->context.progress[index], &run->cluster.store, table);
}

bool tables_open(Run *run, Table *table, const Mentions *mentions) {
    mentions->filter->borrows_columns = run->borrows_columns;
    bool is_open = table_open(&run->cluster.comm, table, mentions);
    run->cannot_reopen |= !is_open || !table->spec->paths || table_pipe(table);
    run->lacks_columns |= table->files_ruled_out && !table->columns.count;
    return is_open;
}

static bool open_table(Run *run, const ParsedJob *job, size_t index, Schema *schema) {
    Table *table = &run->tables[index];
    const mpjoin_words *words = &run->spec->words;
    *table = (Table){.spec = job_table(job, index),
                     .name = job->table_names[index],
                     .words = !index && words->split && !words->column ? words : nullptr,
                     .in_pieces = run->spec->commands.mapper != nullptr};
    for (size_t i = 1; i <= run->spec->join_count; i++) /* those not yet open have no files */
        TRY(table_check_pipes(&run->cluster.env, table, &run->tables[i]));
    Mentions mentions;
    TRY(job_mentions(&run->cluster.env, job, index, &mentions));
    TRY(mentions.filter = pruning_for_job(run, job, index));
    return tables_open(run, table, &mentions) && tables_admit(run, index, schema);
}

/* The joined tables come first, as they are read first. */
bool tables_open_for_job(Run *run, const ParsedJob *job, Schema **schemas) {
    size_t count = job->table_count;
    TRY(tables_reserve(run, count, schemas));
    for (size_t i = 1; i <= count; i++)
        TRY(open_table(run, job, i % count, &(*schemas)[i % count]));
    return true;
}
