/* Words: of a file in blocks of any size, and of a column, against a splitter that takes one character at a
 * time. Input: a byte for each of the rules, the blocks, the readers and stretching; the text. */
#include "support.h"

#include <utf8proc.h>

#include "io/text/words.h"
#include "simd/scan.h"

typedef struct {
    const mpjoin_words *rules;
    Buffer notes, word, group;
} Model;

/* -1 if the bytes are not UTF-8. Rules that need none take each byte as a character. */
static int32_t character_at(const Model *model, Input text, size_t at, size_t *size) {
    int32_t code = (uint8_t)text.data[at];
    *size = 1;
    if (model->rules->lowercase || model->rules->split == MPJOIN_SPLIT_LETTERS)
        *size = (size_t)utf8proc_iterate((const uint8_t *)text.data + at, (ssize_t)(text.size - at), &code);
    return code;
}

static bool is_letter(int32_t code) {
    const char *category = code < 0 ? "" : utf8proc_category_string(code);
    return *category == 'L' || *category == 'M' || !strcmp(category, "Nd");
}

static bool belongs_to_word(const Model *model, int32_t code, Input text, size_t next) {
    if (model->rules->split == MPJOIN_SPLIT_SPACE) return code > ' ' || !is_white_space((char)code);
    size_t size;
    if (code != '\'' && code != 0x2019) return is_letter(code);
    return model->word.size && next < text.size && is_letter(character_at(model, text, next, &size));
}

static void end_word(Model *model) {
    if (!model->word.size) return;
    if (model->rules->keyed && !model->group.size) {
        CHECK(buffer_append(&env, &model->group, model->word.data, model->word.size));
    } else {
        if (model->rules->keyed) note_cell(&model->notes, cell_of(model->group.data, model->group.size));
        note_cell(&model->notes, cell_of(model->word.data, model->word.size));
    }
    model->word.size = 0;
}

/* Invalid text stops the job, so the words before it do not count. */
static bool note_invalid(Buffer *notes, uint64_t line) {
    notes->size = 0;
    CHECK(buffer_print(&env, notes, "invalid in line %zu", (size_t)line));
    return false;
}

static bool split_slowly(Model *model, Input text) {
    for (size_t at = 0, size, line = 0; at < text.size; at += size) {
        int32_t code = character_at(model, text, at, &size);
        if (code < 0) return note_invalid(&model->notes, line);
        uint8_t lower[4];
        if (!belongs_to_word(model, code, text, at + size))
            end_word(model);
        else if (model->rules->lowercase)
            CHECK(buffer_append(&env, &model->word, lower,
                                (size_t)utf8proc_encode_char(utf8proc_tolower(code), lower)));
        else
            CHECK(buffer_append(&env, &model->word, text.data + at, size));
        if (code == '\n' || code == '\r') model->group.size = 0;
        line += code == '\n' || (code == '\r' && (at + 1 == text.size || text.data[at + 1] != '\n'));
    }
    end_word(model);
    return true;
}

static bool note_batch(Buffer *notes, const Table *table, void *reader, const RowBatch *batch,
                       uint64_t lines_above) {
    static ColumnRoom rooms[2];
    static Column columns[2] = {COLUMN_IN(rooms[0]), COLUMN_IN(rooms[1])};
    if (batch->complaint) return note_invalid(notes, lines_above + batch->first_line);
    for (size_t i = 0; batch->count && i < table->columns.count; i++)
        CHECK(table->format->load(reader, i, TYPE_FIELD, &columns[i]));
    for (size_t row = 0; row < batch->count; row++)
        for (size_t i = 0; i < table->columns.count; i++)
            note_cell(notes, columns[i].cells[row]);
    return true;
}

static void check_as_column(const Model *model, Cell text, bool is_valid) {
    static ColumnRoom words_room;
    static Column words = COLUMN_IN(words_room);
    static uint32_t sources[BATCH_ROWS];
    WordSplitter *splitter = word_splitter_new(&env, model->rules);
    CHECK(splitter && !word_splitter_check(splitter, text) == is_valid);
    if (!is_valid) return;
    Buffer got = {};
    word_splitter_begin(splitter, &text, 1);
    for (size_t count = 1; count;) {
        CHECK(word_splitter_next(splitter, &words, sources, &count));
        for (size_t i = 0; i < count; i++)
            note_cell(&got, words.cells[i]);
    }
    check_same(&model->notes, &got);
}

void fuzz(Input input) {
    mpjoin_words rules = {.split = input_choose(&input, 2) ? MPJOIN_SPLIT_LETTERS : MPJOIN_SPLIT_SPACE};
    rules.lowercase = input_choose(&input, 2);
    rules.keyed = input_choose(&input, 2);
    size_t block_size = input_choose(&input, 256), readers = 1 + input_choose(&input, 3);
    input_stretch(&input);

    Table table = {.spec = &(mpjoin_table){}, .words = &rules};
    CHECK(describe_text(&table, input, false));
    size_t mark = input.size >= 3 && !memcmp(input.data, "\xef\xbb\xbf", 3) ? 3 : 0;
    Input text = {input.data + mark, input.size - mark};
    Model model = {.rules = &rules};
    bool is_valid = split_slowly(&model, text);
    do {
        Buffer got = {};
        if (!read_blocks(&table, block_size ? block_size : input.size, readers, note_batch, &got)) {
            CHECK(strstr(env.error.message, ".txt is ")); /* UTF-16, gzip data and the like */
            return;
        }
        check_same(&model.notes, &got);
        if (!rules.keyed) check_as_column(&model, cell_of(text.data, text.size), is_valid);
    } while (next_kernel_set());
}
