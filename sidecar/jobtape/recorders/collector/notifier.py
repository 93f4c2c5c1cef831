"""Posts the changes of runs to a webhook. Nothing ever waits for the receiver."""

import asyncio
import logging
from contextlib import suppress
from typing import Any

import aiohttp

from jobtape.recorders.collector.diagnoser import Diagnoser
from jobtape.recorders.collector.labels import RunLabels
from jobtape.recorders.collector.message import RunChange, message
from jobtape.recorders.collector.run_changes import Pods
from jobtape.recorders.collector.subscription import STATUSES
from jobtape.recorders.collector.urls import checked_url
from jobtape.recorders.pod import PodRecorder
from jobtape_archive.common import clock
from jobtape_archive.common.backoff import Backoff
from jobtape_archive.model.progress import Stall

log = logging.getLogger("jobtape.record.notifier")

_QUEUE_SIZE = 1000
_BACKOFF, _TRIES = Backoff(1, 5, factor=5), 3
_TIMEOUT = aiohttp.ClientTimeout(total=10)
_DRAIN_SECONDS = 2
_DIAGNOSED = ("failed", "stopped", "unschedulable", "unknown", "blocked", "stalled")


class Notifier:
    """Queues messages, and posts them. The URL is a credential, so only its host is logged."""

    def __init__(
        self,
        url: str,
        node: str | None,
        diagnoser: Diagnoser,
        backoff: Backoff = _BACKOFF,
        *,
        wanted: frozenset[str] = STATUSES,
        base_url: str | None = None,
    ) -> None:
        self._url = checked_url(url, "--notify")
        self._base_url = base_url and str(checked_url(base_url, "--base-url"))
        self._node, self._diagnoser, self._backoff, self._wanted = node, diagnoser, backoff, wanted
        self._queue: asyncio.Queue[RunChange] = asyncio.Queue(_QUEUE_SIZE)
        self.labels: RunLabels | None = None
        self.sent = self.dropped = 0

    def notify(
        self, before: str | None, after: str, pods: Pods, stall: Stall | None = None
    ) -> None:
        """Queue a message, if it is wanted. If too many wait, the oldest is dropped."""
        is_repeat = (before, after) == ("unschedulable", "blocked") and before in self._wanted
        if after not in self._wanted or is_repeat:
            return
        if self._queue.full():
            self._queue.get_nowait()
            self._queue.task_done()
            self.dropped += 1
        self._queue.put_nowait(RunChange(before, after, pods, clock.now(), stall))

    def notify_stall(self, stall: Stall, recorders: list[PodRecorder]) -> None:
        """Queue the message that a run has stalled, or has resumed."""
        before, after = ("stalled", "resumed") if stall.resumed else ("running", "stalled")
        self.notify(before, after, [(x.info, x.state) for x in recorders if x.state], stall)

    async def deliver(self) -> None:
        """Post the queued messages in order, until cancelled."""
        async with aiohttp.ClientSession(timeout=_TIMEOUT, trust_env=True) as session:
            while True:
                change, why = await self._queue.get(), None
                labels = await self.labels.of(change.pods[0][0]) if self.labels else {}
                if change.after in _DIAGNOSED:
                    why = await self._diagnoser.diagnose(change.pods, change.time, change.stall)
                await self._deliver(
                    session, message(change, self._node, why, labels, self._base_url)
                )
                self._queue.task_done()

    async def drain(self, longest: float) -> None:
        """Wait briefly for queued messages to be sent: one second more each, up to `longest`."""
        timeout = min(_DRAIN_SECONDS + 1 + self._queue.qsize(), longest)
        self._diagnoser.hurry(timeout - _DRAIN_SECONDS)
        with suppress(TimeoutError):
            await asyncio.wait_for(self._queue.join(), timeout)

    async def _deliver(self, session: aiohttp.ClientSession, body: dict[str, Any]) -> None:
        async def post() -> None:
            async with session.post(self._url, json=body, allow_redirects=False) as reply:
                if reply.status >= 300:
                    raise _RefusedError(reply.status)

        try:
            await self._backoff.retry(post, _surely_did_not_arrive, _TRIES)
            self.sent += 1
        except (_RefusedError, aiohttp.ClientError, OSError, ValueError) as error:
            self.dropped += 1
            refused = isinstance(error, _RefusedError)
            cause = f"it answered {error}" if refused else type(error).__name__
            log.warning(
                "%s was not notified that %s/%s is %s: %s. Check the URL given with --notify.",
                *(self._url.host, body["namespace"], body["run"], body["status"], cause),
            )


class _RefusedError(Exception):
    """The receiver answered with the HTTP status that is this error's argument."""


def _surely_did_not_arrive(error: Exception) -> bool:
    """Tell whether a retry is safe. A message that may have arrived is never sent again."""
    if isinstance(error, _RefusedError):
        return error.args[0] in (429, 502, 503)
    return isinstance(error, aiohttp.ClientConnectorError)
