"""Runs the program under test. Every test starts in an empty scratch folder.

    def test_total(mpjoin):
        write("in.csv", "k,v\\na,1\\na,2\\n")
        assert mpjoin("aggregate in.csv --agg 'sum(v)'", ranks=3).out == "3\\n"
        assert "no.csv" in mpjoin("convert", "no.csv", status=1).error

`from conftest import ...` gives the helpers and the facts about the build. The build is the folder in
$MPJOIN_BUILD, which ctest sets, or else build/.
"""

import importlib.util
import json
import os
import re
import shlex
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest

SOURCE = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("MPJOIN_BUILD", SOURCE / "build")).resolve()
PROGRAM = BUILD / "mpjoin"
CACHE = dict(re.findall(r"^(\w+):\w+=(.*)$", (BUILD / "CMakeCache.txt").read_text(), re.M))
SANITIZED = "-fsanitize" in CACHE["CMAKE_C_FLAGS"]
MPIEXEC = CACHE["MPIEXEC_EXECUTABLE"]
MPICH = "HYDRA" in subprocess.run([MPIEXEC, "--version"], capture_output=True, text=True).stdout
HAS_PACKAGE = (BUILD / "python/mpjoin/_core.abi3.so").exists()
HAS_MPI4PY = HAS_PACKAGE and not MPICH and bool(importlib.util.find_spec("mpi4py"))  # Debian's: for Open MPI
# MPICH's ranks spin while they wait, so more of them than cores crawl.
MOST_RANKS = int(os.environ.get("MPJOIN_MOST_RANKS", max(3, len(os.sched_getaffinity(0))) if MPICH else 64))
TIMEOUT = int(os.environ.get("MPJOIN_TIMEOUT", 120))
SEEDS = range(*map(int, os.environ.get("MPJOIN_SEEDS", "6:12").split(":")))  # of the property tests
SESSIONS = tempfile.TemporaryDirectory(prefix="mpjoin-tests-")

ENVIRONMENT = {
    "MPJOIN_TEST_VIEWS": "1",
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": "slot:oversubscribe",  # the same, for Open MPI 5
    "OMPI_MCA_hwloc_base_binding_policy": "none",  # or tests that run side by side share the first cores
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_orte_execute_quiet": "1",  # no banner after a failed job; Open MPI 5 always prints one
    "OMPI_MCA_odls_base_sigkill_timeout": "0",  # or mpirun waits a second or two after a failed job
    "HWLOC_COMPONENTS": "-linuxio,-pci,-opencl,-gl",  # or mpirun spends half of its time on finding devices
    "HWLOC_PLUGINS_PATH": "",
}


def quick_start(ranks):
    """Has a test's own program start Open MPI as mpjoin does on one node, saving a third of a second."""
    alone = {"OMPI_MCA_ess_singleton_isolated": 1, "OMPI_MCA_orte_create_session_dirs": 0}
    return {"OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self,vader", **(alone if ranks == 1 else {})}


def launcher(ranks):
    """The words that start a program on so many ranks (at most MOST_RANKS); none for one rank."""
    if ranks == 1:
        return []
    return [MPIEXEC, "-n", str(min(ranks, MOST_RANKS))]


def write(path, content):
    """Writes text or bytes as they are, making the folders on the way, and returns the path."""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(to_bytes(content))
    return path


def read(path):
    """A file's text, with its line ends and any invalid UTF-8 as they are."""
    return to_text(Path(path).read_bytes())


def read_json(path):
    return json.loads(read(path))


def to_bytes(content):
    return content.encode(errors="surrogateescape") if isinstance(content, str) else content


def to_text(content):
    return content.decode(errors="surrogateescape")


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def rows(self):
        """Standard output as lists of tab-separated fields."""
        return [line.split("\t") for line in self.out.split("\n")[:-1]]

    @property
    def error(self):
        """The error message, of which there must be exactly one."""
        lines = [line for line in self.err.split("\n") if line.startswith("mpjoin: ")]
        assert len(lines) == 1, self.err
        return lines[0]

    @property
    def complaint(self):
        """The error message and all after it, without the progress that a slow run prints first."""
        return self.err[self.err.index(self.error):]


def start(command, ranks=1, env=None, **options):
    """Starts any command, for a test that must signal it. The options are Popen's. End with finish()."""
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    environment = {**os.environ, **ENVIRONMENT, **{name: str(value) for name, value in (env or {}).items()}}
    if ranks > 1:  # launchers that share a folder can remove it under each other
        environment.setdefault("OMPI_MCA_orte_tmpdir_base", SESSIONS.name)
    return subprocess.Popen([*launcher(ranks), *map(str, command)], env=environment, **{**streams, **options})


def finish(process, status=0, stdin=None, timeout=TIMEOUT):
    """Waits for a process and checks its exit status, unless `status` is None."""
    try:
        out, err = process.communicate(to_bytes(stdin), timeout)
    except subprocess.TimeoutExpired:
        process.terminate()  # lets a launcher end its ranks
        try:
            process.wait(5)
        except subprocess.TimeoutExpired:
            process.kill()
        pytest.fail(f"no end after {timeout} s: {shlex.join(process.args)}")
    result = Result(process.returncode, to_text(out or b""), to_text(err or b""))
    report = f"{shlex.join(process.args)}\nended with {result.status}:\n{result.err}"
    assert not re.search(r"ERROR: \w+Sanitizer|: runtime error: ", result.err), report
    assert status in (None, result.status), report
    return result


def run(command, status=0, stdin=None, timeout=TIMEOUT, **options):
    """Runs any command to its end; `stdin` is text or bytes. The options are start()'s."""
    if stdin is not None:
        options["stdin"] = subprocess.PIPE
    return finish(start(command, **options), status, stdin, timeout)


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def mpjoin():
    """mpjoin(*arguments, ranks=1, status=0, env={}, stdin=None, timeout=TIMEOUT) returns a Result.

    A lone argument is split as a shell would split it; several are passed as they are.
    """

    def call(*arguments, **options):
        words = shlex.split(str(arguments[0])) if len(arguments) == 1 else arguments
        return run([PROGRAM, *words], **options)

    return call


def pytest_sessionfinish(session):
    """Makes skips visible under ctest: each is listed at the end, and a file of only skips is 'Skipped'."""
    stats = session.config.pluginmanager.get_plugin("terminalreporter").stats
    with open(BUILD / "skipped.txt", "a") as notes:
        notes.writelines(f"{skip.nodeid}: {skip.longrepr[2]}\n" for skip in stats.get("skipped", []))
    if session.exitstatus in (0, 5) and "skipped" in stats and "passed" not in stats:
        session.exitstatus = 77
