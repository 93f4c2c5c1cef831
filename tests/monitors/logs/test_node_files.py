"""A real recorder reads files that were written beforehand, as a runtime writes them."""

import gzip
import hashlib
import os
import time
import tracemalloc

import pytest

from jobtape_archive.format.logs.stamps import PREFIX, stamp_at
from jobtape_monitors.logs.assembler import LogAssembler
from jobtape_monitors.logs.continuity import StartProof
from jobtape_monitors.logs.node.source import FileSource
from tests.support.outside import Outside
from tests.support.pod_objects import uid_of

MB = 10**6


@pytest.fixture
def node(tmp_path):
    folder = tmp_path / f"pods/ml_train_{uid_of('train')}/main"
    folder.mkdir(parents=True)
    return folder


def cri(text, tag=b"F"):
    return b"%s stdout %s %s\n" % (stamp_at(time.time_ns()).encode(), tag, text)


def recorded(api, node, store):
    api.exit()
    record = Outside(api, store, "files", api.kubeconfig)
    with record.recording("train", "--log-dir", node.parents[1], "--max-retries=1") as recorder:
        recorder.wait(60)
    return record


def test_gzipped_rotated_and_current_files_are_one_complete_log(api, node, tmp_path):
    (node / "0.log.20260102-030405.gz").write_bytes(gzip.compress(cri(b"one") + cri(b"t", b"P")))
    (node / "0.log.20260102-030415").write_bytes(cri(b"wo") + cri(b"three"))
    (node / "0.log.20260102-030415.tmp").write_bytes(b"the kubelet is compressing this one")
    (node / "0.log").write_bytes(cri(b"four"))

    record = recorded(api, node, tmp_path / "store")

    assert record.log("train") == "one\ntwo\nthree\nfour\n"
    assert record.is_whole("train")


def test_a_damaged_file_is_a_gap_that_names_it_and_the_next_is_read(api, node, tmp_path):
    (node / "0.log.20260102-030405.gz").write_bytes(gzip.compress(cri(b"one"))[:-12])
    (node / "0.log").write_bytes(cri(b"two"))

    record = recorded(api, node, tmp_path / "store")

    [gap] = record.verdict("train")["findings"]
    assert (gap["kind"], "0.log.20260102-030405.gz is damaged" in gap["message"]) == ("gap", True)
    assert record.log("train") == "two\n"


def write_one_line(path, record_bytes):
    """100 MB with no newline. Returns their SHA-256."""
    digest = hashlib.sha256()
    with path.open("wb") as file:
        for _ in range(100 * MB // record_bytes):
            file.write(cri(b"", b"P")[:-1])
            for _ in range(record_bytes // 16_000):
                digest.update(part := os.urandom(8000).hex().encode())
                file.write(part)
            file.write(b"\n")
    return digest.digest()


def test_a_line_of_100_mb_with_no_newline_comes_back_whole(api, node, tmp_path):
    written = write_one_line(node / "0.log", 16_000)

    record = recorded(api, node, tmp_path / "store")

    assert hashlib.sha256(record.raw("train")).digest() == written
    assert record.is_whole("train")


@pytest.mark.parametrize("record_bytes", [16_000, 100 * MB], ids=["in parts", "in one record"])
async def test_such_a_line_passes_in_bounded_memory(node, record_bytes):
    write_one_line(node / "0.log", record_bytes)
    assembler, sizes = LogAssembler(StartProof(time.time())), []

    async def on_data():
        sizes.extend(len(piece.data) for piece in assembler.take())

    source = FileSource(node / "0.log", assembler, on_data)
    tracemalloc.start()
    await source.read_to_end(time.time())
    await on_data()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    await source.close()

    assert sum(sizes) == PREFIX + 100 * MB
    assert peak < 10 * MB
