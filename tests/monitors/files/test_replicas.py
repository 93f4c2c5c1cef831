import time

import pytest

from jobtape_archive.common import clock
from jobtape_reader.query.files.listing import last_checkpoint
from tests.support.clock import SteppedClock
from tests.support.outputs import tree

JOB = {"checkpoints": ["step-*", "last"], "checkpoint_marker": "DONE", "replicas": "worker-0..1"}
SHARDED = JOB | {"checkpoint_writers": "all", "restore": True}


def pods(job, **settings):
    return [job.pod(f"worker-{n}", **(SHARDED | settings)) for n in range(2)]


def save(first, second, name, version):
    """As with a barrier: the marker follows every shard."""
    second.save(name, {"shard-1": f"1.{version}"}, age=40 - version)
    first.save(name, {"shard-0": f"0.{version}", "DONE": ""}, age=39.9 - version)


def whole(name, version):
    shards = {f"{name}/shard-{n}": f"{n}.{version}".encode() for n in range(2)}
    return shards | {f"{name}/DONE": b""}


def test_a_checkpoint_is_whole_when_every_writer_has_published_and_one_marker_serves_all(job):
    first, second = pods(job)
    save(first, second, "step-1", 1)
    first.sync()
    assert job.checkpoints() == ["step-1 (lacks the part of worker-1)"]
    assert last_checkpoint(job.run()) is None

    second.sync()
    assert job.pull("latest") == whole("step-1", 1)
    assert not last_checkpoint(job.run()).guess


def test_shards_with_no_marker_anywhere_are_not_whole(job):
    for number, pod in enumerate(pods(job)):
        pod.save("step-1", {f"shard-{number}": "x"})
        pod.finish(failed=True)

    assert job.checkpoints() == ["step-1 (lacks its marker)"]


def test_a_shard_that_was_last_seen_before_the_marker_may_be_cut_and_does_not_count(job):
    first, second = pods(job)
    second.save("step-1", {"shard-1": "1.1"}, age=5)
    second.sync()
    time.sleep(0.02)  # file times are a clock tick behind
    first.save("step-1", {"shard-0": "0.1", "DONE": ""})
    first.sync()
    assert job.checkpoints() == ["step-1 (lacks the part of worker-1)"]

    second.finish(failed=None)
    assert job.pull("latest") == whole("step-1", 1)


@pytest.mark.parametrize("name", ["step-1", "last"])
@pytest.mark.parametrize("restarts", [False, True])
def test_a_whole_checkpoint_stays_whole_when_the_clock_is_set_back(job, name, restarts):
    with clock.use(stepped := SteppedClock()):
        first, second = pods(job)
        second.save(name, {"shard-1": "1.1"})
        first.save(name, {"shard-0": "0.1", "DONE": ""})
        stepped.pass_time(30)
        for pod in (first, second):
            pod.sync()
        assert job.checkpoints() == [name]

        stepped.step(-3600)
        for pod in (first, second):
            if restarts:
                pod.start()
            pod.finish(failed=True)

    assert job.pull("latest") == whole(name, 1)


def test_where_each_replica_writes_a_marker_one_that_lacks_its_own_does_not_count(job):
    first, second = pods(job)
    for pod in (first, second):
        pod.save("step-1", {pod.info.replica: "1", "DONE": ""})
        pod.sync()
    second.save("step-2", {"worker-1": "cut"})
    first.save("step-2", {"worker-0": "2", "DONE": ""})
    first.finish(failed=None)
    second.finish(failed=None)

    assert job.checkpoints() == ["step-1", "step-2 (lacks the part of worker-1)"]


@pytest.mark.parametrize("ahead", [0, 1])
def test_two_saves_to_one_name_are_never_mixed(job, ahead):
    both = pods(job)
    save(*both, "last", 1)
    for pod in both:
        pod.sync()
    both[1].save("last", {"shard-1": "1.2"}, age=0)
    both[0].save("last", {"shard-0": "0.2", "DONE": ""})
    both[ahead].finish(failed=None)
    assert job.pull("latest") == whole("last", 1)

    both[1 - ahead].finish(failed=None)
    assert job.pull("latest") == whole("last", 2)


def test_each_replica_gets_all_shards_back_and_then_stores_only_its_own(job):
    old = pods(job)
    save(*old, "last", 1)
    for pod in old:
        pod.finish(failed=None)

    new = pods(job)
    for pod in new:
        pod.sync()  # a native sidecar starts before the restore
        pod.restore()
        pod.sync()
        assert tree(pod.out) == whole("last", 1)
        assert pod.keys("checkpoints") == []

    save(*new, "last", 5)
    for pod in new:
        pod.sync()
    assert job.pull("latest") == whole("last", 5)
    assert [key.rpartition("/")[2] for key in new[1].keys("checkpoints")] == ["shard-1"]


def test_an_old_checkpoint_is_deleted_only_when_a_newer_one_is_whole(job):
    first, second = pods(job, keep_checkpoints=1)
    save(first, second, "step-1", 1)
    second.sync()
    first.sync()
    save(first, second, "step-2", 2)
    first.sync()
    assert job.pull("latest") == whole("step-1", 1)

    first.finish()
    second.finish()
    assert job.checkpoints() == ["step-2"]
    assert len(first.keys("checkpoints") + second.keys("checkpoints")) == 3


