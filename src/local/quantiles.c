#include "local/quantiles.h"

#include "base/decimal_big.h"
#include "local/quickselect.h"

/* ---- Taking lists ---- */

typedef struct {
    size_t offset; /* in `lists` */
    uint32_t group;
} Member;

static bool add_lists(void *context, const Records *records) {
    QuantileFinder *finder = context;
    Env *env = finder->table.env;
    size_t keys = finder->table.keys.count;
    uint32_t ids[BATCH_ROWS];
    Frame *frame = batch_read_records(finder->input, records->items, records->count, 0, keys);
    TRY(keytable_insert(&finder->table, frame->arena, finder->keys, records->count, ids));
    TRY(buffer_reserve(env, &finder->members, records->count * sizeof(Member)));
    for (size_t i = 0; i < records->count; i++) {
        const char *record = records->items[i], *list = fields_skip(record, keys);
        if (!*list) continue; /* NULL */
        *(Member *)(finder->members.data + finder->members.size) = (Member){finder->lists.size, ids[i]};
        finder->members.size += sizeof(Member);
        TRY(buffer_append(env, &finder->lists, list,
                          record_size(record) - RECORD_HEADER - (size_t)(list - record)));
    }
    return true;
}

bool quantiles_open(QuantileFinder *finder, const Exprs *row, Exprs fractions, Batch *output) {
    Env *env = output->frame.evaluator->env;
    Exprs keys = {row->items, row->count - 1};
    *finder =
        (QuantileFinder){.fractions = fractions, .type = row->items[keys.count]->type, .output = output};
    finder->input = batch_new(output->frame.evaluator, &keys, nullptr);
    finder->keys = env_alloc(env, keys.count * sizeof(Column *));
    TRY(finder->input && finder->keys);
    for (size_t k = 0; k < keys.count; k++)
        finder->keys[k] = &finder->input->columns[k];
    return keytable_open(&finder->table, env, &keys, sizeof(size_t));
}

/* Each record may be a group, or all may be one, whose words become cells. */
uint64_t quantiles_bytes(const QuantileFinder *finder, const Spool *records) {
    size_t per_record = sizeof(Member) + sizeof(size_t) + 3 * sizeof(uint32_t) + finder->table.index.stride;
    return records->pieces * per_record + 3 * records->bytes;
}

void quantiles_free(QuantileFinder *finder) {
    Env *env = finder->table.env;
    keytable_shrink(&finder->table);
    buffer_free(env, &finder->lists);
    buffer_free(env, &finder->members);
    buffer_free(env, &finder->grouped);
    buffer_free(env, &finder->values);
}

/* ---- Gathering a group ---- */

static size_t *end_of(const QuantileFinder *finder, size_t id) {
    return keytable_payload(&finder->table, (uint32_t)id);
}

/* A counting sort, after which each entry of the table says where its group's lists end. */
static bool group_lists(QuantileFinder *finder) {
    const Member *members = (const Member *)finder->members.data;
    size_t count = finder->members.size / sizeof *members, groups = finder->table.index.count;
    TRY(buffer_reserve(finder->table.env, &finder->grouped, count * sizeof(size_t)));
    for (size_t id = 0; id < groups; id++)
        *end_of(finder, id) = 0;
    for (size_t i = 0; i < count; i++)
        ++*end_of(finder, members[i].group);
    for (size_t id = 0, begin = 0; id < groups; id++) {
        size_t lists = *end_of(finder, id);
        *end_of(finder, id) = begin;
        begin += lists;
    }
    for (size_t i = 0; i < count; i++)
        ((size_t *)finder->grouped.data)[(*end_of(finder, members[i].group))++] = members[i].offset;
    return true;
}

static ValueList grouped_list(const QuantileFinder *finder, size_t index) {
    return value_list_at(finder->lists.data + ((const size_t *)finder->grouped.data)[index]);
}

static void append_list(Selectable *values, const ValueList *list) {
    size_t count = list->count;
    if (values->high) {
        int64_t *words = (int64_t *)values->items + values->count;
        words[0] = (int64_t)list->first.low;
        if (count > 1) memcpy(words + 1, list->more, (count - 1) * sizeof *words);
        for (size_t i = 0; type_is_float(values->type) && i < count; i++)
            words[i] = float_rank(words[i]);
    } else {
        for (size_t i = 0; i < count; i++)
            ((Cell *)values->items)[values->count + i] = value_list_get(list, i);
    }
    values->count += count;
}

