"""An S3 bucket that is in another region than the client believes."""

import os
import secrets

import pytest
from aiohttp import web

from jobtape_archive.store.client import Entry, open_store
from jobtape_archive.store.errors import StoreError

REGION = "eu-west-1"
LARGE = os.urandom(8 * 2**20)

# What AWS answers: by a regional endpoint, by the global one, and in a bucket's first hours.
ANSWERS = {
    "PermanentRedirect": 301,
    "AuthorizationHeaderMalformed": 400,
    "TemporaryRedirect": 307,
}


def wrong_region(request, code):
    if f"/{REGION}/s3/" in request.headers.get("Authorization", ""):
        return None
    headers = {"x-amz-bucket-region": REGION}
    if code == "TemporaryRedirect":  # another origin, to which aiohttp would send no signature
        headers["Location"] = str(request.url.with_host("localhost"))
    text = f"<Error><Code>{code}</Code><Region>{REGION}</Region></Error>"
    return web.Response(status=ANSWERS[code], headers=headers, text=text)


@pytest.fixture
async def new_store(proxy):
    """Each store is a new client, which has yet to learn the region."""
    url, stores = f"s3://runs/{secrets.token_hex(4)}", []
    yield lambda: stores.append(open_store(url)) or stores[-1]
    for store in stores:
        await store.close()


@pytest.mark.parametrize("code", ANSWERS)
async def test_each_operation_finds_the_region_as_a_clients_first(proxy, new_store, code):
    proxy.fault = lambda request: wrong_region(request, code)

    await new_store().put("ml/a", b"0123")
    await new_store().put("ml/empty", b"")
    async with new_store().upload("ml/large", len(LARGE) + 1) as upload:
        await upload.add(0, LARGE)
        await upload.commit(1, b"!")
    assert await new_store().get("ml/a", 1, 3) == b"12"
    assert await new_store().get("ml/large", len(LARGE) - 1) == LARGE[-1:] + b"!"
    await new_store().delete("ml/large")
    assert await new_store().walk("ml") == [Entry("ml/a", 4), Entry("ml/empty", 0)]
    await new_store().delete_many(["ml/a", "ml/empty"])
    assert await new_store().page("ml") == ([], None)

    assert proxy.faults == 9


async def test_the_region_is_remembered(proxy, new_store):
    proxy.fault = lambda request: wrong_region(request, "PermanentRedirect")
    store = new_store()
    for name in "abc":
        await store.put(f"ml/{name}", b"1")

    assert (len(await store.walk("ml")), proxy.faults) == (3, 1)


async def test_a_large_first_write_is_followed_though_s3_hangs_up_on_its_body(proxy, new_store):
    proxy.fault = lambda request: wrong_region(request, "PermanentRedirect")
    proxy.hangs_up = True

    await new_store().put("ml/a", LARGE)

    assert await new_store().get("ml/a") == LARGE


async def test_a_redirect_that_names_no_region_fails_after_one_question(proxy, new_store):
    proxy.fault = lambda request: 301
    store = new_store()

    with pytest.raises(StoreError, match=r"could not write ml/a .*301"):
        await store.put("ml/a", b"1")

    assert (store.writes, proxy.faults) == (0, 2)


async def test_a_gateway_may_still_serve_objects_from_elsewhere(proxy, new_store):
    def gateway(request):
        if request.path == "/elsewhere":
            return web.Response(body=b"weights")
        return web.Response(status=302, headers={"Location": "/elsewhere"})

    proxy.fault = gateway
    store = new_store()

    assert [await store.get("ml/a"), await store.get("ml/b")] == [b"weights"] * 2
