"""The scripts in slurm/, submitted as they are to a real Slurm of three nodes."""

import os
import re
import shutil
from pathlib import Path

import pytest
from cluster import LOCAL_DISK, Cluster
from conftest import MPIEXEC, PROGRAM, SOURCE, read, read_json, run, write
from tripwire import trip_fixture, wait_for  # noqa: F401

ODD = """it's a "b" $(c) *"""
ALL_NODES = ["--nodes=3", "--ntasks-per-node=2"]
ENDS = "COMPLETED", "FAILED", "CANCELLED", "TIMEOUT", "NODE_FAIL"
both_launchers = pytest.mark.parametrize("starter", ["srun", MPIEXEC], ids=["srun", "mpirun"])


class Slurm:
    def __init__(self, cluster, scripts):
        self.cluster, self.scripts = cluster, scripts

    def call(self, *command, env=None, status=0):
        settings = {"MPJOIN": PROGRAM, "MPJOIN_TMP": LOCAL_DISK, **(env or {})}
        return self.cluster.run(command, status, settings)

    def submit(self, script, *arguments, options=ALL_NODES, env=None):
        return self.call(
            "sbatch", "--parsable", *options, self.scripts / script, *arguments, env=env
        ).out.strip()

    def facts(self, job):
        return dict(re.findall(r"(\w+)=(\S*)", self.call("scontrol", "show", "job", job).out))

    def finish(self, job, status=0):
        """Waits for the job's end, checks its exit status unless that is None, and returns its log."""
        facts = wait_for(lambda: (now := self.facts(job))["JobState"] in ENDS and now, f"job {job}")
        log = "".join(map(read, Path().glob(f"*-{job}.log")))
        assert status is None or facts["ExitCode"] in (f"{status}:0", f"0:{status - 128}"), log
        assert (facts["JobState"] == "COMPLETED") == (status == 0), log
        return log

    def warn_and_restart(self, job):
        """Sends what --signal=B:USR1 sends, and spares the requeued job Slurm's two minutes' wait."""
        self.call("scancel", "--batch", "--signal=USR1", job)
        facts = wait_for(
            lambda: (now := self.facts(job))["JobState"] in ("PENDING", *ENDS) and now, "a requeue"
        )
        assert (facts["JobState"], facts["Restarts"]) == ("PENDING", "1"), read(f"mpjoin-{job}.log")
        assert not list(Path().glob("out.*"))
        # Nodes refuse a job that starts again within the second in which it was revoked.
        self.call("scontrol", "update", f"job={job}", "StartTime=now+2")


@pytest.fixture(scope="module")
def slurm(tmp_path_factory):
    folder = tmp_path_factory.mktemp("slurm")
    with Cluster(folder) as cluster:
        cluster.start_slurm()
        yield Slurm(cluster, shutil.copytree(SOURCE / "slurm", folder / "the user's scripts"))


@pytest.fixture
def sales(mpjoin):
    """Writes orders.txt and products.txt, and returns their result."""
    mpjoin("generate orders --rows 40000 -o orders.txt")
    mpjoin("generate products -o products.txt")
    return mpjoin("sales orders.txt products.txt").out


def wrapper(line):
    """A script that runs this line of shell, and then the program."""
    path = write(Path("wrapper").resolve(), f'#!/bin/sh\n{line}\nexec "{PROGRAM}" "$@"\n')
    path.chmod(0o755)
    return path


# ---- job.sbatch ----


@both_launchers
def test_a_job_runs_on_all_nodes_with_odd_paths(slurm, mpjoin, sales, starter):
    os.rename("orders.txt", ODD)
    job = ["aggregate", ODD, "--by", "c1, c3", "--where", "c2 > '2024-02-01'"]
    env = {"MPJOIN_LAUNCHER": starter, "MPJOIN_TEST_BUDGET": 300_000}
    slurm.finish(slurm.submit("job.sbatch", *job, "-o", f"{ODD}.out", "--stats", "s.json", env=env))
    assert read(f"{ODD}.out") == mpjoin(*job).out
    stats = read_json("s.json")
    assert (stats["nodes"], stats["ranks"]) == (3, 6) and stats["bytes_spilled"]
    assert f"--tmp {LOCAL_DISK}" in stats["command"]


