/* The text readers: each kernel set against the portable one, and files in blocks against a plain model. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <cmocka.h>
#include <utf8proc.h>

#include "io/files/listing.h"
#include "io/text/row.h"
#include "io/text/text.h"
#include "io/text/words.h"

enum { WIDTH = 3, READERS = 3 };

static Env env;
static char path[] = "/tmp/mpjoin-scan-XXXXXX";
static uint64_t seed = 1;

static size_t below(size_t bound) {
    seed = seed * 6364136223846793005U + 1442695040888963407U;
    return (seed >> 33) % bound;
}

#define ANY_OF(array) (array)[below(COUNT_OF(array))]

static void restart(void) {
    env_close(&env);
    env = (Env){.memory_limit = 1024 * MIB};
    do
        env.isa = (Isa)below(ISA_COUNT);
    while (!isa_is_available(env.isa));
}

static void add(Buffer *text, const char *bytes) {
    assert_true(buffer_append(&env, text, bytes, strlen(bytes) + 1));
    text->size--;
}

static void add_cell(Buffer *text, Cell cell) {
    add(text, "[");
    assert_true(buffer_append(&env, text, cell_data(&cell), cell_size(cell)));
    add(text, "]");
}

static void assert_same(Buffer got, Buffer want) {
    size_t at = 0;
    while (at < got.size && at < want.size && got.data[at] == want.data[at])
        at++;
    if (at == got.size && at == want.size) return;
    at -= min_size(at, 40);
    fail_msg("near byte %zu: %.*s\ninstead of: %.*s", at, (int)min_size(got.size - at, 80),
             got.size ? got.data + at : "", (int)min_size(want.size - at, 80),
             want.size ? want.data + at : "");
}

/* ---- Random text ---- */

static RowSyntax any_syntax(void) {
    static const char *const strings[] = {"::", " | ", "<SEP>"};
    RowSyntax syntax = {
        .delimiter = ",\t \n"[below(4)], .quotes = below(2), .comment = below(3) ? '\0' : '#'};
    syntax.backslash = syntax.quotes && !below(3);
    if (syntax.delimiter == '\n')
        syntax.string_size = (uint8_t)(stpcpy(syntax.string, ANY_OF(strings)) - syntax.string);
    return syntax;
}

/* Each kind of oddity is either absent, rare or common, so that both paths and their seams are tried. */
static Buffer random_table(RowSyntax syntax, size_t width, size_t rows) {
    static const char *const plain[] = {"a",        "12",      "fifteen-letters", "sixteen--letters",
                                        "\xc3\xa9", "20170710"};
    static const char *const quoted[] = {
        "\"\"", "\"a, b\"", "\"\"\"\"", "\" \t,::\\\\\"", "\"x\r\n\"\"y\"\",\n\"", "\"\r\"", "\"\n\""};
    static const char *const pads[] = {" ", "  ", "           ", " \t"};
    static const char *const noise[] = {"\"",     "\"\"", ",",    "\t", " ", "\n",  "\r",         "\r\n",
                                        "\n,,\n", "\\",   "\\\"", ":",  "|", "\n#", "\n# a,\"b\n"};
    static const char *const line_ends[] = {"\n", "\n", "\r\n", "\r"};
    static const size_t odds[] = {SIZE_MAX, SIZE_MAX, 300, 3};
    size_t quoting = ANY_OF(odds), padding = ANY_OF(odds), empty = ANY_OF(odds), noisy = ANY_OF(odds);
    size_t quoted_kinds = below(2) ? COUNT_OF(quoted) : 4; /* the first four hold no line end */
    const char *line_end = ANY_OF(line_ends);
    const char *separator = syntax.string_size ? syntax.string : (char[]){syntax.delimiter, '\0'};
    Buffer text = {};
    add(&text, "");
    for (size_t field = 1; field <= rows * width; field++) {
        if (!below(padding)) add(&text, ANY_OF(pads));
        if (below(empty)) add(&text, below(quoting) ? ANY_OF(plain) : quoted[below(quoted_kinds)]);
        if (!below(padding)) add(&text, ANY_OF(pads));
        if (!below(noisy)) add(&text, ANY_OF(noise));
        add(&text, field % width ? separator : line_end);
    }
    assert_true(buffer_reserve(&env, &text, MAX_SEPARATOR));
    return text;
}

