"""The command line: options, help, the summary, signals and launching."""

import fcntl
import os
import re
import resource
import select
import shlex
import shutil
import signal
import struct
import subprocess
import termios
import time
from pathlib import Path

import pytest
from conftest import BUILD, MPIEXEC, PROGRAM, SOURCE, finish, read, read_json, run, start, write
from tripwire import trip_fixture, wait_for  # noqa: F401

JOBS = ["sales", "sql", "join", "aggregate", "wordcount", "topn", "stream", "convert", "generate", "report"]
TOTALS = "apple\t479920\nhuawei\t311922\nxiaomi\t455848\n"


@pytest.fixture
def sample():
    shutil.copytree(SOURCE / "jobs/sample", ".", dirs_exist_ok=True)


def options_in_help(mpjoin, job):
    return set(re.findall(r"^  (?:-\w, )?(--[a-z-]+)(?= [A-Z]| \w+\||  |$)", mpjoin(job, "--help").out, re.M))


# ---- Help ----


@pytest.mark.parametrize("arguments", ["--help", "--version", "join --help", "help join", "-h sales --top x"])
def test_answers_print_once(mpjoin, arguments):
    alone = mpjoin(arguments).out
    assert "mpjoin" in alone
    assert mpjoin(arguments, ranks=3).out == alone


def test_help_lists_every_job(mpjoin):
    assert re.findall(r"^  ([a-z]+)  +\w", mpjoin("--help").out, re.M) == JOBS


def test_examples_in_help_run(mpjoin, sample):
    write("book.txt", "To be, or not to be\n")
    write("posts.csv", "province,post\nA,x y x\n")
    mpjoin("--stats one-rank.json")
    mpjoin("--stats two-ranks.json", ranks=2)
    for job in ["", *JOBS]:
        examples = re.findall(r"^  (?:mpirun -np \d+ )?mpjoin (.*)$", mpjoin(f"{job} --help").out, re.M)
        assert examples
        for example in examples:
            mpjoin(example)


def test_man_page_has_every_option(mpjoin):
    page = read(BUILD / "mpjoin.1").replace("\\-", "-").replace("\\&", "")
    for job in JOBS:
        assert f".SS {job}\n" in page
        assert [option for option in options_in_help(mpjoin, job) if option + "\\fR" not in page] == []


def complete(*words):
    script = 'source "$0"; COMP_WORDS=(mpjoin "$@"); COMP_CWORD=$#; '
    script += '_mpjoin mpjoin "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[*]}"'
    return run(["bash", "-c", script, BUILD / "mpjoin.bash", *words]).out.split()


def test_completion(mpjoin):
    assert complete("") == JOBS
    assert complete("join", "a", "--how", "") == ["inner", "left", "right", "full", "semi", "anti"]
    assert complete("join", "--how", "=", "s") == ["semi"]
    assert complete("convert", "--delimiter", "") == ["tab", "blanks"]
    assert complete("generate", "o") == ["orders"]
    assert complete("convert", "-o", "") == []
    for job in JOBS:
        assert set(complete(job, "--")) == options_in_help(mpjoin, job) | {"--help", "--version"}


# ---- Options ----


@pytest.mark.parametrize(
    "arguments, words",
    [
        ("sales --no-such-option", "unknown option --no-such-option"),
        ("sales -x", "unknown option -x"),
        ("sales --top", "--top needs a value"),
        ("sales --overwrite=yes", "--overwrite takes no value"),
        ("wordcont a b", 'unknown job "wordcont"'),
        ("sales a", "two paths"),
        ("join a b", "--on"),
        ("topn a", "--order"),
        ("convert", "needs an input"),
        ("convert a --top 3", "convert does not take --top"),
        ("join a b --on 1 --checkpoint c", "join does not take --checkpoint"),
        ("sales --top 0", "--top takes a whole number"),
        ("sales --top -1", "--top takes a whole number"),
        ("sales --top 99999999999999999999", "--top takes a whole number"),
        ("sales --memory lots", "--memory takes a size"),
        ("sales --memory 0", "--memory takes a size"),
        ("sales --format json", "text|csv|tsv|hdf5|table"),
        ("sales --delimiter more-than-15-bytes", "--delimiter"),
        ("sales --where ''", "--where is empty"),
        ("sales --where a --where b", "--where is given twice"),
        ("sales --per name", "--per needs --top"),
        ("sales --checkpoint-every 5", "needs --checkpoint"),
        ("sales --quote prodcts=no", '"prodcts" (the tables: orders, products)'),
        ("aggregate a --on k --join b", "--on must follow"),
        ("aggregate a --join b --join c --on k", "--join b needs an --on"),
        ("aggregate a --join b --on k --on j", "given twice for --join b"),
        ("wordcount a --by g", "--text"),
        ("wordcount a --header yes", "--text"),
        ("wordcount a --keyed --text t", "--keyed"),
        ("generate cars", "orders, products and text"),
        ("generate text --sorted", "generate text does not take --sorted"),
        ("generate orders --missing 2", "from 0 to 1"),
        ("generate orders --skew nan", "from 0 to 10"),
    ],
)
def test_bad_usage(mpjoin, arguments, words):
    result = mpjoin(arguments, status=2)
    assert words in result.error
    assert "--help" in result.err and result.out == ""


