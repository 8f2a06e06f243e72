#include "io/xlsx/workbook.h"

#include <errno.h>
#include <locale.h>
#include <string.h>
#include <xlsxwriter.h>

#include "base/library.h"

#define LIBRARY_NAME "libxlsxwriter.so." LXW_SOVERSION
#define CREATED 315532800 /* 1980, as the zip's members have it, so that every run gives the same bytes */

/* clang-format off */
#define FUNCTIONS(X) \
    X(workbook_new_opt) X(workbook_set_properties) X(workbook_add_worksheet) X(workbook_add_format) \
    X(workbook_close) X(lxw_workbook_free) X(format_set_bold) X(format_set_num_format) X(worksheet_freeze_panes) \
    X(worksheet_set_column) X(worksheet_write_string) X(worksheet_write_number) X(worksheet_write_boolean) \
    X(lxw_strerror)
/* clang-format on */

struct Workbook {
#define DECLARE(name) typeof(name) *(name);
    FUNCTIONS(DECLARE)
    Env *env;
    const char *name, *directory;
    void *library;
    locale_t plain, callers; /* the library prints numbers by the thread's locale */
    lxw_workbook *book;      /* until it is closed */
    lxw_worksheet *sheet;
    FILE *rows, *watch;
    int failure; /* an errno of the temporary files */
    lxw_format *header, *formats[CELLS_KINDS];
};

static void restore_locale(Workbook *workbook) {
    if (workbook->callers) uselocale(workbook->callers);
    workbook->callers = nullptr;
}

static void release(void *resource) {
    Workbook *workbook = resource;
    if (workbook->sheet) workbook->sheet->optimize_tmpfile = nullptr;
    workbook->sheet = nullptr;
    if (workbook->watch) fclose(workbook->watch); /* only a finished sheet does that itself */
    if (workbook->book) workbook->lxw_workbook_free(workbook->book);
    restore_locale(workbook);
    if (workbook->plain) freelocale(workbook->plain);
    if (workbook->library) dlclose(workbook->library);
}

static Workbook *cannot_load(Env *env, const char *name) {
    env_record(env, MPJOIN_FAILED, "%s: writing Excel takes libxlsxwriter: %s", name, dlerror());
    env_hint(env, "Install libxlsxwriter or load its module, or end the name in .csv.");
    return nullptr;
}

