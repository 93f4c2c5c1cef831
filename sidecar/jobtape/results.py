"""The results of the Python API. These classes are public, so fields may only be added."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any


@dataclass(frozen=True, kw_only=True)
class Pod:
    """One pod of a run, as `jobtape ls RUN` lists it."""

    name: str
    uid: str
    replica: str
    status: str
    exit_code: int | None
    restarts: int
    node: str | None
    created: datetime
    started: datetime | None
    finished: datetime | None
    gpus: int
    completeness: str


@dataclass(frozen=True, slots=True, kw_only=True)
class LogLine:
    """One line that a container printed."""

    timestamp: datetime  # in UTC, cut to microseconds
    node: str | None
    pod: str
    replica: str
    container: str
    instance: int  # how often the container had restarted
    value: str  # with no newline, and U+FFFD for what was not UTF-8
    raw: bytes  # as the container wrote it, newline included


@dataclass(frozen=True, kw_only=True)
class Gap:
    """A place in a log where lines are missing, or where that cannot be ruled out."""

    pod: str
    container: str
    instance: int
    kind: str  # "gap" (lines may be missing) or "seam" (no loss is known, but none is ruled out)
    reason: str
    since: datetime | None  # None at the start of the log
    until: datetime | None  # None at its end


@dataclass(frozen=True, kw_only=True)
class Event:
    """One row of a run's timeline, as `jobtape events` prints it."""

    time: datetime
    last_time: datetime
    pod: str | None  # None for an event of an owner or a service
    kind: str  # the kind and the name of the object
    name: str
    type: str  # "Normal", "Warning", or "Status" for a change of the pod's status
    reason: str
    message: str
    count: int


@dataclass(frozen=True, kw_only=True)
class Verdict:
    """Why a run ended as it did."""

    status: str
    cause: str
    pod: str | None
    container: str | None
    exit_code: int | None
    summary: str
    evidence: list[str]
    last_lines: list[str]
    remedy: str
    category: str = "unknown"
    confidence: str = "low"  # or "medium", or "high"
    key_line: str | None = None
    frames: list[str] = field(default_factory=list)  # in the user's own code, innermost last
    replica: str | None = None
    rank: int | None = None
    domain: str = "unknown"  # or "job", or "infrastructure"
    retry: bool | None = None
    fingerprint: str | None = None
    memory: dict[str, Any] | None = None  # the history of memory use, if memory ran out
    stalls: list[dict[str, Any]] = field(default_factory=list)


@dataclass(frozen=True, slots=True, kw_only=True)
class Sample:
    """What one container, volume or GPU used in the `seconds` up to `time`. None is unknown."""

    time: datetime
    seconds: float
    pod: str
    replica: str
    source: str
    container: str | None
    instance: int | None
    cpu_cores: float | None
    cpu_peak_cores: float | None
    cpu_limit_cores: float | None
    cpu_throttled: float | None  # from 0 to 1
    memory_bytes: int | None
    memory_peak_bytes: int | None
    memory_anonymous_bytes: int | None
    memory_limit_bytes: int | None
    volume: str | None
    disk_used_bytes: int | None
    disk_free_bytes: int | None
    gpu: str | None
    gpu_utilization: float | None  # from 0 to 1
    gpu_memory_bytes: int | None
    gpu_memory_total_bytes: int | None
    xid: int | None


@dataclass(frozen=True, kw_only=True)
class Usage:
    """What one container used over its life, as `jobtape top` lists it. None is unknown."""

    pod: str
    replica: str
    container: str
    source: str | None
    memory_bytes: int | None  # the last that was seen
    memory_peak_bytes: int | None
    memory_limit_bytes: int | None
    cpu_cores: float | None  # on average
    cpu_peak_cores: float | None
    cpu_limit_cores: float | None
    cpu_throttled: float | None
    volumes: list[dict[str, Any]]  # the pod's volumes, given only in the row of its first container
    gpus: list[dict[str, Any]]


@dataclass(frozen=True, kw_only=True)
class StackGroup:
    """Processes that had the same stack at a stall, as `jobtape stacks -o json` gives them."""

    odd: bool  # True for the group that the other processes were waiting for
    role: str  # "worker", "helper" or "launcher"
    processes: list[dict[str, Any]]
    frames: list[dict[str, Any]]  # the innermost last
    other_threads: list[dict[str, Any]]
    problem: str | None  # why it has no frames


@dataclass(frozen=True, kw_only=True)
class Change:
    """One difference between two attempts, as `jobtape diff -o json` gives it."""

    section: str
    replica: str | None  # its type, such as "worker"
    container: str | None
    name: str
    before: Any  # None if it was not there
    after: Any


@dataclass(frozen=True, kw_only=True)
class Stats:
    """The failures of many runs, as `jobtape stats -o json` gives them."""

    attempts: int
    failures: int
    gpu_hours: float
    gpu_hours_lost: float
    categories: list[dict[str, Any]]  # the costliest first
    fingerprints: list[dict[str, Any]]
    nodes: list[dict[str, Any]]  # the nodes with an unusually high failure rate


@dataclass(frozen=True, kw_only=True)
class Compaction:
    """What `jobtape compact` did."""

    runs: int
    diagnosed: int
    packs: int
    objects_packed: int


@dataclass(frozen=True, kw_only=True)
class Submission:
    """A workload that `submit` or `rerun` sent to the cluster. str() gives NAMESPACE/NAME."""

    namespace: str
    name: str  # of its run
    workload: str  # KIND/NAME
    uid: str
    action: str  # "created", "updated", or "exists": it was left as it was
    status: str | None = None  # how it ended, if it was followed

    def __str__(self) -> str:
        return f"{self.namespace}/{self.name}"


@dataclass(frozen=True, kw_only=True)
class Stopped:
    """What `jobtape stop` did."""

    namespace: str
    name: str
    workload: str | None  # KIND/NAME; None if the record does not show it
    deleted: bool  # False if it had gone already
    status: str
    last_checkpoint: str | None
