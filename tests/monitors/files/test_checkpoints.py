import asyncio
import os
import shutil
import time

import pytest

from jobtape_archive.errors import JobtapeError
from jobtape_reader.query.files.listing import checkpoints, last_checkpoint
from tests.support.outputs import PART_SIZE, tree, watched

MARKED = {"checkpoints": ["step-*", "last"], "checkpoint_marker": "DONE", "sync_interval": 10}
UNMARKED = {"checkpoints": ["step-*", "*.ckpt"], "sync_interval": 10}


def step(number):
    return {"model": f"model {number}", "optimizer/state": f"state {number}", "DONE": ""}


def expected(name, files):
    return {f"{name}/{inner}": text.encode() for inner, text in files.items()}


def test_a_checkpoint_is_published_when_its_marker_exists_and_not_before(job):
    pod = job.pod(**MARKED)
    pod.save("step-1", {"model": "model 1", "optimizer/state": "state 1"}, age=600)
    pod.sync()
    assert pod.keys("checkpoints") == pod.keys("outputs") == []

    pod.save("step-1", {"DONE": ""})
    pod.sync()
    assert job.pull("latest") == expected("step-1", step(1))
    assert not last_checkpoint(job.run()).guess


def test_a_save_that_was_cut_off_is_named_and_the_one_before_is_the_latest(job):
    pod = job.pod(**MARKED)
    pod.save("step-1", step(1))
    pod.save("step-2", {"model": "mod"})
    pod.finish(failed=True)

    assert job.pull("latest") == job.pull() == expected("step-1", step(1))
    assert job.verify() == [f"{pod.info.name}: step-2 is not stored: it has no DONE"]


def test_a_marker_that_never_comes_is_warned_of_while_the_job_still_runs(job, caplog):
    pod = job.pod(**MARKED)
    pod.save("step-1", {"model": "1", "done": ""}, age=600)
    pod.sync()
    pod.sync()

    assert caplog.messages == ["step-1 is not stored: it has no DONE."]


def test_a_rewrite_in_place_under_a_stale_marker_is_never_published(job):
    pod = job.pod(**MARKED)
    pod.save("last", step(1), age=600)
    pod.sync()
    pod.save("last", {"model": "model 2"}, age=300)
    pod.sync()
    pod.finish(failed=False)
    assert job.pull("latest") == expected("last", step(1))

    pod.start()
    pod.save("last", step(2))
    pod.sync()
    assert job.pull("latest") == expected("last", step(2))


def test_a_rewrite_in_place_is_not_published_when_the_save_before_it_was_missed(job):
    pod = job.pod(**MARKED)
    pod.save("last", step(1), age=600)
    pod.sync()
    pod.save("last", step(2), age=400)
    pod.save("last", {"model": "model 3"}, age=300)
    pod.finish(failed=False)

    assert job.pull("latest") == expected("last", step(1))


@pytest.mark.parametrize(("settings", "cut"), [(MARKED, "step-1"), (UNMARKED, "step-2")])
def test_a_cut_save_on_a_lasting_volume_is_not_published_by_the_next_pod(job, settings, cut):
    old = job.pod(**settings)
    old.save("step-1", step(1), age=600)
    old.sync()
    old.save(cut, {"model": "mod"}, age=300)  # and then its node was lost
    time.sleep(0.15)
    job.pod(folder=old.out, **settings).finish(failed=False)

    assert job.pull("latest") == expected("step-1", step(1))
    assert job.verify() != []


def test_a_save_that_was_cut_while_the_next_pod_waited_for_the_volume_is_not_published(job):
    job.options["process_started"] = time.time() + 20
    pod = job.pod(**MARKED)
    pod.save("last", step(1))
    pod.save("last", {"model": "mod"})
    pod.finish(failed=False)

    assert job.checkpoints() == []


def test_a_whole_save_on_a_lasting_volume_is_published_by_the_next_pod(job):
    old = job.pod(**MARKED)
    old.save("step-1", step(1), age=600)
    time.sleep(0.15)
    job.pod(folder=old.out, **MARKED).sync()

    assert job.pull("latest") == expected("step-1", step(1))


