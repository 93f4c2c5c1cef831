import os
import random
import shutil
import subprocess
import threading

import pytest

from tests.support.environment import program
from tests.support.outputs import tree, watched, write

ODD_NAMES = [
    *("model[1].pt", "model1.pt", "a*b", "what?.txt", "loss=0.5 #2+.ckpt", "50%25.txt", "50%.txt"),
    *("größe.txt", "x?versionId=1", "line\nbreak", "back\\slash", "dot.", "dir. /in", "-rf"),
    os.fsdecode(b"latin-\xe9/1"),
    "/".join(["long" * 50] * 6),
]


def test_only_changed_files_are_sent_and_an_idle_pass_asks_nothing(job):
    requests = []
    pod = job.pod()
    pod.start(watched(job.url, lambda *request: requests.append(request)))
    pod.write("same", "1")
    pod.write("sub/other", "2")
    pod.sync()

    requests.clear()
    pod.sync()
    assert requests == []

    pod.write("sub/other", "3")
    pod.sync()
    assert [key.partition("/outputs/")[2] for _, key in requests if "/outputs/" in key] == [
        "sub/other"
    ]
    assert job.pull() == {"same": b"1", "sub/other": b"3"}


def test_a_restarted_recorder_sends_nothing_again_and_mirrors_what_it_missed(job):
    pod = job.pod()
    pod.write("kept", "1")
    gone = pod.write("gone", "2")
    pod.sync()
    gone.unlink()

    requests = []
    pod.start(watched(job.url, lambda *request: requests.append(request)))
    pod.finish()

    assert not any(key.endswith("/kept") for _, key in requests)
    assert pod.keys("outputs") == ["kept"]
    assert job.verify() == []


@pytest.mark.parametrize("kind", ["job", "s3_job"])
def test_a_file_may_become_a_folder_and_a_file_again(kind, request):
    job = request.getfixturevalue(kind)
    pod = job.pod()
    pod.write("x", "file")
    pod.sync()
    (pod.out / "x").unlink()
    pod.write("x/y", "inner")
    pod.sync()
    assert job.pull() == {"x/y": b"inner"}

    shutil.rmtree(pod.out / "x")
    pod.write("x", "again")
    pod.finish()
    assert job.pull() == {"x": b"again"}


def test_git_and_what_is_excluded_are_left_out(job):
    pod = job.pod(exclude=["*.tmp", "cache/big", "**/wandb/*.log"])
    left_out = [".git/HEAD", "sub/.git/HEAD", "a.tmp", "sub/b.tmp", "cache/big/x", "a/wandb/1.log"]
    kept = [".gitignore", "a.tmp2", "cache/small", "sub/cache/big", "a/wandb/deep/1.log"]
    for name in left_out + kept:
        pod.write(name, name)
    pod.finish()

    assert job.pull() == {name: name.encode() for name in kept}


def test_a_store_inside_the_outputs_is_not_stored_in_itself(job):
    pod = job.pod(folder=job.scratch)
    pod.write("result", "1")
    pod.sync()
    pod.finish()

    assert pod.keys("outputs") == ["result"]


def test_several_paths_are_named_from_their_common_parent(job):
    disk = job.scratch / "disk"
    paths = [disk / "a/out", disk / "b/out", disk / "b/out/nested", disk / "one.txt", disk / "none"]
    pod = job.pod(folder=disk, outputs=[str(path) for path in paths])
    for name in ("a/out/1", "b/out/nested/2", "one.txt", "a/not-an-output"):
        pod.write(name, name)
    pod.finish()

    assert sorted(job.pull()) == ["a/out/1", "b/out/nested/2", "one.txt"]


def test_a_single_file_can_be_the_outputs(job):
    pod = job.pod(outputs=[str(write(job.scratch / "disk/result.json", "{}"))])
    pod.finish()

    assert job.pull() == {"result.json": b"{}"}


@pytest.mark.parametrize("kind", ["job", "s3_job"])
def test_names_that_look_like_patterns_or_urls_come_back_exactly(kind, request):
    job = request.getfixturevalue(kind)
    pod = job.pod(checkpoints=["step"])
    for number, name in enumerate(ODD_NAMES):
        pod.write(name, f"file {number}")
        pod.write(f"step/{name}", f"shard {number}")
    pod.write("empty", "")
    pod.finish()

    assert job.pull() == tree(pod.out)
    assert {"model[1].pt", "loss=0.5 #2+.ckpt", "größe.txt"} < set(pod.keys("outputs"))
    assert job.verify() == []


