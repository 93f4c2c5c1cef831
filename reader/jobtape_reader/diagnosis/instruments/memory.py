"""Tells a leak from a spike, and both from a limit that is too low. No I/O."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import pairwise
from typing import NamedTuple

from msgspec.structs import replace

from jobtape_archive.common.durations import format_duration
from jobtape_archive.common.sizes import format_size, round_up_size
from jobtape_archive.model.samples import Sample
from jobtape_reader.diagnosis.result import MemoryUse

_TEARDOWN = timedelta(seconds=90)  # a launcher lives on for a while after its worker is killed
_LONGEST_UNSEEN = 90  # seconds from the last sample to the end
_SHORTEST_LEAK = 8  # seconds
_LONG_LEAK = 600  # seconds; a shorter rise must also fill half of the container's life
_PARTS = 4
_WARM_UP = 0.15  # of its life
_LEAST_GROWTH, _LEAST_SLOW_GROWTH = 0.1, 0.04  # of the limit; the second takes over an hour
_NEAR_THE_LIMIT = 0.8
_ROOM_FOR_STEADY_USE, _ROOM_FOR_A_SPIKE = 1.25, 2  # times the limit


class Point(NamedTuple):
    time: float
    size: int


class Growth(NamedTuple):
    """A steady rise, up to the last sample."""

    first: Point
    last: Point
    rate: float  # bytes in a second

    def __str__(self) -> str:
        seconds = self.last.time - self.first.time
        unit, words = (3600, "an hour") if seconds > 3600 else (60, "a minute")
        sizes = f"from {format_size(self.first.size)} to {format_size(self.last.size)}"
        return f"grew by {format_size(self.rate * unit)} {words} for {_span(seconds)}, {sizes}"


class MemoryStory(NamedTuple):
    use: MemoryUse
    summary: str
    remedy: str | None = None


def story_of(series: Sequence[Sample], ended: datetime, *, hit_limit: bool) -> MemoryStory | None:
    """Describe a container's memory use before it ended. `hit_limit` means it was OOM-killed."""
    if not (series := _until_the_peak(series, ended)):
        return None
    points, limit = points_of(series), series[-1].memory_limit_bytes
    last, full = points[-1], limit if hit_limit else None
    unseen = max(ended.timestamp() - last.time, 0)
    use = MemoryUse(pattern="unknown", last_bytes=series[-1].memory_bytes or 0, limit_bytes=limit)
    growth = growth_of(points, limit)
    if growth and (not full or last.size + 2 * growth.rate * unseen >= _NEAR_THE_LIMIT * full):
        return _of_leak(use, growth)
    usual = _usual_size(points)
    if full and len(points) >= 3 and unseen <= _LONGEST_UNSEEN + _TEARDOWN.total_seconds():
        if usual >= _NEAR_THE_LIMIT * full:
            return _of_steady_use(use, usual, full)
        if story := _of_spike(use, points, ended.timestamp(), full):
            return story
    seen = f"Memory use was last measured at {_of_limit(use.last_bytes, limit)}"
    return MemoryStory(use, f"{seen}, {_span(unseen)} before the end.")


def points_of(series: Sequence[Sample]) -> list[Point]:
    """Return the memory use over time, without the page cache where the source reports that."""
    return [
        Point(sample.time.timestamp(), sample.memory_anonymous_bytes or sample.memory_bytes or 0)
        for sample in series
    ]


def growth_of(points: Sequence[Point], limit: int | None) -> Growth | None:
    """Return the longest steady rise that ends at the last point. Each quarter of it must rise."""
    life = points[-1].time - points[0].time
    seconds = life * (1 - _WARM_UP)
    while seconds >= max(_SHORTEST_LEAK, min(0.4 * life, _LONG_LEAK)):
        start = points[-1].time - seconds
        least = _LEAST_SLOW_GROWTH if seconds > 3600 else _LEAST_GROWTH
        # The lowest of each part, so that the saw teeth of a garbage collector do not count.
        lows = [
            _lowest(points, start + seconds * n / _PARTS, seconds / _PARTS) for n in range(_PARTS)
        ]
        if len(found := [low for low in lows if low]) == _PARTS:
            rises = [later.size - earlier.size for earlier, later in pairwise(found)]
            is_enough = sum(rises) >= least * (limit or points[-1].size)
            if is_enough and min(rises) >= 0.3 * sum(rises) / len(rises):
                rate = sum(rises) / (found[-1].time - found[0].time)
                return Growth(found[0], points[-1], rate)
        seconds *= 0.7
    return None