static Buffer random_prose(size_t pieces, bool spaced) {
    static const char *const parts[] = {"a",
                                        "Word",
                                        "LongerThanAVectorOfBytes",
                                        "7",
                                        "'",
                                        "\xe2\x80\x99",
                                        "-",
                                        "\xc3\x89",
                                        "\xc8\xba",
                                        "\xe4\xb8\x96",
                                        "\xe3\x80\x82",
                                        "\xf0\x90\x90\x80"};
    static const char *const spaces[] = {" ", " ", " ", "\t", "\f", "\v", "\n", "\r", "\r\n"};
    Buffer text = {};
    add(&text, "");
    for (size_t i = 0; i < pieces; i++)
        add(&text, spaced && !below(3) ? ANY_OF(spaces) : ANY_OF(parts));
    return text;
}

/* ---- Kernels ---- */

static FieldScan *scan_with(Isa isa, RowSyntax syntax, Buffer text, size_t limit) {
    FieldScan *scan = env_alloc(&env, sizeof *scan);
    *scan = (FieldScan){.syntax = syntax,
                        .limit = limit,
                        .seen = (unsigned)limit & (syntax.quotes ? SEEN_CR | SEEN_QUOTE : SEEN_CR)};
    scan->starts = env_alloc(&env, (limit + SCAN_OVERRUN) * sizeof(uint32_t));
    scan_kernels(&(Env){.isa = isa})->fields(text.data, text.size, scan);
    return scan;
}

static void kernel_sets_agree(void **state) {
    (void)state;
    for (size_t round = 0; round < 1000; round++) {
        restart();
        RowSyntax syntax = any_syntax();
        Buffer text = random_table(syntax, WIDTH, below(60));
        size_t limit = 1 + below(200);
        const FieldScan *want = scan_with(ISA_SCALAR, syntax, text, limit);
        const FieldScan *got = scan_with(env.isa, syntax, text, limit);
        assert_int_equal(got->fields, want->fields);
        assert_int_equal(got->rows, want->rows);
        assert_int_equal(got->seen, want->seen);
        assert_int_equal(got->break_count, want->break_count);
        assert_memory_equal(got->starts, want->starts, (want->fields + 1) * sizeof(uint32_t));
        assert_memory_equal(got->breaks, want->breaks, want->break_count * sizeof(uint32_t));
    }
}

static void common_styles_need_no_row_parser(void **state) {
    (void)state;
    static const struct {
        RowSyntax syntax;
        const char *row;
    } styles[] = {{{.delimiter = ' ', .quotes = false}, "1 a 2\n"},
                  {{.delimiter = ' ', .quotes = false}, "  1\t  a     2  \r\n"},
                  {{.delimiter = ',', .quotes = true}, "1,a,2\r\n"},
                  {{.delimiter = ',', .quotes = true}, "\"1\",\"a\"\"b\",\"2\"\n"},
                  {{.delimiter = ',', .quotes = true}, "1, \"a\" , 2\r"},
                  {{.delimiter = ',', .quotes = true}, ",,2\n"},
                  {{.delimiter = ',', .quotes = true, .backslash = true}, "1,\"a\\\",\\\\\",2\n"},
                  {{.delimiter = '\n', .string_size = 2, .string = "::"}, "1::a: b::2\n"},
                  {{.delimiter = ',', .quotes = true}, "1,\"a\nb\",2\n"},
                  {{.delimiter = '\t', .quotes = false}, "1\t\"a b\t\n"}};
    for (size_t i = 0; i < COUNT_OF(styles); i++) {
        restart();
        Buffer text = {};
        for (size_t row = 0; row < 100; row++)
            add(&text, styles[i].row);
        assert_true(buffer_print(&env, &text, "."));
        const FieldScan *scan = scan_with(env.isa, styles[i].syntax, text, 1000);
        assert_int_equal(scan->rows, 100);
        assert_int_equal(scan->fields, 100 * WIDTH);
    }
}

/* ---- Files in blocks ---- */

static Table describe(mpjoin_table *spec, const mpjoin_words *words, Buffer text) {
    static const char *paths[] = {path, nullptr};
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    assert_int_equal(fwrite(text.data, 1, text.size, file), text.size);
    assert_int_equal(fclose(file), 0);
    spec->paths = paths;
    Table table = {.spec = spec, .name = "t", .words = words};
    assert_true(list_files(&env, &table, nullptr, nullptr) && text_describe(&env, &table, nullptr));
    return table;
}

