"""What the outputs monitor is told."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class OutputOptions:
    paths: Sequence[str]
    writers: Sequence[str]  # the replicas whose parts make a checkpoint whole
    exclude: Sequence[str] = ()
    shared: bool = False
    checkpoints: Sequence[str] = ()
    marker: str | None = None
    keep: int | None = None
    restores: bool = False
    interval: float = 10.0
    tries: int = 3
