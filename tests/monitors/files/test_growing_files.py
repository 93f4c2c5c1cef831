import asyncio
import os
import random
import shutil
import subprocess
import time
from collections import Counter

import pytest
from msgspec.structs import replace

from jobtape_archive.common import clock
from jobtape_archive.errors import JobtapeError
from jobtape_archive.format.files.entry import FileEntry, Grown
from jobtape_archive.store.blocking import wait
from jobtape_archive.store.client import Store
from jobtape_monitors.files.mirror.merging import next_pieces
from tests.support.clock import SteppedClock
from tests.support.outputs import PART_SIZE, Job, append, tree, watched

START = os.urandom(100_000)


class Counting(Store):
    """Counts the bytes that are sent, by the folder in the pod's."""

    def __init__(self, url):
        super().__init__(url)
        self.sent = Counter()

    async def _send(self, key, write, data, **options):
        self.sent[key.split("/")[4]] += len(data)
        await super()._send(key, write, data, **options)


@pytest.fixture(autouse=True)
def _quick(job, monkeypatch):
    job.options |= {"partial_rate": 2**60, "reread_rate": 2**60}
    monkeypatch.setattr(os, "fsync", lambda _: None)


def grow(pod, file, rounds, age=0, size=1000):
    for _ in range(rounds):
        append(file, os.urandom(size), age)
        pod.sync()


def in_pieces(job, **settings):
    """Return a pod, and its file, of which the store has an object and three pieces."""
    pod = job.pod(sync_interval=10, **settings)
    file = pod.write("events", START)
    pod.sync()
    grow(pod, file, 3)
    assert len(pod.keys("pieces")) == 3
    return pod, file


@pytest.mark.parametrize("pause", [0, 22, 600])
@pytest.mark.parametrize("failed", [False, True, None])
def test_only_new_bytes_are_sent_and_in_the_end_it_is_one_object(job, pause, failed):
    pod = job.pod(sync_interval=10)
    pod.start(store := Counting(job.url))
    file = pod.write("tb/events", START)
    pod.sync()
    for _ in range(4):
        grow(pod, file, 1, age=pause)
        assert job.pull() == tree(pod.out)
    assert (store.sent["outputs"], store.sent["pieces"]) == (len(START), 4000)

    append(file, b"last words")
    pod.finish(failed)
    assert tree(f"{job.url}/{pod.info.folder}/outputs") == job.pull() == tree(pod.out)
    assert pod.keys("pieces") == pod.keys("unsettled") == job.verify() == []


def test_a_large_file_grows_and_is_joined_in_a_bucket(s3_job):
    s3_job.options["reread_rate"] = 2**60
    pod = s3_job.pod(sync_interval=10)
    file = pod.write("events", os.urandom(PART_SIZE + 1), age=0)
    pod.sync()
    grow(pod, file, 1, size=PART_SIZE + 1)
    grow(pod, file, 1)
    assert len(pod.keys("pieces")) == 2
    assert s3_job.pull() == tree(pod.out)

    pod.finish()
    assert wait(pod.store.get(f"{pod.info.folder}/outputs/events")) == file.read_bytes()
    assert pod.keys("pieces") == s3_job.verify() == []


def test_cat_joins_the_pieces_also_after_small_ones_were_merged(job):
    pod, file = in_pieces(job)
    grow(pod, file, 70, size=30)

    assert len(pod.keys("pieces")) < 15
    folder = f"{job.url}/{pod.info.folder}"
    joined = subprocess.check_output("cat outputs/events pieces/events/*", shell=True, cwd=folder)
    assert joined == file.read_bytes() == job.pull()["events"]


@pytest.mark.parametrize("step", [100, 100_000])
def test_a_week_of_appends_leaves_few_pieces_and_sends_no_byte_more_than_twice(step):
    entry, sent, most = FileEntry(path="log", size=step), step, 0
    for _ in range(7 * 24 * 360):
        pieces, sealed = next_pieces(entry)
        size = entry.joined.size + step
        entry = replace(entry, grown=Grown(size=size, sha256="", pieces=pieces, sealed=sealed))
        sent, most = sent + size - pieces[-1], max(most, len(pieces))

    assert most < 750
    assert sent < 2 * entry.joined.size


def overwrite(file, offset):
    with file.open("r+b") as opened:
        opened.seek(offset)
        opened.write(b"new header")


def rotate(file):
    file.rename(file.with_name("events.1"))
    file.write_bytes(os.urandom(200_000))


REWRITES = {
    "header": lambda file: overwrite(file, 0),
    "middle": lambda file: overwrite(file, 50_000),
    "in a piece": lambda file: overwrite(file, 101_500),
    "truncated": lambda file: os.truncate(file, 101_500),
    "emptied": lambda file: os.truncate(file, 0),
    "rewritten": lambda file: file.write_bytes(os.urandom(103_000)),
    "rotated": rotate,
}


@pytest.mark.parametrize("settled", [False, True])
@pytest.mark.parametrize("rewrite", REWRITES)
def test_a_rewritten_file_is_never_a_mix_of_two_versions(job, rewrite, settled):
    pod, file = in_pieces(job)
    grow(pod, file, 1, age=20 * settled)
    versions = [file.read_bytes()]
    REWRITES[rewrite](file)
    for _ in range(4):
        grow(pod, file, 1, size=3000)
        versions.append(file.read_bytes())
        given = [data for path, data in job.pull().items() if path != "events.1"]
        assert all(data in versions for data in given)
    assert versions[-1] in given

    pod.finish(failed=True)
    assert pod.keys("pieces") == pod.keys("unsettled-pieces") == job.verify() == []
    kept = {data for path, data in job.pull().items() if path != "events.1"}
    assert kept == ({versions[0], versions[-1]} if settled else {versions[-1]})


