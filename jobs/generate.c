/* generate: seeded orders, products or text of any size. */
#include <string.h>

#include "synthetic.h"

typedef struct {
    Recipe recipe;
    uint64_t seed;   /* differs between the kinds of table */
    uint64_t stride; /* coprime with the number of keys: scatters the frequent ones over the products */
    Zipf zipf;
} Generator;

typedef struct {
    Random random;
    mpjoin_bytes fields[4 + MAX_EXTRA_COLUMNS];
    size_t count;
    char *end;
    char text[(1 + MAX_LINE_WORDS) * MAX_VALUE_BYTES];
} Row;

static void begin_row(Row *row, const Generator *generator, uint64_t number) {
    row->random = scramble(generator->seed + number);
    row->count = 0;
    row->end = row->text;
}

/* The field is what was written from row->end up to `end`. */
static void add_field(Row *row, char *end) {
    row->fields[row->count++] = (mpjoin_bytes){row->end, (size_t)(end - row->end)};
    row->end = end;
}

/* Draws the same numbers whatever the recipe, so that --missing changes nothing else. */
static void add_amount(Row *row, const Recipe *recipe, uint64_t hundredths) {
    bool missing = (double)(random_next(&row->random) >> 11) < recipe->missing * 0x1p53;
    add_field(row, missing ? put_text(row->end, "NA") : put_hundredths(row->end, hundredths));
}

static int finish_row(Row *row, const Recipe *recipe, mpjoin_emitter *out) {
    for (uint64_t extra = 0; extra < recipe->extra_columns; extra++) {
        uint64_t value = random_below(&row->random, extra % 2 ? 10000 : 100);
        add_field(row, extra % 2 ? put_whole(row->end, value) : put_word(row->end, value, recipe->non_ascii));
    }
    return mpjoin_emit_row(out, row->fields, row->count);
}

static uint64_t ordered_product(const Generator *generator, uint64_t number, Random *random) {
    const Recipe *recipe = &generator->recipe;
    uint64_t fraction = random_next(random);
    if (!recipe->sorted) return zipf_rank(&generator->zipf, fraction) * generator->stride % recipe->keys;
    unsigned __int128 middle_of_row = (unsigned __int128)number << 64 | 1ULL << 63;
    return zipf_rank(&generator->zipf, (uint64_t)(middle_of_row / recipe->rows));
}

static int make_order(void *context, uint64_t number, mpjoin_emitter *out) {
    const Generator *generator = context;
    const Recipe *recipe = &generator->recipe;
    Row row;
    begin_row(&row, generator, number);
    add_field(&row, put_whole(row.end, number + 1));
    uint64_t day = random_below(&row.random, 12 * 28ULL);
    add_field(&row, put_whole(row.end, 20240101 + day / 28 * 100 + day % 28));
    add_field(&row, put_key(row.end, ordered_product(generator, number, &row.random), recipe->key_kind));
    uint64_t hundredths = random_below(&row.random, 10000);
    add_amount(&row, recipe, recipe->fractional ? hundredths + 1 : (hundredths / 100 + 1) * 100);
    return finish_row(&row, recipe, out);
}

static int make_product(void *context, uint64_t number, mpjoin_emitter *out) {
    const Generator *generator = context;
    const Recipe *recipe = &generator->recipe;
    Row row;
    begin_row(&row, generator, number);
    add_field(&row, put_key(row.end, number, recipe->key_kind));
    add_field(&row, put_word(put_text(row.end, "item-"), number, recipe->non_ascii));
    add_amount(&row, recipe, 100 + random_below(&row.random, 99900));
    return finish_row(&row, recipe, out);
}

static int make_line(void *context, uint64_t number, mpjoin_emitter *out) {
    const Generator *generator = context;
    const Recipe *recipe = &generator->recipe;
    Row row;
    begin_row(&row, generator, number);
    char *end = row.end;
    if (recipe->groups) end = put_whole(put_text(end, "g"), 1 + random_below(&row.random, recipe->groups));
    for (uint64_t word = 0; word < recipe->words; word++) {
        if (end > row.text) *end++ = ' ';
        end = put_word(end, zipf_rank(&generator->zipf, random_next(&row.random)), recipe->non_ascii);
    }
    add_field(&row, end);
    return finish_row(&row, recipe, out);
}

