"""What the Python API returns. These names and fields are public; later releases only add."""

from dataclasses import dataclass, field
from datetime import datetime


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
    kind: str  # "gap", or "seam": no loss is known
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
    frames: list[str] = field(default_factory=list)  # the user's own, the innermost last
    replica: str | None = None
    rank: int | None = None
    domain: str = "unknown"  # or "job", or "infrastructure"
    retry: bool | None = None
    fingerprint: str | None = None
