#include "io/hdf5/virtual.h"

#include <limits.h>
#include <stdio.h>

#include "io/hdf5/selection.h"

enum {
    MAX_DEPTH = 16,
    LONGEST_GAP = 100, /* how far past the end of a numbered series a stray source is looked for */
};

/* One source's share of a virtual dataset. A stored mapping with %b in its names gives a series of these. */
typedef struct {
    size_t index;        /* of the stored mapping */
    hsize_t number;      /* in the series */
    bool is_in_series;   /* so each block of its selection has a source of its own */
    hsize_t first, last; /* the rows that it spans; `first` is the greater if there are none */
} Mapping;

typedef struct {
    char file[PATH_MAX], dataset[PATH_MAX];
    bool has_file_number, has_dataset_number;
} SourceName;

/* ---- Mappings ---- */

/* Puts the number for %b, and % for %%. Returns whether there was a %b. */
static bool expand(const char *pattern, hsize_t number, char name[PATH_MAX]) {
    enum { NUMBER_ROOM = 24 };
    bool has_number = false;
    size_t size = 0;
    for (const char *at = pattern; *at && size + NUMBER_ROOM < PATH_MAX; at++) {
        if (starts_with(at, "%b")) {
            size += (size_t)snprintf(name + size, NUMBER_ROOM, "%llu", (unsigned long long)number);
            has_number = true;
            at++;
        } else {
            name[size++] = *at;
            at += starts_with(at, "%%");
        }
    }
    name[size] = '\0';
    return has_number;
}

static bool name_source(const Dataset *dataset, Mapping mapping, SourceName *name) {
    char file[PATH_MAX], path[PATH_MAX];
    name->has_file_number = name->has_dataset_number = false;
    if (H5Pget_virtual_filename(dataset->creation, mapping.index, file, sizeof file) < 0 ||
        H5Pget_virtual_dsetname(dataset->creation, mapping.index, path, sizeof path) < 0)
        return dataset_damaged(dataset);
    name->has_file_number = expand(file, mapping.number, name->file);
    name->has_dataset_number = expand(path, mapping.number, name->dataset);
    return true;
}

static hid_t stored_selection(const Dataset *dataset, Mapping mapping) {
    return hold(dataset->handles, H5Pget_virtual_vspace(dataset->creation, mapping.index));
}

/* Of an unlimited selection: the slices that lie within the dataset as it is now. */
static hsize_t slices_in_extent(const Dataset *dataset, const Hyperslab *slab) {
    return hyperslab_slices_below(slab, extent_along(dataset->space, slab->dimension));
}

/* Puts a stored selection into a dataset's extent. Some are stored without one. */
static bool set_extent(hid_t selection, const Dataset *dataset) {
    if (H5Sget_select_type(selection) == H5S_SEL_HYPERSLABS)
        TRY(H5Sget_simple_extent_ndims(selection) == H5Sget_simple_extent_ndims(dataset->space));
    return H5Sextent_copy(selection, dataset->space) >= 0;
}

/* The mapping's part of the virtual dataset. If that was unlimited, `slices` says how many it has now. */
static bool select_target(const Dataset *dataset, Mapping mapping, hid_t *target, hsize_t *slices) {
    *target = stored_selection(dataset, mapping);
    *slices = 0;
    TRY(set_extent(*target, dataset));
    if (H5Sget_select_type(*target) == H5S_SEL_ALL)
        return select_leading(*target, (hsize_t)H5Sget_simple_extent_npoints(*target));
    Hyperslab slab;
    if (!hyperslab_of(*target, &slab) || !slab.is_unlimited) return true;
    hsize_t block = slab.block[slab.dimension], from = mapping.is_in_series ? mapping.number * block : 0;
    *slices = mapping.is_in_series ? block : slices_in_extent(dataset, &slab);
    return hyperslab_select(&slab, from, from + *slices, *target);
}

