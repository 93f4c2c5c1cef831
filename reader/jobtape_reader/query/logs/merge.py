"""Merges logs by time, a batch at a time. A log's own order is never changed."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import accumulate
from typing import AnyStr, Generic, TypeVar

T = TypeVar("T")

Stamped = tuple[list[AnyStr], list[T]]  # timestamps, and an item for each


def merge(logs: Iterable[Iterator[Stamped[AnyStr, T]]]) -> Iterator[list[T]]:
    """Yield the items of all the logs in order of time. It holds one batch of each."""
    queues = [_Queue(log) for log in logs]
    while queues := [queue for queue in queues if queue.fill()]:
        horizon = min(queue.times[-1] for queue in queues)  # nothing unread comes before it
        times: list[AnyStr] = []
        items: list[T] = []
        for queue in queues:
            if count := bisect_right(queue.times, horizon):
                times += queue.times[:count]
                items += queue.items[:count]
                del queue.times[:count], queue.items[:count]
        if len(queues) > 1:
            # A stable sort that merges sorted runs. It asks for each item's key once, in order.
            items.sort(key=partial(next, iter(times)))
        yield items


class _Queue(Generic[AnyStr, T]):
    def __init__(self, batches: Iterator[Stamped[AnyStr, T]]) -> None:
        self.times: list[AnyStr] = []
        self.items: list[T] = []
        self._batches: Iterator[Stamped[AnyStr, T]] = batches
        self._latest: list[AnyStr] = []  # the last time so far, if there is one

    def fill(self) -> bool:
        while not self.times:
            batch = next(self._batches, None)
            if batch is None:
                return False
            self.times, self.items = batch
            if self.times[:1] < self._latest or self.times != sorted(self.times):
                # A line whose stamp steps back keeps its place, at the time of the one before.
                self.times = list(accumulate(self._latest + self.times, max))[len(self._latest) :]
        self._latest = self.times[-1:]
        return True
