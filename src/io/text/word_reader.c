/* Reading plain text as rows of one word each. Blocks meet after white space or, if the first word of a line
 * is its group, after a line end. Neither a line nor a stretch without white space has to fit in memory. */
#include "io/text/cursor.h"
#include "io/text/tokens.h"

typedef struct {
    Cursor cursor;
    Tokens tokens;
    Boundary boundary;
    bool at_boundary; /* the window is */
    uint64_t piece_line;
    const uint32_t *bounds; /* of the batch */
    size_t count;

    /* If keyed: */
    bool expects_group; /* the line has had no word yet */
    size_t gap_start;   /* the end of the last word in the piece */
    Cell group;
    Buffer group_bytes;
    Cell groups[BATCH_ROWS + 1];
} Reader;

static void *reader_open(Env *env, Table *table, const bool *) {
    Reader *reader = env_alloc(env, sizeof *reader);
    if (!reader) return nullptr;
    reader->cursor = cursor_new(env, table);
    reader->boundary = table->words->keyed ? AFTER_LINE_END : AFTER_WHITE_SPACE;
    return tokens_init(&reader->tokens, env, table->words) ? reader : nullptr;
}

static void reader_close(void *opaque) {
    Reader *reader = opaque;
    window_close(&reader->cursor.window);
    tokens_free(&reader->tokens);
    buffer_free(reader->cursor.env, &reader->group_bytes);
    env_free(reader->cursor.env, reader);
}

static bool reader_seek(void *opaque, Block block) {
    Reader *reader = opaque;
    Cursor *cursor = &reader->cursor;
    if (cursor_needs_file(cursor, block)) TRY(cursor_open(cursor, block.file, block.begin ? 0 : block.end));
    TRY(cursor_enter(cursor, block, reader->boundary));
    cursor_begin(cursor, block);
    tokens_clear(&reader->tokens);
    reader->at_boundary = reader->expects_group = true;
    reader->group = (Cell){};
    return true;
}

/* A piece ends at the first boundary that ends the block, or else at its last one, or else anywhere. */
static size_t measure_piece(Reader *reader) {
    const Window *window = &reader->cursor.window;
    size_t most = min_size(PIECE_BYTES, window->ended ? window->size : window->size - PIECE_LOOKAHEAD);
    uint64_t to_end = reader->cursor.end > window->offset ? reader->cursor.end - window->offset : 1;
    size_t size = first_boundary(reader->boundary, window->text, to_end - 1, most);
    if (!size) size = last_boundary(reader->boundary, window->text, 0, min_size(most, to_end));
    reader->at_boundary = size != 0;
    return size ? size : most;
}

/* A long group borrows from the piece, which is about to go. */
static bool keep_group(Reader *reader) {
    Buffer *bytes = &reader->group_bytes;
    if (!cell_is_long(reader->group) || cell_data(&reader->group) == bytes->data) return true;
    bytes->size = 0;
    TRY(buffer_append(reader->cursor.env, bytes, cell_data(&reader->group), cell_size(reader->group)));
    reader->group = cell_long(bytes->data, bytes->size);
    return true;
}

static bool split_piece(Reader *reader, RowBatch *batch) {
    Cursor *cursor = &reader->cursor;
    Window *window = &cursor->window;
    Tokens *tokens = &reader->tokens;
    size_t size = measure_piece(reader);
    Folded folded = {.read = size};
    if (reader->at_boundary && !tokens->carried && !folding_is_needed(&tokens->folding)) {
        tokens_split_in_place(tokens, window->text, size);
    } else {
        TRY(tokens_add(tokens, window->text, size, window->size, &folded));
        tokens_split(tokens);
    }
    reader->gap_start = 0;
    reader->piece_line = cursor->line;
    cursor->line += scan_kernels(cursor->env)->line_ends(window->text, folded.read);
    window_skip(window, folded.read);

    bool too_long = tokens_exceed_limit(tokens);
    if (!too_long && !folded.invalid) return true;
    batch->complaint = too_long ? WORD_TOO_LONG : NOT_UTF8;
    batch->first_line = too_long ? reader->piece_line : cursor->line;
    batch->fatal = cursor->finished = true;
    tokens_clear(tokens);
    return true;
}

