import json
import shutil
from pathlib import Path

import pytest

from jobtape_archive.errors import UsageError
from jobtape_archive.model.pods import StatusChange
from jobtape_archive.store.client import open_store
from jobtape_reader.query.catalog import find_run
from jobtape_reader.query.names import RunNotFoundError
from tests.support.runs import RecordedPod, at, list_runs


def names(run):
    return [pod.info.name for pod in run.pods]


def test_a_name_submitted_again_is_a_new_attempt_and_a_retry_is_not(store):
    RecordedPod(store, "z-first").save("failed")
    RecordedPod(store, "a-retry", created=70).save()
    RecordedPod(store, "again", created=200, submission="second").save("failed")

    first, newest = find_run(store, "ml/train@1"), find_run(store, "train")

    assert (names(first), first.status, first.attempt) == (["z-first", "a-retry"], "succeeded", 1)
    assert (names(newest), newest.status, newest.attempt) == (["again"], "failed", 2)
    assert [run.full_name for run in list_runs(store)] == ["ml/train@2"]


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("trian", "Did you mean ml/train or prod/train?"),
        ("prod/trian", "Did you mean prod/train or ml/train?"),
        ("dev/tokenize-wikipedia", "Did you mean ml/tokenize-wikipedia?"),
        ("train-worker-0-x7k2p", "Did you mean ml/train or prod/train?"),
        ("wiki", "Did you mean ml/tokenize-wikipedia?"),
        ("train", "Write ml/train or prod/train."),
        ("ml/train@2", "The newest is train@1."),
        ("zzz", "`jobtape ls` lists the runs in that store."),
    ],
)
def test_a_misspelt_or_ambiguous_name_gets_the_nearest_names(store, typed, message):
    for namespace, run in [("ml", "train"), ("prod", "train"), ("ml", "tokenize-wikipedia")]:
        RecordedPod(store, namespace=namespace, run=run).save()

    with pytest.raises(RunNotFoundError) as refusal:
        find_run(store, typed)

    assert message in str(refusal.value)


@pytest.mark.parametrize(
    "typed", ["", "../train", "ml/..", "a/b/c", "/train", "train@0", "train@x", "a\nb", "x" * 999]
)
def test_what_is_no_name_is_refused(store, typed):
    with pytest.raises(UsageError, match="Write NAME or NAMESPACE/NAME"):
        find_run(store, typed)


def test_a_store_for_each_namespace_needs_the_namespace(tmp_path):
    store = open_store(f"{tmp_path}/runs-{{namespace}}")
    RecordedPod(store).save()

    assert find_run(store, "ml/train").status == list_runs(store, "ml")[0].status == "succeeded"
    with pytest.raises(RunNotFoundError, match="Did you mean ml/train"):
        find_run(store, "ml/trian")
    with pytest.raises(UsageError, match="NAMESPACE/NAME"):
        find_run(store, "train")


@pytest.mark.parametrize(
    ("status", "silent", "closed", "reads_as", "recording"),
    [
        ("running", 0, False, "running", True),
        ("running", 600, False, "unknown", False),
        ("running", 0, True, "running", False),
        ("running", 600, True, "unknown", False),
        ("failed", 600, False, "failed", False),
        (None, 0, False, "unknown", True),
    ],
)
def test_an_open_pod_reads_as_unknown_once_its_heartbeats_stop(
    store, status, silent, closed, reads_as, recording
):
    RecordedPod(store).save(status, silent=silent, fields={"closed": closed})

    run = find_run(store, "train")

    assert (run.status, run.pods[0].status, run.recording) == (reads_as, reads_as, recording)


def test_a_pod_whose_sidecar_closed_while_it_was_being_deleted_is_stopped_at_once(store):
    RecordedPod(store).save("running", deleted=at(5), fields={"closed": True})

    assert find_run(store, "train").status == "stopped"


def test_the_writer_that_saw_the_exit_code_wins_over_newer_ones(store):
    built, ran, failed = (
        StatusChange(time=at(time), status=status)
        for time, status in enumerate(["building", "running", "failed"])
    )
    pod = RecordedPod(store)
    pod.save("failed", writer="collector", silent=9, exit_code=137, changes=[ran, failed])
    pod.save("running", writer="sidecar", silent=5, changes=[built, ran])
    pod.save("stopped", writer="late", gone=True)

    [state] = [pod.state for pod in find_run(store, "train").pods]

    assert (state.status, state.exit_code, state.gone) == ("failed", 137, True)
    assert state.changes == [built, ran, failed]


def test_a_pod_with_no_writers_file_is_listed_and_its_log_is_read(store, cli):
    RecordedPod(store).printed(b"a", b"b")

    run = find_run(store, "train")

    assert (names(run), run.status, run.damaged) == (["train-0"], "unknown", [])
    assert cli("logs", "train").lines == ["main | a", "main | b"]


def test_a_run_that_was_moved_to_another_name_still_reads(store, cli):
    RecordedPod(store).printed(b"a").save()
    shutil.move(f"{store.url}/ml/train", f"{store.url}/ml/kept")

    assert cli("logs", "kept").lines == ["main | a"]


@pytest.mark.parametrize("broken", [["pod.json"], ["test.json"], ["pod.json", "test.json"]])
def test_a_damaged_document_is_named_and_the_rest_is_shown(store, cli, broken):
    pod = RecordedPod(store).printed(b"a").save()
    RecordedPod(store, "train-1", "other").printed(b"b").save()
    for name in broken:
        next(Path(store.url, pod.info.folder).rglob(name)).write_bytes(b'{"form')

    listed, printed = (
        cli("ls", "train", "-o", "json", code=1),
        cli("logs", "train", "-oraw", code=1),
    )

    assert sorted(pod["name"] for pod in json.loads(listed.out)) == ["train-0", "train-1"]
    assert sorted(printed.lines) == ["a", "b"]
    assert all(f"{name} is damaged" in x.err for name in broken for x in (listed, printed))


@pytest.mark.parametrize("command", ["ls", "ls train", "logs train"])
def test_a_newer_format_is_refused_with_advice_to_upgrade(store, cli, command):
    RecordedPod(store).printed(b"a").save()
    for path in Path(store.url).rglob("*.json"):
        path.write_text(json.dumps({"format": 2, "something": "new"}))

    outcome = cli(*command.split(), code=1)

    assert outcome.out == b""
    assert "Upgrade jobtape" in outcome.err


def test_a_name_that_is_suggested_cannot_drive_the_terminal(cli, store):
    RecordedPod(store, run="tr\x1b[2Jain").save()
    RecordedPod(store, "p\x1b[2J", run="other").save()

    assert "Did you mean ml/train?" in cli("logs", "train", code=2).err
    assert "names are: p." in cli("logs", "other", "--pod", "x", code=2).err