def test_by_default_the_first_replica_writes_and_another_that_does_is_warned_of(job, caplog):
    first, second = (job.pod(f"worker-{n}", **JOB) for n in range(2))
    save(first, second, "step-1", 1)
    first.sync()
    second.sync()

    assert job.pull("latest") == {"step-1/shard-0": b"0.1", "step-1/DONE": b""}
    assert "WARNING: worker-1 writes checkpoints" in caplog.text
    assert "--checkpoint-writers all" in second.monitor.problems[0]
    assert job.pull()["worker-1/step-1/shard-1"] == b"1.1"


def test_the_writer_can_be_a_named_replica(job):
    second = job.pod("worker-1", checkpoint_writers="worker-1", **JOB)
    second.save("step-1", {"model": "1", "DONE": ""})
    second.sync()

    assert job.checkpoints() == ["step-1"]
    assert second.monitor.problems == []


def test_on_a_shared_volume_one_upload_holds_all_shards_and_one_download_serves_all(job):
    first, second = pods(job, outputs_shared=True, folder=job.scratch / "nfs")
    save(first, second, "step-1", 1)
    first.finish(failed=None)
    assert job.pull("latest") == whole("step-1", 1)

    inodes = set()
    for pod in pods(job, outputs_shared=True, folder=job.scratch / "new"):
        pod.restore()
        inodes.add((pod.out / "step-1/shard-1").stat().st_ino)
    assert len(inodes) == 1


@pytest.mark.parametrize("name", ["last", "step-1"])
def test_a_shard_of_the_next_save_is_not_joined_to_the_marker_of_this_one(job, name):
    first, second = pods(job)
    first.save(name, {"shard-0": "0.1", "DONE": ""})
    first.sync()  # and then its node is lost
    second.save(name, {"shard-1": "1.2"}, age=-1)
    second.finish(failed=False)

    assert last_checkpoint(job.run()) is None


def test_with_a_marker_on_each_replica_two_saves_of_one_name_are_not_joined(job):
    first, second = pods(job)
    first.save("last", {"shard-0": "0.1", "DONE": ""})
    first.sync()
    second.save("last", {"shard-1": "1.2", "DONE": ""}, age=-1)
    second.finish(failed=None)

    assert last_checkpoint(job.run()) is None


def test_a_step_that_is_saved_again_after_a_restore_is_not_joined_to_the_first_try(job):
    first, _ = pods(job)
    first.save("step-1", {"shard-0": "0.1", "DONE": ""})
    first.finish(failed=None)
    _, second = pods(job)
    second.restore()
    second.save("step-1", {"shard-1": "1.2", "DONE": ""}, age=40)  # on a node whose clock is behind
    second.finish(failed=None)

    assert last_checkpoint(job.run()) is None


def test_a_trainer_that_saves_on_every_node_makes_all_replicas_writers(job):
    settings = {"trainer": "deepspeed", "replicas": "worker-0..1", "restore": True}
    first, second = (job.pod(f"worker-{n}", **settings) for n in range(2))
    second.save("tag/", {"rank_1_optim_states.pt": "1"}, age=40)
    first.save("tag/", {"rank_0_optim_states.pt": "0"}, age=40)
    first.write("latest", "tag", age=39)
    first.sync()
    assert job.checkpoints() == ["tag (lacks the part of worker-1)"]

    second.finish(failed=None)
    again = job.pod("worker-1", **settings)
    again.restore()
    assert tree(again.out) == tree(first.out) | tree(second.out)


def test_files_that_each_replica_names_for_its_rank_make_one_save(job):
    for rank, pod in enumerate(pods(job, checkpoints="*.pt", checkpoint_marker=None)):
        pod.write(f"step-5-rank{rank}.pt", "x")
        pod.finish()

    assert set(job.pull("latest")) == {"step-5-rank0.pt", "step-5-rank1.pt"}


def test_where_replicas_write_one_path_each_gets_its_own_copy_back(job):
    for pod in pods(job):
        pod.save("step-1", {"state": pod.info.replica, "DONE": ""})
        pod.finish()

    for pod in pods(job):
        pod.restore()
        assert (pod.out / "step-1/state").read_text() == pod.info.replica
    assert job.pull("latest")[".replicas/worker-1/step-1/state"] == b"worker-1"


def test_a_restored_copy_on_a_lasting_volume_is_not_published_as_a_replicas_own(job):
    old = pods(job)
    save(*old, "step-1", 1)
    for pod in old:
        pod.finish(failed=None)
    holder = job.pod("worker-1", **SHARDED)
    holder.restore()
    time.sleep(0.15)
    heir = job.pod("worker-1", folder=holder.out, **SHARDED)
    heir.finish(failed=None)

    assert heir.keys("checkpoints") == []
    assert job.checkpoints() == ["step-1"]


def test_where_each_is_said_to_write_a_marker_even_a_first_shard_needs_one(job):
    first, second = pods(job, checkpoint_writers="each")
    second.save("step-1", {"shard-1": "cut"})
    first.save("step-1", {"shard-0": "0.1", "DONE": ""})
    for pod in (first, second):
        pod.finish(failed=None)

    assert job.checkpoints() == ["step-1 (lacks the part of worker-1)"]
