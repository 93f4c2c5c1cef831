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

    # Allocate and free one large block, because glibc then keeps up to twice that much free memory.
    # Otherwise it would return each log segment's memory to the kernel and ask for it again, which
    # takes a fifth of our CPU time.
    bytes(4 << 20)
    return uvloop.run(work)


def on_stop_signal(handler: Callable[[], object]) -> None:
    """Call the handler at each SIGTERM or SIGINT."""
    if sys.platform != "win32":
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, handler)
