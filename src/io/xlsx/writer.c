#include "io/xlsx/writer.h"

#include <ctype.h>
#include <float.h>

#include "base/timestamp.h"
#include "base/utf8.h"
#include "io/output/piece.h"
#include "io/relay.h"

#define LARGEST_NUMBER 9.99999999999999e307

enum { SHEET_ROWS = 1 << 20, SHEET_COLUMNS = 1 << 14, CELL_CHARACTERS = 32767 };
/* Excel counts days from the end of 1899, with a 29 February 1900 that never was. */
enum { SERIAL_OF_1970 = 25569, FIRST_SOUND_SERIAL = 61 };
enum { STEP_ROWS = 32 }; /* are turned from columns into rows at a time */

/* A cell of the sheet: the number unless that is NaN, and else the text, which may be empty. */
typedef struct {
    double number;
    Cell text;
} Entry;

typedef struct {
    const OutputColumn *result;
    Type type;
    CellKind kind;
    const char *piece; /* the next in the current slab */
    Entry entries[STEP_ROWS];
} SheetColumn;

typedef struct {
    Env *env;
    const Staging *staging;
    Workbook *workbook;
    SheetColumn *columns;
    Column *scratch; /* two of them */
    Arena arena;
    Buffer escaped;
    uint32_t row;
} Sheet;

bool xlsx_check_size(const Staging *staging) {
    if (staging->rows < SHEET_ROWS && staging->width <= SHEET_COLUMNS) return true;
    env_record(staging->env, MPJOIN_FAILED, "%s: the result has more than the %s that an Excel sheet holds",
               staging->name, staging->width > SHEET_COLUMNS ? "16,384 columns" : "1,048,575 rows");
    env_hint(staging->env, "End the name in .csv or .parquet, or make the result smaller.");
    return false;
}

/* ---- Text ---- */

/* XML cannot hold these, or would change them. */
static bool needs_escape(int32_t code) {
    return (code < ' ' && code != '\t' && code != '\n') || code == 0xfffe || code == 0xffff;
}

/* Excel reads _x0041_ as A. The last underscore may come from the next character's escape. */
static bool looks_escaped(Utf8 text) {
    enum { DIGITS_END = sizeof "_x0041" - 1 };
    if (text.size <= DIGITS_END || text.data[0] != '_' || text.data[1] != 'x') return false;
    for (size_t i = 2; i < DIGITS_END; i++)
        if (!isxdigit((uint8_t)text.data[i])) return false;
    int32_t next = utf8_first(utf8_from(text, DIGITS_END)).code;
    return next == '_' || needs_escape(next);
}

/* Excel counts the units of UTF-16, and the library counts an escape's seven characters. */
static bool put_text(Sheet *sheet, size_t column, Utf8 text) {
    Buffer *escaped = &sheet->escaped;
    size_t length = escaped->size = 0;
    for (Character first; text.size && length <= CELL_CHARACTERS; text = utf8_from(text, first.size)) {
        first = utf8_first(text);
        bool is_escaped = needs_escape(first.code) || looks_escaped(text);
        TRY(is_escaped ? buffer_print(sheet->env, escaped, "_x%04X_", (unsigned)first.code)
                       : buffer_append(sheet->env, escaped, text.data, first.size));
        length += is_escaped ? strlen("_x0041_") : first.code > UINT16_MAX ? 2 : 1;
    }
    if (length > CELL_CHARACTERS)
        return env_fail(
            sheet->env,
            "%s: row %u of column \"%.100s\" has more than the 32,767 characters that an Excel cell holds",
            sheet->staging->name, sheet->row + 1, sheet->staging->columns[column].name);
    return buffer_append(sheet->env, escaped, "", 1) &&
           workbook_put_text(sheet->workbook, (SheetPlace){sheet->row, (uint16_t)column}, escaped->data);
}

/* ---- Values ---- */

