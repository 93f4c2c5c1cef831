"""A run's files are those of all its pods."""

import json
import os
import shutil

import pytest
from msgspec.structs import replace

from jobtape import Archive
from tests.support.outputs import append, tree
from tests.support.processes import jobtape

MARKED = {"checkpoints": ["step-*"], "checkpoint_marker": "DONE"}
LARGE = os.urandom(2**20 + 5)


def lived(job, files, replica="worker-0", **settings):
    pod = job.pod(replica, **settings)
    for path, content in files.items():
        pod.write(path, content)
    pod.finish(failed=True)
    return pod


def test_pull_export_and_the_report_give_what_each_pod_stored(job, cli, tmp_path):
    first = lived(job, {"tb/events.1": "1-83", "config": "old"})
    second = lived(job, {"tb/events.2": "84-120", "config": "new"})
    whole = {"tb/events.1": b"1-83", "tb/events.2": b"84-120", "config": b"new"}
    whole[f".earlier/{first.info.name}/config"] = b"old"

    rows = json.loads(cli("pull", "train", tmp_path / "pulled", "-o", "json").out)["files"]
    assert tree(tmp_path / "pulled") == whole
    assert [row["path"] for row in rows] == sorted(whole)
    assert [row["pod"] for row in rows] == [first.info.name, second.info.name] * 2

    cli("export", "train", tmp_path / "exported")
    assert tree(tmp_path / "exported/train/outputs").items() > whole.items()
    cli("report", "train", "-o", tmp_path / "report.html")
    assert all(path in (tmp_path / "report.html").read_text() for path in whole)


@pytest.mark.parametrize(
    ("old", "new", "is_kept"),
    [
        (b"1\n", b"1\n", False),
        (b"1\n", b"1\n2\n", False),
        (b"", b"1\n", False),
        (LARGE, LARGE + b"more", False),
        (b"1\n2\n", b"1\n", True),
        (b"1\n", b"2\n", True),
        (b"1\n", b"2\n3\n", True),
        (LARGE, LARGE[:-1] + b"another end", True),
        (LARGE, b"another start" + LARGE, True),
    ],
    ids=lambda value: len(value) if isinstance(value, bytes) else None,
)
def test_an_earlier_copy_is_kept_unless_the_newest_begins_with_it(job, old, new, is_kept):
    first = lived(job, {"loss.csv": old})
    lived(job, {"loss.csv": new})

    earlier = {f".earlier/{first.info.name}/loss.csv": old} if is_kept else {}
    assert job.pull() == {"loss.csv": new, **earlier}


def test_the_pieces_of_killed_pods_are_compared_as_whole_files(job):
    for rounds in (1, 3):
        pod = job.pod("worker-0")
        file = pod.write("events", LARGE[:5000])
        for _ in range(rounds):
            pod.sync()
            append(file, b"more", age=20)
        pod.sync()
        assert pod.keys("pieces")

    assert job.pull() == tree(pod.out)


def test_what_a_later_pod_deleted_stays_deleted(job):
    lived(job, {"scratch": "1", "kept": "2"})
    second = job.pod("worker-0")
    scratch = second.write("scratch", "3")
    second.sync()
    scratch.unlink()
    second.finish(failed=True)
    lived(job, {"result": "4"})

    assert job.pull() == {"kept": b"2", "result": b"4"}


def test_on_a_volume_that_outlives_its_pod_a_file_that_the_next_lacks_was_deleted(job):
    first = lived(job, {"scratch": "1", "kept": "2"})
    (first.out / "scratch").unlink()
    lived(job, {}, folder=first.out)

    assert job.pull() == {"kept": b"2"}


def test_a_copy_on_a_fresh_disk_is_not_taken_for_the_same_volume(job):
    first = lived(job, {"only-first": "1", "config": "2"})
    second = job.pod("worker-0")
    shutil.copy2(first.out / "config", second.out)
    second.finish()

    assert job.pull() == {"only-first": b"1", "config": b"2"}


def test_a_file_gives_way_to_a_later_folder_and_the_reverse(job):
    first = lived(job, {"a": "file", "b/inner": "inner"})
    lived(job, {"a/inner": "new", "b": "new"})

    aside = {f".earlier/{first.info.name}/{path}": data for path, data in tree(first.out).items()}
    assert job.pull() == {"a/inner": b"new", "b": b"new", **aside}


