"""Signals at exact points of a run, so that no test depends on timing."""

import os
import signal
import time

import pytest
from conftest import SOURCE, TIMEOUT, run


@pytest.fixture(scope="session", name="trip")
def trip_fixture(tmp_path_factory):
    """trip(call, path, count, number) gives the environment in which a rank sends itself that signal just
    before its `count`th such call on a path that contains `path`, in which * matches anything.

    With `marker`, the first rank to get there writes its process id to that file and waits for the signal.
    """
    library = tmp_path_factory.mktemp("tripwire") / "tripwire.so"
    run(["cc", "-shared", "-fPIC", "-o", library, SOURCE / "tests/tripwire.c", "-ldl"])

    def environment(call, path, count=1, number=signal.SIGUSR1, marker=None):
        return {
            "LD_PRELOAD": library,
            "ASAN_OPTIONS": "verify_asan_link_order=0",
            "TRIP_CALL": call,
            "TRIP_PATH": f"*{path}*",
            "TRIP_COUNT": count,
            "TRIP_SIGNAL": int(number),
            **({"TRIP_MARKER": os.path.abspath(marker)} if marker else {}),
        }

    return environment


def wait_for(condition, what):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + TIMEOUT
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return value
