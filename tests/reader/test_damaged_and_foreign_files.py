"""Every reading command, on a copy of a real archive that someone or something has meddled with."""

import json
import shutil
from functools import reduce
from operator import getitem
from pathlib import Path

import pytest

from jobtape import Archive
from jobtape_archive.format.documents import decode
from jobtape_archive.format.writers import Writer
from jobtape_archive.store.errors import DamagedObjectError
from tests.support.outputs import tree
from tests.support.processes import jobtape
from tests.support.runs import RecordedPod

RECORDED = Path(__file__).parents[1] / "compatibility/format-1"
APPLE_DOUBLE = b"\0\5\x16\7\0\2\0\0Mac OS X        "
BAD_TIMES = ["2026-12-25T08:21:19", "0001-01-01T00:00:00+01:00", "9999-12-31T23:59:59-01:00"]
BAD_NUMBERS = [1e300, 10**30, -(10**30)]


@pytest.fixture
def root(store):
    return Path(shutil.copytree(RECORDED, store.url))


def sidecar_file(root):
    [path] = root.glob("ml/train/pods/*/writers/sidecar-*.json")
    return path


def leaves(value, path=()):
    """Yield the path and the value of each scalar in some JSON."""
    if isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(inner, (*path, key))
    else:
        yield path, value


def with_value(text, path, value):
    document = json.loads(text)
    reduce(getitem, path[:-1], document)[path[-1]] = value
    return json.dumps(document)


def test_every_time_and_number_in_a_writers_file_is_checked():
    text = sidecar_file(RECORDED).read_text()
    cases = []
    for path, value in leaves(json.loads(text)):
        if type(value) in (int, float) and path[-1] != "format":
            cases += [(path, bad) for bad in BAD_NUMBERS]
        elif path[-1] in ("since", "until"):
            cases += [(path, bad) for bad in [*BAD_TIMES, "soon"]]
        elif isinstance(path[-1], str) and str(value).startswith("2026-"):
            cases += [(path, bad) for bad in BAD_TIMES]

    assert {"heartbeat", "interval", "created", "modified", "since"} <= {p[-1] for p, _ in cases}
    for path, bad in cases:
        with pytest.raises(DamagedObjectError):
            decode("key", with_value(text, path, bad).encode(), Writer)


@pytest.mark.parametrize(
    ("path", "value", "cause"),
    [
        (["heartbeat"], BAD_TIMES[0], "`heartbeat` has no time zone"),
        (["heartbeat"], BAD_TIMES[2], "`heartbeat` is out of range"),
        (["interval"], 1e300, "`interval` is out of range"),
        (["interval"], -10, "`interval` is out of range"),
        (["pod", "gpus"], 2**62, "`gpus` is out of range"),
        (["logs", 0, "instance"], 10**12, "`instance` is out of range"),
        (["state", "containers", 0, "restarts"], -1, "`restarts` is out of range"),
        (["unknown"], "DEEP", "it is nested too deeply"),
    ],
)
def test_each_command_names_a_damaged_writers_file_and_shows_the_rest(
    root, cli, tmp_path, path, value, cause
):
    file = sidecar_file(root)
    text = with_value(file.read_text(), path, value)
    file.write_text(text.replace('"DEEP"', "[" * 100_000 + "]" * 100_000))
    named = f"{file.name} is damaged ({cause})"

    listed = cli("ls", code=1)

    assert [line.split()[0] for line in listed.lines] == ["RUN", "ml/train", "ml/chatty"]
    assert named in listed.err
    for command in (["ls"], ["logs"], ["spec"], ["events"], ["report", "-o", "-"]):
        outcome = cli(*command, "train", code=1)
        assert (bool(outcome.out), named in outcome.err) == (True, True), command
    assert named in cli("export", "train", tmp_path / "exported", code=1).err
    assert named.encode() in cli("why", "train").out
    assert named.encode() in cli("verify", "train", code=1).out


