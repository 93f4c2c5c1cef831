"""Reads the stacks that were taken at a run's stalls."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from jobtape_archive.errors import UsageError
from jobtape_archive.format.compressed import load_compressed
from jobtape_archive.format.stalls import Process, Stacks, stacks_key
from jobtape_archive.model.pods import PodInfo
from jobtape_archive.model.progress import Stall
from jobtape_archive.store.blocking import in_order
from jobtape_archive.store.errors import DamagedObjectError
from jobtape_reader.query.catalog import PodRecord, RunRecord
from jobtape_reader.query.stalls import stalls_of

_READ_AHEAD = 16


class PodStacks(NamedTuple):
    pod: PodInfo
    time: datetime
    processes: list[Process]


@dataclass
class StacksOfStall:
    pods: list[PodStacks] = field(default_factory=list)
    without: list[PodInfo] = field(default_factory=list)  # running pods that have no stacks
    damaged: list[DamagedObjectError] = field(default_factory=list)


def times_of_stacks(pod: PodRecord) -> list[datetime]:
    return sorted(time for writer in pod.writers for time in writer.stacks or ())


def stacks_of_stall(run: RunRecord, number: int | None) -> StacksOfStall:
    """Return the stacks of a stall by its number, from 1, or else those of the last."""
    stalls = stalls_of(run)
    if number is not None and not 1 <= number <= len(stalls):
        raise UsageError(
            f"There is no stall {number}. The number of stalls in {run.full_name} is "
            f"{len(stalls)}, and `jobtape events` lists them."
        )
    if not stalls:
        return StacksOfStall()
    return read_stacks(run, *stalls[(number or len(stalls)) - 1 :][:2])


def read_stacks(run: RunRecord, stall: Stall, next_stall: Stall | None = None) -> StacksOfStall:
    """Return the last stacks that each pod took in a stall."""
    found, wanted = StacksOfStall(), []
    for pod in run.pods_by_replica:
        times = [x for x in times_of_stacks(pod) if x > stall.since]
        if times := [x for x in times if not next_stall or x < next_stall.since]:
            wanted.append((pod.info, stacks_key(pod.info.folder, times[-1])))
        elif pod.info.created <= stall.noticed <= (pod.ended or stall.noticed):
            found.without.append(pod.info)
    loading = (load_compressed(run.store, key, Stacks) for _, key in wanted)
    for (info, _), stacks in zip(wanted, in_order(loading, _READ_AHEAD), strict=True):
        if isinstance(stacks, DamagedObjectError):
            found.damaged.append(stacks)
            found.without.append(info)
        else:
            found.pods.append(PodStacks(info, stacks.time, stacks.processes))
    return found
