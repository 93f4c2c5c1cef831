"""`prune` on stores where a folder outlives its files."""

import json
import secrets
from contextlib import nullcontext
from datetime import UTC, datetime, timedelta
from pathlib import PurePosixPath

import pytest
from azure.core.exceptions import ResourceExistsError
from azure.storage.blob import BlobServiceClient
from azure.storage.blob.aio import BlobClient

from jobtape_archive.store.backends.base import Body
from jobtape_archive.store.blocking import wait
from jobtape_reader.query.catalog import run_names
from jobtape_reader.transfer.prune import delete_run, old_runs
from tests.support import emulators
from tests.support.outputs import Job
from tests.support.processes import jobtape_in_process


def record(tmp_path, url, name, ends=True):
    job = Job(tmp_path, url, name)
    pod = job.pod()
    pod.write("deep/result", name)
    pod.finish() if ends else pod.sync()
    return job


def folders_of(store):
    keys = (PurePosixPath(entry.key) for entry in wait(store.walk("ml")))
    return {str(folder) for key in keys for folder in key.parents[:-1]}


def prune(store):
    soon = datetime.now(UTC) + timedelta(seconds=1)
    runs = wait(old_runs(store, "ml", soon))
    return [run.name for run in runs if wait(delete_run(store, run, soon))]


def use(env, monkeypatch):
    for name, value in env.items():
        monkeypatch.setenv(name, value)


def test_on_azure_data_lake_the_folders_go_too(tmp_path, monkeypatch):
    """Azurite has no folders, so this adds the blobs that stand for them, and Data Lake's rule."""
    with emulators.azurite(tmp_path) as azurite:
        use(azurite.env, monkeypatch)
        service = BlobServiceClient.from_connection_string(*azurite.env.values())
        blobs = service.get_container_client("runs")
        store = record(tmp_path, azurite.url, "old").store
        record(tmp_path, azurite.url, "old-but-live", ends=False)
        for folder in folders_of(store):
            blobs.upload_blob(folder, b"", metadata={"hdi_isfolder": "true"})
        kept = [name for name in blobs.list_blob_names() if not f"{name}/".startswith("ml/old/")]

        async def delete_if_empty(blob, usual=BlobClient.delete_blob, **options):
            if any(blobs.list_blob_names(name_starts_with=f"{blob.blob_name}/")):
                error = ResourceExistsError()
                error.error_code = "DirectoryIsNotEmpty"
                raise error
            await usual(blob, **options)

        monkeypatch.setattr(BlobClient, "delete_blob", delete_if_empty)

        assert prune(store) == ["old"]
        assert wait(run_names(store)) == [("ml", "old-but-live")]
        assert list(blobs.list_blob_names()) == kept
        wait(store.close())


@pytest.mark.parametrize("kind", ["s3", "gcs"])
def test_the_objects_that_a_mount_makes_for_folders_go_too(kind, tmp_path, monkeypatch, request):
    async def mark(folder):
        backend = await store._connect()
        await backend.put(f"{store._path(folder)}/", Body(b"", None, 1, None))

    with emulators.gcs(tmp_path) if kind == "gcs" else nullcontext() as gcs:
        server = gcs or request.getfixturevalue("minio")
        use(server.env, monkeypatch)
        store = record(tmp_path, f"{server.url}/{secrets.token_hex(4)}", "old").store
        for folder in folders_of(store):
            wait(mark(folder))

        assert prune(store) == ["old"]
        assert wait(run_names(store, "ml")) == []
        wait(store.close())


def test_on_another_file_system_the_folders_go_too(tmp_path):
    store = record(tmp_path, f"memory://{secrets.token_hex(4)}", "old").store

    assert prune(store) == ["old"]
    assert wait(run_names(store, "ml")) == []


def test_folders_that_an_earlier_deletion_left_go_and_hold_no_run_back(tmp_path):
    job = record(tmp_path, None, "old")
    record(tmp_path, None, "live", ends=False)
    for run in ("old", "live", "emptied"):
        (tmp_path / f"store/ml/{run}/pods/{run}-0.1234/logs/main").mkdir(parents=True)
    for path in tmp_path.glob("store/ml/old/pods/*/writers/*"):
        long_ago = (datetime.now(UTC) - timedelta(days=40)).isoformat()
        path.write_text(json.dumps(json.loads(path.read_text()) | {"heartbeat": long_ago}))

    pruned = jobtape_in_process("prune", "--older-than=30d", "--yes", "--store", job.url)

    assert b"ml/emptied  empty" in pruned.stdout
    assert wait(run_names(job.store)) == [("ml", "live")]