static bool next_piece(Reader *reader, RowBatch *batch) {
    Cursor *cursor = &reader->cursor;
    Window *window = &cursor->window;
    TRY(keep_group(reader));
    tokens_restart(&reader->tokens);
    if (cursor->finished || (reader->at_boundary && window->offset >= cursor->end)) return batch->done = true;
    if (window->offset >= cursor->end) window->goal = window->offset + (window->offset - cursor->end);
    TRY(window_need(window, KIB));
    if (!window->size) return batch->done = true;
    return split_piece(reader, batch);
}

static bool has_line_end(const char *text, size_t start, size_t end) {
    while (start < end)
        if (is_line_end(text[start++])) return true;
    return false;
}

/* Takes the groups out of the batch's words, and notes the group of each that stays. */
static size_t separate_groups(Reader *reader, uint32_t *bounds, size_t count) {
    const Tokens *tokens = &reader->tokens;
    const char *text = tokens->text;
    size_t kept = 0, gap_start = reader->gap_start;
    bool expects_group = reader->expects_group;
    Cell group = reader->group;
    for (size_t i = 0; i < count; i++) {
        uint32_t start = bounds[2 * i], end = bounds[2 * i + 1];
        if (expects_group || has_line_end(text, gap_start, start)) {
            cell_store(&group, text + start, end - start);
            expects_group = false;
        } else {
            bounds[2 * kept] = start;
            bounds[2 * kept + 1] = end;
            reader->groups[kept++] = group;
        }
        gap_start = end;
    }
    bool ends_piece = tokens->taken == tokens->count;
    reader->expects_group = expects_group || (ends_piece && has_line_end(text, gap_start, tokens->size));
    reader->gap_start = gap_start;
    reader->group = group;
    return kept;
}

static void take_words(Reader *reader, RowBatch *batch) {
    Tokens *tokens = &reader->tokens;
    uint32_t *bounds = tokens->bounds + 2 * tokens->taken;
    size_t count = min_size(tokens->count - tokens->taken, BATCH_ROWS);
    tokens->taken += count;
    reader->bounds = bounds;
    batch->count = reader->count =
        reader->cursor.table->words->keyed ? separate_groups(reader, bounds, count) : count;
    batch->first_line = reader->piece_line;
}

static bool reader_next(void *opaque, RowBatch *batch) {
    Reader *reader = opaque;
    const Tokens *tokens = &reader->tokens;
    *batch = (RowBatch){.first_line = reader->cursor.line};
    reader->count = 0;
    if (tokens->taken == tokens->count) TRY(next_piece(reader, batch));
    if (!batch->done && !batch->complaint) take_words(reader, batch);
    cursor_report(&reader->cursor, reader->at_boundary && tokens->taken == tokens->count, batch);
    return true;
}

static bool reader_load(void *opaque, size_t column, Type, Column *out) {
    const Reader *reader = opaque;
    column_set_cells(out, false);
    if (column + 1 < reader->cursor.table->columns.count)
        memcpy(out->cells, reader->groups, reader->count * sizeof(Cell));
    else
        scan_kernels(reader->cursor.env)
            ->cells(&(CellBounds){reader->tokens.text, reader->bounds, .stride = 2, .count = reader->count},
                    out->cells);
    return true;
}

static bool reader_raw_row(void *opaque, size_t row, Cell *text) {
    const Reader *reader = opaque;
    *text = (Cell){};
    if (row >= reader->count) return true;
    const uint32_t *bounds = reader->bounds + 2 * row;
    *text = cell_of(reader->tokens.text + bounds[0], bounds[1] - bounds[0]);
    return true;
}

const Format text_words_format = {.open = reader_open,
                                  .seek = reader_seek,
                                  .next = reader_next,
                                  .load = reader_load,
                                  .raw_row = reader_raw_row,
                                  .close = reader_close};