def test_a_change_in_the_middle_of_a_large_file_is_noticed(job):
    pod = job.pod(sync_interval=10)
    file = pod.write("table.h5", os.urandom(3 * 2**20))
    pod.sync()
    grow(pod, file, 1)
    overwrite(file, 2**20 + 5)
    grow(pod, file, 1)

    assert job.pull() == tree(pod.out)


def test_a_restarted_recorder_goes_on_from_the_pieces(job):
    pod, file = in_pieces(job)
    pod.start(store := Counting(job.url))
    grow(pod, file, 2)

    assert (store.sent["outputs"], store.sent["pieces"]) == (0, 2000)
    assert job.pull() == tree(pod.out)
    pod.start()
    pod.finish()
    assert pod.keys("pieces") == job.verify() == []


@pytest.mark.parametrize("damage", [os.unlink, lambda piece: overwrite(piece, 0)])
def test_after_a_kill_the_pieces_are_checked(job, damage):
    pod, _ = in_pieces(job)
    assert job.verify() == [f"{pod.info.name}: the pod's outputs are still being recorded"]

    damage(sorted((job.scratch / "store").rglob("pieces/events/*"))[1])
    assert "events" in job.verify()[0]
    with pytest.raises(JobtapeError, match="events"):
        job.pull()


def test_the_pieces_of_a_deleted_file_go_with_it(job):
    pod, file = in_pieces(job)
    file.unlink()
    pod.sync()

    assert pod.keys("pieces") == pod.keys("outputs") == []


def test_a_file_that_has_long_been_quiet_is_joined_before_the_end(job):
    pod = job.pod(sync_interval=10)
    file = pod.write("model", START)
    pod.sync()
    grow(pod, file, 2, size=len(START), age=20)
    with clock.use(later := SteppedClock()):
        later.pass_time(3600)
        pod.sync()

    assert pod.keys("pieces") == []
    assert job.pull() == tree(pod.out)


class Killed(BaseException):
    """From this request on, nothing reaches the store."""


def test_wherever_the_recorder_is_killed_a_version_of_the_file_is_given(tmp_path, monkeypatch):
    monkeypatch.setattr("jobtape_monitors.files.mirror.merging._FEWEST_TO_MERGE", 3)

    def live_until(job, last_request):
        pod, requests, versions = job.pod(sync_interval=10), [], []
        choose = random.Random(1)

        def count(*request):
            requests.append(request)
            if len(requests) > last_request:
                raise Killed

        async def record():
            file = pod.write("log", choose.randbytes(5000))
            try:
                for turn in range(8):
                    if turn == 5:
                        file.write_bytes(choose.randbytes(9000))
                    append(file, choose.randbytes(100), age=0 if turn % 4 else 100)
                    versions.append(file.read_bytes())
                    await pod.monitor.upload()
                await pod.monitor.finish_uploads(False)
            except Killed:
                await asyncio.sleep(0.005)  # requests that were under way still arrive
                return True

        pod.start(watched(job.url, count))
        pod.heartbeat()
        return wait(record()), pod, versions

    for last_request in range(200):
        job = Job(tmp_path / str(last_request), partial_rate=2**60, reread_rate=2**60)
        killed, pod, versions = live_until(job, last_request)
        assert all(data in versions for data in job.pull().values())
        assert job.pull() or len(versions) == 1

        pod.start()
        pod.finish()
        assert job.pull() == tree(pod.out)
        assert pod.keys("pieces") == pod.keys("unsettled-pieces") == job.verify() == []
        shutil.rmtree(job.scratch)
        if not killed:
            break
    assert 25 < last_request < 199


@pytest.mark.parametrize("large_name", ["large", "step-1/large"])
def test_a_stalled_upload_holds_up_neither_a_growing_file_nor_a_new_one(job, large_name):
    job.options["interval"] = 0.05
    pod = job.pod(checkpoints=["step-*"], checkpoint_marker="DONE")
    file = pod.write("events", START)
    pod.sync()
    pod.write(large_name, bytes(5 * PART_SIZE))
    pod.save("step-1", {"DONE": ""})
    stalled, released = asyncio.Event(), asyncio.Event()

    async def stall(operation, _):
        if operation == "add":
            stalled.set()
            await released.wait()

    async def meanwhile():
        syncing = asyncio.create_task(pod.monitor.upload())
        await stalled.wait()
        append(file, b"more")
        pod.write("small", "1")
        wanted, deadline = {"events": file.read_bytes(), "small": b"1"}, time.monotonic() + 30
        while time.monotonic() < deadline:
            if (await asyncio.to_thread(job.pull)).items() >= wanted.items():
                break
            await asyncio.sleep(0.05)
        released.set()
        await syncing
        return time.monotonic() < deadline

    pod.start(watched(job.url, stall))
    assert wait(meanwhile())
    assert job.pull() == tree(pod.out)


def test_a_file_that_grew_during_its_long_upload_catches_up_in_the_same_pass(job):
    job.options["interval"] = 0.05
    pod = job.pod()
    file = pod.write("events", bytes(PART_SIZE + 1))

    async def grow_slowly(operation, _):
        if operation == "add":
            append(file, b"more")
            while not pod.monitor._mirror._skipped_a_busy_file:
                await asyncio.sleep(0.01)

    pod.start(watched(job.url, grow_slowly))
    pod.sync()

    assert job.pull() == tree(pod.out)
