"""Starts the two small programs that run beside a recorded command."""

import os
import signal
import socket
import subprocess
import sys
from collections.abc import Sequence
from types import ModuleType
from typing import Any


def start_program(
    module: ModuleType, *arguments: str, descriptors: Sequence[int] = (), **options: Any
) -> socket.socket:
    """Run a module with all signals blocked, and return a socket to it.

    Its source comes on stdin, so that `pkill -f jobtape` does not take it for the recorder.
    """
    ours, theirs = socket.socketpair()
    python = os.path.realpath(sys.executable)
    with theirs, open(str(module.__file__), "rb") as source:
        subprocess.Popen(
            [python, "-I", "-S", "-", str(theirs.fileno()), *arguments],
            stdin=source,
            cwd="/",
            pass_fds=[theirs.fileno(), *descriptors],
            preexec_fn=lambda: signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals()),
            **options,
        )
    return ours
