"""The recorders on a store that allows one write a second to each object."""

import asyncio

import pytest

from jobtape_archive.store.backends.base import WriteLimit
from jobtape_archive.store.backends.folder import FolderBackend
from tests.support.limited_store import LimitedFolders
from tests.support.outputs import append, write
from tests.support.recorders import until

pytestmark = pytest.mark.usefixtures("virtual_clock")

WITH_SIDECAR = ("main", "jobtape")


@pytest.mark.parametrize("limit", [WriteLimit.CERTAIN, WriteLimit.POSSIBLE])
async def test_a_sidecar_never_writes_too_soon(
    api_server, recorders, record, monkeypatch, tmp_path, limit
):
    limited = LimitedFolders(monkeypatch, limit)
    pod = api_server.create_pod("train", WITH_SIDECAR).start()
    metrics = write(tmp_path / "out/metrics", "")
    sidecar = recorders.sidecar(pod, "classic", outputs=[str(metrics.parent)], sync_interval=0.3)
    for step in range(40):
        pod.print(step)
        append(metrics, b".")
        write(tmp_path / "out/latest", str(step))
        await asyncio.sleep(0.2)
        if step == 25:
            pod.delete()
            await sidecar.signal()
    pod.exit(143)

    assert await sidecar.wait() == (True, [])
    assert limited.too_soon == []
    assert record.files("train", tmp_path / "pulled") == {"metrics": "." * 40, "latest": "39"}


async def test_a_collector_and_dump_never_write_too_soon(
    api_server, recorders, record, monkeypatch
):
    limited = LimitedFolders(monkeypatch)
    async with recorders.collecting(sync_interval=0.3):
        pod = api_server.create_pod("train")
        await asyncio.sleep(2)
        pod.start().print("hello")
        await asyncio.sleep(2)
        dump = recorders.dump("diagnostics", every=0.3)
        await asyncio.sleep(2)
        pod.delete().exit(143).remove()
        await asyncio.sleep(2)
        await dump.terminate()

    assert limited.too_soon == []
    assert len(record.closed_writers()) == 2


@pytest.mark.parametrize("form", ["native", "classic"])
@pytest.mark.parametrize("tenths", range(10))  # of a second, into the rhythm of its flushes
async def test_a_sidecar_with_two_seconds_left_has_its_last_word(
    api_server, recorders, record, monkeypatch, form, tenths
):
    limited = LimitedFolders(monkeypatch)
    pod = api_server.create_pod("train", WITH_SIDECAR).start().print("hello")
    sidecar = recorders.sidecar(pod, form)
    await asyncio.sleep(15)
    pod.delete(grace=3)
    await asyncio.sleep(3 + tenths / 10)

    pod.print("bye").log().end()  # it is killed, and no status says so yet
    await sidecar.signal()

    assert await sidecar.wait(2) == (True, [])
    assert (len(record.closed_writers()), limited.too_soon) == (1, [])
    assert record.log("train") == "hello\nbye\n"


@pytest.mark.parametrize("tenths", range(10))
async def test_outputs_that_outlast_two_seconds_do_not_take_the_last_words_turn(
    api_server, recorders, record, monkeypatch, tmp_path, tenths
):
    limited = LimitedFolders(monkeypatch)
    pod = api_server.create_pod("train", WITH_SIDECAR).start()
    sidecar = recorders.sidecar(pod, "native", outputs=[str(tmp_path / "out")])
    await asyncio.sleep(15)
    pod.delete(grace=3)
    await asyncio.sleep(3 + tenths / 10)

    write(tmp_path / "out/model", "weights")
    pod.log().end()
    await sidecar.signal()
    await sidecar.wait(2)

    assert (len(record.closed_writers()), limited.too_soon) == (1, [])


