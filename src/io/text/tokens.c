/* Staging text, folded if need be, and splitting it with the kernel. */
#include "io/text/tokens.h"

#include "simd/scan.h"

bool tokens_init(Tokens *tokens, Env *env, const mpjoin_words *rules) {
    *tokens = (Tokens){.env = env};
    TRY(tokens->bounds = env_alloc(env, (PIECE_BYTES + PIECE_LOOKAHEAD + SCAN_OVERRUN) * sizeof(uint32_t)));
    return buffer_reserve(env, &tokens->staged, 1) && folding_init(&tokens->folding, env, rules);
}

void tokens_free(Tokens *tokens) {
    env_free(tokens->env, tokens->folding.table);
    env_free(tokens->env, tokens->bounds);
    buffer_free(tokens->env, &tokens->staged);
}

void tokens_clear(Tokens *tokens) {
    tokens->settled = tokens->staged.size;
    tokens_restart(tokens);
}

void tokens_restart(Tokens *tokens) {
    Buffer *staged = &tokens->staged;
    tokens->carried = staged->size -= tokens->settled;
    if (tokens->settled) memmove(staged->data, staged->data + tokens->settled, staged->size);
    tokens->settled = tokens->size = tokens->count = tokens->taken = 0;
}

bool tokens_add(Tokens *tokens, const char *text, size_t size, size_t available, Folded *result) {
    Buffer *staged = &tokens->staged;
    *result = (Folded){size, size, false};
    if (!folding_is_needed(&tokens->folding)) return buffer_append(tokens->env, staged, text, size);
    TRY(buffer_reserve(tokens->env, staged, FOLDED_ROOM(size)));
    char *end = staged->data + staged->size;
    *result =
        fold_text(&tokens->folding, text, size, available, staged->size && !is_white_space(end[-1]), end);
    staged->size += result->written;
    return true;
}

void tokens_split_in_place(Tokens *tokens, const char *text, size_t size) {
    tokens->text = text;
    tokens->size = size;
    tokens->count = scan_kernels(tokens->env)->words(text, size, tokens->bounds);
}

void tokens_split(Tokens *tokens) {
    size_t end = tokens->staged.size;
    while (end > tokens->carried && !is_white_space(tokens->staged.data[end - 1]))
        end--;
    tokens->settled = end > tokens->carried ? end : 0;
    tokens_split_in_place(tokens, tokens->staged.data, tokens->settled);
}

bool tokens_exceed_limit(const Tokens *tokens) {
    if (tokens->count && tokens->bounds[1] - tokens->bounds[0] > MAX_WORD_BYTES) return true;
    return tokens->staged.size - tokens->settled > MAX_WORD_BYTES;
}
