"""A save is one unit, be it a folder, one file or sibling files, with or without a pointer."""

import os
import resource
import time

import pytest

from jobtape_reader.query.files.listing import last_checkpoint
from tests.support.outputs import tree
from tests.support.processes import jobtape
from tests.support.shapes import zipped

TRANSFORMERS_BY_HAND = {"checkpoints": "checkpoint-*", "checkpoint_marker": "trainer_state.json"}


def restored(job, **settings):
    pod = job.pod(restore=True, **settings)
    pod.restore()
    return tree(pod.out)


def deepspeed_saves(pod, step, age=0):
    pod.save(f"global_step{step}", {"mp_rank_00_model_states.pt": f"{step:3}"}, age)
    pod.write("latest", f"global_step{step}", age)


def tensorflow_saves(pod, number, age=0):
    for suffix in ("data-00000-of-00001", "index"):
        pod.write(f"ckpt-{number}.{suffix}", f"{suffix} {number}", age)
    pod.write("checkpoint", f'model_checkpoint_path: "ckpt-{number}"\n', age)


@pytest.mark.parametrize(
    "settings",
    [
        {"trainer": "deepspeed"},
        {"checkpoints": "global_step*"},
        {"checkpoints": "global_step*", "checkpoint_marker": "mp_rank_00_model_states.pt"},
        {"checkpoint_contains": "*.pt", "checkpoint_pointer": "latest"},
    ],
)
def test_the_pointer_comes_back_and_names_the_restored_checkpoint(job, settings):
    pod = job.pod(**settings)
    deepspeed_saves(pod, 9, age=600)
    deepspeed_saves(pod, 10, age=500)
    pod.finish(failed=None)
    newest = {"global_step10/mp_rank_00_model_states.pt": b" 10", "latest": b"global_step10"}
    assert restored(job, **settings) == job.pull("latest") == newest
    assert job.verify() == []

    next((job.scratch / "store").rglob("global_step10/*/mp_rank*")).unlink()
    older = {"global_step9/mp_rank_00_model_states.pt": b"  9", "latest": b"global_step9"}
    assert restored(job, **settings) == older


def test_a_save_that_the_pointer_does_not_name_yet_is_not_published(job):
    pod = job.pod(trainer="deepspeed")
    deepspeed_saves(pod, 1, age=600)
    pod.save("global_step2", {"mp_rank_00_model_states.pt": "  2"}, age=300)
    pod.finish(failed=True)

    assert job.checkpoints() == ["global_step1"]
    assert job.verify() == [
        f"{pod.info.name}: global_step2 is not stored: "
        "no pointer file `latest` in the same folder names it"
    ]


def test_a_pointer_that_comes_late_is_added_with_no_second_upload(job):
    pod = job.pod(trainer="deepspeed")
    pod.save("global_step1", {"mp_rank_00_model_states.pt": "1"}, age=600)
    pod.sync()
    assert last_checkpoint(job.run()).guess
    [weights] = (job.scratch / "store").rglob("mp_rank*")
    inode = weights.stat().st_ino

    pod.write("latest", "global_step1", age=0)
    pod.sync()
    assert job.pull("latest")["latest"] == b"global_step1"
    assert not last_checkpoint(job.run()).guess
    assert weights.stat().st_ino == inode


def test_a_pointer_may_be_a_link_or_a_bare_step(job):
    settings = {"checkpoints": "iter_*", "checkpoint_marker": "DONE"}
    pod = job.pod(**settings)
    for name in ("iter_0000009", "iter_0000010"):
        pod.save(name, {"DONE": ""})
    (pod.out / "last").symlink_to(pod.out / "iter_0000010")
    pod.write("latest_iteration.txt", "10\n")
    pod.write("last_run.log", "saved iter_0000010\n" * 100)
    pod.finish()

    assert job.pull("iter_0000009") == {
        "iter_0000009/DONE": b"",
        "last": "iter_0000009",
        "latest_iteration.txt": b"9\n",
    }


@pytest.mark.parametrize("settings", [{"trainer": "tensorflow"}, {"checkpoints": "ckpt-*"}])
def test_sibling_files_are_kept_and_restored_as_one(job, settings):
    pod = job.pod(keep_checkpoints=1, **settings)
    for number in (1, 2):
        tensorflow_saves(pod, number, age=600 - number)
        pod.sync()
    pod.write("export/variables/variables.index", "of a SavedModel")
    pod.write("export/variables/variables.data-00000-of-00001", "of a SavedModel")
    pod.finish()

    assert job.checkpoints() == ["ckpt-2"]
    assert restored(job, **settings) == {
        "ckpt-2.data-00000-of-00001": b"data-00000-of-00001 2",
        "ckpt-2.index": b"index 2",
        "checkpoint": b'model_checkpoint_path: "ckpt-2"\n',
    }
    assert job.verify() == []


