"""A reply of the log API, read in chunks as they come."""

import asyncio
import platform
import re
import socket
from contextlib import suppress
from typing import Any

import aiohttp

from jobtape_monitors.kube.client import Kube
from jobtape_monitors.kube.errors import KubeError
from jobtape_monitors.kube.paths import pod_path

_HEADERS_SECONDS = 15
_LONG_REPLY_BYTES = 32 << 10
_GATHER_SECONDS = 0.02  # the most by which gathering delays the end of a long reply
_KERNEL = [int(number) for number in re.findall(r"\d+", platform.release())]
CAN_GATHER = platform.system() == "Linux" and _KERNEL >= [4, 18]  # see _wake_at


class LogReply:
    """Reads a log's stream, and has the kernel buffer its bytes between two reads.

    The API sends each line separately, and waking for each line would cost more than storing it.
    """

    def __init__(self, response: aiohttp.ClientResponse, gather_bytes: int = 128 << 10) -> None:
        self._response, self._gather_bytes = response, gather_bytes
        self._transport = response.connection.transport if response.connection else None
        self._wake_mark = 1
        response.content.on_eof(self._leave_connection)

    async def read(self, seconds: float) -> bytes | None:
        """Return some bytes, or b"" at the end, or None if nothing came within `seconds`."""
        try:
            if (chunk := self._delivered()) is not None:
                return chunk
            if seconds > _GATHER_SECONDS and (chunk := await self._gathered()) is not None:
                return chunk
            self._wake_at(1)
            if seconds:
                async with asyncio.timeout(seconds):
                    return await self._response.content.readany()
            for _ in range(2):  # one turn of the loop sees the gathered bytes, and one reads them
                await asyncio.sleep(0)
            self._wake_at(self._gather_bytes)
            return self._delivered()
        except TimeoutError:
            return None
        except (aiohttp.ClientError, OSError) as error:
            raise KubeError(f"The log stream broke: {error}.") from error

    def close(self) -> None:
        self._response.release()  # a reply that was read to its end leaves its connection open

    async def _gathered(self) -> bytes | None:
        """In a long reply, wait briefly for a full batch of lines. Returns None if none came."""
        if self._response.content.total_bytes >= _LONG_REPLY_BYTES:
            self._wake_at(self._gather_bytes)
            with suppress(TimeoutError):
                async with asyncio.timeout(_GATHER_SECONDS):
                    return await self._response.content.readany()
        return None

    def _delivered(self) -> bytes | None:
        chunk = self._response.content.read_nowait()
        return chunk if chunk or self._response.content.at_eof() else None

    def _leave_connection(self) -> None:
        """Stop buffering, because the connection will be reused for requests with short replies."""
        self._wake_at(1)
        self._transport = None

    def _wake_at(self, size: int) -> None:
        """Set the socket's low-water mark.

        Only Linux 4.18 and later are known to wake a waiting reader when the mark is lowered.
        """
        if size == self._wake_mark or self._transport is None or self._transport.is_closing():
            return
        self._wake_mark = size
        if CAN_GATHER and (link := self._transport.get_extra_info("socket")):
            with suppress(OSError):
                link.setsockopt(socket.SOL_SOCKET, socket.SO_RCVLOWAT, size)


async def open_log(kube: Kube, namespace: str, pod: str, **params: Any) -> LogReply:
    try:
        async with asyncio.timeout(_HEADERS_SECONDS):
            path = f"{pod_path(namespace, pod)}/log"
            return LogReply(await kube.open(path, timestamps=True, **params))
    except TimeoutError as error:
        raise KubeError(f"The log API did not answer within {_HEADERS_SECONDS} s.") from error
