/* Orders a tree of joins, and puts each predicate where it can first be tested.
 *
 * The tree is taken apart into members and predicates, so it makes no difference how it was written. A member
 * is a table, or a step that extends rows which have certain other members: a left, semi or anti join, or a
 * projection. Each table starts as a part of its own. Then, again and again, the join or the step with the
 * smallest estimated result is taken (greedy operator ordering).
 *
 * Whatever can fail on a row needs all the members that stood below it, so it sees no row that it would not
 * have seen. Only the key of a join is exempt, since the join would else be a product.
 */
#include <assert.h>

#include "base/list.h"
#include "sql/estimate.h"
#include "sql/optimize.h"

enum { MAX_MEMBERS = 128 };

/* A join that only adds columns makes later tables wider, so its rows count this many times. */
#define WIDENING_COST 2.0

#define WIDEST_ROWS 3.0 /* times those of one table */

typedef unsigned __int128 Members; /* a bit for each */

typedef struct {
    Relation *relation;
    bool is_step, is_taken;
    Members needs; /* of a step */
    double rows;   /* of a table, before any filter */
} Member;

/* A predicate, as an edge between the members. */
typedef struct {
    Predicate predicate;
    Members reads, needs;
    Members left, right; /* of an equality between members: those that each side reads */
    double domain;       /* its keys' distinct values */
    double table_rows;   /* of the smaller of the tables that they come from */
    bool is_placed;
} Conjunct;

/* Some members that are already joined. */
typedef struct {
    Relation *rows;
    Members members;
} Part;

typedef struct {
    Algebra *algebra;
    Member members[MAX_MEMBERS];
    size_t member_count;
    Conjunct *conjuncts;
    size_t conjunct_count;
    Part parts[MAX_MEMBERS];
    size_t part_count;
} JoinGraph;

static Members bit(size_t member) {
    return (Members)1 << member;
}

static bool includes(Members all, Members some) {
    return !(some & ~all);
}

/* ---- Taking the tree apart ---- */

static bool is_inner_join(const Relation *relation) {
    return relation->kind == RELATION_JOIN && relation->how == MPJOIN_INNER;
}

static size_t count_members(const Relation *relation) {
    if (!is_join_tree(relation)) return 1;
    size_t own = is_inner_join(relation) ? count_members(relation->right) : relation->kind != RELATION_FILTER;
    return count_members(relation->input) + own;
}

static bool member_supplies(const Member *member, const Expr *column) {
    const Relation *relation = member->relation;
    if (!member->is_step) return relation_supplies(relation, column);
    if (relation->kind == RELATION_PROJECT) return exprs_contain(&relation->columns, column);
    return relation->how == MPJOIN_LEFT && relation_supplies(relation->right, column);
}

/* Adds the members whose columns it reads. */
static bool find_members(const JoinGraph *graph, const Expr *expr, Members *found) {
    Exprs columns = {};
    TRY(list_columns(graph->algebra, expr, &columns));
    for (size_t i = 0; i < graph->member_count; i++)
        for (size_t k = 0; k < columns.count && !(*found & bit(i)); k++)
            if (member_supplies(&graph->members[i], columns.items[k])) *found |= bit(i);
    env_free(graph->algebra->env, columns.items);
    return true;
}

static bool describe_equality(const JoinGraph *graph, Conjunct *conjunct) {
    const Plan *plan = graph->algebra->plan;
    Equality sides = as_equality(conjunct->predicate.condition);
    Members left = 0, right = 0;
    if (sides.left) TRY(find_members(graph, sides.left, &left) && find_members(graph, sides.right, &right));
    if (!left || !right || left & right) return true;
    double largest = 1;
    for (size_t i = 0; i < graph->member_count; i++)
        if ((left | right) & bit(i)) largest = fmax(largest, graph->members[i].rows);
    conjunct->left = left;
    conjunct->right = right;
    conjunct->domain = conjunct->table_rows =
        fmin(estimate_domain(plan, sides.left, largest), estimate_domain(plan, sides.right, largest));
    return true;
}

/* The earlier conjuncts on one side of a key may be there to keep it from failing, so they must come before
 * the join. */
static void lower_guards(JoinGraph *graph, const Conjunct *key) {
    for (Conjunct *conjunct = graph->conjuncts; conjunct < graph->conjuncts + graph->conjunct_count;
         conjunct++)
        if (includes(key->left, conjunct->reads) || includes(key->right, conjunct->reads))
            conjunct->needs = conjunct->reads;
}

