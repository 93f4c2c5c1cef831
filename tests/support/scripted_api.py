"""An API server that gives prepared replies in order, for faults that a real one will not show."""

import asyncio
import json

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from jobtape_monitors.kube.client import connect


def kubeconfig(server, user, **context):
    return {
        "current-context": "test",
        "clusters": [{"name": "test", "cluster": {"server": server}}],
        "users": [{"name": "test", "user": user}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test", **context}}],
    }


class ScriptedApi:
    """A reply is an object, a (status, message) pair, a list of watch events, or None to hang.

    A queue is a stream: its bytes are sent as they are put in, and b"" ends it.
    """

    def __init__(self):
        self.replies = []
        self.requests = []

    def kubeconfig(self, user, **context):
        path = self.folder / "kubeconfig"
        path.write_text(json.dumps(kubeconfig(self.url, user, **context)))
        return path

    @property
    def tokens(self):
        return [request.headers["Authorization"].split()[1] for request in self.requests]

    async def answer(self, request):
        self.requests.append(request)
        reply = self.replies.pop(0) if self.replies else None
        if reply is None:
            await asyncio.Event().wait()
        if isinstance(reply, tuple):
            return web.json_response({"message": reply[1]}, status=reply[0])
        if isinstance(reply, asyncio.Queue):
            await (stream := web.StreamResponse()).prepare(request)
            while chunk := await reply.get():
                await stream.write(chunk)
            return stream
        if isinstance(reply, list):
            lines = [json.dumps({"type": kind, "object": item}) + "\n" for kind, item in reply]
            return web.Response(text="".join(lines))
        return web.json_response(reply)


@pytest.fixture
async def api(tmp_path):
    scripted = ScriptedApi()
    app = web.Application()
    app.router.add_route("*", "/{path:.*}", scripted.answer)
    async with TestServer(app) as server:
        scripted.url = str(server.make_url(""))
        scripted.folder = tmp_path
        yield scripted


@pytest.fixture
async def kube(api):
    async with connect(api.kubeconfig({"token": "made-up"})) as connected:
        yield connected
