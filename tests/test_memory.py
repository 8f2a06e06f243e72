"""--memory holds, as measured from outside, for jobs that need several times as much."""

import filecmp
import os
import shlex
import shutil
import sys

import h5py
import numpy
import pytest
from conftest import MOST_RANKS, PROGRAM, SANITIZED, read, read_json, run, write
from mounts import needs_mounts, run_with_mount

MIB = 1 << 20
ROWS = 2_000_000

# A small process of its own, as a child starts with the peak of its parent.
METER = """
import os, sys
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(usage.ru_maxrss * 1024, file=open("peaks", "a"))
sys.exit(os.waitstatus_to_exitcode(status))
"""

JOBS = {
    "words": "wordcount data/text.txt",
    "groups": "aggregate data/orders.csv --by order_id,product_id --agg 'sum(quantity), min(date(date))'",
    "lookup": "sales data/orders.csv data/products.csv --by product_id,name",
    "broadcast-lookup": "sales data/orders.csv data/products.csv --strategy broadcast --top 5",
    "sorted-join": "join data/orders.csv data/products.csv --on product_id --how full",
    "hot-key": "join data/two.csv data/hot.csv --on product_id",
    "top-of-many-groups": "topn data/orders.csv --order quantity --per product_id --top 2",
    "huge-top": f"topn data/orders.csv --order quantity --top {ROWS}",
    "standard-output": "convert data/orders.csv -o -",
    "hdf5": "convert data/orders.csv -o out.h5",
    "long-rows": "convert data/long.csv",
    "long-keys": "aggregate data/long.csv --by text",
    "long-rows-ranked": "topn data/long.csv --order n --top 100",
    "long-rows-joined": "join data/long.csv data/long.csv --on n",
    "long-among-short-ranked": "topn data/mixed.csv --order n --per text --top 2",
    "long-among-short-joined": "join data/mixed.csv data/mixed.csv --on n",
    "hdf5-long-values-out": "convert data/diagonal.csv -o out.h5",
    "hdf5-long-values-in": "convert data/diagonal.h5",
    "hdf5-long-variable-strings": "convert data/strings.h5:/diagonal",
    "hdf5-many-variable-strings": "convert data/strings.h5:/dense",
    "wide": "convert data/wide.csv",
    "wide-ranked": "topn data/wide.csv --order x0 --top 3000",
    "wide-joined": "join data/wide.csv data/wide.csv --on x0",
    "wide-hdf5": "convert data/wide.csv -o out.h5",
}
# These need not spill.
STREAMED = {"long-rows", "wide", *(name for name in JOBS if ".h5" in JOBS[name].split()[1])}


def write_string_tables(folder):
    """In `diagonal`, each row has one long value, and each in another column."""
    columns = [["x" * (5 * MIB if row == column else 1) for row in range(28)] for column in range(28)]
    with open(folder / "diagonal.csv", "w") as file:
        file.writelines(",".join(row) + "\n" for row in [[f"x{n}" for n in range(28)], *columns])
    run([PROGRAM, "convert", "diagonal.csv", "--header", "yes", "-o", "diagonal.h5"], cwd=folder)
    with h5py.File(folder / "strings.h5", "w") as file:
        for n, column in enumerate(columns):
            file[f"diagonal/x{n}"] = column
        for n in range(150):
            file[f"dense/x{n}"] = ["y" * 2000] * 1000


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    for name, options in {
        "text.txt": f"text --rows {ROWS // 2} --keys {10 * ROWS}",
        "orders.csv": f"orders --rows {ROWS} --keys {ROWS} --key-kind long",
        "products.csv": f"products --keys {ROWS} --key-kind long",
        "hot.csv": f"orders --rows {ROWS} --keys 1 --key-kind long --extra-columns 8",
        "two.csv": "orders --rows 2 --keys 1 --key-kind long",
    }.items():
        run([PROGRAM, "generate", *options.split(), "-o", folder / name])
    with open(folder / "long.csv", "w") as file:
        file.write("n,text\n")
        file.writelines(f"{n * 7 % 20},{chr(ord('a') + n) * (8 * MIB - 8)}\n" for n in range(20))
    with open(folder / "mixed.csv", "w") as file:
        file.write("n,text\n")
        file.writelines(f"{n},{n}{'x' * (30 if n % 100_000 else 8 * MIB - 20)}\n" for n in range(1_200_000))
    with open(folder / "wide.csv", "w") as file:
        rest = ",".join(f"{n}.5" if n % 2 else f"word {n}" for n in range(4095))
        file.write(",".join(f"x{n}" for n in range(4096)) + "\n")
        file.writelines(f"{n * 7 % 4000},{rest}\n" for n in range(4000))
    write_string_tables(folder)
    yield folder
    shutil.rmtree(folder)


