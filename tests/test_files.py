"""Which files a path stands for, and how their bytes become text."""

import bz2
import gzip
import io
import lzma
import os
import re
import shlex
import shutil
import sqlite3
import struct
import tarfile
import zipfile
import zlib
from pathlib import Path

import h5py
import numpy
import pytest
from conftest import PROGRAM, finish, run, start, to_bytes, write

ROWS = [["nut", "1.5"], ["bolt", "20"], ["washer", "3"]]
TABLE = b"k,v\na,1\nb,2\nc,4\n"
LONG_TABLE = b"k,v\n" + b"".join(b"r%d,%d\n" % (n, n) for n in range(40000))
LONG_TOTAL = f"{sum(range(40000))}\n"


@pytest.fixture
def total(mpjoin):
    return lambda *arguments, **options: mpjoin("aggregate", *arguments, "--agg", "sum(v)", **options)


def test_directories_and_globs_give_files_in_name_order(mpjoin):
    for name, text in {
        "a.csv": "",
        "b10.csv": "part,mass\nnut,1.5",
        "b2.csv": "part,mass\r\nbolt,20\r\n",
        "c.csv": "part,mass\n",
        "_log": "junk",
        ".hidden": "junk",
    }.items():
        write(f"in/{name}", text)
    write("in/d.csv.gz", gzip.compress(b"\xef\xbb\xbfpart,mass\nwasher,3\n"))
    assert mpjoin("convert in", ranks=2).rows == ROWS
    assert mpjoin("convert in/d.csv.gz in/b*.csv").rows == ROWS[2:] + ROWS[:2]


@pytest.mark.parametrize("path", ["absent.csv", "absent/*.csv"])
def test_a_path_that_gives_no_file(mpjoin, path):
    assert path in mpjoin("convert", path, status=1).error


def test_standard_input(mpjoin):
    assert mpjoin("convert -", stdin="part,mass\nnut,1.5\nbolt,20\nwasher,3\n", ranks=2).rows == ROWS


# ---- Directories and globs ----


def offered_globs(result):
    return [shlex.split(quoted)[0] for quoted in re.findall(r"'\S+'", result.complaint.split("\n")[1])]


@pytest.mark.parametrize("odd", ["late/deep/b.csv", "README.md", "a.csv~", "a.csv.gz"])
def test_a_doubtful_directory_offers_globs_that_work(total, odd):
    write("it's[1]/a.csv", TABLE)
    write(f"it's[1]/{odd}", TABLE)
    refusal = total("it's[1]", status=2)
    assert odd.split("/")[0] in refusal.error
    assert [total(glob).out for glob in offered_globs(refusal)] == ["7\n", "14\n"]


@pytest.mark.parametrize("names", ["a.csv b.csv.gz", "a.csv.gz b.csv.gz", "part-00 part-01", "000_0 001_0"])
def test_the_glob_that_is_offered_takes_all_the_data(total, names):
    for name in names.split():
        write(f"in/{name}", TABLE)
    write("in/README.md", "Some notes on the data\n")
    assert total(offered_globs(total("in", status=2))[0]).out == "14\n"


@pytest.mark.parametrize(
    "names",
    [
        "x.log x.log.1 x.log.2.gz x.log-20240131.xz x.log.2024-02-01",
        "part-00000 part-00001.gz .part-00000.crc _SUCCESS _temporary/0/part-00002",
        "a.CSV b.2024.csv.zst sub/.hidden",
        "year=2023/a.csv year=2024/city=Oslo/a.csv year=2024/_temporary/a.csv",
    ],
)
def test_a_clear_directory_is_read_and_its_files_are_counted(total, names):
    for name in names.split():
        write(f"in/{name}", TABLE)
    write("in/empty/DONE", "")
    count = sum(not re.search(r"(^|/)[._]", name) for name in names.split())
    result = total("in")
    assert result.out == f"{7 * count}\n" and f", {count} files" in result.err


def test_plain_text_may_be_of_any_kind_but_not_twice(mpjoin):
    for name in "a.txt", "README.md", "LICENSE":
        write(f"in/{name}", "word\n")
    assert mpjoin("wordcount in").out == "word\t3\n"
    write("in/a.txt.gz", gzip.compress(b"word\n"))
    assert "a.txt.gz" in mpjoin("wordcount in", status=2).error