static bool add_mapping(Dataset *dataset, Mapping mapping) {
    size_t mark = handles_mark(dataset->handles);
    hid_t target;
    hsize_t slices, low[H5S_MAX_RANK] = {1}, high[H5S_MAX_RANK] = {};
    if (!select_target(dataset, mapping, &target, &slices)) return dataset_damaged(dataset);
    if (H5Sget_select_npoints(target) > 0 && H5Sget_select_bounds(target, low, high) < 0)
        return dataset_damaged(dataset);
    handles_release(dataset->handles, mark);
    mapping.first = low[0];
    mapping.last = high[0];
    return buffer_append(dataset->opener->env, &dataset->mappings, &mapping, sizeof mapping);
}

/* A series has a source for each block that begins within the dataset, and at least one. */
static bool count_series(const Dataset *dataset, Mapping mapping, hsize_t *count) {
    size_t mark = handles_mark(dataset->handles);
    Hyperslab slab;
    if (!hyperslab_of(stored_selection(dataset, mapping), &slab) || !slab.is_unlimited)
        return dataset_damaged(dataset);
    handles_release(dataset->handles, mark);
    hsize_t slices = slices_in_extent(dataset, &slab);
    *count = slices ? (slices - 1) / slab.block[slab.dimension] + 1 : 1;
    return true;
}

static bool list_mappings(Dataset *dataset) {
    size_t stored;
    if (dataset->mappings.size) return true;
    if (H5Pget_virtual_count(dataset->creation, &stored) < 0) return dataset_damaged(dataset);
    for (size_t index = 0; index < stored; index++) {
        Mapping mapping = {.index = index};
        SourceName name;
        hsize_t count = 1;
        TRY(name_source(dataset, mapping, &name));
        mapping.is_in_series = name.has_file_number || name.has_dataset_number;
        if (mapping.is_in_series) TRY(count_series(dataset, mapping, &count));
        for (; mapping.number < count; mapping.number++)
            TRY(add_mapping(dataset, mapping));
    }
    return true;
}

static size_t mapping_count(const Dataset *dataset) {
    return dataset->mappings.size / sizeof(Mapping);
}

static Mapping mapping_at(const Dataset *dataset, size_t index) {
    return ((const Mapping *)dataset->mappings.data)[index];
}

/* ---- Sources ---- */

static Reference reference_to(const Dataset *dataset, const SourceName *name) {
    return (Reference){VIRTUAL_SOURCE, dataset->file_name.data, name->file};
}

static hid_t open_source_file(const Dataset *dataset, const SourceName *name) {
    if (!strcmp(name->file, ".")) return hold(dataset->handles, H5Iget_file_id(dataset->id));
    return hold(dataset->handles, opener_follow(dataset->opener, reference_to(dataset, name)));
}

static bool source_fails(const Dataset *dataset, const char *complaint) {
    const Dataset *source = dataset->source;
    return env_fail(dataset->opener->env, "%s:%s, a source of the virtual dataset %s:%s, %s",
                    source->file_name.data, source->path.data, dataset->file_name.data, dataset->path.data,
                    complaint);
}

/* HDF5 matches the members of compounds by name, and leaves out those that a source lacks. */
static bool has_all_members(hid_t source, hid_t wanted) {
    int members = H5Tget_class(wanted) == H5T_COMPOUND ? H5Tget_nmembers(wanted) : 0;
    for (int i = 0; i < members; i++) {
        char *name = H5Tget_member_name(wanted, (unsigned)i);
        bool is_there = name && H5Tget_member_index(source, name) >= 0;
        H5free_memory(name);
        TRY(is_there);
    }
    return true;
}

static bool replace_source(Dataset *dataset, const SourceName *name) {
    Env *env = dataset->opener->env;
    if (dataset->depth == MAX_DEPTH)
        return env_fail(env, "%s:%s is a source of itself, or lies over %d virtual datasets deep",
                        dataset->file_name.data, dataset->path.data, MAX_DEPTH);
    if (!dataset->source) TRY(dataset->source = env_alloc(env, sizeof(Dataset)));
    dataset_close(dataset->source);
    dataset->source->depth = dataset->depth + 1;
    hid_t file = open_source_file(dataset, name);
    TRY(file >= 0);
    if (!dataset_open(dataset->source, dataset->opener, file, name->dataset))
        return env_fail(env, "%s has no readable dataset %s, a source of the virtual dataset %s:%s",
                        strcmp(name->file, ".") ? name->file : dataset->file_name.data, name->dataset,
                        dataset->file_name.data, dataset->path.data);
    if (!has_all_members(dataset->source->type, dataset->type))
        return source_fails(dataset, "lacks a member of its compound type");
    return true;
}