@pytest.mark.parametrize(
    "files",
    [
        ["model-{}.pt", "optim-{}.pt"],
        ["step-{}/weights", "step-{}.json"],
        ["model-{}/weights", "optimizer-{}/state"],
    ],
)
def test_pieces_of_one_step_are_one_save_whatever_their_kind(job, files):
    settings = {"checkpoints": "*-[0-9]*", "keep_checkpoints": 1}
    pod = job.pod(**settings)
    for step in (1, 2):
        for name in files:
            pod.write(name.format(step), "x", age=600 - step)
    pod.finish()

    assert set(restored(job, **settings)) == {name.format(2) for name in files}


def test_a_marker_can_be_one_of_the_siblings(job):
    pod = job.pod(checkpoints="ckpt-*", checkpoint_marker="*.done")
    for name in ("ckpt-1.bin", "ckpt-1.done", "ckpt-2.bin"):
        pod.write(name, "x", age=0)
    pod.finish(failed=True)

    assert set(job.pull("latest")) == {"ckpt-1.bin", "ckpt-1.done"}
    assert not last_checkpoint(job.run()).guess


def test_siblings_that_were_half_rewritten_are_not_offered(job):
    pod = job.pod(checkpoints="*.pt")
    for name in ("model.pt", "optimizer.pt"):
        pod.write(name, "1")
    pod.sync()
    pod.write("model.pt", "2", age=0)
    pod.finish(failed=None)

    assert job.pull("latest") == {"model.pt": b"1", "optimizer.pt": b"1"}


def test_a_step_made_of_marked_folders_is_one_save(job):
    pod = job.pod(trainer="torch-dcp")
    for piece in ("model", "optim"):
        pod.save(f"run1/step-5/{piece}", {"__0_0.distcp": piece, ".metadata": ""})
    pod.finish()

    assert job.checkpoints() == ["run1/step-5"]
    assert len(job.pull("latest")) == 4


@pytest.mark.parametrize("settings", [{"trainer": "huggingface"}, TRANSFORMERS_BY_HAND])
@pytest.mark.parametrize("delay", [0.3, 1.3])
def test_a_save_on_sigterm_is_stored_as_the_trainer_left_it(job, settings, delay):
    pod = job.pod(**settings)
    files = {"model.safetensors": "7", "trainer_state.json": "{}"}
    pod.save("checkpoint-7", {"checkpoint-is-incomplete.txt": "", **files})
    pod.sync()
    assert job.checkpoints() == []

    (pod.out / "checkpoint-7/checkpoint-is-incomplete.txt").unlink()
    os.utime(pod.out / "checkpoint-7", (time.time() + delay,) * 2)
    pod.finish(failed=None)
    assert job.pull("latest") == {f"checkpoint-7/{n}": text.encode() for n, text in files.items()}
    assert not last_checkpoint(job.run()).guess


def test_lightning_resumes_from_last_so_the_file_of_a_later_epoch_does_not_displace_it(job):
    pod = job.pod(trainer="lightning", keep_checkpoints=1)
    pod.write("ckpt/last.ckpt", zipped(b"1"), age=0)
    pod.write("ckpt/epoch=1-step=2.ckpt", zipped(b"2"), age=0)
    pod.finish(failed=True)

    assert "ckpt/epoch=1-step=2.ckpt" in job.pull()
    assert restored(job, trainer="lightning") == {"ckpt/last.ckpt": zipped(b"1")}


def test_lightning_gets_its_link_back(job):
    pod = job.pod(trainer="lightning")
    (pod.out / "last.ckpt").symlink_to(pod.write("epoch=1-step=2.ckpt", zipped(b"2"), age=0).name)
    pod.finish(failed=True)

    assert restored(job, trainer="lightning") == tree(pod.out)


def test_a_zip_with_no_end_is_never_taken_for_finished(job):
    pod = job.pod(checkpoints="*.pt")
    pod.write("model.pt", zipped(b"weights")[:-30])
    pod.finish(failed=False)

    assert job.checkpoints() == ["model.pt (lacks proof that it was finished)"]


