"""An archive that a release made opens in every later one. Never make these files anew.

format-1 was recorded on a real cluster. `train` is a failed Job, seen by a sidecar and a collector.
The log of `chatty` was rotated while no recorder ran. format-1.json holds what the commands said.

format-2 is from a real cluster too. `train` failed, was packed and indexed, and was then submitted
again, which left a mark. `wide` has a roster, and `waiting` a shared heartbeat. `hour` is a local
process with packs of logs and of samples; its working folder was renamed to /data afterwards.

format-2-more has the kinds of object that those two lack. On a real cluster, rank 1 of `hung`
stalled under --inspect. The two replicas of `sharded` each saved a part of two checkpoints, and
`resumed` restored the second. `agent` is a dump. `killed` is a local process whose recorder was
killed while four files grew, two of which had been rewritten. It has 2,001 links, which gave its
manifest a base.
"""

import json
import os
import shutil
from pathlib import Path

import pytest

from jobtape import Archive
from jobtape_archive.format.checkpoints.restored import load_restored
from jobtape_archive.store.blocking import wait
from jobtape_archive.store.client import open_store
from tests.support.processes import jobtape_in_process
from tests.support.runs import Requests

STORE = Path(__file__).with_name("format-1")
SAID = json.loads(STORE.with_suffix(".json").read_text())
PROSE = {"summary", "evidence", "remedy", "message", "engine"}  # these may change
STORE_2 = STORE.with_name("format-2")
SAID_2 = json.loads(STORE_2.with_suffix(".json").read_text())
MORE = STORE.with_name("format-2-more")
SAID_MORE = json.loads(MORE.with_suffix(".json").read_text())


def narrowed(value, pinned):
    """The value without the fields that were added since, and with the pinned prose."""
    if isinstance(pinned, dict):
        return {
            key: old
            if key in PROSE and type(value[key]) is type(old)
            else narrowed(value[key], old)
            for key, old in pinned.items()
        }
    if isinstance(pinned, list):
        return [narrowed(new, old) for new, old in zip(value, pinned, strict=True)]
    return value


def said(command, store):
    printed = jobtape_in_process(*command.split(), "--store", store, check=False).stdout
    return [*map(json.loads, printed.splitlines())] if "jsonl" in command else json.loads(printed)


@pytest.fixture(scope="module")
def compacted(tmp_path_factory):
    copy = shutil.copytree(STORE, tmp_path_factory.mktemp("compacted") / "store")
    assert Archive(copy).compact().packs == 1
    return copy


@pytest.fixture(params=["as stored", "compacted"])
def store(request, compacted):
    return STORE if request.param == "as stored" else compacted


@pytest.mark.parametrize("command", SAID)
def test_each_command_still_prints_the_same_json_and_compact_changes_none(command, compacted):
    value = said(command, STORE)

    assert narrowed(value, SAID[command]) == SAID[command]
    assert said(command, compacted) == value


def test_the_logs_come_back_with_their_gap(store):
    train, chatty = Archive(store).runs()

    printed = b"".join(line.raw for line in train.logs())
    assert printed == b"step 1\nstep 2\ncaf\xe9\nValueError: the loss is NaN\n"
    assert [line.value for line in chatty.logs()] == ["first", "last"]
    assert [(gap.kind, gap.reason) for gap in chatty.gaps()] == [("gap", "rotated")]


def test_the_facts_and_objects_of_a_run_come_back(store):
    run = Archive(store).run("ml/train@1")

    assert (run.namespace, run.name, run.attempt, run.status) == ("ml", "train", 1, "failed")
    assert (run.completeness, run.last_checkpoint) == ("complete", "step-2")
    assert run.created <= run.started < run.finished
    spec = run.spec()
    pod = spec["pods"][run.pods[0].name]
    assert pod["spec"]["containers"][0]["env"] == [{"name": "DB_PASSWORD", "value": "[redacted]"}]
    assert "Scheduled" in {event["reason"] for event in pod["events"]}
    assert spec["services"]["train"]["spec"]["selector"] == {"job-name": "train"}


