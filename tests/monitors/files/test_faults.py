import asyncio
import errno
import os
import random
import shutil
from collections import Counter

import pytest

from jobtape_archive.errors import JobtapeError
from jobtape_archive.store.blocking import wait
from jobtape_reader.query.files.listing import checkpoints
from tests.support.outputs import PART_SIZE, Job, tree, watched
from tests.support.processes import eventually

MARKED = {"checkpoints": ["step-*", "last"], "checkpoint_marker": "DONE"}


class Killed(BaseException):
    """Like SIGKILL: from this request on, nothing reaches the store."""


def live_until(job, last_request):
    """Run a job whose recorder is stopped at one request. Returns what it saved and published."""
    choose = random.Random(1)
    pod = job.pod(keep_checkpoints=1, **MARKED)
    requests, saves, published = [], [], []

    def count(operation, key):
        requests.append(key)
        if len(requests) > last_request:
            raise Killed
        if operation == "put" and "/manifests/checkpoints/" in key:
            published.append(len(saves) - 1)

    pod.start(watched(job.url, count, part_size=100))
    pod.heartbeat()

    async def record():
        for number, name in enumerate(choose.sample(["step-1", "last", "last"], 3)):
            files = {"small": choose.randbytes(10), "large": choose.randbytes(150), "DONE": b""}
            shutil.rmtree(pod.out / "step-1", ignore_errors=True)
            pod.save(name, files, age=100 - number)
            pod.write("loss.csv", f"loss {number}", age=100 - number)
            saves.append({f"{name}/{inner}": data for inner, data in files.items()})
            await pod.monitor.upload()

    async def until_killed():
        try:
            await record()
        except Killed:
            await asyncio.sleep(0.005)  # requests that were under way still arrive
            return True

    return wait(until_killed()), pod, saves, published


def test_wherever_the_recorder_is_stopped_the_latest_checkpoint_is_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda _: None)
    for last_request in range(1000):
        job = Job(tmp_path / str(last_request))
        killed, pod, saves, published = live_until(job, last_request)

        if published:
            assert job.pull("latest") in saves[max(published) :]
        else:
            with pytest.raises(JobtapeError, match="no checkpoint"):
                job.pull("latest")
        assert job.pull().get("loss.csv", b"loss ").startswith(b"loss ")

        pod.start()
        pod.finish()
        assert job.pull("latest") == saves[-1]
        assert job.verify() == []
        assert len(pod.keys("checkpoints")) == 3
        if not killed:
            break
    assert 40 < last_request < 999


def test_after_an_outage_a_checkpoint_goes_on_from_the_files_that_had_arrived(job):
    pod = job.pod(**MARKED)
    pod.save("step-1", {"small": "1", "large": bytes(PART_SIZE + 1), "DONE": ""})
    down, sent = True, Counter()

    def outage(operation, key):
        sent[key.rpartition("/")[2]] += 1
        if down and operation == "add":
            raise ConnectionError("down")

    pod.start(watched(job.url, outage))
    pod.sync()
    assert "Cannot reach the store" in pod.monitor.problems[0]
    assert job.checkpoints() == []

    down = False
    pod.sync()
    assert (job.checkpoints(), sent["small"], pod.monitor.problems) == (["step-1"], 1, [])


def test_an_upload_that_goes_on_sends_again_what_the_retention_has_deleted(job):
    pod = job.pod(keep_checkpoints=1, **MARKED)
    files = {"small": b"1", "large": bytes(PART_SIZE + 1), "DONE": b""}
    pod.save("step-1", files)
    failing = "add"

    async def outage(operation, key):
        if is_last_delete := operation == "delete" and key.endswith("/DONE"):
            await asyncio.sleep(0.2)  # the other delete goes through meanwhile
        if is_last_delete or operation == failing:
            raise ConnectionError("down")

    pod.start(watched(job.url, outage))
    pod.sync()
    pod.save("step-2", {"DONE": ""})
    pod.sync()
    assert [key.rpartition("/")[2] for key in pod.keys("checkpoints/step-1")] == ["DONE"]

    failing = "delete"
    pod.sync()
    assert job.pull("step-1") == {f"step-1/{name}": data for name, data in files.items()}


def test_a_part_that_fails_is_sent_again_without_the_rest(job):
    pod = job.pod(max_retries=3)
    pod.write("large", os.urandom(PART_SIZE + 1))
    seen = []

    def flaky(operation, _):
        seen.append(operation)
        if operation == "add" and seen.count("add") < 3:
            raise ConnectionError("reset")

    pod.start(watched(job.url, flaky))
    pod.sync()

    assert (seen.count("begin"), seen.count("add")) == (1, 3)
    assert job.pull() == tree(pod.out)