static bool add_conjuncts(JoinGraph *graph, const Predicates *predicates, Members below) {
    for (size_t i = 0; i < predicates->count; i++) {
        Conjunct conjunct = {.predicate = predicates->items[i]};
        TRY(find_members(graph, conjunct.predicate.condition, &conjunct.reads) &&
            describe_equality(graph, &conjunct));
        bool can_fail = conjunct.predicate.condition->can_fail;
        conjunct.needs = can_fail && !conjunct.left ? below : conjunct.reads;
        if (can_fail && conjunct.left) lower_guards(graph, &conjunct);
        TRY(LIST_APPEND(graph->algebra->env, graph->conjuncts, graph->conjunct_count, conjunct));
    }
    return true;
}

static bool add_step(JoinGraph *graph, Relation *relation, Members *below) {
    Member step = {relation, .is_step = true, .rows = 1};
    bool can_fail = false;
    for (size_t i = 0; i < relation->predicates.count + relation->values.count; i++) {
        const Expr *read =
            relation->right ? relation->predicates.items[i].condition : relation->values.items[i];
        TRY(find_members(graph, read, &step.needs));
        can_fail |= read->can_fail;
    }
    if (can_fail) step.needs = *below;
    *below |= bit(graph->member_count);
    graph->members[graph->member_count++] = step;
    return true;
}

/* Goes `depth` levels down. `members` is set to those of this relation. */
static bool take_apart(JoinGraph *graph, Relation *relation, size_t depth, Members *members) {
    if (!depth || !is_join_tree(relation)) {
        *members = bit(graph->member_count);
        graph->members[graph->member_count++] = (Member){relation, .rows = relation->rows};
        return true;
    }
    TRY(take_apart(graph, relation->input, depth - 1, members));
    if (is_inner_join(relation)) {
        Members right;
        TRY(take_apart(graph, relation->right, depth - 1, &right));
        *members |= right;
    } else if (relation->kind != RELATION_FILTER) {
        return add_step(graph, relation, members);
    }
    return add_conjuncts(graph, &relation->predicates, *members);
}

/* A step that reads no member, as an uncorrelated subquery, goes where it is first tested. Else it comes
 * last. */
static void place_free_steps(JoinGraph *graph) {
    for (size_t i = 0; i < graph->member_count; i++) {
        Member *step = &graph->members[i];
        for (size_t k = 0; step->is_step && !step->needs && k < graph->conjunct_count; k++)
            if (graph->conjuncts[k].needs & bit(i)) step->needs = graph->conjuncts[k].needs & (bit(i) - 1);
        if (step->is_step && !step->needs) step->needs = bit(i) - 1;
    }
}

static bool share_a_key(const Conjunct *a, const Conjunct *b) {
    Equality x = as_equality(a->predicate.condition), y = as_equality(b->predicate.condition);
    return x.left == y.left || x.left == y.right || x.right == y.left || x.right == y.right;
}

/* Keys that are equal have no more values than the smallest of their tables has rows. So two tables that both
 * refer to the nations are known to have many rows for each key. */
static void narrow_domains(JoinGraph *graph) {
    Conjunct *end = graph->conjuncts + graph->conjunct_count;
    for (int round = 0; round < 2; round++)
        for (Conjunct *conjunct = graph->conjuncts; conjunct < end; conjunct++)
            for (const Conjunct *other = graph->conjuncts; conjunct->left && other < end; other++)
                if (other->left && other->domain < conjunct->domain && share_a_key(conjunct, other))
                    conjunct->domain = other->domain;
}

/* ---- Putting it together ---- */

/* Takes the open conjuncts that these members allow: first those that cannot fail, and then the others in
 * their order. */
static bool take_conjuncts(JoinGraph *graph, Members members, Predicates *safe, Predicates *failing) {
    for (int can_fail = 0; can_fail < 2; can_fail++)
        for (Conjunct *conjunct = graph->conjuncts; conjunct < graph->conjuncts + graph->conjunct_count;
             conjunct++) {
            if (conjunct->is_placed || !includes(members, conjunct->needs) ||
                conjunct->predicate.condition->can_fail != can_fail)
                continue;
            conjunct->is_placed = true;
            TRY(predicates_append(graph->algebra, can_fail && !conjunct->left ? failing : safe,
                                  conjunct->predicate));
        }
    return true;
}

