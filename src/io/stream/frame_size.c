/* BGZF is from section 4.1 of the SAM specification, and zstd's frames are from RFC 8878. */
#include "io/stream/frame_size.h"

#include <zstd.h>

#include "io/stream/bgzf.h"
#include "io/stream/stream.h"

#define ZSTD_MAGIC "\x28\xb5\x2f\xfd"

enum { MAGIC_BYTES = 4, ZSTD_HEADER_BYTES = 18, ZSTD_BLOCK_HEADER_BYTES = 3, ZSTD_BLOCK_RLE = 1 };
enum { PIECE_BYTES = 64 * 1024 };

struct FrameReader {
    Env *env;
    Source *source;
    TableFile packed; /* the file, to be read as it is */
    bool is_bgzf;
    ZSTD_DCtx *zstd;
    char piece[PIECE_BYTES], text[PIECE_BYTES];
};

static void release(void *reader) {
    ZSTD_freeDCtx(((FrameReader *)reader)->zstd);
}

FrameReader *frame_reader_new(Env *env) {
    FrameReader *reader = env_alloc(env, sizeof *reader);
    if (!reader || !(reader->source = source_new(env))) return nullptr;
    reader->env = env;
    return env_defer(env, release, reader) ? reader : nullptr;
}

void frame_reader_close(FrameReader *reader) {
    source_close(reader->source);
    release(reader);
    reader->zstd = nullptr;
}

/* Fills the start of `piece`, with zeros past the end of the file. */
static bool read_piece(FrameReader *reader, uint64_t offset, size_t size) {
    size_t got;
    TRY(source_read(reader->source, offset, reader->piece, size, &got));
    memset(reader->piece + got, 0, size - got);
    return true;
}

static uint32_t little_endian(const char *bytes, size_t size) {
    uint32_t value = 0;
    memcpy(&value, bytes, size);
    return value;
}

static bool measure_bgzf(FrameReader *reader, uint64_t offset, FrameSize *size) {
    TRY(read_piece(reader, offset, BGZF_HEADER_BYTES));
    uint64_t bytes = little_endian(reader->piece + BGZF_SIZE_AT, sizeof(uint16_t)) + 1;
    if (!is_bgzf_header(reader->piece) || bytes < BGZF_HEADER_BYTES + BGZF_TRAILER_BYTES) return true;
    TRY(read_piece(reader, offset + bytes - sizeof(uint32_t), sizeof(uint32_t)));
    *size = (FrameSize){offset + bytes, little_endian(reader->piece, sizeof(uint32_t))};
    return true;
}

/* Leaves what follows them in `piece`. */
static bool pass_skippable_frames(FrameReader *reader, uint64_t *offset) {
    for (;;) {
        TRY(read_piece(reader, *offset, ZSTD_HEADER_BYTES));
        uint32_t magic = little_endian(reader->piece, MAGIC_BYTES);
        if ((magic & ZSTD_MAGIC_SKIPPABLE_MASK) != ZSTD_MAGIC_SKIPPABLE_START) return true;
        *offset +=
            MAGIC_BYTES + sizeof(uint32_t) + little_endian(reader->piece + MAGIC_BYTES, sizeof(uint32_t));
    }
}

/* Follows the blocks' headers. The frame's own is in `piece`. */
static bool find_zstd_end(FrameReader *reader, uint64_t offset, uint64_t *end) {
    static const uint8_t id_bytes[] = {0, 1, 2, 4}, size_bytes[] = {0, 2, 4, 8};
    unsigned flags = (uint8_t)reader->piece[MAGIC_BYTES];
    bool is_one_segment = flags & 0x20, has_checksum = flags & 0x04;
    uint64_t at = offset + MAGIC_BYTES + 1 + !is_one_segment + id_bytes[flags & 3] +
                  max_size(size_bytes[flags >> 6], is_one_segment);
    for (uint32_t header = 0; !(header & 1);) {
        if (at >= reader->packed.bytes || at - offset > LARGEST_FRAME) return true;
        TRY(read_piece(reader, at, ZSTD_BLOCK_HEADER_BYTES));
        header = little_endian(reader->piece, ZSTD_BLOCK_HEADER_BYTES);
        at += ZSTD_BLOCK_HEADER_BYTES + ((header >> 1 & 3) == ZSTD_BLOCK_RLE ? 1 : header >> 3);
    }
    *end = at + (has_checksum ? sizeof(uint32_t) : 0);
    return true;
}