def test_the_outputs_and_the_checkpoint_come_back(store, tmp_path):
    run = Archive(store).run("train")

    run.pull(tmp_path / "all")
    run.pull(tmp_path / "one", checkpoint="latest")

    assert (tmp_path / "all/latest.txt").read_text() == "step 1\nstep 2\n"
    assert (tmp_path / "all/step-1/model.bin").read_text() == "weights 1\n"
    files = {path.name: path.read_text() for path in tmp_path.glob("one/*/*")}
    assert files == {"model.bin": "weights 2\n", "done": ""}


@pytest.mark.parametrize("command", SAID_2)
def test_each_command_still_prints_the_same_json_of_format_2(command):
    assert narrowed(said(command, STORE_2), SAID_2[command]) == SAID_2[command]


def test_packed_logs_and_samples_come_back():
    run = Archive(STORE_2).run("hour")

    assert [line.value for line in run.logs()] == [f"step {number}" for number in range(1, 17)]
    assert len(run.samples()) == 615


def test_the_index_and_a_roster_still_spare_the_reading_of_pods(monkeypatch):
    requests = Requests(monkeypatch)

    [wide] = Archive(STORE_2).runs(name="wi*")

    assert [pod.replica for pod in wide.pods] == [f"main-{index}" for index in range(16)]
    assert not any("/wide/pods/" in key for key in requests.keys)


@pytest.mark.parametrize("command", SAID_MORE)
def test_each_command_still_prints_the_same_json_of_stalls_restores_and_dumps(command):
    assert narrowed(said(command, MORE), SAID_MORE[command]) == SAID_MORE[command]


def files_in(folder):
    """The text of each file that is not a link."""
    paths = (path for path in folder.rglob("*") if path.is_file() and not path.is_symlink())
    return {str(path.relative_to(folder)): path.read_text() for path in paths}


def numbered(word, last):
    return "".join(f"{word} {number}\n" for number in range(1, last + 1))


def test_pieces_unsettled_copies_odd_names_and_a_manifests_base_come_back(tmp_path):
    Archive(MORE).run("killed").pull(tmp_path)

    grown = numbered("warm-up", 500) + numbered("step", 14)
    assert files_in(tmp_path) == {
        **dict.fromkeys(("loss.csv", "loss."), grown),
        **dict.fromkeys(("rewritten.csv.unsettled", "rewritten..unsettled"), grown),
        **dict.fromkeys(("rewritten.csv", "rewritten."), numbered("old", 2000)),
        "kept.txt": "kept\n",
        "name.": "odd\n",
        os.fsdecode(b"caf\xe9"): "latin\n",
        "run.sh": "#!/bin/sh\n",
        "model-5.pt": "weights\n",
        "optim-5.pt": "moments\n",
    }
    assert [os.readlink(link) for link in tmp_path.glob("links/*")] == ["../kept.txt"] * 2001
    assert os.access(tmp_path / "run.sh", os.X_OK)


def test_sibling_files_come_back_as_one_checkpoint(tmp_path):
    Archive(MORE).run("killed").pull(tmp_path, checkpoint="latest")

    assert files_in(tmp_path) == {"model-5.pt": "weights\n", "optim-5.pt": "moments\n"}


@pytest.mark.parametrize(("checkpoint", "step"), [("latest", 2), ("step-1", 1)])
def test_the_parts_of_two_replicas_come_back_with_their_pointer(checkpoint, step, tmp_path):
    Archive(MORE).run("sharded").pull(tmp_path, checkpoint=checkpoint)

    assert files_in(tmp_path) == {
        "latest": f"step-{step}\n",
        f"step-{step}/shard-0": f"shard 0 of step {step}\n",
        f"step-{step}/shard-1": f"shard 1 of step {step}\n",
        f"step-{step}/notes.": "odd\n",
    }
    assert os.readlink(tmp_path / f"step-{step}/first") == "shard-0"
    assert (tmp_path / f"step-{step}/empty").is_dir()


def test_the_note_of_a_restore_comes_back():
    [pod] = (str(path.relative_to(MORE)) for path in MORE.glob("pinned/resumed/pods/*"))

    restored = wait(load_restored(open_store(str(MORE)), pod))

    assert (restored.name, restored.source) == ("step-2", "pinned/sharded")
    assert (restored.pointers, len(restored.generations)) == (["latest"], 2)
