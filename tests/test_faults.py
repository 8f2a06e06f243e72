"""What breaks around a job: disks, inputs, signals and ranks. test_injection.py fails single calls."""

import gzip
import os
import re
import select
import signal
import time
from glob import glob

import pytest
from conftest import MPICH, MPIEXEC, PROGRAM, finish, read, read_json, start, write
from mounts import needs_mounts, run_with_mount

# The endless jobs would take many minutes, so this tells a prompt end from a late one on any machine.
PATIENCE = 30
RANKS = pytest.mark.parametrize("ranks", [1, 3])


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def leftovers():
    return glob(".*mpjoin*") + glob("spill/*")


def endless_stream():
    write("endless.txt.gz", gzip.compress(b"1 1\n" * 4_000_000) * 2000)
    return "endless.txt.gz"


def endless_join():
    """Few rows, with 10^11 matches that are all filtered out."""
    write("left.txt", "1 1\n" * 50_000)
    write("right.txt", "1 1\n" * 2_000_000)
    return "join left.txt right.txt --on 1 --where left.c2+right.c2<0"


ENDLESS = {
    "stream": lambda: f"wordcount {endless_stream()}",
    "join": endless_join,
    "pipe": lambda: "wordcount pipe",
}


def start_job(arguments, ranks, **options):
    """Starts a job that would replace out.txt. Returns it and its ranks' process ids once it is at work."""
    write("out.txt", "old\n")
    os.mkdir("spill")
    noting = ["sh", "-c", 'echo $$ >pid-${OMPI_COMM_WORLD_RANK:-${PMI_RANK:-0}} && exec "$@"', "sh", PROGRAM]
    job = start([*noting, *f"{arguments} -o out.txt --overwrite --tmp spill".split()], ranks=ranks, **options)
    wait_for(lambda: glob(".out.txt.*/new"))
    time.sleep(0.5)
    return job, [int(read(f"pid-{rank}")) for rank in range(ranks)]


def assert_stops(job, cause):
    result = finish(job, status=None, timeout=PATIENCE)
    assert result.status != 0 and cause in result.error
    assert read("out.txt") == "old\n" and not leftovers()


@needs_mounts
@RANKS
@pytest.mark.parametrize("name", ["out.csv", "out.csv.gz", "out.h5", "parts/"])
def test_full_output_disk(mpjoin, name, ranks):
    mpjoin("generate orders --rows 100000 -o in.csv")
    old = name + "part-r-00000" * name.endswith("/")
    write(f"before/{old}", "old\n")
    os.mkdir("disk")
    result = run_with_mount("disk", "200k", f"convert in.csv -o disk/{name} --overwrite", ranks, status=1)
    assert name in result.error and "No space left" in result.error
    assert os.listdir("after") == [name.rstrip("/")] and read(f"after/{old}") == "old\n"


@needs_mounts
@RANKS
def test_full_spill_disk(mpjoin, ranks):
    mpjoin("generate text --rows 50000 --keys 1000000 -o in.txt")
    write("out.txt", "old\n")
    os.mkdir("disk")
    job = "wordcount in.txt --tmp disk -o out.txt --overwrite"
    result = run_with_mount("disk", "200k", job, ranks, status=1, env={"MPJOIN_TEST_BUDGET": 1 << 20})
    assert "disk: cannot write a spill file: No space left" in result.error and "--tmp" in result.err
    assert read("out.txt") == "old\n" and not os.listdir("after") and not leftovers()


@needs_mounts
@pytest.mark.parametrize("strategy, size", [("auto", "16m"), ("broadcast", "16m"), ("broadcast", "1m")])
@pytest.mark.large
def test_small_shared_memory(mpjoin, strategy, size):
    if MPICH and size == "1m":
        pytest.skip("MPICH itself needs more")
    mpjoin("generate orders --rows 500000 --keys 500000 --key-kind uuid -o orders.csv")
    mpjoin("generate products --keys 500000 --key-kind uuid -o products.csv")
    job = f"sales orders.csv products.csv --strategy {strategy} --memory 256M"
    assert run_with_mount("/dev/shm", size, job, ranks=3).out == mpjoin(job).out
    assert not os.listdir("after")


