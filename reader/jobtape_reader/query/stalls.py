"""Lists a run's stalls. Each writer stores its own copy of a stall, so the copies are merged."""

from datetime import datetime, timedelta
from typing import NamedTuple

from msgspec.structs import replace

from jobtape_archive.format.writers import Writer
from jobtape_archive.model.progress import Stall
from jobtape_reader.query.catalog import PodRecord, RunRecord

_LONGER_THAN_EXIT_OUTPUT = timedelta(seconds=60)
_LONGEST_TEARDOWN = timedelta(minutes=10)


class _Copy(NamedTuple):
    pod: PodRecord
    writer: Writer
    stall: Stall


def stalls_of(run: RunRecord) -> list[Stall]:
    """Return the stalls, the oldest first. One that has not `ended` is going on."""
    copies = [
        _Copy(pod, writer, stall)
        for pod in run.pods
        for writer in pod.writers
        for stall in (writer.progress.stalls if writer.progress else ())
    ]
    groups: list[list[_Copy]] = []
    first_noticed: datetime | None = None  # in the last group
    for copy in sorted(copies, key=lambda copy: copy.stall.since):
        if first_noticed and copy.stall.since < first_noticed:
            groups[-1].append(copy)
            first_noticed = min(first_noticed, copy.stall.noticed)
        else:
            groups.append([copy])
            first_noticed = copy.stall.noticed
    return [_merged(group, run) for group in groups]


def present_stall(run: RunRecord) -> Stall | None:
    return next((stall for stall in stalls_of(run)[-1:] if not stall.ended), None)


def _merged(copies: list[_Copy], run: RunRecord) -> Stall:
    """Merge the writers' copies of one stall, and decide whether and how it ended."""
    first = min((copy.stall for copy in copies), key=lambda stall: stall.noticed)
    stall = replace(first, since=max(copy.stall.since for copy in copies))
    if resumptions := [x.stall.ended for x in copies if x.stall.resumed and x.stall.ended]:
        return replace(stall, ended=min(resumptions), resumed=True)
    next_output = min((copy.stall.ended for copy in copies if copy.stall.ended), default=None)
    ends = [copy.pod.ended or copy.pod.last_heard for copy in copies]
    if all(copy.pod.status == "succeeded" for copy in copies):
        return replace(stall, ended=next_output or max(ends), resumed=True)
    if not any(copy.pod.status == "running" and not _is_deleted(copy.pod) for copy in copies):
        end = max(ends)
        exit_output = (
            next_output if next_output and end - _LONGEST_TEARDOWN <= next_output <= end else None
        )
        return replace(stall, ended=exit_output or end, resumed=False)
    if _resumed_for_another_writer(stall.noticed, copies, run):
        return replace(
            stall, ended=next_output or max(x.writer.heartbeat for x in copies), resumed=True
        )
    return replace(stall, ended=None)


def _is_deleted(pod: PodRecord) -> bool:
    return bool(pod.state and pod.state.deleted)


def _resumed_for_another_writer(noticed: datetime, copies: list[_Copy], run: RunRecord) -> bool:
    """Tell whether a writer that never knew of the stall, as after a restart, saw progress."""
    aware = {copy.writer.id for copy in copies}
    unaware = (w.progress for pod in run.pods for w in pod.writers if w.id not in aware)
    return any(x.has_loop and x.last > noticed + _LONGER_THAN_EXIT_OUTPUT for x in unaware if x)
