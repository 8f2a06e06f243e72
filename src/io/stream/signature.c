#include "io/stream/signature.h"

#include <jansson.h>
#include <zstd.h>

#include "base/names.h"
#include "io/files/path.h"
#include "io/stream/encoding.h"

#define FROM_PANDAS(call) "Save it as CSV first, as with pandas." call ".to_csv('table.csv', index=False)"
#define FROM_ITS_PROGRAM "Export the table as CSV from the program that reads this format."
#define UNPACK_WITH(command) "Unpack it first, as with " command

/* The names of what libarchive reads are its own, as in archive_read_support_filter_xz(). */
static const FileKind gzip = {"gzip", CONTENT_GZIP, nullptr}, zlib = {"deflate", CONTENT_ZLIB, nullptr},
                      zstd = {"zstd", CONTENT_ZSTD, nullptr}, bzip2 = {"bzip2", CONTENT_COMPRESSED, nullptr},
                      xz = {"xz", CONTENT_COMPRESSED, nullptr}, lzma = {"lzma", CONTENT_COMPRESSED, nullptr},
                      lzip = {"lzip", CONTENT_COMPRESSED, nullptr},
                      lz4 = {"lz4", CONTENT_COMPRESSED, nullptr},
                      lzw = {"compress", CONTENT_COMPRESSED, nullptr},
                      zip = {"zip", CONTENT_ARCHIVE, nullptr}, tar = {"tar", CONTENT_ARCHIVE, nullptr};

const FileKind hdf5_kind = {"HDF5 data", CONTENT_HDF5,
                            "HDF5 is read from a plain file: give that file's path."};
static const FileKind parquet = {"Parquet data", CONTENT_PARQUET,
                                 "Parquet is read from a plain file: give that file's path."};

#define FOREIGN(kind, name, advice) static const FileKind kind = {name, CONTENT_FOREIGN, advice}
FOREIGN(arrow, "Arrow (Feather) data", FROM_PANDAS("read_feather(PATH)"));
FOREIGN(arrow_stream, "an Arrow stream",
        "Save it as CSV first, as with pyarrow.csv.write_csv(pyarrow.ipc.open_stream(PATH).read_all(), "
        "'table.csv')");
FOREIGN(orc, "ORC data", FROM_PANDAS("read_orc(PATH)"));
FOREIGN(avro, "Avro data", "Save it as CSV first, as with polars.read_avro(PATH).write_csv('table.csv')");
FOREIGN(sequence_file, "a Hadoop SequenceFile", UNPACK_WITH("hadoop fs -text PATH"));
FOREIGN(rc_file, "a Hive RCFile", FROM_ITS_PROGRAM);
FOREIGN(excel, "an Excel workbook or another Office document", FROM_PANDAS("read_excel(PATH)"));
FOREIGN(open_document, "an OpenDocument file (ods), as from LibreOffice or Excel",
        FROM_PANDAS("read_excel(PATH)"));
FOREIGN(
    numpy, "NumPy data",
    "Load the array with numpy.load(PATH), and save it with h5py, or with numpy.savetxt('table.csv', array, "
    "delimiter=',')");
FOREIGN(netcdf, "NetCDF-3 data",
        "Convert it to NetCDF-4, which is HDF5, as with nccopy -k nc4 PATH table.nc");
FOREIGN(hdf4, "HDF4 data", "Convert it to HDF5 first, as with h4toh5 PATH");
FOREIGN(json, "JSON",
        FROM_PANDAS("read_json(PATH)") "; for JSON lines, add lines=True to read_json. If it is a delimited "
                                       "table after all, pass --delimiter CHAR.");
FOREIGN(sqlite, "an SQLite database",
        "Save a table as CSV first, as with sqlite3 -header -csv PATH 'select * from TABLE' >table.csv");
FOREIGN(duckdb, "a DuckDB database",
        "Save a table as CSV first, as with duckdb -csv PATH 'select * from TABLE' >table.csv");
