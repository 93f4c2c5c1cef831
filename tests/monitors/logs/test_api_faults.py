"""A real recorder meets expired tokens, and a node that sends errors in place of the log."""

import signal
from subprocess import PIPE

import pytest

from tests.support.outside import Outside
from tests.support.processes import eventually

QUICK = ("--sync-interval=0.3", "--sleep-interval=0.3", "--max-retries=1")
NODE_ERRORS = [
    b"\nunable to retrieve container logs for containerd://0123",
    b"\nfailed to create fsnotify watcher: too many open files\n",
]


@pytest.fixture
def record(api, tmp_path):
    return Outside(api, tmp_path / "store", kubeconfig=api.kubeconfig)


def wait_for(record, text):
    eventually(lambda: record.log("train") == text, pause=0.1)


def test_a_new_token_is_picked_up_and_no_line_is_lost_or_doubled(api, record):
    api.print(1, 2)
    with record.recording("train", *QUICK) as recorder:
        wait_for(record, "1\n2\n")
        api.token = "second"
        api.token_file.write_text("second\n")
        api.cut()
        api.print(3)
        wait_for(record, "1\n2\n3\n")
        api.print(4)
        api.exit()
        assert recorder.wait(30) == 0

    assert record.log("train") == "1\n2\n3\n4\n"
    assert record.is_whole("train")


def test_when_no_token_works_the_error_says_so_and_the_record_is_not_whole(api, record):
    api.print(1)
    with record.recording("train", *QUICK, stderr=PIPE) as recorder:
        wait_for(record, "1\n")
        api.token = "one that nobody was given"
        api.cut()
        api.print(2)
        eventually(lambda: record.writers()[0]["problems"])
        recorder.send_signal(signal.SIGTERM)
        said = recorder.communicate(timeout=30)[1]

    assert b"token" in said
    assert record.log("train") == "1\n"
    gap = record.verdict("train")["findings"][0]
    assert (gap["kind"], gap["reason"], "token" in gap["message"]) == ("gap", "unreadable", True)


@pytest.mark.parametrize("error", NODE_ERRORS)
def test_a_nodes_error_is_not_stored_and_the_read_is_tried_again(api, record, error):
    api.print(1, 2, 3, 4)
    api.failure = 2, error
    with record.recording("train", *QUICK) as recorder:
        eventually(lambda: len(api.log_requests) >= 4)
        api.failure = None
        api.exit()
        assert recorder.wait(30) == 0

    assert record.log("train") == "1\n2\n3\n4\n"
    assert record.is_whole("train")


@pytest.mark.parametrize("error", NODE_ERRORS)
def test_a_nodes_error_that_lasts_is_a_gap_with_its_words(api, record, error):
    api.print(1, 2, 3, 4)
    api.failure = 2, error
    api.exit()

    with record.recording("train", *QUICK) as recorder:
        recorder.wait(30)

    assert record.log("train") == "1\n2\n"
    [gap] = record.verdict("train")["findings"]
    assert (gap["kind"], gap["reason"]) == ("gap", "unreadable")
    assert error.strip().decode() in gap["message"]


def test_where_the_node_cannot_follow_the_log_is_polled(api, record):
    api.refuses_follows = True
    api.print(1)
    with record.recording("train", *QUICK) as recorder:
        wait_for(record, "1\n")
        api.print(2)
        wait_for(record, "1\n2\n")
        api.exit()
        assert recorder.wait(30) == 0

    assert record.is_whole("train")
    assert b'"source":"poll"' in record.paths("train/pods/*/logs/*/*/*/*/*.zst")[0].read_bytes()
