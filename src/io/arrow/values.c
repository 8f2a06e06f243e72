/* First finds where each row's value lies and which rows are NULL, and then decodes by layout.
 *
 * Kernels and cells read up to SLACK bytes too far, and the caller's buffers have no such room. So values are
 * read in place unless they lie at a buffer's end, where they are copied first. */
#include "io/arrow/values.h"

#include "base/digits.h"
#include "base/read_ahead.h"
#include "base/text.h"
#include "base/timestamp.h"
#include "io/table.h"

enum { MILLIS_PER_DAY = 1000 * SECONDS_PER_DAY, INLINE_VIEW = 12 };

/* Some values of one array. Places count from the start of its buffers. */
typedef struct {
    ValueDecoder *decoder;
    const ArrowField *field;
    const struct ArrowArray *array;
    size_t first, count;
    bool is_picked; /* the rows are at `places`, and do not follow one another from `first` */
    bool has_nulls;
    bool is_null[BATCH_ROWS];
    size_t places[BATCH_ROWS];
} Slice;

static bool complain(const Slice *slice, const char *complaint) {
    slice->decoder->complaint = complaint;
    return false;
}

static size_t place_of(const Slice *slice, size_t row) {
    return slice->is_picked ? slice->places[row] : slice->first + row;
}

static size_t end_of(const struct ArrowArray *array) {
    return (size_t)(array->offset + array->length);
}

static bool bit_at(const void *bits, size_t place) {
    return ((const uint8_t *)bits)[place / 8] >> place % 8 & 1;
}

#define LOAD(type, values, place)                                                                            \
    (*(const type *)memcpy(&(type){}, (const char *)(values) + (place) * sizeof(type), sizeof(type)))

ALWAYS_INLINE int64_t integer_at(const void *values, size_t place, size_t width, bool is_unsigned) {
    switch (width) {
    case 1: return is_unsigned ? LOAD(uint8_t, values, place) : LOAD(int8_t, values, place);
    case 2: return is_unsigned ? LOAD(uint16_t, values, place) : LOAD(int16_t, values, place);
    case 4: return is_unsigned ? (int64_t)LOAD(uint32_t, values, place) : LOAD(int32_t, values, place);
    default: return LOAD(int64_t, values, place);
    }
}

/* ---- Finding the values ---- */

static bool may_have_nulls(const struct ArrowArray *array) {
    return array->null_count && array->n_buffers && array->buffers[0];
}

/* Eight rows at a time. The multiplications put each bit into a byte of its own. */
static size_t note_nulls_by_bytes(Slice *slice, const uint8_t *validity) {
    size_t row = 0, shift = slice->first % 8;
    for (validity += slice->first / 8; row + 16 <= slice->count; row += 8, validity++) {
        uint64_t nulls = (uint8_t)~(LOAD(uint16_t, validity, 0) >> shift),
                 flags = LOAD(uint64_t, slice->is_null + row, 0);
        flags |= ((nulls & 0x7f) * 0x0002040810204081 & EACH_BYTE(1)) | nulls >> 7 << 56;
        memcpy(slice->is_null + row, &flags, sizeof flags);
    }
    return row;
}

static void note_nulls(Slice *slice) {
    if (!may_have_nulls(slice->array)) return;
    const uint8_t *validity = slice->array->buffers[0];
    for (size_t row = slice->is_picked ? 0 : note_nulls_by_bytes(slice, validity); row < slice->count; row++)
        if (!slice->is_null[row]) slice->is_null[row] = !bit_at(validity, place_of(slice, row));
    slice->has_nulls = memchr(slice->is_null, true, slice->count) != nullptr;
}

/* Starts at the batch, in which a whole row may be NULL, and moves on to the column's array. */
static void enter_column(Slice *slice, ValueDecoder *decoder, const ArrowField *field, const ArrowRows *rows,
                         size_t column) {
    assert(!field->refusal && field->layout != LAYOUT_NULLS && rows->count <= BATCH_ROWS);
    slice->decoder = decoder;
    slice->field = field;
    slice->array = rows->batch;
    slice->first = (size_t)rows->batch->offset + rows->first;
    slice->count = rows->count;
    slice->is_picked = rows->picks != nullptr;
    slice->has_nulls = false;
    memset(slice->is_null, false, sizeof slice->is_null);
    for (size_t row = 0; rows->picks && row < rows->count; row++) {
        slice->has_nulls |= slice->is_null[row] = rows->picks[row] == NO_ROW;
        slice->places[row] = slice->first + (slice->is_null[row] ? 0 : rows->picks[row]);
    }
    note_nulls(slice);

    slice->array = rows->batch->children[column];
    slice->first += (size_t)slice->array->offset;
    for (size_t row = 0; rows->picks && row < rows->count; row++)
        slice->places[row] += (size_t)slice->array->offset;
    note_nulls(slice);
}

