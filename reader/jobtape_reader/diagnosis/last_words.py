"""Recognises what failing jobs usually print last."""

import re
from typing import Literal, NamedTuple

FailureKind = Literal["gpu-memory", "disk-full", "shared-memory", "lost-peer", "traceback"]


class LastWords(NamedTuple):
    kind: FailureKind
    line: str
    meaning: str
    remedy: str


# The first that matches wins, so a fault of the process's own comes before a peer's.
_KNOWN: list[tuple[FailureKind, str, str, str]] = [
    (
        "gpu-memory",
        r"(CUDA|HIP)( error:)? out of memory|(CUDA_ERROR_OUT_OF_MEMORY|CUBLAS_STATUS_ALLOC_FAILED)"
        r"|OOM when allocating tensor|RESOURCE_EXHAUSTED: Out of memory",
        "The GPU ran out of memory.",
        "Lower the batch size or the sequence length, checkpoint activations, or use GPUs with "
        "more memory. The container's memory limit has no bearing on this.",
    ),
    (
        "shared-memory",
        r"(insufficient|out of) shared memory|unable to write to file </torch_",
        "It ran out of shared memory.",
        "Mount an emptyDir with medium: Memory at /dev/shm, which has only 64 MiB otherwise.",
    ),
    (
        "disk-full",
        r"No space left on device|Disk quota exceeded|\bENOSPC\b",
        "A disk was full.",
        "Give the volume that it writes to more room, or keep fewer checkpoints and caches on it.",
    ),
    (
        "lost-peer",
        r"Watchdog caught collective operation timeout|NCCL\b.{0,200}\b(timed out|timeout)\b"
        r"|nccl(Remote|System)Error|NCCL communicator was aborted"
        r"|gloo/.{0,200}(Connection (closed|reset) by peer|Timed out)",
        "It gave up waiting for another replica (an NCCL or Gloo timeout or disconnect).",
        "The fault is most likely in another replica or in the network. Find the one that stopped "
        "logging first, and run again with NCCL_DEBUG=INFO if none stands out.",
    ),
]
_RANK = re.compile(r"^\[(rank|default)\d+\]: ?")
_EXCEPTION = re.compile(r"[A-Za-z_][\w.]*(: .*|:)?")
_CHAINED = ("During handling of the above", "The above exception was the direct cause")
_LAUNCHERS_OWN = ("ChildFailedError", "SignalException")  # torchrun's, after its worker's
_RECENT = 60


def last_words(lines: list[str]) -> LastWords | None:
    """Return the failure that these last lines show, if it is one that we know."""
    lines = [_RANK.sub("", line) for line in lines]
    start, exception = _last_traceback(lines)
    # What was printed well before the fatal traceback, the job had survived.
    recent = lines[max(start - 3, 0) :] if exception else lines[-_RECENT:]
    for kind, pattern, meaning, remedy in _KNOWN:
        if line := next((x for x in reversed(recent) if re.search(pattern, x)), None):
            return LastWords(kind, line.strip(), meaning, remedy)
    if exception:
        remedy = "Fix the exception. `jobtape logs` has the whole traceback."
        return LastWords("traceback", exception, "It raised a Python exception.", remedy)
    return None


def _last_traceback(lines: list[str]) -> tuple[int, str | None]:
    """Return where the last chain of tracebacks starts, and the exception that it ends with."""
    start, exception, opened, is_chained = 0, None, None, False
    for index, line in enumerate(lines):
        if line.endswith("Traceback (most recent call last):"):
            opened = index
        elif line.startswith(_CHAINED):
            is_chained = True
        elif opened is not None and _EXCEPTION.fullmatch(line):
            if not (exception and line.partition(":")[0].endswith(_LAUNCHERS_OWN)):
                start, exception = start if is_chained else opened, line
            opened, is_chained = None, False
    return start, exception
