"""Makes the input files, and runs and measures one process at a time."""

import hashlib
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from cases import CORES, Run
from tables import Table

SAMPLE = Path(__file__).resolve().parents[2] / "jobs/sample"
ENVIRONMENT = os.environ | {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}


class Failure(Exception):
    pass


class Cost(NamedTuple):
    seconds: float
    memory: int  # peak resident bytes


def recipe(table: Table) -> str:
    return "\n".join([*map(recipe, table.sources), table.command])


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)


class Workshop:
    """Commands run in the data folder, where out/ is a link to the folder for results."""

    def __init__(self, build: Path, peers: Path | None, data: Path, results: Path, launcher: str) -> None:
        self.build, self.peers, self.data, self.results = build, peers, data, results
        self.launcher = shlex.split(launcher)
        data.mkdir(parents=True, exist_ok=True)
        for name, target in ("out", results), ("sample", SAMPLE):
            (data / name).unlink(missing_ok=True)
            (data / name).symlink_to(target)

    def execute(self, command: list[str], **variables: str) -> tuple[Cost, str]:
        with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+", errors="replace") as errors:
            start = time.perf_counter()
            process = subprocess.Popen(command, cwd=self.data, env=ENVIRONMENT | variables,
                                       stdin=subprocess.DEVNULL, stdout=out, stderr=errors)
            _, status, usage = os.wait4(process.pid, 0)
            cost = Cost(time.perf_counter() - start, usage.ru_maxrss * 1024)
            process.returncode = os.waitstatus_to_exitcode(status)
            out.seek(0)
            errors.seek(0)
            if process.returncode:
                raise Failure(f"status {process.returncode} from {shlex.join(command)}\n{errors.read(2000)}")
            return cost, out.read()

    def program(self, name: str = "mpjoin", ranks: int | None = None) -> list[str]:
        launcher = [] if ranks == 0 else [*self.launcher, "-np", str(ranks or CORES)]
        return [*launcher, str(self.build / name)]

    def make(self, table: Table) -> None:
        """A note beside each file holds its recipe, so that a changed or unfinished one is made again."""
        path, note = self.data / table.name, self.data / f"{table}.recipe"
        if path.exists() and note.exists() and note.read_text() == recipe(table):
            return
        for source in table.sources:
            self.make(source)
        print(f"making {table}", file=sys.stderr)
        note.unlink(missing_ok=True)
        remove(path)
        programs = {"parallel_mpjoin": self.program(), "duckdb": [f"{self.peers}/bin/duckdb"],
                    "science_file": [sys.executable, str(Path(__file__).with_name("science.py"))]}
        functions = "".join(f'{name}() {{ {shlex.join(words)} "$@"; }}\n' for name, words in programs.items())
        self.execute(["bash", "-ec", functions + table.command], OUT=table.name, LC_ALL="C")
        self.execute(["sync", "--file-system", "."])  # so that no write-back runs during a measurement
        note.write_text(recipe(table))

    def load(self, tables: tuple[Table, ...]) -> int:
        """Brings the tables into the page cache, and returns their size."""
        for table in tables:
            self.make(table)
        paths = [self.data / table.name for table in tables]
        files = [file for path in paths for file in [path, *path.rglob("*")] if file.is_file()]
        for file in files:
            with file.open("rb", buffering=0) as stream:
                while stream.read(1 << 20):
                    pass
        return sum(file.stat().st_size for file in files)

    def clear(self) -> None:
        for path in self.results.iterdir():
            remove(path)

    def measure(self, run: Run, without_start: bool = False) -> Cost:
        """The memory is the sum over the ranks, so what they share counts more than once."""
        if run.program == "sort":
            return self.measure_sort(run)
        command = [*self.program(run.program, run.ranks), *shlex.split(run.arguments),
                   "-o", f"out/mpjoin.{run.output}", "--stats", "out/stats.json"]
        self.clear()
        variables = {"MPJOIN_ISA": run.isa} if run.isa else {}
        if run.program != "mpjoin":  # as docs/library.md advises for one node
            variables["OMPI_MCA_pml"] = "ob1"
        cost, _ = self.execute(command, **variables)
        stats = json.loads((self.results / "stats.json").read_text())
        seconds = stats["seconds"] if without_start else cost.seconds
        return Cost(seconds, sum(stats["per_rank"]["peak_memory"]))

    def measure_sort(self, run: Run) -> Cost:
        """With a buffer that spares it its temporary files."""
        self.clear()
        options = [f"--parallel={CORES}", "-S", "50%", "-o", f"out/mpjoin.{run.output}"]
        return self.execute(["sort", *options, *shlex.split(run.arguments)], LC_ALL="C")[0]

    def answer(self, run: Run) -> str:
        """The path of the last run's result, as text."""
        if run.output != "h5":
            return f"out/mpjoin.{run.output}"
        self.execute([*self.program(), "convert", "out/mpjoin.h5", "-o", "out/mpjoin.csv"])
        return "out/mpjoin.csv"

    def checksum(self, run: Run) -> str:
        digest = hashlib.sha1()
        with (self.data / self.answer(run)).open("rb") as stream:
            while block := stream.read(1 << 20):
                digest.update(block)
        return digest.hexdigest()
