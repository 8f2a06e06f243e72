/* Queries: the grammar, binding and planning, on tables that have only a schema. A query must get a plan or a
 * message for its user, and the same one each time.
 * Input: the query. */
#include "support.h"

#include "engine/mentions.h"
#include "plan/rewrites.h"
#include "sql/query.h"

static const char *names[] = {"a", "b", "d", "s", "t", "f", "n"};
static const Type types[COUNT_OF(names)] = {[5] = TYPE_FLOAT, [6] = TYPE_NUMBER};
static const Type kinds[] = {TYPE_NUMBER,    TYPE_NUMBER, TYPE_DATE,  TYPE_TEXT,
                             TYPE_TIMESTAMP, TYPE_FLOAT,  TYPE_NUMBER};

/* Every name is a table. Its first letter gives its size, and `empty` has no content. */
static bool open_table(Catalog *, const From *from, Plan *plan) {
    static const Notation notations[COUNT_OF(names)];
    static const mpjoin_table spec;
    if (plan->table_count == MAX_SCANS) return env_refuse(&env, "too many tables");
    uint64_t rows = (uint64_t)1 << (uint8_t)*from->word % 8 * 4;
    Schema *schema = &plan->schemas[plan->table_count++];
    *schema = (Schema){.name = from->word, .spec = &spec, .path = from->word, .is_void = true};
    if (!strcmp(from->word, "empty")) return true;
    *schema = (Schema){.name = from->word,
                       .spec = &spec,
                       .path = from->word,
                       .has_names = true,
                       .notations = notations,
                       .types = types,
                       .kinds = kinds,
                       .estimated_rows = rows,
                       .estimated_bytes = 50 * rows};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        TRY(names_add(&env, &schema->columns, names[i]));
    return true;
}

static bool count_references(Catalog *, const Query *query, const From *from, size_t *count) {
    Mentions mentions;
    return query_mentions(&env, query, from, &mentions, count);
}

static void note_plan(Buffer *notes, const char *text) {
    mpjoin_plan spec = {.query = text};
    Catalog catalog = {.open = open_table, .count_references = count_references};
    Plan plan = {.pool = {.env = &env}, .schemas = env_alloc(&env, MAX_SCANS * sizeof(Schema))};
    CHECK(plan.schemas);
    const Query *query;
    if (!syntax_parse_query(&env, text, &query) || !plan_query(&spec, query, &catalog, &plan) ||
        !plan_optimize(&plan, (JoinBudget){MPJOIN_AUTO, 4, 4, 4, MIB})) {
        CHECK(env.error.status == MPJOIN_BAD_USAGE);
        note_error(notes);
        return;
    }
    for (size_t i = 0; i < plan.nodes.count; i++)
        CHECK(buffer_append(&env, notes, &plan.nodes.items[i]->signature, sizeof(uint64_t)));
}

void fuzz(Input input) {
    const char *text = env_print(&env, "%.*s", (int)input.size, input.data);
    CHECK(text);
    Buffer first = {}, second = {};
    note_plan(&first, text);
    note_plan(&second, text);
    check_same(&first, &second);
}
