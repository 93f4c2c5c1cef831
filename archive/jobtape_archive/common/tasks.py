"""Starts, awaits and cancels tasks, so that none is lost and none crashes unnoticed."""

import asyncio
import logging
import os
from collections.abc import (
    AsyncIterator,
    Awaitable,
    Callable,
    Coroutine,
    Iterable,
    Iterator,
    Sequence,
)
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from functools import cache
from itertools import chain, islice
from typing import Any, TypeVar
from weakref import WeakSet

T = TypeVar("T")
R = TypeVar("R")

log = logging.getLogger("jobtape.record.loop")

AT_ONCE = 16

# The tasks that `stop` has cancelled. Task.cancelling() cannot replace this set: it also
# counts a task's own asyncio.timeout that has just fired, after which the task goes on.
_told_to_stop: WeakSet[asyncio.Task[Any]] = WeakSet()


def start(work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
    """Start a task that is named after its function, and whose crash is logged at once."""
    task = asyncio.create_task(work, name=getattr(work, "__qualname__", None))
    task.add_done_callback(_log_crash)
    return task


async def stop(*tasks: asyncio.Task[Any]) -> None:
    """Cancel tasks, and wait until they have cleaned up, as by aborting an upload."""
    for task in tasks:
        if task not in _told_to_stop:  # a second cancel would cut its clean-up short
            _told_to_stop.add(task)
            task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)


@asynccontextmanager
async def background_tasks(*works: Coroutine[Any, Any, object]) -> AsyncIterator[None]:
    """Run these coroutines as tasks until the `async with` block ends."""
    tasks = [start(work) for work in works]
    try:
        yield
    finally:
        await stop(*tasks)


async def first_of(*works: Coroutine[Any, Any, T]) -> T:
    """Run the coroutines, return the result of the first to end, and cancel the others."""
    tasks = [asyncio.create_task(work) for work in works]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        return next(task for task in tasks if task in done).result()
    finally:
        await stop(*tasks)


async def in_parallel(
    work: Callable[[T], Awaitable[R]], items: Iterable[T], at_once: int = AT_ONCE
) -> list[R]:
    """Call `work` on each item, a few at a time, and return the results in the items' order.

    Items are taken only as they are needed. The first failure stops the rest, and is raised.
    """
    waiting = enumerate(items)
    results: list[Any] = []

    async def worker(first: tuple[int, T]) -> None:
        for index, item in chain([first], waiting):
            result = await work(item)
            results.extend([None] * (index + 1 - len(results)))
            results[index] = result

    workers = [asyncio.create_task(worker(first)) for first in list(islice(waiting, at_once))]
    try:
        if workers:
            done, _ = await asyncio.wait(workers, return_when=asyncio.FIRST_EXCEPTION)
            for task in filter(done.__contains__, workers):
                task.result()
    finally:
        await stop(*workers)
    return results


class ChangeSignal:
    """Lets tasks wait for a condition on some state, whose owner announces each change."""

    def __init__(self) -> None:
        self._next = asyncio.Event()

    def announce(self) -> None:
        """Have every waiting task test its condition again."""
        self._next.set()
        self._next = asyncio.Event()

    async def until(self, condition: Callable[[], object], timeout: float | None = None) -> bool:
        """Wait for the condition, and return whether it came true in time."""
        with suppress(TimeoutError):
            async with asyncio.timeout(timeout):
                while not condition():
                    await self._next.wait()
        return bool(condition())


def in_threads(work: Callable[..., T], *arguments: Iterable[Any]) -> list[T]:
    """Return what `map` would, but make the calls in parallel threads. Use it for blocking work."""
    with ThreadPoolExecutor(AT_ONCE) as pool:
        return list(pool.map(work, *arguments))


def in_shared_threads(work: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """Do as `in_threads` does, in threads that all callers share, which bounds their memory.

    `work` must not need those threads itself.
    """
    return list(_threads(os.getpid()).map(work, items) if len(items) > 1 else map(work, items))


def one_ahead(items: Iterator[T]) -> Iterator[T]:
    """Yield the items, and prefetch each next one in another thread."""
    threads = _threads(os.getpid())
    coming = threads.submit(next, items, None)
    while (item := coming.result()) is not None:
        coming = threads.submit(next, items, None)
        yield item


@cache
def _threads(process_id: int) -> ThreadPoolExecutor:
    """Return this process's pool. A forked process needs its own, since it inherits no threads."""
    return ThreadPoolExecutor(AT_ONCE, "jobtape-read")


def _log_crash(task: asyncio.Task[Any]) -> None:
    if not task.cancelled() and (error := task.exception()):
        log.error("%s crashed.", task.get_name(), exc_info=error)
