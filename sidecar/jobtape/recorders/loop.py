"""The event loop that recorders run on, and the signals that stop them."""

import asyncio
import signal
import sys
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

T = TypeVar("T")

OnStop = Callable[[Callable[[], object]], None]
"""Arranges for a handler to be called when the recorder is told to stop."""


def run(work: Coroutine[Any, Any, T]) -> T:
    """Run a recorder to its end, on uvloop where there is one."""
    if sys.platform == "win32":
        return asyncio.run(work)
    import uvloop

    # glibc keeps up to twice the largest block that was freed. With less than this, it would give
    # each log segment's memory back to the kernel, and spend a fifth of our time asking again.
    bytes(4 << 20)
    return uvloop.run(work)


def on_stop_signal(handler: Callable[[], object]) -> None:
    """Call the handler at each SIGTERM or SIGINT."""
    if sys.platform != "win32":
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, handler)