static bool open_part(JoinGraph *graph, size_t index) {
    Algebra *algebra = graph->algebra;
    Relation *table = graph->members[index].relation;
    Predicates safe = {}, failing = {};
    TRY(take_conjuncts(graph, bit(index), &safe, &failing));
    for (const Conjunct *conjunct = graph->conjuncts; conjunct < graph->conjuncts + graph->conjunct_count;
         conjunct++)
        if (!conjunct->is_placed && conjunct->needs & bit(index))
            TRY(predicates_add_implied(algebra, &safe, conjunct->predicate, table));
    Relation *rows = relation_filter(algebra, optimize(algebra, table, safe), failing);
    graph->parts[graph->part_count++] = (Part){rows, bit(index)};
    return rows != nullptr;
}

/* Optimizes a step's right side, with the predicates that are about it alone. */
static bool prepare_step(Algebra *algebra, Member *step) {
    Relation join = *step->relation;
    Predicates below = {};
    if (!join.right) return true;
    TRY(predicates_take(algebra, &join.predicates, condition_is_safe_on, join.right, &below));
    join.right = optimize(algebra, join.right, below);
    step->relation = relation_new(algebra, join);
    return step->relation != nullptr;
}

/* Several keys are taken for one key of the smaller table, so they are no more selective than its rows are
 * many. */
static double estimate_pair(const JoinGraph *graph, const Part *a, const Part *b) {
    double rows = a->rows->rows * b->rows->rows, keys = 1, most_keys = 1;
    for (const Conjunct *conjunct = graph->conjuncts; conjunct < graph->conjuncts + graph->conjunct_count;
         conjunct++) {
        if (conjunct->is_placed || !includes(a->members | b->members, conjunct->needs)) continue;
        if (conjunct->left) {
            keys *= conjunct->domain;
            most_keys = fmax(most_keys, conjunct->table_rows);
        } else {
            rows *= estimate_selectivity(conjunct->predicate.condition);
        }
    }
    return fmin(fmax(rows / fmin(keys, most_keys), 1), 1e30);
}

typedef struct {
    Part *part;
    Part *other;  /* to join it with, or */
    Member *step; /* to extend it by */
    double rows;
} Move;

/* Whether each of the part's rows finds one partner in a table that nothing has filtered. */
static bool only_looks_up(const Part *part, const Part *table, double rows) {
    return table->rows->kind == RELATION_SCAN && fabs(rows - part->rows->rows) < 1;
}

static double cost_of(Move move) {
    bool only_widens = move.other && (only_looks_up(move.part, move.other, move.rows) ||
                                      only_looks_up(move.other, move.part, move.rows));
    return only_widens ? WIDENING_COST * move.rows : move.rows;
}

static void consider(Move *best, Move move) {
    if (!best->part || cost_of(move) < cost_of(*best)) *best = move;
}

static bool has_open_key(const JoinGraph *graph, const Part *part) {
    for (const Conjunct *conjunct = graph->conjuncts; conjunct < graph->conjuncts + graph->conjunct_count;
         conjunct++)
        if (!conjunct->is_placed && conjunct->left && part->members & conjunct->needs) return true;
    return false;
}

/* Two parts that have keys to others are not paired without one. However small the result, the tables of only
 * one of them could then be filtered early. */
static bool may_join_on(const JoinGraph *graph, const Conjunct *conjunct, const Part *a, const Part *b) {
    return includes(a->members | b->members, conjunct->needs) &&
           (conjunct->left || !has_open_key(graph, a) || !has_open_key(graph, b));
}

static void consider_joins(JoinGraph *graph, Move *best) {
    for (const Conjunct *conjunct = graph->conjuncts; conjunct < graph->conjuncts + graph->conjunct_count;
         conjunct++) {
        Part *touched[2] = {};
        size_t count = 0;
        for (Part *part = graph->parts; !conjunct->is_placed && part < graph->parts + graph->part_count;
             part++)
            if (part->members & conjunct->needs && count++ < 2) touched[count - 1] = part;
        if (count == 2 && may_join_on(graph, conjunct, touched[0], touched[1]))
            consider(best,
                     (Move){touched[0], touched[1], .rows = estimate_pair(graph, touched[0], touched[1])});
    }
}