static void transcribe(const Table *table, void *reader, const RowBatch *batch, uint64_t base, Buffer *out) {
    static ColumnRoom rooms[WIDTH];
    Column columns[WIDTH];
    for (size_t i = 0; i < WIDTH; i++)
        columns[i] = (Column)COLUMN_IN(rooms[i]);
    for (size_t i = 0; batch->count && i < table->columns.count; i++)
        assert_true(table->format->load(reader, i, TYPE_FIELD, &columns[i]));
    for (size_t row = 0; row < (batch->complaint ? 1 : batch->count); row++) {
        size_t line = base + (batch->lines ? batch->lines[row] : batch->first_line + row);
        Cell raw;
        assert_true(table->format->raw_row(reader, row, &raw));
        if (!table->words || batch->complaint) assert_true(buffer_print(&env, out, "%zu", line));
        if (!table->words && !batch->fatal) add_cell(out, raw);
        for (size_t i = 0; batch->count && i < table->columns.count; i++)
            add_cell(out, columns[i].cells[row]);
    }
    if (batch->fatal) add(out, batch->complaint);
}

/* Deals the blocks to several readers at random, as if to ranks. Ends with the number of lines. */
static Buffer read_in_blocks(Table *table, size_t block_bytes) {
    void *readers[READERS];
    for (size_t i = 0; i < READERS; i++)
        assert_non_null(readers[i] = table->format->open(&env, table, nullptr));
    Buffer out = {};
    size_t extent = table->files[0].extent, lines = 0, bytes = 0;
    for (size_t begin = 0; begin < extent; begin += block_bytes) {
        void *reader = ANY_OF(readers);
        Block block = {0, begin, min_size(begin + block_bytes, extent)};
        assert_true(table->format->seek(reader, block));
        RowBatch batch;
        do {
            assert_true(table->format->next(reader, &batch));
            if (batch.count || batch.complaint) assert_true(batch.first_line < block.end - block.begin);
            transcribe(table, reader, &batch, lines, &out);
            if (batch.fatal) return out;
        } while (!batch.done);
        lines += batch.lines_read;
        bytes += batch.bytes_read;
    }
    assert_int_equal(bytes, extent);
    assert_true(buffer_print(&env, &out, "%zu lines", lines));
    return out;
}

static size_t any_block_size(size_t extent) {
    return extent / 2000 + 1 + below((size_t)1 << below(21));
}

static Buffer parse_row_by_row(RowSyntax syntax, size_t width, Buffer text) {
    if (!is_line_end(text.data[text.size - 1])) add(&text, "\n");
    RowText rows = {syntax, text.data, text.size};
    Buffer out = {};
    Arena arena = {};
    size_t line = 0;
    for (size_t at = 0; at < text.size;) {
        uint32_t starts[WIDTH + 1];
        Row row = row_parse(&rows, at, starts, width + 1);
        if (row_has_content(row)) {
            assert_true(buffer_print(&env, &out, "%zu", line));
            add_cell(&out, cell_of(text.data + at, row_size(text.data, at, row.end)));
        }
        for (size_t i = 0; row.kind == ROW_FINE && row.fields == width && i < width; i++) {
            Cell value;
            assert_true(row_value(&env, &arena, &rows, starts + i, &value));
            add_cell(&out, value);
        }
        line += row.lines;
        at = row.end;
    }
    assert_true(buffer_print(&env, &out, "%zu lines", line));
    return out;
}

static mpjoin_table headerless(RowSyntax syntax) {
    return (mpjoin_table){
        .dialect = {.delimiter = syntax.delimiter,
                    .separator = syntax.string_size ? env_print(&env, "%s", syntax.string) : nullptr,
                    .header = MPJOIN_NO,
                    .quote = syntax.quotes ? MPJOIN_YES : MPJOIN_NO,
                    .escape = syntax.backslash ? MPJOIN_ESCAPE_BACKSLASH : MPJOIN_ESCAPE_DOUBLE,
                    .comment = syntax.comment ? syntax.comment : MPJOIN_NO_COMMENT}};
}

static void blocks_give_the_rows_of_the_row_parser(void **state) {
    (void)state;
    for (size_t round = 0; round < 700; round++) {
        restart();
        RowSyntax syntax = any_syntax();
        Buffer text = random_table(syntax, 1 + below(WIDTH), round % 50 ? 1 + below(700) : 30000);
        add(&text, "last");
        mpjoin_table spec = headerless(syntax);
        Table table = describe(&spec, nullptr, text);
        if (table.columns.count > WIDTH) continue;
        Buffer got = read_in_blocks(&table, any_block_size(text.size));
        assert_same(got, parse_row_by_row(syntax, table.columns.count, text));
    }
}

