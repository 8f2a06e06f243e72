/* The records of one run of a sort, in memory and divided by ranges of their keys.
 *
 * To sort a large run as a whole would miss the cache several times for each record. So the first records
 * choose up to a thousand ranges, and each range is later sorted within the cache. If those records were not
 * like the rest, some buckets are large, which only costs time.
 */
#pragma once

#include "spill/abbreviation.h"

/* Valid when zeroed but for the first two fields. */
typedef struct {
    Store *store;
    size_t keys;
    size_t records, bytes; /* the latter of its pages */
    size_t count;          /* of the buckets: a power of two, or 0 without records */
    struct Bucket *items;
    Buffer *shelves; /* each a list of pages, which are Buffers */
    size_t shelf_count;
    struct Splitters *splitters; /* NULL while there is one bucket */
} Buckets;

/* Takes some records from the page's start, at least one. */
bool buckets_add(Buckets *buckets, Page *page);
/* Appends a SortEntry, without its prefix, for each record of a bucket. They keep their order, which often
 * spares the sort work. */
bool buckets_list(const Buckets *buckets, size_t index, Buffer *entries);
/* Gives back memory of the buckets before `end`, for whatever is made of the sorted records. */
void buckets_release(Buckets *buckets, size_t end);
/* Gives all memory back. */
void buckets_clear(Buckets *buckets);
