"""Keeps a sidecar from harming its pod, whatever else goes wrong.

This is imported before anything slow. A container's first process ignores a signal that it has no
handler for, and a short job can end while the sidecar is still importing.
"""

import os
import signal
import sys
import time
from collections.abc import Callable

TERMINATION_LOG = "/dev/termination-log"
_LONGEST_MESSAGE = 4096  # the kubelet keeps only the end of a longer one

_signals: list[int] = []


def injected_as() -> str | None:
    """Return `native` or `classic` in an injected container, and None outside the pod."""
    return os.environ.get("JOBTAPE_SIDECAR") or None


def told_to_stop() -> bool:
    """Tell whether SIGTERM has come, even before the event loop began."""
    return bool(_signals)


def note_stop(number: int = signal.SIGTERM, _frame: object = None) -> None:
    _signals.append(number)


def guarded(program: Callable[[], object]) -> None:
    """Run `jobtape sidecar`, so that its failure neither fails the pod nor causes a restart.

    In a pod, a failed sidecar exits with code 0. If the kubelet would restart it, it first waits
    for SIGTERM.
    """
    signal.signal(signal.SIGTERM, note_stop)
    try:
        program()
    except BaseException as error:
        code = error.code if isinstance(error, SystemExit) else 1
        if not code or not injected_as():
            raise
        if not isinstance(error, SystemExit):
            sys.excepthook(type(error), error, error.__traceback__)
        message = "The sidecar failed, so the record is incomplete. The job keeps running."
        print(f"jobtape: {message}", file=sys.stderr)
        cause = error.__context__ if isinstance(error, SystemExit) else error
        leave_message(f"{message}\n{cause or ''}")
        signal.signal(signal.SIGTERM, note_stop)
        if injected_as() == "native" or not may_give_up():
            while not told_to_stop():
                time.sleep(0.2)


def may_give_up() -> bool:
    """Tell whether a classic sidecar that cannot see its job end should exit.

    The first time it should, or a Job would never complete. If it has exited before and was
    restarted, then the pod restarts every container, and each further exit would only make the pod
    unready.
    """
    try:
        with open(os.path.join(os.environ["TMPDIR"], "jobtape-gave-up"), "x"):
            return True
    except FileExistsError:
        return False
    except (KeyError, OSError):
        return True


def leave_message(text: str) -> None:
    """Set the container's termination message, which `kubectl describe pod` shows."""
    if injected_as() and os.path.isfile(TERMINATION_LOG):
        try:
            with open(TERMINATION_LOG, "wb") as file:
                file.write(text.encode(errors="replace")[:_LONGEST_MESSAGE])
        except OSError:
            pass  # the same message is in the log
