"""A proxy in front of the test cluster's API server, which cuts followed logs."""

import asyncio
import os
import ssl
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from jobtape_archive.store.blocking import wait


@dataclass(eq=False)
class Connection:
    client: asyncio.StreamWriter
    follows: bool = False


class Proxy:
    def __init__(self, folder):
        self.kubeconfig = folder / "proxied-kubeconfig"
        self._direct = Path(os.environ["KUBECONFIG"])
        self._connections = set()

    def __enter__(self):
        self._server = wait(asyncio.start_server(self._serve, "127.0.0.1", 0))
        address = f"http://127.0.0.1:{self._server.sockets[0].getsockname()[1]}"
        self.kubeconfig.write_text(
            self._direct.read_text().replace("https://127.0.0.1:443", address)
        )
        return self

    def __exit__(self, *_):
        self._server.get_loop().call_soon_threadsafe(self._server.close)

    @property
    def follows(self):
        return [connection for connection in list(self._connections) if connection.follows]

    def cut(self):
        """Break the connection of each followed log."""
        wait(self._cut())

    async def _cut(self):
        for connection in self.follows:
            connection.client.transport.abort()
            connection.follows = False

    async def _serve(self, from_client, client):
        connection = Connection(client)
        self._connections.add(connection)
        trust = ssl.create_default_context(cafile=self._direct.with_name("ca.crt"))
        from_server, server = await asyncio.open_connection("127.0.0.1", 443, ssl=trust)
        replies = asyncio.create_task(self._pass_replies(from_server, connection))
        with suppress(OSError):
            while request := await from_client.read(1 << 16):
                connection.follows = b"follow=true" in request
                server.write(request)
        self._connections.remove(connection)
        replies.cancel()
        server.transport.abort()

    async def _pass_replies(self, from_server, connection):
        with suppress(OSError):
            while data := await from_server.read(1 << 16):
                connection.client.write(data)
                await connection.client.drain()
        connection.client.close()
