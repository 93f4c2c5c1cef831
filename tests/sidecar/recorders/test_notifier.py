import asyncio
import threading

import pytest

from jobtape.recorders.collector.diagnoser import Diagnoser
from jobtape.recorders.collector.message import RunChange, message
from jobtape.recorders.collector.notifier import Notifier
from jobtape_archive.common.backoff import Backoff
from jobtape_archive.common.tasks import background_tasks
from jobtape_archive.store.client import Store, open_store
from jobtape_archive.store.errors import StoreError
from jobtape_reader.diagnosis.answer import verdict
from jobtape_reader.diagnosis.signatures.loading import load_signatures
from tests.support.pod_objects import (
    api_pod,
    at,
    exited,
    identify,
    printed,
    record,
    running,
    state_after,
    waiting,
)
from tests.support.receiver import Receiver


def pods(*states, **status):
    pod = api_pod(*states, phase="Failed", **status)
    return [(identify(pod), state_after(pod))]


def failure_of(failed):
    return message(RunChange("running", "failed", failed, at(0)), None, verdict(failed))


@pytest.fixture
def diagnoser(tmp_path):
    return Diagnoser(open_store(str(tmp_path)), load_signatures())


def test_a_failure_is_told_with_its_cause():
    body = failure_of(pods(exited(137, reason="OOMKilled")))

    assert body["text"].startswith("ml/train: failed (out-of-memory). ")
    assert body["cause"] == "oom-killed"
    assert (body["previous"], body["pod"], body["exit_code"]) == ("running", "train", 137)


def test_a_pods_words_cannot_give_slack_commands():
    failed = pods(waiting("CreateContainerConfigError", "<!channel> & more"))

    assert "&lt;!channel&gt; &amp; more" in failure_of(failed)["text"]


@pytest.mark.parametrize(("answer", "posts", "sent"), [(503, 3, 2), (404, 2, 1)])
async def test_only_a_busy_receiver_is_tried_again_and_its_url_is_not_shown(
    caplog, diagnoser, answer, posts, sent
):
    with Receiver([answer]) as receiver:
        notifier = Notifier(receiver.url, None, diagnoser, Backoff(0.01, 0.01))
        async with background_tasks(notifier.deliver()):
            notifier.notify(None, "running", pods(exited(0)))
            notifier.notify("running", "succeeded", pods(exited(0)))
            await notifier.drain(60)

    assert receiver.told("train") == ["running"] * (posts - 1) + ["succeeded"]
    assert (notifier.sent, notifier.dropped) == (sent, 2 - sent)
    assert "made-up-secret" not in caplog.text


def test_what_waits_for_a_dead_receiver_is_bounded(diagnoser):
    notifier, ended = Notifier("http://127.0.0.1:1", None, diagnoser), pods(exited(0))

    for _ in range(1005):
        notifier.notify(None, "running", ended)

    assert notifier.dropped == 5


async def test_a_failure_is_diagnosed_as_it_was_though_a_retry_has_begun(diagnoser, tmp_path):
    store, labels = open_store(str(tmp_path)), {"jobtape/run": "train"}
    log = printed("ModuleNotFoundError: No module named 'x'")
    record(store, api_pod(exited(1), phase="Failed"), logs=[log], heard=11)
    record(store, api_pod(running(21), name="retry", labels=labels, created=20))

    answer = await diagnoser.diagnose(pods(exited(1)), at(12))

    assert (answer.pod, answer.category) == ("train", "missing-dependency")


async def test_without_the_store_a_failure_is_told_from_the_pods_state(
    diagnoser, monkeypatch, caplog
):
    async def refuse(store, key):
        raise StoreError("The store is down.")

    monkeypatch.setattr(Store, "children", refuse)

    answer = await diagnoser.diagnose(pods(exited(137, reason="OOMKilled")), at(12))

    assert (answer.cause, answer.category) == ("oom-killed", "out-of-memory")
    assert caplog.messages == [
        "The notification for ml/train is based on pod statuses only, as its logs could not be "
        "read. The store is down."
    ]


async def test_a_store_that_hangs_costs_no_message_at_the_end(diagnoser, monkeypatch):
    released = threading.Event()

    async def hang(store, key):
        await asyncio.to_thread(released.wait, 60)
        return []

    monkeypatch.setattr(Store, "children", hang)
    with Receiver() as receiver:
        notifier = Notifier(receiver.url, None, diagnoser)
        async with background_tasks(notifier.deliver()):
            notifier.notify("running", "failed", pods(exited(1)))
            diagnoser.hurry(0.1)
            await notifier.drain(60)
            released.set()

    assert [body["cause"] for body in receiver.bodies] == ["error"]
