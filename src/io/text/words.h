/* Splitting text into words, for plain files and for a column of a table. */
#pragma once

#include "base/column.h"

typedef struct WordSplitter WordSplitter;

WordSplitter *word_splitter_new(Env *env, const mpjoin_words *rules);

/* Why the text cannot be split by these rules (invalid UTF-8, a word over the limit), or NULL. */
const char *word_splitter_check(const WordSplitter *splitter, Cell text);

/* Starts on a batch of texts that passed the check. They must stay valid until the last word is taken. */
void word_splitter_begin(WordSplitter *splitter, const Cell *texts, size_t count);

/* Up to BATCH_ROWS words, each with the index of its text, valid until the next call; 0 after the last. */
bool word_splitter_next(WordSplitter *splitter, Column *words, uint32_t *sources, size_t *count);