/* NaN for NULL, and where Excel has no such number. */
static bool number_of(Sheet *sheet, const Column *values, size_t row, Type type, double *number) {
    Cell value = column_number(values, row);
    if (type_is_time(type) && !cell_is_empty(value)) {
        DayAndTime parts = type == TYPE_DATE ? (DayAndTime){.days = date_to_days(values->ints[row])}
                                             : timestamp_split(value);
        double serial = (double)(parts.days + SERIAL_OF_1970) +
                        (double)parts.nanoseconds / (double)NANOSECONDS_PER_SECOND / (double)SECONDS_PER_DAY;
        *number = serial < (double)FIRST_SOUND_SERIAL ? (double)NAN : serial;
        return true;
    }
    if (type == TYPE_SINGLE || type == TYPE_HALF) /* so that 0.1 does not become 0.100000001490116 */
        TRY(real_to_decimal(sheet->env, &sheet->arena, round_to_type(values->reals[row], type),
                            style_digits((Style){.type = type}), &value));
    *number = type == TYPE_FLOAT ? real_of(value) : real_from_decimal(value);
    if (fabs(*number) > LARGEST_NUMBER || (*number != 0 && fabs(*number) < DBL_MIN)) *number = NAN;
    return true;
}

static bool read_entries(Sheet *sheet, SheetColumn *column, size_t first, size_t count) {
    Env *env = sheet->env;
    piece_read(env, column->piece, first, count, sheet->scratch);
    Column *values = staged_as(env, &sheet->arena, sheet->scratch, count, column->result, column->type,
                               sheet->scratch + 1);
    TRY(values);
    bool needs_text = false;
    for (size_t row = 0; row < count; row++) {
        Entry *entry = &column->entries[row];
        entry->number = NAN;
        if (column->type != TYPE_TEXT) TRY(number_of(sheet, values, row, column->type, &entry->number));
        needs_text |= isnan(entry->number);
    }
    if (!needs_text) return true;
    Cell room[STEP_ROWS + BATCH_PADDING];
    Style style = {.type = column->type, .places = DECIMAL_SHORTEST};
    if (column->type == TYPE_TEXT && column->result->style.type != TYPE_TEXT) style.type = TYPE_FIELD;
    const Cell *text = print_column(env, &sheet->arena, values, count, style, room);
    TRY(text);
    for (size_t row = 0; row < count; row++)
        column->entries[row].text = text[row];
    return true;
}

static bool put_entry(Sheet *sheet, size_t column, const Entry *entry) {
    if (!isnan(entry->number))
        return workbook_put_number(sheet->workbook, (SheetPlace){sheet->row, (uint16_t)column}, entry->number,
                                   sheet->columns[column].kind);
    if (cell_is_empty(entry->text)) return true;
    return put_text(sheet, column, (Utf8){cell_data(&entry->text), cell_size(entry->text)});
}

/* ---- Rows ---- */

static bool put_rows(Sheet *sheet, size_t first, size_t count) {
    size_t width = sheet->staging->width;
    arena_reset(sheet->env, &sheet->arena);
    for (size_t i = 0; i < width; i++)
        TRY(read_entries(sheet, &sheet->columns[i], first, count));
    for (size_t row = 0; row < count; row++, sheet->row++)
        for (size_t i = 0; i < width; i++)
            TRY(put_entry(sheet, i, &sheet->columns[i].entries[row]));
    return true;
}

static bool put_slab(Sheet *sheet, const char *slab, uint64_t rows) {
    size_t width = sheet->staging->width;
    for (size_t i = 0; i < width; i++)
        sheet->columns[i].piece = slab_strip(slab, i).begin;
    for (size_t count; rows; rows -= count) {
        count = piece_rows(sheet->columns->piece);
        for (size_t first = 0; first < count; first += STEP_ROWS)
            TRY(put_rows(sheet, first, min_size(STEP_ROWS, count - first)));
        for (size_t i = 0; i < width; i++)
            sheet->columns[i].piece += piece_size(sheet->columns[i].piece);
    }
    return env_proceed(sheet->env);
}

static bool put_slabs(void *context, Page page) {
    SlabHeader header;
    for (size_t at = 0; at < page.size; at += header.size) {
        memcpy(&header, page.data + at, sizeof header);
        TRY(put_slab(context, page.data + at, header.rows));
    }
    return true;
}

/* ---- Columns ---- */

