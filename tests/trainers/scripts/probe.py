"""What the training scripts tell their test, and the fault that the test has asked for.

FAULT is KIND:STEP. `kill` ends the process after that step, `wait` holds it there until a signal
comes, and `tear` has the kernel end it in the middle of the next large file that it writes.
"""

import hashlib
import os
import resource
import signal
import time

import numpy as np

STEPS = int(os.environ.get("STEPS", 22))
SAVE_EVERY = 4
WIDTH = 128

_TORN_AT_BYTES = 16 << 10
_RANK = int(os.environ.get("RANK", 0))


def batch(step):
    """Return inputs and targets that depend only on the step and the rank."""
    values = np.random.default_rng([step, _RANK]).normal(size=(2, 8, WIDTH)).astype("float32")
    return values[0], values[1]


def resumed(step):
    _say("process", os.getpid())
    if _RANK == 0:
        _say("resumed", int(step))


def trained(step):
    """Call this after each step, and before its save."""
    kind, _, at = os.environ.get("FAULT", "").partition(":")
    if at != str(int(step)):
        return
    if kind == "kill":
        os.kill(os.getpid(), signal.SIGKILL)
    elif kind == "tear":
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (_TORN_AT_BYTES, _TORN_AT_BYTES))
    else:
        _wait_for_sigterm()


def saved(step):
    if _RANK == 0:
        _say("saved", int(step))


def finished(weights):
    if _RANK == 0:
        data = b"".join(np.asarray(array).tobytes() for array in weights)
        _say("weights", hashlib.sha256(data).hexdigest())


def _wait_for_sigterm():
    theirs = signal.signal(signal.SIGTERM, lambda *arguments: came.append(arguments))
    came = []
    _say("waiting", os.getpid())
    while not came:
        time.sleep(0.05)
    signal.signal(signal.SIGTERM, theirs)
    signal.raise_signal(signal.SIGTERM)
    time.sleep(4)  # Transformers acts on it after 3 s, in which this tiny job would finish


def _say(what, value):
    os.write(1, f"\nprobe {what} {value}\n".encode())
