"""Samples of resource use, and how several become one."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime, timedelta
from itertools import groupby
from typing import NamedTuple, TypeVar

import msgspec
from msgspec.structs import replace

Number = TypeVar("Number", int, float)

SHARED_MEMORY = "/dev/shm"


class Subject(NamedTuple):
    """What a series is about: one of a container, a volume and a GPU."""

    container: str | None
    volume: str | None
    gpu: str | None


class Sample(msgspec.Struct, kw_only=True, frozen=True, omit_defaults=True):
    """Use over the `seconds` up to `time`. None is unknown; see docs/format-samples.md."""

    time: datetime
    seconds: float = 0
    source: str

    container: str | None = None
    instance: int | None = None
    cpu_cores: float | None = None
    cpu_peak_cores: float | None = None
    cpu_limit_cores: float | None = None
    cpu_throttled: float | None = None  # the share of the scheduler's periods
    memory_bytes: int | None = None  # the working set, at `time`
    memory_peak_bytes: int | None = None
    memory_anonymous_bytes: int | None = None  # without any file's cache, at `time`
    memory_limit_bytes: int | None = None

    volume: str | None = None  # where the job has it mounted
    disk_used_bytes: int | None = None
    disk_free_bytes: int | None = None

    gpu: str | None = None  # its UUID
    gpu_utilization: float | None = None  # from 0 to 1
    gpu_memory_bytes: int | None = None
    gpu_memory_total_bytes: int | None = None
    xid: int | None = None  # an error that the driver reported

    @property
    def subject(self) -> Subject:
        return Subject(self.container, self.volume, self.gpu)

    @property
    def start(self) -> datetime:
        return self.time - timedelta(seconds=self.seconds)

    @property
    def disk_share(self) -> float:
        """How full the volume is, from 0 to 1."""
        used, free = self.disk_used_bytes or 0, self.disk_free_bytes or 0
        return used / (used + free) if used + free else 0


def merged(samples: Sequence[Sample]) -> Sample:
    """Return one sample for consecutive ones of a subject. No peak is lost."""
    fullest = max(reversed(samples), key=lambda sample: sample.disk_share)
    return replace(
        samples[-1],
        seconds=round(sum(sample.seconds for sample in samples), 2),
        cpu_cores=_mean(samples, lambda sample: sample.cpu_cores),
        cpu_peak_cores=_highest(sample.cpu_peak_cores for sample in samples),
        cpu_throttled=_mean(samples, lambda sample: sample.cpu_throttled),
        memory_peak_bytes=_highest(sample.memory_peak_bytes for sample in samples),
        disk_used_bytes=fullest.disk_used_bytes,
        disk_free_bytes=fullest.disk_free_bytes,
        gpu_utilization=_mean(samples, lambda sample: sample.gpu_utilization),
        gpu_memory_bytes=_highest(sample.gpu_memory_bytes for sample in samples),
        xid=next((sample.xid for sample in samples if sample.xid), None),
    )


def by_subject(samples: Iterable[Sample]) -> dict[Subject, list[Sample]]:
    """Return each subject's series, the oldest sample first."""
    series = defaultdict(list)
    for sample in sorted(samples, key=lambda sample: sample.time):
        series[sample.subject].append(sample)
    return dict(series)


def thinned(samples: Iterable[Sample], most: int) -> list[Sample]:
    """Merge each series into about `most` samples, or fewer, which are evenly spread in time."""
    kept = []
    for series in by_subject(samples).values():
        span = (series[-1].time - series[0].time).total_seconds()
        # With widths that are powers of two, a sample that was merged before never straddles two
        # slots.
        width = 2 ** math.ceil(math.log2(max(span / most, 1)))
        slots = [(sample.time.timestamp() // width, sample) for sample in series]
        for _, together in groupby(slots, key=lambda pair: pair[0]):
            kept.append(merged([sample for _, sample in together]))
    return kept


def _highest(values: Iterable[Number | None]) -> Number | None:
    return max((value for value in values if value is not None), default=None)


def _mean(samples: Sequence[Sample], field: Callable[[Sample], float | None]) -> float | None:
    known = [(value, max(x.seconds, 0.01)) for x in samples if (value := field(x)) is not None]
    total = sum(seconds for _, seconds in known)
    return round(sum(value * seconds for value, seconds in known) / total, 4) if known else None