ALWAYS_INLINE void read_indices_by(Slice *slice, size_t width) {
    const void *indices = slice->array->buffers[1];
    const size_t first = slice->first, count = slice->count;
    const bool is_picked = slice->is_picked, is_unsigned = slice->field->has_unsigned_index;
    for (size_t row = 0; row < count; row++)
        slice->places[row] =
            (size_t)integer_at(indices, is_picked ? slice->places[row] : first + row, width, is_unsigned);
}

/* Puts them into `places`. A row that is NULL gets the dictionary's length. */
static bool read_indices(Slice *slice) {
    const size_t length = (size_t)slice->array->dictionary->length, count = slice->count;
    switch (slice->field->index_width) {
    case 1: read_indices_by(slice, 1); break;
    case 2: read_indices_by(slice, 2); break;
    case 4: read_indices_by(slice, 4); break;
    default: read_indices_by(slice, 8);
    }
    bool is_beyond = false;
    for (size_t row = 0; row < count; row++) {
        is_beyond |= (slice->places[row] >= length) & !slice->is_null[row];
        slice->places[row] = slice->is_null[row] ? length : slice->places[row];
    }
    if (is_beyond) return complain(slice, "has an index beyond its dictionary");
    return true;
}

static bool enter_dictionary(Slice *slice) {
    TRY(read_indices(slice));
    slice->array = slice->array->dictionary;
    slice->is_picked = true;
    for (size_t row = 0; slice->array->offset && row < slice->count; row++)
        slice->places[row] += (size_t)slice->array->offset;
    note_nulls(slice);
    return true;
}

static size_t run_end(const Slice *slice, size_t run) {
    const struct ArrowArray *ends = slice->array->children[0];
    return (size_t)integer_at(ends->buffers[1], (size_t)ends->offset + run, slice->field->index_width, false);
}

static size_t find_run(const Slice *slice, size_t runs, size_t place) {
    size_t run = 0;
    for (size_t last = runs - 1; run < last;) {
        size_t middle = run + (last - run) / 2;
        if (run_end(slice, middle) <= place)
            run = middle + 1;
        else
            last = middle;
    }
    return run;
}

static bool enter_runs(Slice *slice) {
    const struct ArrowArray *values = slice->array->children[1];
    size_t runs = (size_t)slice->array->children[0]->length;
    if (!runs || runs > (size_t)values->length || run_end(slice, runs - 1) < end_of(slice->array))
        return complain(slice, "has runs that do not cover its rows");
    for (size_t row = 0, run = 0; row < slice->count; row++) {
        size_t place = place_of(slice, row);
        if (!row || slice->is_picked) run = find_run(slice, runs, place);
        while (run_end(slice, run) <= place)
            run++;
        slice->places[row] = (size_t)values->offset + run;
    }
    slice->array = values;
    slice->is_picked = true;
    note_nulls(slice);
    return true;
}

/* ---- Values of a fixed width ---- */

ALWAYS_INLINE void gather_by(const Slice *slice, size_t width, uint8_t *out) {
    const uint8_t *values = slice->array->buffers[1];
    for (size_t row = 0; row < slice->count; row++)
        if (slice->is_null[row])
            memset(out + row * width, 0, width);
        else
            memcpy(out + row * width, values + place_of(slice, row) * width, width);
}

/* What stands under a NULL may be anything, such as a date outside the calendar. Among numbers it can only
 * make a batch slower. */
static bool takes_any_bits(const ArrowField *field) {
    return type_is_numeric(field->plain.type) && field->layout != LAYOUT_DECIMAL;
}

/* The rows' values side by side, with slack behind them. NULL on failure. */
static const uint8_t *fixed_values(const Slice *slice) {
    size_t width = slice->field->width;
    if (!slice->is_picked) {
        const uint8_t *values = (const uint8_t *)slice->array->buffers[1] + slice->first * width;
        size_t rows_after = end_of(slice->array) - slice->first - slice->count;
        read_ahead_column(slice->decoder->env, values, slice->count, slice->field->width);
        if ((!slice->has_nulls || takes_any_bits(slice->field)) && rows_after * width >= SLACK) return values;
    }
    uint8_t *copy = arena_alloc(slice->decoder->env, slice->decoder->arena, slice->count * width);
    if (!copy) return nullptr;
    if (width == sizeof(int64_t))
        gather_by(slice, sizeof(int64_t), copy);
    else if (width == sizeof(int32_t))
        gather_by(slice, sizeof(int32_t), copy);
    else
        gather_by(slice, width, copy);
    return copy;
}

