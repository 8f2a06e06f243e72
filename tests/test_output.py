"""Text output: its formats, directories and compression, and what may be replaced."""

import csv
import fcntl
import gzip
import io
import os
import random
import shutil
import stat
import subprocess
from pathlib import Path

import pytest
from conftest import MOST_RANKS, PROGRAM, finish, read, run, start, write

SMALL = "k,v\na,1\nb,2\n"
SMALL_TEXT = "a\t1\nb\t2\n"


def everything():
    return sorted(str(path) for path in Path().rglob("*"))


def parse(text, delimiter=","):
    csv.field_size_limit(1 << 30)
    return list(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter))


def all_quoted(rows):
    return "".join(",".join('"' + field.replace('"', '""') + '"' for field in row) + "\n" for row in rows)


def as_text(rows):
    escapes = str.maketrans({"\t": "\\t", "\n": "\\n", "\r": "\\r"})
    return "".join("\t".join(field.translate(escapes) for field in row) + "\n" for row in rows)


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """A table of several waves of blocks."""
    text = "n,word\n" + "".join(f"{n},{'w' * (n % 97)}x\n" for n in range(700_000))
    return write(tmp_path_factory.mktemp("large") / "large.csv", text), text


@pytest.mark.parametrize(
    "field, printed",
    [
        ("plain words", "plain words"),
        ("a;b|c\td", "a;b|c\td"),
        ("a,b", '"a,b"'),
        ('12" nail', '"12"" nail"'),
        ("a\nb", '"a\nb"'),
        ("a\rb", '"a\rb"'),
        (" a", '" a"'),
        ("a\t", '"a\t"'),
        ("fifteen bytes. ", '"fifteen bytes. "'),
        ("more than fifteen bytes ", '"more than fifteen bytes "'),
        ("more than fifteen bytes, by far", '"more than fifteen bytes, by far"'),
    ],
)
def test_csv_quotes_only_what_needs_it(mpjoin, field, printed):
    write("in.csv", all_quoted([["k", "v"], [field, "1"]]))
    assert mpjoin("convert in.csv --format csv").out == f"k,v\n{printed},1\n"


@pytest.mark.parametrize(
    "table",
    ['k,v\n"",\na,\n', 'k\n"a;b"\n""\n"c|d"\n', '"\ufeffk",v\na,1\n', '"a;b",v\nc;d,1\ne;f,2\n'],
)
def test_csv_that_would_not_read_back_without_quotes(mpjoin, table):
    write("in.csv", table)
    assert mpjoin("convert in.csv --header yes --delimiter , --format csv").out == table


@pytest.mark.parametrize("isa", ["", "scalar"])
@pytest.mark.parametrize("width", [2, 8, 11])
def test_rare_marks_are_found_anywhere(mpjoin, width, isa):
    rng = random.Random(width)
    rows = [[f"x{'y' * rng.randrange(15)}" for _ in range(width)] for _ in range(30_000)]
    for row in rng.sample(rows, 150):
        field = list("z" * rng.choice([*range(1, 40), 70_000]))
        field[rng.choice([0, -1, rng.randrange(len(field))])] = rng.choice('\t\n\r," ')
        row[rng.randrange(width)] = "".join(field)
    table = [[f"h{n}" for n in range(width)], *rows]
    write("in.csv", all_quoted(table))
    env = {"MPJOIN_ISA": isa} if isa else {}
    assert mpjoin("convert in.csv", env=env).out == as_text(rows)
    for name, delimiter in (("out.csv", ","), ("out.tsv", "\t")):
        mpjoin(f"convert in.csv -o {name}", env=env)
        assert parse(read(name), delimiter) == table
        assert mpjoin(f"convert {name}").out == as_text(rows)


@pytest.mark.parametrize("ranks", [1, 2, 3][:MOST_RANKS])
def test_every_destination_gets_the_same_bytes(mpjoin, large, ranks):
    path, text = large
    for name in ("out.csv", "out.csv.gz", "out.csv.zst", "out/"):
        mpjoin(f"convert {path} --format csv --memory 64M -o {name}", ranks=ranks)
    parts = [f"part-r-{n:05}.csv" for n in range(ranks)]
    assert sorted(os.listdir("out")) == ["_SUCCESS", *parts]
    header = "n,word\n"
    assert all(read(f"out/{part}").startswith(header) for part in parts)
    results = {
        "file": read("out.csv"),
        "parts": header + "".join(read(f"out/{part}")[len(header):] for part in parts),
        "gzip": gzip.decompress(Path("out.csv.gz").read_bytes()).decode(),
        "zstd": mpjoin("convert out.csv.zst --format csv").out,
        "printed": mpjoin(f"convert {path} --format csv --memory 64M", ranks=ranks).out,
    }
    assert [name for name, result in results.items() if result != text] == []


