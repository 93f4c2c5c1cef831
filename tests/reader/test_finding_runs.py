"""The filters of `ls`, and `stats`."""

import json
import time
from datetime import UTC, datetime, timedelta

import pandas
import pytest

from jobtape import Archive, UsageError
from jobtape_archive.format.files.summary import OutputsSummary, PartSummary
from tests.support.long_runs import Objects, short_run
from tests.support.pod_objects import api_job, api_pod, exited, owner, printed, record, waiting
from tests.support.records import NOON, stamped
from tests.support.runs import RecordedPod, Requests

CUDA = b"torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB"
ECC = b"RuntimeError: CUDA error: uncorrectable ECC error encountered"


def hours_ago(hours):
    return time.time() - hours * 3600 - NOON


@pytest.fixture(params=["unindexed", "indexed"])
def team(request, store, cli):
    vision, speech = {"team": "vision"}, {"team": "speech", "tier": "a"}
    short_run(store, "train-old", "failed", created=hours_ago(50), labels=vision)
    short_run(store, "train-a", "failed", created=hours_ago(9), labels=vision, last_words=CUDA)
    short_run(store, "train-a", created=hours_ago(8), labels=vision, submission="second")
    short_run(store, "etl", "failed", created=hours_ago(7), labels=speech, namespace="data")
    short_run(store, "serve", "running", created=hours_ago(100))
    if request.param == "indexed":
        cli("compact")


def names(outcome):
    return [line.split()[0] for line in outcome.lines[1:]]


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ([], "ml/serve ml/train-old ml/train-a@2 data/etl"),
        (["--attempts", "-n", "ml"], "ml/serve ml/train-old ml/train-a@1 ml/train-a@2"),
        (["--status", "failed", "--since", "12h"], "ml/train-a@1 data/etl"),
        (["--status", " Running, succeeded,"], "ml/serve ml/train-a@2"),
        (["--status", "running", "--status", "stopped"], "ml/serve"),
        (["--since", "7h30m"], "ml/serve data/etl"),
        (["--category", "gpu-out-of-memory"], "ml/train-a@1"),
        (["--category", "error", "--limit", "2"], "ml/train-a@1 data/etl"),
        (["--category", "missing-dependency", "--limit", "2"], "ml/train-old data/etl"),
        (["-l", "team=vision", "--status", "failed"], "ml/train-old ml/train-a@1"),
        (["-l", "team in (speech, audio),tier"], "data/etl"),
        (["-l", "team != vision"], "ml/serve data/etl"),
        (["-l", "!team"], "ml/serve"),
        (["-l", "team notin (vision),team==speech"], "data/etl"),
        (["train-*"], "ml/train-old ml/train-a@2"),
        (["d*/*"], "data/etl"),
        (["train-a", "--attempts"], "ml/train-a@1 ml/train-a@2"),
        (["--limit", "1"], "data/etl"),
    ],
)
def test_a_filter_looks_at_every_attempt(team, cli, flags, expected):
    assert names(cli("ls", *flags)) == expected.split()


def test_which_runs_failed_last_night_and_why_is_one_command(team, cli):
    flags = ("ls", "--status", "failed", "--since", "12h", "-l", "team=vision")

    head, row = map(str.split, cli(*flags).lines)
    [found] = json.loads(cli(*flags, "-o", "json").out)

    assert dict(zip(head, row, strict=True))["CAUSE"] == "gpu-out-of-memory"
    assert (found["attempt"], found["attempts"], found["labels"]) == (1, 2, {"team": "vision"})
    assert (found["cause"], found["key_line"]) == ("error", CUDA.decode())
    assert all(found[key] for key in ("fingerprint", "summary", "engine"))


def test_a_filter_that_finds_nothing_says_so(team, cli):
    outcome = cli("ls", "--status", "stopped")

    assert (outcome.out, "matches" in outcome.err) == (b"", True)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--status", "faild"], "Did you mean failed?"),
        (["--status", ""], "There is no status ''"),
        (["--category", "oom"], "Did you mean oom-killed?"),
        (["--since", "12"], "needs a unit"),
        (["-l", "team:vision"], "not a label selector"),
        (["-l", "team in (a"], "not a label selector"),
        (["-l", "a" * 5000], "Shorten it"),
        (["--limit", "0"], "Give a whole number of runs"),
        (["ml/*", "-n", "data"], "Leave -n out"),
    ],
)
def test_a_bad_filter_is_refused_before_any_request(cli, monkeypatch, flags, words):
    requests = Requests(monkeypatch)

    assert words in cli("ls", *flags, code=2).err
    assert requests.keys == []


def test_with_no_stored_diagnosis_the_newest_twenty_are_made(store, cli):
    objects = Objects()
    for number in range(23):
        short_run(objects, f"run-{number}", "failed", created=number)
    objects.write_files(store.url)

    listed, filtered = cli("ls"), cli("ls", "--category", "missing-dependency")

    assert [line.split()[-2] for line in listed.lines[1:]] == ["?"] * 3 + [
        "missing-dependency"
    ] * 20
    assert "No cause is shown for 3 attempts" in listed.err
    assert "Left out 3 attempts with no stored diagnosis" in filtered.err
    assert Archive(store.url).stats().categories[0]["failures"] == 23


def test_the_labels_of_an_older_record_come_from_its_objects(store, cli):
    job = api_job("train")
    job["metadata"]["labels"] = {"team": "vision", "tier": "of-the-job"}
    pod = api_pod(exited(0), labels={"tier": "a"}, controller=owner("Job", "train"))
    record(store, pod, around=[job], logs=[printed("done")], heard=60)

    for _ in ("unindexed", "indexed"):
        [row] = json.loads(cli("ls", "-o", "json", "-l", "team=vision").out)
        assert row["labels"] == {"team": "vision", "tier": "a"}
        cli("compact")


