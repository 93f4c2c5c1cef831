import pytest

from jobtape_archive.model.pods import PodState
from jobtape_archive.model.replicas import by_replica, current_pods
from tests.support.pod_objects import at


def pod(status, created, finished=None, deleted=None, replica="main"):
    times = {"created": created, "finished": finished, "deleted": deleted}
    times = {name: at(second) for name, second in times.items() if second is not None}
    return PodState(status=status, replica=replica, **times)


CASES = {
    "after a failure": ([pod("failed", 0, 10), pod("running", 20)], [[0, 1]], [1]),
    "while it terminates": ([pod("running", 0, deleted=10), pod("running", 10)], [[0, 1]], [1]),
    "once it has terminated": ([pod("stopped", 0, 30, 10), pod("running", 10)], [[0, 1]], [1]),
    "by a clock that lags": ([pod("failed", 0, 10), pod("running", 9)], [[0, 1]], [1]),
    "side by side": ([pod("failed", 0, 10), pod("running", 1)], [[0], [1]], [0, 1]),
    "in the same second": ([pod("failed", 0, 0), pod("running", 0)], [[0], [1]], [0, 1]),
    "the next completion": ([pod("succeeded", 0, 10), pod("running", 10)], [[0, 1]], [0, 1]),
    "a failure is made good first": (
        [pod("succeeded", 0, 5), pod("failed", 0, 10), pod("running", 20)],
        *([[0], [1, 2]], [0, 2]),
    ),
    "an index, however early": (
        [pod("failed", 0, 99, replica="worker-1"), pod("running", 5, replica="worker-1")],
        *([[0, 1]], [1]),
    ),
    "another index": (
        [pod("failed", 0, 1, replica="worker-1"), pod("running", 5, replica="worker-2")],
        *([[0], [1]], [0, 1]),
    ),
    "a name that only ends in digits": (
        [pod("failed", 0, 99, replica="a100"), pod("running", 5, replica="a100")],
        *([[0], [1]], [0, 1]),
    ),
}


@pytest.mark.parametrize(("pods", "replicas", "current"), CASES.values(), ids=CASES)
def test_a_later_pod_is_a_retry_or_another_replica(pods, replicas, current):
    assert by_replica(range(len(pods)), pods.__getitem__) == replicas
    assert current_pods(pods) == [pods[index] for index in current]
