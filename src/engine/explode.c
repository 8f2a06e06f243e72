#include "engine/explode.h"

#include "io/words.h"

typedef struct {
    Operator base, *next;
    const Value *text;
    WordSplitter *splitter;
    Batch *words;
    Cell texts[BATCH_ROWS + BATCH_PADDING]; /* a copy, since later operators may load the same value */
    uint32_t sources[BATCH_ROWS + BATCH_PADDING];
    Selection selection;
} Explode;

static bool explode_push(Operator *self, Frame *frame) {
    Explode *explode = (Explode *)self;
    const Cell *texts;
    TRY(frame_get_cells(frame, &(Values){&explode->text, 1}, &texts));
    memcpy(explode->texts, texts, frame->count * sizeof *texts);
    word_splitter_begin(explode->splitter, explode->texts, frame->count);
    for (size_t count;;) {
        TRY(word_splitter_next(explode->splitter, explode->words->columns, explode->sources, &count));
        if (!count) return true;
        Frame *words = frame_select(&explode->selection, frame, explode->sources, count);
        frame_add_origin(words, &explode->words->origin, nullptr);
        TRY(operator_push(explode->next, words));
    }
}

Operator *explode_new(Run *run, Operator *next) {
    Explode *explode = env_alloc(&run->env, sizeof *explode);
    if (!explode) return nullptr;
    explode->base.push = explode_push;
    explode->next = next;
    explode->text = run->program.text;
    explode->splitter = word_splitter_new(&run->env, &run->plan->words);
    explode->words = batch_new(&run->evaluator, &(Values){&run->program.word, 1}, nullptr);
    if (!explode->splitter || !explode->words) return nullptr;
    batch_begin(explode->words, BATCH_ROWS);
    return &explode->base;
}
