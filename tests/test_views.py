"""Files that are large enough to be mapped."""

import os
import random
import time
from collections import Counter

import pytest
from conftest import PROGRAM, finish, read, start, write


@pytest.mark.parametrize("line_end", ["\r\n", "\r"])
def test_rows_cross_the_edges_of_views(mpjoin, line_end):
    draw = random.Random(5)
    notes = ["", "plain", '"two\nlines"', '"a, ""b"""', "x" * 70]
    rows = [(draw.randrange(5), draw.randrange(10**6), draw.choice(notes)) for _ in range(997)] * 300
    rows.insert(200_000, (5, 1, "y" * 5_000_000))
    write("in.csv", line_end.join(["key,n,note", *(f"{key},{n},{note}" for key, n, note in rows)]))
    totals = Counter()
    for key, n, note in rows:
        totals[key] += n + len(note.strip('"').replace('""', '"')) + note.endswith('"""')
    query = "select key, sum(n + coalesce(length(note), 0)) from 'in.csv' group by key order by key"
    for ranks in 1, 2:
        result = mpjoin("sql", query, ranks=ranks)
        assert result.out == "".join(f"{key}\t{totals[key]}\n" for key in sorted(totals))


def test_words_and_datasets(mpjoin):
    mpjoin("generate orders --rows 300000 --keys 50 -o in.txt")
    mpjoin("convert in.txt -o in.h5")
    with open("in.txt") as text:
        words = text.read().split()
    counts = Counter(words[2::4])
    assert mpjoin("aggregate in.h5 --by 3 --agg count()").out == "".join(
        f"{key}\t{counts[key]}\n" for key in sorted(counts))
    assert mpjoin("wordcount in.txt").out == "".join(f"{w}\t{n}\n" for w, n in sorted(Counter(words).items()))


def skip_without_views(name):
    with open(name, "rb") as file:
        try:
            os.preadv(file.fileno(), [bytearray(1)], 0, os.RWF_NOWAIT)
        except OSError:
            pytest.skip("this file system is read without views")


@pytest.mark.parametrize("name, column", [("in.txt", "c4"), ("in.h5", "quantity")])
def test_file_shrinks_under_its_view(mpjoin, name, column):
    """Each row has many matches, so the job is slow."""
    mpjoin(f"generate orders --rows 400000 --keys 1 -o {name}")
    skip_without_views(name)
    write("right.txt", "1 1\n" * 2000)
    job = start([PROGRAM, *f"join {name} right.txt --on 3=1 --where left.{column}+right.c2<0".split()])
    while name not in read(f"/proc/{job.pid}/maps"):
        assert job.poll() is None, job.stderr.read()
        time.sleep(0.005)
    os.truncate(name, 0)
    result = finish(job, status=1)
    assert f"{name}: the file shrank" in result.error and not result.out


def test_file_shrinks_on_its_way_to_a_command(mpjoin):
    mpjoin("generate orders --rows 400000 -o in.txt")
    mapper = "head -c 700000 >/dev/null; truncate -s 0 in.txt; cat"
    assert "in.txt: the file shrank" in mpjoin("stream", "in.txt", "--mapper", mapper, status=1).error