def test_any_depth_reads_each_file_once(mpjoin):
    for name in (
        "in/a.csv",
        "in/x/b.csv",
        "in/x/x/c.csv",
        "in/x/d.txt",
        "in/_tmp/e.csv",
        "in/_f.csv",
        "far/g.csv",
    ):
        write(name, f"name\n{Path(name).stem}\n")
    links = {"in/x/loop": "..", "in/up": "..", "in/y": "x", "in/z": "../far", "in/latest.csv": "a.csv"}
    for link, target in links.items():
        os.symlink(target, link)
    os.link("in/a.csv", "in/zz.csv")
    for glob, names in {
        "in/**": "abdcga",
        "in/**/*.csv": "abcga",
        "in/**.txt": "d",
        "**/x/**/?.csv": "bc",
    }.items():
        assert mpjoin("convert", glob, "--select", "name").out.split() == list(names)
    assert "no file matches" in mpjoin("convert", "in/**/*.tsv", status=1).error


def test_a_long_list_of_files_reaches_all_ranks(total):
    folder = "/".join(["d" * 200] * 3)
    write(f"{folder}/0.csv", TABLE)
    for n in range(1, 4000):
        os.link(f"{folder}/0.csv", f"{folder}/{n}.csv")
    assert total(folder, "--memory", "64M", ranks=2).out == "28000\n"


# ---- Compressions and archives ----


def by_tool(*command):
    return lambda data: to_bytes(run(command, stdin=data).out)


def zipped(members):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return packed.getvalue()


def tarred(members):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for name, data in members.items():
            entry = tarfile.TarInfo(name)
            entry.size, entry.type = len(data), tarfile.DIRTYPE if name.endswith("/") else tarfile.REGTYPE
            archive.addfile(entry, io.BytesIO(data))
    return packed.getvalue()


def from_a_mac(data):
    return {"d/": b"", "d/._é.csv": b"\0\5", "d/é.csv": data, "__MACOSX/d/._é.csv": b"\0\5"}


COMPRESSIONS = {
    "gz": lambda data: gzip.compress(data, 1),
    "deflate": zlib.compress,
    "zst": by_tool("zstd"),
    "bz2": bz2.compress,
    "xz": lambda data: lzma.compress(data, preset=0),
    "lz4": by_tool("lz4"),
}
ARCHIVES = {
    "zip": lambda data: zipped(from_a_mac(data)),
    "tar": lambda data: tarred(from_a_mac(data)),
    "tar.gz": lambda data: gzip.compress(tarred(from_a_mac(data)), 1),
}


