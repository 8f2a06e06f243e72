"""Two jobs on one output or one checkpoint: on one node, and on two whose locks are local."""

import os
import signal
from pathlib import Path

import pytest
from conftest import PROGRAM, finish, read, run, start, write
from tripwire import trip_fixture, wait_for  # noqa: F401

ANOTHER_NODE = """
#include <string.h>
int flock(int file, int how) { return 0; }
int gethostname(char *name, size_t size) { strncpy(name, "elsewhere", size); return 0; }
"""
SMALL = {"MPJOIN_TEST_BLOCK": 4096}
TOTALS = "aggregate in.csv --by k --checkpoint saved --checkpoint-every 0.000001"
COUNTS = "a\t3000\nb\t3000\n"
SAVING = ("rename", "mpjoin-manifest", 3)


@pytest.fixture(scope="module")
def elsewhere(tmp_path_factory):
    """The environment of a job that has another host name, and sees nobody's locks."""
    library = tmp_path_factory.mktemp("node") / "node.so"
    run(["cc", "-shared", "-fPIC", "-xc", "-", "-o", library], stdin=ANOTHER_NODE)
    return {"LD_PRELOAD": library, "ASAN_OPTIONS": "verify_asan_link_order=0", **SMALL}


@pytest.fixture(autouse=True)
def table(scratch):
    write("in.csv", "k,v\n" + "a,1\nb,2\n" * 3000)


@pytest.fixture
def held(trip):
    """held(job, call, path, count) starts a job that stops there, and returns a function to end it."""
    jobs = []

    def hold(words, *point):
        job = start([PROGRAM, *words.split()], env={**SMALL, **trip(*point, signal.SIGSTOP)})
        jobs.append(job)
        wait_for(lambda: job.poll() is not None or ") T " in read(f"/proc/{job.pid}/stat"), "the job to stop")
        assert job.poll() is None, finish(job, status=None).err

        def go_on(status=0):
            job.send_signal(signal.SIGCONT)
            return finish(job, status)

        return go_on

    yield hold
    for job in jobs:
        job.kill()


def kill_at(mpjoin, trip, words, *point, env=SMALL):
    mpjoin(words, env={**env, **trip(*point, signal.SIGKILL)}, status=-signal.SIGKILL)


@pytest.mark.parametrize("name", ["out", "out/"])
@pytest.mark.parametrize("point", [("fsync", "/new", 1), ("rename", "/out", 1)])
def test_both_replace_an_output(mpjoin, held, elsewhere, name, point):
    mpjoin(f"convert in.csv -o {name}")
    go_on = held(f"aggregate in.csv --by k -o {name} --overwrite", *point)
    mpjoin(f"convert in.csv -o {name} --overwrite", env=elsewhere)
    mpjoin(f"convert in.csv -o {name} --overwrite", ranks=2)
    go_on()
    assert mpjoin(f"convert {name}").out == COUNTS and sorted(os.listdir()) == ["in.csv", "out"]


def test_a_directory_that_appears_between_the_renames_is_replaced(mpjoin, held):
    mpjoin("convert in.csv -o out/")
    go_on = held("aggregate in.csv --by k -o out/ --overwrite", "rename", f"{os.getcwd()}/out", 1)
    mpjoin("convert in.csv -o out/")
    go_on()
    assert read("out/part-r-00000") == COUNTS and sorted(os.listdir()) == ["in.csv", "out"]


def test_a_job_that_may_not_overwrite_keeps_its_name(mpjoin, held):
    go_on = held("aggregate in.csv --by k -o out", "fsync", "/new", 1)
    assert "out: another job" in mpjoin("convert in.csv -o out --overwrite", ranks=2, status=2).error
    go_on()
    assert read("out") == COUNTS


def test_leftovers_of_another_node_stay_until_their_job_is_known_to_be_gone(mpjoin, trip, elsewhere):
    job = "convert in.csv -o out --overwrite"
    kill_at(mpjoin, trip, job, "fsync", "/new", 1, env={"SLURM_JOB_ID": 5})
    mpjoin(job, env={**elsewhere, "SLURM_JOB_ID": 6, "SLURM_RESTART_COUNT": 1})
    assert list(Path().glob(".out.*"))
    mpjoin(job, env={**elsewhere, "SLURM_JOB_ID": 5, "SLURM_RESTART_COUNT": 1})
    assert not list(Path().glob(".out.*"))

    kill_at(mpjoin, trip, job, "fsync", "/new", 1)
    os.utime(next(Path().glob(".out.*")), (0, 0))
    mpjoin(job, env=elsewhere)
    assert not list(Path().glob(".out.*"))


def test_a_checkpoint_in_use_is_refused(mpjoin, held, elsewhere):
    go_on = held(TOTALS, "fsync", "mpjoin-part", 1)
    assert "saved: another job" in mpjoin(TOTALS, ranks=2, status=1).error
    assert "saved: another job" in mpjoin(f"{TOTALS} --where v=1", env=elsewhere, status=1).error
    assert go_on().out == COUNTS and not os.path.exists("saved")


@pytest.mark.parametrize("point", [SAVING, ("fsync", "mpjoin-part-3", 1), ("pread", "in.csv", 4)])
def test_a_twin_on_another_node_finishes_first(mpjoin, held, elsewhere, point):
    go_on = held(TOTALS, *point)
    assert mpjoin(TOTALS, env=elsewhere).out == COUNTS
    assert go_on().out == COUNTS and not os.path.exists("saved")


def test_a_job_whose_twin_takes_its_parts_away_says_so(mpjoin, trip, held, elsewhere):
    kill_at(mpjoin, trip, TOTALS, *SAVING)
    go_on = held(TOTALS, "pread", "mpjoin-manifest", 3)
    assert mpjoin(TOTALS, env=elsewhere).out == COUNTS
    assert "saved: another job" in go_on(status=1).error


def test_a_killed_job_resumes_on_another_node(mpjoin, trip, elsewhere):
    kill_at(mpjoin, trip, TOTALS, *SAVING)
    resumed = mpjoin(f"{TOTALS} --stats -", env=elsewhere)
    assert resumed.out.startswith(COUNTS) and not os.path.exists("saved")
    assert int(resumed.out.split('"bytes_read":')[1].split(",")[0]) < os.path.getsize("in.csv") - 4096
