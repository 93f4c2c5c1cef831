"""Turns one subject's readings into the samples that are stored. No I/O."""

import math
from datetime import datetime

from msgspec.structs import astuple, replace

from jobtape_archive.model.samples import Sample, merged
from jobtape_monitors.resources.source import Counters, Reading

_CONTAINER_SECONDS, _GPU_SECONDS, _VOLUME_SECONDS = 10, 30, 60  # that one sample covers
_SHORTEST_CPU_WINDOW = 1  # second; over less, the kernel's ticks would make up peaks
_YOUNG = 60  # up to this age in seconds, a container's first CPU reading is averaged from its start
_FALLING, _SHARP_DROP = 0.97, 0.7  # shares of the memory that are kept
_LONGEST_TEARDOWN = 5  # seconds
_LARGEST = 2**62


class Series:
    """Merges readings into samples, and tells how soon the next reading is needed."""

    def __init__(self, started: datetime | None) -> None:
        self.latest: Sample | None = None  # the last reading, with what its counters show
        self.unfinished: Sample | None = None
        self.seconds_to_limit = math.inf  # until its memory is full, at the latest rate
        self._started = started
        self._cpu_from: tuple[datetime, Counters] | None = None
        self._kernels_peak = 0
        # Held back until a later reading shows that the container is alive.
        self._falling: list[Sample] = []

    def add(self, reading: Reading) -> list[Sample]:
        """Take a reading, and return the samples that it finishes."""
        sample, before = reading.sample, self.latest
        if (before and sample.time <= before.time) or not _is_valid(sample):
            return []
        sample = self._with_peak(self._with_cpu(sample, reading.counters), reading.counters)
        if before:
            sample = replace(sample, seconds=(sample.time - before.time).total_seconds())
            self.seconds_to_limit = _seconds_to_limit(before, sample)
        self.latest = sample
        # A dying container gives its memory back. That must not pass for its last use.
        is_falling = before and _share_kept(before, sample) < _FALLING
        if is_falling and sum(each.seconds for each in self._falling) < _LONGEST_TEARDOWN:
            self._falling.append(sample)
            if self.unfinished:
                peak = max(self.unfinished.memory_peak_bytes or 0, sample.memory_peak_bytes or 0)
                self.unfinished = replace(self.unfinished, memory_peak_bytes=peak)
            return []
        confirmed, self._falling = [*self._falling, sample], []
        return [finished for each in confirmed if (finished := self._gather(each))]

    def finish(self) -> list[Sample]:
        """Return the sample that is being gathered, if there is one."""
        last, self.unfinished = self.unfinished, None
        return [last] if last else []

    def _gather(self, sample: Sample) -> Sample | None:
        gathered = self.unfinished
        has_room = gathered and not gathered.xid and gathered.seconds < self._width(gathered)
        # What a worker held just before it was killed is worth a sample of its own.
        if gathered and has_room and _share_kept(gathered, sample) >= _SHARP_DROP:
            self.unfinished = merged([gathered, sample])
            return None
        self.unfinished = merged([sample])
        return gathered

    def _width(self, sample: Sample) -> float:
        if not sample.container:
            return 0.9 * (_GPU_SECONDS if sample.gpu else _VOLUME_SECONDS)
        age = (sample.time - (self._started or sample.time)).total_seconds()
        return 0.9 * min(max(age / 10, 1), _CONTAINER_SECONDS)  # a short job needs finer ones

    def _with_cpu(self, sample: Sample, counters: Counters) -> Sample:
        if counters.cpu_seconds is None:
            return sample
        if not self._cpu_from:
            started = self._started
            is_young = started and (sample.time - started).total_seconds() < _YOUNG
            at_start = Counters(cpu_seconds=0, periods=0)
            self._cpu_from = (
                (started, at_start) if started and is_young else (sample.time, counters)
            )
        since, earlier = self._cpu_from
        seconds = (sample.time - since).total_seconds()
        if seconds < _SHORTEST_CPU_WINDOW:
            return sample
        self._cpu_from = sample.time, counters
        cores = round(max(counters.cpu_seconds - (earlier.cpu_seconds or 0), 0) / seconds, 4)
        throttled = None
        if counters.periods is not None and earlier.periods is not None:
            periods = max(counters.periods - earlier.periods, 1)
            throttled = max(counters.throttled_periods - earlier.throttled_periods, 0) / periods
        return replace(sample, cpu_cores=cores, cpu_peak_cores=cores, cpu_throttled=throttled)

    def _with_peak(self, sample: Sample, counters: Counters) -> Sample:
        """Add a peak that the kernel saw between two readings, minus the page cache."""
        if (counters.memory_peak or 0) <= self._kernels_peak:
            return sample
        self._kernels_peak = counters.memory_peak or 0
        peak = max(self._kernels_peak - counters.memory_cache, sample.memory_peak_bytes or 0)
        return replace(sample, memory_peak_bytes=peak)


def _share_kept(before: Sample, after: Sample) -> float:
    sizes = (
        (before.memory_bytes, after.memory_bytes),
        (before.memory_anonymous_bytes, after.memory_anonymous_bytes),
    )
    return min(((new or 0) / old for old, new in sizes if old), default=1)


def _seconds_to_limit(before: Sample, sample: Sample) -> float:
    used, limit = sample.memory_bytes or 0, sample.memory_limit_bytes
    growth = used - (before.memory_bytes or 0)
    return (limit - used) / growth * sample.seconds if limit and growth > 0 else math.inf


def _is_valid(sample: Sample) -> bool:
    """Tell whether a sample is valid. Some sources report NaN or a huge number for "unknown"."""
    numbers = (value for value in astuple(sample) if isinstance(value, int | float))
    return all(0 <= number < _LARGEST for number in numbers)