static bool gather_values(QuantileFinder *finder, IndexRange lists, Selectable *values) {
    Cell first = grouped_list(finder, lists.begin).first;
    bool are_words = type_is_float(finder->type) || (!type_is_text(finder->type) && decimal_is_small(first));
    size_t count = 0;
    for (size_t i = lists.begin; i < lists.end; i++) {
        ValueList list = grouped_list(finder, i);
        are_words &= list.first.high == first.high;
        count += list.count;
    }
    TRY(buffer_reserve(finder->table.env, &finder->values,
                       count * (are_words ? sizeof(int64_t) : sizeof(Cell))));
    *values =
        (Selectable){.type = finder->type, .high = are_words ? first.high : 0, .items = finder->values.data};
    for (size_t i = lists.begin; i < lists.end; i++) {
        ValueList list = grouped_list(finder, i);
        append_list(values, &list);
    }
    return true;
}

/* ---- Giving rows ---- */

static bool push_waiting(QuantileFinder *finder) {
    Frame *frame = batch_begin(finder->output, finder->waiting);
    batch_adopt_cells(finder->output);
    finder->waiting = 0;
    return consumer_push(finder->output->next, frame) && env_proceed(finder->table.env);
}

/* Completes a row whose keys are in place. */
static bool end_row(QuantileFinder *finder, const Cell rest[static 3]) {
    for (size_t i = 0; i < 3; i++)
        finder->output->columns[finder->table.keys.count + i].cells[finder->waiting] = rest[i];
    if (++finder->waiting == batch_capacity(finder->output)) TRY(push_waiting(finder));
    return true;
}

static bool add_output(QuantileFinder *finder, size_t id, const Cell rest[static 3]) {
    for (size_t k = 0; k < finder->table.keys.count; k++)
        finder->output->columns[k].cells[finder->waiting] = keytable_key(&finder->table, (uint32_t)id, k);
    return end_row(finder, rest);
}

/* Adds the value at or before the quantile, and the next. */
static bool add_quantile(QuantileFinder *finder, size_t id, const Selectable *values, Cell fraction) {
    size_t count = values->count;
    size_t below = (size_t)((UInt128)fraction.low * (count - 1) /
                            (uint64_t)powers_of_ten[decimal_small_scale(fraction)]);
    IndexRange span = {0, count};
    for (size_t place = below; place < min_size(below + 2, count); place++) {
        span = quickselect(values, span, place);
        Cell rest[] = {selectable_get(values, place), decimal_small((int64_t)place + 1, 0),
                       decimal_small((int64_t)count, 0)};
        TRY(add_output(finder, id, rest));
    }
    return true;
}

static bool add_group(QuantileFinder *finder, size_t id, IndexRange lists) {
    if (lists.begin == lists.end) return add_output(finder, id, (Cell[3]){});
    Selectable values;
    TRY(gather_values(finder, lists, &values));
    for (size_t i = 0; i < finder->fractions.count; i++)
        TRY(add_quantile(finder, id, &values, finder->fractions.items[i]->constant));
    return true;
}

bool quantiles_select(QuantileFinder *finder, Spool *records) {
    TRY(records_consume(records, batch_capacity(finder->input), add_lists, finder) && group_lists(finder));
    batch_begin(finder->output, batch_capacity(finder->output));
    for (size_t id = 0, begin = 0; id < finder->table.index.count; begin = *end_of(finder, id++))
        TRY(add_group(finder, id, (IndexRange){begin, *end_of(finder, id)}));
    TRY(push_waiting(finder));
    keytable_clear(&finder->table);
    finder->lists.size = finder->members.size = 0;
    return true;
}

static bool pass_page(void *context, Page page) {
    QuantileFinder *finder = context;
    size_t keys = finder->table.keys.count;
    batch_begin(finder->output, batch_capacity(finder->output));
    FOR_RECORDS (record, page) {
        ValueList list = value_list_at(fields_skip(record, keys));
        for (size_t i = 0; i < list.count; i++) {
            batch_read_row(finder->output->columns, keys, finder->waiting, record);
            TRY(end_row(finder, (Cell[3]){value_list_get(&list, i)}));
        }
    }
    return push_waiting(finder);
}

bool quantiles_pass(QuantileFinder *finder, Spool *records) {
    return spool_visit(records, SPOOL_CONSUME, pass_page, finder);
}
