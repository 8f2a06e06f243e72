/* Filling the window. Reads begin at a page of the file and land on a cache line, where copying is fastest.
 */
#include "io/text/window.h"

#include "simd/scan.h"

enum { READ_BYTES = 256 * 1024, PAGE_BYTES = 4096, MARGIN = 2 * SLACK };

/* The filler after the text. It may be any byte that has no meaning to a scanner. */
#define FILLER '.'

static void forget(Window *window, uint64_t offset) {
    window->text = window->memory + MARGIN;
    window->size = 0;
    window->offset = offset;
    window->ended = window->holds_cr = window->is_view = false;
}

bool window_open(Window *window, Env *env, const TableFile *file) {
    window->env = env;
    window->file = file;
    window->goal = UINT64_MAX;
    if (!window->source) TRY(window->source = source_new(env));
    if (!window->memory) {
        window->capacity = READ_BYTES + 2 * PAGE_BYTES;
        TRY(window->memory = env_alloc(env, window->capacity));
    }
    forget(window, 0);
    return source_open(window->source, file);
}

static size_t round_up(size_t size, size_t unit) {
    return (size + unit - 1) / unit * unit;
}

static size_t next_read_size(const Window *window, uint64_t from) {
    size_t wanted = window->goal > from ? min_size(window->goal - from, READ_BYTES - PAGE_BYTES) : 0;
    size_t size = max_size(wanted + 1, min_size(window->size, MIB));
    return round_up(from + size + PAGE_BYTES / 2, PAGE_BYTES) - from;
}

/* Moves the `kept` bytes to the front, and returns where they end, with room for `extra` more. */
static char *make_room(Window *window, size_t kept, size_t extra) {
    size_t end = MARGIN + round_up(kept, SLACK), start = (size_t)(window->text - window->memory);
    if (end + extra + MARGIN > window->capacity) {
        char *larger = env_resize(window->env, window->memory, end + extra + MARGIN);
        if (!larger) return nullptr;
        window->memory = larger;
        window->capacity = end + extra + MARGIN;
    }
    window->text = memmove(window->memory + end - kept, window->memory + start, kept);
    return window->memory + end;
}

/* `end` is past the last byte that has been read. */
static void set_end(Window *window, const char *end) {
    window->holds_cr = !window->ended && end[-1] == '\r';
    window->size = (size_t)(end - window->text) - window->holds_cr;
}

static bool read_on(Window *window, size_t kept, size_t wanted) {
    size_t got;
    char *end = make_room(window, kept, wanted);
    TRY(end && source_read(window->source, window->offset + kept, end, wanted, &got));
    end += got;
    window->ended = got < wanted;
    if (window->ended && end > window->text && !is_line_end(end[-1])) *end++ = '\n';
    set_end(window, end);
    memset(end, FILLER, SLACK + 1);
    return true;
}

bool window_extend(Window *window) {
    if (window->ended) return true;
    size_t kept = window->size + window->holds_cr;
    size_t wanted = next_read_size(window, window->offset + kept);
    const char *viewed =
        window->may_view ? source_view(window->source, window->offset, kept + wanted) : nullptr;
    if (viewed) {
        window->text = viewed;
        window->is_view = true;
        set_end(window, viewed + kept + wanted);
        return true;
    }
    if (!window->is_view) return read_on(window, kept, wanted);
    forget(window, window->offset);
    return read_on(window, 0, kept + wanted);
}

bool window_need(Window *window, size_t size) {
    while (window->size < size && !window->ended)
        TRY(window_extend(window));
    return true;
}

bool window_seek(Window *window, uint64_t offset) {
    if (!window->file->is_stream && (offset < window->offset || offset > window->offset + window->size))
        forget(window, offset);
    while (offset > window->offset + window->size && !window->ended) {
        window_skip(window, window->size);
        TRY(env_proceed(window->env) && window_extend(window));
    }
    window_skip(window, min_size(offset - window->offset, window->size));
    return true;
}

void window_close(Window *window) {
    if (window->source) source_close(window->source);
    if (window->memory) env_free(window->env, window->memory);
    *window = (Window){.source = window->source};
}

static bool is_boundary(Boundary boundary, const char *text) {
    if (boundary == AFTER_WHITE_SPACE) return is_white_space(*text);
    return text[0] == '\n' || (text[0] == '\r' && text[1] != '\n');
}

/* Whether one of eight bytes is low enough to make a boundary. Some texts have none for megabytes. */
static bool may_hold_boundary(Boundary boundary, const char *text) {
    const uint64_t each_byte = 0x0101010101010101U, highest = boundary == AFTER_WHITE_SPACE ? ' ' : '\r';
    uint64_t word;
    memcpy(&word, text, sizeof word);
    return (word - (highest + 1) * each_byte) & ~word & 0x80 * each_byte;
}

size_t first_boundary(Boundary boundary, const char *text, size_t from, size_t to) {
    for (; from < to; from++) {
        while (from + 8 < to && !may_hold_boundary(boundary, text + from))
            from += 8;
        if (is_boundary(boundary, text + from)) return from + 1;
    }
    return 0;
}

size_t last_boundary(Boundary boundary, const char *text, size_t from, size_t to) {
    for (; to > from; to--) {
        while (to > from + 8 && !may_hold_boundary(boundary, text + to - 8))
            to -= 8;
        if (is_boundary(boundary, text + to - 1)) return to;
    }
    return 0;
}

bool window_pass(Window *window, Boundary boundary, uint64_t limit, bool *found) {
    for (*found = false; !*found && window->offset < limit;) {
        TRY(window_need(window, 1));
        size_t size = min_size(window->size, limit - window->offset);
        if (!size) break;
        size_t passed = first_boundary(boundary, window->text, 0, size);
        *found = passed != 0;
        window_skip(window, *found ? passed : size);
    }
    return true;
}
