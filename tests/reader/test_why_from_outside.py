"""What an owner, a queue or an autoscaler says of a pod's end."""

import json

import pytest

from jobtape_reader.diagnosis.answer import why
from jobtape_reader.query.catalog import find_run
from tests.support.pod_objects import (
    api_event,
    api_job,
    api_pod,
    condition,
    exited,
    owner,
    record,
    running,
    uid_of,
)

BATCH = "batch.kubernetes.io/"
JOB = {BATCH + "job-name": "train", BATCH + "controller-uid": uid_of("train")}
JOB_SET = {"jobset.sigs.k8s.io/jobset-name": "train", "jobset.sigs.k8s.io/jobset-uid": "set"}
DRAINED = [condition("DisruptionTarget", "True", "EvictionByEvictionAPI", second=8)]
MADE_ROOM = "Preempted to accommodate a workload (UID: 1) due to prioritization in the ClusterQueue"


def answer(store):
    return why(find_run(store, "train"))


def of_job(name, state, index=None, labels=JOB, **fields):
    indexes = {} if index is None else {BATCH + "job-completion-index": str(index)}
    return api_pod(
        state, name=name, labels=labels | indexes, controller=owner("Job", "train"), **fields
    )


def job_with(kind):
    return api_job("train") | {"status": {"conditions": [condition(kind, "True", "SuccessPolicy")]}}


def test_a_replacement_of_a_pod_that_is_still_ending_is_no_second_replica(store, cli):
    gpus = {"main": {"resources": {"limits": {"nvidia.com/gpu": "8"}}}}
    record(store, of_job("first", exited(143, finished=30), deleted=10, **gpus), None)
    record(store, of_job("second", exited(0, 50, started=11), created=10, **gpus))

    [run] = json.loads(cli("ls", "-o", "json").out)

    assert (run["status"], run["replicas"], run["gpus"]) == ("succeeded", 1, 8)


@pytest.mark.parametrize("labels", [JOB, JOB | JOB_SET], ids=["job", "job of a jobset"])
@pytest.mark.parametrize(
    ("verdict", "status"),
    [
        (job_with("SuccessCriteriaMet"), "succeeded"),
        (job_with("Complete"), "succeeded"),
        (api_event(api_job("train"), "Completed", "Job completed", kind="Normal"), "succeeded"),
        (api_job("train"), "stopped"),
    ],
)
def test_a_pod_that_its_job_no_longer_needs_does_not_spoil_the_run(store, labels, verdict, status):
    record(store, of_job("p0", exited(0), 0, labels))
    record(store, of_job("p1", exited(143, 12), 1, labels, deleted=11), None, around=[verdict])

    assert answer(store).status == status


@pytest.mark.parametrize(("labels", "status"), [(JOB, "succeeded"), (JOB | JOB_SET, "failed")])
def test_only_the_workloads_own_verdict_covers_the_pods_that_did_not_hear_it(store, labels, status):
    record(store, of_job("p1", exited(1, 5), 1, labels))
    record(store, of_job("p0", exited(0), 0, labels), around=[job_with("Complete")])

    assert answer(store).status == status


@pytest.mark.parametrize(
    ("reason", "message", "conditions"),
    [
        ("Evicted", "Evicted pod: Underutilized", DRAINED),
        ("Evicted", "Evicted pod", []),
        ("Evicted", "Rebalanced", DRAINED),
        ("Disrupted", "Deleting the pod to accommodate the terminationTime of the node", []),
    ],
)
def test_an_autoscalers_eviction_is_a_drain(store, reason, message, conditions):
    pod = api_pod(exited(143), deleted=8, conditions=conditions)
    record(store, pod, None, around=[api_event(pod, reason, message, second=8, kind="Normal")])

    found = answer(store)

    assert (found.status, found.cause) == ("failed", "evicted")
    assert ("node drain" in found.summary, "memory" in found.remedy) == (True, False)


def test_the_kubelets_eviction_is_no_drain_though_a_drain_follows(store):
    low = {"reason": "Evicted", "message": "The node was low on resource: memory."}
    pod = api_pod(exited(137), phase="Failed", deleted=99, conditions=DRAINED, **low)
    record(store, pod, None, around=[api_event(pod, **low)])

    assert "memory" in answer(store).remedy


@pytest.mark.parametrize(
    ("reason", "message", "status", "cause"),
    [
        ("WorkloadEvictedDueToPreempted", "", "failed", "preempted"),
        ("StoppedByKueue", MADE_ROOM, "failed", "preempted"),
        ("WorkloadEvicted", MADE_ROOM, "failed", "preempted"),
        ("WorkloadEvictedDueToPodsReadyTimeout", "Exceeded the timeout", "stopped", "deleted"),
    ],
)
def test_kueue_says_why_it_stops_a_plain_pod(store, reason, message, status, cause):
    conditions = [condition("TerminationTarget", "True", reason, message, second=8)]
    record(store, api_pod(running()), api_pod(exited(143), deleted=8, conditions=conditions), None)

    found = answer(store)

    assert (found.status, found.cause) == (status, cause)
    assert cause == "preempted" or f"stopped by Kueue: {message}." in found.summary


def test_kueues_event_alone_shows_a_preemption(store):
    pod = api_pod(exited(143), deleted=8)
    record(store, pod, None, around=[api_event(pod, "Stopped", MADE_ROOM, kind="Normal")])

    assert answer(store).cause == "preempted"


def test_a_retried_pod_is_blamed_for_the_error_of_another_replica_of_the_same_name(store):
    record(store, of_job("hog", exited(137, 10, reason="OOMKilled")))
    record(store, of_job("peer", exited(1, 20)))
    record(store, of_job("retry", running(13), created=12))

    assert (answer(store).pod, answer(store).cause) == ("hog", "oom-killed")