FOREIGN(pickle, "a Python pickle", FROM_PANDAS("read_pickle(PATH)"));
FOREIGN(stata, "Stata data", FROM_PANDAS("read_stata(PATH)"));
FOREIGN(spss, "SPSS data", FROM_PANDAS("read_spss(PATH)"));
FOREIGN(sas, "SAS data", FROM_PANDAS("read_sas(PATH)"));
FOREIGN(r_data, "R data", "Save it as CSV first, with write.csv() in R.");
FOREIGN(matlab, "MATLAB data", "Save it as HDF5 first, with save -v7.3 in MATLAB.");
FOREIGN(fits, "FITS data", FROM_ITS_PROGRAM);
FOREIGN(grib, "GRIB data", FROM_ITS_PROGRAM);
FOREIGN(bam, "BAM data", UNPACK_WITH("samtools view PATH"));
FOREIGN(pdf, "a PDF document", "Extract its text first, as with pdftotext PATH");
FOREIGN(image, "an image", "Leave it out, by naming the other files or giving a glob.");
FOREIGN(seven_zip, "a 7z archive", UNPACK_WITH("7z x PATH"));
FOREIGN(rar, "a RAR archive", UNPACK_WITH("unrar x PATH"));
FOREIGN(lzop, "LZO data", UNPACK_WITH("lzop -d PATH"));
FOREIGN(brotli, "Brotli data", UNPACK_WITH("brotli -d PATH"));
FOREIGN(snappy, "Snappy data", UNPACK_WITH("snzip -d PATH"));
FOREIGN(hadoop_blocks, "Hadoop's Snappy, LZ4 or LZO blocks", UNPACK_WITH("hadoop fs -text PATH"));

typedef struct {
    const FileKind *kind;
    const char *magic;
    size_t size, offset;
    bool is_weak; /* a text might begin so, and the head must be binary too */
} Signature;

#define AT(offset, kind, magic) {&(kind), magic, sizeof(magic) - 1, offset, false}
#define SURE(kind, magic) AT(0, kind, magic)
#define WEAK(kind, magic) {&(kind), magic, sizeof(magic) - 1, 0, true}

/* A tar file comes first, as it begins with a member's name, which may be anything. */
static const Signature signatures[] = {
    AT(257, tar, "ustar\0"),
    AT(257, tar, "ustar  \0"),
    SURE(hdf5_kind, HDF5_MAGIC),
    SURE(gzip, "\x1f\x8b"),
    SURE(zlib, "x\x9c"),
    WEAK(zlib, "x\x01"),
    WEAK(zlib, "x^"),
    WEAK(zlib, "x\xda"),
    SURE(zstd, "\x28\xb5\x2f\xfd"),
    AT(1, zstd, "\x2a\x4d\x18"), /* a skippable frame, as pzstd writes first */
    WEAK(bzip2, "BZh"),
    SURE(xz, "\xfd\x37zXZ"),
    SURE(lzma, "]\0\0\x80\0"),
    WEAK(lzip, "LZIP"),
    SURE(lz4, "\x04\x22\x4d\x18"),
    SURE(lz4, "\x02\x21\x4c\x18"),
    SURE(lzw, "\x1f\x9d"),
    SURE(zip, "PK\x03\x04"),
    SURE(zip, "PK\x05\x06"),
    SURE(zip, "PK\x07\x08"),
    WEAK(parquet, "PAR1"),
    WEAK(parquet, "PARE"),
    SURE(arrow, "ARROW1\0"),
    WEAK(arrow, "FEA1"),
    WEAK(arrow_stream, "\xff\xff\xff\xff"),
    WEAK(orc, "ORC"),
    WEAK(avro, "Obj\x01"),
    SURE(sequence_file, "SEQ\x06"),
    WEAK(rc_file, "RCF\x01"),
    SURE(excel, "\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"),
    SURE(numpy, "\x93NUMPY"),
    WEAK(netcdf, "CDF\x01"),
    WEAK(netcdf, "CDF\x02"),
    WEAK(netcdf, "CDF\x05"),
    SURE(hdf4, "\x0e\x03\x13\x01"),
    SURE(sqlite, "SQLite format 3\0"),
    AT(8, duckdb, "DUCK\x40\0"),
    WEAK(pickle, "\x80\x02"),
    WEAK(pickle, "\x80\x03"),
    SURE(pickle, "\x80\x04"),
    SURE(pickle, "\x80\x05"),
    WEAK(stata, "<stata_dta>"),
    WEAK(spss, "$FL2"),
    WEAK(spss, "$FL3"),
    AT(12, sas, "\xc2\xea\x81\x60\xb3\x14\x11\xcf"),
    SURE(sas, "HEADER RECORD*******LIB"),
    WEAK(r_data, "RDX"),
    SURE(r_data, "X\n\0\0\0"),
    WEAK(matlab, "MATLAB 5.0 MAT-file"),
    SURE(fits, "SIMPLE  =                    T"),
    WEAK(grib, "GRIB"),
    WEAK(bam, "BAM\x01"),
    SURE(pdf, "%PDF-1."),
    SURE(pdf, "%PDF-2."),
    SURE(image, "\x89PNG\r\n"),
    WEAK(image, "\xff\xd8\xff"),
    WEAK(image, "GIF8"),
    SURE(seven_zip, "7z\xbc\xaf\x27\x1c"),
    SURE(rar, "Rar!\x1a\x07"),
    SURE(lzop, "\x89LZO\0"),
    SURE(snappy, "\xff\x06\0\0sNaPpY"),
    SURE(snappy, "\x82SNAPPY\0"),
};

