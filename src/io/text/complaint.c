/* Advice on quotes and escapes is given only after the row has been parsed that way, and has fitted. */
#include "io/text/complaint.h"

#include "io/text/footer.h"

static bool fits(const RowText *text, size_t at, size_t width, size_t *end) {
    Row row = row_parse(text, at, nullptr, 0);
    *end = row.end;
    return !row_has_content(row) || (row.kind == ROW_FINE && row.fields == width);
}

bool lines_fit_as_rows(const RowText *text, size_t start, size_t end, size_t width) {
    RowText bare = *text;
    bare.syntax.quotes = false;
    while (start < end)
        if (!fits(&bare, start, width, &start)) return false;
    return true;
}

/* The option under which the row at the window would fit, and when to use it; NULL if there is none. */
static const char *advise_on_quotes(const Cursor *cursor, Row row, size_t width, const char **setting) {
    RowText text = cursor_text(cursor), other = text;
    size_t end;
    text.size = other.size = row.end;
    if (!memchr(text.text, '"', row.end)) return nullptr;
    other.syntax.backslash = !text.syntax.backslash;
    *setting = text.syntax.backslash ? "double" : "backslash";
    if (text.syntax.quotes && memmem(text.text, row.end, "\\\"", 2) && fits(&other, 0, width, &end))
        return text.syntax.backslash ? "if backslashes escape nothing, pass --escape"
                                     : "if a backslash escapes a quote, pass --escape";
    other.syntax = text.syntax;
    other.syntax.quotes = !text.syntax.quotes;
    *setting = text.syntax.quotes ? "no" : "yes";
    if (!fits(&other, 0, width, &end)) return nullptr;
    return text.syntax.quotes ? "if quotes are ordinary characters, pass --quote"
                              : "if quotes enclose fields, pass --quote";
}

static bool advise_on_width(Cursor *cursor, Row row, size_t width, Buffer *out) {
    Env *env = cursor->env;
    const char *name = cursor->table->name;
    RowSyntax syntax = cursor->details->syntax;
    if (cursor->window.offset == cursor->data_start && !cursor->details->has_header)
        TRY(buffer_print(env, out, " (to drop lines above the table, pass --skip %s=LINES)", name));
    size_t notes;
    TRY(cursor_count_notes(cursor, row.end, width, &notes));
    if (notes != SIZE_MAX && cursor->window.offset != cursor->data_start)
        TRY(buffer_print(env, out, " (if the table ends above this row, pass --footer %s=%zu)", name,
                         notes + 1));
    if (row.fields < width)
        return buffer_print(env, out, " (if rows may end early, pass --short-rows %s=pad)", name);
    if (width == 1 || syntax.delimiter == MPJOIN_BLANKS)
        return buffer_print(env, out, " (split at %s; for another separator, pass --delimiter %s=%s)",
                            separator_name(syntax).text, name,
                            width == 1 && syntax.delimiter != '\t' ? "tab" : "CHAR");
    const char *text = cursor->window.text;
    if (row.fields == width + 1 && text[row_size(text, 0, row.end) - 1] == syntax.delimiter)
        return buffer_print(env, out, " (it ends with a separator, which not all rows do)");
    return buffer_print(env, out, " (a value with %s in it needs double quotes%s)",
                        separator_name(syntax).text, syntax.quotes ? "" : ", and --quote yes");
}

bool explain_bad_row(Cursor *cursor, Row row, size_t width, Buffer *out) {
    Env *env = cursor->env;
    const char *text = cursor->window.text, *name = cursor->table->name, *setting;
    bool too_long = row_is_too_long(text, 0, row);
    if (too_long)
        TRY(buffer_print(env, out, ROW_TOO_LONG));
    else if (row.kind != ROW_FINE)
        TRY(buffer_print(env, out,
                         row.kind == ROW_CUT ? "a quote is never closed" : "text follows a closing quote"));
    else
        TRY(buffer_print(env, out, "%zu field%s, but the table has %zu column%s", row.fields,
                         row.fields == 1 ? "" : "s", width, width == 1 ? "" : "s"));
    if ((*text == '#' || *text == '%') && !cursor->details->syntax.comment && !too_long)
        return buffer_print(env, out, " (if it is a comment, pass --comment %s='%c')", name, *text);
    /* The advice must not depend on how far past the limit this block happened to read. */
    if (too_long) row.end = MAX_ROW_BYTES;
    const char *advice = advise_on_quotes(cursor, row, width, &setting);
    if (advice) return buffer_print(env, out, " (%s %s=%s)", advice, name, setting);
    if (too_long || row.kind != ROW_FINE) return true;
    return advise_on_width(cursor, row, width, out);
}
