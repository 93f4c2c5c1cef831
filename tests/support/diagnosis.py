"""Writes logs as the replicas of an indexed Job, and asks `why` about them."""

import tempfile
from typing import NamedTuple

from jobtape_archive.store.client import open_store
from jobtape_reader.diagnosis.answer import why
from jobtape_reader.query.catalog import find_run
from tests.support.pod_objects import api_pod, at, exited, owner, record
from tests.support.records import stamped

BATCH = "batch.kubernetes.io/"


class Replica(NamedTuple):
    """Each of `lines` is text, or a number: the second at which the next line is printed."""

    lines: list
    code: int = 1
    ended: float | None = None  # by default, just after its last line
    deleted: float | None = None
    reason: str | None = None
    retries: tuple | None = None  # the index that it takes over, and the second of its creation
    status: dict = {}  # more fields of the pod's status


def traceback(exception, prefix="", top="<module>", code="step(batch)"):
    lines = [
        "Traceback (most recent call last):",
        f'  File "/app/train.py", line 9, in {top}',
        f"    {code}",
        '  File "/opt/venv/lib/python3.11/site-packages/library.py", line 70, in call',
        "    return self.work()",
        *exception.split("\n"),
    ]
    return [prefix + line for line in lines]


def steps(first, last, prefix="", every=2):
    """A step's line every few seconds. Step N is printed at second N times `every`."""
    pairs = ((n * every, f"{prefix}step {n} loss 0.{n}") for n in range(first, last + 1))
    return [each for pair in pairs for each in pair]


def stamped_log(lines):
    """Return the stamped bytes of a Replica's `lines`, and the second at which they end."""
    log, second = b"", 1.0
    for line in lines:
        if isinstance(line, str):
            log += stamped([line.encode()], at(second).timestamp())
        second = second + 0.001 if isinstance(line, str) else line
    return log, second


def indexed_pod(index, *statuses, **fields):
    labels = {BATCH + "job-name": "train", BATCH + "controller-uid": "1"}
    labels[BATCH + "job-completion-index"] = str(index)
    fields = {"name": f"p{index}", **fields}
    return api_pod(*statuses, labels=labels, controller=owner("Job", "train"), **fields)


def write_replicas(store, *replicas):
    for index, replica in enumerate(replicas):
        log, second = stamped_log(replica.lines)
        ended = replica.ended or (replica.deleted + 1 if replica.deleted else second + 0.1)
        fields = {"deleted": replica.deleted, **replica.status}
        if replica.retries:
            index, created = replica.retries
            fields |= {"name": f"retry{index}", "created": created}
        state = exited(replica.code, ended, replica.reason, fields.get("created", 0) + 1)
        record(
            store, indexed_pod(index, state, **fields), logs=[log] * bool(log), monitor_spec=False
        )


def diagnose(*replicas):
    """Each replica is a Replica, or only its lines."""
    with tempfile.TemporaryDirectory() as folder:
        store = open_store(folder)
        write_replicas(store, *(x if isinstance(x, Replica) else Replica(x) for x in replicas))
        return why(find_run(store, "train"))
