/* Measuring one BGZF block or zstd frame, by its headers where they tell. */
#pragma once

#include "io/stream/source.h"

/* A rank decodes a frame from its start, so larger ones are not worth sharing. */
#define LARGEST_FRAME (64 * MIB)

typedef struct FrameReader FrameReader;

typedef struct {
    uint64_t end; /* in the file; 0 if there is no frame that can be shared */
    uint64_t text_bytes;
} FrameSize;

FrameReader *frame_reader_new(Env *env);
bool frame_reader_open(FrameReader *reader, const TableFile *file);
void frame_reader_close(FrameReader *reader);

/* A zstd frame includes the skippable frames around it. */
bool frame_measure(FrameReader *reader, uint64_t offset, FrameSize *size);
/* Moves `offset` to the next place before `end` that looks like the start of a frame, or to `end`. */
bool frame_search(FrameReader *reader, uint64_t *offset, uint64_t end);
