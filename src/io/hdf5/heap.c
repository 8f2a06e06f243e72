/* The heap is a set of collections. Each has a header, and then its objects: a header, and bytes padded to 8.
 * Either header takes 16 bytes, and has a size from byte 8 on. A collection's begins with its signature, and
 * an object's with a number of 16 bits, where 0 marks the free space at the end.
 */
#include "io/hdf5/heap.h"

#include <string.h>

#include "base/file.h"

#define TAG "mpjoin heap reference"
#define SIGNATURE "GCOL\1"
#define LARGEST_CACHED (64 * KIB) /* HDF5 makes a larger collection only for one long string */

enum { HEADER = 16, SIZE_AT = 8, PADDING = 8, CACHED = 32 };

typedef struct {
    int descriptor;
    uint64_t address; /* 0 if the slot is free */
    uint64_t size;    /* as its header says */
    Buffer bytes;     /* so far */
    Buffer objects;   /* for each number the size_t offset of its header, or 0 */
} Collection;

struct StringHeap {
    Env *env;
    Collection *current;
    size_t turn;
    Collection cache[CACHED];
};

/* ---- Getting references from HDF5 ---- */

static bool is_reference_type(hid_t type) {
    char *tag = H5Tget_tag(type);
    bool is_ours = tag && !strcmp(tag, TAG);
    H5free_memory(tag);
    return is_ours;
}

/* Goes backward, because each value is replaced in place with a larger one. */
static void widen_references(char *values, size_t count, size_t size, size_t stride) {
    size_t object_at = size - sizeof(uint32_t);
    while (count--) {
        const char *from = values + count * (stride ? stride : size);
        HeapReference reference = {};
        memcpy(&reference, from, object_at);
        memcpy((char *)&reference + offsetof(HeapReference, object), from + object_at, sizeof(uint32_t));
        memcpy(values + count * (stride ? stride : sizeof reference), &reference, sizeof reference);
    }
}

static herr_t convert(hid_t from, hid_t to, H5T_cdata_t *call, size_t count, size_t stride, size_t,
                      void *values, void *, hid_t) {
    if (call->command == H5T_CONV_FREE) return 0;
    if (call->command == H5T_CONV_INIT) return is_reference_type(to) ? 0 : -1;
    size_t size = H5Tget_size(from);
    if (size <= 2 * sizeof(uint32_t) || size > sizeof(HeapReference)) return -1;
    if (size < sizeof(HeapReference)) widen_references(values, count, size, stride);
    return 0;
}

hid_t heap_reference_type(void) {
    hid_t type = H5Tcreate(H5T_OPAQUE, sizeof(HeapReference));
    H5Tset_tag(type, TAG);
    return type;
}

static void unregister(void *) {
    H5Tunregister(H5T_PERS_SOFT, TAG, H5I_INVALID_HID, H5I_INVALID_HID, convert);
}

StringHeap *heap_new(Env *env) {
    StringHeap *heap = env_alloc(env, sizeof *heap);
    if (!heap || !env_defer(env, unregister, nullptr)) return nullptr;
    heap->env = env;
    heap->current = heap->cache;
    hid_t from = H5Tvlen_create(H5T_NATIVE_CHAR), to = heap_reference_type();
    H5Tregister(H5T_PERS_SOFT, TAG, from, to, convert); /* if this fails, so does reading */
    H5Tclose(from);
    H5Tclose(to);
    return heap;
}

/* ---- Following them ---- */

HeapFile heap_file_of(Handles *handles, hid_t file) {
    hid_t creation = hold(handles, H5Fget_create_plist(file));
    void *descriptor;
    hsize_t base, end;
    size_t address_bytes, length_bytes;
    if (H5Pget_driver(hold(handles, H5Fget_access_plist(file))) == H5FD_SEC2 &&
        H5Fget_vfd_handle(file, H5P_DEFAULT, &descriptor) >= 0 && H5Fget_filesize(file, &end) >= 0 &&
        H5Pget_userblock(creation, &base) >= 0 &&
        H5Pget_sizes(creation, &address_bytes, &length_bytes) >= 0 &&
        max_size(address_bytes, length_bytes) <= sizeof(uint64_t))
        return (HeapFile){*(const int *)descriptor, base, end, length_bytes};
    return (HeapFile){.descriptor = -1};
}

