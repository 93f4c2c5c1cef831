"""The index makes `ls` cheap, and is never the only copy of anything."""

import json
import shutil
from pathlib import Path

import pytest

from jobtape import Archive
from jobtape.recorders.writer_file import WriterFile
from jobtape_archive.common import clock
from jobtape_archive.format.index import files
from jobtape_archive.format.index.rosters import roster_key
from jobtape_archive.model.pods import PodState
from jobtape_archive.store.blocking import wait
from jobtape_reader.diagnosis import answer, engine
from jobtape_reader.runs.diagnoses import Diagnoses
from jobtape_reader.runs.indexer import Indexer
from tests.support.clock import SteppedClock
from tests.support.long_runs import Objects, short_run, wide_run
from tests.support.runs import RecordedPod, Requests

RULES = "- pattern: No module named\n  category: bad-data\n  remedy: Ask the data team.\n"


def rows(cli, *flags):
    return json.loads(cli("ls", "-o", "json", *flags).out)


def statuses(cli, *flags):
    return {f"{row['name']}@{row['attempt']}": row["status"] for row in rows(cli, *flags)}


def start_recording(store, pod, status="running", closed=False):
    """Write a writer's file as this release does."""
    wait(WriterFile(store, pod.info, "sidecar", 10).write(PodState(status=status), closed=closed))


@pytest.fixture
def index(store):
    return Path(store.url, "ml/.index")


@pytest.fixture
def indexed(store, cli):
    short_run(store, "good")
    short_run(store, "bad", "failed", created=10)
    cli("compact")


def test_only_the_runs_that_the_index_cannot_vouch_for_are_read(store, cli, monkeypatch):
    objects = Objects()
    for number in range(60):
        short_run(objects, f"old-{number}", "failed" if number % 2 else "succeeded")
    short_run(objects, "live", "running")
    objects.write_files(store.url)
    cli("compact")
    short_run(store, "new")
    requests = Requests(monkeypatch)

    listed = rows(cli)

    assert len(listed) == 62
    assert sum(row["category"] == "missing-dependency" for row in listed) == 30
    assert len(requests.keys) == 5 + 2 * 3  # the namespaces, the names, and three for the index


def test_a_listing_is_the_same_with_the_index_without_it_and_refreshed(store, cli, index):
    short_run(store, "good", labels={"team": "vision"}, gpus=2)
    short_run(store, "bad", "failed")
    short_run(store, "bad", submission="second", created=100)
    before = rows(cli, "--attempts")

    assert json.loads(cli("compact", "-o", "json").out) == {
        "runs": 2,
        "diagnosed": 1,
        "packs": 3,
        "objects_packed": 6,
    }
    assert b"Objects packed: 0. Packs written: 0." in cli("compact").out
    assert rows(cli, "--attempts") == rows(cli, "--attempts", "--refresh") == before
    shutil.rmtree(index)
    assert rows(cli, "--attempts") == before


def test_ls_says_how_old_the_index_is_unless_it_used_none(store, cli):
    short_run(store, "good")
    assert cli("ls").err == ""
    cli("compact")

    assert "The index is 0s old" in cli("ls").err.replace("1s", "0s")
    assert cli("ls", "--refresh").err == cli("ls", "good").err == ""


def test_a_run_that_is_copied_in_is_listed_and_one_that_is_removed_is_not(indexed, store, cli):
    Path(store.url, "ml/good").rename(Path(store.url, "ml/moved"))

    assert statuses(cli) == {"moved@1": "succeeded", "bad@1": "failed"}


def test_a_new_attempt_by_this_release_shows_at_once(indexed, store, cli, index):
    start_recording(store, RecordedPod(store, run="bad", submission="second", created=100))

    assert statuses(cli)["bad@2"] == "running"
    cli("compact")
    assert statuses(cli)["bad@2"] == "running"
    assert not (index / "changed").exists()