def _lowest(points: Sequence[Point], start: float, seconds: float) -> Point | None:
    within = (point for point in points if start < point.time <= start + seconds + 1e-3)
    return min(within, key=lambda point: point.size, default=None)


def _until_the_peak(series: Sequence[Sample], ended: datetime) -> Sequence[Sample]:
    series = [x for x in series if x.memory_bytes and x.start <= ended + timedelta(seconds=1)]
    if not series:
        return []
    since = (ended - _TEARDOWN).timestamp()
    last = [(point.size, at) for at, point in enumerate(points_of(series)) if point.time > since]
    highest = max(last, default=(0, 0))[0]
    held = [at for size, at in last if size >= _NEAR_THE_LIMIT * highest]
    return series[: held[-1] + 1] if held else series


def _usual_size(points: Sequence[Point]) -> int:
    """Return the size ten minutes before the last point, or halfway through a shorter life."""
    time = max((points[0].time + points[-1].time) / 2, points[-1].time - _LONG_LEAK)
    return min(points, key=lambda point: abs(point.time - time)).size


def _of_leak(use: MemoryUse, growth: Growth) -> MemoryStory:
    remedy = (
        "Use tracemalloc or memray to find what accumulates from step to step, such as a cache "
        "or a list of tensors that still hold their autograd graphs. A higher limit only delays "
        f"the failure: each extra 1Gi lasts {_span(2**30 / growth.rate)}."
    )
    if growth.last.time - growth.first.time < _LONG_LEAK:
        remedy += " If the job was only loading its data, load less at a time, or raise the limit."
    use = replace(use, pattern="leak", growth_bytes_per_hour=round(growth.rate * 3600))
    return MemoryStory(use, f"This looks like a leak: memory use {growth}.", remedy)


def _of_steady_use(use: MemoryUse, usual: int, limit: int) -> MemoryStory:
    wanted = round_up_size(_ROOM_FOR_STEADY_USE * limit)
    return MemoryStory(
        replace(use, pattern="steady", suggested_limit_bytes=wanted),
        "The limit is too low: memory use had long been steady at about "
        f"{_of_limit(usual, limit)}.",
        f"Raise resources.limits.memory and resources.requests.memory to {format_size(wanted)}.",
    )


def _of_spike(
    use: MemoryUse, points: Sequence[Point], ended: float, limit: int
) -> MemoryStory | None:
    """Describe a spike: memory that was steady, and then rose quickly to the limit."""
    margin = _LEAST_GROWTH * limit
    usual = _usual_size(points)
    calm = [point for point in points if abs(point.size - usual) <= margin]
    lasted, rise = calm[-1].time - calm[0].time, max(ended + 1 - calm[-1].time, 1)
    is_filled_with_files = use.last_bytes >= _NEAR_THE_LIMIT * limit > points[-1].size
    if len(calm) < 2 or rise > min(_LONG_LEAK, max(2 * lasted, 1)) or is_filled_with_files:
        return None
    wanted = round_up_size(_ROOM_FOR_A_SPIKE * limit)
    return MemoryStory(
        replace(use, pattern="spike", suggested_limit_bytes=wanted),
        f"This was a spike: memory use stayed at about {_of_limit(usual, limit)}, and then "
        f"reached the limit within {_span(rise)}.",
        "Look at what the job started just before it died, such as an evaluation, a checkpoint "
        "save or an unusually large batch. The record cannot show how much memory that needs, so "
        f"try setting resources.limits.memory to {format_size(wanted)}.",
    )


def _of_limit(size: int, limit: int | None) -> str:
    return f"{format_size(size)} ({size / limit:.0%} of the limit)" if limit else format_size(size)


def _span(seconds: float) -> str:
    return format_duration(timedelta(seconds=min(round(seconds), 1e9)))
