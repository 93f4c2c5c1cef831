"""A recorder meets expired tokens, and a node that sends errors in place of the log."""

import pytest

from tests.support.recorders import until

pytestmark = pytest.mark.usefixtures("virtual_clock")

QUICK = {"sync_interval": 0.3, "sleep_interval": 0.3, "max_retries": 1, "monitor_spec": False}
NODE_ERRORS = [
    b"\nunable to retrieve container logs for containerd://0123",
    b"\nfailed to create fsnotify watcher: too many open files\n",
]


async def wait_for(record, text):
    await until(lambda: record.log("train") == text)


async def test_a_new_token_is_picked_up_and_no_line_is_lost_or_doubled(
    api_server, recorders, record
):
    pod = api_server.create_pod("train").start().print(1, 2)
    sidecar = recorders.sidecar(pod, **QUICK)
    await wait_for(record, "1\n2\n")

    api_server.token = "second"
    api_server.token_file.write_text("second\n")
    api_server.disturb("close")
    pod.print(3)
    await wait_for(record, "1\n2\n3\n")
    pod.print(4).exit()

    assert (await sidecar.wait(30)).stored
    assert record.log("train") == "1\n2\n3\n4\n"
    assert record.is_whole("train")


async def test_when_no_token_works_the_error_says_so_and_the_record_is_not_whole(
    api_server, recorders, record, caplog
):
    pod = api_server.create_pod("train").start().print(1)
    sidecar = recorders.sidecar(pod, **QUICK)
    await wait_for(record, "1\n")

    api_server.token = "one that nobody was given"
    api_server.disturb("close")
    pod.print(2)
    await until(lambda: record.writers()[0]["problems"])
    await sidecar.terminate()

    assert any("token" in message for message in caplog.messages)
    assert record.log("train") == "1\n"
    gap = record.verdict("train")["findings"][0]
    assert (gap["kind"], gap["reason"], "token" in gap["message"]) == ("gap", "unreadable", True)


@pytest.mark.parametrize("error", NODE_ERRORS)
async def test_a_nodes_error_is_not_stored_and_the_read_is_tried_again(
    api_server, recorders, record, error
):
    pod = api_server.create_pod("train").start().print(1, 2, 3, 4)
    pod.log().failure = 2, error
    sidecar = recorders.sidecar(pod, **QUICK)
    await until(lambda: len(api_server.log_requests) >= 4)

    pod.log().failure = None
    pod.exit()

    assert (await sidecar.wait(30)).stored
    assert record.log("train") == "1\n2\n3\n4\n"
    assert record.is_whole("train")


@pytest.mark.parametrize("error", NODE_ERRORS)
async def test_a_nodes_error_that_lasts_is_a_gap_with_its_words(
    api_server, recorders, record, error
):
    pod = api_server.create_pod("train").start().print(1, 2, 3, 4).exit()
    pod.log().failure = 2, error

    await recorders.sidecar(pod, **QUICK).wait(30)

    assert record.log("train") == "1\n2\n"
    [gap] = record.verdict("train")["findings"]
    assert (gap["kind"], gap["reason"]) == ("gap", "unreadable")
    assert error.strip().decode() in gap["message"]


async def test_where_the_node_cannot_follow_the_log_is_polled(api_server, recorders, record):
    pod = api_server.create_pod("train").start().print(1)
    pod.log().follow_error = b"failed to create fsnotify watcher: too many open files"
    sidecar = recorders.sidecar(pod, **QUICK)

    await wait_for(record, "1\n")
    pod.print(2)
    await wait_for(record, "1\n2\n")
    pod.exit()

    assert (await sidecar.wait(30)).stored
    assert record.is_whole("train")
    assert b'"source":"poll"' in record.paths("train/pods/*/logs/*/*/*/*/*.zst")[0].read_bytes()
