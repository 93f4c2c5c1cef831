"""Posts the changes of runs' statuses to a webhook. Nothing ever waits for the receiver."""

import asyncio
import html
import logging
from contextlib import suppress
from typing import Any

import aiohttp
from yarl import URL

from jobtape.recorders.collector.run_changes import Pods
from jobtape_archive.common import clock
from jobtape_archive.common.backoff import Backoff
from jobtape_archive.errors import UsageError
from jobtape_archive.model.pods import Status
from jobtape_reader.diagnosis.answer import verdict

log = logging.getLogger("jobtape.record.notifier")

_WAITING = 1000
_BACKOFF, _TRIES = Backoff(1, 5, factor=5), 3
_TIMEOUT = aiohttp.ClientTimeout(total=10)
_DRAIN_SECONDS = 2


def message(before: Status | None, after: Status, pods: Pods, node: str | None) -> dict[str, Any]:
    """Return the JSON body for one change of a run's status."""
    info = pods[0][0]
    where = f" on node {node}" if node else ""
    body: dict[str, Any] = {
        "text": f"{info.namespace}/{info.run}{where}: {after}",
        "namespace": info.namespace,
        "run": info.run,
        "status": after,
        "previous": before,
        "time": f"{clock.now():%Y-%m-%dT%H:%M:%SZ}",
        "node": node,
        **dict.fromkeys(("cause", "pod", "container", "exit_code")),
    }
    if after in ("failed", "stopped", "unschedulable"):
        why = verdict(pods)
        body.update(cause=why.cause, pod=why.pod, container=why.container, exit_code=why.exit_code)
        body["text"] += f" ({why.cause}). {why.summary}"
    body["text"] = html.escape(body["text"], quote=False)  # to Slack, <!channel> is a command
    return body


class Notifier:
    """Queues messages, and posts them. The URL is a credential, so only its host is logged."""

    def __init__(self, url: str, node: str | None, backoff: Backoff = _BACKOFF) -> None:
        try:
            self._url = URL(url.strip())
        except ValueError:
            self._url = URL()
        if self._url.scheme not in ("http", "https") or not self._url.host:
            raise UsageError(
                "--notify is not a URL. Give one that begins with https:// or http://."
            )
        self._node, self._backoff = node, backoff
        self._queue: asyncio.Queue[dict[str, Any]] = asyncio.Queue(_WAITING)
        self.sent = self.dropped = 0

    def tell(self, before: Status | None, after: Status, pods: Pods) -> None:
        """Queue a message. If too many wait, the oldest is dropped."""
        if self._queue.full():
            self._queue.get_nowait()
            self._queue.task_done()
            self.dropped += 1
        self._queue.put_nowait(message(before, after, pods, self._node))

    async def deliver(self) -> None:
        """Post the messages in order, for ever."""
        async with aiohttp.ClientSession(timeout=_TIMEOUT, trust_env=True) as session:
            while True:
                await self._deliver(session, await self._queue.get())
                self._queue.task_done()

    async def drain(self, timeout: float = _DRAIN_SECONDS) -> None:
        """Give the messages that wait a moment to go out."""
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
