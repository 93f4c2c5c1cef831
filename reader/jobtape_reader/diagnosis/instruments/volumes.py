"""Amends a diagnosis if a volume was full just before the end. No I/O."""

import re
from datetime import datetime, timedelta
from pathlib import PurePosixPath

from jobtape_archive.common.sizes import format_size, round_up_size
from jobtape_archive.model.samples import SHARED_MEMORY, Sample
from jobtape_reader.diagnosis.result import Why
from jobtape_reader.query.samples import Samples

_SIGBUS = 135
_AROUND_THE_END = timedelta(minutes=2)
_NEARLY_FULL, _FULL = 0.9, 0.98
_NO_ROOM = 64 * 2**20  # a large disk may be nearly full for months
_PATH = re.compile(r"""(?<![\w.:/])/[^\s'",:]+""")
_EVICTED_FOR_STORAGE = re.compile(r"(?i)ephemeral|emptydir|diskpressure")


def add_full_volume(answer: Why, samples: Samples, ended: datetime) -> None:
    is_bus_error = answer.exit_code == _SIGBUS or "SIGBUS" in (answer.key_line or "")
    if not (full := _culprit(answer, _fullest(samples, ended), is_bus_error)):
        return
    used, is_shm = full.disk_used_bytes or 0, full.volume == SHARED_MEMORY
    size = used + (full.disk_free_bytes or 0)
    is_unexplained = answer.cause == "error" and answer.category == "unknown"
    if is_shm and (is_bus_error or is_unexplained or answer.category == "disk-full"):
        answer.conclude("shared-memory", "medium" if is_unexplained else "high")
        answer.remedy = (
            "Mount an emptyDir with medium: Memory at /dev/shm, with a sizeLimit of "
            f"{format_size(round_up_size(4 * size))} or more, or use fewer data loader workers."
        )
    elif is_unexplained:
        answer.conclude("disk-full", "medium")
        answer.remedy = f"Make the volume at {full.volume} larger, or write less there."
    sizes = f"{format_size(used)} of {format_size(size)}"
    fact = f"{full.volume} was {full.disk_share:.0%} full: {sizes}."
    is_evicted = answer.cause == "evicted" and any(
        map(_EVICTED_FOR_STORAGE.search, answer.evidence)
    )
    if is_evicted or answer.category == ("shared-memory" if is_shm else "disk-full"):
        answer.explain(fact)
    else:
        answer.evidence.insert(0, fact)


def _fullest(samples: Samples, ended: datetime) -> dict[str, Sample]:
    """Return each volume at its fullest around the end, by its path."""
    since, until = ended - _AROUND_THE_END, ended + _AROUND_THE_END
    return {
        subject.volume: max(recent, key=lambda sample: sample.disk_share)
        for subject, series in samples.series.items()
        if subject.volume
        and (recent := [x for x in series if x.time >= since and x.start <= until])
    }


def _culprit(answer: Why, volumes: dict[str, Sample], is_bus_error: bool) -> Sample | None:
    """Return the volume that the error names if it was nearly full, else one with no room."""
    named = None
    if is_bus_error or answer.category == "shared-memory":
        named = SHARED_MEMORY
    elif answer.category == "disk-full" and (paths := _PATH.findall(answer.key_line or "")):
        above = (x for x in volumes if PurePosixPath(paths[-1]).is_relative_to(x))
        named = max(above, key=len, default="")
    if named is not None:
        return (
            volumes[named]
            if named in volumes and volumes[named].disk_share >= _NEARLY_FULL
            else None
        )
    full = (
        x for x in volumes.values() if x.disk_share >= _FULL and (x.disk_free_bytes or 0) < _NO_ROOM
    )
    # Several paths may be on one disk, and the root is the least telling of them.
    return max(full, key=lambda x: (round(x.disk_share, 3), x.volume != "/"), default=None)
