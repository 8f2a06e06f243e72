"""Every case of the benchmark still runs, at a tiny scale and without the peers. No time is judged."""

import shlex
import sys

from conftest import BUILD, SOURCE, TIMEOUT, launcher, run


def test_every_case_runs():
    script = SOURCE / "tests/bench/run.py"
    command = [sys.executable, script, "--build", BUILD, "--data", "data", "--no-peers",
               "--scale", "0.0001", "--rounds", "1", "--launcher", shlex.join(launcher(2)[:-2])]
    rows = run(command, timeout=10 * TIMEOUT).out.splitlines()
    answers = {cells[1]: cells[-1] for cells in (f" {row} ".split(" | ")[:-1] for row in rows) if cells}
    assert answers["sales"] == answers["api-arrays"] == "unchecked"
    assert answers["user-lines"] == answers["sample"] == "same"
