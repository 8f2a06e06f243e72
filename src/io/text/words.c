/* The words of a column: its texts are staged one after another with a blank between, and split together. */
#include "io/text/words.h"

#include "io/text/tokens.h"
#include "simd/scan.h"

enum { CHECK_BYTES = 1024 };

struct WordSplitter {
    Tokens tokens;
    const Cell *texts;
    size_t count;
    size_t next, offset;     /* the text to stage next, and how much of it has been */
    size_t source;           /* of the next word */
    size_t ends[BATCH_ROWS]; /* of each text that this round has staged */
};

WordSplitter *word_splitter_new(Env *env, const mpjoin_words *rules) {
    WordSplitter *splitter = env_alloc(env, sizeof *splitter);
    return splitter && tokens_init(&splitter->tokens, env, rules) ? splitter : nullptr;
}

/* `word_size` is the length of the word so far. */
static bool has_long_word(const char *text, size_t size, size_t *word_size) {
    for (size_t i = 0; i < size; i++) {
        *word_size = is_white_space(text[i]) ? 0 : *word_size + 1;
        if (*word_size > MAX_WORD_BYTES) return true;
    }
    return false;
}

const char *word_splitter_check(const WordSplitter *splitter, Cell text) {
    const Folding *folding = &splitter->tokens.folding;
    const char *bytes = cell_data(&text);
    size_t size = cell_size(text), word_size = 0;
    bool is_large = FOLDED_ROOM(size) > MAX_WORD_BYTES;
    if (!folding_is_needed(folding))
        return is_large && has_long_word(bytes, size, &word_size) ? WORD_TOO_LONG : nullptr;
    for (size_t at = 0; at < size;) {
        char out[FOLDED_ROOM(CHECK_BYTES)];
        Folded folded =
            fold_text(folding, bytes + at, min_size(size - at, CHECK_BYTES), size - at, word_size, out);
        if (is_large && has_long_word(out, folded.written, &word_size)) return WORD_TOO_LONG;
        if (folded.invalid) return NOT_UTF8;
        at += folded.read;
    }
    return nullptr;
}

void word_splitter_begin(WordSplitter *splitter, const Cell *texts, size_t count) {
    tokens_clear(&splitter->tokens);
    splitter->texts = texts;
    splitter->count = count;
    splitter->next = splitter->offset = 0;
}

static bool stage_texts(WordSplitter *splitter) {
    Tokens *tokens = &splitter->tokens;
    tokens_restart(tokens);
    splitter->source = splitter->next;
    for (size_t staged = 0; staged < PIECE_BYTES && splitter->next < splitter->count;) {
        const Cell *text = &splitter->texts[splitter->next];
        size_t left = cell_size(*text) - splitter->offset;
        Folded folded;
        TRY(tokens_add(tokens, cell_data(text) + splitter->offset, min_size(left, PIECE_BYTES - staged), left,
                       &folded));
        if (folded.invalid) return env_fail(tokens->env, NOT_UTF8);
        staged += folded.read + 1;
        splitter->offset += folded.read;
        splitter->ends[splitter->next] = tokens->staged.size;
        if (folded.read < left) break;
        TRY(buffer_append(tokens->env, &tokens->staged, " ", 1));
        splitter->next++;
        splitter->offset = 0;
    }
    tokens_split(tokens);
    return true;
}

bool word_splitter_next(WordSplitter *splitter, Column *words, uint32_t *sources, size_t *count) {
    Tokens *tokens = &splitter->tokens;
    while (tokens->taken == tokens->count && splitter->next < splitter->count)
        TRY(stage_texts(splitter));
    const uint32_t *bounds = tokens->bounds + 2 * tokens->taken;
    *count = min_size(tokens->count - tokens->taken, BATCH_ROWS);
    tokens->taken += *count;
    column_set_cells(words, false);
    scan_kernels(tokens->env)
        ->cells(&(CellBounds){.text = tokens->text, .bounds = bounds, .stride = 2, .count = *count},
                words->cells);
    for (size_t i = 0; i < *count; i++) {
        while (bounds[2 * i] >= splitter->ends[splitter->source])
            splitter->source++;
        sources[i] = (uint32_t)splitter->source;
    }
    return true;
}