def test_with_a_marker_a_file_that_matches_is_an_ordinary_file(job, caplog):
    pod = job.pod(keep_checkpoints=1, **MARKED)
    pod.save("step-1", step(1), age=600)
    pod.write("step-1.log", "loss", age=300)
    pod.finish()

    assert job.pull("latest") == expected("step-1", step(1))
    assert pod.keys("outputs") == ["step-1.log"]
    assert caplog.messages == []


def test_a_marker_with_checkpoints_that_are_files_is_warned_of_at_once(job, caplog):
    pod = job.pod(**MARKED)
    pod.write("step-1.pt", "weights")
    pod.sync()

    assert "step-1.pt is not treated as a checkpoint" in caplog.text


def test_a_file_added_after_the_marker_joins_later_as_a_guess(job):
    pod = job.pod(**MARKED)
    pod.save("step-1", step(1), age=600)
    pod.sync()
    pod.save("step-1", {"adapter": "late"}, age=60)
    pod.sync()

    assert job.pull("latest") == expected("step-1", step(1) | {"adapter": "late"})
    assert last_checkpoint(job.run()).guess


def test_a_checkpoint_that_the_trainer_is_deleting_is_not_published_in_part(job):
    pod = job.pod(**MARKED)
    pod.save("step-1", step(1))
    pod.sync()
    pod.save("step-2", step(2))
    for name in ("step-1", "step-2"):
        (pod.out / name / "model").unlink()
    marked = (pod.out / "step-2/DONE").stat().st_ctime
    os.utime(pod.out / "step-2", (marked + 1,) * 2)  # as if the deleting began a second later
    pod.sync()

    assert job.checkpoints() == ["step-1"]
    assert job.pull("latest") == expected("step-1", step(1))


def test_the_newest_goes_first_and_survives_being_deleted_during_its_upload(job):
    pod = job.pod(**MARKED)
    large = {f"shard-{n}": os.urandom(PART_SIZE + 1) for n in range(2)} | {"DONE": b""}
    pod.save("step-9", step(9))
    pod.save("step-10", large)
    order = []

    def trainer_deletes(operation, key):
        if operation != "list" and "/checkpoints/step-" in key:
            order.append(key.partition("/checkpoints/")[2].partition("/")[0])
            shutil.rmtree(pod.out / "step-10", ignore_errors=True)

    pod.start(watched(job.url, trainer_deletes))
    pod.sync()

    assert list(dict.fromkeys(order)) == ["step-10", "step-9"]
    assert job.pull("latest") == {f"step-10/{name}": data for name, data in large.items()}


def test_a_checkpoint_that_changes_during_its_upload_leaves_nothing_behind(job):
    pod = job.pod(**MARKED)
    pod.save("last", step(1))

    def rewrite(_, key):
        if key.endswith("/model"):
            pod.write("last/optimizer/state", "next", age=0)

    pod.start(watched(job.url, rewrite))
    pod.sync()

    assert job.checkpoints() == pod.keys("checkpoints") == []


def test_deleting_a_checkpoint_on_disk_does_not_delete_it_in_the_store(job):
    pod = job.pod(**MARKED)
    pod.save("step-1", step(1))
    pod.sync()
    shutil.rmtree(pod.out / "step-1")
    pod.finish()

    assert job.pull("step-1") == expected("step-1", step(1))


def test_only_the_newest_are_kept_across_the_pods_of_an_attempt(job):
    first, second = (job.pod(keep_checkpoints=2, **MARKED) for _ in range(2))
    for pod, number in ((first, 1), (first, 2), (second, 3), (second, 4), (second, 5)):
        pod.save(f"step-{number}", step(number))
        pod.sync()
        assert len(job.checkpoints()) == min(number, 2)
    second.start()
    second.finish()
    first.finish()

    assert job.checkpoints() == ["step-4", "step-5"]
    assert first.keys("checkpoints") == []
    assert len(second.keys("checkpoints")) == 6
    assert job.verify() == []