async def test_two_seconds_still_save_the_outputs_on_a_look_alike_without_the_limit(
    api_server, recorders, record, monkeypatch, tmp_path
):
    limited = LimitedFolders(monkeypatch, WriteLimit.POSSIBLE, refuses=False)
    write(tmp_path / "out/model", "early")
    pod = api_server.create_pod("train", WITH_SIDECAR).start()
    sidecar = recorders.sidecar(pod, "native", outputs=[str(tmp_path / "out")])
    await until(lambda: any(path.endswith("/model") for path in limited.changes), pause=0.2)

    write(tmp_path / "out/model", "weights")
    pod.delete(grace=1).exit(143)
    await sidecar.signal()

    assert await sidecar.wait(2) == (True, [])
    assert record.files("train", tmp_path / "pulled") == {"model": "weights"}


async def test_many_growing_files_do_not_queue_up_for_the_manifest(
    api_server, recorders, record, monkeypatch, tmp_path
):
    limited = LimitedFolders(monkeypatch)
    pod = api_server.create_pod("train").start()
    files = [write(tmp_path / f"out/{number}", "." * 70_000) for number in range(100)]
    sidecar = recorders.sidecar(pod, outputs=[str(tmp_path / "out")])
    for _ in range(3):
        await asyncio.sleep(12)
        for file in files:
            append(file, b"!", age=600)
    await asyncio.sleep(12)
    assert record.paths("*/pods/*/pieces/*")
    limited.changes.clear()

    pod.exit()

    assert await sidecar.wait() == (True, [])
    assert sum(path.endswith("/outputs.json") for path in limited.changes) <= 3
    assert not record.paths("*/pods/*/pieces/*")
    assert set(record.files("train", tmp_path / "pulled").values()) == {"." * 70_000 + "!!!"}


@pytest.mark.parametrize("limit", [WriteLimit.CERTAIN, WriteLimit.POSSIBLE])
async def test_a_short_jobs_last_pass_waits_for_no_turn(
    api_server, recorders, record, monkeypatch, tmp_path, limit
):
    limited = LimitedFolders(monkeypatch, limit)
    pod = api_server.create_pod("train", WITH_SIDECAR).start()
    sidecar = recorders.sidecar(pod, "native", outputs=[str(tmp_path / "out")])
    await asyncio.sleep(3)
    write(tmp_path / "out/model", "weights")
    pod.print("done")
    earlier = len(limited.changes)

    pod.exit(0)

    assert await sidecar.wait() == (True, [])
    last_pass = limited.changes[earlier:]
    assert sorted(last_pass) == sorted(set(last_pass))
    assert record.files("train", tmp_path / "pulled") == {"model": "weights"}


def hold_up_the_upload_of(name, monkeypatch):
    async def put(backend, path, body, usual=FolderBackend.put):
        await asyncio.sleep(100 if path.endswith(f"/{name}") else 0)
        await usual(backend, path, body)

    monkeypatch.setattr(FolderBackend, "put", put)


@pytest.mark.parametrize("form", ["native", "classic"])
async def test_a_slow_last_upload_holds_up_neither_the_exit_code_nor_the_other_files(
    api_server, recorders, record, monkeypatch, tmp_path, form
):
    LimitedFolders(monkeypatch, WriteLimit.POSSIBLE)
    hold_up_the_upload_of("slow", monkeypatch)
    write(tmp_path / "out/early", "1")
    pod = api_server.create_pod("train", WITH_SIDECAR).start()
    sidecar = recorders.sidecar(pod, form, outputs=[str(tmp_path / "out")], sync_interval=60)
    await asyncio.sleep(63)  # so that the manifest has just been saved
    write(tmp_path / "out/quick", "2")
    write(tmp_path / "out/slow", "3")

    pod.exit(1)
    await asyncio.sleep(3.5)

    assert [writer["state"]["exit_code"] for writer in record.writers()] == [1]
    record.ask("pull", "train", tmp_path / "pulled", check=False)
    assert (tmp_path / "pulled/quick").read_text() == "2"
    assert await sidecar.wait(200) == (True, [])
