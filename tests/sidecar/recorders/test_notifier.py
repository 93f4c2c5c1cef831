import pytest

from jobtape.recorders.collector.notifier import Notifier, message
from jobtape_archive.common.backoff import Backoff
from jobtape_archive.common.tasks import background_tasks
from tests.support.pod_objects import api_pod, exited, identify, state_after, waiting
from tests.support.receiver import Receiver


def pods(*states, **status):
    pod = api_pod(*states, phase="Failed", **status)
    return [(identify(pod), state_after(pod))]


def test_a_failure_is_told_with_its_cause():
    body = message("running", "failed", pods(exited(137, reason="OOMKilled")), None)

    assert body["text"].startswith("ml/train: failed (oom-killed). ")
    assert (body["previous"], body["pod"], body["exit_code"]) == ("running", "train", 137)


def test_a_pods_words_cannot_give_slack_commands():
    failed = pods(waiting("CreateContainerConfigError", "<!channel> & more"))

    assert "&lt;!channel&gt; &amp; more" in message("running", "failed", failed, None)["text"]


@pytest.mark.parametrize(("answer", "posts", "sent"), [(503, 3, 2), (404, 2, 1)])
async def test_only_a_busy_receiver_is_tried_again_and_its_url_is_not_shown(
    caplog, answer, posts, sent
):
    with Receiver([answer]) as receiver:
        notifier = Notifier(receiver.url, None, Backoff(0.01, 0.01))
        async with background_tasks(notifier.deliver()):
            notifier.tell(None, "running", pods(exited(0)))
            notifier.tell("running", "succeeded", pods(exited(0)))
            await notifier.drain(timeout=60)

    assert receiver.told("train") == ["running"] * (posts - 1) + ["succeeded"]
    assert (notifier.sent, notifier.dropped) == (sent, 2 - sent)
    assert "made-up-secret" not in caplog.text


def test_what_waits_for_a_dead_receiver_is_bounded():
    notifier, ended = Notifier("http://127.0.0.1:1", None), pods(exited(0))

    for _ in range(1005):
        notifier.tell(None, "running", ended)

    assert notifier.dropped == 5
