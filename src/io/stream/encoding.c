#include "io/stream/encoding.h"

#include <errno.h>
#include <iconv.h>
#include <inttypes.h>
#include <utf8proc.h>

#include "base/names.h"

#define NO_CONVERTER ((iconv_t) - 1) /* NOLINT(performance-no-int-to-ptr): iconv_open() returns it */

enum { LONGEST_CHARACTER = 16 };

typedef struct {
    const char *name, *family, *mark;
    size_t width;
    bool big_endian;
} WideEncoding;

/* The mark of UTF-32LE begins with that of UTF-16LE. */
static const WideEncoding wide_encodings[] = {{"UTF-32LE", "UTF-32", "\xff\xfe\0\0", 4, false},
                                              {"UTF-32BE", "UTF-32", "\0\0\xfe\xff", 4, true},
                                              {"UTF-16LE", "UTF-16", "\xff\xfe", 2, false},
                                              {"UTF-16BE", "UTF-16", "\xfe\xff", 2, true}};

static bool begins_with(Head head, const char *mark, size_t size) {
    return head.size >= size && !memcmp(head.bytes, mark, size);
}

static const WideEncoding *wide_by_bom(Head head) {
    for (const WideEncoding *wide = wide_encodings; wide < wide_encodings + COUNT_OF(wide_encodings); wide++)
        if (begins_with(head, wide->mark, wide->width)) return wide;
    return nullptr;
}

/* The head may end within a character. */
static bool is_utf8(Head head) {
    for (size_t at = 0; at < min_size(head.size, HEAD_BYTES - 3);) {
        int32_t code;
        ssize_t width = utf8proc_iterate((const uint8_t *)head.bytes + at, (ssize_t)(head.size - at), &code);
        if (width < 0) return false;
        at += (size_t)width;
    }
    return true;
}

/* Decoded as `wide`, the head must have no control characters. It must also be mostly ASCII, or else have
 * line ends and be invalid as UTF-8. */
static bool looks_wide(Head head, const WideEncoding *wide) {
    size_t units = head.size / wide->width, ascii = 0, lines = 0;
    for (size_t i = 0; i < units; i++) {
        const uint8_t *bytes = (const uint8_t *)head.bytes + i * wide->width;
        uint32_t code = 0;
        for (size_t j = 0; j < wide->width; j++)
            code = code << 8 | bytes[wide->big_endian ? j : wide->width - 1 - j];
        if (!code || code > 0x10ffff || (code > '\r' && code < 26)) return false;
        ascii += code < 128;
        lines += code == '\n';
    }
    return (ascii >= 2 && 2 * ascii >= units) || (lines && !is_utf8(head));
}

static const WideEncoding *wide_by_zeros(Head head) {
    if (!memchr(head.bytes, 0, head.size)) return nullptr;
    for (const WideEncoding *wide = wide_encodings; wide < wide_encodings + COUNT_OF(wide_encodings); wide++)
        if (looks_wide(head, wide)) return wide;
    return nullptr;
}

const char *encoding_shown(Head head) {
    const WideEncoding *wide = wide_by_bom(head);
    if (!wide) wide = wide_by_zeros(head);
    return wide ? wide->name : nullptr;
}

static bool is_named(const WideEncoding *wide, const char *given) {
    return given && (names_match(given, wide->name) || names_match(given, wide->family));
}

static bool refuse_unmarked(Env *env, const char *path, const WideEncoding *wide) {
    env_record(env, MPJOIN_FAILED, "%s seems to be %s text without a byte order mark", path, wide->name);
    env_hint(env, "To read it so, pass --encoding %s. To take its bytes as they are, pass --encoding UTF-8.",
             wide->name);
    return false;
}

/* Almost any bytes are valid UTF-16, so a wrong option would turn a file into one line of nonsense. */
static bool check_not_narrow(Env *env, const char *path, Head head, const char *given) {
    bool is_wide = false;
    for (size_t i = 0; i < COUNT_OF(wide_encodings); i++)
        is_wide |= is_named(&wide_encodings[i], given);
    if (!is_wide || memchr(head.bytes, 0, head.size) || !memchr(head.bytes, '\n', head.size) ||
        !is_utf8(head))
        return true;
    env_record(env, MPJOIN_FAILED, "%s is UTF-8 text, not %s", path, given);
    env_hint(env, "Leave --encoding out, or give it for another table only: --encoding TABLE=%s", given);
    return false;
}

