import pytest

from jobtape.recorders.collector.run_changes import RunChanges
from tests.support.pod_objects import api_pod, exited, identify, owner, running, state_after


def worker(name, state, job="first", created=0):
    controller = owner("Job", job)
    pod = api_pod(
        state, name=name, labels={"jobtape/run": "r"}, controller=controller, created=created
    )
    return identify(pod), state_after(pod)


@pytest.fixture
def told():
    return []


@pytest.fixture
def runs(told):
    return RunChanges(lambda before, after, _: told.append((before, after)), lambda *_: True)


def start(runs, *pods):
    for info, *_ in pods:
        runs.expect(info)
    runs.listed("ml")
    for pod in pods:
        runs.see(*pod)


def test_a_run_is_told_of_when_its_status_changes_and_not_for_each_pod(runs, told):
    start(runs, worker("a", running()), worker("b", running()))
    runs.see(*worker("a", exited(0)))
    assert told == [(None, "running")]

    runs.see(*worker("b", exited(1)))
    runs.see(*worker("b", exited(1)))

    assert told == [(None, "running"), ("running", "failed")]


def test_a_restarted_collector_repeats_nothing(runs, told):
    pods = [worker("a", exited(0)), worker("b", running())]

    start(runs, *((info, state, state) for info, state in pods))

    assert told == []


def test_a_restarted_collector_tells_what_it_missed(runs, told):
    start(runs, (*worker("a", exited(1)), worker("a", running())[1]))

    assert told == [("running", "failed")]


def test_a_name_that_is_submitted_again_is_judged_by_its_new_pods(runs, told):
    start(runs, worker("a", exited(1)))
    start(runs, worker("b", running(), job="second", created=1))
    runs.see(*worker("b", exited(0), job="second", created=1))

    assert [after for _, after in told] == ["failed", "running", "succeeded"]


def test_a_retry_takes_the_place_of_one_pod_though_that_pod_has_gone(runs, told):
    start(runs, worker("a", running()), worker("b", running()))
    deleted = api_pod(exited(143, 6), name="a", deleted=5)
    runs.see(worker("a", running())[0], state_after(deleted, None))
    runs.see(*worker("b", exited(1, 8)))

    start(runs, worker("c", running(16), created=15))
    runs.see(*worker("c", exited(0, 30, started=16), created=15))

    assert told[-1] == ("running", "failed")


def test_a_run_whose_pods_have_gone_is_forgotten(runs, told):
    info, state = worker("a", running())
    start(runs, (info, state))

    runs.see(info, state_after(api_pod(running(), name="a"), None))

    assert (told[-1], runs.state_of(info)) == (("running", "stopped"), None)


def test_the_runs_of_another_shard_are_not_told_of(told):
    start(RunChanges(lambda *change: told.append(change), lambda *_: False), worker("a", running()))

    assert told == []
