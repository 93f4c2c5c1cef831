"""What a writer's file says of the pod's outputs."""

from datetime import datetime
from typing import Literal

import msgspec

# Why a replica took its part of a checkpoint to be finished; docs/format-outputs.md explains each.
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


class PartSummary(msgspec.Struct, kw_only=True):
    """One replica's part of one checkpoint."""

    name: str
    generation: str
    replica: str
    writers: list[str]  # the replicas whose parts make it whole
    basis: Basis
    modified: datetime  # when its last file was written
    seen: datetime  # when it was last seen unchanged on disk
    size: int
    count: int


class OutputsSummary(msgspec.Struct, kw_only=True):
    """How much of a pod's outputs is stored, and what is not."""

    complete: bool = False  # the last pass has run, and left nothing behind
    shared: bool = False  # this pod uploads for all replicas
    files: int = 0
    size: int = 0
    missing: list[NotStored] = []  # the first few of `missing_count`
    missing_count: int = 0
    checkpoints: list[PartSummary] = []  # the newest few, oldest first
