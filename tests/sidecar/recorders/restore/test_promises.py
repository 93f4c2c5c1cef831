"""A restore gives all that a manifest promised or says why not, and it shows in the record."""

import hashlib
import json
import shutil
import time
from datetime import UTC, datetime
from itertools import pairwise

import pytest

from jobtape import Archive
from jobtape.recorders.restore.choose import restore
from jobtape_archive.errors import JobtapeError
from jobtape_archive.format.checkpoints import parts
from jobtape_archive.format.files.manifest import FileEntry
from jobtape_archive.format.files.summary import PartSummary
from jobtape_archive.store.blocking import wait
from jobtape_archive.store.client import Store
from jobtape_archive.store.errors import UnreachableError
from tests.support.outputs import tree, watched
from tests.support.processes import jobtape_in_process

DEEPSPEED = {"trainer": "deepspeed", "restore": True}


def saved(job, *steps, **settings):
    pod = job.pod(**DEEPSPEED | settings)
    for step in steps:
        pod.save(f"step{step}", {"a_model_states.pt": "a", "b_optim_states.pt": "b"})
        pod.write("latest", f"step{step}", age=0)
        pod.sync()
    pod.finish(failed=None)
    return pod


def manifests(job):
    return sorted((job.scratch / "store").rglob("manifests/checkpoints/*.json"))


def lose_an_entry(field):
    def damage(manifest):
        content = json.loads(manifest.read_text())
        del content[field][0]
        manifest.write_text(json.dumps(content))

    return damage


def delete_it_all(manifest):
    shutil.rmtree(next(manifest.parents[2].glob(f"checkpoints/*/{manifest.stem}")))
    manifest.unlink()


def delete_the_pointer(manifest):
    next(manifest.parents[2].glob(f"checkpoints/*/{manifest.stem}/.beside/latest")).unlink()


DAMAGE = [
    lose_an_entry("files"),
    lose_an_entry("pointers"),
    lambda manifest: manifest.write_text("{}"),
    lambda manifest: manifest.unlink(),
    delete_it_all,
    delete_the_pointer,
]


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_checkpoint_is_found_and_is_never_restored_in_part(job, damage, caplog):
    saved(job, 1, 2)
    older, newer = manifests(job)
    damage(newer)
    assert len(job.verify()) >= 1
    pod = job.pod(**DEEPSPEED)
    pod.restore()
    assert set(tree(pod.out)) == {"step1/a_model_states.pt", "step1/b_optim_states.pt", "latest"}
    assert "damaged" in caplog.text or "missing" in caplog.text

    damage(older)
    with pytest.raises(JobtapeError, match="Cannot restore a checkpoint"):
        job.pod(**DEEPSPEED).restore()


@pytest.mark.parametrize(("count", "keep"), [(3, None), (3, 2), (22, None)])
def test_the_oldest_checkpoint_that_should_be_there_is_missed(job, count, keep):
    saved(job, *range(count), keep_checkpoints=keep)
    assert job.verify() == []
    delete_it_all(manifests(job)[0])

    assert ["missing from the store" in finding for finding in job.verify()] == [True]


def test_a_checkpoint_that_retention_replaces_during_the_download_gives_way_to_the_newer(job):
    old = saved(job, 1, keep_checkpoints=1)
    pod, [first] = job.pod(**DEEPSPEED), manifests(job)
    hidden = job.scratch / "hidden"
    shutil.copytree(job.scratch / "store", hidden / "before")
    old.start()
    old.save("step2", {"a_model_states.pt": "a", "b_optim_states.pt": "b"})
    old.write("latest", "step2", age=0)
    old.finish(failed=None)
    (job.scratch / "store").rename(hidden / "after")
    (hidden / "before").rename(job.scratch / "store")

    def retention_strikes(_, key):
        if key.endswith("_states.pt") and first.exists():
            shutil.rmtree(job.scratch / "store")
            (hidden / "after").rename(job.scratch / "store")

    pod.store = watched(job.url, retention_strikes)
    pod.restore()
    assert (pod.out / "latest").read_text() == "step2"


@pytest.mark.parametrize("seconds", [10, 180, 3600])
async def test_a_restore_waits_out_an_outage_of_minutes(job, virtual_clock, seconds):
    pod, tries = job.pod(**DEEPSPEED), []

    class BusyStore(Store):
        async def children(self, folder):
            tries.append(virtual_clock.elapsed)
            if virtual_clock.elapsed < seconds:
                raise UnreachableError("It is busy.")
            return await super().children(folder)

        walk = children

    if seconds < 3600:
        await restore(pod.config, BusyStore(job.url), pod.info)
        assert seconds <= virtual_clock.elapsed < seconds + 31
    else:
        with pytest.raises(JobtapeError, match="the job is not started"):
            await restore(pod.config, BusyStore(job.url), pod.info)
        assert 240 < virtual_clock.elapsed < 600
        pauses = {round(b - a, 2) for a, b in pairwise(tries[10:])}
        assert len(pauses) > 5  # many pods must not keep step


@pytest.mark.parametrize("sidecar", ["has ended", "has not looked yet"])
def test_a_restore_shows_in_events_and_why_with_the_work_that_was_lost(job, sidecar):
    old = job.pod(**DEEPSPEED)
    old.save("step1", {"a_model_states.pt": "a"})
    old.write("latest", "step1", age=0)
    time.sleep(1.1)
    old.finish(failed=None)
    pod = job.pod(**DEEPSPEED)
    pod.restore()
    pod.finish() if sidecar == "has ended" else pod.heartbeat()

    run = Archive(job.url).run("train")
    [event] = [event for event in run.events() if event.reason == "Restored"]
    assert event.pod == pod.info.name
    assert event.message.startswith("Restored step1 from ml/train, saved at 20")
    assert "Work lost since that checkpoint: " in event.message
    assert f"{pod.info.name}: {event.message}" in run.why().evidence
    answer = json.loads(jobtape_in_process("why", "train", "--store", job.url, "-o=json").stdout)
    [restored] = answer["restores"]
    assert restored["checkpoint"] == "step1"
    assert 1.1 <= restored["lost_seconds"] <= (event.time - old.info.created).total_seconds()


def test_siblings_that_format_1_first_stored_as_separate_checkpoints_come_back_together(job):
    pod = job.pod()
    names = [f"ckpt-{n}.{end}" for n in (1, 2) for end in ("data-00000-of-00001", "index")]
    for second, name in enumerate(names):
        written = datetime(2026, 1, 1, 0, 0, second, tzinfo=UTC)
        generation = parts.generation_of(written, [(name, 1, 1)])
        summary = PartSummary(
            name=name,
            generation=generation,
            replica="main",
            writers=["main"],
            basis="settled",
            modified=written,
            seen=written,
            size=1,
            count=1,
        )
        entry = FileEntry(path=name, size=1, sha256=hashlib.sha256(b"x").hexdigest(), mtime_ns=1)
        part = parts.Part(pod.info.folder, summary, [entry])
        wait(job.store.put(part.key(entry), b"x"))
        wait(parts.publish(job.store, part))
    pod.finish()
    again = job.pod(checkpoints="ckpt-*", restore=True)
    again.restore()

    assert sorted(tree(again.out)) == names[2:]
