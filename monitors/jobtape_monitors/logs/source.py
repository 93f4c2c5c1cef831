"""What every source of a container's log offers, and what it is given."""

from collections.abc import Awaitable, Callable
from typing import Protocol

OnData = Callable[[], Awaitable[None]]
"""Called after each feed. It takes full pieces away, and waits for room."""


class LogSource(Protocol):
    """Reads one container instance into a assembler. After an error, any method may be tried again."""

    @property
    def name(self) -> str: ...

    async def step(self) -> float:
        """Read some of what is there. Returns the seconds until the next step is due."""

    async def confirm(self) -> None:
        """Confirm what was read, so that it can be stored. May run beside another method."""

    async def catch_up(self) -> None:
        """Read all that there is now."""

    async def read_to_end(self, finished: float) -> None:
        """The container exited at that time: read the rest, and finish the assembler."""

    async def close(self) -> None: ...
