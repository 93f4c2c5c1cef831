"""One suite for every kind of store."""

import asyncio
import os
import secrets

import pytest

from jobtape_archive.errors import UsageError
from jobtape_archive.store.client import Entry, open_store
from jobtape_archive.store.errors import MissingObjectError, StoreError
from tests.support import emulators
from tests.support.outputs import PART_SIZE, Job, tree

LARGE = os.urandom(2 * PART_SIZE + 7)


@pytest.fixture(scope="module", params=["s3", "gcs", "azure", "folder", "other"])
def server(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("store")
    if request.param in ("gcs", "azure"):
        with (emulators.gcs if request.param == "gcs" else emulators.azurite)(folder) as emulator:
            yield emulator
    elif request.param == "s3":
        yield request.getfixturevalue("minio")
    else:
        yield emulators.Emulator(str(folder) if request.param == "folder" else "memory://runs", {})


@pytest.fixture
def url(server, monkeypatch):
    for name, value in server.env.items():
        monkeypatch.setenv(name, value)
    return f"{server.url}/{secrets.token_hex(4)}"


@pytest.fixture
async def store(url):
    opened = open_store(url)
    yield opened
    await opened.close()


async def test_an_object_is_written_replaced_read_and_deleted(store):
    await store.put("ml/a", b"first")
    await store.put("ml/a", b"0123456789")
    await store.put("ml/empty", b"")

    assert await store.get("ml/a") == b"0123456789"
    assert await store.get("ml/a", 2, 5) == b"234"
    assert await store.get("ml/a", 8) == await store.get("ml/a", 8, 99) == b"89"
    assert await store.get("ml/a", 10, 11) == await store.get("ml/a", 3, 3) == b""
    assert await store.get("ml/empty") == await store.get("ml/empty", 0, 1) == b""
    await store.delete("ml/a")
    await store.delete("ml/a")
    with pytest.raises(MissingObjectError):
        await store.get("ml/a")
    assert store.writes == 3


async def test_listings_are_sorted_exact_and_never_cached(store, url):
    assert await store.walk("ml") == await store.children("ml") == await store.children("") == []
    other = open_store(url)
    for key in ("ml/run/b/2", "ml/run/a", "ml/run-2/c", "ml/loose", "web/x/y"):
        await other.put(key, b"12")
    await other.close()

    assert await store.walk("ml/run") == [Entry("ml/run/a", 2), Entry("ml/run/b/2", 2)]
    assert await store.walk("ml/loose") == []
    assert await store.children("ml") == ["run", "run-2"]
    assert await store.children("") == ["ml", "web"]


async def test_pages_give_each_key_once_in_order_and_begin_after_any_key(store):
    names = ["a", "b-2/x", "b.1/x", "b/1/x", "b/1/y", "b/2/x", "b0/x", "c"]
    keys = [f"ml/run/{name}" for name in names]
    for key in ["ml/other", "ml/run-2/a", *keys]:
        await store.put(key, b"12")

    pages = [await store.page("ml/run", limit=3)]
    while pages[-1].goes_on_after:
        pages.append(await store.page("ml/run", pages[-1].goes_on_after, limit=3))

    assert [page.entries for page in pages] == [
        [Entry(key, 2) for key in keys[first : first + 3]] for first in (0, 3, 6)
    ]
    for after in ("ml/run/b", "ml/run/b/1", "ml/run/b/1/x", "ml/run/b0", "ml/run/z"):
        page = await store.page("ml/run", after)
        assert [entry.key for entry in page.entries] == [key for key in keys if key > after]
    assert await store.page("ml/none") == ([], None)


async def test_many_objects_are_deleted_at_once_whatever_their_names(store):
    names = ["a", "b/c", "<x> & y", " größe ", "line\rend"]
    for name in [*names, "kept"]:
        await store.put(f"ml/{name}", b"1")

    await store.delete_many(f"ml/{name}" for name in [*names, "never-there"])

    assert await store.walk("ml") == [Entry("ml/kept", 1)]


async def test_a_key_is_never_a_pattern_or_a_url(store):
    names = ["model[1].pt", "model1.pt", "a*b", "what?.txt", "x #2+.ckpt", "50%25", "50%", "größe"]
    keys = sorted(f"ml/odd/{name}" for name in [*names, "v?versionId=1", "g#12", "a::b", "{x}"])
    for key in keys:
        await store.put(key, key.encode())
    await store.delete(deleted := keys.pop(keys.index("ml/odd/a*b")))

    assert [entry.key for entry in await store.walk("ml/odd")] == keys
    assert [await store.get(key) for key in keys] == [key.encode() for key in keys]
    with pytest.raises(MissingObjectError):
        await store.get(deleted)


async def test_a_key_cannot_leave_the_store(store):
    for key in ("../x", "ml/../../x", "/x", "ml/\0"):
        with pytest.raises(UsageError, match="not a path in the store"):
            await store.put(key, b"")


async def test_a_large_object_appears_only_when_it_is_committed(store):
    await store.put("ml/large", b"earlier")
    async with store.upload("ml/large", len(LARGE)) as upload:
        await upload.add(0, LARGE[:PART_SIZE])
        await upload.add(1, LARGE[PART_SIZE:-7])
        assert await store.get("ml/large") == b"earlier"
        assert await store.walk("ml") == [Entry("ml/large", 7)]
        await upload.commit(2, LARGE[-7:])

    assert await store.get("ml/large") == LARGE


async def test_an_interrupted_write_leaves_the_earlier_object(store):
    await store.put("ml/large", b"earlier")
    halfway = asyncio.Event()

    async def write():
        async with store.upload("ml/large", len(LARGE)) as upload:
            await upload.add(0, LARGE[:PART_SIZE])
            halfway.set()
            await asyncio.Future()

    writing = asyncio.create_task(write())
    await halfway.wait()
    writing.cancel()
    await asyncio.wait([writing])

    assert await store.walk("ml") == [Entry("ml/large", 7)]


async def test_each_namespace_may_have_a_store_of_its_own(store, url):
    each = open_store(f"{url}/team-{{namespace}}")
    await each.put("ml/run/a", b"1")

    assert await each.children("ml") == ["run"]
    assert await store.get("team-ml/ml/run/a") == b"1"
    with pytest.raises(UsageError, match="Name one"):
        await each.children("")
    await each.close()


@pytest.mark.parametrize("server", ["s3", "gcs", "azure"], indirect=True)
async def test_a_wrong_bucket_is_named_and_is_not_created(server, url):
    wrong = open_store(server.url.replace("runs", "nothing-here"))
    for request in (wrong.put("ml/a", b"1"), wrong.children("")):
        with pytest.raises(StoreError, match=r"bucket of the store .*nothing-here does not exist"):
            await request
    await wrong.close()


def test_outputs_and_a_checkpoint_come_back(url, tmp_path):
    job = Job(tmp_path, url)
    pod = job.pod(checkpoints=["step-*"], checkpoint_marker="DONE")
    pod.write("large", LARGE)
    pod.write("empty", "")
    pod.save("step-1", {"model[1]": "1", "DONE": ""})
    pod.finish()

    assert job.pull() == tree(pod.out)
    assert job.verify() == []
