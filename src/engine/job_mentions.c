/* The names and positions in a job's options that may mean a column of one of its tables. */
#include "engine/mentions.h"

#include "syntax/walk.h"

typedef struct {
    Env *env;
    const char *table;
    bool word_is_taken; /* by the words of a column */
    Mentions *mentions;
} Mentioner;

static bool mention_name(void *context, const Syntax *syntax) {
    Mentioner *out = context;
    bool is_ours = syntax->table && names_match(syntax->table, out->table);
    if (syntax_may_be_one_name(syntax) && !is_ours) {
        Syntax whole;
        TRY(syntax_as_one_name(out->env, syntax, &whole) &&
            names_add(out->env, &out->mentions->names, whole.word));
    }
    if (!syntax_is_name(syntax) || (syntax->table && !is_ours)) return true;
    if (out->word_is_taken && !syntax->table && names_match(syntax->word, "word")) return true;
    out->mentions->by_position |= name_position(syntax->word) != 0;
    return names_add(out->env, &out->mentions->names, syntax->word);
}

static bool mention_column(Mentioner *out, const Syntax *syntax) {
    out->mentions->by_position |= syntax_position(syntax) != 0;
    return syntax_walk(syntax, mention_name, out);
}

static bool mention_list(Mentioner *out, const ItemList *list) {
    for (size_t i = 0; i < list->count; i++)
        TRY(mention_column(out, list->items[i].expression));
    return true;
}

static bool mention_keys(Mentioner *out, const ItemList *on, bool right_side) {
    for (size_t i = 0; i < on->count; i++) {
        const Syntax *key = on->items[i].expression;
        TRY(mention_column(out, syntax_calls(key, "=") ? key->arguments.items[right_side] : key));
    }
    return true;
}

static bool mention_roles(Mentioner *out, const mpjoin_role *role) {
    for (; role && role->name; role++) {
        Names headers;
        TRY(names_split(out->env, role->headers, &headers));
        for (size_t i = 0; i < headers.count; i++)
            TRY(names_add(out->env, &out->mentions->names, headers.items[i]));
    }
    return true;
}

bool job_mentions(Env *env, const ParsedJob *job, size_t table, Mentions *mentions) {
    *mentions = (Mentions){.every_column = !job->select.count && (!job->totals || job->plan->steps.map)};
    Mentioner out = {.env = env, .table = job->table_names[table], .mentions = mentions};
    TRY(mention_roles(&out, job_table(job, table)->roles));
    for (size_t joined = max_size(table, 1); joined < job->table_count; joined++)
        TRY(mention_keys(&out, &job->on[joined - 1], joined == table));
    TRY(mention_list(&out, &job->where) && mention_list(&out, &job->text));
    out.word_is_taken = job->text.count != 0;
    TRY(mention_list(&out, &job->by) && mention_list(&out, &job->aggregates) &&
        mention_list(&out, &job->select));
    if (!job->totals) TRY(mention_list(&out, &job->order) && mention_list(&out, &job->per));
    return true;
}