/* One total costs nothing to add, so it is worth as much as the conjuncts that wait for it. */
static double estimate_step(const JoinGraph *graph, const Part *part, const Member *step) {
    Relation extended = *step->relation;
    extended.input = part->rows;
    double rows = estimate_relation(graph->algebra->plan, &extended);
    Members members = part->members | bit((size_t)(step - graph->members));
    for (const Conjunct *conjunct = graph->conjuncts; conjunct < graph->conjuncts + graph->conjunct_count;
         conjunct++)
        if (relation_adds_one_total(&extended) && !conjunct->is_placed && includes(members, conjunct->needs))
            rows *= estimate_selectivity(conjunct->predicate.condition);
    return rows;
}

static void consider_steps(JoinGraph *graph, Move *best) {
    for (Member *step = graph->members; step < graph->members + graph->member_count; step++)
        for (Part *part = graph->parts;
             step->is_step && !step->is_taken && part < graph->parts + graph->part_count; part++) {
            if (includes(part->members, step->needs))
                consider(best, (Move){part, .step = step, .rows = estimate_step(graph, part, step)});
        }
}

static void consider_products(JoinGraph *graph, Move *best) {
    for (Part *part = graph->parts; part < graph->parts + graph->part_count; part++)
        for (Part *other = part + 1; other < graph->parts + graph->part_count; other++)
            consider(best, (Move){part, other, .rows = estimate_pair(graph, part, other)});
}

static bool take_step(JoinGraph *graph, Part *part, Member *step) {
    Relation extended = *step->relation;
    Predicates conjuncts = {};
    extended.input = part->rows;
    step->is_taken = true;
    part->members |= bit((size_t)(step - graph->members));
    TRY(take_conjuncts(graph, part->members, &conjuncts, &conjuncts));
    part->rows = relation_filter(graph->algebra, relation_new(graph->algebra, extended), conjuncts);
    return part->rows != nullptr;
}

/* The columns that will be needed are not yet known. So each further member is taken to add half to the width
 * of a row, up to some limit. */
static double estimate_size(const Part *part) {
    int members = __builtin_popcountg(part->members);
    return part->rows->rows * fmin((1.0 + members) / 2, WIDEST_ROWS);
}

/* The smaller side is the right one, of which the hash table is built. */
static bool join_parts(JoinGraph *graph, Move move) {
    Predicates on = {}, failing = {};
    Relation *first = move.part->rows, *second = move.other->rows;
    bool swaps = estimate_size(move.part) < estimate_size(move.other);
    move.part->members |= move.other->members;
    TRY(take_conjuncts(graph, move.part->members, &on, &failing));
    Relation *join =
        relation_join(graph->algebra, MPJOIN_INNER, swaps ? second : first, swaps ? first : second, on);
    TRY(join);
    join->rows = move.rows;
    move.part->rows = relation_filter(graph->algebra, join, failing);
    TRY(move.part->rows);
    *move.other = graph->parts[--graph->part_count];
    return true;
}

static bool put_together(JoinGraph *graph) {
    for (size_t i = 0; i < graph->member_count; i++)
        TRY(graph->members[i].is_step ? prepare_step(graph->algebra, &graph->members[i])
                                      : open_part(graph, i));
    for (;;) {
        Move best = {};
        consider_joins(graph, &best);
        consider_steps(graph, &best);
        if (!best.part) consider_products(graph, &best);
        if (!best.part) return true;
        TRY(best.step ? take_step(graph, best.part, best.step) : join_parts(graph, best));
    }
}

Relation *order_joins(Algebra *algebra, Relation *tree, Predicates predicates) {
    JoinGraph *graph = env_alloc(algebra->env, sizeof *graph);
    tree = simplify_outer_joins(algebra, tree, &predicates);
    if (!graph || !tree) return nullptr;
    graph->algebra = algebra;
    Members all;
    size_t depth = count_members(tree) <= MAX_MEMBERS ? SIZE_MAX : 1;
    if (!take_apart(graph, tree, depth, &all) || !add_conjuncts(graph, &predicates, all)) return nullptr;
    place_free_steps(graph);
    narrow_domains(graph);
    if (!put_together(graph)) return nullptr;
    assert(graph->part_count == 1 && graph->parts[0].members == all);
    Relation *rows = graph->parts[0].rows;
    env_free(algebra->env, graph->conjuncts);
    env_free(algebra->env, graph);
    return rows;
}