def test_flags_that_are_given_win_over_the_trainer(job):
    pod = job.pod(trainer="huggingface", checkpoints=["save-*", "!save-best"], exclude="*.tmp")
    for name in ("checkpoint-1", "save-best", "save-1"):
        pod.save(name, {"a.tmp": "", "trainer_state.json": "{}"})
    pod.finish()

    assert job.checkpoints() == ["save-1"]
    assert list(job.pull("latest")) == ["save-1/trainer_state.json"]


@pytest.mark.parametrize(
    ("trainer", "files", "settings"),
    [
        ("huggingface", ["checkpoint-5/trainer_state.json"], {}),
        (
            "huggingface",
            ["checkpoint-5/global_step5/a_model_states.pt", "checkpoint-5/trainer_state.json"],
            {"trainer": "deepspeed"},
        ),
        ("deepspeed", ["global_step5/mp_rank_00_model_states.pt"], {"checkpoints": "step-*"}),
        ("deepspeed", ["global_step5/mp_rank_00_model_states.pt"], {"trainer": "huggingface"}),
        ("megatron", ["iter_0000005/__0_0.distcp", "latest_checkpointed_iteration.txt"], {}),
        ("torch-dcp", ["saves/5/__0_0.distcp"], {"restore": True}),
        ("orbax", ["5/_CHECKPOINT_METADATA"], {}),
        ("lightning", ["logs/checkpoints/last.ckpt"], {}),
        ("tensorflow", ["c-1.index", "c-1.data-00000-of-00001"], {"checkpoints": "*.index"}),
        ("tensorflow", ["c-1.index", "c-1.data-00000-of-00001"], {"checkpoints": "*.data-*"}),
    ],
)
def test_flags_that_would_not_resume_a_known_trainer_are_warned_of(
    job, caplog, trainer, files, settings
):
    for pod in (job.pod(**settings), job.pod(trainer=trainer)):
        for name in files:
            pod.write(name, "x")
        pod.sync()
        pod.sync()

    [warning] = [message for message in caplog.messages if "looks like" in message]
    assert f"Use --trainer {trainer} " in warning


def test_flags_by_hand_that_fit_and_a_model_to_start_from_are_not_warned_of(job, caplog):
    pod = job.pod(**TRANSFORMERS_BY_HAND)
    pod.save("checkpoint-5", {"trainer_state.json": "{}"})
    pod.write("trainer_state.json", "of the final model")
    pod.write("base/last.ckpt", "x")
    pod.finish()

    assert caplog.messages == []


def test_a_checkpoint_may_have_more_files_than_can_be_open_at_once(tmp_path):
    script = "mkdir -p out/step-1; cd out/step-1; seq 600 | xargs touch; echo > DONE"
    flags = ("--run=many", "--outputs=out", "--checkpoints=step-*", "--checkpoint-marker=DONE")

    def limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))

    jobtape("run", *flags, "--", "sh", "-c", script, cwd=tmp_path, preexec_fn=limit)
    jobtape("pull", "many", "got", "--checkpoint=latest", cwd=tmp_path, preexec_fn=limit)

    assert len(os.listdir(tmp_path / "got/step-1")) == 601


def test_a_file_that_is_written_only_once_does_not_make_a_rewrite_look_cut(job):
    pod = job.pod(checkpoints="last")
    pod.save("last", {"config": "same"}, age=700)
    pod.save("last", {"model": "1"}, age=600)
    pod.sync()
    pod.save("last", {"model": "2"})
    pod.finish(failed=None)

    assert job.pull("latest")["last/model"] == b"2"


@pytest.mark.parametrize("depth", [199, 201])
def test_a_deep_checkpoint_comes_back_or_is_refused_with_the_reason(job, depth):
    settings = {"checkpoints": "step-*", "checkpoint_marker": "DONE"}
    pod = job.pod(**settings)
    pod.save("step-1", {"d/" * depth + "model": "1", "DONE": ""})
    pod.finish()

    if depth < 200:
        assert restored(job, **settings) == tree(pod.out)
    else:
        assert "it is over 200 folders deep" in job.verify()[0]


@pytest.mark.parametrize("settings", [{"trainer": "huggingface"}, TRANSFORMERS_BY_HAND])
@pytest.mark.parametrize("cut", ["", '{\n  "log": [', '{\n  "log": [\n    {\n      "a": 1\n    }'])
def test_a_marker_that_was_cut_as_it_was_written_proves_nothing(job, settings, cut):
    pod = job.pod(**settings)
    for step, state in enumerate(['{"step": {"a": 1}}', '{\n  "step": 1\n}\n', cut]):
        pod.save(f"checkpoint-{step}", {"model": "x", "trainer_state.json": state})
        pod.sync()
    pod.finish(failed=True)

    assert job.checkpoints() == ["checkpoint-0", "checkpoint-1"]


