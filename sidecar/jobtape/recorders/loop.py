"""The event loop that recorders run on, and the few ways in which they wait."""

import asyncio
import logging
import signal
import sys
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager, suppress
from typing import Any, TypeVar

T = TypeVar("T")

log = logging.getLogger("jobtape.record.loop")


def run(work: Coroutine[Any, Any, T]) -> T:
    if sys.platform == "win32":
        return asyncio.run(work)
    import uvloop

    # glibc keeps up to twice the largest block that was freed. With less than this, it would give
    # each log segment's memory back to the kernel, and spend a fifth of our time asking again.
    bytes(4 << 20)
    return uvloop.run(work)


def on_stop_signal(handler: Callable[[], object]) -> None:
    if sys.platform != "win32":
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, handler)


class Changes:
    """Lets tasks wait for any condition on state whose owner announces each change."""

    def __init__(self) -> None:
        self._next = asyncio.Event()

    def announce(self) -> None:
        self._next.set()
        self._next = asyncio.Event()

    async def until(self, condition: Callable[[], object], seconds: float | None = None) -> bool:
        """Whether the condition came true in time."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while not condition():
                    await self._next.wait()
        return bool(condition())


async def first_of(*works: Coroutine[Any, Any, T]) -> T:
    """The result of the one that ends first. The others are cancelled."""
    tasks = [asyncio.create_task(work) for work in works]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        return next(task for task in tasks if task in done).result()
    finally:
        await cancel(*tasks)


@asynccontextmanager
async def beside(*works: Coroutine[Any, Any, object]) -> AsyncIterator[None]:
    """Run these for as long as the block does. A crash is logged at once."""
    tasks = [start(work) for work in works]
    try:
        yield
    finally:
        await cancel(*tasks)


def start(work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
    task = asyncio.create_task(work, name=getattr(work, "__qualname__", None))
    task.add_done_callback(_log_crash)
    return task


async def cancel(*tasks: asyncio.Task[Any]) -> None:
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)


def _log_crash(task: asyncio.Task[Any]) -> None:
    if not task.cancelled() and (error := task.exception()):
        log.error("%s crashed.", task.get_name(), exc_info=error)
