import os
import signal
import subprocess
import sys
from contextlib import ExitStack, suppress

import pytest

from tests.support.processes import JOBTAPE
from tests.support.recorded import Recorded

_PRELUDE = """
import os, signal, subprocess, sys, time
sys.stdout.reconfigure(line_buffering=True)
def wait_for(path):
    for _ in range(3000):
        if os.path.exists(path):
            return
        time.sleep(0.02)
    os._exit(99)
"""


@pytest.fixture
def record(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Recorded("_local", tmp_path / "store")


@pytest.fixture
def recorded(record):
    """Gives the words that run a command, or a Python program, as the run `train`."""

    def words(command, *flags):
        if isinstance(command, str):
            with open("job.py", "w") as file:
                file.write(_PRELUDE + command)
            command = [sys.executable, "job.py"]
        return [JOBTAPE, "run", "--run=train", f"--store={record.store}", *flags, "--", *command]

    return words


@pytest.fixture
def start():
    """Starts a process in a group of its own, as a shell would. The group ends with the test."""

    def end(process):
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)

    def popen(words, **options):
        options = {"stdout": subprocess.PIPE, "process_group": 0, **options}
        process = stack.enter_context(subprocess.Popen(words, **options))
        stack.callback(end, process)
        return process

    with ExitStack() as stack:
        yield popen