/* Excel keeps 15 digits and milliseconds. Longer fields with a fraction are mostly printed floats. */
static Type choose_type(const ColumnProfile *profile, const OutputColumn *result) {
    Type own = result->style.type, type = profile_type(profile, result);
    if (type == TYPE_TIMESTAMP) return profile->places > MILLISECOND_PLACES ? TYPE_TEXT : type;
    if (type == TYPE_DATE || type == TYPE_BOOLEAN || type_is_float(own)) return type;
    if (!type_is_numeric(type)) return TYPE_TEXT;
    bool is_printed_float = own == TYPE_FIELD && profile->places && !profile->not_double;
    return profile->not_fifteen_digits && !is_printed_float ? TYPE_TEXT : type;
}

static CellKind choose_kind(const ColumnProfile *profile, Type type) {
    switch (type) {
    case TYPE_BOOLEAN: return CELLS_BOOLEAN;
    case TYPE_NUMBER: return profile->places ? CELLS_GENERAL : CELLS_WHOLE;
    case TYPE_DATE: return CELLS_DATE;
    case TYPE_TIMESTAMP: return profile->places ? CELLS_MILLISECONDS : CELLS_SECONDS;
    default: return CELLS_GENERAL;
    }
}

/* A number or a date that does not fit its column shows as ####. The digits in a text column's profile depend
 * on how its rows were cut into batches, so they must not count. */
static size_t choose_width(const ColumnProfile *profile, const SheetColumn *column, Utf8 name) {
    enum { MARGIN = 2, WIDEST = 40 };
    CellKind kind = column->kind;
    size_t width = kind == CELLS_MILLISECONDS ? strlen("2024-01-31 10:00:00.000")
                   : kind == CELLS_SECONDS    ? strlen("2024-01-31 10:00:00")
                   : !type_is_numeric(column->type)
                       ? 0
                       : profile_whole_digits(profile) + min_size(profile->places, 2);
    return min_size(max_size(max_size(width, strlen("2024-01-31")), utf8_length(name)) + MARGIN, WIDEST);
}

static bool put_header(Sheet *sheet) {
    const Staging *staging = sheet->staging;
    for (size_t i = 0; i < staging->width; i++) {
        const ColumnProfile *profile = &staging->profiles[i];
        SheetColumn *column = &sheet->columns[i];
        Utf8 name = {staging->columns[i].name, strlen(staging->columns[i].name)};
        if (profile->not_utf8) return staging_fail_encoding(staging, i);
        column->result = &staging->columns[i];
        column->type = choose_type(profile, column->result);
        column->kind = choose_kind(profile, column->type);
        TRY(workbook_size_column(sheet->workbook, (uint16_t)i, choose_width(profile, column, name)));
        TRY(put_text(sheet, i, name));
    }
    sheet->row++;
    return true;
}

static bool begin_sheet(Sheet *sheet, const Draft *draft) {
    enum { MOST_XML_PER_CELL = 100, MOST_XML_PER_BYTE = 7 };
    const Staging *staging = sheet->staging;
    uint64_t most_xml =
        staging->rows * staging->width * MOST_XML_PER_CELL + staging->text_bytes * MOST_XML_PER_BYTE;
    sheet->columns = env_alloc(sheet->env, staging->width * sizeof(SheetColumn));
    sheet->scratch = columns_new(sheet->env, 2);
    return sheet->columns && sheet->scratch &&
           workbook_begin(sheet->workbook, draft->path, staging->spool.store->directory,
                          most_xml > UINT32_MAX) &&
           put_header(sheet);
}

bool xlsx_write(Staging *staging, Draft *draft, Workbook *workbook) {
    Sheet sheet = {.env = staging->env, .staging = staging, .workbook = workbook};
    TRY(staging_finish(staging) && xlsx_check_size(staging));
    if (workbook) TRY(begin_sheet(&sheet, draft));
    TRY(relay_pages(staging->comm, &staging->spool, TO_ROOT, put_slabs, &sheet));
    spool_clear(&staging->spool);
    if (workbook) TRY(workbook_end(workbook));
    draft->is_dirty = workbook != nullptr; /* the library has written to the draft's file */
    return draft_finish(draft);
}
