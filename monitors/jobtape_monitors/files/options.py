"""The settings and limits that all parts of the file monitor share."""

from collections.abc import Sequence
from typing import NamedTuple

from jobtape_archive.common import clock
from jobtape_archive.common.backoff import Backoff
from jobtape_archive.model.trainers import Layout


class OutputOptions(NamedTuple):
    """The user's flags, followed by limits that no flag sets."""

    paths: Sequence[str]
    writers: Sequence[str]  # the replicas whose parts make a checkpoint whole
    each_marks: bool = False  # every writer writes a marker of its own
    exclude: Sequence[str] = ()
    shared: bool = False
    layout: Layout = Layout()
    keep: int | None = None
    restores: bool = False
    interval: float = 10.0
    tries: int = 3  # of each part of a large file

    process_started: float = clock.timestamp()
    backoff: Backoff = Backoff(0.5, 30)  # between the tries of a part, and of the last pass
    memory_budget: int = 40 * 2**20  # bytes that all uploads together may hold
    partial_rate: int = 2**20  # bytes a second, for resending a growing file in full
    reread_rate: int = 128 * 2**20  # bytes a second, to see that a file was only appended to
    most_files: int = 500_000  # in the mirror
    batch_size: int = 1000  # of the changed files that are planned at a time
    manifest_changes: int = 2000  # beyond this, a manifest folds them into a new base

    @property
    def settle_seconds(self) -> float:
        """How long a file must stay unchanged to count as finished."""
        return min(max(self.interval, 2.0), 10.0)
