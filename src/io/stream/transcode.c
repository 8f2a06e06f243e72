#include "io/stream/transcode.h"

#include <errno.h>
#include <iconv.h>
#include <inttypes.h>

#define NO_CONVERTER ((iconv_t) - 1) /* NOLINT(performance-no-int-to-ptr): iconv_open() returns it */

enum { LONGEST_CHARACTER = 16 };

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
