/* `like` and `ilike`.
 *
 * A pattern is cut at each % into segments. The first must begin the text and the last must end it. Each of
 * the others is taken where it first occurs, which leaves the most text for those after it, so nothing is
 * ever tried again. */
#include "expr/kernels.h"
#include "expr/operands.h"
#include "simd/select.h"

typedef struct {
    Utf8 bytes;          /* without escapes */
    const bool *is_wild; /* for each byte, whether it is the wildcard _; NULL if none is */
} Segment;

typedef struct {
    Utf8 escape;  /* one character, or none */
    Cell written; /* the pattern that the segments are made of, or NULL */
    Buffer room;
    Segment *segments;
    size_t count; /* 0 if the pattern ends in its escape, and so matches nothing */
} Pattern;

enum { EXACT_CASE, ANY_CASE };

static bool compile(Env *env, Pattern *pattern, Utf8 text) {
    size_t segments_size = (text.size + 1) * sizeof(Segment);
    TRY(buffer_reserve(env, &pattern->room, segments_size + 2 * text.size));
    char *bytes = pattern->room.data + segments_size;
    bool *is_wild = (bool *)(bytes + text.size);
    Segment *segment = pattern->segments = (Segment *)pattern->room.data;
    *segment = (Segment){.bytes = {bytes, 0}};
    pattern->count = 0;
    for (size_t at = 0, size = 0; at < text.size; at++) {
        bool is_escaped = pattern->escape.size && utf8_starts_with(utf8_from(text, at), pattern->escape);
        if (is_escaped) at += pattern->escape.size;
        if (at == text.size) return true;
        if (!is_escaped && text.data[at] == '%') {
            *++segment = (Segment){.bytes = {bytes + size, 0}};
            continue;
        }
        bytes[size] = text.data[at];
        is_wild[size] = !is_escaped && text.data[at] == '_';
        if (is_wild[size]) segment->is_wild = is_wild + size - segment->bytes.size;
        segment->bytes.size++;
        size++;
    }
    pattern->count = (size_t)(segment - pattern->segments) + 1;
    return true;
}

/* These three take a segment off the text, if it is there. */

ALWAYS_INLINE bool take_at_start(Utf8 *text, const Segment *segment) {
    Utf8 rest = *text;
    for (size_t i = 0; i < segment->bytes.size; i++) {
        bool is_wild = segment->is_wild && segment->is_wild[i];
        if (!rest.size || (!is_wild && *rest.data != segment->bytes.data[i])) return false;
        rest = utf8_from(rest, is_wild ? utf8_first(rest).size : 1);
    }
    *text = rest;
    return true;
}

static bool take_at_end(Utf8 *text, const Segment *segment) {
    for (size_t i = segment->bytes.size; i--;) {
        bool is_wild = segment->is_wild && segment->is_wild[i];
        if (!text->size || (!is_wild && text->data[text->size - 1] != segment->bytes.data[i])) return false;
        text->size -= is_wild ? utf8_last(*text).size : 1;
    }
    return true;
}

/* Also takes what comes before it. */
static bool take_anywhere(Utf8 *text, const Segment *segment) {
    if (segment->is_wild) {
        for (; text->size; *text = utf8_from(*text, utf8_first(*text).size))
            if (take_at_start(text, segment)) return true;
        return false;
    }
    size_t offset = utf8_find(*text, segment->bytes);
    if (offset == NOT_FOUND) return false;
    *text = utf8_from(*text, offset + segment->bytes.size);
    return true;
}

static bool matches(const Pattern *pattern, Utf8 text) {
    if (!pattern->count || !take_at_start(&text, &pattern->segments[0])) return false;
    if (pattern->count == 1) return !text.size;
    if (!take_at_end(&text, &pattern->segments[pattern->count - 1])) return false;
    for (size_t i = 1; i < pattern->count - 1; i++)
        if (!take_anywhere(&text, &pattern->segments[i])) return false;
    return true;
}

/* The text as it is compared: `ilike` puts it in lower case, in `copy`. NULL on failure. */
ALWAYS_INLINE const Cell *as_compared(TextBuilder *builder, const Cell *text, Cell *copy) {
    if (builder->call->expr->function->variant == EXACT_CASE) return text;
    return text_in_case(builder, text, LOWER_CASE, copy) ? copy : nullptr;
}

