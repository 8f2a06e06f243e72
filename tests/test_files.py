"""Which files a path stands for, and how their bytes become text."""

import gzip

import pytest
from conftest import run, write

ROWS = [["nut", "1.5"], ["bolt", "20"], ["washer", "3"]]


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


@pytest.mark.parametrize("tool, suffix", [("gzip", "gz"), ("zstd", "zst")])
def test_compressed_files(mpjoin, tool, suffix):
    text = "".join(f"r{n} {n}\n" for n in range(50000))
    packed = "".join(run([tool, "-c"], stdin=half).out for half in (text[:99999], text[99999:]))
    assert (
        mpjoin("aggregate", write(f"t.{suffix}", packed), "--agg", "sum(c2)").out == f"{sum(range(50000))}\n"
    )
    assert f"cut.{suffix}" in mpjoin("aggregate", write(f"cut.{suffix}", packed[:-3]), status=1).error


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be"])
def test_utf16_is_named(mpjoin, encoding):
    assert (
        "UTF-16" in mpjoin("convert", write("t.csv", "part,mass\nnut,1\n".encode(encoding)), status=1).error
    )
