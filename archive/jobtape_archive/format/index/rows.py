"""What the index says of a run; see docs/format-index.md."""

from datetime import datetime
from typing import Annotated

import msgspec

from jobtape_archive.model.pods import Status

_Time = Annotated[datetime, msgspec.Meta(tz=True)]
_Amount = Annotated[float, msgspec.Meta(ge=0, le=1e13)]


class ShortDiagnosis(msgspec.Struct, kw_only=True, frozen=True):
    """The part of the answer of `why` that a list of runs has room for."""

    cause: str
    category: str
    confidence: str | None = None
    summary: str | None = None
    key_line: str | None = None
    fingerprint: str | None = None
    domain: str | None = None
    retry: bool | None = None
    replica: str | None = None
    node: str | None = None  # of the pod that is to blame
    engine: str | None = None  # the version of the diagnosis code that made it


class AttemptRow(msgspec.Struct, kw_only=True, frozen=True, omit_defaults=True):
    """One attempt, as `ls` and `stats` need it."""

    attempt: int
    digest: str  # changes with any of its writers' files
    status: Status
    created: _Time
    started: _Time | None = None
    finished: _Time | None = None
    ended: _Time | None = None  # also set for an attempt that was lost; None while it runs
    duration_seconds: _Amount | None = None
    replicas: int = 1
    gpus: int = 0
    completeness: str
    last_checkpoint: str | None = None
    checkpoint_time: _Time | None = None
    checkpoint_is_guess: bool | None = None
    stalled_since: _Time | None = None
    is_blocked: bool = False  # a pod cannot start
    silent_since: _Time | None = None  # only for an attempt that is running
    silent_seconds: _Amount | None = None  # until its recorders last reported
    labels: dict[str, str] | None = None  # None if they have not been read
    nodes: list[str] = []
    gpu_hours: _Amount = 0
    unsaved_gpu_hours: _Amount = 0  # the GPU-hours since its last checkpoint
    diagnosis: ShortDiagnosis | None = None


class IndexedRun(msgspec.Struct, kw_only=True, frozen=True, omit_defaults=True):
    name: str
    read: _Time  # when the indexer began to read the run
    attempts: list[AttemptRow]
    # Only a new writer can change it. If False, readers read the run itself.
    is_settled: bool = False
    has_open_pods: bool = False  # some pods were never seen to end or to be deleted
    is_packed: bool = False
