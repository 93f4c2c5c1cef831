"""A relay in front of a benchmark's MinIO. It counts the requests, and can make each one late."""

import asyncio
import re
import threading
import time
from contextlib import suppress
from urllib.parse import unquote

_REQUEST = re.compile(rb"(GET|PUT|POST|DELETE|HEAD) (/\S*) HTTP/1\.1\r\n")


class Relay:
    """Use `env` in place of the server's. `requests` has the time, kind and path of each."""

    def __init__(self, minio):
        self.delay, self.requests = 0, []
        self._minio, self._ends = minio, []
        self._host, self._port = minio.address.rsplit(":", 1)
        self._loop = asyncio.new_event_loop()

    def __enter__(self):
        server = self._loop.run_until_complete(asyncio.start_server(self._serve, self._host, 0))
        address = f"http://{self._host}:{server.sockets[0].getsockname()[1]}"
        self.env = self._minio.env | {"AWS_ENDPOINT_URL": address}
        threading.Thread(target=self._loop.run_forever, daemon=True).start()
        return self

    def __exit__(self, *_):
        asyncio.run_coroutine_threadsafe(self._end(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)

    async def _end(self):
        for end in self._ends:
            end.transport.abort()
        await asyncio.gather(
            *asyncio.all_tasks() - {asyncio.current_task()}, return_exceptions=True
        )

    def billed_as_writes(self, since, until, below=""):
        """Count the writes, with the listings, which S3 charges the same for, and the deletes.

        A batch of deletes names its keys only in its body, so it counts whatever `below` is.
        """
        return sum(
            since <= when < until and kind != "GET" and (below in path or kind == "POST")
            for when, kind, path in self.requests
        )

    async def _serve(self, from_client, client):
        from_server, server = await asyncio.open_connection(self._host, int(self._port))
        self._ends += [client, server]
        await asyncio.gather(
            self._copy(from_client, server, self._on_request), self._copy(from_server, client)
        )

    async def _on_request(self, data):
        if found := _REQUEST.match(data):
            kind, path = found[1].decode(), unquote(found[2].decode())
            self.requests.append((time.monotonic(), "LIST" if "list-type" in path else kind, path))
            await asyncio.sleep(self.delay)

    async def _copy(self, source, sink, look=None):
        with suppress(OSError):
            while data := await source.read(2**18):
                if look:
                    await look(data)
                sink.write(data)
                await sink.drain()
        sink.close()
