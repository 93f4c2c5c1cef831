import os
import shutil
import subprocess
import sys

import pytest

from jobtape_archive.format.files import manifest
from jobtape_archive.store.blocking import wait
from jobtape_monitors.files.folder_names import FolderNames
from jobtape_reader.query.files.stored import load_mirror
from tests.support.outputs import tree, watched
from tests.support.processes import jobtape


@pytest.fixture(autouse=True)
def _small_batches(job, monkeypatch):
    job.options |= {"batch_size": 5, "manifest_changes": 20}
    monkeypatch.setattr(os, "fsync", lambda _: None)


def fill(pod, count, folder="many", **age):
    for number in range(count):
        pod.write(f"{folder}/{number}", str(number), **age)


def deleted(job):
    return wait(load_mirror(job.store, job.run().pods[-1], [])).deleted


def test_many_batches_are_stored_moved_and_deleted_each_in_one_pass(job):
    pod = job.pod()
    pod.start(watched(job.url, lambda *_: None, part_size=1000, chunk_size=700))
    fill(pod, 100)
    pod.sync()
    assert job.pull() == tree(pod.out)

    pod.start(watched(job.url, lambda *_: None, part_size=1000, chunk_size=700))
    (pod.out / "many").rename(pod.out / "moved")
    pod.sync()
    assert job.pull() == tree(pod.out)

    shutil.rmtree(pod.out / "moved")
    pod.finish()
    assert pod.keys("outputs") == job.verify() == []


def test_files_that_are_not_stored_are_all_counted_and_a_settled_one_gets_its_turn(job):
    pod = job.pod(sync_interval=10)
    fill(pod, 100, age=-600)
    pod.write("old", "1")
    pod.sync()

    assert job.pull() == {"old": b"1"}
    assert pod.monitor.summary.missing_count == 100


def test_past_the_limit_it_says_how_many_it_left_out(job, caplog):
    job.options["most_files"] = 30
    pod = job.pod()
    fill(pod, 50)
    pod.sync()
    pod.start()
    pod.finish()

    assert len(job.pull()) == 30
    assert pod.monitor.summary.missing_count == 20
    for said in (caplog.text, " ".join(job.verify())):
        assert "at most 30. The number left out is 20." in said


def test_once_there_is_room_again_the_rest_is_stored(job):
    job.options["most_files"] = 30
    pod = job.pod()
    fill(pod, 30, "first")
    pod.sync()
    fill(pod, 10, "second")
    pod.sync()
    shutil.rmtree(pod.out / "first")
    pod.finish()

    assert job.pull() == tree(pod.out)
    assert job.verify() == []


def test_the_latest_deletions_are_recorded_until_the_file_is_back(job, monkeypatch):
    monkeypatch.setattr(manifest, "MOST_DELETED", 50)
    pod = job.pod()
    fill(pod, 80)
    names = [pod.write(name, name) for name in ("gone", "back")]
    pod.sync()
    shutil.rmtree(pod.out / "many")
    pod.sync()
    pod.start()
    for file in names:
        file.unlink()
    pod.sync()
    pod.write("back", "again")
    pod.finish()

    assert "gone" in deleted(job)
    assert "back" not in deleted(job)
    assert 40 < len(deleted(job)) <= 50


@pytest.mark.parametrize(("name", "is_stored"), [("d", True), ("deep", False)])
def test_a_tree_1100_folders_deep_is_stored_or_named_as_left_out(tmp_path, name, is_stored):
    def ask(*words, **check):
        done = jobtape(words[0], "--store", tmp_path / "store", *words[1:], **check)
        assert b"Traceback" not in done.stderr
        return done

    script = f"""if 1:
        import os, pathlib
        os.chdir({str(tmp_path)!r})
        for name in ["out"] + [{name!r}] * 1100:
            os.mkdir(name), os.chdir(name)
        pathlib.Path("leaf").write_text("1")"""
    try:
        ask("run", "--run=deep", "--outputs", tmp_path / "out", "--", sys.executable, "-c", script)
        ask("pull", "deep", tmp_path / "pulled")
        ask("export", "deep", tmp_path / "exported")
        ask("report", "deep", "-o", tmp_path / "report.html")
        verified = ask("verify", "deep", check=is_stored)
        if is_stored:
            for folder in ("pulled", "exported/deep/outputs"):
                assert (tmp_path / folder / ("d/" * 1100) / "leaf").read_text() == "1"
        else:
            assert b"File name too long" in verified.stdout
        ask("prune", "--older-than=0s", "--yes")
        assert tree(tmp_path / "store") == {}
    finally:  # pytest's own clean-up recurses
        subprocess.run(["rm", "-rf", "out", "pulled", "exported"], cwd=tmp_path, check=True)


def test_the_names_of_a_large_folder_come_back_whatever_they_are(tmp_path):
    names = {*map(str, range(12_000)), *(os.fsdecode(b"latin-\xe9%d" % n) for n in range(100))}
    for name in names:
        (tmp_path / name).touch()
    descriptor = os.open(tmp_path, os.O_RDONLY)
    listed = FolderNames.of(descriptor)
    os.close(descriptor)

    assert sorted(listed) == sorted(names)
    assert set(listed.without({"7"})) == names - {"7"}
