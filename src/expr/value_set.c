/* `in` with a list of constants. They are compared as keys (see keys.h), so one kernel serves all types. */
#include "base/hash.h"
#include "expr/kernels.h"
#include "expr/keys.h"
#include "expr/rooms.h"

enum { FEW_MEMBERS = 12, SLOTS_PER_MEMBER = 4 };

typedef struct ValueSet {
    bool is_few;    /* and short, so that comparing a key with all of `few` is quicker than hashing it */
    bool are_whole; /* numbers of 64 bits */
    Cell few[FEW_MEMBERS];
    size_t count;
    unsigned bits;
    Cell slots[]; /* 2^bits of them, with linear probing */
} ValueSet;

/* The key's own slot, or the empty one where it belongs. */
static size_t find_slot(const ValueSet *set, Cell key) {
    assert(set->bits && set->bits < 64);
    size_t slot = hash_cell(0, key) >> (64 - set->bits);
    while (!cell_is_empty(set->slots[slot]) && !cell_equal(set->slots[slot], key))
        slot = (slot + 1) & (((size_t)1 << set->bits) - 1);
    return slot;
}

static bool test_membership(const Call *call) {
    const ComputeKernels *kernels = compute_kernels(call->env);
    const ValueSet *set = call->expr->set;
    Column *in = call->in[0];
    int64_t *out = call->out->ints;
    set_booleans(call->out, !in->narrow || in->has_missing);
    if (set->is_few && set->are_whole && in->is_number && in->narrow && !in->scale) {
        kernels->find_wholes(in->ints, set->few, set->count, call->count, out);
        return true;
    }
    const Cell *keys = column_keys(call->env, call->arena, in, call->count);
    TRY(keys);
    if (set->is_few) kernels->find_cells(keys, set->few, set->count, call->count, out);
    for (size_t i = 0; !set->is_few && i < call->count; i++)
        out[i] = cell_is_empty(keys[i]) ? MISSING_INT : !cell_is_empty(set->slots[find_slot(set, keys[i])]);
    return true;
}

/* `listing` gets the bytes of each member, by which the pool tells sets apart. */
static bool add_member(ExprPool *pool, ValueSet *set, const Expr *constant, Buffer *listing) {
    SmallRoom room = {.cells = {constant->constant}};
    Column column = COLUMN_IN(room);
    column_adopt_cells(pool->env, &column, constant->type, 1);
    const Cell *key = column_keys(pool->env, &pool->constants, &column, 1);
    TRY(key);
    Cell *slot = &set->slots[find_slot(set, *key)];
    if (cell_equal(*slot, *key)) return true;
    *slot = *key;
    set->is_few &= set->count < FEW_MEMBERS && !cell_is_long(*key);
    set->are_whole &= key->high == decimal_small(0, 0).high;
    if (set->is_few) set->few[set->count] = *key;
    set->count++;
    size_t size = cell_size(*key);
    return buffer_append(pool->env, listing, &size, sizeof size) &&
           buffer_append(pool->env, listing, cell_data(key), size);
}

static const Function in_set = {"in set", 1, {TYPE_ANY}, TYPE_BOOLEAN, test_membership, 0, 0};
const FunctionTable set_functions = {&in_set, 1};

const Expr *expr_in_set(ExprPool *pool, const Expr *value, const Exprs *constants) {
    assert(constants->count);
    unsigned bits = bit_length(SLOTS_PER_MEMBER * constants->count);
    ValueSet *set = env_alloc(pool->env, sizeof *set + (sizeof(Cell) << bits));
    if (!set) return nullptr;
    set->is_few = true;
    set->are_whole = true;
    set->bits = bits;
    Buffer listing = {};
    for (size_t i = 0; i < constants->count; i++)
        if (!add_member(pool, set, constants->items[i], &listing)) return nullptr;
    Expr call = {.kind = EXPR_CALL,
                 .type = TYPE_BOOLEAN,
                 .function = &in_set,
                 .operands = {value},
                 .constant = cell_of(listing.data, listing.size),
                 .set = set};
    return expr_fold(pool, expr_intern(pool, call));
}

size_t value_set_count(const ValueSet *set) {
    return set->count;
}

const Cell *value_set_slots(const ValueSet *set, size_t *count) {
    *count = (size_t)1 << set->bits;
    return set->slots;
}
