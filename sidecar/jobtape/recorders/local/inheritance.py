"""What a command would have inherited from jobtape's caller, and how that caller sees its end."""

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
    """Keep our own files off a closed stdin, stdout or stderr. The command finds it closed."""
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        pass
    os.close(descriptor)


def signals_of(process: int, field: str) -> set[int]:
    """Return a set of signals from a process's status, such as SigIgn. Empty without /proc."""
    mask = int(_status(process, field) or "0", 16)
    return {number for number in CATCHABLE if mask >> (number - 1) & 1}


def exit_as(returncode: int) -> NoReturn:
    """End as the command did, and wait for no thread.

    After signal N every caller sees 128+N. Only for a shell do we die of it: that shows the same
    number, and needs the signal to break off a loop.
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
