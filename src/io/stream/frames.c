/* A file is cut into slots, each of which gets a seek point, and a rank searches a span of slots at a time.
 * It guesses a span's first frame by its magic number, and follows the sizes from there. The guesses were
 * right if each frame begins where the one before it ends. Neither slots nor spans depend on the ranks. */
#include "io/stream/frames.h"

#include "io/stream/frame_size.h"
#include "io/stream/seek_table.h"

#define LEAST_SLOT (256 * KIB)
#define NO_FRAMES UINT64_MAX /* in place of a file's index */

enum { MOST_SLOTS = 16384, SLOTS_PER_SPAN = 16 };

/* To reach its block a rank may decode a frame or two for nothing, so a block has at least so many. */
enum { FRAMES_PER_BLOCK = 4 };

/* The frames that begin in a stretch of the file. All 0 if none does. */
typedef struct {
    uint64_t begin, end, text_bytes, largest;
} Slot;

typedef struct {
    Comm *comm;
    FrameReader *reader;
    size_t turn; /* spans of all files are dealt in one round-robin */
    Slot *slots;
    size_t slot_count;
    uint64_t slot_bytes;
} Survey;

static bool survey_span(const Survey *survey, uint64_t begin, uint64_t end) {
    FrameSize frame = {};
    uint64_t offset = begin;
    for (;; offset++) {
        if (begin) TRY(frame_search(survey->reader, &offset, end));
        if (offset < end) TRY(frame_measure(survey->reader, offset, &frame));
        if (frame.end || !begin || offset == end) break;
    }
    while (frame.end) {
        Slot *slot = &survey->slots[offset / survey->slot_bytes];
        *slot = (Slot){slot->end ? slot->begin : offset, frame.end, slot->text_bytes + frame.text_bytes,
                       max_size(slot->largest, frame.text_bytes)};
        offset = frame.end;
        if (offset >= end) break;
        TRY(frame_measure(survey->reader, offset, &frame));
    }
    return true;
}

static bool survey_slots(Survey *survey, const TableFile *file) {
    Comm *comm = survey->comm;
    uint64_t span = SLOTS_PER_SPAN * survey->slot_bytes;
    TRY(frame_reader_open(survey->reader, file));
    for (uint64_t begin = 0; begin < file->bytes; begin += span)
        if (survey->turn++ % (size_t)comm->size == (size_t)comm->rank)
            TRY(env_proceed(comm->env) && survey_span(survey, begin, min_size(begin + span, file->bytes)));
    return comm_reduce(comm, REDUCE_MAX, (uint64_t *)survey->slots,
                       survey->slot_count * sizeof(Slot) / sizeof(uint64_t));
}

/* Leaves the file as it is, unless its frames follow one another from its start to its end. */
static bool place_seek_points(const Survey *survey, TableFile *file) {
    Env *env = survey->comm->env;
    SeekTable *seek_table = env_alloc(env, sizeof *seek_table + survey->slot_count * sizeof(SeekPoint));
    TRY(seek_table);
    SeekPoint next = {};
    uint64_t grain = 1;
    for (const Slot *slot = survey->slots; slot < survey->slots + survey->slot_count; slot++) {
        if (!slot->end) continue;
        if (slot->begin != next.in_file) break;
        seek_table->items[seek_table->count++] = next;
        next = (SeekPoint){slot->end, next.in_text + slot->text_bytes};
        grain = max_size(grain, FRAMES_PER_BLOCK * slot->largest);
    }
    if (next.in_file != file->bytes || next.in_text <= grain) {
        env_free(env, seek_table);
        return true;
    }
    file->seek_table = seek_table;
    file->is_stream = false;
    file->extent = next.in_text;
    file->grain = grain;
    return true;
}

static bool survey_file(Survey *survey, TableFile *file) {
    Env *env = survey->comm->env;
    survey->slot_bytes = max_size(LEAST_SLOT, file->bytes / MOST_SLOTS);
    survey->slot_count = file->bytes / survey->slot_bytes + 1;
    TRY(survey->slots = env_alloc(env, survey->slot_count * sizeof(Slot)));
    TRY(survey_slots(survey, file) && place_seek_points(survey, file));
    env_free(env, survey->slots);
    return true;
}

/* Whether the file begins with a frame, and that holds text which needs no further layer. */
static bool has_frames(FrameReader *reader, Source *source, const TableFile *file) {
    FrameSize first = {};
    return frame_reader_open(reader, file) && frame_measure(reader, 0, &first) && first.end &&
           source_open(source, file) && source_has_one_layer(source);
}

/* Small streams, each on one rank, keep all ranks busy as they are. */
static bool list_candidates(const Comm *comm, const ScanProgress *progress, uint64_t fixed_block,
                            Buffer *files) {
    const Table *table = progress->table;
    uint64_t bytes = 0;
    for (size_t i = 0; i < table->file_count; i++)
        bytes += table->files[i].bytes;
    uint64_t large = comm->size == 1 ? UINT64_MAX : max_size(bytes / (size_t)comm->size / 2, LEAST_SLOT);
    if (fixed_block) large = max_size(fixed_block / 4, LEAST_SLOT); /* text is packed to about a quarter */
    for (uint64_t i = 0; i < table->file_count; i++) {
        const TableFile *file = &table->files[i];
        uint64_t done = progress->files[i].done;
        if (file->is_stream && !file->is_pipe && done != FILE_FINISHED && (done || file->bytes > large))
            TRY(buffer_append(comm->env, files, &i, sizeof i));
    }
    return true;
}

static bool survey_files(Comm *comm, Table *table, const ScanProgress *progress, uint64_t *files,
                         size_t count) {
    Survey survey = {.comm = comm, .reader = frame_reader_new(comm->env)};
    Source *source = source_new(comm->env);
    TRY(survey.reader && source);
    for (size_t i = (size_t)comm->rank; i < count; i += (size_t)comm->size) {
        if (has_frames(survey.reader, source, &table->files[files[i]])) continue;
        /* A stream's reader meets the error again in its turn. But it cannot begin in the middle of a row. */
        if (env_failed(comm->env)) TRY(!progress->files[files[i]].done && env_forget_input_error(comm->env));
        files[i] = NO_FRAMES;
    }
    source_close(source);
    TRY(comm_reduce(comm, REDUCE_MAX, files, count));
    for (size_t i = 0; i < count; i++)
        if (files[i] != NO_FRAMES) TRY(survey_file(&survey, &table->files[files[i]]));
    frame_reader_close(survey.reader);
    return true;
}

bool frames_find(Comm *comm, Table *table, const ScanProgress *progress, uint64_t fixed_block, bool *found) {
    Buffer files = {};
    TRY(list_candidates(comm, progress, fixed_block, &files));
    if (files.size)
        TRY(survey_files(comm, table, progress, (uint64_t *)files.data, files.size / sizeof(uint64_t)));
    buffer_free(comm->env, &files);
    *found = false;
    for (size_t i = 0; i < table->file_count; i++)
        *found |= table->files[i].seek_table != nullptr;
    return true;
}
