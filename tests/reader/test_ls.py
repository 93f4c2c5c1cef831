import json
import re

import pytest

from jobtape_archive.model.pods import ContainerState, Exit
from jobtape_archive.store.client import open_store
from tests.support.processes import jobtape
from tests.support.records import stamped
from tests.support.runs import RecordedPod, Requests, at, command_line


def listed(cli, *args):
    return json.loads(cli("ls", *args, "-o", "json").out)


@pytest.fixture
def retried_run(store):
    RecordedPod(store, "t-10", "worker-10", gpus=8).printed(b"a").save(lasted=125)
    RecordedPod(store, "t-2", "worker-2", gpus=8).printed(b"a").save("failed", lasted=20)
    retry = RecordedPod(store, "t-2b", "worker-2", created=30, gpus=8)
    retry.printed(b"a").printed(b"b", instance=1).save()


def test_runs_are_listed_with_the_newest_last(cli, store, retried_run):
    RecordedPod(store, namespace="prod", run="etl", created=-5).save("failed")

    header, older, newer = (line.split() for line in cli("ls").lines)

    assert " ".join(header) == "RUN STATUS AGE DURATION REPLICAS GPUS LOGS SILENT CAUSE CHECKPOINT"
    assert older[:2] + older[3:] == [
        "prod/etl",
        "failed",
        "1m",
        "1",
        "0",
        "none",
        "-",
        "error",
        "-",
    ]
    assert newer[:2] + newer[3:] == ["ml/train", "succeeded", "2m5s", "2", "16", "complete", *"---"]
    assert [run["name"] for run in listed(cli, "-n", "prod")] == ["etl"]


def test_a_runs_json_has_the_documented_fields(cli, retried_run):
    assert listed(cli) == [
        {
            "namespace": "ml",
            "name": "train",
            "attempt": 1,
            "attempts": 1,
            "status": "succeeded",
            "created": "2026-01-01T12:00:00Z",
            "started": "2026-01-01T12:00:00Z",
            "finished": "2026-01-01T12:02:05Z",
            "duration_seconds": 125,
            "replicas": 2,
            "gpus": 16,
            "completeness": "complete",
            "last_checkpoint": None,
            "checkpoint_time": None,
            "checkpoint_is_guess": None,
            "stalled": False,
            "stalled_since": None,
            "silent_since": None,
            "silent_seconds": None,
            "labels": {},
            "cause": "none",
            "category": "none",
            **dict.fromkeys(("confidence", "summary", "key_line", "fingerprint", "domain")),
            **dict.fromkeys(("retry", "replica", "node", "engine")),
        }
    ]


def test_a_runs_pods_are_listed_by_replica(cli, retried_run):
    pods = listed(cli, "train", "-n", "ml")

    assert [(pod["name"], pod["status"], pod["exit_code"], pod["restarts"]) for pod in pods] == [
        ("t-2", "failed", 1, 0),
        ("t-2b", "succeeded", 0, 1),
        ("t-10", "succeeded", 0, 0),
    ]
    title, _, _, first, *_ = cli("ls", "train").lines
    assert title == "ml/train: succeeded"
    assert first.split()[:5] == ["t-2", "worker-2", "failed", "1", "0"]


def test_the_last_checkpoint_is_shown_with_its_age_and_as_a_guess_without_a_marker(
    cli, store, tmp_path
):
    flags = ["--store", store.url, "--run", "local", "--outputs", "out", "--checkpoints", "*.pt"]
    jobtape("run", *flags, "--", "sh", "-c", "mkdir -p out; echo 1 > out/1.pt", cwd=tmp_path)

    for line in (cli("ls").lines[1], cli("ls", "local").lines[0]):
        assert re.search(r" 1\.pt, \w+ ago \(guess\)$", line)
    assert listed(cli, "local")[0]["last_checkpoint"] == "1.pt"


def test_pods_with_no_index_count_as_replicas_only_side_by_side(cli, store):
    for name, created in [("a", 0), ("b", 0), ("retry", 70)]:
        RecordedPod(store, name, created=created).save("failed")

    assert listed(cli)[0]["replicas"] == 2


SECOND_PODS = {
    "complete": lambda pod: pod.save("stopped", started=None),  # it never had a log
    "open": lambda pod: pod.printed(b"set up", container="init").save("building"),
    "unproved": lambda pod: (pod.log().seam().add(stamped([b"b"])).end(), pod.save()),
    "gaps": lambda pod: (pod.log().gap().end(), pod.save()),
    "unknown": lambda pod: pod.save(),  # it ran, and its log was not recorded
}


@pytest.mark.parametrize("state", SECOND_PODS)
def test_a_run_is_as_complete_as_its_worst_log(cli, store, state):
    RecordedPod(store).printed(b"a").save()
    SECOND_PODS[state](RecordedPod(store, "second", "other"))

    assert listed(cli)[0]["completeness"] == state


def test_a_pod_whose_recorder_died_between_two_containers_is_not_called_complete(cli, store):
    RecordedPod(store).printed(b"set up", container="init").save("building", silent=3600)

    assert [listed(cli)[0][key] for key in ("status", "completeness")] == ["unknown", "unknown"]


def test_an_empty_store_is_an_empty_list_and_a_message(cli, store):
    assert cli("ls") == (0, b"", f"No runs in {store.url}.")
    assert listed(cli) == []


def test_what_a_file_manager_left_in_the_store_is_ignored(cli, tmp_path, retried_run):
    before = listed(cli)
    for folder in ("", "ml", "ml/train", "ml/train/pods", "lost+found/x", "ml/empty/pods"):
        (tmp_path / "store" / folder).mkdir(parents=True, exist_ok=True)
        (tmp_path / "store" / folder / ".DS_Store").touch()

    assert listed(cli) == before


def test_names_cannot_drive_the_terminal(cli, store):
    RecordedPod(store).save(node="evil\x1b[2J\nnode")

    assert cli("ls", "train").lines[-1].endswith("evil node")


def test_a_listing_on_minio_makes_three_requests_a_run_in_parallel_and_reads_no_log(
    minio, monkeypatch, capsysbinary, caplog
):
    for name, value in minio.env.items():
        monkeypatch.setenv(name, value)
    store = open_store(f"{minio.url}/listing")
    for number in range(30):
        RecordedPod(store, run=f"run-{number}").printed(b"a").save()
    requests = Requests(monkeypatch)

    rows = command_line(store, monkeypatch, capsysbinary, caplog)("ls").lines[1:]

    assert len(rows) == 30
    assert len(requests.keys) == 4 + 3 * 30  # the namespaces, the names and the index come first
    assert requests.most_at_once > 8
    assert not any("/logs" in key for key in requests.keys)


def test_a_container_that_ran_unrecorded_is_a_gap(cli, store):
    ran = ContainerState(name="helper", exits=[Exit(instance=0, code=0, started=at(1))])
    RecordedPod(store).printed(b"a").save(containers=[ran])

    assert listed(cli)[0]["completeness"] == "gaps"
    assert cli("logs", "train", "-c", "helper").lines[0].startswith("main * gap")
