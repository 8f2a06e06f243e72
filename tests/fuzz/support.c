#include "support.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "io/text/text.h"

enum { MOST_BLOCKS = 48, MOST_READERS = 3, STRETCHED_BYTES = 40000 };

Env env;
Arena arena;

void check_failed(const char *file, int line, const char *condition) {
    fprintf(stderr, "%s:%d: with %s, not true: %s\n%s\n", file, line, isa_name(env.isa), condition,
            env.error.message);
    abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    env = (Env){.memory_limit = 64 * MIB};
    arena = (Arena){};
    char *copy = env_alloc(&env, size);
    CHECK(copy);
    fuzz((Input){memcpy(copy, data, size), size});
    env_close(&env);
    return 0;
}

size_t input_choose(Input *input, size_t bound) {
    if (!input->size) return 0;
    input->size--;
    return (uint8_t)*input->data++ % bound;
}

Cell input_line(Input *input) {
    const char *end = memchr(input->data, '\n', input->size);
    Cell line = cell_of(input->data, end ? (size_t)(end - input->data) : input->size);
    size_t taken = cell_size(line) + (end != nullptr);
    *input = (Input){input->data + taken, input->size - taken};
    return line;
}

size_t input_lines(Input *input, Column *lines) {
    size_t count = 0;
    do
        lines->cells[count++] = input_line(input);
    while (input->size && count < BATCH_ROWS);
    for (size_t row = count; row < BATCH_ROWS + BATCH_PADDING; row++)
        lines->cells[row] = lines->cells[row - count];
    return count;
}

void input_stretch(Input *input) {
    size_t choice = input_choose(input, 256);
    if (choice < 248 || !input->size) return;
    Buffer text = {};
    while (text.size < (size_t)STRETCHED_BYTES >> (255 - choice))
        CHECK(buffer_append(&env, &text, input->data, input->size));
    *input = (Input){text.data, text.size};
}

bool next_kernel_set(void) {
    do
        env.isa = (env.isa + 1) % ISA_COUNT;
    while (!isa_is_available(env.isa));
    return env.isa != ISA_SCALAR;
}

void check_decoded(const Column *column, const Undecoded *bad, const Cell *wanted, const bool *is_bad,
                   size_t count) {
    size_t listed = 0;
    for (size_t row = 0; row < count; row++) {
        Cell got = column_number(column, row);
        if (is_bad[row]) CHECK(listed < bad->count && bad->rows[listed++] == row);
        CHECK(cell_is_empty(got) == cell_is_empty(wanted[row]));
        if (cell_is_empty(got)) {
            CHECK(!column->narrow || column->has_missing);
            continue;
        }
        CHECK(decimal_compare(got, wanted[row]) == 0);
        CHECK(!column->narrow || bit_length((uint64_t)llabs(column->ints[row])) <= column->bits);
    }
    CHECK(listed == bad->count);
}

void note_cell(Buffer *notes, Cell cell) {
    uint32_t size = (uint32_t)cell_size(cell);
    CHECK(buffer_append(&env, notes, &size, sizeof size) &&
          buffer_append(&env, notes, cell_data(&cell), size));
}

void note_error(Buffer *notes) {
    const char *message = env.error.message;
    CHECK(*message && strstr(message, "internal error") != message);
    CHECK(buffer_print(&env, notes, "%s", message));
    env.error = (Error){};
}

void check_same(const Buffer *wanted, const Buffer *got) {
    size_t same = 0, common = min_size(wanted->size, got->size);
    if (wanted->size == got->size && (!common || !memcmp(wanted->data, got->data, common))) return;
    while (same < common && wanted->data[same] == got->data[same])
        same++;
    size_t from = same - min_size(same, 16);
    fprintf(stderr, "wanted %s\n", cell_quote(cell_of(wanted->data + from, wanted->size - from)).text);
    fprintf(stderr, "   got %s\n", cell_quote(cell_of(got->data + from, got->size - from)).text);
    check_failed(__FILE__, __LINE__, "the results are the same");
}

static struct {
    char path[32];
    int descriptor;
} files[] = {{"/tmp/mpjoin-fuzz-XXXXXX.txt", -1}, {"/tmp/mpjoin-fuzz-XXXXXX.csv", -1}};

static void remove_files(void) {
    for (size_t i = 0; i < COUNT_OF(files); i++)
        unlink(files[i].path);
}

static void create_files(void) {
    for (size_t i = 0; i < COUNT_OF(files); i++)
        CHECK((files[i].descriptor = mkstemps(files[i].path, 4)) >= 0);
    atexit(remove_files);
}

/* What an earlier, longer text left in the file is never read, as it lies past the listed size. */
bool describe_text(Table *table, Input text, bool named_csv) {
    if (files[0].descriptor < 0) create_files();
    CHECK(!file_write(files[named_csv].descriptor, text.data, text.size, 0));
    CHECK(table->files = env_alloc(&env, sizeof(TableFile)));
    *table->files = (TableFile){.path = files[named_csv].path,
                                .bytes = text.size,
                                .extent = text.size,
                                .grain = 1,
                                .owner = ANY_RANK};
    table->file_count = 1;
    table->name = "input";
    return text_describe(&env, table, nullptr);
}

bool read_blocks(Table *table, size_t block_size, size_t reader_count, NoteFn *note, Buffer *notes) {
    void *readers[MOST_READERS];
    for (size_t i = 0; i < reader_count; i++)
        CHECK(readers[i] = table->format->open(&env, table, nullptr));
    uint64_t extent = table->files->extent, step = max_size(block_size, extent / MOST_BLOCKS + 1), lines = 0;
    for (uint64_t begin = 0; begin < extent; begin += step) {
        void *reader = readers[begin / step % reader_count];
        TRY(table->format->seek(reader, (Block){0, begin, min_size(begin + step, extent)}));
        RowBatch batch;
        do {
            TRY(table->format->next(reader, &batch));
            if (!note(notes, table, reader, &batch, lines)) return true;
        } while (!batch.done);
        lines += batch.lines_read;
    }
    return true;
}
