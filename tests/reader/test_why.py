"""`why` on recorded objects. tests/cluster/ has the causes that a real pod can show."""

import json
import sys

import pytest

from jobtape_archive.store.client import open_store
from jobtape_reader.diagnosis.answer import verdict, why
from jobtape_reader.query.catalog import find_run
from tests.support.pod_objects import (
    api_event,
    api_job,
    api_pod,
    condition,
    container_status,
    exited,
    owner,
    printed,
    record,
    running,
    waiting,
)
from tests.support.processes import jobtape

JOB = {"batch.kubernetes.io/job-name": "train", "batch.kubernetes.io/controller-uid": "1"}
NCCL = "[rank0]:[E102] [Rank 0] Watchdog caught collective operation timeout: WorkNCCL(SeqNum=9)"
TRACEBACK = ("Traceback (most recent call last):", '  File "train.py"', "ValueError: bad batch")
# As the node controller, the taint manager, the pod collector and the kubelet write them.
NOT_READY = condition("Ready", "False", None, second=40)
TAINTED = condition(
    "DisruptionTarget", "True", "DeletionByTaintManager", "Taint manager: deleting", second=340
)
ORPHANED = condition("DisruptionTarget", "True", "DeletionByPodGC", "PodGC: node no longer exists")
SHUT_DOWN = {"reason": "Terminated", "message": "Pod was terminated in response to imminent node"}
LOST_TRACK = {"terminated": {"reason": "ContainerStatusUnknown", "exitCode": 137}}
REJECTED = {"reason": "OutOfmemory", "message": "Pod was rejected: Node didn't have enough"}


@pytest.fixture
def store(tmp_path):
    return open_store(str(tmp_path))


def answer(store):
    return why(find_run(store, "train"))


def replica(index, *statuses, name=None, **fields):
    labels = {**JOB, "batch.kubernetes.io/job-completion-index": str(index)}
    name, controller = name or f"p{index}", owner("Job", "train")
    return api_pod(*statuses, name=name, labels=labels, controller=controller, **fields)


ENDINGS = {
    "silent node": ([api_pod(running(), conditions=[NOT_READY])], "unknown", "node-lost"),
    "unreachable node": (
        [api_pod(running(), conditions=[NOT_READY, TAINTED], deleted=340), None],
        *("failed", "node-lost"),
    ),
    "tainted node": (
        [api_pod(exited(143, 341), conditions=[TAINTED], deleted=340), None],
        *("failed", "evicted"),
    ),
    "removed node": (
        [api_pod(running(), phase="Failed", conditions=[ORPHANED]), None],
        *("failed", "node-lost"),
    ),
    "shutdown": ([api_pod(exited(143), phase="Failed", **SHUT_DOWN)], "failed", "node-lost"),
    "lost container": ([api_pod(LOST_TRACK, phase="Failed")], "failed", "unknown"),
    "rebooted": ([api_pod(exited(255, reason="Unknown"), phase="Failed")], "failed", "unknown"),
    "vanished": ([None], "stopped", "unknown"),
    "failed, then drained": (
        [api_pod(exited(2)), api_pod(exited(2), conditions=[TAINTED], deleted=340), None],
        *("failed", "error"),
    ),
}


@pytest.mark.parametrize(("versions", "status", "cause"), ENDINGS.values(), ids=ENDINGS)
def test_the_pods_own_status_gives_the_cause(store, versions, status, cause):
    record(store, api_pod(running()), *versions, monitor_spec=False)

    found = answer(store)

    assert (found.status, found.cause, found.pod) == (status, cause, "train")
    assert "None" not in f"{found.summary} {found.remedy} {found.evidence}"


def test_a_pod_that_the_kubelet_turned_away_is_unschedulable(store):
    record(store, api_pod(phase="Failed", **REJECTED))

    assert (answer(store).status, answer(store).cause) == ("failed", "unschedulable")


def test_a_recorder_that_fell_silent_leaves_the_cause_unknown(store):
    record(store, api_pod(running()), heard=50, logs=[printed("step 1")])

    found = answer(store)

    assert (found.status, found.cause, found.last_lines) == ("unknown", "unknown", ["step 1"])
    assert "the pod's recorder was at 2026-01-02 03:00:50" in found.evidence[0]


def test_a_volume_that_cannot_be_mounted_is_named(store):
    pod = api_pod(waiting("ContainerCreating"), phase="Pending")
    record(store, pod, around=[api_event(pod, "FailedMount", 'configmap "data" not found')])

    assert answer(store).cause == "config-error"
    assert 'never started: configmap "data" not found' in answer(store).summary


