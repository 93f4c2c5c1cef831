import json
import os
from dataclasses import replace

import pytest

from jobtape_archive.store.errors import StoreError
from jobtape_reader.transfer.pull import pull
from tests.support.outputs import tree, watched

MARKED = {"checkpoints": ["step-*"], "checkpoint_marker": "DONE"}


@pytest.fixture
def dest(tmp_path):
    return tmp_path / "deep/dest"


def stored(job, pattern):
    [path] = (job.scratch / "store").rglob(pattern)
    return path


def test_each_replica_gets_a_folder_with_the_outputs_of_its_pods(job, cli, dest):
    for replica, text in (("worker-0", "old"), ("worker-0", "new"), ("worker-1", "other")):
        pod = job.pod(replica)
        pod.write(text, text)
        pod.finish()
    job.pod("worker-1").heartbeat("scheduled")  # it has not started, and has stored nothing

    assert "3 files are in" in cli("pull", "train", dest).err
    assert tree(dest) == {
        "worker-0/old": b"old",
        "worker-0/new": b"new",
        "worker-1/other": b"other",
    }


def test_a_checkpoint_is_taken_alone_and_a_wrong_name_lists_the_right_ones(job, cli, dest):
    pod = job.pod(**MARKED)
    pod.write("notes", "1")
    pod.sync()
    assert "--checkpoints GLOB" in cli("pull", "train", dest, "--checkpoint=latest", code=1).err
    for name in ("step-1", "step-2"):
        pod.save(name, {"DONE": name})
    pod.finish()

    cli("pull", "train", dest, "--checkpoint=latest")
    assert tree(dest) == {"step-2/DONE": b"step-2"}
    assert "step-1, step-2" in cli("pull", "train", dest, "--checkpoint=step-3", code=1).err
    assert b"step-2" in cli("ls").out


def test_after_a_break_only_the_rest_is_downloaded(job, dest):
    pod = job.pod()
    pod.write("small", "1")
    pod.write("large", os.urandom(1000))
    pod.finish()
    reads, progress = [], []

    def breaks_once(operation, key):
        if operation == "get" and "/outputs/" in key:
            reads.append(key.rpartition("/")[2])
            if len(reads) == 8:
                raise ConnectionError("down")

    run = replace(job.run(), store=watched(job.url, breaks_once, chunk_size=100, chunks_ahead=1))
    with pytest.raises(StoreError):
        pull(run, dest)
    assert not (dest / "large").exists()
    pull(run, dest, progress=lambda *both: progress.append(both))

    assert tree(dest) == tree(pod.out)
    assert reads == ["small", *["large"] * 11]
    assert progress[-1] == (1001, 1001)


@pytest.mark.parametrize("content", [b"weightz", b"weigh", b"weights and more", None])
def test_a_damaged_file_is_named_and_withheld_and_the_rest_is_given(job, cli, dest, content):
    pod = job.pod()
    pod.write("model", "weights")
    pod.write("notes", "1")
    pod.finish()
    model = stored(job, "model")
    model.write_bytes(content) if content else model.unlink()

    assert "model " in cli("pull", "train", dest, code=1).err
    assert tree(dest) == {"notes": b"1"}
    assert b"model " in cli("verify", "train", code=1).out


@pytest.mark.parametrize("pattern", ["outputs.json", "*Z-*.json"])
@pytest.mark.parametrize("content", [b"{", None])
def test_verify_finds_a_manifest_that_is_damaged_or_gone(job, pattern, content):
    pod = job.pod(**MARKED)
    pod.write("notes", "1")
    pod.save("step-1", {"DONE": ""})
    pod.finish()
    [manifest] = stored(job, "manifests").rglob(pattern)
    manifest.write_bytes(content) if content else manifest.unlink()

    assert "manifest" in " ".join(job.verify())


def test_nothing_is_written_outside_whatever_names_the_archive_holds(job, cli, dest, tmp_path):
    pod = job.pod()
    pod.write("good", "1")
    pod.finish()
    manifest = json.loads((path := stored(job, "outputs.json")).read_bytes())
    [good] = manifest["files"]
    names = ["../out", "a/../../out", f"{tmp_path}/out", "/%2E%2E/out%FF", "nul\0", "", "up/out"]
    links = {"up": "..", "absolute": str(tmp_path), "here": ".", "here/climb": "../out"}
    manifest["files"] += [good | {"path": name} for name in [*names, "planted/out"]]
    manifest["files"] += [{"path": name, "link": target} for name, target in links.items()]
    path.write_text(json.dumps(manifest))
    dest.mkdir(parents=True)
    (dest / "planted").symlink_to(tmp_path)
    before = set(tmp_path.rglob("*"))

    assert "refused" in cli("pull", "train", dest, code=1).err

    made = set(tmp_path.rglob("*")) - before
    assert all(each.resolve().is_relative_to(dest.resolve()) for each in made)
    assert (dest / "good").read_text() == "1"


def test_a_file_as_the_destination_is_a_wrong_call(job, cli):
    pod = job.pod()
    file = pod.write("notes", "1")
    pod.finish()

    assert "is not a folder" in cli("pull", "train", file, code=2).err
    assert "is not a folder" in cli("pull", "train", file / "below", code=2).err
