"""An event loop whose time jumps to the next timer whenever there is nothing else to do.

Ask for the fixture `virtual_clock` in an async test. Sleeps and timeouts then cost no real time,
and `jobtape_archive.common.clock` moves with them. Time stands still while a thread works for the
loop. Servers must run on the same loop: another process or thread would seem not to answer.
"""

import asyncio
import selectors
import time

import pytest

from jobtape_archive.common import clock


class VirtualTimeLoop(asyncio.SelectorEventLoop):
    def __init__(self):
        self.elapsed = 0.0
        self.busy_threads = 0
        self._began_ns, self._began = time.time_ns(), time.monotonic()
        super().__init__(_JumpingSelector(self))

    def time(self):
        return self._began + self.elapsed

    monotonic = time

    def time_ns(self):
        self._began_ns += 1000  # so that two things in a row have different times
        return self._began_ns + int(self.elapsed * 1e9)

    def run_in_executor(self, executor, func, *args):
        future = super().run_in_executor(executor, func, *args)
        self.busy_threads += 1
        future.add_done_callback(self._thread_is_done)
        return future

    def _thread_is_done(self, _):
        self.busy_threads -= 1


class _JumpingSelector(selectors.DefaultSelector):
    def __init__(self, loop):
        super().__init__()
        self._loop = loop

    def select(self, timeout=None):
        if ready := super().select(0):
            return ready
        if timeout is None or (timeout and self._loop.busy_threads):
            return super().select(None)
        self._loop.elapsed += timeout + 1e-6  # a loop that never waits still sees time pass
        return []


@pytest.fixture
async def virtual_clock():
    """The running loop. Its `elapsed` is the seconds since the test began."""
    loop = asyncio.get_running_loop()
    with clock.use(loop):
        yield loop


class SteppedClock:
    """The real clock, which a test may set, or wind forward."""

    def __init__(self):
        self._step = self._passed = 0

    def step(self, seconds):
        self._step += seconds

    def pass_time(self, seconds):
        self._passed += seconds

    def time_ns(self):
        return time.time_ns() + int((self._step + self._passed) * 1e9)

    def monotonic(self):
        return time.monotonic() + self._passed
