"""No object changes twice in a second, on a store that may not allow it."""

import asyncio

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from jobtape_archive.common import clock
from jobtape_archive.store.backends.base import StoreLimits, WriteLimit
from jobtape_archive.store.client import Store, open_store
from jobtape_archive.store.errors import UnreachableError
from tests.support import emulators
from tests.support.limited_store import LimitedFolders

S3_KEYS = {"AWS_ACCESS_KEY_ID": "made-up", "AWS_SECRET_ACCESS_KEY": "made-up"}


@pytest.fixture
def store(tmp_path, virtual_clock):
    return open_store(str(tmp_path))


async def test_changes_of_one_key_take_turns_in_their_order(store, monkeypatch):
    limited = LimitedFolders(monkeypatch)
    await store.put("ml/a", b"first")

    await asyncio.gather(*(store.put("ml/a", b"%d" % number) for number in range(5)))
    assert await store.get("ml/a") == b"4"
    await store.delete("ml/a")
    await store.put("ml/a", b"again")
    await store.delete_many(["ml/b", "ml/a"])

    assert (len(limited.changes), limited.too_soon) == (10, [])


async def test_other_keys_do_not_wait_and_are_soon_forgotten(store, monkeypatch):
    LimitedFolders(monkeypatch)
    for number in range(200):
        assert store.pace.seconds_until_turn(f"ml/{number}") == 0
        await store.put(f"ml/{number}", b"")

    assert len(store.pace._next_turns) <= 26  # a request takes 40 ms
    assert not store.pace._queues


async def test_a_folder_never_waits(store, virtual_clock):
    for _ in range(10):
        await store.put("ml/a", b"1")

    assert virtual_clock.elapsed < 1


async def test_only_the_last_part_of_an_upload_waits(store, monkeypatch, virtual_clock):
    LimitedFolders(monkeypatch)
    await store.put("ml/a", b"1")

    async with store.upload("ml/a", store.limits.part_size + 1) as upload:
        await upload.add(0, bytes(store.limits.part_size))
        assert virtual_clock.elapsed < 1
        await upload.commit(1, b"2")

    assert virtual_clock.elapsed > 1


async def test_a_write_that_met_another_recorders_is_tried_a_second_later(
    store, monkeypatch, tmp_path
):
    limited = LimitedFolders(monkeypatch)
    await open_store(str(tmp_path)).put("ml/stall.json", b"theirs")

    await store.put("ml/stall.json", b"ours")

    assert (await store.get("ml/stall.json"), len(limited.too_soon)) == (b"ours", 1)


async def test_near_the_deadline_only_a_store_that_has_refused_is_waited_for(store, monkeypatch):
    limited = LimitedFolders(monkeypatch, WriteLimit.POSSIBLE)
    store.pace.deadline = clock.monotonic()

    for _ in range(5):
        await store.put("ml/a", b"1")

    assert (len(limited.changes), len(limited.too_soon)) == (5, 1)


@pytest.mark.parametrize("kind", ["s3", "gs", "az"])
async def test_a_429_is_tried_again_and_says_that_the_store_is_busy(kind, monkeypatch):
    requests = []

    async def refuse(request):
        await request.read()
        requests.append(request.method)
        return web.Response(status=429)

    async with RawTestServer(refuse) as server:
        s3 = S3_KEYS | {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{server.port}"}
        env = {"gs": emulators.gcs_env, "az": emulators.azure_env, "s3": lambda _: s3}[kind]
        for name, value in env(server.port).items():
            monkeypatch.setenv(name, value)
        store = Store(f"{kind}://runs", StoreLimits(tries=2))
        with pytest.raises(UnreachableError, match=rf"^The store {kind}://runs is busy.*--sync"):
            await store.put("ml/a", b"1")
        await store.close()

    assert len(requests) == 2
    assert store.pace.limit is (WriteLimit.NONE if kind == "az" else WriteLimit.CERTAIN)


@pytest.mark.parametrize(
    ("endpoint", "limit"),
    [
        (None, WriteLimit.NONE),
        ("https://made-up.r2.cloudflarestorage.com", WriteLimit.CERTAIN),
        ("https://storage.googleapis.com", WriteLimit.CERTAIN),
        ("http://127.0.0.1:9000", WriteLimit.POSSIBLE),
    ],
)
async def test_the_endpoint_tells_whether_s3_has_the_limit(endpoint, limit, monkeypatch):
    for name, value in (S3_KEYS | ({"AWS_ENDPOINT_URL": endpoint} if endpoint else {})).items():
        monkeypatch.setenv(name, value)
    store = open_store("s3://runs")

    assert await (await store._connect()).write_limit() is limit  # this makes no request
    await store.close()
