/* What the fuzz targets share. Each writes down what it finds, once by the slow code that defines the result
 * and once with each kernel set, and demands the same bytes. */
#pragma once

#include "io/table.h"
#include "simd/decode.h"
#include "simd/isa.h"

[[noreturn]] void check_failed(const char *file, int line, const char *condition);
#define CHECK(condition) ((condition) ? (void)0 : check_failed(__FILE__, __LINE__, #condition))

/* Of the current input. */
extern Env env;
extern Arena arena;

typedef struct {
    const char *data;
    size_t size;
} Input;

/* Each target defines this. The input lies in the Env. */
void fuzz(Input input);

/* Spends the next byte on a number below `bound`. */
size_t input_choose(Input *input, size_t bound);
/* Takes up to the next LF. */
Cell input_line(Input *input);
/* Takes up to BATCH_ROWS lines, and repeats them through the rest of the column, which kernels must ignore.
 */
size_t input_lines(Input *input, Column *lines);
/* Sometimes repeats the rest, so that a short input fills several batches. */
void input_stretch(Input *input);

/* Moves env.isa on to the next set that this processor has. False after the last, with env.isa at scalar. */
bool next_kernel_set(void);

/* Checks a decoded column, and what it promises, against the values one by one. */
void check_decoded(const Column *column, const Undecoded *bad, const Cell *wanted, const bool *is_bad,
                   size_t count);

void note_cell(Buffer *notes, Cell cell);
/* Takes the Env's error, which must be one for users. */
void note_error(Buffer *notes);
void check_same(const Buffer *wanted, const Buffer *got);

/* Makes the text the one file of the table, and describes that. */
bool describe_text(Table *table, Input text, bool named_csv);

/* Reads the table in blocks, which up to three readers take in turn as ranks would. A block has at least
 * `block_size` bytes. Stops when `note` returns false. */
typedef bool NoteFn(Buffer *notes, const Table *table, void *reader, const RowBatch *batch,
                    uint64_t lines_above);
bool read_blocks(Table *table, size_t block_size, size_t reader_count, NoteFn *note, Buffer *notes);
