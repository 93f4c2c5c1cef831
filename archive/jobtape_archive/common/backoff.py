"""How long to wait after a failure, and the loop that tries again."""

import asyncio
import random
from collections.abc import Awaitable, Callable
from typing import NamedTuple, TypeVar

T = TypeVar("T")


class Backoff(NamedTuple):
    """Pauses, in seconds, that grow from `first` to `longest`."""

    first: float
    longest: float
    factor: float = 2
    jitter: bool = False  # shortens each pause by up to half, so that pods do not retry together

    def pause(self, failures: int) -> float:
        """Return the pause after this many failures in a row, which is 0 after no failure."""
        if failures < 1:
            return 0
        seconds = min(self.first * self.factor ** min(failures - 1, 32), self.longest)
        return jittered(seconds) if self.jitter else seconds

    async def retry(
        self,
        work: Callable[[], Awaitable[T]],
        should_retry: Callable[[Exception], object],
        tries: float,
        asked_pause: Callable[[Exception], float] = lambda _: 0,
    ) -> T:
        """Call `work` until it succeeds, or raise the error of the last try.

        It is called at least once. `tries` may be math.inf. `asked_pause` gives the seconds that
        an error asks for, which are waited on top of our own pause.
        """
        failures = 0
        while True:
            try:
                return await work()
            except Exception as error:
                failures += 1
                if failures >= tries or not should_retry(error):
                    raise
                asked = asked_pause(error)
            await asyncio.sleep(asked + self.pause(failures))


def jittered(seconds: float) -> float:
    """Return a random time between half of this one and all of it."""
    return seconds * random.uniform(0.5, 1)
