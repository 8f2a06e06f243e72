/* Makes a row of each word of a text. */
#include "io/text/words.h"
#include "operators/operator.h"

enum { WORD, SERIAL };

typedef struct {
    Operator base;
    WordSplitter *splitter;
    Batch *words;
    uint64_t next_serial;
    Cell texts[BATCH_ROWS + BATCH_PADDING]; /* a copy, since later operators may load the same value */
    uint32_t sources[BATCH_ROWS + BATCH_PADDING];
    Selection selection;
} Explode;

/* The splitter has filled in the words. */
static bool fill_serials(void *context, size_t slot, Column *column) {
    const Explode *explode = context;
    for (size_t i = 0; slot == SERIAL && i < explode->words->frame.count; i++)
        column->cells[i] = ordinal_cell(explode->next_serial + i);
    return true;
}

static bool begin(Operator *self, Flow *) {
    Explode *explode = (Explode *)self;
    explode->splitter = word_splitter_new(operator_env(self), self->node->words);
    explode->words = batch_new(&self->context->evaluator, &self->node->columns, nullptr);
    TRY(explode->splitter && explode->words);
    explode->words->fill = fill_serials;
    explode->words->context = explode;
    batch_begin(explode->words, BATCH_ROWS);
    return true;
}

static bool push(Consumer *self, Frame *frame) {
    Explode *explode = (Explode *)self;
    const Cell *texts;
    TRY(frame_get_cells(frame, &explode->base.node->reads, &texts));
    memcpy(explode->texts, texts, frame->count * sizeof *texts);
    word_splitter_begin(explode->splitter, explode->texts, frame->count);
    for (size_t count;; explode->next_serial += count) {
        TRY(word_splitter_next(explode->splitter, &explode->words->columns[WORD], explode->sources, &count));
        if (!count) return true;
        Frame *words = frame_select(&explode->selection, frame, explode->sources, count);
        batch_begin(explode->words, count);
        frame_add_origin(words, &explode->words->origin, nullptr);
        TRY(consumer_push(explode->base.next, words));
    }
}

static bool explain(const Operator *self, bool, Buffer *line) {
    return buffer_print(operator_env(self), line, "split %s into words", self->node->label);
}

const OperatorClass explode_class = {sizeof(Explode), .push = push, .explain = explain, .begin = begin};
