"""Many small writes at once, most of which the S3 SDK only signs and sends."""

import asyncio
import secrets
from collections import Counter

import fsspec.config
import pytest
from aiohttp import web

from jobtape_archive.store.backends.s3 import S3Backend
from jobtape_archive.store.client import open_store
from jobtape_archive.store.errors import StoreError

NAMES = ["a b", "100%", "%41", "a+b", "é/ü", "q?x=1#y", "~t", "model[1].pt", "a\\b", "runs"]
OBJECTS = {f"ml/{name}": name.encode() for name in NAMES} | {"ml/empty": b""}


@pytest.fixture
async def store(proxy):
    yield (store := open_store(f"s3://runs/{secrets.token_hex(4)}"))
    await store.close()


async def put_all(store):
    puts = (store.put(key, data) for key, data in OBJECTS.items())
    return [error for error in await asyncio.gather(*puts, return_exceptions=True) if error]


async def stored(store):
    return {entry.key: await store.get(entry.key) for entry in await store.walk("ml")}


async def test_a_burst_stores_each_object_under_its_own_name(store, monkeypatch):
    await store.put("first/one", b"a template")
    built, build = [], S3Backend.call
    monkeypatch.setattr(S3Backend, "call", lambda *a, **k: built.append(a) or build(*a, **k))

    assert await put_all(store) == []

    assert len(built) == 2
    assert await stored(store) == OBJECTS


async def test_a_burst_carries_the_users_settings(proxy, store, monkeypatch):
    monkeypatch.setitem(fsspec.config.conf, "s3", {"s3_additional_kwargs": {"Tagging": "a=b"}})
    await store.put("first/one", b"a template")
    tags = []
    proxy.fault = lambda request: tags.append(request.headers.get("x-amz-tagging"))

    assert await put_all(store) == []

    assert tags == ["a=b"] * len(OBJECTS)


@pytest.mark.parametrize("status", [429, 500, 503])
async def test_a_write_of_a_burst_that_fails_once_is_tried_again(proxy, store, status):
    await store.put("first/one", b"a template")
    tries = Counter()
    proxy.fault = lambda r: tries.update([r.path]) or (status if tries[r.path] == 1 else None)

    assert await put_all(store) == []

    assert set(tries.values()) == {2}
    assert await stored(store) == OBJECTS


@pytest.mark.parametrize("status", [302, 403])
async def test_no_write_of_a_burst_counts_as_stored_without_a_200(proxy, store, status):
    await store.put("first/one", b"a template")
    proxy.fault = lambda r: web.Response(status=status, headers={"Location": "/login"})

    errors = await put_all(store)

    assert [isinstance(error, StoreError) for error in errors] == [True] * len(OBJECTS)
    assert len({type(error) for error in errors}) == 1
