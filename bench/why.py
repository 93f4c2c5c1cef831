"""`why` on a log of 1 GB, on hostile lines, and on up to 1,000 replicas. All from folders."""

import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from bench.table import Row
from jobtape_archive.store.client import open_store
from jobtape_reader.diagnosis.answer import why
from jobtape_reader.query.catalog import find_run
from tests.support.hostile_lines import PIECES, hostile_log
from tests.support.records import NOON, stamped
from tests.support.runs import RecordedPod

GIGABYTE = 10**9
LINES_IN_A_SEGMENT = 12_500
TRIES = 3
DEATH = [
    b"Traceback (most recent call last):",
    b'  File "/app/train.py", line 9, in <module>',
    b"torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB",
]
TIMEOUT = b"[rank%d]:[E101 12:00:00] Watchdog caught collective operation timeout: WorkNCCL"
# In a new process, so that loading the signatures counts. Only the imports do not.
TIMED = """
import sys, time
from jobtape import Archive
import fsspec.asyn, fsspec.implementations.local
began = time.perf_counter()
category = Archive(sys.argv[1]).run("train").why().category
print(category, time.perf_counter() - began)
"""


def measure():
    with tempfile.TemporaryDirectory(dir="/var/tmp") as name:
        folder = Path(name)
        return [_large_log(folder / "large"), *_hostile(folder), _replicas(folder)]


def _steps(count, rng):
    line = b"INFO step=%d loss=0.%06d lr=3.0e-04 tokens/s=%d grad_norm=1.%04d"
    return [line % (step, *map(rng.getrandbits, (19, 16, 13))) for step in range(count)]


def _large_log(folder):
    pod = RecordedPod(open_store(str(folder)))
    log, lines, second = pod.log(), _steps(LINES_IN_A_SEGMENT, random.Random(1)), 0
    while log.summary.bytes < GIGABYTE:
        log.add(stamped(lines, NOON + second, 0.01))
        second += LINES_IN_A_SEGMENT // 100
    log.add(stamped(DEATH, NOON + second, 0.001)).end()
    pod.save("failed", lasted=second + 1)
    command = [sys.executable, "-c", TIMED, folder]
    tries = [subprocess.check_output(command, text=True).split() for _ in range(TRIES)]
    assert {category for category, _ in tries} == {"gpu-out-of-memory"}
    seconds = sorted(float(seconds) for _, seconds in tries)[TRIES // 2]
    work = f"`why`, a log of 1 GB in {log.summary.segments} segments, after start-up"
    return Row(work, f"{seconds:.2f} s", target="under 1 s", met=seconds < 1)


def _hostile(folder):
    """Each shape at a size that is still read whole, and at a tenth of that."""
    shapes = {
        "20 lines of 90,000 characters": ((90_000, 20), (9_000, 20)),
        "1,000 lines of 1,400 characters": ((1_400, 1_000), (140, 1_000)),
        "5,000 short lines": ((1, 5_000), (1, 500)),
    }
    for name, sizes in shapes.items():
        times = {
            kind: [_seconds(_hostile_run(folder, hostile_log(piece, *size)))[0] for size in sizes]
            for kind, piece in PIECES.items()
        }
        slowest = max(times, key=lambda kind: times[kind][0])
        growth = max(full / tenth for full, tenth in times.values())
        yield Row(
            f"`why`, the slowest of {len(PIECES)} hostile logs, each {name}",
            f"{times[slowest][0]:.2f} s",
            f"itself at a tenth {times[slowest][1]:.2f} s",
            f"at most {growth:.1f} for any",
            "at most 20; quadratic is 100",
            growth <= 20,
        )


def _hostile_run(folder, lines):
    store = open_store(tempfile.mkdtemp(dir=folder))
    RecordedPod(store).printed(*lines, step=0.001).save("failed")
    return store


def _replicas(folder):
    tenth, full = (_hang_of(count, folder / str(count)) for count in (100, 1000))
    return Row(
        "`why`, a hang of 1,000 replicas with 2,000 lines each",
        f"{full:.1f} s",
        f"itself with 100 replicas {tenth:.1f} s",
        f"{full / tenth:.1f}",
        "at most 11",
        full / tenth <= 11,
    )


def _hang_of(count, folder):
    store, steps, culprit = open_store(str(folder)), _steps(2000, random.Random(1)), count // 2
    for index in range(count):
        pod = RecordedPod(store, f"train-{index}", f"worker-{index}")
        log = pod.log().add(stamped(steps, NOON + 1, 0.1))
        if index != culprit:
            log.add(stamped([TIMEOUT % index], NOON + 800))
        log.end()
        pod.save("failed", lasted=830 if index == culprit else 801)
    seconds, answer = _seconds(store)
    assert (answer.category, answer.replica) == ("hang", f"worker-{culprit}")
    return seconds


def _seconds(store):
    tries = []
    for _ in range(TRIES):
        began = time.perf_counter()
        answer = why(find_run(store, "train"))
        tries.append(time.perf_counter() - began)
    return min(tries), answer