def test_with_the_store_down_the_last_pass_gives_up_and_names_what_is_lost(job):
    def down(*_):
        raise ConnectionError("down")

    pod = job.pod(**MARKED)
    pod.write("result", "1")
    pod.save("step-1", {"DONE": ""})
    pod.start(watched(job.url, down))
    pod.finish()

    summary = pod.monitor.summary
    assert not summary.complete
    assert [each.path for each in summary.missing] == ["step-1", "result"]


def test_a_file_too_large_for_the_disk_does_not_stop_the_others(job):
    def full(operation, _):
        if operation == "add":
            raise OSError(errno.ENOSPC, "No space left on device")

    pod = job.pod()
    for name, size in (("large-1", PART_SIZE + 1), ("large-2", PART_SIZE + 1), ("small", 1)):
        pod.write(name, bytes(size))
    pod.start(watched(job.url, full))
    pod.finish()

    assert list(job.pull()) == ["small"]
    [problem] = pod.monitor.problems
    assert "is full" in problem
    assert len(job.verify()) == 2


def test_where_deleting_is_denied_all_else_is_still_stored_and_checked(job):
    def denied(operation, _):
        if operation == "delete":
            raise PermissionError

    pod = job.pod()
    pod.start(watched(job.url, denied))
    old = pod.write("old", "1")
    pod.sync()
    old.unlink()
    pod.write("new", "2")
    (pod.out / "link").symlink_to("new")
    pod.finish()

    assert job.pull() == {"old": b"1", "new": b"2", "link": "new"}
    assert " to delete in " in pod.monitor.problems[0]
    assert "checksum" not in " ".join(job.verify())


def test_an_unreadable_file_is_named_and_the_outputs_are_not_complete(job, monkeypatch):
    plain = os.open

    def denied(path, *arguments, **options):
        if str(path).endswith(("/private", "/locked")):
            raise PermissionError(errno.EACCES, "Permission denied")
        return plain(path, *arguments, **options)

    pod = job.pod()
    pod.write("locked/kept", "1")
    pod.sync()
    pod.write("private", "2")
    pod.write("public", "3")
    with monkeypatch.context() as patch:
        patch.setattr(os, "open", denied)
        pod.finish()

    assert job.pull() == {"locked/kept": b"1", "public": b"3"}
    assert not pod.monitor.summary.complete
    assert [("--run-as-user" in finding) for finding in job.verify()] == [True, True]


@pytest.mark.parametrize("large_name", ["large", "step-1/large"])
def test_at_the_end_a_stalled_upload_gives_way_to_a_small_checkpoint(job, large_name):
    pod = job.pod(**MARKED)
    pod.write(large_name, bytes(PART_SIZE + 1))
    pod.save("step-1", {"DONE": ""})
    stalls = asyncio.Queue()

    async def stall(operation, _):
        if operation == "add":
            stalls.put_nowait(None)
            await asyncio.Future()

    async def run_out_of_time():
        syncing = asyncio.create_task(pod.monitor.upload())
        await stalls.get()
        pod.save("step-2", {"model": "last words", "DONE": ""})
        pod.write("result", "1", age=0)
        finishing = asyncio.create_task(pod.monitor.finish_uploads(None))
        await stalls.get()
        finishing.cancel()
        await asyncio.wait([syncing, finishing])

    pod.start(watched(job.url, stall))
    wait(run_out_of_time())
    pod.heartbeat("stopped", closed=True)

    assert checkpoints(job.run())[-1].name == "step-2"
    assert f"{large_name.partition('/')[0]} is not stored" in " ".join(job.verify())
    eventually(lambda: not list((job.scratch / "store").rglob("*.jobtape-tmp")), 10)


@pytest.mark.parametrize("gibibytes", [600, 700])
def test_a_huge_file_gets_parts_that_fit_or_is_refused_at_the_start(job, gibibytes, monkeypatch):
    sizes = []

    async def look(_, index, offset, body):
        sizes.append(len(body))
        raise OSError("enough")

    monkeypatch.setattr("jobtape_archive.store.backends.folder._TemporaryFile.add", look)
    wait(job.store._connect()).most_parts = 10_000  # as on S3
    pod = job.pod()
    os.truncate(sparse := pod.write("sparse", ""), gibibytes * 2**30)
    pod.finish()
    sparse.unlink()

    if gibibytes == 600:
        assert sizes[0] * 10_000 >= 600 * 2**30
    else:
        assert sizes == []
        assert "the 625 GiB that jobtape can" in pod.monitor.problems[0]


def test_uploads_hold_no_more_than_the_budget(job):
    job.options["memory_budget"] = 300
    pod = job.pod()
    for number in range(4):
        pod.write(f"file-{number}", os.urandom(1000))
    held = [0]

    async def hold(operation, _):
        if operation in ("add", "commit"):
            held.append(held[-1] + 100)
            await asyncio.sleep(0.02)
            held.append(held[-1] - 100)

    pod.start(watched(job.url, hold, part_size=100))
    pod.finish()

    assert 100 < max(held) <= 300
    assert job.pull() == tree(pod.out)
