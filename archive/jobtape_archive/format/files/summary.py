"""The summary of a pod's outputs that goes in the writer's file."""

from datetime import datetime, timedelta
from typing import Literal

import msgspec

# The evidence on which a replica considered its part finished. docs/format-checkpoints.md explains
# each value.
Basis = Literal["marker", "exit", "shard", "settled", "doubtful"]


class NotStored(msgspec.Struct, kw_only=True, omit_defaults=True):
    """A path that was left out, and why."""

    path: str
    reason: str
    detail: str = ""

    @property
    def is_loss(self) -> bool:
        """False for sockets and for links that leave the outputs, which are left out on purpose."""
        return self.reason not in ("outside", "special")

    def __str__(self) -> str:
        return f"{self.path} is not stored: {self.detail or self.reason}"


def waiting(path: str) -> NotStored:
    return NotStored(path=path, reason="waiting", detail="its upload had not finished")


def changing(path: str) -> NotStored:
    return NotStored(path=path, reason="changing", detail="it was still changing")


class PartSummary(msgspec.Struct, kw_only=True, omit_defaults=True):
    """One replica's part of one checkpoint; docs/format-checkpoints.md explains the fields."""

    name: str
    generation: str
    replica: str
    writers: list[str]  # the replicas whose parts make it whole
    basis: Basis
    modified: datetime  # when its last file was written
    seen: datetime  # when it was last seen unchanged on disk
    size: int
    count: int
    group: str = ""  # what sibling files share, where their names differ between replicas
    # `modified`, moved forward if needed to come after every earlier save.
    saved: datetime | None = None
    began: datetime | None = None  # when its pod was created
    after: list[str] = []  # generations of this name that were stored before its job began
    rewrites: bool = False  # its pod had an earlier save of this name
    final: bool = False  # it was still unchanged when the job succeeded
    followed: bool = False  # it was unchanged when the replica had begun its next save
    modified_shift: float = 0  # the seconds by which the pod's clock had been stepped at `modified`
    seen_shift: float = 0

    @property
    def id(self) -> str:
        """What the parts of one checkpoint share."""
        return self.group or self.name

    @property
    def order(self) -> datetime:
        """A time that rises with each save of a replica, whatever its clock does."""
        return self.saved or self.modified

    @property
    def steady_modified(self) -> datetime:
        """`modified`, as it would be if the clock had not been stepped since the pod began."""
        return self.modified - timedelta(seconds=self.modified_shift)

    @property
    def steady_seen(self) -> datetime:
        """`seen`, corrected in the same way."""
        return self.seen - timedelta(seconds=self.seen_shift)


class RestoreSummary(msgspec.Struct, kw_only=True, omit_defaults=True):
    """The checkpoint that a pod started from."""

    name: str
    source: str  # the run that it came from
    time: datetime
    modified: datetime  # of the checkpoint
    # How long the previous pod kept running after this checkpoint.
    lost_seconds: float | None = None


class OutputsSummary(msgspec.Struct, kw_only=True):
    """How much of a pod's outputs is stored, and what is not."""

    complete: bool = False  # the last pass has run, and left nothing behind
    shared: bool = False  # this pod uploads for all replicas
    files: int = 0
    size: int = 0
    missing: list[NotStored] = []  # the first few of `missing_count`
    missing_count: int = 0
    checkpoints: list[PartSummary] = []  # the newest few, oldest first
    checkpoint_count: int = 0  # of the parts that it has published, and has not seen deleted
    keep: int | None = None  # --keep-checkpoints; 0 for all, None if not known
    restore: RestoreSummary | None = None
