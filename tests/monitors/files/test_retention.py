"""Which checkpoint counts as the newest, and which ones --keep-checkpoints may delete."""

import os
import shutil
import time
from types import SimpleNamespace

import pytest

from jobtape_archive.common import clock

KEEP_ONE = {
    "checkpoints": ["step-*", "last", "zebra", "aardvark"],
    "checkpoint_marker": "DONE",
    "keep_checkpoints": 1,
    "restore": True,
}


def save(pod, name, text=None, age=0):
    pod.save(name, {"model": text or name, "DONE": ""}, age)


def latest(job):
    return next(data for path, data in job.pull("latest").items() if "model" in path).decode()


def stepped(seconds):
    return clock.use(
        SimpleNamespace(time_ns=lambda: time.time_ns() + seconds * 10**9, monotonic=time.monotonic)
    )


def replacement(job, *, reads=False):
    pod = job.pod(**KEEP_ONE)
    pod.restore()
    for model in pod.out.glob("*/model") if reads else ():
        os.utime(model, ns=(time.time_ns(), model.stat().st_mtime_ns))  # whatever the mount does
    pod.sync()
    return pod


@pytest.mark.parametrize("names", [("step-1", "step-2"), ("zebra", "aardvark"), ("last", "last")])
@pytest.mark.parametrize("then", ["goes on", "is restarted", "is replaced"])
def test_the_last_save_is_kept_when_the_clock_steps_back(job, names, then):
    pod = job.pod(**KEEP_ONE)
    save(pod, names[0], "first")
    pod.sync()
    with stepped(-600):
        if then == "is restarted":
            pod.start()
        elif then == "is replaced":
            pod.finish(failed=None)
            pod = replacement(job)
        save(pod, names[1], "second", age=600)
        pod.finish()

    assert latest(job) == "second"
    assert len(job.checkpoints()) == 1 or then == "is replaced"


def test_saves_on_either_side_of_a_step_are_ordered_though_one_pass_finds_both(job):
    pod = job.pod(**KEEP_ONE)
    save(pod, "zebra")
    with stepped(-600):
        save(pod, "aardvark", age=600)
        pod.finish()

    assert job.checkpoints() == ["aardvark"]


def test_a_step_forward_does_not_make_a_save_look_settled(job):
    pod = job.pod(checkpoints="*.pt")
    pod.write("model.pt", "half", age=0)
    with stepped(600):
        pod.sync()

    assert job.checkpoints() == []


def test_a_rewrite_under_the_old_marker_is_not_published_after_a_step_back(job):
    pod = job.pod(**KEEP_ONE)
    save(pod, "last", "whole")
    pod.sync()
    pod.write("last/model", "cut", age=600)
    pod.finish(failed=True)

    assert latest(job) == "whole"


def test_a_restarted_sidecar_does_not_take_what_retention_deleted_for_new(job):
    pod = job.pod(**KEEP_ONE)
    for name in ("zebra", "aardvark"):
        save(pod, name)
        pod.sync()
    pod.start()
    pod.finish()

    assert job.checkpoints() == ["aardvark"]


def test_a_copy_of_an_old_checkpoint_is_not_the_newest(job):
    pod = job.pod(**KEEP_ONE)
    for name in ("step-1", "step-2"):
        save(pod, name)
        pod.sync()
    shutil.copytree(pod.out / "step-1", pod.out / "zebra")
    pod.finish()

    assert job.checkpoints() == ["step-2"]


def test_the_restored_checkpoint_is_kept_until_the_job_has_passed_it(job, caplog):
    first = job.pod(**KEEP_ONE)
    save(first, "step-100")
    first.finish(failed=None)
    second = replacement(job, reads=True)
    for name in ("step-10", "step-20"):
        save(second, name)
        second.sync()
    second.finish(failed=None)
    assert job.checkpoints() == ["step-100", "step-20"]
    assert "step-100 was restored, but the job then saved earlier steps" in caplog.text

    third = replacement(job, reads=True)
    save(third, "step-30")
    third.sync()
    assert job.checkpoints() == ["step-100", "step-30"]

    save(third, "step-110")
    third.finish()
    assert job.checkpoints() == ["step-110"]
    assert job.verify() == []


@pytest.mark.parametrize(("reads", "kept"), [(True, 2), (False, 4)])
def test_with_one_name_earlier_sources_go_only_if_the_job_had_read_them(job, reads, kept):
    for life in range(4):
        pod = replacement(job, reads=reads)
        for number in range(2):
            save(pod, "last", f"{life}.{number}")
            pod.sync()
        pod.finish(failed=None)

    assert job.checkpoints() == ["last"] * kept
    assert latest(job) == "3.1"