typedef struct {
    const char *name, *columns;
    mpjoin_generate_fn *make;
    const char *foreign_options[6];
} Kind;

static const Kind kinds[] = {
    {"orders", "order_id,date,product_id,quantity", make_order, {"words", "groups"}},
    /* The orders' options pass, so that one list of options makes both tables. */
    {"products", "product_id,name,price", make_product, {"words", "groups"}},
    {"text", "line", make_line, {"key-kind", "sorted", "fractional", "missing", "extra-columns"}},
};

static const Kind *find_kind(const Request *request) {
    for (size_t i = 0; request->path_count == 1 && i < sizeof kinds / sizeof *kinds; i++)
        if (strcmp(request->paths[0], kinds[i].name) == 0) return &kinds[i];
    return nullptr;
}

static uint64_t common_divisor(uint64_t a, uint64_t b) {
    while (b) {
        uint64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

static void prepare(Generator *generator, const Request *request, const Kind *kind) {
    Recipe *recipe = &generator->recipe;
    *recipe = request->recipe;
    bool has_rows = job_was_given(request, "rows");
    if (kind->make == make_product && (recipe->keys || !has_rows))
        recipe->rows = recipe->keys ? recipe->keys : 1000;
    else if (!has_rows)
        recipe->rows = 1000000;
    if (!recipe->keys) recipe->keys = 1000;
    if (!recipe->words) recipe->words = 10;
    if (!job_was_given(request, "seed")) recipe->seed = 1;

    generator->seed = scramble(scramble(recipe->seed) + (uint64_t)(kind - kinds));
    generator->stride = recipe->keys * 618 / 1000;
    while (common_divisor(generator->stride, recipe->keys) != 1)
        generator->stride++;
    zipf_prepare(&generator->zipf, recipe->keys, recipe->skew);
}

static bool build(Request *request) {
    const Kind *kind = find_kind(request);
    if (!kind) return job_refuse(request, "generate makes one of orders, products and text: say which");
    for (const char *const *option = kind->foreign_options; *option; option++)
        if (job_was_given(request, *option))
            return job_refuse(request, "generate %s does not take --%s", kind->name, *option);

    Generator *generator = job_alloc(request, sizeof *generator);
    if (!generator) return false;
    prepare(generator, request, kind);
    const char *columns = kind->columns;
    for (unsigned extra = 1; columns && extra <= generator->recipe.extra_columns; extra++)
        columns = job_print(request, "%s,x%u", columns, extra);
    request->plan.input = (mpjoin_table){
        .name = kind->name,
        .dialect.columns = columns,
        .generate = kind->make,
        .context = generator,
        .rows = generator->recipe.rows,
    };
    return columns != nullptr;
}

const Job generate_job = {
    .name = "generate",
    .operands = "orders|products|text",
    .summary = "make test data of any size",
    .description = "The same options give the same bytes, on any number of ranks. Orders and products made "
                   "with the same --keys and --key-kind fit each other, and sales reads them as they are.",
    .options =
        (const JobOption[]){
            {"rows", "orders or lines (default: 1000000); products have a row per key"},
            {"keys", "distinct products or words (default: 1000)"},
            {"skew", "the exponent of Zipf's law for the keys (default: 0, all equally likely)"},
            {"seed", "another seed gives other data (default: 1)"},
            {"key-kind", "product ids are numbers (the default), or text of 8, 36 or 56 bytes"},
            {"sorted", "the orders come in the order of their products"},
            {"fractional", "quantities have up to two decimal places"},
            {"missing", "this share of the quantities or prices is NA"},
            {"extra-columns", "add columns x1, x2, ...: in turn one of 100 words, and a number below 10000"},
            {"non-ascii", "spell words and names in several scripts"},
            {"words", "words in a line of text (default: 10)"},
            {"groups", "begin each line of text with one of so many groups, for wordcount --keyed"},
            {0},
        },
    .groups = OUTPUT_OPTIONS | RESOURCE_OPTIONS,
    .examples =
        (const Example[]){
            {"Skewed orders", "mpjoin generate orders --rows 100000 --keys 5000 --skew 1 -o orders.csv"},
            {"Their products", "mpjoin generate products --keys 5000 -o products.csv"},
            {"Text with a natural spread of words",
             "mpjoin generate text --rows 10000 --keys 50000 --skew 1 -o words.txt"},
            {0},
        },
    .build = build,
};