static void forget_collection(Env *env, Collection *collection) {
    collection->address = 0;
    buffer_free(env, &collection->bytes);
    buffer_free(env, &collection->objects);
}

void heap_forget(StringHeap *heap) {
    for (size_t i = 0; heap && i < CACHED; i++)
        forget_collection(heap->env, &heap->cache[i]);
}

static uint64_t size_in(const HeapFile *file, const char *header) {
    uint64_t size;
    memcpy(&size, header + SIZE_AT, sizeof size);
    return file->length_bytes < sizeof size ? size & (((uint64_t)1 << 8 * file->length_bytes) - 1) : size;
}

/* Only as far as the objects go, since a damaged size may be huge. */
static bool read_up_to(Env *env, const HeapFile *file, Collection *collection, uint64_t end) {
    Buffer *bytes = &collection->bytes;
    if (LIKELY(end <= bytes->size)) return true;
    size_t more = min_size(end + LARGEST_CACHED - HEADER, collection->size) - bytes->size;
    uint64_t offset = file->base + collection->address + bytes->size;
    TRY(buffer_reserve(env, bytes, more) &&
        !file_read(file->descriptor, bytes->data + bytes->size, more, offset));
    bytes->size += more;
    return true;
}

static bool read_header(const HeapFile *file, Collection *collection) {
    char header[HEADER];
    uint64_t offset = file->base + collection->address;
    TRY(collection->address < file->end && offset < file->end &&
        !file_read(file->descriptor, header, HEADER, offset));
    collection->size = size_in(file, header);
    collection->bytes.size = collection->objects.size = 0;
    return !memcmp(header, SIGNATURE, strlen(SIGNATURE)) && collection->size <= file->end - offset;
}

static bool note_object(Env *env, Buffer *objects, size_t number, size_t offset) {
    size_t end = (number + 1) * sizeof offset;
    if (end > objects->size) {
        TRY(buffer_reserve(env, objects, end - objects->size));
        if (end - objects->size > sizeof offset)
            memset(objects->data + objects->size, 0, end - objects->size);
        objects->size = end;
    }
    ((size_t *)objects->data)[number] = offset;
    return true;
}

static bool list_objects(Env *env, const HeapFile *file, Collection *collection) {
    for (size_t at = HEADER; at + HEADER <= collection->size;) {
        uint16_t number;
        TRY(read_up_to(env, file, collection, at + HEADER));
        memcpy(&number, collection->bytes.data + at, sizeof number);
        if (!number) break;
        uint64_t size = size_in(file, collection->bytes.data + at);
        TRY(size <= collection->size - at - HEADER && read_up_to(env, file, collection, at + HEADER + size));
        TRY(note_object(env, &collection->objects, number, at));
        at += HEADER + (size + PADDING - 1) / PADDING * PADDING;
    }
    return true;
}

static bool is_at(const Collection *collection, const HeapFile *file, uint64_t address) {
    return collection->address == address && collection->descriptor == file->descriptor;
}

/* Writers fill the gaps in earlier collections, so rows in order go back and forth between a few. */
static bool turn_to(StringHeap *heap, const HeapFile *file, uint64_t address) {
    if (heap->current->bytes.size > LARGEST_CACHED) forget_collection(heap->env, heap->current);
    for (heap->current = heap->cache; heap->current < heap->cache + CACHED; heap->current++)
        if (is_at(heap->current, file, address)) return true;
    Collection *collection = heap->current = &heap->cache[heap->turn++ % CACHED];
    collection->descriptor = file->descriptor;
    collection->address = address;
    if (read_header(file, collection) && list_objects(heap->env, file, collection)) return true;
    forget_collection(heap->env, collection);
    return false;
}

bool heap_read(StringHeap *heap, const HeapFile *file, HeapReference reference, char *to) {
    if (!reference.collection) return !reference.size; /* a row that was never written */
    if (UNLIKELY(!is_at(heap->current, file, reference.collection)))
        TRY(turn_to(heap, file, reference.collection));
    const Collection *collection = heap->current;
    TRY(reference.object < collection->objects.size / sizeof(size_t));
    size_t at = ((const size_t *)collection->objects.data)[reference.object];
    TRY(at && size_in(file, collection->bytes.data + at) == reference.size);
    memcpy(to, collection->bytes.data + at + HEADER, reference.size);
    return true;
}