def test_a_kill_that_no_event_explains_is_not_blamed_on_a_probe(store):
    record(store, api_pod(exited(137), main={"livenessProbe": {"exec": {}}}), monitor_spec=False)

    assert answer(store).cause == "error"
    assert "137 (SIGKILL)" in answer(store).summary
    assert "a failed probe" in answer(store).remedy


@pytest.mark.parametrize(
    ("code", "messages", "cause"),
    [
        (
            137,
            {"Killing": "Container main failed liveness probe, will be restarted"},
            "probe-failed",
        ),
        (137, {"Unhealthy": "Startup probe failed"}, "probe-failed"),
        (
            0,
            {"Unhealthy": "Liveness probe failed", "Killing": "Stopping container main"},
            "probe-failed",
        ),
        (1, {"Unhealthy": "Liveness probe failed"}, "error"),
        (137, {"Unhealthy": "Readiness probe failed"}, "error"),
    ],
)
def test_a_probe_is_blamed_only_where_it_had_the_container_killed(store, code, messages, cause):
    pod = api_pod(exited(code), main={"livenessProbe": {"exec": {}}})
    record(store, pod, around=[api_event(pod, *message) for message in messages.items()])

    assert (answer(store).status, answer(store).cause) == ("failed", cause)


def test_a_sidecar_that_was_stopped_with_the_unhealthy_container_blames_the_probe(store):
    pod = api_pod(running(), main={"livenessProbe": {"exec": {}}})
    said = {"Unhealthy": "Liveness probe failed", "Killing": "Stopping container main"}
    record(store, pod, around=[api_event(pod, *each) for each in said.items()], heard=6)

    assert (answer(store).status, answer(store).cause) == ("failed", "probe-failed")


def test_a_run_that_succeeded_on_a_retry_has_no_cause_and_lists_the_failure(store):
    record(store, replica(0, exited(1), name="first"))
    record(store, replica(0, exited(0, 40, started=30), name="second", created=20))

    found = answer(store)

    assert (found.status, found.cause, found.exit_code) == ("succeeded", "none", 0)
    assert [(failure.pod, failure.exit_code) for failure in found.retried] == [("first", 1)]


def test_the_replica_that_fell_silent_leads_those_that_timed_out_on_it(store):
    record(store, replica(0, exited(1, 600)), logs=[printed("step 9", NCCL, second=599)])
    record(store, replica(1, exited(137, 602), deleted=601), logs=[printed("step 9", second=31)])
    record(store, replica(2, exited(137, 602), deleted=601), logs=[printed("step 8", second=30)])

    found = answer(store)

    assert (found.cause, found.pod, found.last_lines) == ("unknown", "p2", ["step 8"])
    assert (found.category, found.replica) == ("hang", "main-2")
    assert "stopped printing first" in found.summary
    assert [failure.pod for failure in found.later] == ["p0", "p1"]


def test_the_replica_that_raised_leads_though_its_peer_exited_sooner(store):
    record(store, replica(0, exited(1, 20)), logs=[printed(NCCL, second=19)])
    record(store, replica(1, exited(1, 25)), logs=[printed(*TRACEBACK, second=18)])

    assert answer(store).pod == "p1"
    assert "ValueError: bad batch" in answer(store).summary


def test_a_replica_whose_recorder_stopped_leads_those_that_timed_out_on_it(store):
    record(store, replica(0, exited(1, 600)), logs=[printed(NCCL, second=599)])
    record(store, replica(1, running()), heard=30)

    assert (answer(store).cause, answer(store).pod) == ("unknown", "p1")


def test_within_one_second_the_logs_tell_who_was_first(store):
    record(store, replica(0, exited(1, 20)), logs=[printed("peer left", second=20.6)])
    record(store, replica(1, exited(1, 20)), logs=[printed("bad input", second=20.1)])

    assert answer(store).pod == "p1"


def test_a_pod_that_was_replaced_still_leads_those_that_it_took_down(store):
    record(store, replica(0, exited(137, 10, "OOMKilled"), name="first"))
    record(store, replica(0, exited(137, 16, started=13), name="second", created=12, deleted=15))
    record(store, replica(1, exited(1, 14)))

    assert (answer(store).cause, answer(store).pod) == ("oom-killed", "first")


def test_a_pod_deleted_long_before_is_not_blamed_for_an_error(store):
    record(store, replica(0, exited(143, 11), deleted=10), None)
    record(store, replica(1, exited(1, 500)))

    assert (answer(store).cause, answer(store).pod) == ("error", "p1")


DELETED_BY_JOB = api_event(api_job("train"), "SuccessfulDelete", "Deleted pod: p0", kind="Normal")
OUT_OF_RETRIES = condition("FailureTarget", "True", "BackoffLimitExceeded")