def measure(job, memory, ranks):
    """Leaves the output in the folder `memory`, and returns the highest peak of a rank and the statistics."""
    os.mkdir(memory)
    os.symlink("../data", f"{memory}/data")
    command = [sys.executable, "-S", "-c", METER, PROGRAM, *shlex.split(job)]
    with open(f"{memory}/printed", "w") as printed:
        options = ["--memory", memory, "--tmp", ".", "--stats", "stats.json", "--overwrite"]
        options += [] if " -o " in job else ["-o", "printed"]
        run([*command, *options], ranks=ranks, cwd=memory, stdout=printed)
    if "out.h5" in job:
        run([PROGRAM, "convert", "out.h5", "-o", "printed", "--overwrite"], cwd=memory)
    assert set(os.listdir(memory)) - {"out.h5"} == {"data", "peaks", "printed", "stats.json"}
    return max(map(int, read(f"{memory}/peaks").split())), read_json(f"{memory}/stats.json")


@pytest.mark.parametrize("name", JOBS)
def test_budget_holds(data, name):
    os.symlink(data, "data")
    peak, stats = measure(JOBS[name], "64M", ranks=2)
    measure(JOBS[name], "4G", ranks=1)
    is_same = filecmp.cmp("64M/printed", "4G/printed", shallow=False)
    shutil.rmtree("64M")
    shutil.rmtree("4G")
    print(f"{name}: {peak // MIB} MiB resident, {stats['bytes_spilled'] // MIB} MiB spilled")
    assert is_same and stats["rows_written"] and (stats["bytes_spilled"] or name in STREAMED)
    if SANITIZED:
        pytest.skip("the result is right, but a sanitizer's own memory hides the peak")
    assert peak <= 128 * MIB


@pytest.mark.skipif(MOST_RANKS < 16 or SANITIZED, reason="too many ranks for MPICH or the sanitizers")
def test_a_long_row_of_a_hot_key_is_not_held_once_for_each_rank():
    write("data/left.csv", "k,n\n" + "hot,1\n" * 100_000)
    write("data/right.csv", f"k,text\nhot,{'x' * (8 * MIB - 8)}\n")
    job = "join data/left.csv data/right.csv --on k --strategy repartition --where 'n > 1'"
    peak, stats = measure(job, "64M", ranks=16)
    assert stats["rows_filtered"] == 100_000 and stats["bytes_shuffled"] > 15 * 8 * MIB
    assert peak <= 128 * MIB


@pytest.mark.skipif(SANITIZED, reason="a sanitizer's own memory hides the peak")
@pytest.mark.parametrize("total, ranks", [("sum", 1), ("avg", 2)])
def test_thousands_of_totals(total, ranks):
    names = [f"x{n}" for n in range(4000)]
    write("data/in.csv", ",".join(["k", *names]) + "\n" + "".join(f"{k}{',17' * 4000}\n" for k in range(600)))
    totals = ",".join(f"{total}({name})" for name in names)
    peak, _ = measure(f"aggregate data/in.csv --by k --agg '{totals}'", "64M", ranks)
    assert read("64M/printed") == "".join(k + "\t17" * 4000 + "\n" for k in sorted(map(str, range(600))))
    assert peak <= 128 * MIB