def test_a_run_that_cannot_start_shows_why(store, cli):
    record(store, api_pod(waiting("ImagePullBackOff", "no such image"), phase="Pending"))

    assert names(cli("ls", "--category", "image-pull")) == ["ml/train"]


def test_a_live_run_shows_how_long_it_has_been_silent(store, cli):
    pod = RecordedPod(store, created=hours_ago(5))
    pod.log().add(stamped([b"step 1"], time.time() - 2.5 * 3600))
    pod.log("jobtape").add(stamped([b"our own line"], time.time()))
    pod.save("running")
    short_run(store, "ended")

    ended, live = json.loads(cli("ls", "-o", "json").out)

    assert (ended["silent_seconds"], round(live["silent_seconds"], -2)) == (None, 9000)
    assert " 2h30m " in cli("ls").lines[-1]


def test_a_job_that_printed_at_its_last_heartbeat_is_not_called_silent(store, cli):
    pod = RecordedPod(store, created=hours_ago(5))
    pod.log().add(stamped([b"step 1"], time.time() - 52))
    pod.save("running", silent=50)

    assert 2 <= json.loads(cli("ls", "-o", "json").out)[0]["silent_seconds"] < 20


def test_a_pods_name_stands_for_its_attempt(store, cli):
    RecordedPod(store, "train-a-worker-0-x7k2p", run="train-a").save("failed")
    RecordedPod(store, "train-a-worker-0-b4n8q", run="train-a", submission="b", created=99).save()
    RecordedPod(store, "train-1").save()

    assert Archive(store.url).run("train-a-worker-0-x7k2p").attempt == 1
    assert (
        cli("ls", "ml/train-a-worker-0-b4n8q").lines[0] == "ml/train-a: succeeded, attempt 2 of 2"
    )
    assert "There is no run" in cli("ls", "train-a-worker-0-zzzzz", code=2).err
    RecordedPod(store, "train-1", namespace="prod").save()
    assert "Write ml/train-1 or prod/train-1" in cli("ls", "train-1", code=2).err


def test_pandas_gives_the_runs_as_columns(team, store):
    archive = Archive(store.url)

    frame = pandas.DataFrame(archive.runs(status="failed", since=timedelta(hours=12)))

    assert frame["name"].tolist() == ["train-a", "etl"]
    assert frame["category"].tolist() == ["gpu-out-of-memory", "missing-dependency"]
    assert (frame["created"] < datetime.now(UTC)).all()
    with pytest.raises(UsageError):
        archive.runs(limit="3")


def test_a_listed_attempt_reads_its_own_pods_and_logs(team, store):
    [run] = Archive(store.url).runs(category="gpu-out-of-memory")

    assert [pod.status for pod in run.pods] == ["failed"]
    assert [line.raw for line in run.logs()] == [CUDA + b"\n"]


def cluster_history(store, failures_on_the_bad_node):
    """Forty runs of two hours on eight GPUs. Each of five nodes has one that fails by itself."""
    objects = Objects()
    for number in range(40):
        is_bad_node, turn = number % 5 == 0, number // 5
        words = (
            CUDA if turn == 7 else ECC if is_bad_node and turn < failures_on_the_bad_node else b""
        )
        facts = {"node": f"node-{number % 5}", "gpus": 8, "lasted": 7200, "created": number}
        short_run(
            objects, f"r{number}", "failed" if words else "succeeded", last_words=words, **facts
        )
    objects.write_files(store.url)


def test_stats_add_up_failures_and_name_the_node_that_fails_too_often(store, cli):
    cluster_history(store, 6)

    found, text = json.loads(cli("stats", "-o", "json").out), cli("stats").out.decode()

    totals = [found[key] for key in ("attempts", "failures", "gpu_hours", "gpu_hours_lost")]
    assert totals == [40, 11, 640, 176]
    for groups in (found["categories"], found["fingerprints"]):
        assert [(x["category"], x["failures"], x["gpu_hours_lost"]) for x in groups] == [
            ("gpu-hardware", 6, 96),
            ("gpu-out-of-memory", 5, 80),
        ]
    assert [(x["node"], x["attempts"], x["failures"]) for x in found["nodes"]] == [("node-0", 8, 7)]
    assert "11 of 40 attempts failed. 176.0 of 640.0 GPU-hours were lost." in text
    assert "node-0" in text
    cli("compact")
    assert json.loads(cli("stats", "-o", "json").out) == found


def test_stats_name_no_node_for_what_chance_explains(store, cli):
    cluster_history(store, 2)

    assert "No node has more failures than expected." in cli("stats").lines
    assert Archive(store.url).stats(name="r1?").attempts == 10


def test_work_up_to_the_last_checkpoint_is_not_lost(store):
    saved = datetime.fromtimestamp(NOON + 3 * 3600, UTC)
    times = {"modified": saved, "seen": saved}
    part = PartSummary(
        name="step-1",
        generation="1",
        replica="main",
        writers=["main"],
        basis="marker",
        size=1,
        count=1,
        **times,
    )
    outputs = {"outputs": OutputsSummary(checkpoints=[part])}
    RecordedPod(store, gpus=4).save("failed", lasted=4 * 3600, fields=outputs)

    stats = Archive(store.url).stats()

    assert (stats.gpu_hours, stats.gpu_hours_lost) == (16, 4)