@pytest.mark.parametrize("ranks", [1, 3])
def test_empty_results(mpjoin, ranks):
    write("in.csv", SMALL)
    for name in ("out.txt", "out.csv", "out.gz"):
        mpjoin(f"convert in.csv --where 'v > 2' -o {name}", ranks=ranks)
    assert (read("out.txt"), read("out.csv")) == ("", "k,v\n")
    assert run(["gzip", "-dc", "out.gz"]).out == ""


@pytest.mark.parametrize("ranks", [1, 3])
def test_table_aligns_escapes_and_draws_bars(mpjoin, ranks):
    write("in.csv", 'name,n\n小米,240\n"a\x1b[2J\n",125\nb,-20\n')
    want = [
        "name          n",
        "小米        240  " + "█" * 24,
        "a\\x1b[2J\\n  125  " + "█" * 12 + "▌",
        "b           -20  ░░",
    ]
    assert mpjoin("topn in.csv --order n --format table", ranks=ranks).out.splitlines() == want
    mpjoin("topn in.csv --order n --format table -o out.gz", ranks=ranks)
    assert gzip.decompress(Path("out.gz").read_bytes()).decode().splitlines() == want


@pytest.mark.parametrize(
    "options, words",
    [
        ("-o old.txt", "--overwrite"),
        ("-o parts/", "--overwrite"),
        ("-o ./in.csv --overwrite", "input"),
        ("-o soft --overwrite", "input"),
        ("-o hard --overwrite", "input"),
        ("-o papers/ --overwrite", "thesis"),
        ("-o parts --overwrite", "is a directory"),
        ("-o old.txt/ --overwrite", "Not a directory"),
        ("-o absent/out.txt", "No such file"),
        ("-o loop --overwrite", "symbolic links"),
        ("-o new.txt --stats ./new.txt", "two outputs"),
        ("-o parts/ --stats parts/stats.json --overwrite", "two outputs"),
        ("-o ''", "empty"),
        ("-o new.JSON", "does not write .json"),
        ("-o new.orc/", "does not write .orc"),
        ("-o new.csv.gz/", "does not write .gz parts"),
        ("-o new.csv.bz2 --format csv", "does not write .bz2"),
        ("--rejects new.jsonl.gz", "does not write .jsonl"),
    ],
)
def test_refusals_change_nothing(mpjoin, options, words):
    files = {"in.csv": SMALL, "old.txt": "old", "parts/part-r-00000": "old", "papers/thesis": "old"}
    for name, content in files.items():
        write(name, content)
    os.symlink("in.csv", "soft")
    os.symlink("loop", "loop")
    os.link("in.csv", "hard")
    before = everything()
    results = [mpjoin(f"convert in.csv {options}", ranks=ranks, status=None) for ranks in (1, 2)]
    assert all(result.status in (1, 2) for result in results)
    assert words in results[0].error and results[0].error == results[1].error
    assert everything() == before and {name: read(name) for name in files} == files


def test_directory_that_holds_an_input_is_kept(mpjoin):
    write("out/part-r-00000", SMALL_TEXT)
    assert "input" in mpjoin("convert out -o out/ --overwrite", status=2).error


def test_overwriting_leaves_no_old_parts(mpjoin):
    write("in.csv", SMALL)
    mpjoin("convert in.csv -o out/", ranks=3)
    mpjoin("convert in.csv -o out/ --overwrite --format csv", ranks=2)
    mpjoin("convert in.csv -o out/ --overwrite")
    assert everything() == ["in.csv", "out", "out/_SUCCESS", "out/part-r-00000"]


@pytest.mark.parametrize("form, header", [("csv", "k,v\n"), ("tsv", "k\tv\n")])
def test_empty_parts_have_the_header_and_are_read_back(mpjoin, form, header):
    write("in.csv", SMALL)
    mpjoin(f"convert in.csv --format {form} -o out/", ranks=3)
    assert read(max(Path("out").glob(f"part-*.{form}"))) == header
    assert mpjoin("convert out --format csv").out == SMALL


def test_a_chosen_format_outranks_the_name(mpjoin):
    write("in.csv", SMALL)
    mpjoin("convert in.csv -o out.nc --format csv")
    assert read("out.nc") == SMALL


