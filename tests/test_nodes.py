"""Every job on several nodes that talk over TCP, and what the ranks of one node share."""

import os
import re
import signal
from pathlib import Path

import pytest
from cluster import LOCAL_DISK, NODES, Cluster
from conftest import MOST_RANKS, PROGRAM, SANITIZED, finish, read, read_json, run, start, write
from tripwire import trip_fixture, wait_for  # noqa: F401

SMALL = {"MPJOIN_TEST_BLOCK": 20_000}
TIGHT = {**SMALL, "MPJOIN_TEST_BUDGET": 1_000_000}

JOBS = {
    "sales-broadcast": "sales orders.csv products.csv --strategy broadcast",
    "sales-repartition": "sales orders.h5 products.csv --strategy repartition",
    "join-broadcast": "join orders.csv products.csv --on product_id --how full --strategy broadcast",
    "join-repartition": "join orders.csv products.csv --on product_id --how full --strategy repartition",
    "aggregate": "aggregate orders.csv --join products.csv --on product_id --top 3 --per month "
    "--by 'year_month(date) as month, name' --agg 'avg(quantity * price), count(*)'",
    "wordcount": "wordcount text.txt.gz text.txt",
    "topn": "topn orders.csv --order quantity --per product_id --top 2",
    "convert": "convert orders.csv",
    "generate": "generate orders --rows 30000",
}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("cluster")) as hosts:
        yield hosts


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tables")
    for name in "orders.csv", "orders.h5", "products.csv", "text.txt", "text.txt.gz":
        recipe = f"{name.split('.')[0]} --rows 20000 --keys 8000 -o {name}" + " --skew 1" * (
            "prod" not in name
        )
        run([PROGRAM, "generate", *recipe.split()], cwd=folder)
    return folder


@pytest.fixture
def spread(cluster, tables):
    """Runs mpjoin across the nodes, in a folder that holds the tables. The options are Cluster.mpirun's."""
    for path in tables.iterdir():
        os.symlink(path, path.name)
    return lambda words, **options: cluster.mpirun(f"'{PROGRAM}' {words}", **options)


@pytest.mark.parametrize("job", JOBS)
def test_a_file_has_the_bytes_of_one_rank(mpjoin, spread, job):
    spread(f"{JOBS[job]} -o got.csv --stats s.json --tmp {LOCAL_DISK}", env=TIGHT)
    mpjoin(f"{JOBS[job]} -o want.csv")
    assert read("got.csv") == read("want.csv")
    assert (read_json("s.json")["nodes"], read_json("s.json")["ranks"]) == (3, 6)


@pytest.mark.parametrize("output", ["-", "parts/", "out.h5", "out.csv.gz"])
@pytest.mark.parametrize("job", ["sales-repartition", "join-broadcast"])
def test_other_outputs_hold_the_same_rows(mpjoin, spread, job, output):
    got = spread(f"{JOBS[job]} -o {output}", ranks=(1, 3, 2), env=SMALL).out
    if output == "parts/":
        assert len(os.listdir(output)) == 6 + 1
        got = "".join(map(read, sorted(Path(output).iterdir())))
    elif output != "-":
        got = mpjoin("convert", output).out
    assert got == mpjoin(JOBS[job]).out


def test_hdf5_text_of_very_unlike_lengths(mpjoin, spread):
    write(
        "in.csv",
        "n,text\n" + "".join(f"{i}.50,{'x' * (90_000 if i == 7000 else i % 9)}\n" for i in range(20000)),
    )
    spread("convert in.csv -o out.h5", env=SMALL)
    assert mpjoin("convert out.h5").out == mpjoin("convert in.csv").out


def test_hdf5_with_more_columns_than_pages_are_held(mpjoin, spread):
    rows = (",".join(str(row * column) for column in range(90)) for row in range(3000))
    write("in.csv", "\n".join(rows))
    spread("convert in.csv -o out.h5", env=SMALL)
    assert mpjoin("convert out.h5").out == mpjoin("convert in.csv").out


# The table fits a rank's budget only as its share of a node's copy.
SHARED = "sales orders.csv products.csv --strategy broadcast --stats s.json"
SHARED_BUDGET = {"MPJOIN_TEST_BUDGET": 900_000}


def test_each_node_shares_one_table(mpjoin, spread):
    want = mpjoin(SHARED, env=SHARED_BUDGET).out
    assert read_json("s.json")["strategy"] == "repartition"
    assert spread(f"{SHARED} --overwrite", ranks=(2, 3, 2), env=SHARED_BUDGET).out == want
    assert read_json("s.json")["strategy"] == "broadcast"


