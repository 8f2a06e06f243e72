/* Files of checksummed sections, which checkpoints are made of. All local. */
#pragma once

#include "spill/spool.h"

/* Valid when zeroed but for `env`. It must live until the Env closes, which closes a file left open. */
typedef struct {
    Env *env;
    const char *path;
    int file;
    bool is_open, deferred;
    uint64_t offset, size;
    Buffer payload;
} Sections;

bool sections_create(Sections *sections, const char *path);
/* The kind is not 0. */
bool sections_write(Sections *sections, uint64_t kind, const void *bytes, size_t size);
/* Writes the end mark, and brings the file to disk. */
bool sections_finish(Sections *sections);

bool sections_open(Sections *sections, const char *path);
/* The page's tag is the kind, which is 0 at the end mark. The file is then closed. */
bool sections_read(Sections *sections, Page *page);
/* Fails, saying that the file is damaged. */
bool sections_damaged(const Sections *sections);