def test_each_replica_has_its_own_history(job):
    first = lived(job, {"loss": "old"})
    lived(job, {"loss": "new"})
    lived(job, {"loss": "other"}, "worker-1")

    assert job.pull() == {
        "worker-0/loss": b"new",
        f"worker-0/.earlier/{first.info.name}/loss": b"old",
        "worker-1/loss": b"other",
    }


def test_shared_outputs_have_one_history(job):
    shared = {"replicas": "worker-0..1", "outputs_shared": True}
    lived(job, {"events.1": "1"}, **shared)
    job.pod("worker-1", **shared).heartbeat()
    lived(job, {"events.2": "2"}, **shared)

    assert job.pull() == {"events.1": b"1", "events.2": b"2"}


def test_checkpoints_of_all_pods_are_given_and_their_pointer_once(job):
    for saves in ({"step-1": "a", "step-2": "b"}, {"step-2": "c", "step-3": "d"}):
        pod = job.pod("worker-0", checkpoint_pointer="latest", **MARKED)
        for name, content in saves.items():
            pod.save(name, {f"{content}.bin": content, "DONE": ""})
            pod.write("latest", name, age=0)
            pod.sync()
        pod.finish(failed=True)

    pulled = job.pull()
    assert pulled.pop("latest") == b"step-3"
    assert sorted(filter(lambda path: "DONE" not in path, pulled)) == [
        *("step-1/a.bin", "step-2/c.bin", "step-3/d.bin")
    ]


def test_one_pods_files_are_given_by_its_name(job, cli, tmp_path):
    first = lived(job, {"loss": "old", "step-1/DONE": ""}, **MARKED)
    second = lived(job, {"loss": "new", "step-2/DONE": ""}, **MARKED)
    lived(job, {"loss": "other"}, "worker-1")

    cli("pull", "train", tmp_path / "one", "--pod", first.info.name)
    assert tree(tmp_path / "one") == tree(first.out)
    run = Archive(job.url).run("ml/train")
    paths = run.pull(tmp_path / "two", pod=first.info.name, checkpoint="latest")
    assert paths == [tmp_path / "two/step-1/DONE"]

    for wrong, said in (("nobody", "has no pod nobody"), ("worker-0", "has 2 pods")):
        message = cli("pull", "train", tmp_path / "none", "--pod", wrong, code=2).err
        assert said in message
        assert f"{first.info.name}, {second.info.name}" in message


def test_pods_that_share_a_name_are_told_apart(job, cli, tmp_path):
    pods = [job.pod("worker-0") for _ in range(2)]
    for number, pod in enumerate(pods):
        pod.info = replace(pod.info, name="train-0")
        pod.start()
        pod.write("loss", str(number))
        pod.finish(failed=True)
    first = f"train-0.{pods[0].info.uid}"

    assert job.pull() == {"loss": b"1", f".earlier/{first}/loss": b"0"}
    assert first in cli("pull", "train", tmp_path / "one", "--pod=train-0", code=2).err
    cli("pull", "train", tmp_path / "one", "--pod", first)
    assert tree(tmp_path / "one") == {"loss": b"0"}


def test_a_local_run_that_restored_continues_the_attempts_since_its_checkpoint(tmp_path):
    store = ("--store", tmp_path / "store")
    flags = ("--run=train", "--checkpoints=step-*", "--checkpoint-marker=DONE")
    for number, (restores, saves) in enumerate([(0, 1), (0, 1), (1, 0), (1, 1)], 1):
        out = tmp_path / f"disk-{number}"
        script = f"mkdir -p {out}; cd {out}; echo > events.{number}; echo {number} > config"
        script += f"; mkdir step-{number}; touch step-{number}/DONE" * saves
        more = ("--outputs", out, *["--restore"] * restores)
        jobtape("run", *store, *flags, *more, "--", "sh", "-c", script)

    def pulled(run, *more):
        jobtape("pull", *store, run, dest := tmp_path / f"pulled-{run}-{len(more)}", *more)
        return sorted(path for path in tree(dest) if "DONE" not in path)

    earlier = [".earlier/train@2/config", ".earlier/train@3/config"]
    assert pulled("train") == [*earlier, "config", "events.2", "events.3", "events.4"]
    assert pulled("train@3") == [earlier[0], "config", "events.2", "events.3"]
    assert pulled("train", "--pod=train@2") == ["config", "events.2"]
