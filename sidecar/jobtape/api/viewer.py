"""A viewer that is running in this process."""

import threading
from typing import TYPE_CHECKING, Self

from jobtape_archive.store.blocking import wait

if TYPE_CHECKING:
    from jobtape_reader.web.viewer.server import Server


class Viewer:
    """What `Archive.serve` returns. It serves in the background until it is closed."""

    def __init__(self, server: "Server") -> None:
        self._server, self._closed = server, threading.Event()
        wait(server.start())

    @property
    def url(self) -> str:
        """The viewer's URL on this machine."""
        return self._server.url

    def wait(self) -> None:
        """Block until another thread closes the viewer, or until Ctrl-C."""
        self._closed.wait()

    def close(self) -> None:
        if not self._closed.is_set():
            self._closed.set()
            wait(self._server.close())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Viewer at {self.url}>"