static bool use_pattern(Pattern *pattern, TextBuilder *builder, const Cell *written) {
    Cell copy;
    const Cell *compared = as_compared(builder, written, &copy);
    pattern->written = *written;
    return compared && compile(builder->call->env, pattern, text_utf8(compared));
}

static int64_t like_row(Operands *in, size_t row) {
    Pattern *pattern = in->state;
    const Cell *written = &in->texts[1][row];
    if (UNLIKELY(!cell_equal(*written, pattern->written)) && !use_pattern(pattern, &in->builder, written))
        return MISSING_INT;
    Cell copy;
    const Cell *text = as_compared(&in->builder, &in->texts[0][row], &copy);
    return text ? matches(pattern, text_utf8(text)) : MISSING_INT;
}

/* One pattern for all rows. Most texts lack one of its inner segments, and are ruled out in a quick pass. */
static bool like_constant(const Call *call, Pattern *pattern) {
    TextBuilder builder = {.call = call};
    const Cell *texts = column_cells(call->env, call->arena, call->in[0], call->count);
    TRY(texts && use_pattern(pattern, &builder, &call->expr->operands[1]->constant));
    int64_t *out = call->out->ints;
    uint32_t rows[BATCH_ROWS];
    size_t count = 0;
    for (uint32_t row = 0; row < call->count; row++) {
        out[row] = cell_is_empty(texts[row]) ? MISSING_INT : 0;
        rows[count] = row;
        count += !cell_is_empty(texts[row]);
    }
    bool has_nulls = count < call->count;
    for (size_t i = 1; i + 1 < pattern->count; i++)
        if (pattern->segments[i].bytes.size && !pattern->segments[i].is_wild)
            count =
                select_kernels(call->env)->keep_candidates(texts, rows, count, pattern->segments[i].bytes);
    for (size_t i = 0; i < count; i++)
        out[rows[i]] = matches(pattern, text_utf8(&texts[rows[i]]));
    set_booleans(call->out, has_nulls);
    return true;
}

/* `copy` must live as long as the pattern. */
static bool read_escape(const Call *call, Pattern *pattern, Cell *copy) {
    TextBuilder builder = {.call = call};
    const Cell *escape;
    TRY(constant_operand(call, 2, "escape", &escape) && (escape = as_compared(&builder, escape, copy)));
    pattern->escape = text_utf8(escape);
    if (utf8_length(pattern->escape) > 1) return call_refuse(call, "needs an escape of one character");
    const Expr *written = call->expr->operands[1];
    if (written->kind != EXPR_CONSTANT || cell_is_empty(written->constant)) return true;
    TRY(use_pattern(pattern, &builder, &written->constant));
    return pattern->count || call_refuse(call, "has a pattern that ends in its escape");
}

static bool like(const Call *call) {
    Pattern pattern = {};
    Cell escape;
    if (call->expr->function->arity > 2) TRY(read_escape(call, &pattern, &escape));
    const Expr *written = call->expr->operands[1];
    bool is_constant = written->kind == EXPR_CONSTANT && !cell_is_empty(written->constant);
    if (is_constant && call->expr->function->variant == EXACT_CASE)
        TRY(like_constant(call, &pattern));
    else
        TRY(compute_wholes(call, &pattern, like_row));
    buffer_free(call->env, &pattern.room);
    return true;
}

/* clang-format off */
static const Function functions[] = {
    {"like", 2, {TYPE_TEXT, TYPE_TEXT}, TYPE_BOOLEAN, like, EXACT_CASE, 0},
    {"like", 3, {TYPE_TEXT, TYPE_TEXT, TYPE_TEXT}, TYPE_BOOLEAN, like, EXACT_CASE, CHECKS_CONSTANTS},
    {"ilike", 2, {TYPE_TEXT, TYPE_TEXT}, TYPE_BOOLEAN, like, ANY_CASE, 0},
    {"ilike", 3, {TYPE_TEXT, TYPE_TEXT, TYPE_TEXT}, TYPE_BOOLEAN, like, ANY_CASE, CHECKS_CONSTANTS},
};
/* clang-format on */

const FunctionTable like_functions = {functions, COUNT_OF(functions)};
