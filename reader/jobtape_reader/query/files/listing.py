"""What a run has stored of its files and checkpoints."""

from typing import NamedTuple

from jobtape_archive.common.tasks import in_parallel
from jobtape_archive.format.checkpoints.parts import Part, load_parts
from jobtape_archive.format.checkpoints.sets import Checkpoint, assemble, newest_whole
from jobtape_archive.store.blocking import wait
from jobtape_reader.query.catalog import RunRecord
from jobtape_reader.query.files.history import load_pod_outputs, newest_pods
from jobtape_reader.query.files.stored import outputs_summary
from jobtape_reader.query.pods import PodRecord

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
    """Return the files that `pull` would give, and those that were left out."""

    async def of_pod(pod: PodRecord) -> list[OutputFile]:
        stored = await load_pod_outputs(run.store, pod, run.damaged)
        who = (pod.info.replica, pod.info.name)
        found = [
            OutputFile(*who, f.path, f.entry.size, f.entry.sha256, f.state, f.detail)
            for f in stored.files
            if not f.entry.folder
        ]
        found += [OutputFile(*who, s.path, 0, "", "skipped", s.detail) for s in stored.left_out]
        return sorted(found)

    return [
        file for found in wait(in_parallel(of_pod, newest_pods(run).values())) for file in found
    ]
