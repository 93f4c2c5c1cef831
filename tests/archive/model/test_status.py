import pytest

from jobtape_archive.model.causes import diagnose
from jobtape_archive.model.pods import Note, PodState
from jobtape_archive.model.restarts import job_has_ended
from jobtape_archive.model.runs import run_status
from jobtape_archive.model.status import unwatched_status
from tests.support.pod_objects import (
    api_pod,
    at,
    condition,
    container_status,
    exited,
    running,
    state_after,
    waiting,
)

UNSCHEDULED = {"phase": "Pending", "spec": {"nodeName": None}}
NO_ROOM = [condition("PodScheduled", "False", "Unschedulable", "0/1 nodes are available")]
ON_FAILURE = {"restartPolicy": "OnFailure"}
NOT_FOUND = exited(137, reason="ContainerStatusUnknown")


def verdict(*versions, notes=()):
    state = state_after(*versions, notes=notes)
    return state.status, diagnose(state).cause


def test_a_pod_goes_through_its_statuses_in_order():
    gated = {"nodeName": None, "schedulingGates": [{"name": "quota"}]}
    state = state_after(
        api_pod(phase="Pending", spec=gated),
        api_pod(**UNSCHEDULED, conditions=NO_ROOM),
        api_pod(phase="Pending"),
        api_pod(waiting("ContainerCreating"), phase="Pending"),
        api_pod(running(70)),
        api_pod(exited(0, 80, started=70), phase="Succeeded"),
        None,
    )

    assert [change.status for change in state.changes] == [
        *("suspended", "unschedulable", "scheduled", "building", "running", "succeeded")
    ]
    assert (state.started, state.finished, state.exit_code) == (at(70), at(80), 0)
    assert state.gone


@pytest.mark.parametrize(("code", "status"), [(0, "succeeded"), (3, "failed")])
def test_the_job_has_ended_while_a_classic_sidecar_still_runs(code, status):
    pod = api_pod(exited(code), container_status(running(), "jobtape"))

    assert job_has_ended(pod)
    assert (state_after(pod).status, state_after(pod).exit_code) == (status, code)


def test_a_classic_sidecar_that_failed_does_not_fail_the_job():
    pod = api_pod(exited(0), container_status(exited(137), "jobtape"), phase="Failed")

    assert verdict(pod) == ("succeeded", "none")


def test_the_container_that_a_classic_sidecar_watches_decides():
    others = [container_status(running(), name) for name in ("proxy", "jobtape")]
    pod = api_pod(exited(0), *others)
    assert verdict(pod) == ("running", "none")

    pod["spec"]["containers"][2]["args"] = ["sidecar", "--container-id=main"]

    assert verdict(pod) == ("succeeded", "none")


def test_a_failed_init_container_fails_the_pod_and_is_named():
    pod = api_pod(
        waiting("PodInitializing"),
        spec={"initContainers": [{"name": "fetch"}]},
        initContainerStatuses=[container_status(exited(2), "fetch")],
    )
    state = state_after(pod)

    assert (state.status, state.exit_code, diagnose(state).container.name) == ("failed", 2, "fetch")


def test_a_native_sidecar_is_blamed_only_while_it_keeps_the_job_from_starting():
    fields = {
        "spec": {"initContainers": [{"name": "proxy", "restartPolicy": "Always"}]},
        "initContainerStatuses": [container_status(exited(2), "proxy")],
    }

    assert verdict(api_pod(waiting("PodInitializing"), **fields)) == ("building", "error")
    assert verdict(api_pod(running(), **fields)) == ("running", "none")


def test_a_pod_that_succeeded_has_done_so_even_with_no_container_statuses():
    assert verdict(api_pod(phase="Succeeded")) == ("succeeded", "none")


def test_each_instance_keeps_its_exit_code():
    def version(state, restarts, last):
        return api_pod(container_status(state, restarts=restarts, last=last), spec=ON_FAILURE)

    state = state_after(
        version(exited(1, 2), 0, None),
        version(exited(2, 4), 1, exited(1, 2)),
        version(waiting("CrashLoopBackOff"), 1, exited(2, 4)),
        version(running(20), 2, exited(2, 4)),
    )

    assert [(x.instance, x.code) for x in state.containers[0].exits] == [(0, 1), (1, 2)]
    assert (state.status, diagnose(state).cause) == ("running", "error")


@pytest.mark.parametrize("code", [0, 1, 137, 143])
def test_an_exit_that_a_deletion_brought_about_is_neither_success_nor_failure(code):
    deleting = api_pod(running(), deleted=8)

    assert verdict(deleting) == ("running", "deleted")
    assert verdict(deleting, api_pod(exited(code), deleted=8), None) == ("stopped", "deleted")