@both_launchers
def test_the_scripts_status_is_the_jobs(slurm, starter):
    options = {"options": ["--nodes=2"], "env": {"MPJOIN_LAUNCHER": starter}}
    bad_data = slurm.submit("job.sbatch", "convert", "none.csv", "-o", "out.txt", **options)
    bad_usage = slurm.submit("long-job.sbatch", "convert", "none.csv", "-o", "out.txt", **options)
    assert slurm.finish(bad_data, 1).count("cannot read none.csv") == 1
    assert "does not take --checkpoint" in slurm.finish(bad_usage, 2)


def test_separate_worlds_are_refused(slurm, sales):
    """An MPI that does not recognize Slurm starts each task as a world of its own."""
    unaware = wrapper("unset SLURM_NODELIST SLURM_JOBID SLURM_STEP_ID")
    env = {"MPJOIN_MPI": "none", "MPJOIN": unaware}
    job = slurm.submit("job.sbatch", "sales", "orders.txt", "products.txt", "-o", "out.txt", env=env)
    assert "each would run the whole job" in slurm.finish(job, 2)
    assert not Path("out.txt").exists()


def test_a_killed_rank_ends_the_job(slurm, trip, sales):
    kill = trip("fsync", "part-r-00003", 1, 9)
    job = slurm.submit("job.sbatch", "convert", "orders.txt", "-o", "out/", env=kill)
    slurm.finish(job, None)
    # In Open MPI 5 the other ranks abort with 14, and Slurm may report that.
    aborted = ["14:0"] if "(Open MPI) 5" in run([MPIEXEC, "--version"]).out else []
    assert slurm.facts(job)["ExitCode"] in ["137:0", "0:9", *aborted]
    assert not Path("out").exists()


def test_site_settings_come_from_one_file(slurm):
    env = {"MPJOIN_SITE": write(Path("site.sh").resolve(), "MPJOIN=/no/where\n")}
    job = slurm.submit("job.sbatch", "sales", options=[], env=env)
    assert "/no/where: no such program" in slurm.finish(job, 2)


# ---- long-job.sbatch ----

LONG_JOB = "long-job.sbatch sales orders.txt products.txt -o out.txt --stats s.json".split()


def run_in_two_attempts(slurm, trip, starter, *arguments):
    """Warns the job while it reads the orders, and returns the statistics of its second attempt."""
    waits = trip("pread", "orders.", 30, marker="waiting")
    job = slurm.submit(*arguments, env={"MPJOIN_LAUNCHER": starter, "MPJOIN_TEST_BLOCK": 4096, **waits})
    wait_for(lambda: Path("waiting").exists() or slurm.facts(job)["JobState"] in ENDS, "a rank to wait")
    slurm.warn_and_restart(job)
    assert "stopped at a checkpoint" in slurm.finish(job)
    assert not list(Path().glob("*.checkpoint"))
    return read_json("s.json")


def test_a_warned_job_requeues_and_resumes_to_the_same_bytes(slurm, trip, sales):
    stats = run_in_two_attempts(slurm, trip, MPIEXEC, *LONG_JOB)
    assert read("out.txt") == sales
    assert stats["bytes_read"] < os.path.getsize("orders.txt")


def test_a_warned_query_resumes_and_writes_the_same_parquet(slurm, mpjoin, trip):
    os.mkdir("db")
    mpjoin("generate orders --rows 40000 --extra-columns 2 -o db/orders.csv")
    mpjoin("generate products --extra-columns 2 -o db/products.csv")
    job = ["sql", "-f", slurm.scripts / "queries/large-orders.sql", "--tables", "db"]
    mpjoin(*job, "-o", "want.parquet", "--stats", "whole.json")
    outputs = "-o out.parquet --stats s.json".split()
    stats = run_in_two_attempts(slurm, trip, "srun", "long-job.sbatch", *job, *outputs)
    whole = read_json("whole.json")
    assert Path("out.parquet").read_bytes() == Path("want.parquet").read_bytes()
    assert (stats["nodes"], stats["rows_written"]) == (3, 10) and stats["bytes_read"] < whole["bytes_read"]
    assert stats["stages"][0]["rows"] == 0 < whole["stages"][0]["rows"], "a finished stage is not run again"