@pytest.mark.parametrize("field", ["size", "mtime_ns"])
def test_a_file_whose_entry_has_a_wild_number_still_comes_back(root, cli, tmp_path, field):
    cli("pull", "train", tmp_path / "before")
    for file in root.glob("ml/train/pods/*/manifests/**/*.json"):
        file.write_text(with_value(file.read_text(), ["files", -1, field], 10**30))

    cli("pull", "train", tmp_path / "after")
    cli("export", "train", tmp_path / "exported")
    cli("report", "train", "-o", "-")

    assert tree(tmp_path / "after") == tree(tmp_path / "before") != {}


@pytest.mark.parametrize("time", BAD_TIMES)
def test_a_pod_json_with_a_bad_time_is_named_and_its_writers_copy_is_used(root, cli, time):
    [file] = root.glob("ml/train/pods/*/pod.json")
    before = cli("ls", "train", "-o", "json").out
    file.write_text(with_value(file.read_text(), ["created"], time))

    outcome = cli("ls", "train", "-o", "json", code=1)

    assert outcome.out == before
    assert "pod.json is damaged (`created` " in outcome.err


def test_prune_keeps_a_run_whose_live_writers_file_is_damaged(store, cli):
    long_ago = 90 * 86400
    RecordedPod(store, run="old").save(silent=long_ago)
    RecordedPod(store).save("failed", silent=long_ago).save("running", writer="live")
    [file] = Path(store.url).rglob("live.json")
    file.write_text(with_value(file.read_text(), ["heartbeat"], BAD_TIMES[0]))

    outcome = cli("prune", "--older-than", "1d", "--yes")

    assert [line.split()[0] for line in outcome.lines] == ["ml/old"]
    assert "live.json is damaged" in outcome.err
    assert [run.name for run in Archive(store.url).runs()] == ["train"]


def litter(root):
    """Leave what Finder, Explorer, unzip and Jupyter leave, in every folder."""
    for path in list(root.rglob("*")):
        (path.parent / f"._{path.name}").write_bytes(APPLE_DOUBLE)
        for name in (".DS_Store", "Thumbs.db"):
            (path.parent / name).write_bytes(APPLE_DOUBLE)
        for name in ("__MACOSX", ".ipynb_checkpoints"):
            (path.parent / name).mkdir(exist_ok=True)
            (path.parent / name / f"._{path.name}").write_bytes(APPLE_DOUBLE)
    shutil.copytree(RECORDED / "ml", root / "__MACOSX", dirs_exist_ok=True)


def test_foreign_files_change_the_answer_of_no_command(root, cli, tmp_path):
    def answers(dest):
        commands = [["ls", "-o", "json"]]
        commands += [[name, "train", "-o", "json"] for name in ("ls", "spec", "events", "why")]
        commands += [["logs", "train"], ["verify", "train"]]
        said = [cli(*command) for command in commands]
        cli("report", "train", "-o", "-")
        cli("pull", "train", dest / "pulled")
        cli("export", "train", dest / "exported")
        files = {p.relative_to(dest): p.read_bytes() for p in dest.rglob("*") if p.is_file()}
        old = [line.split()[0] for line in cli("prune", "--older-than", "2999-01-01").lines]
        return said, files, old

    clean = answers(tmp_path / "clean")
    litter(root)

    assert answers(tmp_path / "littered") == clean
    assert sorted(clean[2]) == ["ml/chatty", "ml/train"]


def test_a_jobs_own_files_come_back_whatever_their_names(store, tmp_path):
    names = ["._model.json", ".DS_Store", "Thumbs.db", "__MACOSX/._a"]
    for name in names:
        (tmp_path / "out" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "out" / name).write_text(name)
    jobtape("run", "--run=mac", "--outputs=out", "--store", store.url, "true", cwd=tmp_path)

    Archive(store.url).run("mac").pull(tmp_path / "pulled")

    assert [(tmp_path / "pulled" / name).read_text() for name in names] == names