def test_bad_usage_under_a_launcher_prints_once(mpjoin):
    assert mpjoin("sales --tpo 1", ranks=4, status=2).error == "mpjoin: unknown option --tpo"


def test_arguments_are_escaped_in_messages(mpjoin):
    result = mpjoin("sales", "--format", "\x1b[2J\nmpjoin: fake", status=2)
    assert "\x1b" not in result.err and "fake" in result.error


@pytest.mark.parametrize(
    "arguments",
    ["", "order.txt product.txt", "-q sales order.txt --memory=1.5GiB product.txt", "sales --memory 64m"],
)
def test_ways_to_ask_for_the_sample(mpjoin, sample, arguments):
    assert mpjoin(arguments).out == TOTALS


def test_path_that_looks_like_an_option(mpjoin):
    write("--top", "a\t1\n")
    assert mpjoin("convert -- --top").out == "a\t1\n"


def test_first_steps_get_advice(mpjoin):
    result = mpjoin("", status=1)
    assert "./order.txt and ./product.txt" in result.error and "sample/order.txt" in result.err
    write("book.txt", "a\n")
    assert '"wordcont" is neither a job nor a file' in mpjoin("wordcont book.txt", status=1).error
    assert "put -o before it" in mpjoin("convert book.txt book.parquet", status=1).err
    assert "reads no URLs" in mpjoin("wordcount s3://bucket/book.txt", status=1).err


def test_a_tilde_that_the_shell_left_is_the_home_folder(mpjoin, scratch):
    write("home/a.csv", "n\n1\n")
    write("home/b.csv", "n\n2\n")
    query = "select sum(n) from '~/*.csv' where n >= (select n from '~/a.csv')"
    assert mpjoin("sql", query, env={"HOME": scratch / "home"}, ranks=2).out == "3\n"
    write("~/a.csv", "n\n5\n")
    assert mpjoin("sql", query, env={"HOME": scratch / "home"}).out == "5\n"


@pytest.mark.parametrize("overrides", ["--header no --header right=yes", "--header Right=yes --header no"])
def test_override_for_one_table_wins(mpjoin, overrides):
    write("l.csv", "k,v\na,b\n")
    write("r.csv", "k,w\na,c\n")
    assert mpjoin(f"join l.csv r.csv --on 1 --how left {overrides}").out == "k\tv\t\na\tb\tc\n"


def test_lookups_are_named_and_paired(mpjoin):
    write("in.csv", "a,n\nx,1\n")
    write("dir/first.v2.txt", "a=b\nx=y\n")
    write("second.txt", "y z\n")
    job = "aggregate in.csv --delimiter first== --columns last=b,c --join dir/first.v2.txt --on a"
    assert mpjoin(f"{job} --join second.txt --as last --on b --by first.b,last.c").out == "y\tz\t1\n"


def test_top_words_within_groups_that_are_expressions(mpjoin):
    write("t.csv", "a,b,post\n,p,x x y\nq,,y y z\n")
    assert mpjoin("wordcount t.csv --text post --by 'coalesce(a, b)' --top 1").out == "p\tx\t2\nq\ty\t2\n"


def test_recorded_command_can_be_run_again(mpjoin, sample):
    words = ["sales", "--where", "name != 'it''s $HOME'", "--stats", "s 1.json"]
    mpjoin(*words)
    assert shlex.split(read_json("s 1.json")["command"]) == ["mpjoin", *words]


# ---- What it says ----


def test_summary(mpjoin, sample):
    summary = mpjoin("", ranks=2).err
    for words in ["orders", "products", "apple", "1247690", "12 read", "3 written", "2 ranks", "broadcast"]:
        assert words in summary
    assert summary.count("Rows:") == 1
    assert mpjoin("--quiet").err == ""


def test_data_cannot_pose_as_an_error(mpjoin):
    write("order.txt", "1\t7\t2\n")
    write("product.txt", "7\tmpjoin: \x1b[31m\t5\n")
    summary = mpjoin("").err
    assert "mpjoin: " in summary and "\nmpjoin: " not in "\n" + summary and "\x1b" not in summary