/* For a frame that does not state its size, as pzstd's do not. Gives more than LARGEST_FRAME on failure. */
static bool decode_zstd(FrameReader *reader, uint64_t offset, uint64_t end, uint64_t *text_bytes) {
    if (!reader->zstd) reader->zstd = ZSTD_createDCtx();
    if (!reader->zstd) return env_fail(reader->env, "cannot read %s: out of memory", reader->packed.path);
    ZSTD_DCtx_reset(reader->zstd, ZSTD_reset_session_only);
    ZSTD_DCtx_setParameter(reader->zstd, ZSTD_d_windowLogMax, (int)bit_length(USUAL_WINDOW - 1));
    ZSTD_inBuffer input = {};
    for (*text_bytes = 0; *text_bytes <= LARGEST_FRAME;) {
        if (input.pos == input.size) {
            input = (ZSTD_inBuffer){reader->piece, min_size(end - offset, PIECE_BYTES), 0};
            TRY(read_piece(reader, offset, input.size));
            offset += input.size;
        }
        ZSTD_outBuffer output = {reader->text, PIECE_BYTES, 0};
        size_t result = ZSTD_decompressStream(reader->zstd, &output, &input);
        *text_bytes += output.pos;
        if (!result) break;
        if (ZSTD_isError(result) || (!input.size && !output.pos)) *text_bytes = UINT64_MAX;
    }
    return true;
}

static bool measure_zstd(FrameReader *reader, uint64_t offset, FrameSize *size) {
    TRY(pass_skippable_frames(reader, &offset));
    uint64_t end = 0, text_bytes = ZSTD_getFrameContentSize(reader->piece, ZSTD_HEADER_BYTES);
    if (text_bytes != ZSTD_CONTENTSIZE_UNKNOWN && text_bytes > LARGEST_FRAME) return true; /* or an error */
    TRY(find_zstd_end(reader, offset, &end));
    bool is_whole_file = !offset && end == reader->packed.bytes;
    if (!end || is_whole_file) return true;
    if (text_bytes == ZSTD_CONTENTSIZE_UNKNOWN) TRY(decode_zstd(reader, offset, end, &text_bytes));
    TRY(pass_skippable_frames(reader, &end));
    *size = (FrameSize){end, text_bytes};
    return true;
}

bool frame_measure(FrameReader *reader, uint64_t offset, FrameSize *size) {
    *size = (FrameSize){};
    TRY((reader->is_bgzf ? measure_bgzf : measure_zstd)(reader, offset, size));
    if (size->end > reader->packed.bytes || size->text_bytes > LARGEST_FRAME) *size = (FrameSize){};
    return true;
}

bool frame_reader_open(FrameReader *reader, const TableFile *file) {
    reader->packed = *file;
    reader->packed.is_stream = false;
    TRY(source_open(reader->source, &reader->packed) && read_piece(reader, 0, BGZF_HEADER_BYTES));
    reader->is_bgzf = is_bgzf_header(reader->piece);
    return true;
}

bool frame_search(FrameReader *reader, uint64_t *offset, uint64_t end) {
    const char *magic = reader->is_bgzf ? BGZF_HEADER : ZSTD_MAGIC;
    while (*offset < end) {
        TRY(read_piece(reader, *offset, PIECE_BYTES));
        const char *found = memmem(reader->piece, PIECE_BYTES, magic, MAGIC_BYTES);
        *offset += found ? (size_t)(found - reader->piece) : PIECE_BYTES - MAGIC_BYTES + 1;
        if (found) break;
    }
    *offset = min_size(*offset, end);
    return true;
}