Workbook *workbook_load(Env *env, const char *name) {
    Workbook *workbook = env_alloc(env, sizeof *workbook);
    if (!workbook || !env_defer(env, release, workbook)) return nullptr;
    workbook->env = env;
    workbook->name = name;
    workbook->library = library_open(XLSXWRITER_DIRECTORY "/" LIBRARY_NAME, LIBRARY_NAME);
    if (!workbook->library) return cannot_load(env, name);
#define LOAD(function)                                                                                       \
    workbook->function = dlsym(workbook->library, #function);                                                \
    if (!workbook->function) return cannot_load(env, name);
    FUNCTIONS(LOAD)
    return workbook;
}

/* ---- Temporary files. The library writes the rows to one, and at the end copies them to another. It checks
 * neither, so a full disk would lose rows in silence. It is made to read the first through a stream of ours,
 * which looks at both when it is closed. ---- */

static ssize_t read_rows(void *context, char *bytes, size_t size) {
    return (ssize_t)fread(bytes, 1, size, ((Workbook *)context)->rows);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): as fopencookie() wants it */
static int seek_rows(void *context, off64_t *offset, int whence) {
    return fseeko(((Workbook *)context)->rows, *offset, whence);
}

static int close_rows(void *context) {
    Workbook *workbook = context;
    FILE *copy = workbook->sheet ? workbook->sheet->file : nullptr;
    if (ferror(workbook->rows) || (copy && (fflush(copy) || ferror(copy))))
        workbook->failure = errno ? errno : EIO;
    fclose(workbook->rows);
    workbook->rows = workbook->watch = nullptr;
    return 0;
}

static bool watch_rows(Workbook *workbook) {
    cookie_io_functions_t functions = {.read = read_rows, .seek = seek_rows, .close = close_rows};
    TRY(workbook->watch = fopencookie(workbook, "r", functions));
    workbook->rows = workbook->sheet->optimize_tmpfile;
    workbook->sheet->optimize_tmpfile = workbook->watch;
    return true;
}

static bool check(Workbook *workbook, lxw_error error) {
    if (workbook->rows && ferror(workbook->rows)) workbook->failure = errno;
    if (workbook->failure)
        return env_fail(workbook->env, "%s: cannot write a temporary file for %s: %s", workbook->directory,
                        workbook->name, strerror(workbook->failure));
    if (!error) return true;
    return env_fail(workbook->env, "cannot write %s: %s", workbook->name,
                    errno ? strerror(errno) : workbook->lxw_strerror(error));
}

/* ---- The sheet ---- */

static bool add_formats(Workbook *workbook) {
    static const char *const patterns[CELLS_KINDS] = {[CELLS_WHOLE] = "0",
                                                      [CELLS_DATE] = "yyyy-mm-dd",
                                                      [CELLS_SECONDS] = "yyyy-mm-dd hh:mm:ss",
                                                      [CELLS_MILLISECONDS] = "yyyy-mm-dd hh:mm:ss.000"};
    TRY(workbook->header = workbook->workbook_add_format(workbook->book));
    workbook->format_set_bold(workbook->header);
    for (size_t kind = 0; kind < CELLS_KINDS; kind++) {
        if (!patterns[kind]) continue;
        TRY(workbook->formats[kind] = workbook->workbook_add_format(workbook->book));
        workbook->format_set_num_format(workbook->formats[kind], patterns[kind]);
    }
    return true;
}

bool workbook_begin(Workbook *workbook, const char *path, const char *directory, bool is_large) {
    lxw_workbook_options options = {
        .constant_memory = true, .tmpdir = (char *)directory, .use_zip64 = is_large};
    workbook->directory = directory;
    if (!(workbook->plain = newlocale(LC_ALL_MASK, "C", nullptr)))
        return env_fail(workbook->env, "out of memory");
    workbook->callers = uselocale(workbook->plain);
    errno = 0;
    workbook->book = workbook->workbook_new_opt(path, &options);
    if (workbook->book) workbook->sheet = workbook->workbook_add_worksheet(workbook->book, nullptr);
    if (workbook->book && !workbook->sheet) workbook->failure = errno;
    if (!workbook->sheet || !watch_rows(workbook) || !add_formats(workbook))
        return check(workbook, LXW_ERROR_MEMORY_MALLOC_FAILED);
    workbook->worksheet_freeze_panes(workbook->sheet, 1, 0);
    return check(workbook, workbook->workbook_set_properties(workbook->book,
                                                             &(lxw_doc_properties){.created = CREATED}));
}

bool workbook_size_column(Workbook *workbook, uint16_t column, size_t width) {
    return check(workbook,
                 workbook->worksheet_set_column(workbook->sheet, column, column, (double)width, nullptr));
}

bool workbook_put_text(Workbook *workbook, SheetPlace place, const char *text) {
    lxw_format *format = place.row ? nullptr : workbook->header;
    return check(workbook,
                 workbook->worksheet_write_string(workbook->sheet, place.row, place.column, text, format));
}

bool workbook_put_number(Workbook *workbook, SheetPlace place, double number, CellKind kind) {
    lxw_worksheet *sheet = workbook->sheet;
    if (kind == CELLS_BOOLEAN)
        return check(workbook,
                     workbook->worksheet_write_boolean(sheet, place.row, place.column, number != 0, nullptr));
    return check(workbook, workbook->worksheet_write_number(sheet, place.row, place.column, number,
                                                            workbook->formats[kind]));
}

bool workbook_end(Workbook *workbook) {
    lxw_workbook *book = workbook->book;
    workbook->book = nullptr;
    errno = 0;
    lxw_error error = workbook->workbook_close(book);
    workbook->sheet = nullptr;
    restore_locale(workbook);
    return check(workbook, error);
}