def test_explain_runs_nothing(mpjoin, sample):
    result = mpjoin("--explain -o out.txt", ranks=2)
    assert result.out.count("Plan:") == 1 and "products" in result.out
    assert not Path("out.txt").exists()


def test_answer_that_cannot_be_written():
    with open("/dev/full", "w") as full:
        assert "space" in run([PROGRAM, "--help"], stdout=full, status=1).error


# ---- Signals ----


def reading_a_pipe(*arguments):
    """Returns a job that has read what there is of its input, and waits for more."""
    job = start([PROGRAM, *arguments], stdin=subprocess.PIPE)
    job.stdin.write(b"a\t1\n" * 1_000_000)
    job.stdin.flush()
    while job.poll() is None and struct.unpack("i", fcntl.ioctl(job.stdin, termios.FIONREAD, b"\0" * 4))[0]:
        time.sleep(0.01)
    return job


def test_sigusr1_without_a_checkpoint_is_harmless():
    job = reading_a_pipe("aggregate", "-")
    job.send_signal(signal.SIGUSR1)
    assert finish(job, stdin="b\t2\n").out == "1000001\n"


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP])
def test_signal_ends_the_job_cleanly(number):
    before = signal.signal(number, signal.SIG_DFL)  # a test run in the background may ignore it
    job = reading_a_pipe("convert", "-", "-o", "out.txt")
    signal.signal(number, before)
    job.send_signal(number)
    job.wait(30)
    assert finish(job, status=1).error
    assert os.listdir() == []


def test_long_job_reports_progress():
    with subprocess.Popen(["yes", "a\t1"], stdout=subprocess.PIPE) as endless:
        job = start([PROGRAM, "aggregate", "-"], stdin=endless.stdout)
        select.select([job.stderr], [], [], 60)
        job.terminate()
        assert re.match(r"\[ +\d+ s\] \w[^\r\n]*\n", finish(job, status=1).err)


def test_file_size_limit_leaves_nothing():
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (16 << 20, 16 << 20))

    command = [PROGRAM, "generate", "orders", "--rows", "2000000", "-o", "out.txt"]
    assert "out.txt" in run(command, preexec_fn=limit, status=1).error
    assert os.listdir() == []


def test_reader_that_leaves_early_is_no_news():
    result = run(["bash", "-c", 'set -o pipefail; "$0" generate orders | head -1', PROGRAM], status=1)
    assert result.out.startswith("1\t") and result.err == ""


# ---- Launching ----


def test_separate_worlds_are_refused(mpjoin, sample):
    result = mpjoin("-o out.txt", env={"PMI_SIZE": 4}, status=2)
    assert "4 tasks" in result.error and "--mpi=pmix" in result.err
    assert not Path("out.txt").exists()


@pytest.mark.large
def test_runs_side_by_side_do_not_disturb_each_other(sample):
    loop = 'for n in {1..10}; do "$0" --quiet || exit; done'
    for job in [start(["bash", "-c", loop, PROGRAM]) for _ in range(8)]:
        assert finish(job).out == TOTALS * 10


@pytest.mark.parametrize("count", [400, 700, 1000])
def test_the_summary_takes_nothing_from_the_result(trip, count):
    """The launcher stands still while both are written. Open MPI 5 would move bytes between them."""
    rows = "".join(f"{n}\trow {n}\n" for n in range(count))
    command = [MPIEXEC, "-n", 1, PROGRAM, "convert", write("in.tsv", rows)]
    job = start(command, env=trip("pread", "in.tsv", marker="waiting"))
    rank = int(wait_for(lambda: Path("waiting").exists() and read("waiting"), "the rank to wait"))
    job.send_signal(signal.SIGSTOP)
    try:
        os.kill(rank, signal.SIGUSR1)
        time.sleep(0.5)
    finally:
        job.send_signal(signal.SIGCONT)
    result = finish(job)
    assert result.out == rows and result.err.startswith("Tables:")


def test_unused_slurm_tasks_are_noted(mpjoin, sample):
    assert "srun" in mpjoin("", env={"SLURM_NTASKS": 4}).err
    assert "srun" not in mpjoin("", env={"SLURM_NTASKS": 4}, ranks=2).err


def test_libraries_are_not_taken_from_the_working_directory(mpjoin):
    write("libgmp.so.10", "no library")
    assert mpjoin("--version").out.startswith("mpjoin ")


def test_peak_memory_is_not_the_parents(mpjoin):
    ballast = b"x" * (200 << 20)
    mpjoin("sql 'select 1' --stats s.json")
    assert 1 << 20 < read_json("s.json")["peak_memory"] < len(ballast)