def test_keeping_few_never_touches_another_attempt(job):
    earlier = job.pod(**MARKED)
    earlier.save("step-1", step(1))
    earlier.finish()
    job.submission = "again"
    pod = job.pod(keep_checkpoints=1, **MARKED)
    pod.save("step-2", step(2))
    pod.finish()

    assert len(earlier.keys("checkpoints")) == 3


def test_with_no_marker_a_checkpoint_waits_until_it_has_settled_and_is_a_guess(job):
    pod = job.pod(**UNMARKED)
    pod.save("step-1", {"a": "1"}, age=600)
    pod.save("step-1", {"b": "2"})
    pod.sync()
    assert job.checkpoints() == []

    pod.save("step-1", {"b": "2"}, age=11)
    pod.sync()
    assert [each.guess for each in checkpoints(job.run())] == [True]


def test_a_guess_that_was_taken_too_soon_is_replaced(job):
    pod = job.pod(**UNMARKED)
    pod.save("step-1", {"a": "half"}, age=600)
    pod.sync()
    pod.save("step-1", {"a": "half and half", "b": "2"}, age=300)
    pod.sync()

    assert job.checkpoints() == ["step-1"]
    assert len(pod.keys("checkpoints")) == 2


@pytest.mark.parametrize("failed", [True, None])
def test_a_single_file_cut_off_in_a_rewrite_is_never_the_latest(job, failed):
    pod = job.pod(keep_checkpoints=1, **UNMARKED)
    pod.write("last.ckpt", "1" * 9000)
    pod.sync()
    pod.write("last.ckpt", "2" * 4000, age=15)
    pod.sync()
    pod.finish(failed)

    assert job.pull("latest") == {"last.ckpt": b"1" * 9000}
    assert job.pull() == {"last.ckpt": b"1" * 9000, "last.ckpt.unsettled": b"2" * 4000}


def test_an_unmarked_save_on_sigterm_counts_if_it_is_as_large_as_the_one_before(job):
    pod = job.pod(**UNMARKED)
    pod.write("last.ckpt", "1" * 9000)
    pod.sync()
    pod.write("last.ckpt", "2" * 9000, age=0)
    pod.finish(failed=None)

    assert job.pull("latest") == {"last.ckpt": b"2" * 9000}


def test_a_first_unmarked_save_at_a_failure_is_stored_but_not_offered(job):
    pod = job.pod(**UNMARKED)
    pod.write("last.ckpt", "1", age=0)
    pod.finish(failed=True)

    assert job.pull() == {"last.ckpt": b"1"}
    with pytest.raises(JobtapeError, match="lacks proof that it was finished"):
        job.pull("latest")


def test_links_empty_folders_and_programs_in_a_checkpoint_come_back(job):
    pod = job.pod(restore=True, **MARKED)
    pod.write("step-1/run.sh", "true").chmod(0o755)
    (pod.out / "step-1/empty").mkdir()
    (pod.out / "step-1/alias").symlink_to("run.sh")
    pod.save("step-1", {"DONE": ""})
    pod.finish()
    again = job.pod(restore=True, **MARKED)
    again.restore()

    assert tree(again.out) == tree(pod.out)
    assert (again.out / "step-1/empty").is_dir()
    assert os.access(again.out / "step-1/run.sh", os.X_OK)


def test_a_slow_large_file_does_not_hold_up_new_checkpoints(job):
    pod = job.pod(**MARKED | {"sync_interval": 0.05})
    pod.write("large", bytes(PART_SIZE + 1))

    async def slow(operation, _):
        if operation == "add":
            pod.save("step-1", step(1))
            while not pod.monitor.summary.checkpoints:
                await asyncio.sleep(0.01)

    pod.start(watched(job.url, slow))
    pod.sync()

    assert job.checkpoints() == ["step-1"]


def test_a_rewrite_in_place_that_stalls_is_not_published_though_no_save_was_before_it(job):
    pod = job.pod(**MARKED)
    pod.save("last", step(1), age=600)
    pod.write("last/model", "mod", age=100)
    pod.sync()

    assert job.checkpoints() == []