static void expect(mpjoin_table spec, const mpjoin_words *words, const char *content, const char *want) {
    for (size_t block_bytes = 1; block_bytes <= strlen(content); block_bytes++) {
        restart();
        Buffer text = {};
        add(&text, content);
        Table table = describe(&spec, words, text);
        Buffer got = read_in_blocks(&table, block_bytes);
        assert_true(buffer_append(&env, &got, "", 1));
        assert_string_equal(got.data, want);
    }
}

static void rows_mean_what_the_manual_says(void **state) {
    (void)state;
    expect((mpjoin_table){}, nullptr,
           "\xef\xbb\xbfTitle\r\n\r\nid,n\r\n \"a\"\"\r\n\" , 1\r,\n5\" ,2\n\"x\"y,3\nb,4",
           "3[ \"a\"\"\r\n\" , 1][a\"\r\n][1]6[5\" ,2][5\"][2]7[\"x\"y,3]8[b,4][b][4]9 lines");
    expect((mpjoin_table){.dialect.skip = 1}, nullptr, "a b c d\n 1 \t\"x \n2\n3 y\n",
           "1[ 1 \t\"x ][1][\"x]2[2]3[3 y][3][y]4 lines");
    expect((mpjoin_table){.dialect = {.delimiter = ',', .columns = "a,b"}}, nullptr, "T\nU\nV\na,b\n1,2\n",
           "4[1,2][1][2]5 lines");
    expect((mpjoin_table){.lines = true}, nullptr, "\xef\xbb\xbf a,\"\t\r\n \n,\n",
           "0[ a,\"\t][ a,\"\t]2[,][,]3 lines");
}

/* ---- Words ---- */

static bool is_letter_at(const int32_t *codes, size_t at) {
    const char *category = utf8proc_category_string(codes[at]);
    return strchr("LM", category[0]) || !strcmp(category, "Nd");
}

static bool is_in_word(const mpjoin_words *rules, const int32_t *codes, size_t at) {
    if (rules->split != MPJOIN_SPLIT_LETTERS) return codes[at] > ' ';
    if (codes[at] != '\'' && codes[at] != 0x2019) return is_letter_at(codes, at);
    return at && is_letter_at(codes, at - 1) && is_letter_at(codes, at + 1);
}

/* Returns the number of lines. */
static size_t split_one_by_one(const mpjoin_words *rules, Buffer text, Buffer *out) {
    int32_t *codes = env_alloc(&env, (text.size + 1) * sizeof *codes);
    size_t count = (size_t)utf8proc_decompose((const uint8_t *)text.data, (utf8proc_ssize_t)text.size, codes,
                                              (utf8proc_ssize_t)text.size, 0);
    if (count && codes[count - 1] != '\n' && codes[count - 1] != '\r') codes[count++] = '\n';
    Buffer word = {}, group = {};
    size_t lines = 0;
    for (size_t at = 0; at < count; at++) {
        if (is_in_word(rules, codes, at)) {
            uint8_t bytes[5] = {};
            utf8proc_encode_char(rules->lowercase ? utf8proc_tolower(codes[at]) : codes[at], bytes);
            add(&word, (const char *)bytes);
            continue;
        }
        if (word.size && group.size) add_cell(out, cell_of(group.data, group.size));
        if (word.size && (group.size || !rules->keyed)) add_cell(out, cell_of(word.data, word.size));
        if (rules->keyed && !group.size && word.size)
            assert_true(buffer_append(&env, &group, word.data, word.size));
        word.size = 0;
        if (codes[at] == '\n' || codes[at] == '\r') group.size = 0;
        lines += codes[at] == '\n' || (codes[at] == '\r' && codes[at + 1] != '\n');
    }
    return lines;
}

static mpjoin_words any_rules(void) {
    return (mpjoin_words){.split = below(2) ? MPJOIN_SPLIT_SPACE : MPJOIN_SPLIT_LETTERS,
                          .lowercase = below(2)};
}