/* Sets `is_new` unless that source was open already. */
static bool open_source(Dataset *dataset, Mapping mapping, bool *is_new) {
    SourceName name;
    TRY(name_source(dataset, mapping, &name));
    Buffer *open = &dataset->source_name;
    *is_new = !open->size || strcmp(open->data, name.file) != 0 ||
              strcmp(dataset->source->path.data, name.dataset) != 0;
    if (!*is_new) return true;
    open->size = 0;
    return replace_source(dataset, &name) && buffer_print(dataset->opener->env, open, "%s", name.file);
}

/* A mapping's two sides. The nth value of one selection is the nth of the other. */
typedef struct {
    hid_t target, source;
    bool is_new_source;
    bool has_more; /* the source is unlimited, and goes on past the virtual dataset's end */
} Sides;

static bool select_source(const Dataset *dataset, Mapping mapping, hsize_t slices, Sides *sides) {
    hid_t selection = hold(dataset->handles, H5Pget_virtual_srcspace(dataset->creation, mapping.index));
    if (H5Sget_select_type(selection) == H5S_SEL_ALL) {
        sides->source = hold(dataset->handles, H5Scopy(dataset->source->space));
        return select_leading(sides->source, (hsize_t)H5Sget_select_npoints(sides->target));
    }
    sides->source = selection;
    TRY(set_extent(selection, dataset->source));
    Hyperslab slab;
    if (!hyperslab_of(selection, &slab) || !slab.is_unlimited) return true;
    sides->has_more = slices_in_extent(dataset->source, &slab) > slices;
    return hyperslab_select(&slab, 0, slices, selection);
}

static bool open_sides(Dataset *dataset, Mapping mapping, Sides *sides) {
    hsize_t slices;
    *sides = (Sides){};
    TRY(open_source(dataset, mapping, &sides->is_new_source));
    if (!select_target(dataset, mapping, &sides->target, &slices)) return dataset_damaged(dataset);
    if (!select_source(dataset, mapping, slices, sides) ||
        H5Sget_select_npoints(sides->source) != H5Sget_select_npoints(sides->target))
        return source_fails(dataset, "has another shape than is mapped");
    if (!selection_fits_extent(sides->source)) return source_fails(dataset, "is too short");
    return true;
}

/* ---- Checking ---- */

static bool check_mapping(Dataset *dataset, Mapping mapping) {
    size_t mark = handles_mark(dataset->handles);
    Sides sides;
    TRY(env_proceed(dataset->opener->env) && open_sides(dataset, mapping, &sides));
    /* HDF5 ends an unlimited dataset before a source that it could not open. */
    if (sides.has_more || !selection_fits_extent(sides.target))
        return source_fails(dataset, "has rows that HDF5 left out of it");
    handles_release(dataset->handles, mark);
    if (!sides.is_new_source) return true;
    return dataset_check_filters(dataset->source) && dataset_check_backing(dataset->source);
}

static bool source_exists(const Dataset *dataset, const SourceName *name) {
    if (name->has_file_number) return opener_search(dataset->opener, reference_to(dataset, name));
    size_t mark = handles_mark(dataset->handles);
    bool exists = H5Lexists(open_source_file(dataset, name), name->dataset, dataset->opener->uncached) > 0;
    handles_release(dataset->handles, mark);
    return exists;
}

/* HDF5 ends a series at the first source that it cannot open. If that one or a later one exists, the series
 * was meant to go on, and checking the first gives the cause. */
static bool check_end_of_series(Dataset *dataset, Mapping last) {
    Mapping next = last, later = last;
    next.number++;
    for (later.number++; later.number <= next.number + LONGEST_GAP; later.number++) {
        SourceName name;
        TRY(name_source(dataset, later, &name));
        if (source_exists(dataset, &name)) return check_mapping(dataset, next);
    }
    return !env_failed(dataset->opener->env);
}

