"""Runs commands side by side, and ends them as an indexed Job with a backoffLimit of 0 does."""

import os
import selectors
import signal
import subprocess
import time
from contextlib import suppress

from tests.corpus.recordings import Replica

TERMINATION_GRACE = 5  # seconds from SIGTERM to SIGKILL


class Container:
    """One command, whose stdout and stderr are pipes. A line is timed when it is complete."""

    def __init__(self, command, environment):
        self.replica = Replica()
        self._process = subprocess.Popen(
            ["bash", "-c", command],
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
        self._unfinished = {self._process.stdout: b"", self._process.stderr: b""}

    @property
    def pipes(self):
        return list(self._unfinished)

    def read(self, pipe, now):
        """Read what is there. Return whether the pipe is still open."""
        data = os.read(pipe.fileno(), 1 << 20)
        if self.replica.ended is None:
            *lines, self._unfinished[pipe] = (self._unfinished[pipe] + data).split(b"\n")
            self.replica.lines += [(now, line) for line in lines]
        return bool(data)

    def check_exit(self, now):
        """Once the command has exited, end what it left behind and take the last of its output."""
        if (code := self._process.poll()) is None:
            return
        with suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)
        for pipe in self.pipes:
            os.set_blocking(pipe.fileno(), False)
            with suppress(BlockingIOError):
                self.read(pipe, now)
        self.replica.lines += [(now, rest) for rest in self._unfinished.values() if rest]
        self.replica.exit_code, self.replica.ended = code if code >= 0 else 128 - code, now

    def delete(self, now):
        if self.replica.deleted is None:
            self.replica.deleted = now
            self._process.terminate()
        elif now > self.replica.deleted + TERMINATION_GRACE:
            self._process.kill()


def run_job(commands, environment, timeout, grace):
    """Delete what still runs at `timeout`, or `grace` seconds after the first failure."""
    start, deadline = time.monotonic(), timeout
    containers = [
        Container(command, environment | {"JOB_COMPLETION_INDEX": str(index)})
        for index, command in enumerate(commands)
    ]
    selector = selectors.DefaultSelector()
    for container in containers:
        for pipe in container.pipes:
            selector.register(pipe, selectors.EVENT_READ, container)

    while running := [each for each in containers if each.replica.ended is None]:
        ready = selector.select(0.01)
        now = time.monotonic() - start
        for key, _ in ready:
            if not key.data.read(key.fileobj, now):
                selector.unregister(key.fileobj)
        for container in running:
            container.check_exit(now)
            if container.replica.exit_code:
                deadline = min(deadline, now + grace)
            elif container.replica.ended is None and now > deadline:
                container.delete(now)
    return [container.replica for container in containers]