@pytest.mark.parametrize("control", "\u061c\u200f\u2028\u202e\u2066")
def test_controls_of_direction_are_escaped(mpjoin, control):
    escaped = "".join(f"\\x{byte:02x}" for byte in control.encode())
    write("in.csv", f"k,v\na{control},1\n")
    write("prices.csv", f"k,name,price\na{control},b{control},1\n")
    shown = mpjoin("sales in.csv prices.csv --on k --revenue price --format table")
    for text in shown.out, shown.err, mpjoin("convert", f"no{control}.csv", status=1).err:
        assert escaped in text and control not in text


def test_link_and_permissions_survive(mpjoin):
    write("in.csv", SMALL)
    os.chmod(write("far/old.txt", "old"), 0o600)
    os.symlink("far/old.txt", "link")
    os.symlink("new.txt", "far/dangling")
    mpjoin("convert in.csv -o link --overwrite")
    mpjoin("convert in.csv -o far/dangling")
    assert os.path.islink("link") and read("far/old.txt") == read("far/new.txt") == SMALL_TEXT
    assert stat.S_IMODE(os.stat("link").st_mode) == 0o600


def test_longest_name(mpjoin):
    write("in.csv", SMALL)
    mpjoin("convert in.csv -o " + "é" * 127)
    assert read("é" * 127) == SMALL_TEXT


def test_fifo_is_written_not_replaced(mpjoin):
    write("in.csv", SMALL)
    os.mkfifo("fifo")
    reader = start(["timeout", "60", "cat", "fifo"])
    mpjoin("convert in.csv -o fifo --overwrite", ranks=2)
    assert finish(reader).out == SMALL_TEXT and stat.S_ISFIFO(os.stat("fifo").st_mode)


def test_link_to_redirected_standard_output_appends():
    write("in.csv", SMALL)
    os.symlink("/proc/self/fd/1", "stdout")
    with open(write("log", "before\n"), "a") as log:
        run([PROGRAM, "convert", "in.csv", "-o", "stdout", "--overwrite"], stdout=log)
    assert read("log") == "before\n" + SMALL_TEXT


def test_failed_job_prints_nothing_and_keeps_the_old_output(mpjoin, large):
    write("in.csv", large[1] + "too,many,fields\n")
    write("out.txt", "old")
    assert mpjoin("convert in.csv", ranks=2, status=1).out == ""
    mpjoin("convert in.csv -o out.txt --overwrite", ranks=2, status=1)
    assert everything() == ["in.csv", "out.txt"] and read("out.txt") == "old"


def test_failure_after_the_renames_takes_them_back():
    write("in.csv", SMALL)
    write("stats.json", "old")
    command = [PROGRAM, *"convert in.csv --stats stats.json --rejects bad.csv --overwrite".split()]
    with open("/dev/full", "w") as full:
        assert "No space left" in run(command, stdout=full, status=1).error
    assert everything() == ["in.csv", "stats.json"] and read("stats.json") == "old"


def test_file_that_appears_during_the_job_is_not_replaced():
    job = start([PROGRAM, "convert", "-", "-o", "out.txt"], stdin=subprocess.PIPE)
    while not list(Path().glob(".out.txt.*/new")):
        job.stdin.write(SMALL_TEXT.encode() * 10_000)
    write("out.txt", "another's")
    assert "--overwrite" in finish(job, status=2).error
    assert everything() == ["out.txt"] and read("out.txt") == "another's"


def test_leftovers_of_dead_jobs_only_are_removed(mpjoin):
    write("in.csv", SMALL)
    write(".out.mpjoin-killed/new/part-r-00000", "half")
    with open(write(".out.mpjoin-living/lock", "")) as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        mpjoin("convert in.csv -o out")
    assert sorted(os.listdir()) == [".out.mpjoin-living", "in.csv", "out"]


def test_old_output_returns_after_a_kill_between_renames(mpjoin):
    write("in.csv", SMALL)
    write(".out.mpjoin-killed/new/part-r-00000", "new")
    write(".out.mpjoin-killed/old/part-r-00000", "old")
    assert "--overwrite" in mpjoin("convert in.csv -o out/", status=2).error
    assert everything() == ["in.csv", "out", "out/part-r-00000"] and read("out/part-r-00000") == "old"


@pytest.mark.parametrize("name", ["out.txt", "out/", "out.gz", "out.h5"])
def test_full_disk(mpjoin, large, name):
    os.mkdir("small")
    mount = ["mount", "-t", "tmpfs", "-o", "size=64k", "none", "small"]
    if not shutil.which("mount") or run(mount, status=None).status:
        pytest.skip("needs the right to mount a tmpfs")
    try:
        error = mpjoin(f"convert {large[0]} -o small/{name}", ranks=3, status=1).error
        assert error == f"mpjoin: cannot write small/{name}: No space left on device"
        assert os.listdir("small") == []
    finally:
        run(["umount", "small"])