static bool decode_plain(const Slice *slice, const void *values, Column *out) {
    ByteReader in = bytes_at(values, slice->count * slice->decoder->field->size);
    return values_decode(slice->decoder, &in, slice->count, out);
}

/* A count of days that is far outside the calendar stays so. */
static int32_t whole_days(int64_t millis) {
    int64_t days = millis / MILLIS_PER_DAY - (millis % MILLIS_PER_DAY < 0);
    return days == (int32_t)days ? (int32_t)days : INT32_MAX;
}

static bool decode_as_int32(const Slice *slice, const uint8_t *values, Column *out) {
    int32_t widened[BATCH_ROWS + SLACK / sizeof(int32_t)] = {};
    const ArrowField field = *slice->field;
    for (size_t row = 0; row < slice->count; row++) {
        int64_t value = integer_at(values, row, field.width, field.is_unsigned);
        widened[row] = field.layout == LAYOUT_MILLIS ? whole_days(value) : (int32_t)value;
    }
    return decode_plain(slice, widened, out);
}

/* Most decimals fit their lowest word, and then the others only repeat its sign. */
static bool take_low_words(const Slice *slice, const uint8_t *values, int64_t *lows) {
    size_t words = slice->field->width / sizeof(int64_t);
    int64_t excess = 0;
    for (size_t row = 0; row < slice->count; row++) {
        lows[row] = LOAD(int64_t, values, row *words);
        for (size_t word = 1; word < words; word++)
            excess |= LOAD(int64_t, values, row *words + word) ^ lows[row] >> 63;
    }
    return !excess;
}

static bool decode_decimals(const Slice *slice, const uint8_t *values, Column *out) {
    int64_t lows[BATCH_ROWS + BATCH_PADDING] = {};
    ValueDecoder *decoder = slice->decoder;
    if (take_low_words(slice, values, lows)) {
        ColumnarField narrow = {.type = TYPE_NUMBER,
                                .physical = PHYSICAL_INT64,
                                .size = sizeof *lows,
                                .scale = decoder->field->scale};
        ByteReader in = bytes_at(lows, slice->count * sizeof *lows);
        return values_decode(&(ValueDecoder){.env = decoder->env, .arena = decoder->arena, .field = &narrow},
                             &in, slice->count, out);
    }
    size_t width = slice->field->width;
    uint8_t *reversed = arena_alloc(decoder->env, decoder->arena, slice->count * width);
    TRY(reversed);
    for (size_t i = 0; i < slice->count * width; i++)
        reversed[i] = values[i ^ (width - 1)];
    return decode_plain(slice, reversed, out);
}

static bool decode_fixed(const Slice *slice, Column *out) {
    const uint8_t *values = fixed_values(slice);
    TRY(values);
    if (slice->field->layout == LAYOUT_PLAIN) return decode_plain(slice, values, out);
    if (slice->field->layout == LAYOUT_DECIMAL) return decode_decimals(slice, values, out);
    return decode_as_int32(slice, values, out);
}

static void decode_bits(const Slice *slice, Column *out) {
    for (size_t row = 0; row < slice->count; row++)
        out->ints[row] = !slice->is_null[row] && bit_at(slice->array->buffers[1], place_of(slice, row));
    column_set_ints(out, 0, 1, false);
}

/* ---- Text ---- */

/* `room` is how many bytes its buffer has from the text's start on. */
ALWAYS_INLINE bool store_text(const Slice *slice, const char *bytes, size_t size, size_t room, Cell *cell) {
    Env *env = slice->decoder->env;
    if (UNLIKELY(size > MAX_ROW_BYTES))
        return complain(slice, "holds a value that is longer than the limit of 8 MiB");
    if (LIKELY(size + SLACK <= room)) {
        cell_store(cell, bytes, size);
    } else {
        *cell = cell_of(bytes, size);
        TRY(cell_keep(env, slice->decoder->arena, cell));
    }
    return LIKELY(size && *bytes) || text_from_bytes(env, slice->decoder->arena, cell);
}

ALWAYS_INLINE bool decode_offsets(const Slice *slice, size_t width, Column *out) {
    const void *offsets = slice->array->buffers[1];
    const char *bytes = slice->array->buffers[2] ? slice->array->buffers[2] : "";
    size_t total = slice->array->length ? (size_t)integer_at(offsets, end_of(slice->array), width, false) : 0;
    for (size_t row = 0; row < slice->count; row++) {
        if (slice->is_null[row]) continue;
        size_t place = place_of(slice, row), begin = (size_t)integer_at(offsets, place, width, false),
               end = (size_t)integer_at(offsets, place + 1, width, false);
        if (UNLIKELY(begin > end || end > total)) return complain(slice, "has offsets that are out of order");
        TRY(store_text(slice, bytes + begin, end - begin, total - begin, &out->cells[row]));
    }
    return true;
}

