"""Counts that pass 32 bits. Not run by ctest: see docs/testing.md. The inputs are links to one file."""

import os
import shutil

import pytest
from conftest import read_json, write

HOUR = 3600


@pytest.fixture
def copies():
    def make(content, count):
        write("in/0", content)
        for number in range(1, count):
            os.link("in/0", f"in/{number}")

    yield make
    shutil.rmtree("in")


def test_more_than_2_to_the_32_rows(mpjoin, copies):
    copies(b"7\n" * (2**25 - 1) + b"8\n", 129)
    job = "aggregate in --by c1 --agg 'count(*), sum(c1)' --stats stats.json"
    sevens = 129 * (2**25 - 1)
    assert sevens > 2**32
    assert mpjoin(job, ranks=2, timeout=HOUR).out == f"7\t{sevens}\t{7 * sevens}\n8\t129\t1032\n"
    assert read_json("stats.json")["rows_read"] == 129 * 2**25


def test_one_rank_sends_and_receives_more_than_4_gib(mpjoin, copies):
    """Each lookup sends about half of the rows, with their long texts, to the other rank."""
    rows, keys, lookups, count = 60_000, 5003, 8, 20
    texts = [letter * 1000 for letter in "abc"]
    table = [(texts[row % 3], [row * (7 + n) % keys for n in range(lookups)]) for row in range(rows)]
    copies("".join(f"{text} {' '.join(map(str, ids))}\n" for text, ids in table), count)
    write("weights.txt", "".join(f"{key} {3 * key}\n" for key in range(keys)))

    joins = " ".join(f"--join weights.txt --as w{n} --on input.c{n + 2}=c1" for n in range(lookups))
    weight = " + ".join(f"w{n}.c2" for n in range(lookups))
    job = f"aggregate in {joins} --by input.c1 --agg 'count(*), sum(coalesce(input.c2 + {weight}, 0))'"
    options = "--strategy repartition --memory 4G --tmp . --stats stats.json"
    result = mpjoin(f"{job} {options}", ranks=2, timeout=HOUR)
    totals = {group: sum(ids[0] + 3 * sum(ids) for text, ids in table if text == group) for group in texts}
    assert result.rows == [[text, str(count * rows // 3), str(count * totals[text])] for text in texts]
    ranks = read_json("stats.json")["per_rank"]
    assert min(ranks["bytes_sent"][0], ranks["bytes_received"][0]) > 2**32
