#include "io/output/naming.h"

#include "base/names.h"
#include "io/files/path.h"

/* The name's ending if it is that of such a format, else NULL. */
static const char *unwritten_format(const char *name) {
    static const char *const endings[] = {
        ".json", ".jsonl", ".ndjson", ".orc", ".avro", ".arrow", ".feather", ".ipc",    ".nc", ".nc4",
        ".npy",  ".npz",   ".xls",    ".ods", ".xml",  ".pkl",   ".sqlite",  ".duckdb", ".7z"};
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (path_has_type(name, endings[i])) return endings[i];
    return nullptr;
}

/* Likewise for any archive or compression but a file's single .gz or .zst. */
static const char *unwritten_compression(const char *name, bool is_directory) {
    const char *endings = name + path_unpacked_length(name);
    bool is_written = !is_directory && compression_of(name) != UNCOMPRESSED && endings == strrchr(name, '.');
    return *endings && !is_written ? endings : nullptr;
}

/* A format that the caller chose outranks the name, but nothing makes a file an archive. */
static bool check_ending(Env *env, const char *name, const char *bare, mpjoin_format format) {
    bool is_directory = strcmp(bare, name) != 0;
    const char *compression = unwritten_compression(bare, is_directory);
    const char *other = format == MPJOIN_FORMAT_BY_NAME ? unwritten_format(bare) : nullptr;
    if (!compression && !other) return true;
    env_record(env, MPJOIN_BAD_USAGE, "%s: mpjoin does not write %s %s", name,
               compression ? compression : other, is_directory ? "parts" : "files");
    if (is_directory)
        env_hint(env, "Name the directory without that ending.");
    else if (compression)
        env_hint(env, "To compress it, end the name in .gz or .zst, as in result.csv.gz.");
    else
        env_hint(env, "End the name in .csv, .tsv, .txt, .parquet, .h5 or .xlsx.");
    return false;
}

static mpjoin_format format_by_name(const char *name) {
    if (path_has_type(name, ".csv")) return MPJOIN_FORMAT_CSV;
    if (path_has_type(name, ".tsv")) return MPJOIN_FORMAT_TSV;
    if (path_has_type(name, ".h5") || path_has_type(name, ".hdf5")) return MPJOIN_FORMAT_HDF5;
    if (path_has_type(name, ".parquet") || path_has_type(name, ".pq")) return MPJOIN_FORMAT_PARQUET;
    if (path_has_type(name, ".xlsx")) return MPJOIN_FORMAT_XLSX;
    return MPJOIN_FORMAT_TEXT;
}

bool settle_format(Env *env, const char *name, mpjoin_format *format) {
    char *bare = env_print(env, "%s", name);
    TRY(bare);
    for (size_t size = strlen(bare); size && bare[size - 1] == '/'; size--)
        bare[size - 1] = '\0';
    TRY(check_ending(env, name, bare, *format));
    /* A folder named as Parquet, as Spark writes them, holds parts in that format. One named as Excel is
     * refused later. */
    mpjoin_format promised = format_by_name(bare);
    if (promised == MPJOIN_FORMAT_PARQUET || promised == MPJOIN_FORMAT_XLSX) name = bare;
    if (*format == MPJOIN_FORMAT_BY_NAME) *format = format_by_name(name);
    return true;
}

const char *part_extension(mpjoin_format format) {
    if (format == MPJOIN_FORMAT_CSV) return ".csv";
    if (format == MPJOIN_FORMAT_PARQUET) return ".parquet";
    return format == MPJOIN_FORMAT_TSV ? ".tsv" : "";
}

bool is_part_name(const char *name) {
    if (!strcmp(name, SUCCESS_NAME)) return true;
    if (!starts_with(name, PART_PREFIX)) return false;
    const char *number = name + strlen(PART_PREFIX), *rest = number + strspn(number, "0123456789");
    return rest != number && (!*rest || !strcmp(rest, part_extension(MPJOIN_FORMAT_CSV)) ||
                              !strcmp(rest, part_extension(MPJOIN_FORMAT_TSV)) ||
                              !strcmp(rest, part_extension(MPJOIN_FORMAT_PARQUET)));
}
