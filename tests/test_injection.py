"""Fails every allocation and file operation of small jobs in turn. The checks are in faults/main.c."""

import gzip
import os
from collections import Counter

import pytest
from conftest import BUILD, SANITIZED, TIMEOUT, quick_start, run, write

ORDERS = "order,day,product,quantity,note\n" + "".join(
    f"{row},2017-07-{1 + row % 28:02},p{row * 7 % 150},{row % 9}.5,the note of the order {row}\n"
    for row in range(400)
)
PRODUCTS = "product,name,price\n" + "".join(
    f"p{row},the product that is called {row % 140},{row}e{row % 25}\n" for row in range(160)
)
BAD = "order,day,product,quantity,note\n1,2017-07-01,p1,many,x\n2,too short\n3,2017-07-01,p1,1,y\n"

# Each with functions whose failure must have stopped the job, which shows that the run gets to them.
SCENARIOS = {
    "sales-broadcast": "posix_memalign mmap open pread pwrite fsync close rename renameat2 mkdtemp",
    "sales-repartition": "mkdir mkostemp rename",
    "join-broadcast": "pwrite",
    "join-repartition": "pwrite",
    "rejects": "pwrite",
    "wordcount": "opendir readdir stat",
    "topn": "pwrite",
    "hdf5": "pwrite fsync",
    "parquet": "pwrite fsync",
    "streams": "read write",
    "long-row": "mremap",
    "checkpoint-totals": "pread pwrite fsync rename",
    "checkpoint-top": "pread pwrite fsync rename",
    "reduce": "pread",
    "combine": "pread",
    "query": "opendir readdir pread pwrite",
    "arrays": "renameat2",
}
RANKS = os.environ.get("MPJOIN_FAULT_RANKS", "1" if SANITIZED else "2").split()
# A query makes thousands of calls, so it runs only on the first of these.
CASES = [(name, int(ranks)) for name in SCENARIOS for ranks in (RANKS[:1] if name == "query" else RANKS)]


@pytest.mark.parametrize("scenario, ranks", CASES)
def test_each_call_may_fail(mpjoin, scenario, ranks):
    write("orders.csv", ORDERS)
    write("products.csv", PRODUCTS)
    write("bad.csv", BAD)
    write("texts/a.txt", "".join(f"Été{number}x{number * 'o':.20} and " for number in range(700)))
    write("texts/b.txt.gz", gzip.compress(PRODUCTS.encode()))
    os.mkdir("spill")
    if scenario == "hdf5":
        mpjoin("convert orders.csv -o orders.h5")
    if scenario == "long-row":  # behind the first rows, which each trial would parse many times
        write("long.csv", "k,v\n" + "1,a\n" * 200 + "2," + "x" * 2_500_000 + "\n")

    command = [BUILD / "inject_faults", scenario]
    result = run(command, ranks=ranks, env=quick_start(ranks), timeout=5 * TIMEOUT)
    trials = Counter(result.out.splitlines())
    print(sum(trials.values()), "faults:", dict(trials))
    assert [call for call in SCENARIOS[scenario].split() if not trials[f"{call} failed"]] == []
