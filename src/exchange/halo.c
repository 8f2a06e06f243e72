/* Each rank cuts its rows wherever some rank's needs change, and sends each piece to those that need it. */
#include "exchange/halo.h"

#include <stdlib.h>

#include "exchange/shuffle.h"
#include "expr/keys.h"
#include "spill/sorter.h"

/* A record's fields. */
enum { POSITION, TARGET, ROWS, TOTAL, WIDTH };

/* What one rank needs: a span, and the rows that the two ends of its frames pass. */
enum { SPAN, BEGINS, ENDS, NEEDS };

typedef struct {
    RowRange ranges[NEEDS];
} Needs;

typedef struct {
    Env *env;
    FrameTotal *total;
    size_t ranks, own_rank;
    Needs *needs;            /* by rank */
    size_t *by_row, *in_one; /* the ranks that need the current piece, in either way */
    Spool parcels;
    Arena arena;
} Lender;

static bool contains(RowRange range, int64_t position) {
    return position >= range.begin && position < range.end;
}

static Needs needs_of(const WindowCall *call, const RankShare *share) {
    RowRange rows = share->rows, reach = window_call_reach(call);
    return (Needs){{[SPAN] = window_call_span(call, share),
                    [BEGINS] = {rows.begin + reach.begin, rows.end + reach.begin},
                    [ENDS] = {rows.begin + reach.end, rows.end + reach.end}}};
}

static int compare_positions(const void *a, const void *b) {
    int64_t left = *(const int64_t *)a, right = *(const int64_t *)b;
    return (left > right) - (left < right);
}

/* Returns how many there are. They may repeat, and the last is the end of the rows. */
static size_t find_cuts(const Lender *lender, RowRange rows, int64_t *cuts) {
    size_t count = 0;
    for (size_t rank = 0; rank < lender->ranks; rank++)
        for (size_t need = 0; rank != lender->own_rank && need < NEEDS; need++) {
            RowRange range = lender->needs[rank].ranges[need];
            if (contains(rows, range.begin)) cuts[count++] = range.begin;
            if (contains(rows, range.end)) cuts[count++] = range.end;
        }
    cuts[count++] = rows.end;
    qsort(cuts, count, sizeof *cuts, compare_positions);
    return count;
}

static bool send_total(Lender *lender, RowRange rows, Cell total, const size_t *targets, size_t count) {
    for (size_t i = 0; i < count; i++) {
        Cell cells[WIDTH] = {ordinal_cell((uint64_t)rows.begin), count_cell(targets[i]),
                             count_cell((uint64_t)(rows.end - rows.begin)), total};
        TRY(record_append(&lender->parcels, (const Cell *[]){cells, cells + 1, cells + 2, cells + 3}, WIDTH,
                          0));
    }
    return true;
}

/* Sends each row on its own, and adds it to `whole`. */
static bool lend_rows(Lender *lender, RowRange piece, size_t targets, Sliding *whole) {
    for (int64_t position = piece.begin; position < piece.end; position++) {
        RowRange row = {position, position + 1};
        Cell value;
        arena_reset(lender->env, &lender->arena);
        TRY(frame_total_get(lender->total, &lender->arena, row, &value) &&
            send_total(lender, row, value, lender->by_row, targets) && sliding_add(whole, position, value));
    }
    return true;
}

static bool lend_piece(Lender *lender, RowRange piece) {
    size_t by_row = 0, in_one = 0;
    for (size_t rank = 0; rank < lender->ranks; rank++) {
        const RowRange *ranges = lender->needs[rank].ranges;
        if (rank == lender->own_rank || !contains(ranges[SPAN], piece.begin)) continue;
        if (contains(ranges[BEGINS], piece.begin) || contains(ranges[ENDS], piece.begin))
            lender->by_row[by_row++] = rank;
        else
            lender->in_one[in_one++] = rank;
    }
    Cell total = {};
    if (by_row) {
        Sliding whole;
        sliding_open(&whole, lender->parcels.store, lender->total->sliding.merge, false);
        TRY(lend_rows(lender, piece, by_row, &whole) && sliding_total(&whole, &lender->arena, &total));
        sliding_free(&whole);
    } else if (in_one) {
        TRY(frame_total_get(lender->total, &lender->arena, piece, &total));
    }
    return send_total(lender, piece, total, lender->in_one, in_one);
}

static bool lend(Lender *lender, const RankShare *shares) {
    Env *env = lender->env;
    RowRange rows = shares[lender->own_rank].rows;
    int64_t *cuts = env_alloc(env, lender->ranks * 2 * NEEDS * sizeof *cuts);
    lender->needs = env_alloc(env, lender->ranks * sizeof *lender->needs);
    lender->by_row = env_alloc(env, 2 * lender->ranks * sizeof *lender->by_row);
    TRY(cuts && lender->needs && lender->by_row && frame_total_rewind(lender->total, rows, rows.begin));
    lender->in_one = lender->by_row + lender->ranks;
    for (size_t rank = 0; rank < lender->ranks; rank++)
        lender->needs[rank] = needs_of(lender->total->call, &shares[rank]);
    int64_t begin = rows.begin;
    for (size_t i = 0, count = find_cuts(lender, rows, cuts); i < count; begin = cuts[i++])
        if (cuts[i] > begin) TRY(lend_piece(lender, (RowRange){begin, cuts[i]}));
    env_free(env, cuts);
    env_free(env, lender->needs);
    env_free(env, lender->by_row);
    arena_free(env, &lender->arena);
    return true;
}

static size_t route_to_target(void *, const char *record) {
    Cell target;
    field_read(fields_skip(record, TARGET), &target);
    return (size_t)count_of(target);
}

static bool borrow(Sorter *parcels, Tape *tape) {
    Records records;
    do {
        TRY(sorter_read(parcels, &records));
        for (size_t i = 0; i < records.count; i++) {
            Cell rows, total;
            field_read(field_read(fields_skip(records.items[i], ROWS), &rows), &total);
            TRY(tape_write(tape, &rows) && tape_write(tape, &total));
        }
    } while (records.count);
    return true;
}

bool exchange_halo(Cluster *cluster, const RankShare *shares, FrameTotal *total) {
    Lender lender = {&cluster->env, total, (size_t)cluster->comm.size, (size_t)cluster->comm.rank,
                     .parcels = {.store = &cluster->store}};
    const RankShare *own = &shares[lender.own_rank];
    Sorter sorter = {.store = &cluster->store, .keys = POSITION + 1};
    TRY(lend(&lender, shares));
    TRY(shuffle(cluster,
                (Shuffle){&lender.parcels, SPOOL_CONSUME, route_to_target, nullptr, sorter_add, &sorter}));
    TRY(sorter_finish(&sorter) && borrow(&sorter, &total->borrowed));
    return frame_total_rewind(total, own->rows, window_call_span(total->call, own).begin);
}