@pytest.mark.skipif(SANITIZED, reason="a sanitizer's own memory hides the peak")
@pytest.mark.parametrize("layout, ranks", [("plain", 1), ("chunked", 2), ("compressed", 1), ("twins", 2)])
def test_thousands_of_hdf5_columns(mpjoin, layout, ranks):
    rows, names = range(1500), [f"x{n}" for n in range(4000)]
    texts = [f"{row}.50" if layout == "twins" else str(row) for row in rows]
    want = "".join("\t".join([text] * len(names)) + "\n" for text in texts)
    os.mkdir("data")
    if layout == "twins":
        mpjoin("convert", write("in.tsv", "\t".join(names) + "\n" + want), "-o", "data/in.h5")
    else:
        chunked = {"chunks": (100,)}
        storage = {"plain": {}, "chunked": chunked, "compressed": {**chunked, "compression": 1}}
        values = numpy.array(rows)
        with h5py.File("data/in.h5", "w") as file:
            for name in names:
                file.create_dataset(name, data=values, **storage[layout])
    peak, _ = measure("convert data/in.h5", "64M", ranks)
    print(f"{layout}: {peak // MIB} MiB resident")
    is_same = read("64M/printed") == want
    assert is_same and peak <= 128 * MIB


@pytest.mark.skipif(SANITIZED, reason="a sanitizer maps terabytes")
@pytest.mark.parametrize("option", ["-v", "-d"])
def test_default_follows_ulimit(option):
    write("in.txt", "a\n")
    run(["sh", "-c", f'ulimit {option} {1000 * 1024} && exec "$0" {SMALL_JOB}', PROGRAM])
    assert 64 * MIB <= read_json("stats.json")["memory_limit"] < 500 * MIB


def share_of(megabytes, ranks):
    return megabytes * MIB // 5 * 4 // ranks - 64 * MIB


SMALL_JOB = "wordcount in.txt --stats stats.json"


@pytest.mark.parametrize(
    "limits, ranks, budget",
    [
        ({"SLURM_MEM_PER_NODE": 500}, 1, share_of(500, 1)),
        ({"SLURM_MEM_PER_NODE": 500}, 2, share_of(500, 2)),
        ({"SLURM_MEM_PER_CPU": 150, "SLURM_CPUS_ON_NODE": 4}, 2, share_of(600, 2)),
        ({"SLURM_MEM_PER_NODE": 100}, 2, 64 * MIB),
    ],
)
def test_default_follows_slurm(mpjoin, limits, ranks, budget):
    write("in.txt", "a\n")
    mpjoin(SMALL_JOB, ranks=ranks, env=limits)
    assert read_json("stats.json")["memory_limit"] == budget


@needs_mounts
def test_default_follows_the_cgroup():
    """The limit stands on the topmost group, in the layouts of both versions."""
    write("in.txt", "a\n")
    write("before/memory.max", f"{400 * MIB}\n")
    write("before/memory/memory.limit_in_bytes", f"{400 * MIB}\n")
    run_with_mount("/sys/fs/cgroup", "1m", SMALL_JOB, ranks=2, env={"SLURM_MEM_PER_NODE": 500})
    assert read_json("stats.json")["memory_limit"] == share_of(400, 2)


def test_each_rank_counts_its_own_marks_in_a_shared_table(mpjoin):
    """A quarter of the table fits the budget, but not with four bytes more for each of its rows."""
    write("a.csv", "k,v\n" + "".join(f"{k:05},{k % 2}\n" for k in range(20_000)))
    write("b.csv", "k,v\n" + "".join(f"{k % 20_000:05},1\n" for k in range(60_000)))
    query = "select count(*) from 'a.csv' a semi join 'b.csv' b on a.k = b.k and a.v <> b.v"
    plan = mpjoin("sql", query, "--explain", ranks=4, env={"MPJOIN_TEST_BUDGET": 1_260_000}).out
    assert "right semi join" in plan and "more than the memory allows" in plan