def test_a_pod_deleted_in_the_second_of_its_failure_has_failed():
    assert verdict(api_pod(exited(1, 10), deleted=10), None) == ("failed", "error")


@pytest.mark.parametrize(
    ("deleted", "expected"), [(21, ("failed", "error")), (900, ("stopped", "deleted"))]
)
def test_an_earlier_crash_explains_a_deletion_only_if_it_was_recent(deleted, expected):
    status = container_status(exited(137, deleted + 1, started=20), restarts=1, last=exited(1))

    assert verdict(api_pod(status, deleted=deleted, spec=ON_FAILURE), None) == expected


def test_what_kept_a_pod_from_starting_outlasts_its_deletion():
    blocked = api_pod(waiting("ErrImagePull", "not found"), phase="Pending")
    wiped = api_pod(NOT_FOUND, phase="Failed", deleted=9)

    assert verdict(blocked) == ("building", "image-pull")
    assert verdict(blocked, wiped, None) == ("stopped", "image-pull")
    assert state_after(blocked, wiped, None).exit_code is None
    assert verdict(blocked, api_pod(running())) == ("running", "none")


def test_a_job_that_exits_0_when_evicted_has_not_succeeded():
    assert verdict(api_pod(exited(0), phase="Failed", reason="Evicted")) == ("failed", "evicted")


@pytest.mark.parametrize(
    ("reason", "expected"),
    [
        ("DeadlineExceeded", ("failed", "deadline-exceeded")),
        ("Suspended", ("suspended", "deleted")),
    ],
)
def test_the_owner_explains_a_deletion(reason, expected):
    notes = [Note(time=at(8), reason=reason, source="Job")]

    assert verdict(api_pod(exited(137), deleted=8), None, notes=notes) == expected


def test_a_pod_that_failed_for_no_known_cause_stays_failed_when_it_is_deleted():
    versions = api_pod(NOT_FOUND, phase="Failed"), api_pod(NOT_FOUND, phase="Failed", deleted=99)

    assert verdict(*versions, None) == ("failed", "unknown")


def test_a_pod_that_vanished_unwatched_has_no_known_cause():
    assert verdict(api_pod(running()), None) == ("stopped", "unknown")


def test_with_no_recorder_left_a_pod_reads_as_unknown_unless_it_was_being_ended():
    preempted = [condition("DisruptionTarget", "True", "PreemptionByScheduler")]

    assert unwatched_status(state_after(api_pod(running()))) == "unknown"
    assert unwatched_status(state_after(api_pod(running(), deleted=8))) == "stopped"
    assert (
        unwatched_status(state_after(api_pod(running(), deleted=8, conditions=preempted)))
        == "failed"
    )


def test_a_message_that_repeats_a_secret_is_redacted():
    env = {"env": [{"name": "DB_PASSWORD", "value": "made-up-pw"}]}
    state = state_after(api_pod(exited(1, message="cannot log in with made-up-pw"), main=env))

    assert state.containers[0].exits[0].message == "cannot log in with [redacted]"


@pytest.mark.parametrize(
    ("pods", "expected"),
    [
        ([], "unknown"),
        ([("main", "failed", 0), ("main", "succeeded", 20)], "succeeded"),
        ([("main", "unknown", 0), ("main", "succeeded", 20)], "succeeded"),
        ([("main", "failed", 0), ("main", "building", 20)], "building"),
        ([("main", "failed", 0), ("main", "succeeded", 1)], "failed"),
        ([("main", "failed", 0), ("main", "failed", 0), ("main", "succeeded", 20)], "failed"),
        ([("main-0", "failed", 0), ("main-1", "succeeded", 20)], "failed"),
        ([("main-0", "failed", 0), ("main-1", "running", 0)], "running"),
        ([("main-0", "stopped", 0), ("main-1", "succeeded", 0)], "stopped"),
        ([("launcher", "succeeded", 0), ("worker-0", "stopped", 0)], "succeeded"),
        ([("master-0", "succeeded", 0), ("worker-0", "failed", 0)], "failed"),
        ([("driver", "succeeded", 0), ("executor-1", "failed", 0)], "succeeded"),
        ([("worker-0", "succeeded", 0), ("ps-0", "running", 0)], "succeeded"),
        ([("worker-0", "succeeded", 0), ("scheduler", "running", 0)], "succeeded"),
        ([("head-0-0", "succeeded", 0), ("worker-0-0", "running", 0)], "running"),
        ([("worker-0-0", "succeeded", 0), ("evaluator-0-0", "running", 0)], "running"),
    ],
)
def test_a_runs_status_counts_retries_and_leaders(pods, expected):
    states = [
        PodState(replica=replica, status=status, created=at(created), finished=at(created + 10))
        for replica, status, created in pods
    ]

    assert run_status(states) == expected