/* For formats without a signature, and for files whose start is damaged. */
static const struct {
    const char *ending;
    const FileKind *kind;
} endings[] = {{".gz", &gzip},  {".deflate", &zlib},  {".zst", &zstd},  {".bz2", &bzip2},
               {".xz", &xz},    {".lzma", &lzma},     {".lz4", &lz4},   {".zip", &zip},
               {".tar", &tar},  {".snappy", &snappy}, {".br", &brotli}, {".parquet", &parquet},
               {".dta", &stata}};

/* Text may hold white space, Hive's separators 1 to 3, and 26 to 31: the end of a DOS file, the escape of a
 * terminal, and ASCII's own separators. */
/* Whether it has control characters that no text has. */
static bool head_is_binary(Head head) {
    for (size_t i = 0; i < head.size; i++) {
        uint8_t byte = (uint8_t)head.bytes[i];
        if (!byte || (byte > 3 && byte < '\t') || (byte > '\r' && byte < 26)) return true;
    }
    return false;
}

static bool has_magic(Head head, const Signature *signature) {
    if (head.size < signature->offset + signature->size) return false;
    const char *at = head.bytes + signature->offset;
    if (*at != *signature->magic || memcmp(at, signature->magic, signature->size) != 0) return false;
    return !signature->is_weak || head_is_binary(head);
}

static const FileKind *kind_by_magic(Head head) {
    for (size_t i = 0; i < COUNT_OF(signatures); i++)
        if (has_magic(head, &signatures[i])) return signatures[i].kind;
    return nullptr;
}

static uint32_t big_endian(const char *text) {
    const uint8_t *bytes = (const uint8_t *)text;
    return (uint32_t)bytes[0] << 24 | (uint32_t)bytes[1] << 16 | (uint32_t)bytes[2] << 8 | bytes[3];
}

/* Hadoop's block codecs begin with a block's size, and then its size when compressed. */
static bool is_hadoop_block(Head head) {
    if (head.size <= 8 || head.bytes[0]) return false;
    uint32_t size = big_endian(head.bytes), compressed = big_endian(head.bytes + 4);
    return size && compressed && compressed <= size + size / 6 + 32;
}

const FileKind *kind_of(Head head, const char *name) {
    const FileKind *kind = kind_by_magic(head);
    if (kind || encoding_shown(head)) return kind;
    if (is_hadoop_block(head)) return &hadoop_blocks;
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (path_ends_with(name, endings[i].ending)) return head_is_binary(head) ? endings[i].kind : nullptr;
    return nullptr;
}

