"""Which pods of a run were started from a checkpoint, and how much work was lost."""

from datetime import datetime, timedelta

import msgspec

from jobtape_archive.common.durations import format_duration
from jobtape_archive.common.tasks import in_parallel
from jobtape_archive.format.checkpoints.restored import load_restored
from jobtape_archive.format.files.summary import RestoreSummary
from jobtape_archive.store.blocking import wait
from jobtape_reader.query.catalog import RunRecord
from jobtape_reader.query.files.stored import outputs_summary
from jobtape_reader.query.pods import PodRecord


class Restore(msgspec.Struct, kw_only=True, frozen=True):
    """One pod's start from a checkpoint. Its fields are those of the JSON."""

    pod: str
    time: datetime
    checkpoint: str
    source: str  # the run that had stored it
    checkpoint_time: datetime
    lost_seconds: float | None  # how long the previous pod ran after the save; None if unknown

    def __str__(self) -> str:
        saved = f"{self.checkpoint_time:%F %T} UTC"
        said = f"Restored {self.checkpoint} from {self.source}, saved at {saved}."
        if self.lost_seconds is None:
            return said
        lost = format_duration(timedelta(seconds=self.lost_seconds))
        return f"{said} Work lost since that checkpoint: {lost}."


def restores(run: RunRecord) -> list[Restore]:
    """Return the restores, the oldest first."""

    async def of_pod(pod: PodRecord) -> RestoreSummary | None:
        summary = outputs_summary(pod)
        if not summary or summary.restore or summary.complete or summary.checkpoints:
            return summary.restore if summary else None
        # Its sidecar may not have read the note yet, or may have died first.
        note = await load_restored(run.store, pod.info.folder)
        return note.summary if note else None

    found = [
        Restore(
            pod=pod.info.name,
            time=each.time,
            checkpoint=each.name,
            source=each.source,
            checkpoint_time=each.modified,
            lost_seconds=each.lost_seconds,
        )
        for pod, each in zip(run.pods, wait(in_parallel(of_pod, run.pods)), strict=True)
        if each
    ]
    return sorted(found, key=lambda restore: restore.time)
