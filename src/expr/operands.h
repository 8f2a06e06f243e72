/* For kernels that work row by row on texts and whole numbers: their operands, and room for their results. */
#pragma once

#include "base/utf8.h"
#include "expr/function.h"

/* The computed texts of a batch cannot spill. They get a share of the budget, but at least this room. */
enum { MAX_TEXT_SIZE = 64 << 20, BATCH_TEXT_ROOM = 256 << 20 };

/* A whole number beyond this counts as this, so sums of two cannot overflow. */
#define HUGE_WHOLE ((int64_t)1 << 60)

/* A text that is put together from parts, in the batch's arena. Start with only its `call`. */
typedef struct {
    const Call *call;
    char *data;
    size_t size, capacity;
} TextBuilder;

typedef struct {
    const Call *call;
    TextBuilder builder;
    void *state; /* the kernel's own */
    size_t arity;
    unsigned variant;
    const Cell *texts[MAX_OPERANDS];
    const int64_t *wholes[MAX_OPERANDS]; /* numbers, less their fractions */
    bool is_null[BATCH_ROWS];            /* in any operand */
} Operands;

bool operands_open(Operands *operands, const Call *call, void *state);

/* The numbers less their fractions, or MISSING_INT. NULL on failure. */
const int64_t *whole_numbers(const Call *call, const Column *numbers);

static inline Utf8 text_at(const Operands *operands, size_t operand, size_t row) {
    return text_utf8(&operands->texts[operand][row]);
}

/* Not long, all ASCII, and not the empty text or NULL: its bytes are its characters. */
static inline bool is_short_ascii(Cell text) {
    return !((text.low | text.high) & EACH_BYTE(0x80)) && text.low;
}

/* These two compute the rows that have no NULL operand. They are inline, so that `compute` is too. One that
 * gives a number fails by leaving an error in the Env. */

ALWAYS_INLINE bool compute_texts(const Call *call, void *state,
                                 bool compute(Operands *, size_t row, Cell *text)) {
    Operands operands;
    TRY(operands_open(&operands, call, state));
    Cell *out = call->out->cells;
    for (size_t row = 0, count = call->count; row < count; row++) {
        out[row] = (Cell){};
        if (!operands.is_null[row]) TRY(compute(&operands, row, &out[row]));
    }
    column_set_cells(call->out, false);
    return true;
}

ALWAYS_INLINE bool compute_wholes(const Call *call, void *state, int64_t compute(Operands *, size_t row)) {
    Operands operands;
    TRY(operands_open(&operands, call, state));
    int64_t *out = call->out->ints;
    for (size_t row = 0, count = call->count; row < count; row++)
        out[row] = operands.is_null[row] ? MISSING_INT : compute(&operands, row);
    column_measure(call->out, call->count, 0);
    return !env_failed(call->env);
}

/* As cell_of(), by loads that overlap instead of a call to memcpy(). */
static inline Cell utf8_cell(Utf8 text) {
    const uint8_t *bytes = (const uint8_t *)text.data;
    size_t size = text.size;
    if (size > CELL_INLINE) return cell_long(text.data, size);
    uint64_t first = 0, last = 0, tag = (uint64_t)size << CELL_TAG_SHIFT;
    if (size >= 8) {
        memcpy(&first, bytes, 8);
        memcpy(&last, bytes + size - 8, 8);
        return (Cell){first, last >> 8 >> 8 * (CELL_INLINE - size) | tag};
    }
    if (size >= 4) {
        memcpy(&first, bytes, 4);
        memcpy(&last, bytes + size - 4, 4);
        return (Cell){first | last << 8 * (size - 4), tag};
    }
    for (size_t i = 0; i < size; i++)
        first |= (uint64_t)bytes[i] << 8 * i;
    return (Cell){first, tag};
}

/* The text of these bytes. A long one borrows them. */
static inline bool set_text(const Call *call, Utf8 bytes, Cell *text) {
    *text = utf8_cell(bytes);
    return LIKELY(bytes.size && *bytes.data) || text_from_bytes(call->env, call->arena, text);
}

/* Fails beyond MAX_TEXT_SIZE, or if the batch has no more room. */
bool builder_grow(TextBuilder *builder, size_t extra);

static inline bool builder_reserve(TextBuilder *builder, size_t extra) {
    return LIKELY(builder->data && builder->capacity - builder->size >= extra) ||
           builder_grow(builder, extra);
}

static inline bool builder_add(TextBuilder *builder, Utf8 part) {
    TRY(builder_reserve(builder, part.size));
    memcpy(builder->data + builder->size, part.data, part.size);
    builder->size += part.size;
    return true;
}

/* Gives the text, and starts the next in the room that is left. */
bool builder_finish(TextBuilder *builder, Cell *text);

/* For a kernel that CHECKS_CONSTANTS: gives the complaint of call_check_constants(), and returns false. */
bool call_refuse(const Call *call, const char *format, ...) PRINTF_LIKE(2);
/* Gives an operand that must be a constant and not NULL, or refuses the call. */
bool constant_operand(const Call *call, size_t operand, const char *what, const Cell **value);

/* lower() or upper() of one text, which is not NULL. */
static inline bool text_in_case(TextBuilder *builder, const Cell *text, LetterCase wanted, Cell *out) {
    if (is_short_ascii(*text)) {
        *out = (Cell){ascii_in_case(text->low, wanted), ascii_in_case(text->high, wanted)};
        return true;
    }
    Utf8 bytes = text_utf8(text);
    TRY(builder_reserve(builder, room_for_other_case(bytes)));
    builder->size = utf8_write_in_case(bytes, wanted, builder->data);
    return builder_finish(builder, out);
}