static void blocks_give_the_words_of_the_model(void **state) {
    (void)state;
    for (size_t round = 0; round < 200; round++) {
        restart();
        mpjoin_words rules = any_rules();
        rules.keyed = below(2);
        Buffer text = random_prose(round % 5 ? below(2000) : 100000, below(4)), want = {};
        add(&text, below(2) ? "last" : "\r");
        Table table = describe(&(mpjoin_table){}, &rules, text);
        size_t lines = split_one_by_one(&rules, text, &want);
        assert_true(buffer_print(&env, &want, "%zu lines", lines));
        assert_same(read_in_blocks(&table, any_block_size(text.size)), want);
    }
}

static void a_column_gives_the_words_of_the_model(void **state) {
    (void)state;
    static ColumnRoom words_room;
    static Column words = COLUMN_IN(words_room);
    for (size_t round = 0; round < 20; round++) {
        restart();
        mpjoin_words rules = any_rules();
        WordSplitter *splitter = word_splitter_new(&env, &rules);
        Cell texts[BATCH_ROWS];
        Buffer want[BATCH_ROWS] = {}, got[BATCH_ROWS] = {};
        for (size_t i = 0; i < BATCH_ROWS; i++) {
            Buffer text = random_prose(below(200) ? below(30) : 30000, below(4));
            texts[i] = cell_of(text.data, text.size);
            assert_null(word_splitter_check(splitter, texts[i]));
            split_one_by_one(&rules, text, &want[i]);
        }
        word_splitter_begin(splitter, texts, BATCH_ROWS);
        for (size_t count = 1; count;) {
            uint32_t sources[BATCH_ROWS];
            assert_true(word_splitter_next(splitter, &words, sources, &count));
            for (size_t i = 0; i < count; i++)
                add_cell(&got[sources[i]], words.cells[i]);
        }
        for (size_t i = 0; i < BATCH_ROWS; i++)
            assert_same(got[i], want[i]);
    }
}

static void invalid_text_is_refused_with_its_line(void **state) {
    (void)state;
    static const char *const texts[] = {"\n\r\n\xc0\x80  ", "\n\r\n\xed\xa0\x80 ", "\n\r\n\xe0\x9f\xbf ",
                                        "\n\r\n\xe4\xb8"};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        expect((mpjoin_table){}, &(mpjoin_words){.lowercase = true}, texts[i],
               "2the text is not valid UTF-8, which --split letters and --lowercase need");
}

static bool exceeds_limit(const mpjoin_words *words, size_t size, size_t block_bytes) {
    restart();
    Buffer text = {};
    add(&text, "a\r\n");
    assert_true(buffer_reserve(&env, &text, size));
    memset(text.data + text.size, 'x', size);
    text.size += size;
    add(&text, "\r\nb\n");
    mpjoin_table spec = headerless((RowSyntax){.delimiter = ',', .quotes = true});
    Table table = describe(&spec, words, text);
    Buffer got = read_in_blocks(&table, block_bytes);
    return memmem(got.data, got.size, "]1the row is longer", 19) ||
           memmem(got.data, got.size, "]1a word is", 11);
}

static void limits_are_exact(void **state) {
    (void)state;
    const mpjoin_words words = {.split = MPJOIN_SPLIT_SPACE};
    for (size_t block_bytes = 100000; block_bytes < 64 * MIB; block_bytes *= 20) {
        assert_false(exceeds_limit(nullptr, MAX_ROW_BYTES, block_bytes));
        assert_true(exceeds_limit(nullptr, MAX_ROW_BYTES + 1, block_bytes));
        assert_false(exceeds_limit(&words, MAX_WORD_BYTES, block_bytes));
        assert_true(exceeds_limit(&words, MAX_WORD_BYTES + 1, block_bytes));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(kernel_sets_agree),
        cmocka_unit_test(common_styles_need_no_row_parser),
        cmocka_unit_test(blocks_give_the_rows_of_the_row_parser),
        cmocka_unit_test(rows_mean_what_the_manual_says),
        cmocka_unit_test(blocks_give_the_words_of_the_model),
        cmocka_unit_test(a_column_gives_the_words_of_the_model),
        cmocka_unit_test(invalid_text_is_refused_with_its_line),
        cmocka_unit_test(limits_are_exact),
    };
    int descriptor = mkstemp(path);
    if (descriptor < 0) return 1;
    close(descriptor);
    int failed = cmocka_run_group_tests(tests, nullptr, nullptr);
    env_close(&env);
    unlink(path);
    return failed;
}
