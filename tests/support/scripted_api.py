"""An API server that gives prepared replies in order, for faults that a real one will not show."""

import asyncio
import json
from contextlib import asynccontextmanager

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from jobtape_monitors.kube.client import connect


def kubeconfig(server, user, cluster_fields=None, **context):
    return {
        "current-context": "test",
        "clusters": [{"name": "test", "cluster": {"server": server, **(cluster_fields or {})}}],
        "users": [{"name": "test", "user": user}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test", **context}}],
    }


class ScriptedApi:
    """A reply is an object, a (status, message) pair, a list of watch events, or None to hang.

    A pair may have headers as a third part.
    A queue is a stream: its bytes are sent as they are put in, and b"" ends it.
    """

    def __init__(self):
        self.replies = []
        self.requests = []
        self.times = []  # the loop's, at each request
        self.certificates = []  # the name in each request's client certificate, or None
        self.cluster = {}  # more fields for the kubeconfig's cluster

    def kubeconfig(self, user, **context):
        path = self.folder / "kubeconfig"
        path.write_text(json.dumps(kubeconfig(self.url, user, self.cluster, **context)))
        return path

    @property
    def tokens(self):
        return [request.headers["Authorization"].split()[1] for request in self.requests]

    async def answer(self, request):
        self.requests.append(request)
        self.times.append(asyncio.get_running_loop().time())
        certificate = request.get_extra_info("peercert")
        self.certificates.append(certificate["subject"][0][0][1] if certificate else None)
        reply = self.replies.pop(0) if self.replies else None
        if reply is None:
            await asyncio.Event().wait()
        if isinstance(reply, tuple):
            status, message, *headers = reply
            return web.json_response({"message": message}, status=status, headers=dict(*headers))
        if isinstance(reply, asyncio.Queue):
            await (stream := web.StreamResponse()).prepare(request)
            while chunk := await reply.get():
                await stream.write(chunk)
            return stream
        if isinstance(reply, list):
            lines = [json.dumps({"type": kind, "object": item}) + "\n" for kind, item in reply]
            return web.Response(text="".join(lines))
        return web.json_response(reply)


@asynccontextmanager
async def serving(folder, tls=None):
    scripted = ScriptedApi()
    app = web.Application()
    app.router.add_route("*", "/{path:.*}", scripted.answer)
    await (server := TestServer(app)).start_server(ssl=tls)
    scripted.url, scripted.port = str(server.make_url("")), server.port
    scripted.folder = folder
    try:
        yield scripted
    finally:
        await server.close()


@pytest.fixture
async def api(tmp_path):
    async with serving(tmp_path) as scripted:
        yield scripted


@pytest.fixture
async def kube(api):
    async with connect(api.kubeconfig({"token": "made-up"})) as connected:
        yield connected
