"""Whichever object of a finished record is lost, `verify` says so."""

import asyncio
import json
import shutil

import pytest

from jobtape_archive.format.files.manifest import Manifest
from jobtape_archive.store.client import open_store
from jobtape_reader.query.catalog import find_run
from jobtape_reader.query.verify import verify
from tests.support.api_server import NAMESPACE
from tests.support.environment import ROOT
from tests.support.outputs import write


def is_whole(store, run):
    return verify(find_run(open_store(str(store)), run)).passes()


def unnoticed(store, run):
    """Delete each object in turn, then empty it. Returns the damage that passed."""
    assert is_whole(store, run)
    passed = []
    for path in sorted(filter(lambda path: path.is_file(), (store / run).rglob("*"))):
        if "checkpoints" in path.parts:
            continue
        content = path.read_bytes()
        path.unlink()
        passed += [("deleted", path)] * is_whole(store, run)
        path.write_bytes(b"{}")
        passed += [("emptied", path)] * is_whole(store, run)
        path.write_bytes(content)
    return passed


@pytest.fixture
async def finished(virtual_clock, api_server, recorders, record, tmp_path):
    """The RUN of a pod that a sidecar and a collector recorded, with a manifest that has a base."""
    out = tmp_path / "out"
    for number in range(3):
        write(out / f"file-{number}", str(number))
    pod = api_server.create_pod("train")
    async with recorders.collecting():
        sidecar = recorders.sidecar(pod, outputs=[out])
        await asyncio.sleep(15)
        pod.start()
        await asyncio.sleep(15)
        pod.print("one")
        await asyncio.sleep(15)
        pod.exit(0)
        assert (await sidecar.wait()).stored
    return f"{NAMESPACE}/train"


@pytest.fixture(autouse=True)
def _with_a_base(monkeypatch):
    save = Manifest.save
    monkeypatch.setattr(Manifest, "save", lambda manifest, _: save(manifest, 2))


async def test_every_object_is_missed(finished, record):
    assert len(list(record.store.rglob("objects/sidecar-*/*"))) >= 3
    assert list(record.store.rglob("manifests/outputs-*.json"))
    assert unnoticed(record.store, finished) == []


async def test_an_entry_that_a_base_has_lost_is_missed(finished, record):
    [base] = record.store.rglob("manifests/outputs-*.json")
    stored = json.loads(base.read_text())
    base.write_text(json.dumps(stored))
    assert is_whole(record.store, finished)

    base.write_text(json.dumps(stored | {"files": stored["files"][1:]}))
    assert not is_whole(record.store, finished)


def test_in_an_archive_of_the_first_release_all_but_a_batch_is_missed(tmp_path):
    store = shutil.copytree(ROOT / "tests/compatibility/format-1", tmp_path / "store")
    passed = unnoticed(store, "ml/train")
    assert {(damage, path.parts[-3]) for damage, path in passed} == {("deleted", "objects")}

    [manifest] = store.rglob("outputs.json")
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"files": []}))
    assert not is_whole(store, "ml/train")
