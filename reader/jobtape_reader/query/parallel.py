"""Keeps a reader from waiting: several requests at a time, and the next piece made ahead."""

import asyncio
import os
from collections.abc import Awaitable, Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

AT_ONCE = 16


async def for_each(work: Callable[[T], Awaitable[R]], items: Iterable[T]) -> list[R]:
    """The results, in order. The first failure cancels the rest, and is raised as it is."""
    turns = asyncio.Semaphore(AT_ONCE)

    async def in_turn(item: T) -> R:
        async with turns:
            return await work(item)

    tasks = [asyncio.create_task(in_turn(item)) for item in items]
    try:
        return await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()


def one_ahead(items: Iterator[T]) -> Iterator[T]:
    """The items, each made in another thread while the one before it is in use."""
    workers = _workers(os.getpid())
    coming = workers.submit(next, items, None)
    while (item := coming.result()) is not None:
        coming = workers.submit(next, items, None)
        yield item


@cache
def _workers(process: int) -> ThreadPoolExecutor:
    """A forked process needs its own, since it inherits no threads."""
    return ThreadPoolExecutor(AT_ONCE, "jobtape-read")
