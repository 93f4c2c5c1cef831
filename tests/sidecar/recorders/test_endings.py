import pytest

from jobtape.recorders.sidecar import endings
from tests.support.pod_objects import api_pod, at, container_status, exited, running


@pytest.mark.parametrize(
    ("policy", "code", "over"),
    [("Never", 1, True), ("OnFailure", 1, False), ("OnFailure", 0, True), ("Always", 0, False)],
)
def test_a_job_is_over_when_it_will_not_start_again(policy, code, over):
    pod = api_pod(
        exited(code), container_status(running(), "jobtape"), spec={"restartPolicy": policy}
    )

    assert endings.is_over(pod, "main") is over
    assert endings.still_running(pod) == []


@pytest.mark.parametrize(("main", "over"), [("main", True), (None, False), ("mian", False)])
def test_with_no_main_container_all_must_have_ended(main, over):
    assert endings.is_over(api_pod(exited(0), container_status(running(), "proxy")), main) is over


@pytest.mark.parametrize(("deleted", "now", "left"), [(None, 0, 300), (0, 10, 20), (0, 45, 2)])
def test_the_grace_period_is_shared_with_the_job(deleted, now, left):
    pod = api_pod(running(), deleted=deleted, spec={"terminationGracePeriodSeconds": 300})

    assert endings.seconds_to_live(pod, at(now)) == left