bool virtual_check(Dataset *dataset) {
    TRY(list_mappings(dataset));
    for (size_t i = 0, count = mapping_count(dataset); i < count; i++) {
        Mapping mapping = mapping_at(dataset, i);
        TRY(check_mapping(dataset, mapping));
        bool is_last = i + 1 == count || mapping_at(dataset, i + 1).index != mapping.index;
        if (mapping.is_in_series && is_last) TRY(check_end_of_series(dataset, mapping));
    }
    return true;
}

/* ---- Reading ---- */

typedef struct {
    hid_t in_memory, in_file;
    hsize_t first, last; /* the rows that `in_file` spans */
    hid_t unmapped;      /* the part of `in_file` that no mapping has covered so far */
    Destination *to;
} Read;

/* Cuts both sides to the rows being read, where their slices correspond. HDF5 would otherwise go through all
 * blocks of a strided mapping in every read. */
static bool trim_sides(const Sides *sides, const Read *read) {
    Hyperslab target, source;
    if (!hyperslab_of(sides->target, &target) || !hyperslab_of(sides->source, &source)) return true;
    if (target.count[0] * target.block[0] != source.count[0] * source.block[0]) return true;
    hsize_t from = hyperslab_slices_below(&target, read->first);
    hsize_t to = hyperslab_slices_below(&target, read->last + 1);
    return hyperslab_select(&target, from, to, sides->target) &&
           hyperslab_select(&source, from, to, sides->source);
}

/* What `part` selects of `from`, as a selection of `to`. */
static hid_t project(const Dataset *dataset, hid_t from, hid_t to, hid_t part) {
    return hold(dataset->handles, H5Sselect_project_intersection(from, to, part));
}

static bool read_mapping(Dataset *dataset, Mapping mapping, const Read *read) {
    Sides sides;
    TRY(open_sides(dataset, mapping, &sides));
    if (!trim_sides(&sides, read)) return dataset_damaged(dataset);
    if (H5Sget_select_npoints(sides.target) == 0) return true;
    hid_t in_memory = project(dataset, read->in_file, read->in_memory, sides.target);
    if (H5Sget_select_npoints(in_memory) == 0) return true;
    bool is_scalar = H5Sget_simple_extent_ndims(sides.source) == 0;
    hid_t in_source = is_scalar ? sides.source : project(dataset, sides.target, sides.source, read->in_file);
    if (in_memory < 0 || in_source < 0) return dataset_damaged(dataset);
    if (H5Sget_select_npoints(read->unmapped) > 0 &&
        H5Smodify_select(read->unmapped, H5S_SELECT_NOTB, sides.target) < 0)
        return dataset_damaged(dataset);
    return dataset_read(dataset->source, in_memory, in_source, read->to);
}

/* HDF5 opens no source for these. */
static bool read_unmapped(Dataset *dataset, const Read *read) {
    if (H5Sget_select_npoints(read->unmapped) == 0) return true;
    Destination *to = read->to;
    hid_t in_memory = project(dataset, read->in_file, read->in_memory, read->unmapped);
    if (H5Dread(dataset->id, to->type, in_memory, read->unmapped, to->transfer, to->values) >= 0) return true;
    to->failed = dataset;
    return false;
}

static bool read_mappings(Dataset *dataset, Read *read) {
    read->unmapped = hold(dataset->handles, H5Scopy(read->in_file));
    size_t mark = handles_mark(dataset->handles);
    for (size_t i = 0; i < mapping_count(dataset); i++) {
        Mapping mapping = mapping_at(dataset, i);
        if (max_size(mapping.first, read->first) > min_size(mapping.last, read->last)) continue;
        TRY(read_mapping(dataset, mapping, read));
        handles_release(dataset->handles, mark);
    }
    return read_unmapped(dataset, read);
}

bool virtual_read(Dataset *dataset, hid_t in_memory, hid_t in_file, Destination *to) {
    hsize_t low[H5S_MAX_RANK] = {}, high[H5S_MAX_RANK] = {};
    TRY(list_mappings(dataset));
    if (H5Sget_select_bounds(in_file, low, high) < 0) return dataset_damaged(dataset);
    Read read = {in_memory, in_file, low[0], high[0], .to = to};
    size_t mark = handles_mark(dataset->handles);
    bool is_read = read_mappings(dataset, &read);
    handles_release(dataset->handles, mark);
    return is_read;
}
