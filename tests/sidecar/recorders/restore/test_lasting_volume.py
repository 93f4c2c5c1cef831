"""A restore into outputs that an earlier pod has left. The job must find no torn save there."""

import os

import pytest

from jobtape.recorders.restore import leftovers
from tests.support.outputs import tree

TRANSFORMERS = {"trainer": "huggingface", "restore": True}
DEEPSPEED = {"trainer": "deepspeed", "restore": True}
WHOLE = {"model": "weights", "trainer_state.json": "{}"}


def visible(pod):
    return sorted(name for name in os.listdir(pod.out) if not name.startswith("."))


@pytest.mark.parametrize("torn", [{"model": "wei"}, {"checkpoint-is-incomplete.txt": "", **WHOLE}])
@pytest.mark.parametrize("stored", [["checkpoint-1"], []])
def test_a_later_save_that_is_unfinished_is_set_aside_and_not_deleted(job, torn, stored):
    old = job.pod(**TRANSFORMERS)
    for name in stored:
        old.save(name, WHOLE)
    old.save("checkpoint-2", torn)
    old.finish(failed=True)
    before = sorted(tree(old.out).values())
    pod = job.pod(folder=old.out, **TRANSFORMERS)
    pod.restore()

    assert visible(pod) == stored
    assert sorted(tree(pod.out).values()) == before


def test_a_marker_that_may_be_misspelt_moves_nothing(job):
    pod = job.pod(checkpoints="checkpoint-*", checkpoint_marker="trainer-state.json", restore=True)
    pod.save("checkpoint-1", WHOLE)
    pod.restore()

    assert visible(pod) == ["checkpoint-1"]


def test_a_later_save_that_is_finished_stays_and_so_does_its_pointer(job):
    old = job.pod(**DEEPSPEED)
    for step in (1, 2):
        old.save(f"global_step{step}", {"mp_rank_00_model_states.pt": "weights"})
        old.write("latest", f"global_step{step}", age=0)
        if step == 1:
            old.finish(failed=None)
    old.save("global_step3", {"mp_rank_00_model_states.pt": "wei"})
    pod = job.pod(folder=old.out, **DEEPSPEED)
    pod.restore()

    assert visible(pod) == ["global_step1", "global_step2", "latest"]
    assert (pod.out / "latest").read_text() == "global_step2"


def test_a_pointer_that_was_cut_is_mended(job):
    old = job.pod(trainer="megatron", restore=True)
    old.save("iter_0000001", {"mp_rank_00/model_optim_rng.pt": "weights"})
    tracker = old.write("latest_checkpointed_iteration.txt", "1", age=0)
    old.finish(failed=None)
    tracker.write_text("")
    job.pod(folder=old.out, trainer="megatron", restore=True).restore()

    assert tracker.read_text() == "1"


@pytest.mark.parametrize("is_live", [True, False])
def test_on_a_shared_volume_a_save_that_is_still_being_written_is_left_alone(
    job, monkeypatch, is_live
):
    old = job.pod(outputs_shared=True, **TRANSFORMERS)
    old.save("checkpoint-1", WHOLE)
    old.finish(failed=None)
    old.save("checkpoint-2", {"model": "wei"})

    async def meanwhile(_):
        old.save("checkpoint-2", {"model": "weights"} if is_live else {})

    monkeypatch.setattr(leftovers.asyncio, "sleep", meanwhile)
    pod = job.pod(folder=old.out, outputs_shared=True, **TRANSFORMERS)
    pod.restore()

    assert ("checkpoint-2" in visible(pod)) == is_live


def test_a_replica_that_still_has_its_shard_is_left_no_second_copy_of_it(job):
    settings = TRANSFORMERS | {"replicas": "worker-0..1"}
    first, second = (job.pod(f"worker-{n}", **settings) for n in range(2))
    second.save("checkpoint-1", {"rng_state_1.pth": "1"})
    first.save("checkpoint-1", WHOLE)
    for pod in (first, second):
        pod.finish(failed=None)
    whole = tree(first.out) | tree(second.out)
    job.pod("worker-1", folder=second.out, **settings).restore()

    assert tree(second.out) == whole
