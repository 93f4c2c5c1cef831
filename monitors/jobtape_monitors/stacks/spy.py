"""Reads the stacks of one Python process with py-spy, which does not pause it. It blocks."""

import linecache
import os
import shutil
import subprocess
import sysconfig
from contextlib import suppress
from pathlib import Path
from typing import Any

import orjson
import psutil

from jobtape_archive.format.stalls import Frame, Process, Thread
from jobtape_archive.model.fields import Json
from jobtape_archive.model.redaction import Redactor
from jobtape_monitors import processes

_RANK_VARIABLES = ("RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK", "SLURM_PROCID")
_TRIES = 3  # a process that runs can change while it is read
_SECONDS = 10
_MOST_THREADS, _MOST_FRAMES = 64, 200
_LONGEST_TEXT = 300
_LARGEST_SOURCE = 2 * 2**20


class _RefusedError(Exception):
    """py-spy gave no stacks. The argument is its message."""


def inspect(pid: int, container: str, denied: str) -> Process | None:
    """Return a process with its stacks, or None if it runs no Python or has ended.

    `denied` is the remedy for a lack of rights.
    """
    try:
        process = psutil.Process(pid)
        command = _clean(" ".join(process.cmdline()))
        found = Process(pid=pid, parent=process.ppid(), container=container, command=command)
        with processes.as_owner_of(pid):
            if not _may_run_python(process):
                return None
            found.rank = _number_in(process, *_RANK_VARIABLES)
            found.local_rank = _number_in(process, "LOCAL_RANK")
        try:
            dumped = _dump(pid)
        except _RefusedError as error:
            is_denied = "permission" in str(error).lower()
            found.problem = (
                f"py-spy has no permission to read the process. {denied}"
                if is_denied
                else str(error)
            )
            return found
        with processes.as_owner_of(pid):
            dumped.sort(key=lambda thread: not _is_main(thread, pid))
            found.threads = [_thread(each, pid) for each in dumped[:_MOST_THREADS]]
    except (psutil.Error, OSError):
        return None
    finally:
        linecache.clearcache()
    return found


def _may_run_python(process: psutil.Process) -> bool:
    if "python" in process.name().lower():
        return True
    try:  # a script is named after itself, and a library may rename its process
        if psutil.LINUX:
            return b"python" in (processes.PROC / str(process.pid) / "maps").read_bytes()
        return "python" in process.exe().lower()
    except (PermissionError, psutil.AccessDenied):
        return True


def _number_in(process: psutil.Process, *names: str) -> int | None:
    with suppress(psutil.AccessDenied):
        variables = process.environ()
        ranks = (variables.get(name, "") for name in names)
        return next((int(rank) for rank in ranks if rank.isdecimal() and len(rank) < 9), None)
    return None


def _dump(pid: int) -> list[Json]:
    places = os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", "")])
    if not (program := shutil.which("py-spy", path=places)):
        raise _RefusedError("py-spy is not installed. Install jobtape with its dependencies.")
    command = [program, "dump", "--json", "--nonblocking", "--full-filenames", "--pid", str(pid)]
    identity: dict[str, Any] = {}
    for _ in range(_TRIES):
        try:  # with none of our variables, which hold the store's keys
            done = subprocess.run(
                command, capture_output=True, timeout=_SECONDS, env={}, **identity
            )
        except subprocess.TimeoutExpired:
            raise _RefusedError(f"py-spy did not finish within {_SECONDS} s.") from None
        if done.returncode == 0:
            threads: list[Json] = orjson.loads(done.stdout)
            return threads
        message = done.stderr.decode(errors="replace").strip()
        if "permission" in message.lower() and psutil.LINUX and os.geteuid() == 0:
            user, group = processes.owner_of(pid)
            identity = {"user": user, "group": group}
    raise _RefusedError(f"py-spy failed: {_clean(' '.join(message.split()))}")


def _is_main(thread: Json, pid: int) -> bool:
    return thread.get("os_thread_id") == pid or thread.get("thread_name") == "MainThread"


def _thread(dumped: Json, pid: int) -> Thread:
    frames = [
        Frame(
            file=frame["filename"],
            line=frame["line"],
            function=frame["name"],
            code=_code(pid, frame["filename"], frame["line"]),
        )
        for frame in reversed(dumped["frames"][:_MOST_FRAMES])
    ]
    return Thread(name=dumped.get("thread_name") or f"{dumped['thread_id']:#x}", frames=frames)


def _code(pid: int, file: str, line: int) -> str:
    """Return a line of source, as the process sees its files."""
    if psutil.LINUX:
        file = f"{processes.PROC}/{pid}/{'root' if file.startswith('/') else 'cwd/'}{file}"
    with suppress(OSError):
        if (
            file.endswith(".py")
            and Path(file).is_file()
            and os.stat(file).st_size < _LARGEST_SOURCE
        ):
            return _clean(linecache.getline(file, line).strip())
    return ""


def _clean(text: str) -> str:
    return Redactor().text(text.encode(errors="replace").decode())[:_LONGEST_TEXT]