@pytest.mark.parametrize(
    ("around", "words"),
    [
        (
            [api_job("train", backoffLimit=1) | {"status": {"conditions": [OUT_OF_RETRIES]}}],
            "The retries ran out (backoffLimit is 1).",
        ),
        ([DELETED_BY_JOB], "the retries ran out, unless the Job had a deadline that passed."),
        ([], "most likely because the Job's retries ran out."),
        ([api_job("train", backoffLimit=6)], "exited with code 3."),
        ([api_event(api_job("train"), "SuccessfulCreate", "")], "exited with code 3."),
    ],
)
def test_that_the_retries_ran_out_is_said_as_surely_as_the_evidence_allows(store, around, words):
    status = container_status(running(11), restarts=1, last=exited(3))
    pod = replica(0, status, deleted=12, spec={"restartPolicy": "OnFailure"})
    record(store, pod, around=around, heard=13, logs=[printed("broken"), printed("starting")])

    found = answer(store)

    assert (found.status, found.cause, found.exit_code) == ("failed", "error", 3)
    assert found.summary.endswith(words)
    assert found.last_lines == ["broken"]


def test_the_retries_of_a_job_that_makes_a_pod_for_each_run_out_too(store):
    job = api_job("train", backoffLimit=1)
    record(store, replica(0, exited(1), name="first"), around=[job])
    record(store, replica(0, exited(2, 40, started=30), name="last", created=20), around=[job])

    assert (answer(store).pod, answer(store).exit_code) == ("last", 2)
    assert "retries ran out" in answer(store).summary


def test_the_states_alone_give_a_verdict(store):
    record(store, replica(0, exited(1, 12)))
    record(store, replica(1, exited(137, 10, "OOMKilled")))

    found = verdict((pod.info, pod.state) for pod in find_run(store, "train").pods)

    assert (found.status, found.cause, found.pod) == ("failed", "oom-killed", "p1")


def test_the_command_prints_nothing_that_drives_a_terminal_or_gives_a_secret_away(store, tmp_path):
    pod = api_pod(exited(1, message="bye \x1b]0;title\x07\x9b2J"))
    record(store, pod, logs=[printed("HF_TOKEN=made-up-token", "\x1b[2Jlast words")])

    text = jobtape("why", "train", "--store", tmp_path).stdout.decode()
    as_json = jobtape("why", "ml/train", "--store", tmp_path, "-o", "json").stdout

    assert text.startswith("ml/train: failed (error)\n")
    assert "  HF_TOKEN=[redacted]\n  last words\n" in text
    assert text.replace("\n", "").isprintable()
    assert as_json.isascii()
    assert json.loads(as_json).items() >= {"container": "main", "exit_code": 1}.items()


def test_a_damaged_record_still_gives_an_answer_and_says_so(store, tmp_path):
    record(store, api_pod(exited(1)), logs=[printed("lost")])
    for file in tmp_path.rglob("*.zst"):
        file.write_bytes(file.read_bytes()[:-3])

    found = answer(store)

    assert found.cause == "error"
    assert "The end of the pod's log is missing from the record." in found.evidence
    assert "is damaged" in found.evidence[-1]


@pytest.mark.parametrize(
    ("command", "cause", "words"),
    [
        (
            ["sh", "-c", f"{sys.executable} -c 1/0 2>&1"],
            "error",
            "ZeroDivisionError: division by zero",
        ),
        (["true"], "none", "succeeded"),
        (["/no/such/program"], "start-error", "could not be started"),
    ],
)
def test_a_local_process_has_a_cause(store, tmp_path, command, cause, words):
    jobtape("run", "--run", "train", "--store", tmp_path, "--", *command, check=False)

    assert answer(store).cause == cause
    assert words in answer(store).summary


def test_a_damaged_segment_of_the_last_lines_is_named(store, tmp_path):
    record(store, api_pod(exited(1), phase="Failed"), logs=[printed("the end")])
    [segment] = tmp_path.glob("**/logs/**/00000000-*.zst")
    segment.write_bytes(b"junk")

    assert any(f"{segment.name} is damaged" in fact for fact in answer(store).evidence)


def test_a_kill_is_not_put_down_to_an_exception_that_was_only_logged(store):
    record(store, api_pod(exited(137), phase="Failed"), logs=[printed(*TRACEBACK, "step 2")])

    found = answer(store)

    assert "raised" not in found.summary
    assert found.remedy.startswith("The process was killed")


def test_a_retry_that_is_running_does_not_deny_the_failure_before_it(store):
    record(store, replica(0, exited(1), phase="Failed"))
    record(store, replica(0, running(31), name="retry", created=30))

    assert answer(store).summary == "Nothing has failed since the last retry."