def test_requeues_are_limited(slurm, trip, sales):
    env = {"MPJOIN_REQUEUES": 0, **trip("pread", "orders.txt", 2)}
    assert "Not done" in slurm.finish(slurm.submit(*LONG_JOB, "--checkpoint", ODD, env=env), 75)
    assert Path(ODD).is_dir()


# ---- top-words.sh ----


def top_words(slurm, *arguments):
    return slurm.call(slurm.scripts / "top-words.sh", *arguments, "--", "--nodes=2").out.split()


def test_top_words_of_keyed_text(slurm):
    write(ODD, 'hubei a,b "c a,b d\nanhui Z y z\nhubei "c A,b\n')
    _, second = top_words(slurm, ODD, "-o", f"{ODD} out", "--top", 2, "--lowercase")
    slurm.finish(second)
    want = 'group\tword\tcount\nanhui\tz\t2\nanhui\ty\t1\nhubei\ta,b\t3\nhubei\t"""c"\t2\n'
    assert read(f"{ODD} out/top.tsv") == want


def test_top_words_of_a_table(slurm):
    write("posts.csv", "post,province\na b b,x\nc,y\n")
    _, second = top_words(slurm, *"posts.csv -o out --top=1 --text post --by province".split())
    slurm.finish(second)
    assert read("out/top.tsv") == "province\tword\tcount\nx\tb\t2\ny\tc\t1\n"


def test_the_second_step_is_dropped_if_the_first_fails(slurm):
    first, second = top_words(slurm, "none.txt", "-o", "out")
    slurm.finish(first, 1)
    assert slurm.finish(second, None) == "" and slurm.facts(second)["JobState"] == "CANCELLED"


# ---- scaling.sbatch ----

STUDY = ["--rows", 6000, "--rows-per-rank", 1100, "--repeat", 1]


def check_study(folder, rank_counts, rows_read=6000, per_rank=1100):
    for ranks in rank_counts:
        strong, weak = (read_json(f"{folder}/{study}-{ranks}-1.json") for study in ("strong", "weak"))
        assert (strong["ranks"], strong["rows_read"]) == (ranks, rows_read)
        assert (weak["ranks"], weak["rows_read"]) == (ranks, per_rank * ranks)
    page = read(f"{folder}/report.html")
    assert "Strong scaling" in page and "Weak scaling" in page
    assert not Path(folder, "data").exists()


def test_a_scaling_study_of_a_query_under_slurm(slurm):
    query = ["--query", slurm.scripts / "queries/monthly-change.sql", "--keys", 60]
    slurm.finish(slurm.submit("scaling.sbatch", ODD, *STUDY, *query, "--ranks", "2,6"))
    check_study(ODD, [2, 6], rows_read=6060, per_rank=1110)
    assert [read_json(f"{ODD}/strong-{ranks}-1.json")["nodes"] for ranks in (2, 6)] == [1, 3]


def study_here(*arguments, program=PROGRAM, status=0):
    env = {"MPJOIN": program, "MPJOIN_LAUNCHER": MPIEXEC, "SLURM_JOB_ID": ""}
    return run([SOURCE / "slurm/scaling.sbatch", *STUDY, *arguments], env=env, status=status)


def test_a_scaling_study_under_mpirun():
    study_here(ODD, "--ranks=1,3", "--format", "parquet", "--", "--strategy", "repartition")
    check_study(ODD, [1, 3])
    assert read_json(f"{ODD}/weak-3-1.json")["strategy"] == "repartition"
    assert "not empty" in study_here(ODD, status=2).error


def test_a_study_stops_if_the_answers_differ():
    wrong = wrapper('case "$*" in *strong-2*) set -- "$@" --top 1;; esac')
    assert "2 ranks differs" in study_here("study", "--ranks=1,2", program=wrong, status=1).error
    assert not Path("study/report.html").exists()