def test_a_node_without_room_to_share_makes_all_repartition(mpjoin, cluster, spread):
    cluster.on("node3", "mount -t tmpfs -o size=64k none /dev/shm")
    try:
        elsewhere = {"OMPI_MCA_btl_vader_backing_directory": LOCAL_DISK, "UCX_TLS": "self,tcp"}
        got = spread(SHARED, env={**SHARED_BUDGET, **elsewhere}).out
    finally:
        cluster.on("node3", "umount /dev/shm")
    assert read_json("s.json")["strategy"] == "repartition"
    assert got == mpjoin("sales orders.csv products.csv").out


def test_a_checkpoint_moves_to_other_nodes(mpjoin, spread, trip):
    job = f"{JOBS['aggregate']} --checkpoint saved"
    spread(job, ranks=(2, 2), env={**SMALL, **trip("pread", "orders.csv", 5)}, status=75)
    assert spread(job, ranks=(1, 1, 3)).out == mpjoin(JOBS["aggregate"]).out


# ---- Failing ranks ----


def assert_nothing_is_left(cluster):
    assert not [name for name in os.listdir() if "out" in name]
    wait_for(lambda: not cluster.on("node1", "grep -sx mpjoin /proc/*/comm; true"), "the ranks to end")
    for node in NODES:
        assert not cluster.on(node, f"find {LOCAL_DISK} /dev/shm -name '*mpjoin*'")


def test_a_bad_row_on_another_node(mpjoin, cluster, spread):
    write("bad.csv", read("orders.csv") + "1,20240101,1,many\n")
    job = "sales bad.csv products.csv -o out.csv"
    assert spread(job, env=SMALL, status=1).error == mpjoin(job, status=1).error
    assert_nothing_is_left(cluster)


def test_a_full_disk_on_one_node(cluster, spread):
    for node, size in zip(NODES, ["64m", "64m", "16k"]):
        cluster.on(node, f"mkdir {LOCAL_DISK}/small && mount -t tmpfs -o size={size} none {LOCAL_DISK}/small")
    job = f"{JOBS['join-repartition']} -o out/ --tmp {LOCAL_DISK}/small"
    assert "No space left" in spread(job, env={"MPJOIN_TEST_BUDGET": 300_000}, status=1).error
    assert_nothing_is_left(cluster)


@pytest.mark.parametrize("option", ["-o", "--checkpoint"])
def test_a_path_that_only_one_node_sees(spread, option):
    failed = spread(f"topn orders.csv --order quantity {option} {LOCAL_DISK}/mine", status=1)
    assert f"{LOCAL_DISK}/mine" in failed.error and "all nodes share" in failed.err


def test_an_input_that_only_one_node_sees(cluster, spread):
    cluster.on("node1", f"cp '{Path('orders.csv').resolve()}' {LOCAL_DISK}")
    assert f"{LOCAL_DISK}/orders.csv" in spread(f"convert {LOCAL_DISK}/orders.csv", env=SMALL, status=1).error


def test_a_killed_rank_ends_the_job_without_output(spread, trip):
    kill = trip("fsync", "part-r-00005", 1, signal.SIGKILL)
    assert spread("convert orders.csv -o out/", env={**SMALL, **kill}, status=None).status
    assert not Path("out").exists()


# ---- One node; needs no root ----


def shared_tables(pid):
    """The inode, size and proportional share (both in KiB) of each table that a process shares."""
    pattern = r"(\d+) +/dev/shm/mpjoin-.*\nSize: +(\d+) kB\n(?:.*\n)*?Pss: +(\d+)"
    return [tuple(map(int, found)) for found in re.findall(pattern, read(f"/proc/{pid}/smaps"))]


@pytest.mark.skipif(MOST_RANKS < 16 or SANITIZED, reason="too many ranks for MPICH or the sanitizers")
def test_sixteen_ranks_hold_one_copy_of_the_products(mpjoin, trip):
    mpjoin("generate products --keys 300000 --key-kind uuid -o products.txt")
    mpjoin("generate orders --keys 300000 --key-kind uuid --rows 300000 -o orders.txt")
    job = "join orders.txt products.txt --on 3=1 --strategy broadcast"
    waits = trip("pwrite", "got.txt*/new", marker="waiting")
    command = [PROGRAM, *job.split(), "-o", "got.txt"]
    launcher = start(command, ranks=16, env={"MPJOIN_TEST_BUDGET": 16 << 20, **waits})
    try:
        wait_for(lambda: Path("waiting").exists() or launcher.poll() is not None, "a rank to wait")
        ranks = read(f"/proc/{launcher.pid}/task/{launcher.pid}/children").split()
        tables = [table for pid in ranks for table in shared_tables(pid)]
    finally:
        launcher.send_signal(signal.SIGUSR1)
        finish(launcher)
    inodes, sizes, shares = zip(*tables)
    assert len(tables) == 16 and len(set(inodes)) == 1
    assert sizes[0] * 1024 > 16 << 20, "no rank's budget could hold the table"
    assert sizes[0] / 2 < sum(shares) < 2 * sizes[0]  # the shares change while they are read
    assert read("got.txt") == mpjoin(job).out
