"""Serves TLS on loopback, in front of an emulator that has none."""

import aiohttp
from aiohttp import web
from aiohttp.test_utils import RawTestServer
from yarl import URL

from jobtape_archive.store.blocking import wait

_OF_THE_CONNECTION = ("transfer-encoding", "content-length", "connection")


class TlsFront:
    """`answer(request)` is awaited first, and gives a reply, or None to pass the request on."""

    def __init__(self, authority, port, answer=None):
        self._authority, self._behind, self._answer = authority, port, answer

    def __enter__(self):
        wait(self._start())
        self.address = f"127.0.0.1:{self._server.port}"
        return self

    def __exit__(self, *_):
        wait(self._server.close())
        wait(self._client.close())

    async def _start(self):
        self._client = aiohttp.ClientSession(auto_decompress=False)
        self._server = RawTestServer(self._serve)
        await self._server.start_server(ssl=self._authority.server_context())

    async def _serve(self, request):
        if self._answer and (reply := await self._answer(request)):
            return reply
        url = URL(f"http://127.0.0.1:{self._behind}{request.raw_path}", encoded=True)
        async with self._client.request(
            request.method,
            url,
            headers=request.headers,
            data=await request.read(),
            skip_auto_headers=["Content-Type"],
        ) as reply:
            headers = {
                k: v for k, v in reply.headers.items() if k.lower() not in _OF_THE_CONNECTION
            }
            return web.Response(status=reply.status, headers=headers, body=await reply.read())