@pytest.mark.parametrize("suffix", [*COMPRESSIONS, *ARCHIVES])
def test_packed_data_is_known_by_its_content(total, suffix):
    if suffix in ARCHIVES:
        packed = ARCHIVES[suffix](LONG_TABLE)
    else:
        packed = b"".join(map(COMPRESSIONS[suffix], (LONG_TABLE[:99999], LONG_TABLE[99999:])))
    assert total(write("t.csv", packed)).out == LONG_TOTAL
    assert total("-", stdin=packed).out == LONG_TOTAL
    assert f"cut.{suffix}" in total(write(f"cut.{suffix}", packed[: len(packed) * 3 // 4]), status=1).error


def test_files_of_all_kinds_make_one_table(total):
    for suffix, pack in {**COMPRESSIONS, **ARCHIVES}.items():
        write(f"in/{suffix}.csv.{suffix}", pack(TABLE))
    for suffix, pack in COMPRESSIONS.items():
        write(f"in/empty-{suffix}.csv.{suffix}", pack(b""))
    write("in/plain.csv.gz", TABLE)
    write("in/wide.csv", TABLE.decode().encode("utf-16"))
    assert total("in", ranks=3).out == "77\n"


@pytest.mark.parametrize("suffix", COMPRESSIONS)
def test_a_frame_with_a_damaged_start_is_not_taken_for_the_end(total, suffix):
    packed = COMPRESSIONS[suffix](TABLE)
    assert "t.csv" in total(write("t.csv", packed + b"?" + packed[1:]), status=1).error


def test_the_checksum_after_a_tar_file_counts(total):
    packed = gzip.compress(tarred({"t.csv": LONG_TABLE}), 1)
    assert "gzip" in total(write("t.tgz", packed[:-8] + bytes(4) + packed[-4:]), status=1).error


@pytest.mark.parametrize("pack", [zipped, tarred, lambda members: gzip.compress(tarred(members), 1)])
def test_an_archive_of_several_files_is_refused(total, pack):
    error = total(write("t", pack({"a.csv": LONG_TABLE, "b.csv": TABLE})), status=1).error
    assert "several files" in error and "b.csv" in error


@pytest.mark.parametrize("name", ["t.csv.bz2"])
def test_the_inner_name_gives_the_convention(mpjoin, name):
    text = b"New York\nSan Jose\n"
    write(name, zipped({"t.csv": text}) if name == "t.zip" else bz2.compress(text))
    assert mpjoin("convert", name, "--header", "no").rows == [["New York"], ["San Jose"]]


@pytest.mark.parametrize("pack", [by_tool("zstd", "--long=26"), lambda data: lzma.compress(data, preset=9)])
def test_a_long_window_counts_against_the_budget(total, pack):
    packed = pack(TABLE)
    write("t", packed)
    refusal = total("t", "--memory", "64M", status=1)
    assert "window of 64 MiB" in refusal.error
    assert total("t", "--memory", "128M").out == "7\n"
    assert total("-", *re.search(r"--memory \d+M", refusal.err)[0].split(), stdin=packed).out == "7\n"


# ---- Other formats ----

BINARY = bytes(range(256))
FOREIGN = {
    "Parquet": b"PAR1\x15\x04" + BINARY,
    "Arrow": b"ARROW1\0\0" + BINARY,
    "Arrow stream": b"\xff\xff\xff\xff\x78\0\0\0" + BINARY,
    "ORC": b"ORC" + BINARY,
    "Avro": b"Obj\x01\x04\x16avro.schema" + BINARY,
    "SequenceFile": b"SEQ\x06\x19org.apache.hadoop.io.Text",
    "NetCDF-3": b"CDF\x01\0\0\0\0",
    "Excel": zipped({"[Content_Types].xml": "<a/>", "xl/workbook.xml": "<a/>"}),
    "OpenDocument": zipped({"mimetype": "application/vnd.oasis.opendocument.spreadsheet", "content.xml": ""}),
    "PDF": b"%PDF-1.7\n",
    "7z": b"7z\xbc\xaf\x27\x1c\0\4",
    "Snappy": struct.pack(">II", len(TABLE), len(TABLE) + 2) + b"\x10\x3c" + TABLE,
}


@pytest.mark.parametrize("kind", FOREIGN)
def test_other_formats_are_refused_by_name(mpjoin, kind):
    assert kind in mpjoin("aggregate", write("t.csv", FOREIGN[kind]), status=1).error
    assert kind in mpjoin("wordcount -", stdin=gzip.compress(FOREIGN[kind]), status=1).error


def test_files_of_numpy_and_sqlite_are_refused(mpjoin):
    numpy.save("t.npy", [1, 2])
    numpy.savez("t.npz", a=[1], b=[2])
    sqlite3.connect("t.db").execute("create table t (v)")
    for name, kind in {"t.npy": "NumPy", "t.npz": "NumPy", "t.db": "SQLite"}.items():
        assert kind in mpjoin("wordcount", name, status=1).error


def test_a_later_file_is_refused_alike_on_any_ranks(total):
    write("in/a.csv", TABLE)
    write("in/b.csv.gz", gzip.compress(FOREIGN["ORC"]))
    assert {total("in", ranks=n, status=1).error for n in (1, 2)} == {
        "mpjoin: in/b.csv.gz holds ORC data, not text"
    }


def test_text_is_not_mistaken_for_a_format(mpjoin):
    starts = [
        "ORC",
        "PAR1",
        "BZh91",
        "SEQ",
        "x^2",
        "x\x01",
        "Obj\x01",
        "CDF\x01",
        "GIF89a",
        "[2024-01-31 10:00]",
        "[1] ",
    ]
    starts += ["{3F2504E0-4F89-11D3-9A0C-0305E82C3301}", '{"a": 1}', "[1]\t[2]", "[12/Jan/2024]", "{}"]
    for n, text in enumerate(starts):
        write(f"in/{n}", f"{text};1\n")
    assert mpjoin("aggregate in --header no --quote no --agg 'sum(c2)'").out == f"{len(starts)}\n"


@pytest.mark.parametrize(
    "text",
    ['{"v": 1}\n{"v": 2}\n', '\ufeff[\n  {"v": NaN}\n]', "[[1, 2], [3, 4]]", "[" + "1.5, " * 2000 + "1]"],
    ids=["lines", "pretty", "arrays", "long"],
)
def test_json_is_text_but_no_table(mpjoin, text):
    assert "JSON" in mpjoin("aggregate", write("t.csv", text), status=1).error
    assert (
        mpjoin("aggregate t.csv --delimiter '|' --quote no --header no").out == f"{len(text.splitlines())}\n"
    )
    assert sum(int(count) for _, count in mpjoin("wordcount t.csv").rows) == len(text.split())


@pytest.mark.parametrize("user_block", [0, 8192])
def test_hdf5_is_read_under_any_name(mpjoin, total, user_block):
    with h5py.File("t.dat", "w", userblock_size=user_block) as file:
        file["a/v"] = [1, 2, 4]
    with open("t.dat", "r+b") as file:
        file.write(b"note\n" * (user_block // 5))
    assert total("t.dat").out == total("*.dat:/a", ranks=2).out == "7\n"
    assert "mix" in total("t.dat", write("t.csv", TABLE), status=1).error


def test_hdf5_in_a_stream_is_refused(mpjoin, total):
    mpjoin("convert", write("t.csv", TABLE), "-o", "t.h5")
    assert "HDF5" in total("-", stdin=Path("t.h5").read_bytes(), status=1).error
    assert "HDF5" in total(write("t.h5.gz", gzip.compress(Path("t.h5").read_bytes())), status=1).error


# ---- Encodings ----

NAMES = "名字,n\r\n" + "小米😀,1\r\nZoë,2\r\n" * 20000
NAME_TOTALS = "Zoë\t40000\n小米😀\t20000\n"
BY_NAME = ["--by", "c1", "--agg", "sum(n)"]


@pytest.mark.parametrize("encoding", ["UTF-16LE", "UTF-16BE", "UTF-32LE", "UTF-32BE"])
def test_wide_text_needs_a_mark_or_its_name(mpjoin, encoding):
    marked = ("\ufeff" + NAMES).encode(encoding)
    assert mpjoin("aggregate", write("marked.csv", marked), *BY_NAME).out == NAME_TOTALS
    write("t.csv", NAMES.encode(encoding))
    assert f"--encoding {encoding}" in mpjoin("aggregate t.csv", status=1).err
    assert mpjoin("aggregate", "t.csv", *BY_NAME, "--encoding", encoding).out == NAME_TOTALS


def test_an_encoding_is_converted_below_a_compression_and_from_a_pipe(mpjoin):
    packed = gzip.compress(NAMES.encode("gb18030"))
    assert (
        mpjoin("aggregate", "-", *BY_NAME, "--encoding", "GB18030", stdin=packed, ranks=2).out == NAME_TOTALS
    )


def test_a_mark_counts_for_more_than_the_option(mpjoin):
    for encoding in "latin1", "utf-8-sig", "utf-16":
        write(f"in/{encoding}", "Zoë\n".encode(encoding))
    assert mpjoin("wordcount in --encoding latin-1").out == "Zoë\t3\n"
    assert mpjoin("wordcount in/utf-16 in/utf-8-sig --encoding utf-8").out == "Zoë\t2\n"


def test_a_wrong_encoding_is_refused(total):
    assert (
        "no encoding named 'klingon'" in total(write("t.csv", TABLE), "--encoding", "klingon", status=2).error
    )
    assert "not UTF-16" in total("t.csv", "--encoding", "UTF-16", status=1).error
    write("t.csv", TABLE.decode().encode("utf-16-be"))
    assert "UTF-16BE" in total("t.csv", "--encoding", "UTF-16LE", status=1).error


@pytest.mark.parametrize("ranks", [1, 2])
def test_invalid_bytes_are_placed(mpjoin, ranks):
    write("t.csv", NAMES.encode("gb18030") + b"a\xff,1\r\n")
    error = mpjoin("aggregate t.csv --encoding GB18030", ranks=ranks, status=1).error
    assert error == "mpjoin: t.csv:40002: the byte 0xff begins no character of GB18030"


def test_text_that_ends_within_a_character(mpjoin):
    write("t.txt", "a\nb\n".encode("utf-16")[:-1])
    assert "t.txt:2: the file ends within a character" in mpjoin("wordcount t.txt", status=1).error


# ---- Inputs that change ----


def replace(path):
    os.replace(shutil.copy2(path, "copy"), path)


def rewrite_and_restore_the_time(path, text=TABLE.replace(b"4", b"5")):
    status = os.stat(path)
    write(path, text)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


CHANGES = {
    "was replaced": replace,
    "was rewritten while": lambda path: write(path, TABLE.replace(b"4", b"x")),
    "was rewritten, or": rewrite_and_restore_the_time,
    "grew": lambda path: write(path, TABLE + b"d,8\n"),
    "was removed": os.remove,
}


def change_during(job, change, ranks):
    """The job lists its files, and then waits at the pipe."""
    os.mkfifo("pipe")
    process = start([PROGRAM, *job.split()], ranks=ranks)
    with open("pipe", "wb") as pipe:
        change()
        pipe.write(TABLE)
    return finish(process, status=1).error


@pytest.mark.parametrize("how, ranks", zip(CHANGES, [1, 3, 1, 2, 1]))
def test_an_input_that_changes_stops_the_job(how, ranks):
    write("t.csv", TABLE)
    error = change_during("aggregate pipe t.csv --agg sum(v)", lambda: CHANGES[how]("t.csv"), ranks)
    assert f"t.csv: the file {how}" in error


@pytest.mark.parametrize("lookup", ["t.csv", "t.h5:/data"])
def test_a_lookup_table_that_changes_stops_the_job(lookup):
    write("t.csv", TABLE)
    with h5py.File("t.h5", "w") as file:
        file["data/k"] = [b"a"]
    error = change_during(f"join pipe {lookup} --on k", lambda: replace(lookup.split(":")[0]), 1)
    assert f"{lookup}: the file was replaced" in error
