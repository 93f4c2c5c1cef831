"""Posts the changes of runs' statuses to a webhook. Nothing ever waits for the receiver."""

import asyncio
import html
import logging
from contextlib import suppress
from datetime import datetime
from typing import Any, NamedTuple

import aiohttp
from yarl import URL

from jobtape.recorders.collector.diagnoser import Diagnoser
from jobtape.recorders.collector.run_changes import Pods
from jobtape_archive.common import clock
from jobtape_archive.common.backoff import Backoff
from jobtape_archive.errors import UsageError
from jobtape_archive.model.pods import Status
from jobtape_reader.diagnosis.answer import Why

log = logging.getLogger("jobtape.record.notifier")

_WAITING = 1000
_BACKOFF, _TRIES = Backoff(1, 5, factor=5), 3
_TIMEOUT = aiohttp.ClientTimeout(total=10)
_DRAIN_SECONDS = 2
_DIAGNOSED = ("failed", "stopped", "unschedulable")
_OF_THE_DIAGNOSIS = (
    *("cause", "pod", "container", "exit_code", "category", "confidence", "key_line", "replica"),
    *("rank", "domain", "retry", "fingerprint", "summary", "remedy"),
)


class Change(NamedTuple):
    before: Status | None
    after: Status
    pods: Pods
    time: datetime


def message(change: Change, node: str | None, why: Why | None) -> dict[str, Any]:
    """Return the JSON body for one change of a run's status."""
    info = change.pods[0][0]
    where = f" on node {node}" if node else ""
    text = f"{info.namespace}/{info.run}{where}: {change.after}"
    if why:
        key_line = why.key_line if why.key_line and why.key_line not in why.summary else None
        lines = [f"{text} ({why.in_a_word}). {why.summary}", key_line, why.remedy]
        text = "\n".join(filter(None, lines))
    return {
        "text": html.escape(text, quote=False),  # to Slack, <!channel> is a command
        "namespace": info.namespace,
        "run": info.run,
        "status": change.after,
        "previous": change.before,
        "time": f"{change.time:%Y-%m-%dT%H:%M:%SZ}",
        "node": node,
        **{field: why and getattr(why, field) for field in _OF_THE_DIAGNOSIS},
    }


class Notifier:
    """Queues messages, and posts them. The URL is a credential, so only its host is logged."""

    def __init__(
        self, url: str, node: str | None, diagnoser: Diagnoser, backoff: Backoff = _BACKOFF
    ) -> None:
        try:
            self._url = URL(url.strip())
        except ValueError:
            self._url = URL()
        if self._url.scheme not in ("http", "https") or not self._url.host:
            raise UsageError(
                "--notify is not a URL. Give one that begins with https:// or http://."
            )
        self._node, self._diagnoser, self._backoff = node, diagnoser, backoff
        self._queue: asyncio.Queue[Change] = asyncio.Queue(_WAITING)
        self.sent = self.dropped = 0

    def tell(self, before: Status | None, after: Status, pods: Pods) -> None:
        """Queue a message. If too many wait, the oldest is dropped."""
        if self._queue.full():
            self._queue.get_nowait()
            self._queue.task_done()
            self.dropped += 1
        self._queue.put_nowait(Change(before, after, pods, clock.now()))

    async def deliver(self) -> None:
        """Post the messages in order, for ever."""
        async with aiohttp.ClientSession(timeout=_TIMEOUT, trust_env=True) as session:
            while True:
                change, why = await self._queue.get(), None
                if change.after in _DIAGNOSED:
                    why = await self._diagnoser.diagnose(change.pods, change.time)
                await self._deliver(session, message(change, self._node, why))
                self._queue.task_done()

    async def drain(self, longest: float) -> None:
        """Give the messages that wait a moment to go out: a second more for each, up to a limit."""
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
                "%s was not told that %s/%s is %s: %s. Check --notify.",
                *(self._url.host, body["namespace"], body["run"], body["status"], cause),
            )


class _RefusedError(Exception):
    """The receiver answered with the HTTP status that is this error's argument."""


def _surely_did_not_arrive(error: Exception) -> bool:
    """Tell whether to send a message again. What may have arrived is not sent twice."""
    if isinstance(error, _RefusedError):
        return error.args[0] in (429, 502, 503)
    return isinstance(error, aiohttp.ClientConnectorError)