def test_a_new_attempt_by_the_last_release_shows_on_refresh_and_after_compact(indexed, store, cli):
    short_run(store, "bad", submission="second", created=100)

    assert statuses(cli, "--refresh")["bad@2"] == "succeeded"
    assert statuses(cli, "bad", "--attempts") == {"bad@1": "failed", "bad@2": "succeeded"}
    assert "attempt 2 of 2" in cli("ls", "bad").lines[0]
    cli("compact")
    assert statuses(cli)["bad@2"] == "succeeded"


def test_a_recorder_leaves_no_mark_where_there_is_no_index(store, index):
    start_recording(store, RecordedPod(store))

    assert not index.exists()


def test_prune_goes_by_the_runs_themselves_and_takes_them_out_of_the_index(
    indexed, store, cli, index
):
    live = RecordedPod(store, run="bad", submission="second", created=100).save("running")

    assert cli("prune", "--older-than", "0s", "--yes").lines[0].startswith("ml/good ")
    assert list(wait(files.load_index(store, "ml")).runs) == ["bad"]

    live.save("failed")
    cli("prune", "--older-than", "0s", "--yes")
    assert list(Path(store.url).iterdir()) == []


@pytest.mark.parametrize("content", [b"", b"not zstd", b"\x28\xb5\x2f\xfd\x00"])
def test_a_damaged_index_costs_only_time_and_compact_mends_it(indexed, cli, index, content):
    expected = rows(cli)
    [file] = index.glob("runs/*")
    file.write_bytes(content)

    assert rows(cli) == expected
    assert "`jobtape compact` rebuilds the index" in cli("ls").err
    cli("compact")
    assert (rows(cli), file.exists()) == (expected, False)


def test_a_run_with_a_damaged_writers_file_is_named_by_each_listing(store, cli):
    pod = short_run(store, "bad")
    Path(store.url, pod.info.folder, "writers/other.json").write_text("{")
    cli("compact", code=1)

    assert "other.json is damaged" in cli("ls", code=1).err


def test_a_large_index_is_several_files(store, cli, index, monkeypatch):
    monkeypatch.setattr(files, "_ATTEMPTS_IN_A_FILE", 2)
    for number in range(5):
        short_run(store, f"run-{number}")
    cli("compact")
    requests = Requests(monkeypatch)

    assert (len(rows(cli)), len(list(index.glob("runs/*")))) == (5, 3)
    assert not any("/pods" in key for key in requests.keys)


def test_a_lost_run_is_indexed_only_after_an_hour(store, cli):
    RecordedPod(store, run="quiet").save("running", silent=600)
    RecordedPod(store, run="lost").save("running", silent=4000)
    cli("compact")

    assert list(wait(files.load_index(store, "ml")).trusted()) == ["lost"]


def test_compact_diagnoses_again_only_for_another_engine_or_other_rules(
    indexed, store, cli, tmp_path, monkeypatch
):
    (rules := tmp_path / "rules.yaml").write_text(RULES)
    archive = Archive(store.url)

    assert archive.compact().diagnosed == 0
    assert archive.compact(rules=rules).diagnosed == 1
    assert rows(cli)[1]["category"] == "bad-data"
    monkeypatch.setattr(engine, "_without_rules", lambda: "9.9")
    assert archive.compact().diagnosed == 1
    assert [rows(cli)[1][key] for key in ("category", "engine")] == ["missing-dependency", "9.9"]


@pytest.fixture
def wide(store):
    wide_run(objects := Objects(), 40)
    objects.write_files(store.url)


@pytest.mark.parametrize("command", ["why ml/wide -o json", "ls ml/wide -o json", "why ml/wide"])
def test_a_compacted_run_of_many_pods_takes_three_requests(wide, cli, monkeypatch, command):
    before = cli(*command.split())
    cli("compact")
    requests = Requests(monkeypatch)

    assert cli(*command.split()) == before
    assert len(requests.keys) == 3


