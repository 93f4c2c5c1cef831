"""Only a reply that says so makes a write count as stored."""

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from jobtape_archive.store.backends.base import StoreLimits
from jobtape_archive.store.client import Store
from jobtape_archive.store.errors import StoreError
from tests.support import emulators

NOT_SUCCESS = [300, 301, 302, 303, 304, 307, 308, 499]


@pytest.fixture
async def answered_by(monkeypatch):
    """Opens a store whose server is this function."""
    opened = []

    async def open_(kind, answer):
        async def serve(request):
            await request.read()
            # As a proxy's login page would, it answers whatever follows a redirect.
            return web.Response() if request.path == "/login" else answer(request)

        await (server := RawTestServer(serve)).start_server()
        s3 = {"AWS_ACCESS_KEY_ID": "made-up", "AWS_SECRET_ACCESS_KEY": "made-up"}
        s3["AWS_ENDPOINT_URL"] = f"http://127.0.0.1:{server.port}"
        env = {
            "s3": s3,
            "gs": emulators.gcs_env(server.port),
            "az": emulators.azure_env(server.port),
        }
        for name, value in env[kind].items():
            monkeypatch.setenv(name, value)
        opened.extend([store := Store(f"{kind}://runs", StoreLimits(tries=1)), server])
        return store

    yield open_
    for each in opened:
        await each.close()


def redirect(request, status):
    return web.Response(status=status, headers={"Location": str(request.url.with_path("/login"))})


@pytest.mark.parametrize("kind", ["s3", "gs", "az"])
async def test_no_other_status_than_2xx_is_success(answered_by, kind):
    store = await answered_by(kind, lambda request: redirect(request, status))
    requests = {
        "put": lambda: store.put(f"ml/{status}/a", b"1"),
        "put nothing": lambda: store.put(f"ml/{status}/b", b""),
        "get": lambda: store.get("ml/a"),
        "list": lambda: store.walk("ml"),
        "delete": lambda: store.delete(f"ml/{status}/c"),
    }
    if kind == "s3":
        del requests["get"]  # there a read may be redirected
    passed = []
    for status in NOT_SUCCESS:
        for name, request in requests.items():
            try:
                passed.append((status, name, await request()))
            except StoreError:
                continue

    assert (passed, store.writes) == ([], 0)


@pytest.mark.parametrize("kind", ["s3", "gs", "az"])
async def test_an_upload_is_not_committed_by_any_other_status(answered_by, kind):
    def answer(request):
        if "uploads" in request.query or request.query.get("uploadType") == "resumable":
            where = {"Location": str(request.url.with_path("/upload"))}
            return web.Response(text="<R><UploadId>1</UploadId></R>", headers=where)
        if "partNumber" in request.query or "blockid" in request.query:
            return web.Response(status=201, headers={"ETag": "1"})
        reply = redirect(request, status)
        reply.headers["Range"] = "bytes=0-0"  # it has every byte, but has not published them
        return reply

    store = await answered_by(kind, answer)
    for status in NOT_SUCCESS:
        with pytest.raises(StoreError):
            async with store.upload(f"ml/{status}", 1) as upload:
                await upload.commit(0, b"1")

    assert store.writes == 0
