"""A webhook's receiver on the test's own event loop, so that it works in virtual time."""

import aiohttp
import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer


class Webhook:
    def __init__(self):
        self.bodies = []

    async def receive(self, request):
        self.bodies.append(await request.json())
        return web.Response()

    def told(self, run):
        return [body["status"] for body in self.bodies if body["run"] == run]


@pytest.fixture
async def webhook():
    made, app = Webhook(), web.Application()
    app.router.add_post("/", made.receive)
    async with TestServer(app) as server:
        made.url = str(server.make_url("/"))
        yield made


async def fetch(port, path):
    url = f"http://127.0.0.1:{port}{path}"
    async with aiohttp.request("GET", url) as reply:
        return reply.status, await reply.read()