def test_a_stored_answer_gives_way_to_other_rules(wide, cli, tmp_path):
    (rules := tmp_path / "rules.yaml").write_text(RULES)
    cli("compact")

    assert (
        json.loads(cli("why", "wide", "-o", "json", "--rules", rules).out)["category"] == "bad-data"
    )


def test_a_new_pod_or_a_new_writer_shows_through_the_roster(wide, store, cli, monkeypatch):
    cli("compact")
    RecordedPod(store, "wide-0", "worker-0", run="wide", created=100).save("running")
    start_recording(store, RecordedPod(store, "wide-1", "worker-1", run="wide"), "running")
    diagnosed = []
    monkeypatch.setattr(answer, "add_usage", lambda _, run: diagnosed.append(run))

    pods = rows(cli, "wide")
    run = Archive(store.url).run("wide")
    run.why()

    assert [pod["status"] for pod in pods[:2]] == ["failed", "running"]
    [record] = diagnosed
    assert [len(pod.writers) for pod in record.pods if pod.info.name == "wide-1"] == [2]


def test_a_quick_pass_of_the_indexer_reads_a_roster_once(wide, store, cli, monkeypatch):
    cli("compact")
    indexer = Indexer(store, "ml", Diagnoses(store))
    wait(indexer.begin())
    requests = Requests(monkeypatch)

    entry = wait(indexer.enter("wide", wait(indexer.read("wide"))))

    assert entry.is_settled
    assert requests.keys.count(roster_key("ml", "wide")) == 1


def test_verify_and_refresh_read_each_pod_itself(wide, store, cli):
    cli("compact")
    next(Path(store.url).glob("ml/wide/pods/*/writers/*")).write_text("{")

    assert "is damaged" in cli("verify", "wide", code=1).out.decode()
    assert "is damaged" in cli("ls", "wide", "--refresh", code=1).err


def test_a_roster_that_the_last_release_left_behind_is_cleared_away(wide, store, cli):
    cli("compact")
    shutil.rmtree(Path(store.url, "ml/wide"))

    assert rows(cli) == []
    cli("compact", "-n", "ml")
    assert list(Path(store.url).iterdir()) == []


def test_rules_or_a_refresh_renew_a_stored_diagnosis(indexed, cli, tmp_path, monkeypatch):
    (rules := tmp_path / "rules.yaml").write_text(RULES)

    assert statuses(cli, "--rules", rules, "--category", "bad-data") == {"bad@1": "failed"}
    monkeypatch.setattr(engine, "_without_rules", lambda: "9.9")
    assert [rows(cli, *flags)[1]["engine"] == "9.9" for flags in ([], ["--refresh"])] == [
        False,
        True,
    ]


def test_prune_leaves_the_index_as_old_as_it_was(indexed, store, cli):
    short_run(store, "live", "running")
    written = wait(files.load_index(store, "ml")).written

    cli("prune", "--older-than", "0s", "--yes")

    assert wait(files.load_index(store, "ml")).written == written


def test_an_index_from_a_clock_that_is_ahead_is_still_renewed(store, cli):
    short_run(store, "train")
    with clock.use(ahead := SteppedClock()):
        ahead.step(3600)
        cli("compact")
    short_run(store, "train", "failed", submission="second", created=100)

    cli("compact")

    assert statuses(cli) == {"train@2": "failed"}


def test_a_lost_pod_that_comes_back_shows_through_the_roster(wide, store, cli):
    lost = RecordedPod(store, "wide-x", "chief", run="wide").save("running", silent=4000)
    cli("compact")

    lost.save("succeeded")

    assert rows(cli, "wide")[0]["status"] == "succeeded"


def test_compact_leaves_the_folders_of_others_alone(store, cli):
    Path(store.url, "datasets/imagenet").mkdir(parents=True)
    Path(store.url, "datasets/imagenet/stall.json").touch()

    cli("compact")

    assert [path.name for path in Path(store.url).rglob("*")] == [
        "datasets",
        "imagenet",
        "stall.json",
    ]
