"""Runs jobtape as a user would, and waits for things to happen."""

import io
import logging
import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

from jobtape.cli.main import main

JOBTAPE = str(Path(sys.executable).with_name("jobtape"))


def jobtape(*args, env=None, check=True, timeout=120, **options):
    """Run a command to its end. Its stdout and stderr are bytes."""
    result = subprocess.run(
        [JOBTAPE, *map(str, args)],
        env={**os.environ, **(env or {})},
        capture_output=True,
        timeout=timeout,
        **options,
    )
    assert b"Traceback (most recent" not in result.stderr, result.stderr.decode(errors="replace")
    assert not check or result.returncode == 0, (result.stdout[-2000:], result.stderr)
    return result


def jobtape_in_process(*args, env=None, check=True):
    """Run a reader's command like `jobtape`, but with no new process, whose imports take a second.

    It borrows this process's streams and environment, so only one thread may call it at a time.
    """
    out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2))
    handler, argv, code = logging.StreamHandler(err), ["jobtape", *map(str, args)], 0
    with (
        patch.multiple(sys, argv=argv, stdout=out, stderr=err),
        patch.object(logging.root, "handlers", [handler]),
        patch.dict(os.environ, env or {}),
    ):
        try:
            main()
        except SystemExit as exited:
            code = exited.code or 0
    result = subprocess.CompletedProcess(argv, code, out.buffer.getvalue(), err.buffer.getvalue())
    assert not check or code == 0, (result.stdout[-2000:], result.stderr)
    return result


@contextmanager
def background(*args, env=None, **options):
    """Run a command beside the test. It is killed at the end if it still runs."""
    command = [JOBTAPE, *map(str, args)]
    with subprocess.Popen(command, env={**os.environ, **(env or {})}, **options) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def serving(command, env=None, **options):
    """Run a `jobtape serve`, and yield the address that it prints."""
    env = {**os.environ, "PYTHONPATH": "", **(env or {})}
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True, **options) as server:
        try:
            yield server.stdout.readline().split()[-1]
        finally:
            server.kill()


def eventually(check, timeout=90, pause=0.5):
    """The first true result of check()."""
    deadline = time.monotonic() + timeout
    while not (result := check()):
        assert time.monotonic() < deadline, f"not true within {timeout} s"
        time.sleep(pause)
    return result


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]