@RANKS
@pytest.mark.parametrize("name", ["in.txt", "in.txt.gz"])
def test_input_shrinks(mpjoin, name, ranks):
    """The job lists its files, and then waits at the pipe."""
    mpjoin(f"generate orders --rows 100000 -o {name}")
    write("out.txt", "old\n")
    os.mkfifo("pipe")
    job = start([PROGRAM, "convert", "pipe", name, "-o", "out.txt", "--overwrite"], ranks=ranks)
    with open("pipe", "w") as pipe:
        os.truncate(name, os.path.getsize(name) // 2)
        pipe.write("1\t20170710\t1\t1\n")
    assert_stops(job, f"{name}: the file shrank")


@RANKS
@pytest.mark.parametrize("work", ["stream", "join"])
def test_sigterm(work, ranks):
    job, pids = start_job(ENDLESS[work](), ranks)
    for pid in pids:
        os.kill(pid, signal.SIGTERM)
    assert_stops(job, "signal")


@pytest.mark.parametrize("work", ["stream", "join", "pipe"])
def test_sigterm_to_an_idle_rank(work):
    os.mkfifo("pipe")
    with open("pipe", "r+b", buffering=0):
        job, pids = start_job(ENDLESS[work](), 3)
        os.kill(pids[2], signal.SIGTERM)
        assert_stops(job, "signal")


@pytest.mark.parametrize("ranks", [1, 2])
def test_sigterm_to_the_launcher_is_no_success(ranks):
    job = start([MPIEXEC, "-n", ranks, PROGRAM, "wordcount", endless_stream(), "-o", "out.txt"])
    wait_for(lambda: glob(".out.txt.*/new"))
    job.terminate()
    assert finish(job, status=None, timeout=PATIENCE).status != 0
    assert not os.path.exists("out.txt")


@pytest.mark.parametrize("victim", [0, 1])
def test_killed_rank(mpjoin, victim):
    job, pids = start_job(ENDLESS["stream"](), 2)
    os.kill(pids[victim], signal.SIGKILL)
    assert finish(job, status=None, timeout=PATIENCE).status != 0
    assert read("out.txt") == "old\n" and not os.listdir("spill")

    write("in.txt", "a b a\n")
    mpjoin("wordcount in.txt -o out.txt --overwrite --stats stats.json", ranks=2)
    assert read("out.txt") == "a\t2\nb\t1\n" and read_json("stats.json")["rows_written"] == 2
    assert not leftovers()


def test_bad_row_while_another_rank_is_busy(mpjoin):
    write("in.txt", "2 1\n" * 200 + "2 x\n")
    result = mpjoin(f"aggregate in.txt {endless_stream()} --agg sum(c2)", ranks=2, status=1, timeout=PATIENCE)
    assert 'in.txt:201: c2: "x" is not a number' in result.error


@pytest.mark.parametrize("earlier", [False, True])
def test_bad_row_while_another_rank_is_in_an_endless_join(mpjoin, earlier):
    """The busy rank drops its join, but still finds a bad row of its own."""
    job = endless_join().replace("left.txt", "left")
    write("left/a.txt", read("left.txt") + "1 y\n" * earlier)
    write("left/b.txt", "2 1\n" * 200 + "2 x\n")
    a_file_each = {"MPJOIN_TEST_BLOCK": 210_000}
    result = mpjoin(job, ranks=2, status=1, timeout=PATIENCE, env=a_file_each)
    assert ('a.txt:50001: c2: "y"' if earlier else 'b.txt:201: c2: "x"') in result.error


@pytest.mark.parametrize("first", ["1 1\n", "2 1\n"], ids=["busy", "waiting"])
def test_progress_within_an_endless_join(first):
    """Rank 0 reports, whether it is in the join itself or waits for the rank that is."""
    arguments = endless_join().replace("left.txt", "left").split()
    write("left/a.txt", first * 50_000)
    os.rename("left.txt", "left/b.txt")
    job = start([PROGRAM, *arguments], ranks=2)
    try:
        assert select.select([job.stderr], [], [], PATIENCE)[0]
        assert re.match(rb"\[ +\d+ s\] (lookups|map)", job.stderr.readline())
    finally:
        job.terminate()
        finish(job, status=None)


def test_failed_write_while_another_rank_is_busy():
    """Rank 1 cannot spill, while rank 0 waits for a pipe that stays silent."""
    write("in.txt", " ".join(map(str, range(200_000))))
    write("out.txt", "old\n")
    os.mkfifo("pipe")
    command = [PROGRAM, "wordcount", "pipe", "in.txt", "-o", "out.txt", "--overwrite"]
    without_tmp = ["sh", "-c", 'TMPDIR=missing exec "$@"', "sh"]
    with open("pipe", "r+b", buffering=0):
        job = start([*without_tmp, *command], ranks=2, env={"MPJOIN_TEST_BUDGET": 65536})
        assert_stops(job, "missing: cannot create a spill file")
