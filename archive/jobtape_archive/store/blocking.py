"""Lets synchronous readers use the store, even in a notebook whose own loop is running."""

import asyncio
from collections import deque
from collections.abc import Coroutine, Iterable, Iterator
from concurrent.futures import Future
from typing import Any, TypeVar

T = TypeVar("T")


def submit(work: Coroutine[Any, Any, T]) -> Future[T]:
    """Start work on fsspec's background loop."""
    from fsspec.asyn import get_loop

    return asyncio.run_coroutine_threadsafe(work, get_loop())


def wait(work: Coroutine[Any, Any, T]) -> T:
    """Run work on fsspec's background loop, and return its result."""
    return submit(work).result()


def in_order(works: Iterable[Coroutine[Any, Any, T]], ahead: int) -> Iterator[T]:
    """Yield the coroutines' results in order, with at most `ahead` running at once.

    Pass `works` as a generator, so that no coroutine is created and then never awaited.
    """
    started: deque[Future[T]] = deque()
    for work in works:
        started.append(submit(work))
        if len(started) >= ahead:
            yield started.popleft().result()
    while started:
        yield started.popleft().result()
