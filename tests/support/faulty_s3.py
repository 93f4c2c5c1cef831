"""A proxy in front of a test's MinIO, which fails or holds up the requests that the test picks."""

import asyncio

import aiohttp
from aiohttp import web
from aiohttp.test_utils import RawTestServer
from yarl import URL

from jobtape_archive.store.blocking import wait


class FaultyS3:
    """`fault(request)` gives a status or a reply to answer with, HOLD for none yet, or None."""

    HOLD = -1

    def __init__(self, minio):
        self.fault = lambda request: None
        self.faults = 0  # requests that it has failed or held
        self.hangs_up = False  # it sends a reply before it has read the body, and then closes
        self._minio = minio

    def __enter__(self):
        wait(self._start())
        self.env = self._minio.env | {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{self._server.port}"}
        return self

    def __exit__(self, *_):
        wait(self._server.close())
        wait(self._client.close())

    async def _start(self):
        self._client = aiohttp.ClientSession()
        self._server = RawTestServer(self._answer)
        await self._server.start_server()

    async def _answer(self, request):
        if self.hangs_up and (reply := self.fault(request)):
            await reply.prepare(request)
            await reply.write_eof()
            request.transport.abort()
            return reply
        if request.headers.get("Expect"):
            await request.writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        body = await request.content.read()
        status = self.fault(request)
        self.faults += bool(status)
        while status == self.HOLD:
            await asyncio.sleep(0.05)
            status = self.fault(request)
        if isinstance(status, web.Response):
            return status
        if status:
            return web.Response(status=status)
        url = URL(f"http://{self._minio.address}{request.raw_path}", encoded=True)
        passed = self._client.request(request.method, url, headers=request.headers, data=body)
        async with passed as reply:
            names = [name for name in ("ETag", "Content-Range") if name in reply.headers]
            headers = {name: reply.headers[name] for name in names}
            return web.Response(status=reply.status, headers=headers, body=await reply.read())
