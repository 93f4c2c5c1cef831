"""Gives a command the environment and signals of jobtape's caller, and exits as it did."""

import os
import resource
import signal
import sys
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

CATCHABLE = frozenset(signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP})

_IGNORED_BY_PYTHON = {signal.SIGPIPE, signal.SIGXFSZ}
_SHELLS = {"sh", "ash", "bash", "dash", "ksh", "zsh"}


class Inheritance:
    """The caller's environment and signals. Make it before any handler is set."""

    def __init__(self) -> None:
        self.environment = _first_environment()
        self._blocked = signal.pthread_sigmask(signal.SIG_BLOCK, [])
        ignored = {number for number in CATCHABLE if signal.getsignal(number) == signal.SIG_IGN}
        # Python has overwritten these as it started, but a shell passes on what it has itself.
        by_shell = signals_of(os.getppid(), "SigIgn") if _parent_is_a_shell() else set()
        self._ignored = ignored - (_IGNORED_BY_PYTHON - by_shell)

    def ignores(self, number: int) -> bool:
        return number in self._ignored

    def restore_signals(self) -> None:
        """Set the signals as the caller had them. For a child, just before its exec."""
        for number in CATCHABLE:
            signal.signal(number, signal.SIG_IGN if number in self._ignored else signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_SETMASK, self._blocked)


def reserve_closed_streams() -> None:
    """Occupy a closed stdin, stdout or stderr, so that none of our files gets its number.

    The placeholder is not inherited, so the command still finds the stream closed.
    """
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        pass
    os.close(descriptor)


def signals_of(process: int, field: str) -> set[int]:
    """Return a set of signals from a process's status, such as SigIgn. Empty without /proc."""
    mask = int(_status(process, field) or "0", 16)
    return {number for number in CATCHABLE if mask >> (number - 1) & 1}


def exit_as(returncode: int) -> NoReturn:
    """Exit in the same way as the command did, without waiting for any thread.

    After signal N, the exit code is 128+N. If the parent is a shell, this process kills itself with
    that signal instead: the shell shows the same code, and needs the signal to break out of a loop.
    """
    with suppress(OSError, AttributeError):  # it may be closed
        sys.stderr.flush()
    if returncode < 0 and _parent_is_a_shell():
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # ours would replace the command's
        if -returncode in CATCHABLE:
            signal.signal(-returncode, signal.SIG_DFL)
        os.kill(os.getpid(), -returncode)
    os._exit(shell_code(returncode))


def shell_code(returncode: int) -> int:
    """Return the exit code as a shell gives it: 128+N after signal N."""
    return 128 - returncode if returncode < 0 else returncode


def _first_environment() -> dict[bytes, bytes]:
    """Return the environment as it was before Python set LC_CTYPE, and libraries their own."""
    try:
        entries = Path("/proc/self/environ").read_bytes().split(b"\0")
    except OSError:
        return dict(os.environb)
    return dict(entry.partition(b"=")[::2] for entry in entries if entry.find(b"=") > 0)


def _parent_is_a_shell() -> bool:
    return _status(os.getppid(), "Name") in _SHELLS


def _status(process: int, field: str) -> str:
    with suppress(OSError):
        for line in Path(f"/proc/{process}/status").read_text(errors="replace").splitlines():
            if line.startswith(f"{field}:"):
                return line.partition(":")[2].strip()
    return ""