bool encoding_choose(Env *env, const char *path, Head head, const char *given, const char **chosen) {
    const WideEncoding *wide = wide_by_bom(head);
    *chosen = wide ? wide->name : nullptr;
    if (wide || head_bom_size(head) || (given && names_match(given, "UTF-8"))) return true;
    wide = wide_by_zeros(head);
    if (wide) {
        *chosen = wide->name;
        if (!is_named(wide, given)) return refuse_unmarked(env, path, wide);
        return true;
    }
    if (!given) return true;
    *chosen = given;
    return check_not_narrow(env, path, head, given);
}

/* Python's names, such as latin-1, utf_16_le and euc_kr, differ from iconv's by their hyphens. */
static iconv_t open_converter(const char *name) {
    iconv_t converter = iconv_open("UTF-8", name);
    if (converter != NO_CONVERTER) return converter;
    char bare[64];
    size_t size = 0;
    for (; *name && size + 1 < sizeof bare; name++)
        if (*name != '-' && *name != '_') bare[size++] = *name;
    bare[size] = '\0';
    return size ? iconv_open("UTF-8", bare) : NO_CONVERTER;
}

bool encoding_check(Env *env, const char *name) {
    iconv_t converter = *name ? open_converter(name) : NO_CONVERTER;
    if (converter != NO_CONVERTER) return !iconv_close(converter);
    env_record(env, MPJOIN_BAD_USAGE, "--encoding: there is no encoding named '%s'", name);
    env_hint(env, "Usual ones are latin1, CP1252, GBK, SHIFT_JIS and UTF-16LE; iconv -l lists them all.");
    return false;
}

typedef struct {
    iconv_t converter;
    bool is_open, after_cr;
    uint64_t lines;
} Conversion;

static bool open_conversion(Stream *stream) {
    iconv_t converter = open_converter(stream->format);
    if (converter == NO_CONVERTER) return stream_damaged(stream, strerror(errno));
    *(Conversion *)stream->state = (Conversion){.converter = converter, .is_open = true};
    return true;
}

static void close_conversion(Stream *stream) {
    Conversion *conversion = stream->state;
    if (conversion->is_open) iconv_close(conversion->converter);
    conversion->is_open = false;
}

/* Counts line ends as the readers do: LF, CR LF and a lone CR. */
static void count_lines(Conversion *conversion, const char *text, size_t size) {
    if (!size) return;
    size_t lines = text[0] == '\r' || (text[0] == '\n' && !conversion->after_cr);
    for (size_t i = 1; i < size; i++)
        lines += (size_t)((text[i] == '\r') | ((text[i] == '\n') & (text[i - 1] != '\r')));
    conversion->lines += lines;
    conversion->after_cr = text[size - 1] == '\r';
}

static bool refuse_bytes(const Stream *stream, int cause) {
    uint64_t line = ((const Conversion *)stream->state)->lines + 1;
    if (cause == EINVAL)
        return env_fail(stream->env, "%s:%" PRIu64 ": the file ends within a character of %s", stream->path,
                        line, stream->format);
    env_record(stream->env, MPJOIN_FAILED, "%s:%" PRIu64 ": the byte 0x%02x begins no character of %s",
               stream->path, line, (uint8_t)*stream->below->bytes, stream->format);
    env_hint(stream->env, "The file is damaged there, or --encoding must name another encoding.");
    return false;
}

static bool read_converted(Stream *stream, char *out, size_t size, size_t *got) {
    Conversion *conversion = stream->state;
    Stream *below = stream->below;
    for (bool at_end = false; !*got && !at_end;) {
        if (below->size < LONGEST_CHARACTER) TRY(stream_need(below, STREAM_BUFFER_BYTES));
        at_end = !below->size; /* then iconv gives a last character that it has held back */
        char *from = (char *)below->bytes, *to = out;
        size_t unread = below->size, room = size;
        size_t result = iconv(conversion->converter, at_end ? nullptr : &from, &unread, &to, &room);
        int cause = result == (size_t)-1 ? errno : 0;
        stream_skip(below, below->size - unread);
        *got = size - room;
        count_lines(conversion, out, *got);
        if (cause == EILSEQ || (cause == EINVAL && below->ended)) return refuse_bytes(stream, cause);
    }
    return true;
}

const Decoder encoding_decoder = {sizeof(Conversion), open_conversion, read_converted, close_conversion,
                                  nullptr};