/* The buffers are validity, the views, those with long texts, and the sizes of the latter. */
static bool decode_views(const Slice *slice, Column *out) {
    typedef struct {
        uint32_t size, prefix, buffer, offset;
    } View;
    const void **buffers = slice->array->buffers;
    size_t long_buffers = (size_t)slice->array->n_buffers - 3,
           views_end = end_of(slice->array) * sizeof(View);
    for (size_t row = 0; row < slice->count; row++) {
        if (slice->is_null[row]) continue;
        size_t place = place_of(slice, row);
        View view = LOAD(View, buffers[1], place);
        const char *bytes = buffers[1];
        size_t begin = place * sizeof view + sizeof view.size, total = views_end;
        if (view.size > INLINE_VIEW) {
            begin = view.offset;
            total = view.buffer < long_buffers ? LOAD(uint64_t, buffers[2 + long_buffers], view.buffer) : 0;
            if (begin + view.size > total) return complain(slice, "has a view beyond its buffers");
            bytes = buffers[2 + view.buffer];
        }
        TRY(store_text(slice, bytes + begin, view.size, total - begin, &out->cells[row]));
    }
    return true;
}

static bool decode_pointers(const Slice *slice, Column *out) {
    const char *const *strings = (const char *const *)slice->array->buffers[1] + slice->first;
    for (size_t row = 0; row < slice->count; row++) {
        out->cells[row] = strings[row] ? cell_of(strings[row], strlen(strings[row])) : (Cell){};
        TRY(cell_keep(slice->decoder->env, slice->decoder->arena, &out->cells[row]));
    }
    return true;
}

/* ---- Any layout ---- */

/* What it gives for a row that is NULL means nothing. */
static bool decode_values(const Slice *slice, Column *out) {
    column_set_cells(out, false);
    switch (slice->field->layout) {
    case LAYOUT_BITS: decode_bits(slice, out); return true;
    case LAYOUT_OFFSETS:
        if (slice->field->width == sizeof(int32_t)) return decode_offsets(slice, sizeof(int32_t), out);
        return decode_offsets(slice, sizeof(int64_t), out);
    case LAYOUT_VIEWS: return decode_views(slice, out);
    case LAYOUT_POINTERS: return decode_pointers(slice, out);
    default: return decode_fixed(slice, out);
    }
}

static void apply_nulls(const Slice *slice, Column *out) {
    const size_t count = slice->count;
    if (!out->narrow && !out->is_float) {
        for (size_t row = 0; row < count; row++)
            if (slice->is_null[row]) out->cells[row] = (Cell){};
        return;
    }
    const int64_t missing = out->narrow ? MISSING_INT : (int64_t)real_bits(NAN);
    int64_t *words = out->ints;
    for (size_t row = 0; row < count; row++) /* a mask, since a branch could not be predicted */
        words[row] ^= (words[row] ^ missing) & -(int64_t)slice->is_null[row];
    out->has_missing = out->narrow;
}

bool arrow_decode(ValueDecoder *decoder, const ArrowField *field, const ArrowRows *rows, size_t column,
                  Column *out) {
    Slice slice; /* not zeroed, since `places` is large and seldom used */
    decoder->field = &field->plain;
    enter_column(&slice, decoder, field, rows, column);
    if (field->storage == STORED_IN_DICTIONARY) TRY(enter_dictionary(&slice));
    if (field->storage == STORED_IN_RUNS) TRY(enter_runs(&slice));
    TRY(decode_values(&slice, out));
    if (slice.has_nulls) apply_nulls(&slice, out);
    return true;
}

bool arrow_decode_indices(ValueDecoder *decoder, const ArrowField *field, ArrowRows rows, size_t column,
                          uint32_t *indices) {
    Slice slice;
    enter_column(&slice, decoder, field, &rows, column);
    TRY(read_indices(&slice));
    for (size_t row = 0; row < rows.count; row++)
        indices[row] = (uint32_t)slice.places[row];
    return true;
}

bool arrow_lacks_nulls(const ArrowField *field, const struct ArrowArray *batch, size_t column) {
    return !type_is_float(field->plain.type) && field->storage == STORED_IN_PLACE && !may_have_nulls(batch) &&
           !may_have_nulls(batch->children[column]);
}
