"""What a run has stored of its files and checkpoints."""

from collections.abc import Iterator
from typing import NamedTuple

from jobtape_archive.format.checkpoints.parts import Part, load_parts
from jobtape_archive.format.checkpoints.sets import Checkpoint, assemble, newest_whole
from jobtape_archive.format.files.paths import below
from jobtape_archive.store.blocking import wait
from jobtape_reader.query.catalog import RunRecord
from jobtape_reader.query.files.history import History, load_histories
from jobtape_reader.query.files.stored import outputs_summary

__all__ = ["Checkpoint", "OutputFile", "checkpoints", "files", "last_checkpoint"]


class OutputFile(NamedTuple):
    """One row of the list of a run's files."""

    replica: str
    pod: str
    path: str
    size: int
    sha256: str
    state: str  # whole, partial, doubtful, unchecked or skipped
    detail: str


def last_checkpoint(run: RunRecord) -> Checkpoint | None:
    """Return the newest whole checkpoint, from the writers' files alone."""
    parts = [
        Part(pod.info.folder, part, [])
        for pod in run.pods
        if (summary := outputs_summary(pod))
        for part in summary.checkpoints
    ]
    return newest_whole(assemble(parts))


def checkpoints(run: RunRecord) -> list[Checkpoint]:
    """Return all checkpoints, the oldest first. Damaged manifests are added to `run.damaged`."""
    return wait(load_checkpoints(run))


async def load_checkpoints(run: RunRecord) -> list[Checkpoint]:
    return assemble(await load_parts(run.store, [p.info.folder for p in run.pods], run.damaged))


def files(run: RunRecord) -> list[OutputFile]:
    """Return the files that `pull` would download, and the files that were not stored."""
    histories = wait(load_histories(run, run.damaged))
    return [
        row for history in histories.values() for row in sorted(rows_of(history), key=_sort_key)
    ]


def rows_of(history: History, folder: str = "") -> Iterator[OutputFile]:
    """Yield a row for each file, with `folder` put before its path."""
    for pod, file in history.files:
        if not file.entry.folder:
            facts = file.entry.size, file.entry.sha256, file.state, file.detail
            yield OutputFile(pod.record.info.replica, pod.name, below(folder, file.path), *facts)
    for pod, each in history.left_out:
        facts = 0, "", "skipped", each.detail
        yield OutputFile(pod.record.info.replica, pod.name, below(folder, each.path), *facts)


def _sort_key(row: OutputFile) -> tuple[bool, str]:
    return row.path.startswith(".earlier/"), row.path
