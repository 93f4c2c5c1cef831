"""A folder store on a mounted bucket. The rules are those in each project's own semantics."""

import errno
import io
import os
from pathlib import Path

import pytest

from jobtape.recorders.check import check_store
from jobtape_archive.store.backends import folder
from jobtape_archive.store.client import open_store
from jobtape_archive.store.errors import StoreError
from tests.support.outputs import PART_SIZE, Job, tree

USE_THE_URL = "set --store to the bucket's own URL, such as s3://BUCKET/PREFIX"


def refuse(number):
    raise OSError(number, os.strerror(number))


async def test_mountpoint_is_refused_with_the_remedy_and_is_not_littered(tmp_path, monkeypatch):
    monkeypatch.setattr(Path, "replace", lambda *_: refuse(errno.ENOSYS))
    monkeypatch.setattr(Path, "unlink", lambda *_: refuse(errno.EPERM))  # no --allow-delete
    store = open_store(str(tmp_path))

    [result] = [each async for each in check_store(store, "ml")]
    for name in "abc":
        with pytest.raises(StoreError, match=USE_THE_URL):
            await store.put(f"ml/{name}", b"1")
    async with store.upload("ml/large", 1) as upload:
        with pytest.raises(StoreError, match=USE_THE_URL):
            await upload.commit(0, b"1")

    assert USE_THE_URL in result.problem
    assert (await store.walk("ml"), len(tree(tmp_path))) == ([], 1)


async def test_check_notices_a_mount_that_renames_but_does_not_replace(tmp_path, monkeypatch):
    def rename(source, target):
        return refuse(errno.EEXIST) if target.exists() else source.rename(target)

    monkeypatch.setattr(Path, "replace", rename)

    [result] = [each async for each in check_store(open_store(str(tmp_path)), "ml")]

    assert USE_THE_URL in result.problem
    assert tree(tmp_path) == {}


def test_a_large_file_is_opened_once_and_written_in_order(tmp_path, monkeypatch):
    """gcsfuse streams only such a file, and copies the whole object for any other write."""
    offsets = []  # of the writes, for each time that a file was opened

    class File(io.FileIO):
        def __init__(self, *arguments):
            super().__init__(*arguments)
            offsets.append(mine := [])
            self.offsets = mine

        def write(self, data):
            self.offsets.append(self.tell())
            return super().write(data)

    pod = Job(tmp_path).pod()
    pod.write("model", model := os.urandom(5 * PART_SIZE + 1))
    monkeypatch.setattr(folder, "open", File, raising=False)
    pod.finish()
    monkeypatch.undo()

    assert [each for each in offsets if any(each)] == [[n * PART_SIZE for n in range(6)]]
    assert pod.job.pull() == {"model": model}


async def test_a_file_whose_upload_at_its_end_fails_is_not_published_by_a_retry(
    tmp_path, monkeypatch
):
    store, failures = open_store(str(tmp_path)), [errno.ETIMEDOUT]
    await store.put("ml/large", b"earlier")
    monkeypatch.setattr(os, "fsync", lambda _: failures and refuse(failures.pop()))

    async with store.upload("ml/large", PART_SIZE + 1) as upload:
        await upload.add(0, b"x" * PART_SIZE)
        with pytest.raises(StoreError, match="an earlier write of it failed"):
            await upload.commit(1, b"x")

    assert tree(tmp_path) == {"ml/large": b"earlier"}