@pytest.mark.parametrize(
    ("files", "age_of_each", "kept"),
    [
        (["ckpt_5_0.pt", "ckpt_5_1.pt"], [600, 599.5], 2),
        (["actor.pt", "critic.pt", "settings.json"], [600, 599.5, 599], 3),
        (["ckpt_5_0.pt", "ckpt_5_1.pt"], [600, 500], 1),
        (["ckpt_5_100.pt", "ckpt_5_200.pt"], [600, 599.5], 1),
        (["monday.pt", "tuesday.pt"], [600, 500], 1),
    ],
)
def test_where_names_leave_it_open_files_are_one_save_if_written_together(
    job, files, age_of_each, kept
):
    pod = job.pod(checkpoints="*", keep_checkpoints=1)
    for name, age in zip(files, age_of_each, strict=True):
        pod.write(name, "x", age)
    pod.finish()

    assert sorted(job.pull()) == sorted(restored(job, checkpoints="*")) == files[-kept:]


@pytest.mark.parametrize(
    ("pointer", "text"),
    [("checkpoint", "checkpoint-{}"), ("latest", "{}"), ("latest.json", '{{"step": {}}}')],
)
def test_a_pointer_that_matches_the_glob_is_not_taken_for_a_save(job, pointer, text):
    pod = job.pod(checkpoints="*", keep_checkpoints=1)
    for step in (1, 2):
        pod.save(f"checkpoint-{step}", {"weights": "x"}, age=600 - step)
        pod.write(pointer, text.format(step), age=500)
        pod.sync()

    assert job.pull("latest") == {"checkpoint-2/weights": b"x", pointer: text.format(2).encode()}


def test_a_pointer_may_be_a_list_that_is_appended_to(job):
    pod = job.pod(checkpoints="step-*", checkpoint_pointer="saved.txt")
    for step in (9, 10):
        pod.save(f"step-{step}", {"weights": "x"})
    pod.write("saved.txt", "step-9\nstep-10\n", age=0)
    pod.finish(failed=True)

    assert job.pull("latest") == {"step-10/weights": b"x", "saved.txt": b"step-9\nstep-10\n"}


@pytest.mark.parametrize(
    "folders", [("actor/", "critic/"), ("", "best/"), ("rank0/", "rank1/"), ("", "best-")]
)
def test_saves_that_do_not_replace_each_other_are_each_kept_and_restored(job, folders):
    settings = {"checkpoints": "*step-*", "checkpoint_marker": "DONE", "keep_checkpoints": 1}
    old = job.pod(**settings)
    for step in (1, 2):
        for folder in folders:
            old.save(f"{folder}step-{step}", {"DONE": ""})
            old.sync()
    old.finish(failed=None)
    assert job.checkpoints() == [f"{folder}step-2" for folder in folders]

    pod = job.pod(restore=True, **settings)
    pod.restore()
    assert set(tree(pod.out)) == {f"{folder}step-2/DONE" for folder in folders}
    pod.save(f"{folders[0]}step-3", {"DONE": ""})
    pod.finish()
    assert job.checkpoints() == [f"{folders[1]}step-2", f"{folders[0]}step-3"]
    assert len(pod.keys("checkpoints")) == 1
    assert job.verify() == []


def test_folders_that_differ_in_a_number_replace_each_other(job):
    pod = job.pod(trainer="lightning", keep_checkpoints=1)
    for version in (0, 1):
        pod.write(f"version_{version}/last.ckpt", zipped(b"x"), age=600 - version)
        pod.sync()

    assert job.checkpoints() == ["version_1/last.ckpt"]


def test_manifests_do_not_grow_with_the_number_of_saves_on_disk(job):
    pod = job.pod(checkpoints="step-*", checkpoint_marker="DONE")
    for step in range(60):
        pod.save(f"step-{step}", {"DONE": ""}, age=600 - step)
    pod.sync()
    pod.save("step-60", {"DONE": ""})
    pod.finish()

    sizes = sorted(path.stat().st_size for path in job.scratch.rglob("checkpoints/*.json"))
    assert len(sizes) == 61
    assert sizes[-2] < sizes[0] + 50