def test_links_inside_resolve_after_a_download_and_those_outside_are_listed(job, caplog):
    pod = job.pod()
    pod.write("step-10/model", "weights")
    pod.write("notes", "text")
    private = write(job.scratch / "elsewhere/private", "not an output")
    (pod.out / "latest").symlink_to("step-10")
    (pod.out / "sibling").symlink_to("notes")
    (pod.out / "step-10/absolute").symlink_to(pod.out / "notes")
    (pod.out / "outside").symlink_to(private)
    (pod.out / "outside-folder").symlink_to("../elsewhere")
    os.mkfifo(pod.out / "pipe")
    pod.finish()

    assert job.pull() == {
        "step-10/model": b"weights",
        "notes": b"text",
        "latest": "step-10",
        "sibling": "notes",
        "step-10/absolute": "../notes",
    }
    for name in ("outside", "outside-folder", "pipe"):
        assert f"{name} is not stored" in caplog.text
    assert b"not an output" not in tree(job.url).values()
    assert job.verify() == []


def test_a_file_that_becomes_a_link_after_the_scan_is_not_followed(job):
    pod = job.pod()
    file = pod.write("sub/a", "inside!")
    write(job.scratch / "elsewhere/a", "private")

    def swap(operation, _):
        if operation == "put" and not file.parent.is_symlink():
            shutil.rmtree(file.parent)
            file.parent.symlink_to(job.scratch / "elsewhere")

    pod.start(watched(job.url, swap))
    pod.finish()

    assert b"private" not in tree(job.url).values()


def test_a_burst_of_files_beside_a_folder_that_comes_and_goes_is_all_stored(job):
    pod = job.pod()

    def burst():
        for number in range(200):
            pod.write(f"temporary/{number}", "x")
            pod.write(f"file-{number}", str(number))
            shutil.rmtree(pod.out / "temporary")

    writing = threading.Thread(target=burst)
    writing.start()
    while writing.is_alive():
        pod.sync()
    pod.finish()

    assert job.pull() == {f"file-{number}": str(number).encode() for number in range(200)}
    assert job.verify() == []


def test_a_file_that_vanishes_between_listing_and_reading_does_not_stop_the_pass(job):
    pod = job.pod()
    fleeting = pod.write("fleeting", "1")
    lasting = {f"lasting-{number}": b"2" for number in range(20)}  # so a write precedes the reads
    for name in lasting:
        pod.write(name, "2")
    pod.start(watched(job.url, lambda op, _: op == "put" and fleeting.unlink(missing_ok=True)))
    pod.finish()

    assert job.pull() == lasting
    assert pod.monitor.summary.complete


def test_a_large_manifest_is_not_written_again_for_each_change(job):
    job.options["manifest_changes"] = 10
    pod = job.pod()
    choose = random.Random(1)
    for round_ in range(6):
        for number in choose.sample(range(40), 8):
            pod.write(f"{number}", f"{round_}")
        choose.choice(sorted(pod.out.iterdir())).unlink()
        pod.sync()
        assert job.pull() == tree(pod.out)
        pod.start()

    [base] = (job.scratch / "store").rglob("outputs-*.json")
    assert base.with_name("outputs.json").stat().st_size < base.stat().st_size


def test_sha256sum_checks_the_mirror_without_jobtape(job):
    pod = job.pod()
    pod.write("a b/c", "1")
    pod.finish()

    listing = '.files[] | select(.sha256) | "\\(.sha256)  outputs/\\(.path)"'
    script = f"{program('jq')} -r '{listing}' manifests/outputs.json | sha256sum -c"
    checked = subprocess.check_output(script, shell=True, cwd=f"{job.url}/{pod.info.folder}")
    assert checked == b"outputs/a b/c: OK\n"


def test_on_a_shared_volume_only_the_first_replica_uploads(job):
    settings = {"replicas": "worker-0..1", "outputs_shared": True, "folder": job.scratch / "nfs"}
    first, second = job.pod("worker-0", **settings), job.pod("worker-1", **settings)
    first.write("result", "1")
    first.finish()
    second.heartbeat("succeeded", closed=True)

    assert second.monitor is None
    assert job.pull() == {"result": b"1"}


def test_an_outputs_path_that_never_appears_is_warned_of(job, caplog):
    job.pod(outputs=[str(job.scratch / "misspelt")]).finish()

    assert "misspelt does not exist" in caplog.text
