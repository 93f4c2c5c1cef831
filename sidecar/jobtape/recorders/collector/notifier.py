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
from jobtape_archive.errors import UsageError
from jobtape_archive.model.pods import Status
from jobtape_reader.diagnosis.answer import verdict

log = logging.getLogger("jobtape.record.notifier")

_WAITING = 1000
_PAUSES = (1, 5, None)  # after each try
_TIMEOUT = aiohttp.ClientTimeout(total=10)
_DRAIN_SECONDS = 2


def message(before: Status | None, after: Status, pods: Pods, node: str | None) -> dict[str, Any]:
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
    """The URL is a credential, so no message shows more of it than the host."""

    def __init__(self, url: str, node: str | None) -> None:
        try:
            self._url = URL(url.strip())
        except ValueError:
            self._url = URL()
        if self._url.scheme not in ("http", "https") or not self._url.host:
            raise UsageError(
                "--notify is not a URL. Give one that begins with https:// or http://."
            )
        self._node = node
        self._queue: asyncio.Queue[dict[str, Any]] = asyncio.Queue(_WAITING)
        self.sent = self.dropped = 0

    def tell(self, before: Status | None, after: Status, pods: Pods) -> None:
        if self._queue.full():
            self._queue.get_nowait()
            self._queue.task_done()
            self.dropped += 1
        self._queue.put_nowait(message(before, after, pods, self._node))

    async def deliver(self) -> None:
        """For ever, in order."""
        async with aiohttp.ClientSession(timeout=_TIMEOUT, trust_env=True) as session:
            while True:
                await self._deliver(session, await self._queue.get())
                self._queue.task_done()

    async def drain(self) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._queue.join(), _DRAIN_SECONDS)

    async def _deliver(self, session: aiohttp.ClientSession, body: dict[str, Any]) -> None:
        for pause in _PAUSES:
            try:
                async with session.post(self._url, json=body, allow_redirects=False) as reply:
                    if reply.status < 300:
                        self.sent += 1
                        return
                    cause, passing = f"it answered {reply.status}", reply.status in (429, 502, 503)
            except (aiohttp.ClientError, OSError, ValueError) as error:
                # What may have arrived is not sent twice.
                cause = type(error).__name__
                passing = isinstance(error, aiohttp.ClientConnectorError)
            if not (passing and pause):
                break
            await asyncio.sleep(pause)
        self.dropped += 1
        log.warning(
            "%s was not told that %s/%s is %s: %s. Check --notify.",
            *(self._url.host, body["namespace"], body["run"], body["status"], cause),
        )
