"""Runs work against a cluster from synchronous code, and tells the user of its progress."""

import logging
import os
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import NamedTuple, TypeVar

from jobtape_archive.common.printable import one_line
from jobtape_archive.store import blocking
from jobtape_monitors.kube.changes import Cluster
from jobtape_monitors.kube.client import connect

T = TypeVar("T")

log = logging.getLogger("jobtape.workloads")

_TRIES = 5


class Session(NamedTuple):
    """The cluster to work on, as kubectl's flags would name it."""

    kubeconfig: str | os.PathLike[str] | None = None
    context: str | None = None

    def run(self, work: Callable[[Cluster], Awaitable[T]]) -> T:
        """Connect and run `work` on the stores' event loop, so that this works in a notebook."""

        async def connected() -> T:
            file = Path(self.kubeconfig) if self.kubeconfig else None
            async with connect(file, self.context, _TRIES) as kube:
                return await work(Cluster(kube))

        running = blocking.submit(connected())
        try:
            return running.result()
        finally:
            running.cancel()  # at Ctrl-C


def inform(text: str) -> None:
    log.info("%s", one_line(text))


def warn(text: str) -> None:
    log.warning("%s", one_line(text))
