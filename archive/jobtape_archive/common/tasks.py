"""Runs much work a little at a time, and stops it cleanly."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from typing import Any, TypeVar

T = TypeVar("T")


async def in_parallel(
    work: Callable[[T], Awaitable[object]], items: Iterable[T], at_once: int = 16
) -> None:
    """Take the items in order. The first failure stops the rest, and is raised as it is."""
    waiting = iter(items)

    async def worker() -> None:
        for item in waiting:
            await work(item)

    workers = [asyncio.create_task(worker()) for _ in range(at_once)]
    try:
        await asyncio.gather(*workers)
    finally:
        await stop(*workers)


async def stop(*tasks: asyncio.Task[Any]) -> None:
    """Cancel tasks, and wait until they have cleaned up, as by aborting an upload."""
    for task in tasks:
        if not task.cancelling():  # a second cancel would cut its clean-up short
            task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