const FileKind *kind_of_zip(const char *member) {
    if (!strcmp(member, "[Content_Types].xml") || starts_with(member, "_rels/") ||
        starts_with(member, "docProps/") || starts_with(member, "xl/worksheets/"))
        return &excel;
    if (!strcmp(member, "mimetype")) return &open_document;
    return path_ends_with(member, ".npy") ? &numpy : nullptr;
}

static size_t count_any_of(Head head, size_t at, const char *bytes) {
    size_t end = at;
    while (end < head.size && head.bytes[end] && strchr(bytes, head.bytes[end]))
        end++;
    return end - at;
}

/* A parser may stop in good JSON: where the head is cut, or at the NaN that Python writes. */
static bool failed_in_json(Head head, size_t at, const json_error_t *error) {
    enum { LONGEST_TOKEN = 8 };
    size_t stop = at + (size_t)error->position;
    if (head.size == HEAD_BYTES && stop + LONGEST_TOKEN >= head.size) return true;
    return memmem(head.bytes + at, stop - at, "\":", 2) != nullptr;
}

/* It is JSON if it is nothing but objects and arrays, with no two on a line that a separator divides. */
const FileKind *kind_of_json(Head head) {
    size_t at = head_bom_size(head);
    at += count_any_of(head, at, " \t\r\n");
    do {
        if (at == head.size || (head.bytes[at] != '{' && head.bytes[at] != '[')) return nullptr;
        json_error_t error;
        json_t *value = json_loadb(head.bytes + at, head.size - at,
                                   JSON_DISABLE_EOF_CHECK | JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, &error);
        if (!value) return failed_in_json(head, at, &error) ? &json : nullptr;
        json_decref(value);
        at += (size_t)error.position;
        size_t gap = count_any_of(head, at, " \t\r\n,");
        if (gap && at + gap < head.size && !memchr(head.bytes + at, '\n', gap)) return nullptr;
        at += gap;
    } while (at < head.size);
    return &json;
}

bool kind_refuse(Env *env, const char *path, const FileKind *kind, bool packed) {
    env_record(env, MPJOIN_FAILED, "%s holds %s, not %s", path, kind->name,
               kind == &json ? "a table" : "text");
    env_hint(env, "%s%s", packed ? "Unpack the file. " : "", kind->advice);
    return false;
}

/* RFC 8878, section 3.1.1.1. */
static uint64_t zstd_window(Head head) {
    enum { SINGLE_SEGMENT = 0x20 };
    const uint8_t *bytes = (const uint8_t *)head.bytes;
    uint64_t content = ZSTD_getFrameContentSize(bytes, head.size);
    if (content == ZSTD_CONTENTSIZE_ERROR) return 0;
    if (bytes[4] & SINGLE_SEGMENT) return content;
    uint64_t base = (uint64_t)1 << (10 + (bytes[5] >> 3));
    return min_size(content, base + base / 8 * (bytes[5] & 7));
}

/* The first block's header has two bytes, up to two sizes, and then filters of an id, a size and properties.
 * The last filter is LZMA2, whose property is the dictionary's size. */
static uint64_t xz_window(Head head) {
    enum { BLOCK_HEADER = 12, LZMA2 = 0x21, LARGEST_DICTIONARY = 40 };
    const uint8_t *bytes = (const uint8_t *)head.bytes;
    size_t at = BLOCK_HEADER + 2;
    if (head.size < at || !bytes[BLOCK_HEADER]) return 0;
    for (int sizes = __builtin_popcount(bytes[at - 1] >> 6); sizes && at < head.size; at++)
        sizes -= bytes[at] < 0x80;
    while (at + 2 < head.size && bytes[at] != LZMA2)
        at += 2 + (size_t)bytes[at + 1];
    if (at + 2 >= head.size || bytes[at + 2] > LARGEST_DICTIONARY) return 0;
    return (uint64_t)(2 | (bytes[at + 2] & 1)) << (bytes[at + 2] / 2 + 11);
}

uint64_t head_window(Head head) {
    const FileKind *kind = kind_by_magic(head);
    if (kind == &zstd) return zstd_window(head);
    return kind == &xz ? xz_window(head) : 0;
}
