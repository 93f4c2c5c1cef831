import logging
import os
import threading
from datetime import timedelta

import pytest
from msgspec.structs import replace

from jobtape_archive.errors import JobtapeError, UsageError
from tests.support.outputs import Job, tree, watched
from tests.support.processes import eventually, jobtape

MARKED = {"checkpoints": ["step-*", "last"], "checkpoint_marker": "DONE", "restore": True}


@pytest.fixture(autouse=True)
def _talkative(caplog):
    caplog.set_level(logging.INFO, "jobtape")


def preempted(job, *names, **settings):
    pod = job.pod(**MARKED | settings)
    for name in names:
        pod.save(name, {"model": f"{job.name} {name}", "DONE": ""})
    pod.finish(failed=None)
    return pod


def restored(job, **settings):
    pod = job.pod(**MARKED | settings)
    pod.restore()
    return [data.decode() for path, data in tree(pod.out).items() if path.endswith("/model")]


def test_the_newest_is_put_in_place_and_is_not_stored_again(job):
    old = preempted(job, "step-9", "step-10")
    pod = job.pod(**MARKED)
    pod.restore()
    pod.finish()

    assert os.listdir(pod.out) == ["step-10"]
    assert (pod.out / "step-10/model").stat().st_mtime == (
        old.out / "step-10/model"
    ).stat().st_mtime
    assert pod.keys("checkpoints") == []
    assert restored(job) == ["train step-10"]


def test_a_checkpoint_that_is_the_only_output_comes_back_as_that_file(job):
    settings = MARKED | {"checkpoint_marker": None}
    pod = job.pod(outputs=[str(job.scratch / "old/last")], folder=job.scratch / "old", **settings)
    pod.write("last", "weights")
    pod.finish()
    job.pod(outputs=[str(job.scratch / "new/last")], **settings).restore()

    assert tree(job.scratch / "new") == {"last": b"weights"}


def test_a_link_that_leads_out_of_the_checkpoint_is_warned_of(job, caplog):
    old = job.pod(**MARKED)
    old.save("step-1", {"model": "1"})
    (old.out / "step-1/base").symlink_to(old.write("base", "weights"))
    old.save("step-1", {"DONE": ""})
    old.finish()

    assert restored(job) == ["1"]
    assert "to files that were not restored: step-1/base." in caplog.text


def test_none_found_is_a_success_and_says_so(job, caplog):
    assert restored(job) == []
    assert "No checkpoint to restore was found" in caplog.text


def test_only_incomplete_ones_is_a_warning_that_names_what_they_lack(job, caplog):
    preempted(job, "step-1", replicas="main,worker-0", checkpoint_writers="all")

    assert restored(job) == []
    assert "Found only step-1 (lacks the part of worker-0)" in caplog.text


def test_another_attempt_or_run_is_used_only_when_named(job):
    preempted(job, "step-1")
    job.submission = "second"
    preempted(job, "step-2")
    preempted(Job(job.scratch, name="base"), "step-7")
    job.submission = "third"

    assert restored(job) == []
    assert restored(job, restore_from="train") == ["train step-2"]
    assert restored(job, restore_from="train@1") == ["train step-1"]
    assert restored(job, restore_from="ml/base") == ["base step-7"]
    preempted(job, "step-8")
    assert restored(job, restore_from="base") == ["train step-8"]


def test_a_misspelt_run_stops_the_pod_with_the_nearest_name(job):
    preempted(Job(job.scratch, name="pretrain"), "step-1")

    with pytest.raises(UsageError, match="Did you mean ml/pretrain"):
        restored(job, restore_from="pretrian")
    assert restored(job, restore_from="train") == []  # its own first attempt


def test_a_damaged_checkpoint_is_passed_over_and_the_last_one_stops_the_pod(job, caplog):
    preempted(job, "step-1", "step-2")
    first, second = sorted((job.scratch / "store").rglob("model"))
    second.write_bytes(b"train step-X")
    assert restored(job) == ["train step-1"]
    assert "step-2 is damaged" in caplog.text

    first.unlink()
    with pytest.raises(JobtapeError, match="Cannot restore a checkpoint"):
        restored(job)


@pytest.mark.parametrize("failures", [2, 99])
def test_a_failing_store_is_tried_again_and_then_stops_the_pod(job, failures):
    preempted(job, "step-1")
    pod, left = job.pod(**MARKED), iter(range(failures))

    def flaky(_, key):
        if key.endswith("/model") and next(left, None) is not None:
            raise ConnectionError("down")

    pod.store = watched(job.url, flaky)
    if failures < pod.config.max_retries:
        pod.restore()
        assert (pod.out / "step-1/model").exists()
    else:
        with pytest.raises(JobtapeError, match=r"the job is not started\. Cannot reach"):
            pod.restore()
        assert not (pod.out / "step-1").exists()


def test_a_replacement_waits_for_the_pod_that_is_still_storing_its_last_checkpoint(job, caplog):
    old = job.pod(**MARKED)
    old.heartbeat()
    assert restored(job) == []  # a pod that runs on beside it is not waited for
    old.heartbeat("failed")
    new = job.pod(**MARKED)
    new.info = replace(new.info, created=old.info.created + timedelta(seconds=1))
    restoring = threading.Thread(target=new.restore)
    restoring.start()
    eventually(lambda: f"Waiting for {old.info.name}" in caplog.text, pause=0.02)
    old.save("step-1", {"model": "on SIGTERM", "DONE": ""})
    old.finish(failed=None)
    restoring.join()

    assert (new.out / "step-1/model").read_text() == "on SIGTERM"


def test_on_a_lasting_volume_a_cut_copy_is_set_aside_and_a_newer_whole_one_is_kept(job):
    old = preempted(job, "last")
    old.save("last", {"model": "cut"})
    pod = job.pod(folder=old.out, **MARKED)
    pod.restore()
    assert (pod.out / "last/model").read_text() == "train last"
    assert b"cut" in tree(pod.out).values()

    pod.save("last", {"model": "newer", "DONE": ""})
    pod.restore()
    assert (pod.out / "last/model").read_text() == "newer"


def test_a_local_run_resumes_from_the_newest_earlier_run_of_its_name(tmp_path):
    script = """n=$(($(cat out/step-*/count 2>/dev/null || echo 0) + 1)); mkdir -p out/step-$n
        echo $n | tee out/step-$n/count; touch out/step-$n/DONE; exit 1"""
    flags = ("--outputs=out", "--checkpoints=step-*", "--checkpoint-marker=DONE")

    def run(life, name, *restore):
        (folder := tmp_path / life).mkdir()
        words = ("run", "--run", name, "--store", tmp_path / "store", *flags, *restore)
        return jobtape(*words, "--", "sh", "-c", script, cwd=folder, check=False).stdout

    assert run("first", "count", "--restore") == b"1\n"
    assert run("second", "count", "--restore") == b"2\n"
    assert run("third", "branch", "--restore-from=count@1") == b"2\n"


def test_the_restore_command_fills_a_folder_that_another_user_can_write(job):
    old = preempted(job, "step-1")
    out = job.scratch / "new/out"
    flags = ("restore", "--store", job.url, "--outputs", out, "--restore-from", "train")
    pod = {"JOBTAPE_POD": "later", "JOBTAPE_NAMESPACE": "ml", "JOBTAPE_POD_UID": "1"}
    jobtape(*flags, env=pod)

    assert tree(out) == tree(old.out)
    assert {path.stat().st_mode & 0o666 for path in [out, *out.rglob("*")]} == {0o666}
    assert jobtape(*flags, check=False).returncode == 2
