import pytest

from jobtape_archive.model.container_statuses import container_statuses
from jobtape_archive.model.restarts import job_has_ended, may_restart
from tests.support.pod_objects import (
    api_pod,
    condition,
    container_status,
    exited,
    running,
    state_after,
    waiting,
)


def rules(action="Restart", operator="In", policy="Never"):
    rule = {"action": action, "exitCodes": {"operator": operator, "values": [42]}}
    return {"restartPolicy": policy, "restartPolicyRules": [rule]}


@pytest.mark.parametrize(
    ("main", "code", "ended"),
    [
        (rules(), 42, False),
        (rules(), 1, True),
        (rules(), 0, True),
        (rules(operator="NotIn"), 42, True),
        (rules(operator="NotIn"), 0, False),
        (rules(policy="OnFailure"), 1, False),
        (rules("RestartAllContainers"), 42, False),
        ({"restartPolicy": "OnFailure"}, 1, False),
        ({"restartPolicy": "Always"}, 0, False),
    ],
)
def test_a_containers_own_rules_come_before_its_pods_policy(main, code, ended):
    pod = api_pod(exited(code), main=main)

    assert job_has_ended(pod) is ended
    assert (state_after(pod).status != "running") is ended
    assert may_restart(pod, "main")


def test_a_container_that_never_restarts_ends_the_job_in_a_pod_that_would():
    pod = api_pod(exited(1), main={"restartPolicy": "Never"}, spec={"restartPolicy": "Always"})

    assert (job_has_ended(pod), may_restart(pod, "main")) == (True, False)


def test_no_rule_restarts_a_container_of_a_deleted_pod():
    assert job_has_ended(api_pod(exited(42), main=rules(), deleted=5))


@pytest.mark.parametrize(("code", "ended"), [(42, False), (1, True)])
def test_an_init_container_has_rules_too(code, ended):
    pod = api_pod(
        waiting("PodInitializing"),
        spec={"initContainers": [{"name": "fetch", **rules()}]},
        initContainerStatuses=[container_status(exited(code), "fetch")],
    )

    assert job_has_ended(pod) is ended


def test_another_containers_rule_can_restart_the_job():
    watchdog = {"name": "watchdog", **rules("RestartAllContainers", policy="Always")}

    def pod(state, **status):
        statuses = [container_status(state, "watchdog")]
        spec = {"initContainers": [watchdog]}
        return api_pod(exited(137), spec=spec, initContainerStatuses=statuses, **status)

    restarting = [condition("AllContainersRestarting", "True", "ContainerExited")]
    assert job_has_ended(pod(running()))
    assert not job_has_ended(pod(exited(42)))
    assert not job_has_ended(pod(waiting("RestartingAllContainers"), conditions=restarting))
    assert may_restart(pod(running()), "main")


FIRST, SECOND = exited(1, containerID="a"), exited(2, containerID="b")


@pytest.mark.parametrize(
    ("state", "last", "restarts", "container_id", "instances"),
    [
        (running(), FIRST, 1, "b", [(0, 1), (1, None)]),
        (SECOND, FIRST, 1, "b", [(0, 1), (1, 2)]),
        (SECOND, SECOND, 1, "b", [(1, 2)]),
        (waiting("CrashLoopBackOff"), SECOND, 1, "b", [(1, 2)]),
        (waiting("RunContainerError"), FIRST, 1, "b", [(0, 1)]),
        (waiting("ContainerCreating"), None, 0, None, []),
    ],
)
def test_each_exit_belongs_to_one_instance(state, last, restarts, container_id, instances):
    status = container_status(state, restarts=restarts, last=last) | {"containerID": container_id}

    parsed = container_statuses(api_pod(status))["main"]

    assert [(each.number, each.exit_code) for each in parsed.instances] == instances
